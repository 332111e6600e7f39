//! Takes credentials out of records and text, and leaves every other byte as it was.
//!
//! A value is hidden for its name (`names`), for its look (`values`), or because it was given or hidden
//! before (`known`). `scan` applies all three to the decoded values of a text.

mod escapes;
mod extent;
mod json;
mod known;
mod names;
mod prose;
mod randomness;
mod scan;
mod settings;
mod values;

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::marker::{self, REDACTED};
use super::{Direction, Event, Headers, Record};
use crate::jsonrpc::{Kind, Payload};
use crate::mcp::headers::{self, SESSION_ID};
use known::{Known, Reach};
use names::{Names, Place, Suspicion};
use scan::{Finding, Scanner};
pub use values::could_be_secret;

/// How many short words are sought at a time.
const MOST_SHORT_WORDS: usize = 64;

#[derive(Clone, Default)]
pub struct Redactor {
    known: Known,
    names: Names,
    short_words: Vec<ShortWord>,
    distrusts_traffic: bool,
    /// Whether the latest record is a message from a client.
    is_clients_turn: bool,
    /// That of the latest record.
    run: Option<Arc<str>>,
}

/// A password such as `rosa` or `1234`, or plain words that a server gave under a credential's name. It is sought only until its request is answered, since
/// after that the same word is far more likely to be plain data.
#[derive(Clone)]
struct ShortWord {
    word: Vec<u8>,
    /// `None` once no answer is awaited.
    request: Option<Value>,
}

/// What the user gives.
impl Redactor {
    /// Hides this value wherever it turns up.
    pub fn add_secret(&mut self, secret: &str) {
        self.give(secret[values::scheme_length(secret)..].as_bytes());
        self.learn("", secret);
    }

    /// Hides all that stands under this name, in JSON, a header or a URL.
    pub fn add_name(&mut self, name: &str) {
        self.names.add(name);
    }

    /// Remembers the credentials in a header or a variable, in case a peer repeats them.
    pub fn learn(&mut self, name: &str, value: &str) {
        let suspicion = settings::judge_header(&self.names, name);
        for finding in self.scanner().scan(value.as_bytes(), suspicion) {
            self.give(&finding.value);
        }
        if suspicion >= Suspicion::Sure {
            settings::parts_of(value).iter().for_each(|part| self.give(part));
        }
    }

    pub fn learn_from_url(&mut self, url: &str) {
        self.learn("", url);
        // A UUID there may as well be the id of an account, which the messages then speak of.
        for key in settings::in_path(url).into_iter().map(|span| &url[span]).filter(|key| !randomness::is_uuid(key)) {
            self.give(key.as_bytes());
        }
    }

    pub fn learn_from_command(&mut self, words: &[String]) {
        for (previous, word) in with_previous(words) {
            match settings::in_word(&self.names, previous, word) {
                Some(secret) => self.give(word[secret].as_bytes()),
                None if word.starts_with("http") => self.learn_from_url(word),
                None => self.learn("", word),
            }
        }
    }

    /// A value that only may be a credential is kept from errors, but not from the result that was asked for.
    pub fn learn_from_arguments(&mut self, arguments: &Value) {
        for finding in self.scanner().scan(arguments.to_string().as_bytes(), Suspicion::None) {
            let is_given = finding.suspicion >= Suspicion::Code && !is_short_word(&finding.value);
            self.known.add(&finding.value, Reach::of(&finding.value), is_given);
        }
    }

    /// For a server that strangers reach, who could blank out its log by offering its words as passwords.
    pub fn distrust_traffic(&mut self) {
        self.distrusts_traffic = true;
    }

    fn give(&mut self, secret: &[u8]) {
        self.known.add(secret, Reach::of(secret), true);
    }
}

