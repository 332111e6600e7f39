//! Says where two JSON values differ.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::masker::Masker;
use super::volatile::{PLACEHOLDER, TIMESTAMP};
use super::walk::{last_name, member_path};
use crate::jsonrpc::number;
use crate::sys::text::excerpt;
use crate::transcript::marker::{self, REDACTED};
use crate::transcript::ndjson::parse_time;
use crate::transcript::redact::{could_be_secret, is_suspect_name};

/// How much of a value one line of a diff shows.
const SHOWN: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// A JSONPath.
    pub path: String,
    /// `None` where only the other side has something.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<Value>,
}

/// Compares the masked answers of two runs, one pair after another.
///
/// Placeholders need not have the same numbers, but must pair off one to one. So a new id early
/// in a run is one difference, and not one in each answer after it. The numbered marker of a
/// hidden value pairs off in the same way, with whatever stands in its place.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    actual_of: HashMap<String, String>,
    expected_of: HashMap<String, String>,
    /// The markers of values that were read in plain text. Each stands for that value alone.
    seen: Arc<HashSet<String>>,
    /// Both sides were redacted alike, so what is hidden in one should look like a credential in the other.
    compares_answers: bool,
}

/// The differences between two values that were not masked.
pub fn differences(expected: &Value, actual: &Value) -> Vec<Difference> {
    Comparison::default().differences(expected, actual, &Masker::default())
}

pub fn is_match(expected: &Value, actual: &Value) -> bool {
    differences(expected, actual).is_empty()
}

impl Comparison {
    pub fn of_answers(seen: HashSet<String>) -> Self {
        Self { seen: seen.into(), compares_answers: true, ..Self::default() }
    }

    /// Here a hidden value matches anything, since a client may send what it likes in its place.
    pub fn of_requests(seen: Arc<HashSet<String>>) -> Self {
        Self { seen, ..Self::default() }
    }

    /// `masker` is the one that masked `actual`.
    pub fn differences(&mut self, expected: &Value, actual: &Value, masker: &Masker) -> Vec<Difference> {
        let mut walk = Walk { pairs: self, masker, found: Vec::new() };
        walk.values("$", Some(expected), Some(actual));
        walk.found
    }

    /// Whether two values that were not masked are equal. Only then are their pairs kept.
    pub fn accepts(&mut self, expected: &Value, actual: &Value) -> bool {
        let mut attempt = self.clone();
        let is_equal = attempt.is_match(expected, actual);
        if is_equal {
            *self = attempt;
        }
        is_equal
    }

    /// As [`Self::accepts`], but it keeps the pairs that it makes either way.
    pub fn is_match(&mut self, expected: &Value, actual: &Value) -> bool {
        self.differences(expected, actual, &Masker::default()).is_empty()
    }

    /// Pairs the two, unless either is paired with another.
    pub fn pair_off(&mut self, expected: &str, actual: &str) -> bool {
        if let Some(earlier) = self.actual_of.get(expected) {
            return earlier == actual;
        }
        if self.expected_of.contains_key(actual) {
            return false;
        }
        self.actual_of.insert(expected.to_owned(), actual.to_owned());
        self.expected_of.insert(actual.to_owned(), expected.to_owned());
        true
    }
}

struct Walk<'a> {
    pairs: &'a mut Comparison,
    masker: &'a Masker,
    found: Vec<Difference>,
}

