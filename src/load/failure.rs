//! Why a call failed, sorted into a few kinds.

use std::fmt::Display;

use serde_json::Value;

use crate::client::{Error, ProtocolError, Stray, TaskError};
use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::outcome::is_rate_limit;
use crate::sys::text::{excerpt, text_of};
use crate::transport::{HttpError, Recorder};

/// A server could make up a new code for each error.
const MOST_KINDS: usize = 50;
const LONGEST_EXAMPLE: usize = 300;
/// It lists all that a step missed.
const LONGEST_EXPECTATION: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    ToolError,
    Rpc(Code),
    Status(u16),
    RateLimited,
    SessionEnded,
    /// A script's step got an answer, but not the one that it asks for.
    Expectation,
    /// It got its answer later than `within` allows.
    TooSlow,
    Protocol,
    /// The server cancelled the call's task, lost it or reported it wrongly.
    Task,
    Timeout,
    Broken,
    Unreachable,
    /// The process, or the old transport's stream, has ended.
    Closed,
    /// It was due, and no lane came free for it.
    NotSent,
    /// It was in flight when the user gave up.
    Unanswered,
    /// This computer had no file descriptor or port left.
    OwnLimit,
    /// Our login could not be renewed.
    Login,
    WrongId,
    UnknownId,
    AnsweredTwice,
    WrongContent,
    Other,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: Kind,
    /// Not yet redacted.
    pub message: String,
    /// What the call sent, if that may hold a secret which the user did not type, such as a token from an earlier step.
    pub sent: Option<Box<Value>>,
}

/// The failures of one kind.
#[derive(Clone, Debug)]
pub struct Counted {
    pub kind: Kind,
    /// Its place among the steps, unless it belongs to no call.
    pub step: Option<usize>,
    pub count: u64,
    /// The first one's message: one printable line, free of credentials.
    pub example: String,
}

#[derive(Clone, Default)]
pub struct Failures(Vec<Counted>);

impl Kind {
    /// For JSON, and for people too.
    pub fn name(self) -> String {
        let name = match self {
            Self::Rpc(code) => return format!("json-rpc {code}"),
            Self::Status(status) => return format!("http {status}"),
            Self::ToolError => "tool-error",
            Self::RateLimited => "rate-limited",
            Self::SessionEnded => "session-ended",
            Self::Expectation => "expectation",
            Self::TooSlow => "too-slow",
            Self::Protocol => "protocol",
            Self::Task => "task",
            Self::Timeout => "timeout",
            Self::Broken => "connection-broken",
            Self::Unreachable => "unreachable",
            Self::Closed => "server-gone",
            Self::NotSent => "not-sent",
            Self::Unanswered => "unanswered",
            Self::OwnLimit => "own-limit",
            Self::Login => "login",
            Self::WrongId => "wrong-id",
            Self::UnknownId => "unknown-id",
            Self::AnsweredTwice => "answered-twice",
            Self::WrongContent => "wrong-content",
            Self::Other => "other",
        };
        name.to_owned()
    }

    /// Whether the server said anything to the call.
    pub(super) fn is_answer(self) -> bool {
        use Kind::*;
        !matches!(self, Timeout | Broken | Unreachable | Closed | NotSent | Unanswered | OwnLimit | Login)
    }
}

