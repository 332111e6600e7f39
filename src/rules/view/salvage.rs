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
}

/// The messages recovered from stdio, by the record in which each ended.
pub fn salvage(records: &[Record]) -> HashMap<usize, Vec<Payload>> {
    let mut streams: HashMap<_, Salvage> = HashMap::new();
    let mut found = HashMap::new();
    for (at, record) in records.iter().enumerate().filter(|(_, record)| record.exchange.is_none()) {
        let stream = streams.entry((record.conversation(), record.direction)).or_default();
        let messages = match &record.event {
            Event::Message(line) if stream.takes_whole(line) => continue,
            Event::Message(line) | Event::Unfinished(line) => stream.push(line),
            _ => continue,
        };
        found.insert(at, messages);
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
        // Indented JSON starts afresh in the first column, whatever noise left a brace open.
        if self.held.len() > MOST_BYTES || line.bytes().starts_with(b"{") {
            *self = Self::default();
        }
        for byte in line.bytes().iter().copied() {
            if self.depth == 0 && byte != b'{' {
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
        found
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