impl Walk<'_> {
    fn values(&mut self, path: &str, expected: Option<&Value>, actual: Option<&Value>) {
        let same = match (expected, actual) {
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                    self.values(&member_path(path, key), old.get(key), new.get(key));
                }
                return;
            }
            (Some(Value::Array(old)), Some(Value::Array(new))) => return self.lists(path, old, new),
            (Some(Value::String(old)), Some(_)) if old == REDACTED => true,
            (Some(Value::String(old)), Some(Value::String(new))) => self.texts(path, old, new),
            (Some(Value::String(old)), Some(Value::Number(new))) if marker::is_one(old) => {
                self.texts(path, old, new.as_str())
            }
            (Some(old), Some(new)) if old.is_number() => number::are_equal(old, new),
            _ => expected == actual,
        };
        if !same {
            self.found.push(Difference { path: path.to_owned(), expected: expected.cloned(), actual: actual.cloned() });
        }
    }

    /// Lines up the ends of lists of unequal length, so that one entry more is one difference.
    fn lists(&mut self, path: &str, old: &[Value], new: &[Value]) {
        let alike = |(old, new): &(&Value, &Value)| outline(old) == outline(new);
        let mut tail = 0;
        if old.len() != new.len() {
            let head = old.iter().zip(new).take_while(alike).count();
            tail = old.iter().skip(head).rev().zip(new.iter().skip(head).rev()).take_while(alike).count();
        }
        let ((old, old_tail), (new, new_tail)) = (old.split_at(old.len() - tail), new.split_at(new.len() - tail));
        for index in 0..old.len().max(new.len()) {
            self.values(&format!("{path}[{index}]"), old.get(index), new.get(index));
        }
        for (index, (expected, actual)) in old_tail.iter().zip(new_tail).enumerate() {
            self.values(&format!("{path}[{}]", new.len() + index), Some(expected), Some(actual));
        }
    }

    fn texts(&mut self, path: &str, old: &str, new: &str) -> bool {
        if old.contains(REDACTED) {
            let (old, new) = (unnumbered(old), unnumbered(new));
            // Under a name that is no credential's, the user chose to hide the value, and it may be anything.
            let is_users_choice =
                marker::is_one(&old) && !is_suspect_name(last_name(path)) && last_name(path) != "text";
            let Some(pairs) = in_place_of_markers(&old, &new) else { return false };
            return pairs.into_iter().all(|(hidden, found)| self.pair_hidden(hidden, found, is_users_choice));
        }
        // What was masked in one run may look like a credential in the next.
        if new.contains(REDACTED) {
            let (old, new) = (unnumbered(old), unnumbered(new));
            return in_place_of_markers(&new, &old)
                .is_some_and(|pairs| pairs.iter().all(|(_, found)| is_masked(found)));
        }
        if !new.contains('<') {
            return old == new;
        }
        // An id that the text has always given as an example is masked once the server gives it out.
        let original = |found: &regex::Captures<'_>| self.masker.original(&found[0]).unwrap_or(&found[0]).to_owned();
        if !PLACEHOLDER.is_match(old) && PLACEHOLDER.replace_all(new, original) == old {
            return true;
        }
        let mut pairs = PLACEHOLDER.find_iter(old).zip(PLACEHOLDER.find_iter(new));
        unnumbered(old) == unnumbered(new) && pairs.all(|(old, new)| self.pair_placeholders(old.as_str(), new.as_str()))
    }

    /// Whether `found` may be the value that a marker hides.
    fn pair_hidden(&mut self, hidden: &str, found: &str, may_be_anything: bool) -> bool {
        // With no number, a marker or a placeholder has no identity to pair.
        if hidden == REDACTED || found == REDACTED || is_masked(found) {
            return true;
        }
        let seen = &self.pairs.seen;
        if seen.contains(hidden) && (seen.contains(found) || !marker::is_one(found)) {
            return hidden == found;
        }
        let fits = may_be_anything || !self.pairs.compares_answers || marker::is_one(found) || could_be_secret(found);
        fits && !found.is_empty() && self.pairs.pair_off(hidden, found)
    }

    fn pair_placeholders(&mut self, expected: &str, actual: &str) -> bool {
        let Some(value) = self.masker.original(actual) else {
            // The server wrote this itself, and it only looks like a placeholder.
            return expected == actual;
        };
        // Two readings of a coarse clock are equal in one run and a tick apart in the next.
        if actual.trim_start_matches('<').starts_with(TIMESTAMP) && is_coarse(value) {
            if let Some(earlier) = self.pairs.actual_of.get(expected) {
                return earlier == actual || self.masker.original(earlier).is_some_and(|time| are_near(time, value));
            }
            self.pairs.expected_of.remove(actual);
        }
        self.pairs.pair_off(expected, actual)
    }
}

