//! Puts placeholders in place of the volatile values in an answer.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use regex::Regex;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::volatile::{self, MASKED, PLACEHOLDER, TIMESTAMP, UUID, names_same_thing};
use super::{view, walk};
use crate::sys::text::text_of;
use crate::transcript::marker::{self, REDACTED};

/// Something to hide besides UUIDs and timestamps.
#[derive(Clone, Debug, Default)]
pub struct Mask {
    /// With no path, the pattern is sought in every string.
    pub path: Option<JsonPath>,
    /// With no pattern, the whole value is hidden. With a group in it, only the first group is.
    pub pattern: Option<Regex>,
    /// A named value keeps its identity, as `<name:1>`, wherever it turns up later.
    pub name: Option<String>,
}

/// Numbers the volatile values of one run in the order in which they appear.
#[derive(Debug, Default)]
pub struct Masker {
    placeholders: HashMap<String, String>,
    originals: HashMap<String, String>,
    counts: HashMap<String, usize>,
    /// Named values that are more than one word, so that a look-up by word misses them.
    phrases: Vec<String>,
    /// Named values so short that they also turn up by chance, with the member that each was found in.
    short: HashMap<String, String>,
    /// The short values that the current exchange is about. Only these are hidden in prose.
    short_in_use: HashSet<String>,
    kept: HashSet<String>,
    /// The current answer is documentation, where a known value is only an example.
    in_documentation: bool,
}

/// What a part of a text becomes.
#[derive(Clone, Copy)]
enum Replacement<'a> {
    Unchanged,
    /// What a mask with this name, or with none, has found.
    Masked(Option<&'a str>),
    /// A UUID or a timestamp.
    Volatile(&'a str),
    /// A value that has a placeholder already.
    Known,
}

impl Mask {
    /// The first value that it finds by its path.
    pub fn first_in(&self, answer: &Value) -> Option<Value> {
        let mut found = self.path.as_ref()?.query(answer).into_iter();
        match self.pattern {
            Some(_) => found.find_map(|value| Some(self.matches(value.as_str()?).next()?.as_str().into())),
            None => found.find(|value| !value.is_null()).cloned(),
        }
    }

    fn matches<'t>(&self, text: &'t str) -> impl Iterator<Item = regex::Match<'t>> {
        let all = self.pattern.iter().flat_map(move |pattern| pattern.captures_iter(text));
        all.filter_map(|found| found.get(1).or(found.get(0)))
    }

    fn spans_in(&self, text: &str) -> Vec<(Range<usize>, Replacement<'_>)> {
        let found = self.matches(text).filter(|found| !found.is_empty());
        found.map(|found| (found.range(), Replacement::Masked(self.name.as_deref()))).collect()
    }
}

impl Masker {
    /// Leaves the UUIDs and timestamps in this request visible: the client chose them, so their echo is checked.
    pub fn keep(&mut self, request: &Value) {
        walk::each_scalar(request, |_, value| {
            for (_, found) in volatile::find(value.as_str().unwrap_or_default()) {
                if !self.placeholders.contains_key(found.as_str()) {
                    self.kept.insert(found.as_str().to_owned());
                }
            }
        });
    }

    /// Hides this text from now on.
    pub fn add_value(&mut self, name: &str, text: &str) {
        self.learn(name, "", text);
    }

    /// The answer to `request`, masked and with its members sorted.
    pub fn apply(&mut self, mut answer: Value, request: &Value, masks: &[&Mask]) -> Value {
        self.in_documentation = view::is_documentation(&answer);
        self.note_short_values(request);
        sort_members(&mut answer);
        for mask in masks {
            self.hide_by_path(&mut answer, mask);
        }
        let patterns: Vec<_> = masks.iter().copied().filter(|mask| mask.path.is_none()).collect();
        self.hide_in_value("", &mut answer, &patterns);
        answer
    }

    /// The value that a placeholder stands for.
    pub fn original(&self, placeholder: &str) -> Option<&str> {
        self.originals.get(placeholder).map(String::as_str)
    }

    fn note_short_values(&mut self, request: &Value) {
        self.short_in_use.clear();
        walk::each_scalar(request, |place, value| {
            let text = text_of(value);
            if place.name() == "uri" {
                let segments = text.split('/').filter(|segment| self.short.contains_key(*segment));
                self.short_in_use.extend(segments.map(str::to_owned));
            }
            if self.short.get(&*text).is_some_and(|home| names_same_thing(home, place.name())) {
                self.short_in_use.insert(text.into_owned());
            }
        });
    }

    fn hide_by_path(&mut self, answer: &mut Value, mask: &Mask) {
        let Some(path) = &mask.path else { return };
        for pointer in walk::pointers(path, answer) {
            let Some(value) = answer.pointer_mut(&pointer).filter(|value| *value != REDACTED) else { continue };
            let text = text_of(value).into_owned();
            // A null where an id is due is a change in the server, so it stays visible.
            let is_missing = value.is_null() && mask.name.is_some();
            if mask.pattern.is_none() && !is_missing && !self.originals.contains_key(&text) {
                let key = pointer.rsplit('/').find(|step| step.parse::<usize>().is_err()).unwrap_or_default();
                let whole = (0..text.len(), Replacement::Masked(mask.name.as_deref()));
                *value = self.replace(key, &text, vec![whole]).into();
            } else if value.is_string() {
                *value = self.replace("id", &text, mask.spans_in(&text)).into();
            }
        }
    }

