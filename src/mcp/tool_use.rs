//! How far a run got with one tool.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::task::Task;
use super::unhandled::has_succeeded;

/// An entry of `tools` in a JSON report.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ToolUse {
    pub name: String,
    pub calls: u64,
    pub succeeded: u64,
    /// The reason, if it was never called.
    pub not_called: Option<String>,
    /// How long the calls took, where `fuzz` made them.
    #[serde(skip)]
    pub spent: Duration,
}

impl ToolUse {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Counts one call, with its response if it got one. A task that nobody asked for is no success.
    pub fn count(&mut self, response: Option<&Value>) {
        self.calls += 1;
        let outcome = response.filter(|response| Task::created_by(&response["result"]).is_none());
        self.succeeded += u64::from(outcome.is_some_and(has_succeeded));
        self.not_called = None;
    }
}
