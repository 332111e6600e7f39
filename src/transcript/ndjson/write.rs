//! Records to lines.

use std::borrow::Cow;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::value::{RawValue, to_raw_value};

use super::{Line, VERSION};
use crate::jsonrpc::Outline;
use crate::transcript::{Event, OpenRequests, Record};

/// Requests that are never answered must not pile up in a server that runs for months.
const MOST_OPEN_REQUESTS: u64 = 10_000;

/// Writes records in order. It remembers open requests, to name the method on each response.
#[derive(Debug, Default)]
pub struct Encoder {
    open: OpenRequests<Arc<str>>,
}

impl Encoder {
    /// Appends one line, with its newline.
    pub fn encode(&mut self, record: &Record, out: &mut Vec<u8>) {
        let flattened = record.payload().and_then(|payload| on_one_line(payload.bytes()));
        let message = flattened.as_deref().and_then(|json| serde_json::from_str::<&RawValue>(json).ok());
        let mut outline: Outline<'_> = message.and_then(|json| Outline::read(json.get())).unwrap_or_default();
        outline.id = outline.id.filter(|id| id.get() != "null");
        let method = self.method_of(record, &outline);
        let sent_size = record.sent_size();
        let awaited_id = match &record.event {
            Event::Timeout { id } => to_raw_value(id).ok(),
            _ => None,
        };
        let mut line = Line {
            timestamp: format!("{:.6}", record.at).into(),
            server: Some(Cow::Borrowed(&*record.server)).filter(|name| !name.is_empty()),
            sender: record.sender,
            method: method.as_deref().map(Cow::Borrowed),
            id: outline.id.or(awaited_id.as_deref()),
            message,
            event: None,
            text: None,
            base64: None,
            transport: None,
            exit: None,
            size: message.map_or(record.size, |json| sent_size.filter(|size| *size != json.get().len())),
            http: record.http.as_deref().map(Cow::Borrowed),
            sse: record.sse.as_deref().map(Cow::Borrowed),
            probe: record.probe.as_deref().map(Cow::Borrowed),
            run: record.run.as_deref().map(Cow::Borrowed),
            connection: record.connection,
            exchange: record.exchange,
            version: Some(VERSION),
        };
        if message.is_none() {
            line.describe(&record.event);
        }
        serde_json::to_writer(&mut *out, &line).expect("a line has string keys only");
        out.push(b'\n');
    }

    fn method_of(&mut self, record: &Record, outline: &Outline<'_>) -> Option<Arc<str>> {
        let Some(method) = outline.method_name().map(Arc::<str>::from) else {
            let asked = outline.id.and_then(|_| self.open.answer(record, outline.usable_id()));
            return record.logged_method.clone().or(asked);
        };
        if outline.id.is_some() {
            if self.open.count() >= MOST_OPEN_REQUESTS {
                self.open = OpenRequests::default();
            }
            self.open.ask(record, outline.usable_id(), method.clone());
        }
        Some(method)
    }
}

impl<'a> Line<'a> {
    fn describe(&mut self, event: &'a Event) {
        let (name, text) = match event {
            Event::Open { transport, target } => {
                self.transport = Some(*transport);
                ("open", Some(target.as_str()))
            }
            Event::Message(payload) => ("unparsable", self.text_or_base64(payload.bytes())),
            Event::Unfinished(payload) => ("unfinished", self.text_or_base64(payload.bytes())),
            Event::NoBody => ("no_body", None),
            Event::End { error } => ("end", error.as_deref()),
            Event::Timeout { .. } => ("timeout", None),
            Event::Limit(text) => ("limit", Some(text.as_str())),
            Event::Stderr(text) => ("stderr", Some(text.as_str())),
            Event::Exit(exit) => {
                self.exit = Some(*exit);
                ("exit", None)
            }
        };
        self.event = Some(name.into());
        self.text = text.map(Cow::Borrowed);
    }

    fn text_or_base64(&mut self, bytes: &'a [u8]) -> Option<&'a str> {
        let text = std::str::from_utf8(bytes).ok();
        self.base64 = text.is_none().then(|| STANDARD.encode(bytes));
        text
    }
}

/// In valid JSON a line break can only be white space, so a space takes its place. Text that
/// is valid only after that change must not pass for JSON.
fn on_one_line(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let text = std::str::from_utf8(bytes).ok()?;
    if memchr::memchr2(b'\n', b'\r', bytes).is_none() {
        return Some(Cow::Borrowed(text));
    }
    serde_json::from_str::<&RawValue>(text).ok().map(|_| text.replace(['\n', '\r'], " ").into())
}