    fn hide_in_value(&mut self, key: &str, value: &mut Value, patterns: &[&Mask]) {
        match value {
            Value::String(text) => *text = self.hide_in_text(key, text, patterns),
            Value::Number(number) => {
                if let Some(placeholder) = self.known(key, number.as_str()) {
                    *value = placeholder.into();
                } else if volatile::is_unix_time(key, number.as_f64().unwrap_or_default()) {
                    *value = self.placeholder(TIMESTAMP, number.as_str()).into();
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.hide_in_value(key, item, patterns);
                }
            }
            Value::Object(members) => {
                for (key, mut member) in std::mem::take(members) {
                    let masked_key = self.hide_in_text("", &key, &[]);
                    self.hide_in_value(&key, &mut member, patterns);
                    members.insert(if members.contains_key(&masked_key) { key } else { masked_key }, member);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn hide_in_text(&mut self, key: &str, text: &str, patterns: &[&Mask]) -> String {
        if let Some(placeholder) = self.known(key, text) {
            return placeholder.to_owned();
        }
        let mut spans: Vec<_> = patterns.iter().flat_map(|mask| mask.spans_in(text)).collect();
        let fresh = volatile::find(text).filter(|(_, found)| !self.kept.contains(found.as_str()));
        spans.extend(fresh.map(|(kind, found)| (found.range(), Replacement::Volatile(kind))));
        if !self.in_documentation {
            let phrases = self.phrases.iter().flat_map(|phrase| text.match_indices(phrase.as_str()));
            let phrases = phrases.map(|(at, phrase)| at..at + phrase.len()).filter(|span| stands_alone(text, span));
            spans.extend(phrases.map(|span| (span, Replacement::Known)));
            // Only a named value can be a word that has not been found above.
            if self.counts.keys().any(|kind| kind != UUID && kind != TIMESTAMP) {
                let words = volatile::words(text).filter(|word| self.is_known_word(text, word));
                spans.extend(words.map(|word| (word.range(), Replacement::Known)));
            }
        }
        self.replace(key, text, spans)
    }

    fn is_known_word(&self, text: &str, word: &regex::Match<'_>) -> bool {
        if !self.short.contains_key(word.as_str()) {
            return self.placeholders.contains_key(word.as_str());
        }
        self.short_in_use.contains(word.as_str()) && word.len() < text.len() && stands_alone(text, &word.range())
    }

    /// Of spans that overlap, the first wins, and of two that start together, the longer.
    fn replace(&mut self, key: &str, text: &str, mut spans: Vec<(Range<usize>, Replacement<'_>)>) -> String {
        if spans.is_empty() {
            return text.to_owned();
        }
        // A placeholder is never masked again, and a marker is masked whole or not at all.
        spans.splice(0..0, PLACEHOLDER.find_iter(text).map(|found| (found.range(), Replacement::Unchanged)));
        spans.extend(marker::find(text.as_bytes()).map(|span| (span, Replacement::Unchanged)));
        spans.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
        let (mut masked, mut copied) = (String::new(), 0);
        for (span, replacement) in spans {
            let (Some(before), Some(found)) = (text.get(copied..span.start), text.get(span.clone())) else { continue };
            masked += before;
            masked += &match replacement {
                Replacement::Unchanged => found.to_owned(),
                Replacement::Masked(None) => MASKED.to_owned(),
                Replacement::Masked(Some(name)) => self.learn(name, key, found),
                Replacement::Volatile(kind) => self.placeholder(kind, found),
                Replacement::Known => self.placeholders.get(found).map_or(found, String::as_str).to_owned(),
            };
            copied = span.end;
        }
        masked + text.get(copied..).unwrap_or_default()
    }

    /// The placeholder that this whole value has, under this name.
    fn known(&self, key: &str, text: &str) -> Option<&str> {
        let belongs = !self.in_documentation && self.short.get(text).is_none_or(|home| names_same_thing(home, key));
        self.placeholders.get(text).filter(|_| belongs).map(String::as_str)
    }

    /// Gives a value a named placeholder, and notes how to find the value again.
    fn learn(&mut self, name: &str, key: &str, text: &str) -> String {
        let is_one_word = volatile::words(text).next().is_some_and(|word| word.len() == text.len());
        if volatile::is_short(text) {
            self.short.entry(text.to_owned()).or_insert_with(|| key.to_owned());
            self.short_in_use.insert(text.to_owned());
        } else if !is_one_word && !self.placeholders.contains_key(text) {
            self.phrases.push(text.to_owned());
        }
        self.placeholder(name, text)
    }

    fn placeholder(&mut self, kind: &str, text: &str) -> String {
        if let Some(placeholder) = self.placeholders.get(text) {
            return placeholder.clone();
        }
        let count = self.counts.entry(kind.to_owned()).or_default();
        *count += 1;
        let placeholder = format!("<{kind}:{count}>");
        self.placeholders.insert(text.to_owned(), placeholder.clone());
        self.originals.insert(placeholder.clone(), text.to_owned());
        placeholder
    }
}

/// Not part of a longer word, nor of a number such as `1.5` or `10:30`.
fn stands_alone(text: &str, span: &Range<usize>) -> bool {
    fn joins(mut beyond: impl Iterator<Item = char>) -> bool {
        match beyond.next() {
            Some('.' | ':') => beyond.next().is_some_and(|c| c.is_ascii_digit()),
            next => next.is_some_and(char::is_alphanumeric),
        }
    }
    !joins(text[..span.start].chars().rev()) && !joins(text[span.end..].chars())
}

/// Members named by a UUID or a time stay in the order sent, since their names would sort differently in each run.
fn sort_members(value: &mut Value) {
    walk::each_mut(value, |_, part| {
        if let Value::Object(members) = part {
            let mut sorted: Vec<_> = std::mem::take(members).into_iter().collect();
            sorted.sort_by_cached_key(|(key, _)| (!volatile::is_one(key)).then(|| key.clone()));
            members.extend(sorted);
        }
    });
}
