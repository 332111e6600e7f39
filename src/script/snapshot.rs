//! The masked answers of a run, as they are kept beside the script.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::jsonrpc::{has_room, parse_stored, weight};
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
pub enum SnapshotError {
    #[error("the snapshot {0} could not be read: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("the snapshot {0} is too large for the memory that the system allows")]
    TooLarge(PathBuf),
    #[error("the snapshot {0} has format version {1} and this release reads up to {VERSION}; upgrade mcp-lab")]
    NewerVersion(PathBuf, u32),
    #[error("the snapshot {0} is damaged ({1})")]
    Damaged(PathBuf, serde_json::Error),
    #[error("the snapshot {0} could not be written: {1}")]
    Unwritable(PathBuf, io::Error),
}

impl Snapshot {
    pub fn new(steps: Map<String, Value>) -> Self {
        Self { version: VERSION, steps }
    }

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

        let text = match files::read_text(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::new(Map::new())),
            read => read.map_err(|error| SnapshotError::Unreadable(path.into(), error))?,
        };
        if !has_room(weight(text.as_bytes())) {
            return Err(SnapshotError::TooLarge(path.into()));
        }
        if let Ok(Versioned { version }) = serde_json::from_str(&text)
            && version > VERSION
        {
            return Err(SnapshotError::NewerVersion(path.into(), version));
        }
        match parse_stored(&text) {
            Err(_) if updating == Updating::Everything => Ok(Self::new(Map::new())),
            parsed => parsed.map_err(|error| SnapshotError::Damaged(path.into(), error)),
        }
    }

    pub fn write(&self, path: &Path) -> Result<(), SnapshotError> {
        let text = serde_json::to_string_pretty(self).expect("a snapshot has string keys only") + "\n";
        files::write_private(path, printable(&text).as_bytes())
            .map_err(|error| SnapshotError::Unwritable(path.into(), error))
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
