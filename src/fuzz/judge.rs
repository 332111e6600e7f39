//! Says whether a call ended as it may: with a result, or with a proper refusal.

use std::time::Duration;

use serde_json::{Value, json};

use super::attendant::Attended;
use super::failure::{Failure, Kind};
use super::subject::Subject;
use super::witness::Fault;
use crate::client::{Error, ProtocolError, TaskError};
use crate::mcp::outcome::is_unavailable;
use crate::mcp::{Outcome, Revision, method, unhandled};
use crate::rules::shape;
use crate::transport::HttpError;

/// One call, as it was meant.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub subject: &'a Subject,
    pub arguments: &'a Value,
    /// It was made to break the schema. Other input that happens to do so is not held against the tool.
    pub is_forbidden: bool,
    /// The tool may rightly take long over it.
    pub asks_for_much: bool,
}

#[derive(Default)]
pub struct Ending {
    /// Null if none came.
    pub response: Value,
    pub failure: Option<Failure>,
    /// Why the call could not be judged, to follow the tool's name.
    pub remark: Option<String>,
    /// The server is gone or stuck, and a new one is needed.
    pub is_server_spent: bool,
    pub took: Duration,
    pub attended: Attended,
}

impl Call<'_> {
    pub fn judge(&self, outcome: Result<Value, Error>, fault: Option<Fault>, revision: Revision) -> Ending {
        let ending = match outcome {
            Ok(result) => self.answered(json!({"result": result}), revision),
            Err(Error::Rpc(error)) => self.answered(json!({"error": error}), revision),
            Err(error) => self.unanswered(&error),
        };
        self.with_fault(ending, fault)
    }

    /// `trouble` is what a harmless request met after the call had been answered.
    pub fn judge_aftermath(&self, trouble: Option<Error>, fault: Option<Fault>) -> Ending {
        self.with_fault(trouble.map(|error| self.unanswered(&error)).unwrap_or_default(), fault)
    }

    fn with_fault(&self, mut ending: Ending, fault: Option<Fault>) -> Ending {
        // An answer that cannot be read looks like none, so the fault comes before a hang.
        let is_graver = |failure: &Failure| !matches!(failure.kind, Kind::Hang | Kind::InvalidAccepted);
        if let Some(Fault { message, words }) = fault.filter(|_| !ending.failure.as_ref().is_some_and(is_graver)) {
            ending.failure = Some(self.failure(Kind::Protocol, &message, &words));
        }
        ending
    }

    fn answered(&self, response: Value, revision: Revision) -> Ending {
        Ending { failure: self.failure_in(&response, revision), response, ..Ending::default() }
    }

    fn failure_in(&self, response: &Value, revision: Revision) -> Option<Failure> {
        let result = &response["result"];
        if let Some(why) = unhandled::rejected_output(response) {
            let message = format!("the result breaks its outputSchema, so the SDK sent an error in its place: {why}");
            return Some(self.failure(Kind::OutputSchema, &message, &why));
        }
        if unhandled::is_internal_error(self.subject.name(), response)
            || unhandled::misread_as_regex(self.subject.tool.definition(), response)
        {
            // Input that the schema forbids has been refused, however roughly.
            if self.subject.objection_to(self.arguments).is_some() {
                return None;
            }
            let words = unhandled::words(response);
            let words =
                words.strip_prefix(&format!("Error executing tool {}: ", self.subject.name())).unwrap_or(&words);
            let code = response["error"].get("code").map(|code| format!(" (error {code})")).unwrap_or_default();
            return Some(self.failure(Kind::InternalError, &format!("{words}{code}"), words));
        }
        let misshapen = response.get("result").and_then(|result| shape::result(revision, method::TOOLS_CALL, result));
        if let Some(fault) = misshapen.into_iter().flatten().next() {
            let message = format!("the result is malformed: {fault}");
            return Some(self.failure(Kind::Protocol, &message, &fault.to_string()));
        }
        if Outcome::of_response(response) != Outcome::Success {
            return None;
        }
        if self.is_forbidden
            && let Some(objection) = self.subject.objection_to(self.arguments)
        {
            let message = format!("it accepted input that its schema forbids: {objection}");
            return unhandled::has_succeeded(response).then(|| self.failure(Kind::InvalidAccepted, &message, ""));
        }
        let message = self.subject.fault_in(result)?;
        Some(self.failure(Kind::OutputSchema, &message, message.split(": ").nth(1).unwrap_or_default()))
    }

    fn unanswered(&self, error: &Error) -> Ending {
        let spent = |failure| Ending { failure: Some(failure), is_server_spent: true, ..Ending::default() };
        let remark = |words: String| Ending { remark: Some(words), is_server_spent: true, ..Ending::default() };
        let told = error.to_string();
        match error.cause() {
            _ if error.is_limit() => remark(format!("was not judged on one input, since {told}")),
            Error::Ended(ending) => spent(self.failure(Kind::Crash, &format!("the server {}", ending.exit), "")),
            Error::Closed => spent(self.failure(Kind::Crash, "the server was gone", "")),
            Error::Timeout { after, .. } if self.asks_for_much => remark(format!(
                "took over {} s when asked for a lot, which is not counted as a hang",
                after.as_secs_f32()
            )),
            Error::Timeout { after, .. } => {
                spent(self.failure(Kind::Hang, &format!("no answer came within {} s", after.as_secs_f32()), ""))
            }
            Error::Task(TaskError::TooLong { after, .. }) if self.asks_for_much => remark(format!(
                "ran as a task for over {} s, and was cancelled and not judged; raise --timeout to wait longer",
                after.as_secs_f32()
            )),
            Error::Task(TaskError::TooLong { after, .. }) => {
                spent(self.failure(Kind::Hang, &format!("its task did not end within {} s", after.as_secs_f32()), ""))
            }
            Error::Task(TaskError::Cancelled(_)) => Ending {
                remark: Some("had a task cancelled by the server, which was not judged".into()),
                ..Ending::default()
            },
            Error::Status { status, .. } if status.is_server_error() && !is_unavailable(status.as_u16()) => {
                let is_valid = self.subject.objection_to(self.arguments).is_none();
                Ending {
                    failure: is_valid.then(|| self.failure(Kind::InternalError, &told, &told)),
                    ..Ending::default()
                }
            }
            Error::Status { status, .. } if !status.is_server_error() => {
                Ending { response: json!({"error": {"code": status.as_u16(), "message": told}}), ..Ending::default() }
            }
            Error::Status { .. } | Error::Http(HttpError::Broken(_) | HttpError::Unreachable(_)) => {
                spent(self.failure(Kind::Crash, &told, "").doubted())
            }
            Error::Protocol(ProtocolError::UnansweredQuestion { .. }) => Ending {
                remark: Some("asks for roots or for a link to be opened, which fuzz does not answer".into()),
                ..Ending::default()
            },
            _ => spent(self.failure(Kind::Protocol, &told, &told)),
        }
    }

    fn failure(&self, kind: Kind, message: &str, words: &str) -> Failure {
        Failure::new(kind, self.subject.name(), message, words, self.arguments)
    }
}
