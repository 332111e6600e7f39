//! Watches the transcript for what a client forgives or never sees: stderr, and faults in the messages themselves.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::jsonrpc::{Flaw, Id, Kind, Payload};
use crate::mcp::Party;
use crate::sys::lock;
use crate::sys::text::excerpt;
use crate::transcript::{Event, Record, TransportKind};
use crate::transport::Recorder;

const MOST_STDERR_LINES: usize = 200;
/// An answer may come after its request was given up, so this many ids are remembered.
const MOST_OPEN_REQUESTS: usize = 16;

#[derive(Clone)]
pub struct Witness(Arc<Mutex<Watch>>);

/// What has happened since the last look.
#[derive(Default)]
pub struct Seen {
    pub stderr: VecDeque<String>,
    /// The first.
    pub fault: Option<Fault>,
}

pub struct Fault {
    pub message: String,
    /// The part of the message that tells it from other faults.
    pub words: String,
}

#[derive(Default)]
struct Watch {
    seen: Seen,
    /// The latest. An older one's process may still be on its way out.
    connection: Option<u64>,
    is_stdio: bool,
    open: VecDeque<Id>,
    stderr_lines: u64,
}

impl Witness {
    pub fn of(recorder: &Recorder) -> Self {
        let witness = Self(Arc::default());
        let watch = witness.0.clone();
        recorder.add_sink(move |record| lock(&watch).see(record));
        witness
    }

    pub fn take(&self) -> Seen {
        std::mem::take(&mut lock(&self.0).seen)
    }

    /// How many there have been in the whole run.
    pub fn stderr_lines(&self) -> u64 {
        lock(&self.0).stderr_lines
    }
}

impl Watch {
    fn see(&mut self, record: &Record) {
        match (&record.event, record.sender) {
            (Event::Open { transport, .. }, _) => {
                (self.connection, self.is_stdio) = (record.connection, *transport == TransportKind::Stdio);
                self.open.clear();
            }
            _ if record.connection != self.connection => {}
            (Event::Stderr(line), _) => {
                self.stderr_lines += 1;
                if self.seen.stderr.len() == MOST_STDERR_LINES {
                    self.seen.stderr.pop_front();
                }
                self.seen.stderr.push_back(line[..line.floor_char_boundary(400)].to_owned());
            }
            (Event::Message(payload), Party::Client) => {
                let requests = payload.messages().iter().filter(|message| Kind::of(message) == Some(Kind::Request));
                self.open.extend(requests.filter_map(Id::of));
                self.open.drain(..self.open.len().saturating_sub(MOST_OPEN_REQUESTS));
            }
            (Event::Message(_), _) if may_be_any_text(record) => {}
            (Event::Message(payload), _) => {
                let fault = self.fault_in(payload);
                self.seen.fault = self.seen.fault.take().or(fault);
            }
            _ => {}
        }
    }

    fn fault_in(&mut self, payload: &Payload) -> Option<Fault> {
        let plain = |message: &str| Some(Fault { message: message.to_owned(), words: message.to_owned() });
        let messages = payload.outlines();
        let mut fault = None;
        for message in messages {
            if Kind::of(message) == Some(Kind::Response) && !self.closes_request(message) {
                fault = plain("the server sent a response that no request was waiting for");
            }
        }
        if messages.iter().any(|message| Kind::of(message).is_some()) {
            let is_utf8 = str::from_utf8(payload.bytes()).is_ok();
            return if is_utf8 { fault } else { plain("the server sent a message that is not UTF-8") };
        }
        let text = excerpt(&payload.text(), 120);
        if text.is_empty() || payload.flaw() == Some(Flaw::BeyondLimits) {
            return None;
        }
        let sent = if self.is_stdio { "wrote to stdout" } else { "sent" };
        Some(Fault { message: format!("the server {sent} what is no JSON-RPC message: {text}"), words: text })
    }

    fn closes_request(&mut self, response: &Value) -> bool {
        // A wrong type of id is a habit of the whole server, which `conform` reports.
        let bare = |id: &Id| id.to_string().replace('"', "");
        let Some(id) = Id::of(response) else { return true };
        let position = self.open.iter().position(|open| bare(open) == bare(&id));
        position.and_then(|position| self.open.remove(position)).is_some()
    }
}

/// The body of an HTTP error or of a mere receipt, or an event of another name, such as the old transport's first.
fn may_be_any_text(record: &Record) -> bool {
    let has_other_status = record.http.as_ref().and_then(|http| http.status).is_some_and(|status| status != 200);
    let event = record.sse.as_ref().and_then(|sse| sse.event.as_deref());
    has_other_status || event.is_some_and(|name| name != "message")
}
