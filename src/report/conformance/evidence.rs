//! Quotes the records behind a finding.

use std::fmt;

use serde::Serialize;

use crate::mcp::{Party, headers};
use crate::net::coding;
use crate::sys::text::excerpt;
use crate::transcript::{Event, Http, Record};

const MOST_RECORDS: usize = 6;
const MOST_CHARACTERS: usize = 600;

/// Headers that some rule is about. The others would only be noise.
const RELEVANT_HEADERS: [&str; 7] =
    ["origin", "content-type", headers::LAST_EVENT_ID, "www-authenticate", "location", "allow", "x-accel-buffering"];
/// Of these, only a request's are shown. In a reply they are the web server's own business.
const RELEVANT_REQUEST_HEADERS: [&str; 6] =
    ["accept", "accept-encoding", "transfer-encoding", "content-encoding", "expect", "upgrade"];
const RELEVANT_PREFIXES: [&str; 2] = ["mcp-", "access-control-"];

#[derive(Debug, Serialize)]
pub struct Quote {
    #[serde(rename = "direction")]
    pub sender: Party,
    /// The line in the log that was judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    pub text: String,
}

pub fn quote(cited: &[usize], records: &[Record]) -> Vec<Quote> {
    let mut quotes = Vec::new();
    for record in cited.iter().take(MOST_RECORDS).filter_map(|at| records.get(*at)) {
        for text in record.http.as_deref().map(head).into_iter().chain(body(record)) {
            quotes.push(Quote { sender: record.sender, line: record.line, text: excerpt(&text, MOST_CHARACTERS) });
        }
    }
    quotes
}

fn head(http: &Http) -> String {
    let mut line = match (&http.verb, http.status) {
        (Some(verb), _) => format!("{verb} {}", http.url.as_deref().unwrap_or_default()),
        (None, status) => format!("HTTP {}", status.unwrap_or_default()),
    };
    for (name, value) in &http.headers.0 {
        let lower = name.to_ascii_lowercase();
        let is_routine = http.verb.as_deref().is_some_and(|verb| is_routine(verb, &lower, value));
        if is_relevant(&lower, http.verb.is_some()) && !is_routine {
            line += &format!(" | {name}: {value}");
        }
    }
    line
}

fn is_relevant(name: &str, is_in_request: bool) -> bool {
    RELEVANT_HEADERS.contains(&name)
        || RELEVANT_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || (is_in_request && RELEVANT_REQUEST_HEADERS.contains(&name))
}

fn is_routine(verb: &str, name: &str, value: &str) -> bool {
    match (name, verb) {
        ("content-type", _) => value == headers::JSON,
        ("accept", "POST") => value == headers::ACCEPT_BOTH,
        ("accept", "GET") => value == headers::EVENT_STREAM,
        ("accept", _) => value == "*/*",
        ("accept-encoding", _) => value == coding::ACCEPTED,
        _ => false,
    }
}

fn body(record: &Record) -> Option<String> {
    let event_id = record.sse.as_ref().and_then(|fields| fields.id.as_ref()).map(|id| format!("(event {id}) "));
    Some(match &record.event {
        Event::Message(payload) if payload.bytes().trim_ascii().is_empty() => "(an empty line)".into(),
        Event::Message(payload) => event_id.unwrap_or_default() + &start_as_text(payload.bytes()),
        Event::Unfinished(payload) => format!("(never ended) {}", start_as_text(payload.bytes())),
        Event::NoBody => event_id? + "(no data)",
        Event::Open { target, .. } => format!("(connects to {target})"),
        Event::End { error: None } => "(closes the stream)".into(),
        Event::End { error: Some(error) } => format!("(the stream broke: {error})"),
        Event::Timeout { .. } => "(stops waiting)".into(),
        Event::Limit(limit) => format!("(stops reading: {limit})"),
        Event::Stderr(line) => format!("(stderr) {line}"),
        Event::Exit(exit) => format!("(the process {exit})"),
    })
}

/// The start of the bytes as text, with what is not UTF-8 written as `\xe9`.
fn start_as_text(bytes: &[u8]) -> String {
    let start = &bytes[..bytes.len().min(MOST_CHARACTERS * 4 + 4)];
    start.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

impl fmt::Display for Quote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.sender == Party::Client { "client> " } else { "server< " })?;
        if let Some(line) = self.line {
            write!(f, "[line {line}] ")?;
        }
        f.write_str(&self.text)
    }
}