/// What is stored. Each secret that is found is remembered.
impl Redactor {
    pub fn record(&mut self, record: &mut Record) {
        self.run.clone_from(&record.run);
        self.is_clients_turn = record.direction == Direction::ClientToServer;
        self.let_short_words_go(record);
        let earlier_words = self.short_words.len();
        if let Some(http) = &mut record.http {
            self.remember_headers(&http.headers);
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
        if self.short_words.len() > earlier_words && record.direction == Direction::ClientToServer {
            let request = record.messages().iter().rfind(|message| Kind::of(message) == Some(Kind::Request));
            for short in &mut self.short_words[earlier_words..] {
                short.request = request.map(|request| request["id"].clone());
            }
        }
    }

    /// A message or a part of one, with the numbered markers that it would have in a record.
    pub fn value(&mut self, value: &mut Value) {
        if let Cow::Owned(clean) = self.message(value.to_string().as_bytes()) {
            *value = serde_json::from_slice(&clean).unwrap_or_else(|_| String::from_utf8_lossy(&clean).into());
        }
    }

    /// The markers of the values that this redactor has seen itself, and did not find hidden already.
    pub fn markers_of_seen_values(&self) -> HashSet<String> {
        self.known.numbers(|secret| marker::find(secret).next().is_none()).map(marker::numbered).collect()
    }

    /// The value with each of those in it replaced by its marker, and all else as it was.
    pub fn mark_seen_values(&self, value: &Value) -> Value {
        let json = value.to_string();
        let mut findings = self.scanner().scan(json.as_bytes(), Suspicion::None);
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
        replace(bytes, scan::merged(findings), |secret| marker::numbered(self.known.number_of(secret)))
    }

    fn find_and_remember(&mut self, text: &[u8], suspicion: Suspicion) -> Vec<Finding> {
        let findings = self.scanner().scan(text, suspicion);
        let mut has_news = false;
        for finding in findings.iter().filter(|finding| finding.suspicion > Suspicion::None) {
            has_news |= self.remember(&finding.value);
        }
        // The same text may repeat a new secret where it has no name.
        if has_news { self.scanner().scan(text, suspicion) } else { findings }
    }

    fn remember_headers(&mut self, headers: &Headers) {
        for (name, value) in &headers.0 {
            let suspicion = settings::judge_header(&self.names, name);
            if suspicion > Suspicion::None {
                self.find_and_remember(value.as_bytes(), suspicion);
            }
            if suspicion >= Suspicion::Sure {
                settings::parts_of(value).iter().for_each(|part| _ = self.remember(part));
            }
        }
    }

    /// Says whether it is new.
    fn remember(&mut self, secret: &[u8]) -> bool {
        let reach = if self.distrusts_traffic { Reach::Nowhere } else { Reach::of(secret) };
        let is_new = self.known.add(secret, reach, false);
        let is_doubtful = !self.is_clients_turn && values::is_plain(&String::from_utf8_lossy(secret));
        // One that is sought for good stays so.
        let is_lasting = !is_new && !self.short_words.iter().any(|short| short.word == secret);
        if reach == Reach::Word && !is_lasting && (is_short_word(secret) || is_doubtful) {
            self.short_words.push(ShortWord { word: secret.to_vec(), request: None });
        }
        is_new
    }

    fn let_short_words_go(&mut self, record: &Record) {
        if self.short_words.is_empty() || record.payload().is_none() {
            return;
        }
        if record.direction == Direction::ServerToClient {
            let messages = record.payload().map(Payload::outlines).unwrap_or_default();
            for response in messages.iter().filter(|message| Kind::of(message) == Some(Kind::Response)) {
                self.short_words.iter_mut().for_each(|short| _ = short.request.take_if(|id| *id == response["id"]));
            }
        }
        let surplus = self.short_words.len().saturating_sub(MOST_SHORT_WORDS);
        let mut gone: Vec<_> = self.short_words.drain(..surplus).collect();
        if record.direction == Direction::ClientToServer {
            gone.extend(self.short_words.extract_if(.., |short| short.request.is_none()));
        }
        for short in gone.iter().filter(|short| !self.short_words.iter().any(|kept| kept.word == short.word)) {
            self.known.stop_seeking(&short.word);
        }
    }
}

/// What is shown. The markers have no numbers.
impl Redactor {
    pub fn text(&self, text: &str) -> String {
        unnumbered(text, self.scanner().scan(text.as_bytes(), Suspicion::None))
    }

