//! Whether a recording's calls are to be made as tasks again.

use std::collections::HashSet;

use crate::jsonrpc::ErrorObject;
use crate::mcp::{Tool, method, task};
use crate::transcript::turns::Turn;

pub struct RecordedTaskUse {
    /// As [`crate::script::Script::uses_tasks`].
    pub uses_tasks: Option<bool>,
    only_as_task: HashSet<String>,
}

impl RecordedTaskUse {
    pub fn of(turns: &[Turn<'_>], tools: &[Tool]) -> Self {
        let only_as_task = tools.iter().filter(|tool| tool.runs_only_as_task()).map(|tool| tool.name().into());
        let mut found = Self { uses_tasks: None, only_as_task: only_as_task.collect() };
        let mut own = turns.iter().filter(|turn| turn.request.record.probe.is_none());
        if own.clone().any(Turn::asks_for_task) {
            found.uses_tasks = Some(true);
        } else if own.any(|turn| found.lacked_a_task(turn)) {
            found.uses_tasks = Some(false);
        }
        found
    }

    /// A client that asks for tasks would not be refused for the lack of one, and has other tasks to list.
    pub fn passes_over(&self, turn: &Turn<'_>) -> bool {
        self.uses_tasks == Some(true) && (turn.method() == method::TASKS_LIST || self.lacked_a_task(turn))
    }

    fn lacked_a_task(&self, turn: &Turn<'_>) -> bool {
        if turn.method() != method::TOOLS_CALL || turn.asks_for_task() {
            return false;
        }
        let error = turn.response.and_then(|response| response.message.get("error")).map(ErrorObject::lenient);
        turn.params()["name"].as_str().is_some_and(|name| self.only_as_task.contains(name))
            || error.is_some_and(|error| task::is_lack_of_extension(&error) != Some(false))
    }
}
