//! One recorded request or notification, and all that the server sent because of it.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::jsonrpc::{Code, ErrorObject, Payload};
use crate::mcp::{era, method};
use crate::sys::text::excerpt;
use crate::transcript::Located;
use crate::transcript::turns::{Followed, Stream, Turn};

const BEYOND_LIMITS: &str = "mcp-lab replay: the recorded answer is beyond our limits on JSON";

#[derive(Debug)]
pub struct Entry {
    pub method: String,
    pub line: Option<usize>,
    pub label: String,
    pub is_stateless: bool,
    pub side_messages: Vec<SideMessage>,
    /// `None` for a notification, and for a request that the server left open.
    pub payload: Option<Payload>,
    pub delay: Duration,
    pub status: Option<u16>,
    /// Whether a client that does what was recorded must ask for it.
    pub is_expected: bool,
    pub is_used: AtomicBool,
    /// The server refused the recorded client's era or revision, so a client of another is not given this answer.
    pub is_refusal: bool,
    pub asks_for_task: bool,
    pub task: Option<Box<Followed>>,
    asked: Timestamp,
}

/// A notification or request of the server's.
#[derive(Clone, Debug)]
pub struct SideMessage {
    pub message: Value,
    /// The recorded client's response, if this is a request.
    pub answer: Option<Value>,
    pub stream: Stream,
    /// From the entry's request.
    pub delay: Duration,
    pub follows_response: bool,
}

impl Entry {
    pub fn new(turn: &Turn<'_>, status: Option<u16>) -> Self {
        let asked = turn.request.record.at;
        let since_request = |later: Located<'_>| between(asked, later.record.at);
        let side_messages = turn.asides.iter().map(|aside| SideMessage {
            message: aside.message.message.clone(),
            answer: aside.answer.cloned(),
            stream: aside.stream,
            delay: since_request(aside.message),
            follows_response: aside.stream != Stream::Reply
                && turn.response.is_some_and(|response| response.index < aside.message.index || turn.is_opening()),
        });
        let mut side_messages: Vec<_> = side_messages.collect();
        if let Some(task) = &turn.task {
            side_messages.extend(task.questions().filter_map(|(stage, question)| {
                let Value::Object(mut message) = question.request.clone() else { return None };
                message.extend([("jsonrpc".into(), "2.0".into()), ("id".into(), Value::Null)]);
                Some(SideMessage {
                    message: message.into(),
                    answer: Some(question.response.clone()?),
                    stream: Stream::Reply,
                    delay: between(asked, stage.at),
                    follows_response: false,
                })
            }));
            side_messages.sort_by_key(|side| side.delay);
        }
        let is_refusal = (turn.is_opening() && !turn.has_result())
            || turn.response.is_some_and(|response| response.message["error"]["code"] == Code::UNSUPPORTED_VERSION.0);
        Self {
            method: turn.method().to_owned(),
            line: turn.request.record.line,
            label: label(turn.method(), turn.params()),
            is_stateless: era::is_stateless_request(turn.params()),
            side_messages,
            payload: turn.answer(),
            delay: turn.response.map(since_request).unwrap_or_default(),
            status,
            is_expected: turn.response.is_some()
                && !is_refusal
                && !turn.is_opening()
                && !matches!(turn.method(), method::PING | method::TASKS_LIST),
            is_used: false.into(),
            is_refusal,
            asks_for_task: turn.asks_for_task(),
            task: turn.task.clone(),
            asked,
        }
    }

    pub fn since_request(&self, later: Timestamp) -> Duration {
        between(self.asked, later)
    }

    /// It is parsed when it is asked for, so that a long recording costs little more than its size.
    pub fn response(&self) -> Option<Value> {
        let unreadable = || json!({"error": ErrorObject::new(Code::INTERNAL_ERROR, BEYOND_LIMITS)});
        Some(self.payload.as_ref()?.parse().0.unwrap_or_else(unreadable))
    }

    /// What a handshake server asked before it answered, each with the name under which a stateless client sees it.
    pub fn questions(&self) -> impl Iterator<Item = (String, &SideMessage)> {
        let requests = self.side_messages.iter().filter(|side| side.answer.is_some() && side.stream == Stream::Reply);
        let questions = requests.filter(|side| side.message["method"] != method::PING);
        (1..).map(|number| format!("question-{number}")).zip(questions)
    }
}

fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    later.duration_since(earlier).try_into().unwrap_or_default()
}

/// Such as `tools/call list_rooms`.
pub fn label(method: &str, params: &Value) -> String {
    let subject = method::subject_member(method).and_then(|member| params[member].as_str());
    excerpt(&format!("{method} {}", subject.unwrap_or_default()), 120)
}
