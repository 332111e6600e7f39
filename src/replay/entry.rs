//! One recorded request or notification, and all that the server sent because of it.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde_json::{Value, json};

use crate::jsonrpc::{Code, ErrorObject, Payload};
use crate::mcp::{era, method};
use crate::sys::text::excerpt;
use crate::transcript::Located;
use crate::transcript::turns::{Stream, Turn};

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
        let since_request = |later: Located<'_>| {
            Duration::try_from(later.record.at.duration_since(turn.request.record.at)).unwrap_or_default()
        };
        let side_messages = turn.asides.iter().map(|aside| SideMessage {
            message: aside.message.message.clone(),
            answer: aside.answer.cloned(),
            stream: aside.stream,
            delay: since_request(aside.message),
            follows_response: aside.stream != Stream::Reply
                && turn.response.is_some_and(|response| response.index < aside.message.index || turn.is_opening()),
        });
        let is_refusal = (turn.is_opening() && !turn.has_result())
            || turn.response.is_some_and(|response| response.message["error"]["code"] == Code::UNSUPPORTED_VERSION.0);
        Self {
            method: turn.method().to_owned(),
            line: turn.request.record.line,
            label: label(turn.method(), turn.params()),
            is_stateless: era::is_stateless_request(turn.params()),
            side_messages: side_messages.collect(),
            payload: turn.answer(),
            delay: turn.response.map(since_request).unwrap_or_default(),
            status,
            is_expected: turn.response.is_some() && !is_refusal && !turn.is_opening() && turn.method() != method::PING,
            is_used: false.into(),
            is_refusal,
        }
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

/// Such as `tools/call list_rooms`.
pub fn label(method: &str, params: &Value) -> String {
    let subject = method::subject_member(method).and_then(|member| params[member].as_str());
    excerpt(&format!("{method} {}", subject.unwrap_or_default()), 120)
}
