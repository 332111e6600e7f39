//! How a step, or a whole run, ends.

use std::time::Duration;

use crate::client;
use crate::script::operators::ExpressionError;
use crate::script::shortfall::Unmet;
use crate::script::snapshot::SnapshotError;
use crate::script::template::TemplateError;
use crate::transcript::REDACTED;
use crate::transcript::mask::Difference;

#[derive(Debug)]
pub struct StepResult {
    /// The script's name.
    pub script: String,
    pub step: String,
    pub file: String,
    pub line: Option<usize>,
    pub verdict: Verdict,
    /// Printable, and free of credentials.
    pub message: String,
    pub remedy: Option<Remedy>,
    /// The first of them, if there are many.
    pub differences: Vec<Difference>,
    pub difference_count: usize,
    /// With its waits and retries. Zero if it was skipped.
    pub elapsed: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Fail,
    Skip,
    /// Not sent, because it holds a hidden value. What it would check is unchecked.
    Withheld,
    /// The login has ended or lacks a scope, which is no fault of the server.
    NeedsLogin,
}

/// What the user could allow, so that a failed step would pass.
#[derive(Clone, Copy, Debug)]
pub enum Remedy {
    AllowWrites,
    UpdateSnapshot,
    /// For a recording, which is never updated.
    Mask,
}

/// Why a scenario could not be run at all.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Connect(#[from] client::Error),
    #[error("{file} calls tools that the server does not mark as read-only: {tools}")]
    Writes { file: String, tools: String },
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error("in `vars`")]
    Variable(#[from] TemplateError),
}

/// Why a step did not get as far as the comparison with its baseline.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("{}", .0.message)]
    Failed(Detail),
    #[error("it needs `{0}`, which was not captured")]
    Unset(String),
    #[error("it holds a {REDACTED} value, which is never sent; a script can take it from ${{env.NAME}}")]
    HiddenValue,
    #[error("it would write with a recorded value that an earlier answer no longer has, and so to the wrong record")]
    StaleValue,
    #[error("the run was interrupted")]
    Interrupted,
    #[error("an earlier step failed")]
    AfterFailure,
}

/// What there is to say about a step, before it is redacted.
#[derive(Debug, Default)]
pub struct Detail {
    pub message: String,
    pub remedy: Option<Remedy>,
    /// If it is about a line inside the step.
    pub line: Option<usize>,
    pub differences: Vec<Difference>,
    /// Its notes follow the message, and its shortfalls the differences.
    pub unmet: Box<Unmet>,
    /// If the step got no answer.
    pub cause: Option<Box<client::Error>>,
}

impl Detail {
    pub fn needs_login(&self) -> bool {
        self.cause.as_ref().is_some_and(|cause| cause.needs_login())
    }

    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), ..Self::default() }
    }

    /// With these words before its own.
    pub fn after(self, words: &str) -> Self {
        let gap = if self.message.is_empty() { "" } else { "; " };
        Self { message: format!("{words}{gap}{}", self.message), ..self }
    }
}

impl Stop {
    pub fn failed(message: impl ToString) -> Self {
        Self::Failed(Detail::new(message))
    }

    /// For a connection that ended while a step was waiting.
    pub fn gone(when: &str, cause: client::Error) -> Self {
        let message = format!("{when}: {cause}");
        Self::Failed(Detail { cause: Some(cause.into()), ..Detail::new(message) })
    }

    pub fn unanswered(cause: client::Error) -> Self {
        Self::Failed(Detail { message: cause.to_string(), cause: Some(cause.into()), ..Detail::default() })
    }
}

impl<E: Into<ExpressionError>> From<E> for Stop {
    fn from(error: E) -> Self {
        match error.into() {
            ExpressionError::Template(TemplateError::Unset(name)) => Self::Unset(name),
            other => Self::failed(other),
        }
    }
}