    /// Hides the secrets that the user gave and nothing else, for a result that must otherwise stay whole.
    pub fn given_secrets(&self, text: &str) -> String {
        unnumbered(text, self.scanner().only_given().scan(text.as_bytes(), Suspicion::None))
    }

    /// How much of the end of a text that is still coming may be the start of a secret that the user gave.
    pub fn unfinished_length(&self, text: &str) -> usize {
        self.known.unfinished_length(text.as_bytes())
    }

    /// The URL of a server, or its path.
    pub fn url(&self, url: &str) -> String {
        let mut findings = self.scanner().scan(url.as_bytes(), Suspicion::None);
        findings
            .extend(settings::in_path(url).into_iter().map(|span| Finding::at(url.as_bytes(), span, Suspicion::Sure)));
        unnumbered(url, scan::merged(findings))
    }

    /// The words of a command, before they are quoted for a shell.
    pub fn command(&self, words: &[String]) -> Vec<String> {
        let clean = |(previous, word): (&str, &str)| match settings::in_word(&self.names, previous, word) {
            Some(secret) => format!("{}{REDACTED}", &word[..secret.start]),
            None if word.starts_with("http") => self.url(word),
            None => self.text(word),
        };
        with_previous(words).map(clean).collect()
    }

    pub fn headers(&self, headers: &mut Headers) {
        for (name, value) in &mut headers.0 {
            // The rules tell sessions apart by it, and some servers make it a signed token.
            if name.eq_ignore_ascii_case(SESSION_ID) && self.names.judge(name, Place::Setting) < Suspicion::Named {
                *value = self.given_secrets(value);
                continue;
            }
            let suspicion = settings::judge_header(&self.names, name);
            let encoded = headers::decode(value.as_bytes()).filter(|_| value.starts_with("=?"));
            *value = match encoded {
                Some(decoded) if self.scanner().scan(decoded.as_bytes(), suspicion).is_empty() => continue,
                Some(_) => REDACTED.to_owned(),
                None => unnumbered(value, self.scanner().scan(value.as_bytes(), suspicion)),
            };
        }
    }

    fn scanner(&self) -> Scanner<'_> {
        Scanner::new(&self.known, &self.names)
    }
}

/// Whether any value under this name is looked at as a credential.
pub fn is_suspect_name(name: &str) -> bool {
    Names::default().judge(name, Place::Member) > Suspicion::None
}

fn is_short_word(secret: &[u8]) -> bool {
    match str::from_utf8(secret) {
        Ok(digits) if values::is_digits(digits) => digits.len() < 6,
        Ok(word) => word.len() < 8 && word.chars().all(char::is_alphabetic),
        Err(_) => false,
    }
}

fn with_previous(words: &[String]) -> impl Iterator<Item = (&str, &str)> {
    let words = words.iter().map(String::as_str);
    std::iter::once("").chain(words.clone()).zip(words)
}

fn unnumbered(text: &str, findings: Vec<Finding>) -> String {
    String::from_utf8_lossy(&replace(text.as_bytes(), findings, |_| REDACTED.to_owned())).into_owned()
}

/// The findings are in order and apart. Borrowed if nothing changes.
fn replace(text: &[u8], findings: Vec<Finding>, mut marker_for: impl FnMut(&[u8]) -> String) -> Cow<'_, [u8]> {
    if findings.is_empty() {
        return text.into();
    }
    let (mut clean, mut copied) = (Vec::with_capacity(text.len()), 0);
    for Finding { span, value, quote, .. } in findings {
        clean.extend_from_slice(&text[copied..span.start]);
        clean.extend_from_slice(format!("{quote}{}{quote}", marker_for(&value)).as_bytes());
        copied = span.end;
    }
    clean.extend_from_slice(&text[copied..]);
    if clean == text { text.into() } else { clean.into() }
}

#[cfg(test)]
mod tests;
