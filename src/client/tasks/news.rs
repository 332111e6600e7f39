//! What the owner of a client is told about a task.

use std::fmt;

use crate::mcp::task::{Status, Task};
use crate::sys::lang::tell;

#[derive(Clone, Copy)]
pub enum TaskNews<'a> {
    Created(Task<'a>),
    /// Its status or its message is a new one.
    Changed(Task<'a>),
    /// We stopped waiting, and the server has taken our `tasks/cancel`.
    Cancelled,
    /// We stopped waiting, and for this reason it may still be running.
    LeftRunning(&'a str),
}

impl fmt::Display for TaskNews<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match *self {
            Self::Created(task) | Self::Changed(task) => status_of(task),
            Self::Cancelled => tell!("cancelled", "cancelada"),
            Self::LeftRunning(why) => tell!("may still be running: {why}", "puede seguir en curso: {why}"),
        })
    }
}

/// Such as `working: 3 of 10 files`.
pub(super) fn status_of(task: Task<'_>) -> String {
    let status = match task.status() {
        Some(Status::Working) | None => tell!("working", "en curso"),
        Some(Status::InputRequired) => tell!("waiting for input", "a la espera de datos"),
        Some(Status::Completed) => tell!("completed", "completada"),
        Some(Status::Failed) => tell!("failed", "fallida"),
        Some(Status::Cancelled) => tell!("cancelled", "cancelada"),
    };
    // The message is cut only where it is shown, since a cut secret could no longer be recognised.
    match task.status_message().filter(|message| !message.trim().is_empty()) {
        Some(message) => format!("{status}: {message}"),
        None => status,
    }
}
