//! Where each message is in a capture, and how sure that is.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::hosts::Focus;
use super::survey::{Found, Survey};
use crate::dissect::{Capture, Frames, ShownAt, Span, WireMessage};
use crate::jsonrpc::{Kind, Payload};
use crate::mcp::Party;
use crate::transcript::foreign::Account;
use crate::transcript::{Event, Record, Redactor};

#[derive(Clone, Default)]
pub struct Correlation {
    /// The names of the logs that were used.
    pub logs: Vec<String>,
    /// The log's clock minus the capture's. `None` if no logged message was found.
    pub clock_offset: Option<SignedDuration>,
    /// One for each logged message, in the log's order, then those seen on the wire only.
    pub entries: Vec<Entry>,
    /// The TCP streams that carry a message, ascending.
    pub streams: Vec<u32>,
    pub notes: Vec<Note>,
    /// Empty until [`Self::with_survey`] fills it.
    pub survey: Survey,
    /// It knows the credentials in the capture's headers.
    pub(super) redactor: Redactor,
}

/// One JSON-RPC message. Those of a batch share their line, size and place.
#[derive(Clone, Debug)]
pub struct Entry {
    /// `None` for a message seen on the wire only.
    pub line: Option<usize>,
    /// By the log's own clock.
    pub logged_at: Option<Timestamp>,
    /// The log's name for the server, or the host on the wire. May be empty.
    pub server: String,
    pub sender: Party,
    pub kind: Kind,
    /// It belongs to the opening of the conversation, whatever its `kind`.
    pub synchronization: bool,
    /// Something that its server said or was asked is particular to MCP. Otherwise it is only known to be JSON-RPC.
    pub is_mcp: bool,
    /// On a response, that of its request.
    pub method: Option<String>,
    /// Null if it has none.
    pub id: Value,
    /// The tool, prompt or resource that the request names, on its response too.
    pub subject: Option<String>,
    /// A JSON-RPC error, or a tool's result with `isError`.
    pub is_error: bool,
    /// Bytes of JSON: on the wire where that was read, and otherwise in the log.
    pub size: usize,
    /// Not redacted: [`Correlation::payloads`] does that for the few that are shown.
    pub(super) payload: Payload,
    pub confidence: Confidence,
    /// `None` exactly when it is absent.
    pub place: Option<Place>,
    /// The index in `entries` of a request's response, or of a response's request.
    pub partner: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// Wireshark's `tcp.stream`.
    pub stream: u32,
    /// An index into that stream's `exchanges`, if the bytes were read.
    pub exchange: Option<usize>,
    pub span: Span,
    pub shown_at: ShownAt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Confidence {
    /// The bytes were read.
    Exact,
    /// Time, size and direction leave one good answer.
    Inferred,
    /// The best of several answers.
    Ambiguous,
    /// Not in the capture.
    Absent,
}

/// Something that the reader should know. The report words it in the reader's language.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    /// No log was named, and this default one covers the capture's time.
    DefaultLog { name: String },
    /// There are no messages, from a log or from the wire, and these streams are encrypted.
    NeedsLogOrKeys { streams: usize },
    /// What was understood of a log that is no transcript.
    OtherProgramsLog { name: String, account: Account },
    /// A warning: the log was not used. The cause names it, and is in the language of the run.
    UnreadLog { cause: String },
    /// A warning: the log was not used, since it has no times and none of its messages can be read in the capture.
    UntimedLog { name: String },
    /// Nothing in the log fits this capture, at any clock offset. Each period is first to last.
    ForeignLog { log: (Timestamp, Timestamp), capture: (Timestamp, Timestamp) },
    /// The log's clock is this far ahead of the capture's; behind it, if negative.
    ClockOffset { offset: SignedDuration },
    /// As `ClockOffset`, but whole quarters of an hour: local time was written as if it were UTC.
    TimeZoneSlip { offset: SignedDuration },
    /// None of this server's messages is in the capture. `stdio` if the log says that it is a local process.
    ServerAbsent { server: String, messages: usize, stdio: bool },
    /// These messages were logged before the capture began or after it ended.
    OutsideCapture { messages: usize },
    /// These messages were logged while the capture ran, and are not in it.
    NotFound { messages: usize },
    /// The log's JSON for this line is not the same as the wire's.
    DiffersFromWire { line: usize },
    /// These messages are on the wire and not in the log.
    WireOnly { messages: usize },
    /// These messages were placed without being read; `ambiguous` of them have a close rival.
    Inferred { messages: usize, ambiguous: usize },
}

