//! Takes credentials out of records and text, and leaves every other byte as it was.
//!
//! A value is hidden for its name (`names`), for its look (`values`), or because it was given or hidden
//! before (`known`). `scan` applies all three to the decoded values of a text.

mod escapes;
mod extent;
mod finding;
mod given;
mod json;
mod known;
mod names;
mod prose;
mod randomness;
mod scan;
mod settings;
mod stored;
mod values;

use std::sync::Arc;

use serde_json::Value;

use super::Headers;
use super::marker::REDACTED;
use crate::mcp::headers::{self, SESSION_ID};
use finding::{Finding, merged, unnumbered};
use known::Known;
use names::{Names, Place, Suspicion};
pub use randomness::is_uuid;
use scan::Scanner;
pub use values::could_be_secret;

#[derive(Clone, Default)]
pub struct Redactor {
    known: Known,
    names: Names,
    short_words: Vec<ShortWord>,
    distrusts_traffic: bool,
    /// Whether the latest record is a message from a client.
    is_clients_turn: bool,
    /// The run of the latest record.
    run: Option<Arc<str>>,
}

/// A password such as `rosa` or `1234`, or plain words that a server gave under a credential's name.
/// It is sought only until its request is answered, because after that the same word is most likely plain data.
#[derive(Clone)]
struct ShortWord {
    word: Vec<u8>,
    /// `None` once no answer is awaited.
    request: Option<Value>,
}

/// Redacts what is shown to the user. These markers have no numbers.
impl Redactor {
    pub fn text(&self, text: &str) -> String {
        unnumbered(text, self.find(text))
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
        let mut findings = self.find(url);
        for span in settings::in_path(url) {
            findings.push(Finding::at(url.as_bytes(), span, Suspicion::Sure));
        }
        unnumbered(url, merged(findings))
    }

    /// The words of a command, before they are quoted for a shell.
    pub fn command(&self, words: &[String]) -> Vec<String> {
        let clean = |(previous, word): (&str, &str)| match settings::in_word(&self.names, previous, word) {
            Some(secret) => format!("{}{REDACTED}", &word[..secret.start]),
            None if word.starts_with("http") => self.url(word),
            None => self.text(word),
        };
        settings::with_previous(words).map(clean).collect()
    }

    pub fn headers(&self, headers: &mut Headers) {
        for (name, value) in &mut headers.0 {
            // A session id may look like a token, but it stays, because the rules tell sessions apart by it.
            if name.eq_ignore_ascii_case(SESSION_ID) && self.names.judge(name, Place::Setting) < Suspicion::Named {
                *value = self.given_secrets(value);
                continue;
            }
            let suspicion = settings::judge_header(&self.names, name);
            let decoded = headers::decode(value.as_bytes()).filter(|_| value.starts_with("=?"));
            *value = match decoded {
                Some(decoded) if self.scanner().scan(decoded.as_bytes(), suspicion).is_empty() => continue,
                Some(_) => REDACTED.to_owned(),
                None => unnumbered(value, self.scanner().scan(value.as_bytes(), suspicion)),
            };
        }
    }

    fn find(&self, text: &str) -> Vec<Finding> {
        self.scanner().scan(text.as_bytes(), Suspicion::None)
    }

    fn scanner(&self) -> Scanner<'_> {
        Scanner::new(&self.known, &self.names)
    }
}

/// Whether any value under this name is looked at as a credential.
pub fn is_suspect_name(name: &str) -> bool {
    Names::default().judge(name, Place::Member) > Suspicion::None
}

/// Applies a redaction of text to a value. Gives null, which shows nothing, if the result is not JSON.
pub fn redact_as_text(value: &Value, redact: impl FnOnce(&str) -> String) -> Value {
    serde_json::from_str(&redact(&value.to_string())).unwrap_or_default()
}

#[cfg(test)]
mod tests;
