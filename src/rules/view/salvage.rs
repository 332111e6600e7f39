//! Recovers messages from badly framed output, so that one framing fault does not hide the rest.

use std::collections::HashMap;

use crate::jsonrpc::{Kind, Payload};
use crate::transcript::{Event, Record};

/// Beyond this, an open brace is taken for noise.
const MOST_BYTES: usize = 16 << 20;

/// Finds the messages in lines that are not one message each: spread over several, run
/// together, or next to other text.
#[derive(Debug, Default)]
pub struct Salvage {
    held: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The last line had text outside any object.
    met_noise: bool,
}

/// What a line that does not stand by itself came to.
#[derive(Debug)]
pub struct Salvaged {
    /// Those that ended in it.
    pub messages: Vec<Payload>,
    /// Some of it belongs to no message.
    pub has_noise: bool,
}

/// The lines of stdio that do not stand by themselves, by record.
pub fn salvage(records: &[Record]) -> HashMap<usize, Salvaged> {
    // With each stream, the lines that hold nothing but the start of an unfinished object.
    let mut streams: HashMap<_, (Salvage, Vec<usize>)> = HashMap::new();
    let mut found: HashMap<_, Salvaged> = HashMap::new();
    for (at, record) in records.iter().enumerate().filter(|(_, record)| record.exchange.is_none()) {
        let (stream, parts) = streams.entry((record.conversation(), record.sender)).or_default();
        let line = match &record.event {
            Event::Message(line) if stream.takes_whole(line) => continue,
            Event::Message(line) | Event::Unfinished(line) => line,
            _ => continue,
        };
        if !stream.continues_with(line) {
            parts.clear();
        }
        let messages = stream.push(line);
        // A process that is stopped in the middle of a message has written no noise.
        let is_cut = stream.depth > 0 && matches!(record.event, Event::Unfinished(_));
        let is_part = !messages.is_empty() || is_cut;
        if is_part {
            for part in parts.drain(..) {
                found.entry(part).and_modify(|part| part.has_noise = false);
            }
        }
        if stream.depth > 0 && !stream.met_noise {
            parts.push(at);
        }
        found.insert(at, Salvaged { has_noise: stream.met_noise || !is_part, messages });
    }
    found
}

impl Salvage {
    /// Whether the line stands by itself. If not, [`Self::push`] it.
    pub fn takes_whole(&mut self, line: &Payload) -> bool {
        let is_whole = match line.messages().first() {
            Some(first) if self.depth > 0 => first.get("jsonrpc").is_some(),
            _ => self.depth == 0 && line.json().is_some(),
        };
        if is_whole {
            *self = Self::default();
        }
        is_whole
    }

    pub fn push(&mut self, line: &Payload) -> Vec<Payload> {
        let mut found = Vec::new();
        if !self.continues_with(line) {
            *self = Self::default();
        }
        self.met_noise = false;
        for byte in line.bytes().iter().copied() {
            if self.depth == 0 && byte != b'{' {
                self.met_noise |= !byte.is_ascii_whitespace();
                continue;
            }
            self.held.push(byte);
            match byte {
                _ if std::mem::take(&mut self.escaped) => {}
                b'\\' => self.escaped = self.in_string,
                b'"' => self.in_string = !self.in_string,
                b'{' if !self.in_string => self.depth += 1,
                b'}' if !self.in_string => self.depth -= 1,
                _ => {}
            }
            if self.depth == 0 {
                let candidate = Payload::new(std::mem::take(&mut self.held));
                let json = candidate.json();
                if json.is_some_and(|json| json.get("jsonrpc").is_some() && Kind::of(json).is_some()) {
                    found.push(candidate);
                }
            }
        }
        if self.in_string {
            self.held.extend(b"\\n");
        }
        // A log line may quote what the server was sent.
        found.retain(|message| !self.met_noise || message.json().and_then(Kind::of) == Some(Kind::Response));
        found
    }

    /// Indented JSON starts afresh in the first column, whatever noise left a brace open.
    fn continues_with(&self, line: &Payload) -> bool {
        self.depth > 0 && self.held.len() <= MOST_BYTES && !line.bytes().starts_with(b"{")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(lines: &[&'static str]) -> Vec<i64> {
        let mut salvage = Salvage::default();
        let lines = lines.iter().map(|line| Payload::new(*line));
        let found = lines.flat_map(|line| if salvage.takes_whole(&line) { vec![] } else { salvage.push(&line) });
        found.map(|message| message.json().unwrap()["id"].as_i64().unwrap()).collect()
    }

    #[test]
    fn messages_are_found_however_they_are_framed() {
        assert_eq!(ids(&["{", r#" "jsonrpc": "2.0", "id": 1, "result": {"a": ["#, r#" "}""#, " ]}", "}"]), [1]);
        assert_eq!(ids(&[r#"ready{"jsonrpc":"2.0","id":1,"result":{}}{"jsonrpc":"2.0","id":2,"result":{}}"#]), [1, 2]);
        assert_eq!(ids(&["noise {", r#"{"jsonrpc":"2.0","id":3,"result":"a"#, r#"b"}"#]), [3]);
        assert_eq!(ids(&[r#"log: {"id":1,"result":{}}"#, r#"{"jsonrpc":"2.0","id":2,"result":{}}"#]), [0; 0]);
    }
}
