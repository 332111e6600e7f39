//! What is run against a server: a script, and the answers that it should get.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::model::Script;
use super::recorded::{Recorded, Recording};
use super::snapshot::Snapshot;
use super::template::{TemplateError, Variables};
use super::yaml::ScriptError;

#[derive(Debug)]
pub struct Scenario {
    /// The file that the steps' lines are in, as a report shows it.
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

impl Scenario {
    pub fn new(file: String, script: Script, baseline: Baseline) -> Self {
        Self { file, script, baseline, environment: Vec::new(), left_out: 0 }
    }

    pub fn of_script(path: &Path, text: &str) -> Result<Self, ScriptError> {
        let file = path.display().to_string();
        let script = Script::parse(text, &file, &stem(path))?;
        Ok(Self::new(file, script, Baseline::File(Snapshot::path_for(path))))
    }

    pub fn of_recording(path: &Path, recorded: Recorded) -> Self {
        let baseline = Baseline::Recording(recorded.snapshot);
        let script = as_recorded(Script { name: stem(path), ..recorded.script });
        Self { left_out: recorded.left_out, ..Self::new(path.display().to_string(), script, baseline) }
    }

    /// With no steps, for a caller that takes those of the recording one by one.
    pub fn of_answers(recording: Option<&Recording>) -> Self {
        let script = as_recorded(Script {
            answers: recording.map(Recording::standing_answers).unwrap_or_default(),
            uses_tasks: recording.and_then(|recording| recording.uses_tasks),
            ..Script::default()
        });
        Self::new(String::new(), script, Baseline::Recording(Snapshot::new(Default::default())))
    }

    /// Adds the values from the environment and from `vars` to the random ones.
    pub(super) fn variables(&self, mut variables: Variables) -> Result<Variables, TemplateError> {
        for (name, value) in &self.environment {
            variables.set(name, value.clone());
        }
        variables.define(&self.script.variables)?;
        Ok(variables)
    }

    pub fn is_recording(&self) -> bool {
        matches!(self.baseline, Baseline::Recording(_))
    }
}

/// A tool that has come to require a task no longer works for the recorded client, and that must show.
fn as_recorded(script: Script) -> Script {
    Script { uses_tasks: script.uses_tasks.or(Some(false)), ..script }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
