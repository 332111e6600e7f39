//! The tasks that a connection has started and not seen to their end.

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde_json::Value;

use crate::mcp::task::Task;
use crate::sys::lock;

/// A server that floods us with tasks gets no more cancellations than this on one connection.
const MOST_TASKS: usize = 200;

#[derive(Default)]
pub struct Leftovers(Mutex<BTreeSet<String>>);

impl Leftovers {
    /// For the result of any request.
    pub fn heed(&self, result: &Value) {
        let mut ids = lock(&self.0);
        match (Task::created_by(result), Task::new(result)) {
            (_, Some(task)) if task.is_terminal() => drop(ids.remove(task.id())),
            (Some(task), _) if !task.is_terminal() && ids.len() < MOST_TASKS => {
                ids.insert(task.id().to_owned());
            }
            _ => {}
        }
    }

    pub fn forget(&self, id: &str) {
        lock(&self.0).remove(id);
    }

    pub fn take(&self) -> BTreeSet<String> {
        std::mem::take(&mut lock(&self.0))
    }
}

/// The task in the result of a call, even if that lacks its type or has the other revision's form.
pub fn created_task(result: &Value) -> Option<Task<'_>> {
    Task::created_by(result).or(Task::new(result).filter(|_| result["content"].as_array().is_none_or(Vec::is_empty)))
}