impl Note {
    pub fn is_warning(&self) -> bool {
        matches!(self, Self::UnreadLog { .. } | Self::UntimedLog { .. })
    }
}

impl Correlation {
    /// `asked` is what `--server` selected, and `command` is the one that makes the report.
    pub fn with_survey(self, capture: &Capture, asked: Option<Focus>, command: String) -> Self {
        let found = self.entries.iter().map(|entry| match entry.confidence {
            Confidence::Absent => Found::Nothing,
            Confidence::Exact if entry.is_mcp => Found::Mcp,
            Confidence::Exact => Found::OtherJsonRpc,
            Confidence::Inferred | Confidence::Ambiguous => Found::Inferred,
        });
        Self { survey: Survey::of(capture, found.max().unwrap_or(Found::Nothing), asked, command), ..self }
    }

    /// Whether the user named a log, even one that could not be used.
    pub fn was_given_log(&self) -> bool {
        let is_default = self.notes.iter().any(|note| matches!(note, Note::DefaultLog { .. }));
        let is_unused = self.notes.iter().any(|note| matches!(note, Note::UnreadLog { .. } | Note::UntimedLog { .. }));
        is_unused || (!self.logs.is_empty() && !is_default)
    }

    /// Each entry's JSON, or the batch that holds it, with credentials redacted.
    pub fn payloads(&self, entries: &[&Entry], capture: &Capture) -> Vec<Payload> {
        let mut redactor = self.redactor_after(entries.iter().filter_map(|entry| entry.line).max());
        let last_frame = entries.iter().filter_map(|entry| entry.frames().last()).max().copied().unwrap_or_default();
        let exchanges = capture.streams.iter().flat_map(|stream| &stream.exchanges);
        let requests = exchanges.filter_map(|exchange| exchange.request.as_ref());
        for (name, value) in requests.filter(|head| head.first.frame <= last_frame).flat_map(|head| head.headers().0) {
            redactor.learn(&name, &value);
        }
        let mut redacted = Vec::new();
        for entry in entries {
            let mut record = entry.record();
            redactor.record(&mut record);
            redacted.extend(record.payload().cloned());
        }
        redacted
    }

    /// A redactor that has read the log up to this line: a message may repeat a secret from one that is not shown.
    pub(super) fn redactor_after(&self, line: Option<usize>) -> Redactor {
        let mut redactor = self.redactor.clone();
        for entry in self.entries.iter().filter(|entry| entry.line.is_some() && entry.line <= line) {
            redactor.record(&mut entry.record());
        }
        redactor
    }
}

impl Entry {
    fn record(&self) -> Record {
        Record::new(Timestamp::UNIX_EPOCH, self.sender, Event::Message(self.payload.clone()))
    }

    /// `synchronization`, `request`, `response` or `notification`.
    pub fn kind_name(&self) -> &'static str {
        match self.kind {
            _ if self.synchronization => "synchronization",
            Kind::Request => "request",
            Kind::Response => "response",
            Kind::Notification => "notification",
        }
    }

    /// Empty if it is absent.
    pub fn frames(&self) -> &[u32] {
        self.place.as_ref().map_or(&[], |place| &place.span.frames)
    }

    /// The frame at which Wireshark's packet list shows its JSON.
    pub fn shown_at(&self) -> Option<u32> {
        self.place.as_ref()?.shown_at.map(u32::from)
    }

    /// What its display filter selects: its frames, and the one at which it is shown.
    pub fn selected(&self) -> Frames {
        self.place.as_ref().map(|place| place.span.frames.and_row(place.shown_at)).unwrap_or_default()
    }
}

impl From<&WireMessage> for Place {
    fn from(message: &WireMessage) -> Self {
        let WireMessage { stream, exchange, shown_at, .. } = *message;
        Self { stream, exchange: Some(exchange), span: message.span.clone(), shown_at }
    }
}

impl Confidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Inferred => "inferred",
            Self::Ambiguous => "ambiguous",
            Self::Absent => "absent",
        }
    }
}