impl Difference {
    /// Both sides as one line each. Long strings are cut down to where they first differ.
    pub fn sides(&self) -> (Option<String>, Option<String>) {
        let mut skipped = 0;
        if let (Some(Value::String(old)), Some(Value::String(new))) = (&self.expected, &self.actual)
            && old.len().max(new.len()) > SHOWN
        {
            skipped = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count().saturating_sub(SHOWN / 3);
        }
        let show = |value: &Value| match value.as_str().filter(|_| skipped > 0) {
            Some(text) => {
                let rest: String = std::iter::once('…').chain(text.chars().skip(skipped).take(SHOWN)).collect();
                excerpt(&Value::from(rest).to_string(), SHOWN)
            }
            None => excerpt(&value.to_string(), SHOWN),
        };
        (self.expected.as_ref().map(show), self.actual.as_ref().map(show))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (expected, actual) = self.sides();
        let [expected, actual] = [expected, actual].map(|side| side.unwrap_or_else(|| "nothing".into()));
        write!(f, "{}: expected {expected}, got {actual}", excerpt(&self.path, 200))?;
        let is_alike = marker::without_numbers(&expected) == marker::without_numbers(&actual);
        if is_alike && (PLACEHOLDER.is_match(&actual) || actual.contains(REDACTED)) {
            f.write_str(" (which stands for another value)")?;
        }
        Ok(())
    }
}

/// The text with `<id:>` in place of `<id:1>`, and `<:>` in place of `<masked>`.
fn unnumbered(text: &str) -> Cow<'_, str> {
    PLACEHOLDER.replace_all(text, "<$1:>")
}

/// Whether an [`unnumbered`] text is a placeholder, or several joined into one word.
fn is_masked(text: &str) -> bool {
    text.starts_with('<') && text.ends_with(":>") && !text.contains(char::is_whitespace)
}

/// The value as text, with the numbers of its placeholders and markers left out.
fn outline(value: &Value) -> String {
    marker::without_numbers(&unnumbered(&value.to_string()))
}

/// Each marker in the template, with what the text has in its place. `None` if the rest differs.
fn in_place_of_markers<'a>(template: &'a str, text: &'a str) -> Option<Vec<(&'a str, &'a str)>> {
    let markers: Vec<_> = marker::find(template.as_bytes()).collect();
    let rest = text.strip_prefix(&template[..markers.first()?.start])?;
    let mut rest = rest.strip_suffix(&template[markers.last()?.end..])?;
    let mut found = Vec::new();
    for pair in markers.windows(2) {
        // If the text has a marker here too, the search for what follows must not end inside it.
        let skipped = marker::find(rest.as_bytes()).next().filter(|span| span.start == 0).map_or(0, |span| span.end);
        let between = &template[pair[0].end..pair[1].start];
        let length = skipped + rest[skipped..].find(between)?;
        found.push((&template[pair[0].clone()], &rest[..length]));
        rest = &rest[length + between.len()..];
    }
    found.push((&template[markers.last()?.clone()], rest));
    Some(found)
}

/// Whether a time is given in milliseconds or a larger unit.
fn is_coarse(time: &str) -> bool {
    let fraction = time.split_once(['.', ',']).map_or("", |(_, fraction)| fraction);
    fraction.bytes().take_while(u8::is_ascii_digit).count() <= 3 && !time.parse::<f64>().is_ok_and(|count| count > 1e14)
}

fn are_near(one: &str, other: &str) -> bool {
    seconds(one).zip(seconds(other)).is_none_or(|(one, other)| (one - other).abs() <= 1.0)
}

fn seconds(time: &str) -> Option<f64> {
    if let Ok(count) = time.parse::<f64>() {
        return Some(if count > 1e11 { count / 1e3 } else { count });
    }
    Some(parse_time(time)?.as_duration().as_secs_f64())
}