impl Failure {
    pub fn new(kind: Kind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), sent: None }
    }

    /// For a result with `isError`.
    pub fn of_tool(result: &Value) -> Self {
        let mut texts = result["content"].as_array().into_iter().flatten().filter_map(|part| part.get("text"));
        Self::new(Kind::ToolError, text_of(texts.next().unwrap_or(result)))
    }

    pub fn of_refusal(error: &ErrorObject) -> Self {
        let is_limited = serde_json::to_value(error).is_ok_and(|json| is_rate_limit(&json));
        Self::new(if is_limited { Kind::RateLimited } else { Kind::Rpc(error.code) }, &error.message)
    }

    pub fn of_error(error: &Error) -> Self {
        let kind = match error.cause() {
            Error::Rpc(refusal) => return Self::of_refusal(refusal),
            Error::Protocol(ProtocolError::Misdirected(stray)) => return Self::of_stray(stray),
            Error::Status { status, .. } if status.as_u16() == 429 => Kind::RateLimited,
            Error::Status { status, .. } => Kind::Status(status.as_u16()),
            Error::Timeout { .. } | Error::Task(TaskError::TooLong { .. }) => Kind::Timeout,
            Error::Task(_) => Kind::Task,
            Error::Http(HttpError::Unreachable(cause)) | Error::CannotStart(cause) if is_own_limit(cause) => {
                Kind::OwnLimit
            }
            Error::Http(HttpError::Unreachable(_)) | Error::CannotStart(_) => Kind::Unreachable,
            Error::Http(HttpError::Login(_)) => Kind::Login,
            Error::Http(HttpError::Broken(_)) => Kind::Broken,
            Error::Ended(_) | Error::Closed => Kind::Closed,
            Error::Protocol(ProtocolError::SessionEnded) => Kind::SessionEnded,
            Error::Protocol(_) | Error::Limit(_) | Error::Http(_) => Kind::Protocol,
        };
        Self::new(kind, error)
    }

    pub fn of_stray(stray: &Stray) -> Self {
        let kind = match stray {
            Stray::WrongId { .. } => Kind::WrongId,
            Stray::UnknownId(_) => Kind::UnknownId,
            Stray::Repeated(_) => Kind::AnsweredTwice,
        };
        Self::new(kind, stray)
    }
}

impl Failures {
    pub fn add(&mut self, failure: &Failure, step: Option<usize>, count: u64, recorder: &Recorder) {
        let place = |kind, step| self.0.iter().position(|counted| counted.kind == kind && counted.step == step);
        let has_room = self.0.len() < MOST_KINDS || !failure.kind.is_answer();
        let (kind, step) =
            if has_room || place(failure.kind, step).is_some() { (failure.kind, step) } else { (Kind::Other, None) };
        match place(kind, step) {
            Some(known) => self.0[known].count += count,
            None => {
                if let Some(sent) = &failure.sent {
                    recorder.learn_from(sent);
                }
                let most = if kind == Kind::Expectation { LONGEST_EXPECTATION } else { LONGEST_EXAMPLE };
                // Cut first, a secret could no longer be recognised.
                let example = excerpt(&recorder.redact(&failure.message), most);
                self.0.push(Counted { kind, step, count, example });
            }
        }
    }

    /// The most frequent first.
    pub fn sorted(&self) -> Vec<Counted> {
        let mut all = self.0.clone();
        all.sort_by_key(|counted| std::cmp::Reverse(counted.count));
        all
    }
}

/// Only the system's words are left of the cause: EMFILE and EADDRNOTAVAIL, and on Windows WSAEMFILE, WSAEADDRINUSE
/// and WSAENOBUFS.
fn is_own_limit(cause: &str) -> bool {
    let signs = ["Too many open files", "assign requested address", "error 10024", "error 10048", "error 10055"];
    signs.iter().any(|sign| cause.contains(sign))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn endless_codes_are_counted_together() {
        let (mut failures, recorder) = (Failures::default(), Recorder::new(Arc::default()));
        for code in (1000..2000).chain([1000]) {
            failures.add(&Failure::of_refusal(&ErrorObject::new(Code(code), "no")), Some(0), 1, &recorder);
        }
        let sorted = failures.sorted();
        assert_eq!(sorted.len(), MOST_KINDS + 1);
        assert_eq!((sorted[0].kind, sorted[0].count), (Kind::Other, 950));
        assert_eq!((sorted[1].kind, sorted[1].count), (Kind::Rpc(Code(1000)), 2));
    }
}
