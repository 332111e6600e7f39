//! The masked answers of a session, as they are kept beside its script.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::jsonrpc::{has_room, weight};
use crate::sys::files;
use crate::sys::text::printable;
use crate::transcript::mask::view;

const VERSION: u32 = 1;
const ENDING: &str = "snap.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    version: u32,
    /// By the step's name, in the order of the script.
    pub steps: Map<String, Value>,
}

/// What may be written to a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Updating {
    /// The answers of steps that it does not hold yet.
    NewSteps,
    Everything,
    /// As under `CI`.
    Nothing,
}

#[derive(Debug, thiserror::Error)]
#[error("the snapshot {} {reason}", path.display())]
pub struct SnapshotError {
    path: PathBuf,
    reason: String,
}

impl Default for Snapshot {
    fn default() -> Self {
        Self { version: VERSION, steps: Map::new() }
    }
}

impl Snapshot {
    pub fn path_for(script: &Path) -> PathBuf {
        script.with_extension(ENDING)
    }

    pub fn is_one(path: &Path) -> bool {
        path.to_string_lossy().ends_with(&format!(".{ENDING}"))
    }

    /// A missing file is an empty snapshot. So is a damaged one that is about to be replaced.
    pub fn read(path: &Path, updating: Updating) -> Result<Self, SnapshotError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let fault = |reason| SnapshotError { path: path.to_owned(), reason };
        let text = match files::read_text(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.map_err(|error| fault(format!("could not be read: {error}")))?,
        };
        if !has_room(weight(text.as_bytes())) {
            return Err(fault("is too large for the memory that the system allows".into()));
        }
        let version = serde_json::from_str(&text).ok().map(|Versioned { version }| version);
        if let Some(version) = version.filter(|version| *version > VERSION) {
            return Err(fault(format!(
                "has format version {version} and this release reads up to {VERSION}; upgrade mcp-lab"
            )));
        }
        match serde_json::from_str(&text) {
            Err(_) if updating == Updating::Everything => Ok(Self::default()),
            parsed => {
                parsed.map_err(|error| fault(format!("is damaged ({error}); mend it, or replace it with --update")))
            }
        }
    }

    pub fn write(&self, path: &Path) -> Result<(), SnapshotError> {
        let text = serde_json::to_string_pretty(self).expect("a snapshot has string keys only") + "\n";
        files::write_private(path, printable(&text).as_bytes())
            .map_err(|error| SnapshotError { path: path.to_owned(), reason: format!("could not be written: {error}") })
    }
}

/// What a snapshot holds of one step, before masking. `response` has `result` or `error`.
pub fn answer(mut response: Value, questions: Vec<Value>) -> Value {
    let mut answer = json!({});
    if let Some(error) = response.get_mut("error").filter(|error| !error.is_null()) {
        answer["error"] = error.take();
    } else if let Some(result) = response.get_mut("result") {
        answer["result"] = result.take();
        view::steady(&mut answer["result"]);
    }
    if !questions.is_empty() {
        answer["questions"] = questions.into();
    }
    view::unfold(&mut answer);
    answer
}
