//! Tells the redactor of the secrets that the user gives.

use serde_json::Value;

use super::known::Reach;
use super::names::Suspicion;
use super::values::{self, is_short_word};
use super::{Redactor, randomness, settings};

impl Redactor {
    /// Hides this value wherever it turns up.
    pub fn add_secret(&mut self, secret: &str) {
        self.give(&secret.as_bytes()[values::scheme_length(secret)..]);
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
            for part in settings::parts_of(value) {
                self.give(&part);
            }
        }
    }

    pub fn learn_from_url(&mut self, url: &str) {
        self.learn("", url);
        // A UUID there may be the id of an account, which the messages must be able to show.
        for key in settings::in_path(url).into_iter().map(|span| &url[span]).filter(|key| !randomness::is_uuid(key)) {
            self.give(key.as_bytes());
        }
    }

    pub fn learn_from_command(&mut self, words: &[String]) {
        for (previous, word) in settings::with_previous(words) {
            match settings::in_word(&self.names, previous, word) {
                Some(secret) => self.give(word[secret].as_bytes()),
                None if word.starts_with("http") => self.learn_from_url(word),
                None => self.learn("", word),
            }
        }
    }

    /// A doubtful credential does not count as given: errors hide it, but the result that was asked for does not.
    pub fn learn_from_arguments(&mut self, arguments: &Value) {
        for finding in self.find(&arguments.to_string()) {
            let is_given = finding.suspicion >= Suspicion::Code && !is_short_word(&finding.value);
            self.known.add(&finding.value, Reach::of(&finding.value), is_given);
        }
    }

    /// Stops seeking the secrets seen in traffic. Otherwise a stranger could blank out a public server's log
    /// by sending its own words as passwords.
    pub fn distrust_traffic(&mut self) {
        self.distrusts_traffic = true;
    }

    fn give(&mut self, secret: &[u8]) {
        self.known.add(secret, Reach::of(secret), true);
    }
}
