//! One entry of the archive, while its records are still coming.

use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;

use crate::mcp::Party;
use crate::mcp::headers::EVENT_STREAM;
use crate::report::traffic::exchange::{Exchange, Status, describe};
use crate::sys::text::excerpt;
use crate::transcript::{Event, Http, Located, Record};

/// An HTTP exchange or, where there is no HTTP, a message with its answer.
pub struct Draft {
    pub began: Timestamp,
    pub server: Arc<str>,
    pub sender: Party,
    pub line: Option<usize>,
    /// The heads are `None` without HTTP.
    pub request: Option<Box<Http>>,
    pub reply: Option<Box<Http>>,
    pub sent: Bytes,
    pub received: Vec<u8>,
    /// When the reply began, and when the last thing happened.
    pub replied: Option<Timestamp>,
    pub ended: Timestamp,
    /// The method of its first message, and the tool, prompt or resource that this names.
    pub method: Option<String>,
    pub subject: Option<String>,
    /// How its message fared. HTTP has a status of its own.
    pub status: Status,
    /// Why the reply is missing or cut short.
    pub error: Option<String>,
    pub is_kept: bool,
    /// It has changed in the latest piece of the log.
    pub is_fresh: bool,
    has_ended: bool,
    unanswered: usize,
}

impl Draft {
    pub fn of_http(record: &Record) -> Self {
        let mut draft = Self { request: record.http.clone(), sent: bytes_of(record), ..Self::new(record) };
        if matches!(record.event, Event::Limit(_)) {
            draft.error = Some(describe(record));
        }
        draft
    }

    pub fn of_message(item: &Exchange<'_>) -> Self {
        let (request, response) = item.call.map_or((None, None), |call| (call.request, call.response));
        Self {
            sent: request.map(message_bytes).unwrap_or_default(),
            received: response.map(message_bytes).unwrap_or_default().into(),
            status: item.status(),
            has_ended: item.status() != Status::Unanswered,
            ..Self::new(item.record)
        }
    }

    /// A line that is no message, or a crash.
    pub fn of_fault(record: &Record) -> Self {
        let (bytes, error) = (bytes_of(record), Some(excerpt(&describe(record), 300)));
        let draft = Self { status: Status::Fault, error, has_ended: true, ..Self::new(record) };
        match record.sender {
            Party::Client => Self { sent: bytes, ..draft },
            Party::Server => Self { received: bytes.into(), ..draft },
        }
    }

    fn new(record: &Record) -> Self {
        Self {
            began: record.at,
            server: record.server.clone(),
            sender: record.sender,
            line: record.line,
            request: None,
            reply: None,
            sent: Bytes::new(),
            received: Vec::new(),
            replied: None,
            ended: record.at,
            method: None,
            subject: None,
            status: Status::Unanswered,
            error: None,
            is_kept: false,
            is_fresh: true,
            has_ended: false,
            unanswered: 0,
        }
    }

    /// Over HTTP+SSE the answer comes after the exchange has ended, and the filter may need it.
    pub fn is_settled(&self) -> bool {
        self.has_ended && (self.is_kept || self.unanswered == 0)
    }

    /// Takes a record of its HTTP exchange after the request.
    pub fn add_reply(&mut self, record: &Record) {
        (self.ended, self.is_fresh) = (record.at, true);
        if record.http.is_some() {
            (self.reply, self.replied) = (record.http.clone(), Some(record.at));
        }
        let is_stream = self.reply.as_ref().is_some_and(|head| head.headers.has_content_type(EVENT_STREAM));
        match &record.event {
            Event::End { error } => {
                let hung_up = (!is_stream && record.sender == Party::Client).then(|| "the client hung up".to_owned());
                self.error = error.clone().or(self.error.take()).or(hung_up);
                self.has_ended = true;
            }
            Event::Limit(_) => (self.error, self.has_ended) = (Some(describe(record)), true),
            _ if is_stream => write_event(record, &mut self.received),
            _ => {
                self.received.extend_from_slice(&bytes_of(record));
                self.has_ended = true;
            }
        }
    }

    /// Takes a request, a notification or an answer to nothing.
    pub fn take_message(&mut self, item: &Exchange<'_>) {
        self.unanswered += usize::from(item.status() == Status::Unanswered);
        if self.method.is_none() && item.record.sender == self.sender {
            self.method = item.method().map(|method| excerpt(method, 200));
            self.subject = item.subject().map(|subject| excerpt(subject, 200));
        }
    }

    /// Takes the answer to one of its requests.
    pub fn take_answer(&mut self, item: &Exchange<'_>) {
        self.unanswered -= 1;
        if self.request.is_none()
            && let Some(response) = item.call.and_then(|call| call.response)
        {
            (self.replied, self.ended) = (Some(response.record.at), response.record.at);
            (self.received, self.status) = (message_bytes(response).into(), item.status());
            (self.error, self.has_ended) = (None, true);
        }
    }

    /// The first reason counts.
    pub fn stop_waiting(&mut self, at: Timestamp, reason: String) {
        if !self.has_ended && self.error.is_none() {
            (self.ended, self.error) = (at, Some(reason));
        }
    }
}

/// Puts a server-sent event together again.
fn write_event(record: &Record, out: &mut Vec<u8>) {
    let data = bytes_of(record);
    if record.sse.is_none() && data.is_empty() {
        return;
    }
    let fields = record.sse.as_deref().cloned().unwrap_or_default();
    for (name, value) in [("event", fields.event), ("id", fields.id), ("retry", fields.retry.map(|ms| ms.to_string()))]
    {
        out.extend(value.iter().flat_map(|value| format!("{name}: {value}\n").into_bytes()));
    }
    for line in data.split(|byte| *byte == b'\n') {
        out.extend_from_slice(b"data: ");
        out.extend_from_slice(line);
        out.push(b'\n');
    }
    if matches!(record.event, Event::Unfinished(_)) {
        out.pop();
    } else {
        out.push(b'\n');
    }
}

fn bytes_of(record: &Record) -> Bytes {
    match &record.event {
        Event::Message(payload) | Event::Unfinished(payload) => payload.bytes().clone(),
        _ => Bytes::new(),
    }
}

/// As it was sent, unless it has to be taken out of a batch.
fn message_bytes(Located { record, message, .. }: Located<'_>) -> Bytes {
    if record.messages().len() == 1 { bytes_of(record) } else { message.to_string().into() }
}
