//! What the owner of a client is told about a task.

use std::fmt;
use std::time::Duration;

use crate::client::Error;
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

/// Why a task that was created gave no outcome. The tool may have acted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TaskError {
    #[error("{}", tell!(
        "the task had not ended after {} s ({status}); raise --timeout to wait longer",
        "la tarea no había terminado tras {} s ({status}); aumente --timeout para esperar más",
        after.as_secs_f32()
    ))]
    TooLong { after: Duration, status: String },
    #[error("{}", tell!("the server ended the task with no result ({0})", "el servidor terminó la tarea sin resultado ({0})", .0))]
    Cancelled(String),
    #[error("{}", tell!(
        "the task was lost, since {method} failed: {cause}",
        "se perdió la tarea, porque {method} falló: {cause}"
    ))]
    Lost { method: &'static str, cause: Box<Error> },
    #[error("{}", tell!(
        "the server's report of the task has no valid `{0}`",
        "el informe del servidor sobre la tarea no tiene un `{0}` válido",
        .0
    ))]
    Lacks(&'static str),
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
