//! Redacts what is stored. Each secret that is found is remembered, and numbered.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;

use super::finding::{Finding, merged, replace, unnumbered};
use super::known::Reach;
use super::names::Suspicion;
use super::values::{self, is_short_word};
use super::{Redactor, ShortWord, settings};
use crate::jsonrpc::{Kind, Payload};
use crate::mcp::Party;
use crate::transcript::marker::{self, REDACTED};
use crate::transcript::{Event, Record};

/// How many short words are sought at a time.
const MOST_SHORT_WORDS: usize = 64;

impl Redactor {
    pub fn record(&mut self, record: &mut Record) {
        self.run.clone_from(&record.run);
        self.is_clients_turn = record.sender == Party::Client;
        self.expire_short_words(record);
        let earlier_words = self.short_words.len();
        if let Some(http) = &mut record.http {
            for (name, value) in &http.headers.0 {
                self.remember_header(name, value);
            }
            if let Some(url) = &mut http.url {
                self.find_and_remember(url.as_bytes(), Suspicion::None);
                *url = self.url(url);
            }
        }
        match &mut record.event {
            Event::Message(payload) | Event::Unfinished(payload) => {
                if let Cow::Owned(clean) = self.message(payload.bytes()) {
                    record.size.get_or_insert(payload.bytes().len());
                    *payload = Payload::new(clean);
                }
            }
            Event::Open { target, .. } if target.starts_with("http") => *target = self.url(target),
            Event::Open { target: text, .. }
            | Event::Stderr(text)
            | Event::Limit(text)
            | Event::End { error: Some(text) } => {
                *text = unnumbered(text, self.find_and_remember(text.as_bytes(), Suspicion::None));
            }
            _ => {}
        }
        // After the body, whose arguments a header may mirror under another name.
        if let Some(http) = &mut record.http {
            self.headers(&mut http.headers);
        }
        if self.short_words.len() > earlier_words && record.sender == Party::Client {
            let request = record.messages().iter().rfind(|message| Kind::of(message) == Some(Kind::Request));
            for short in &mut self.short_words[earlier_words..] {
                short.request = request.map(|request| request["id"].clone());
            }
        }
    }

    /// Remembers the credentials in a header that was seen in traffic.
    pub fn remember_header(&mut self, name: &str, value: &str) {
        let suspicion = settings::judge_header(&self.names, name);
        if suspicion > Suspicion::None {
            self.find_and_remember(value.as_bytes(), suspicion);
        }
        if suspicion >= Suspicion::Sure {
            for part in settings::parts_of(value) {
                self.remember(&part);
            }
        }
    }

    /// A message or a part of one, with the numbered markers that it would have in a record.
    pub fn value(&mut self, value: &mut Value) {
        if let Cow::Owned(clean) = self.message(value.to_string().as_bytes()) {
            *value = serde_json::from_slice(&clean).unwrap_or_else(|_| String::from_utf8_lossy(&clean).into());
        }
    }

    /// The markers of the secrets that this redactor has read in plain text.
    pub fn markers_of_seen_values(&self) -> HashSet<String> {
        self.known.numbers(|secret| marker::find(secret).next().is_none()).map(marker::numbered).collect()
    }

    /// The value with a marker in place of each secret that already has a number. Nothing else is hidden.
    pub fn mark_seen_values(&self, value: &Value) -> Value {
        let json = value.to_string();
        let mut findings = self.find(&json);
        findings.retain(|finding| self.known.known_number_of(&finding.value).is_some());
        let marker_for = |secret: &[u8]| marker::numbered(self.known.known_number_of(secret).unwrap_or_default());
        serde_json::from_slice(&replace(json.as_bytes(), findings, marker_for)).unwrap_or_else(|_| value.clone())
    }

    fn message<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut findings = self.find_and_remember(bytes, Suspicion::None);
        // Markers from elsewhere are numbered anew, or two runs' different values would share a number.
        for span in marker::find(bytes).filter(|span| span.len() > REDACTED.len()) {
            let value = [self.run.as_deref().unwrap_or_default().as_bytes(), &bytes[span.clone()]].concat();
            findings.push(Finding { value, ..Finding::at(bytes, span, Suspicion::None) });
        }
        replace(bytes, merged(findings), |secret| marker::numbered(self.known.number_of(secret)))
    }

    fn find_and_remember(&mut self, text: &[u8], suspicion: Suspicion) -> Vec<Finding> {
        let findings = self.scanner().scan(text, suspicion);
        let mut has_new_secret = false;
        for finding in findings.iter().filter(|finding| finding.suspicion > Suspicion::None) {
            has_new_secret |= self.remember(&finding.value);
        }
        // The same text may repeat a new secret where it has no name.
        if has_new_secret { self.scanner().scan(text, suspicion) } else { findings }
    }

    /// Says whether it is new.
    fn remember(&mut self, secret: &[u8]) -> bool {
        let reach = if self.distrusts_traffic { Reach::Nowhere } else { Reach::of(secret) };
        let is_new = self.known.add(secret, reach, false);
        let is_doubtful = !self.is_clients_turn && values::is_plain(&String::from_utf8_lossy(secret));
        // A secret that is already sought for the whole run must not expire.
        let is_lasting = !is_new && !self.short_words.iter().any(|short| short.word == secret);
        if reach == Reach::Word && !is_lasting && (is_short_word(secret) || is_doubtful) {
            self.short_words.push(ShortWord { word: secret.to_vec(), request: None });
        }
        is_new
    }

    fn expire_short_words(&mut self, record: &Record) {
        let Some(payload) = record.payload().filter(|_| !self.short_words.is_empty()) else { return };
        if record.sender == Party::Server {
            for response in payload.outlines().iter().filter(|message| Kind::of(message) == Some(Kind::Response)) {
                for short in &mut self.short_words {
                    short.request.take_if(|id| *id == response["id"]);
                }
            }
        }
        let surplus = self.short_words.len().saturating_sub(MOST_SHORT_WORDS);
        let mut gone: Vec<_> = self.short_words.drain(..surplus).collect();
        if record.sender == Party::Client {
            gone.extend(self.short_words.extract_if(.., |short| short.request.is_none()));
        }
        for short in gone.iter().filter(|short| !self.short_words.iter().any(|kept| kept.word == short.word)) {
            self.known.stop_seeking(&short.word);
        }
    }
}
