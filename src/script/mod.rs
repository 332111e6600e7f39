//! Regression tests of a server: scripts with snapshots, and transcripts that are sent again.

pub mod builtin;
mod expect;
mod questions;
mod recorded;
mod run;
mod script;
mod snapshot;
mod template;
mod writes;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub use recorded::Recorded;
pub use run::{Setup, run};
pub use script::{Action, Script, ScriptError, Step};
pub use snapshot::{Snapshot, Updating};

use crate::transcript::mask::Difference;

#[derive(Debug)]
pub struct Session {
    /// Where its lines are, as a report shows it.
    pub file: String,
    pub script: Script,
    pub baseline: Baseline,
    /// The values of the `${env.NAME}` that the script uses, by their names there.
    pub environment: Vec<(String, Value)>,
    /// How many requests of a recording are not sent again.
    pub left_out: usize,
}

/// What the answers are compared with.
#[derive(Debug)]
pub enum Baseline {
    /// A snapshot, which is written if it is missing.
    File(PathBuf),
    BuiltIn(Snapshot),
    Recording(Snapshot),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub session: String,
    pub step: String,
    pub file: String,
    pub line: Option<usize>,
    pub verdict: Verdict,
    /// Printable, and free of credentials.
    pub message: String,
    pub differences: Vec<Difference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Fail,
    Skip,
    /// Not sent, because it holds a hidden value. What it would check is unchecked.
    Withheld,
}

impl Session {
    pub fn of_script(path: &Path, text: &str) -> Result<Self, ScriptError> {
        let file = path.display().to_string();
        let script = Script::parse(text, &file, &stem(path))?;
        Ok(Self {
            file,
            script,
            baseline: Baseline::File(Snapshot::path_for(path)),
            environment: Vec::new(),
            left_out: 0,
        })
    }

    pub fn of_recording(path: &Path, recorded: Recorded) -> Self {
        Self {
            file: path.display().to_string(),
            baseline: Baseline::Recording(recorded.snapshot()),
            left_out: recorded.left_out,
            script: Script { name: stem(path), ..recorded.script },
            environment: Vec::new(),
        }
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
