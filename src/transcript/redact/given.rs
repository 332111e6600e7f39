//! Tells the redactor of the secrets that the user gives.

use serde_json::Value;

use super::known::Reach;
use super::names::Suspicion;
use super::values::{self, is_short_word};
use super::{Redactor, randomness, settings, with_previous};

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
