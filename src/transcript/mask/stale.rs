//! The values of a recording that a live run has shown to be out of date.
//!
//! If a new id was not recognised as one, a later request still holds the recorded id. A call that writes would then
//! change the wrong record, so it is not sent.

use std::collections::HashSet;

use serde_json::Value;

use super::difference::Difference;
use super::minted::each_value;
use super::words;

#[derive(Default)]
pub struct Stale(HashSet<String>);

impl Stale {
    /// For the answer of a call that writes.
    pub fn add(&mut self, differences: &[Difference]) {
        for difference in differences {
            let [recorded, live] = [&difference.expected, &difference.actual].map(|side| side.as_ref().map(ids_in));
            let live = live.unwrap_or_default();
            self.0.extend(recorded.unwrap_or_default().difference(&live).map(ToString::to_string));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_in(&self, params: &Value) -> bool {
        !self.is_empty() && ids_in(params).into_iter().any(|text| self.0.contains(text))
    }
}

/// Each word with a digit, and the number at the end of one such as `card-1`.
fn ids_in(value: &Value) -> HashSet<&str> {
    let mut found = HashSet::new();
    each_value(value, "", |text, _| {
        if words::has_digit(text) {
            found.extend([text].into_iter().chain(text.rsplit(['-', '_']).next().filter(|end| words::is_digits(end))));
        }
    });
    found
}
