//! Hides what changes from run to run, so that two answers can be compared.

mod compare;
pub mod view;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::marker::{self, REDACTED};
pub use compare::{Comparison, Difference, differences, is_match};

/// Stands for a value whose identity does not matter.
const MASKED: &str = "<masked>";
const UUID: &str = "uuid";
const TIMESTAMP: &str = "timestamp";

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"<([A-Za-z0-9_-]+):[0-9]+>|<masked>"));
static WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("{}|[A-Za-z0-9_]+(?:-[A-Za-z0-9_]+)*", marker::NUMBERED)));
static VOLATILE: LazyLock<[(&str, Regex); 2]> = LazyLock::new(|| {
    let clock = "[0-9]{2}:[0-9]{2}:[0-9]{2}";
    let iso =
        format!(r"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[Tt ]{clock}(?:[.,][0-9]+)?(?:[Zz]|[+-][0-9]{{2}}:?[0-9]{{2}})?");
    let http = format!("[A-Z][a-z]{{2}}, [0-9]{{2}} [A-Z][a-z]{{2}} [0-9]{{4}} {clock} (?:GMT|[+-][0-9]{{4}})");
    let javascript = format!("[A-Z][a-z]{{2}} [A-Z][a-z]{{2}} [0-9]{{2}} [0-9]{{4}} {clock} GMT[+-][0-9]{{4}}");
    [
        (UUID, pattern("[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")),
        (TIMESTAMP, pattern(&format!("{iso}|{http}|{javascript}"))),
    ]
});

/// Something to hide besides UUIDs and timestamps.
#[derive(Clone, Debug, Default)]
pub struct Mask {
    /// With no path, the pattern is sought in every string.
    pub path: Option<JsonPath>,
    /// With no pattern, the whole value goes. With a group in it, only the first group does.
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
    /// Values so short that they also turn up by chance, with the member that each was found in.
    short: HashMap<String, String>,
    /// The short values that the current exchange is about.
    topical: HashSet<String>,
    kept: HashSet<String>,
    /// The current answer is documentation, where a known value is only an example.
    in_documentation: bool,
}

impl Masker {
    /// The UUIDs and timestamps in here were the client's choice, so an echo of them is checked.
    pub fn keep(&mut self, request: &Value) {
        view::each_scalar(request, &mut |_, value| {
            let text = value.as_str().unwrap_or_default();
            let found = VOLATILE.iter().flat_map(|(_, pattern)| pattern.find_iter(text)).map(|found| found.as_str());
            self.kept.extend(found.filter(|found| !self.placeholders.contains_key(*found)).map(str::to_owned));
        });
    }

    /// Hides this text from now on.
    pub fn add_value(&mut self, name: &str, text: &str) {
        self.learn(name, "", text);
    }

    /// The answer to `request`, masked and with its members sorted.
    pub fn apply(&mut self, mut answer: Value, request: &Value, masks: &[&Mask]) -> Value {
        self.topical.clear();
        self.in_documentation = is_documentation(&answer);
        view::each_scalar(request, &mut |key, value| {
            let text = view::text_of(value);
            if key == "uri" {
                self.topical.extend(text.split('/').filter(|part| self.short.contains_key(*part)).map(str::to_owned));
            }
            if self.short.get(&*text).is_some_and(|home| names_same_thing(home, key)) {
                self.topical.insert(text.into_owned());
            }
        });
        sort_members(&mut answer);
        for mask in masks {
            self.hide_by_path(&mut answer, mask);
        }
        let patterns: Vec<_> = masks.iter().copied().filter(|mask| mask.path.is_none()).collect();
        self.walk("", &mut answer, &patterns);
        answer
    }

    fn hide_by_path(&mut self, answer: &mut Value, mask: &Mask) {
        let Some(path) = &mask.path else { return };
        let pointers: Vec<_> = path.query_located(answer).locations().map(|at| at.to_json_pointer()).collect();
        for pointer in pointers {
            let Some(value) = answer.pointer_mut(&pointer) else { continue };
            let key = pointer.rsplit('/').find(|step| step.parse::<usize>().is_err()).unwrap_or_default();
            let text = view::text_of(value).into_owned();
            let spans = match &mask.pattern {
                _ if text == REDACTED => Vec::new(),
                Some(pattern) if value.is_string() => spans_of(pattern, &text).collect(),
                // That a value is missing is no accident of the run.
                None if (!value.is_null() || mask.name.is_none()) && !self.originals.contains_key(&text) => {
                    std::iter::once(0..text.len()).collect()
                }
                _ => Vec::new(),
            };
            if !spans.is_empty() {
                let key = if mask.pattern.is_some() { "id" } else { key };
                let spans = spans.into_iter().map(|span| (span, Hide::from(mask))).collect();
                *value = self.replace(key, &text, spans).into();
            }
        }
    }

    fn walk(&mut self, key: &str, value: &mut Value, patterns: &[&Mask]) {
        match value {
            Value::String(text) => *text = self.hide_in_text(key, text, patterns),
            Value::Number(number) => {
                let text = number.to_string();
                if let Some(placeholder) = self.known(key, &text) {
                    *value = placeholder.into();
                } else if is_unix_time(key, number.as_f64().unwrap_or_default()) {
                    *value = self.number(TIMESTAMP, &text).into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(key, item, patterns)),
            Value::Object(members) => {
                for (key, mut member) in std::mem::take(members) {
                    let mut shown = self.hide_in_text("", &key, &[]);
                    self.walk(&key, &mut member, patterns);
                    if members.contains_key(&shown) {
                        shown = key;
                    }
                    members.insert(shown, member);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn hide_in_text(&mut self, key: &str, text: &str, patterns: &[&Mask]) -> String {
        if let Some(placeholder) = self.known(key, text) {
            return placeholder.to_owned();
        }
        let mut spans = Vec::new();
        for (mask, pattern) in patterns.iter().filter_map(|mask| Some((*mask, mask.pattern.as_ref()?))) {
            spans.extend(spans_of(pattern, text).map(|span| (span, Hide::from(mask))));
        }
        for (kind, pattern) in VOLATILE.iter() {
            let fresh = pattern.find_iter(text).filter(|found| !self.kept.contains(found.as_str()));
            spans.extend(fresh.map(|found| (found.range(), Hide::Volatile(kind))));
        }
        if self.in_documentation {
            return self.replace(key, text, spans);
        }
        for phrase in &self.phrases {
            let found = text.match_indices(phrase.as_str()).map(|(at, _)| at..at + phrase.len());
            spans.extend(found.filter(|span| stands_alone(text, span)).map(|span| (span, Hide::Known)));
        }
        if self.counts.keys().any(|kind| kind != UUID && kind != TIMESTAMP) {
            let is_known = |word: &regex::Match<'_>| match self.short.contains_key(word.as_str()) {
                true => {
                    self.topical.contains(word.as_str()) && word.len() < text.len() && stands_alone(text, &word.range())
                }
                false => self.placeholders.contains_key(word.as_str()),
            };
            spans.extend(WORD.find_iter(text).filter(is_known).map(|word| (word.range(), Hide::Known)));
        }
        self.replace(key, text, spans)
    }

    /// Of spans that overlap, the first wins, and of two that start together, the longer.
    fn replace(&mut self, key: &str, text: &str, mut spans: Vec<(Range<usize>, Hide<'_>)>) -> String {
        if spans.is_empty() {
            return text.to_owned();
        }
        let done = PLACEHOLDER.find_iter(text).map(|found| (found.range(), Hide::Done));
        spans.splice(0..0, done);
        // A marker goes whole or not at all.
        spans.extend(marker::find(text.as_bytes()).map(|span| (span, Hide::Done)));
        spans.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
        let mut masked = String::new();
        let mut copied = 0;
        for (span, hide) in spans {
            let (Some(before), Some(found)) = (text.get(copied..span.start), text.get(span.clone())) else { continue };
            masked.push_str(before);
            masked.push_str(&match hide {
                Hide::Done => found.to_owned(),
                Hide::Anonymous => MASKED.to_owned(),
                Hide::Named(name) => self.learn(name, key, found),
                Hide::Volatile(kind) => self.number(kind, found),
                Hide::Known => self.placeholders.get(found).map_or(found, String::as_str).to_owned(),
            });
            copied = span.end;
        }
        masked + text.get(copied..).unwrap_or_default()
    }

    fn known(&self, key: &str, text: &str) -> Option<&str> {
        let belongs = !self.in_documentation && self.short.get(text).is_none_or(|home| names_same_thing(home, key));
        self.placeholders.get(text).filter(|_| belongs).map(String::as_str)
    }

    fn learn(&mut self, name: &str, key: &str, text: &str) -> String {
        if is_short(text) {
            self.short.entry(text.to_owned()).or_insert_with(|| key.to_owned());
            self.topical.insert(text.to_owned());
        } else if !self.placeholders.contains_key(text) && WORD.find(text).is_none_or(|word| word.len() < text.len()) {
            self.phrases.push(text.to_owned());
        }
        self.number(name, text)
    }

    fn number(&mut self, kind: &str, text: &str) -> String {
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

#[derive(Clone, Copy)]
enum Hide<'a> {
    Done,
    Anonymous,
    Named(&'a str),
    Volatile(&'a str),
    Known,
}

impl<'a> From<&'a Mask> for Hide<'a> {
    fn from(mask: &'a Mask) -> Self {
        mask.name.as_deref().map_or(Self::Anonymous, Self::Named)
    }
}

/// Whether an answer is an opening or a list of tools. Those give examples such as `RES-0001`,
/// which a fresh server goes on to mint.
pub fn is_documentation(answer: &Value) -> bool {
    answer["result"]["tools"].is_array() || answer["result"]["capabilities"].is_object()
}

/// Whether the whole text is a UUID or a timestamp.
pub fn is_volatile(text: &str) -> bool {
    VOLATILE.iter().any(|(_, pattern)| pattern.find(text).is_some_and(|found| found.len() == text.len()))
}

/// Such as `7`: too common for its spelling alone to say what it stands for.
pub fn is_short(text: &str) -> bool {
    text.len() < if text.bytes().all(|byte| byte.is_ascii_digit()) { 6 } else { 4 }
}

/// `id`, `ticket_id`, `ticketId` and their plurals.
pub fn is_id_name(key: &str) -> bool {
    let key = key.strip_suffix('s').unwrap_or(key);
    key.eq_ignore_ascii_case("id") || ["_id", "-id", "Id", "ID"].iter().any(|ending| key.ends_with(ending))
}

/// Whether two members may hold the same id: `ticket_id` may be `id` or `ticketId`, but not `user_id`.
pub fn names_same_thing(one: &str, other: &str) -> bool {
    let simple = |key: &str| key.replace(['_', '-'], "").trim_end_matches('s').to_lowercase();
    let (a, b) = (simple(one), simple(other));
    a == b || (is_id_name(one) && is_id_name(other) && (a == "id" || b == "id"))
}

/// The words of a text, with the place of each. The marker of a hidden value is one word.
pub fn words(text: &str) -> impl Iterator<Item = regex::Match<'_>> {
    WORD.find_iter(text)
}

/// Not part of a longer word, nor of a number such as `1.5` or `10:30`.
fn stands_alone(text: &str, span: &Range<usize>) -> bool {
    fn joins(mut beyond: impl Iterator<Item = char>) -> bool {
        match beyond.next() {
            Some('.' | ':') => beyond.next().is_some_and(|c| c.is_ascii_digit()),
            next => next.is_some_and(char::is_alphanumeric),
        }
    }
    !joins(text.get(..span.start).unwrap_or_default().chars().rev())
        && !joins(text.get(span.end..).unwrap_or_default().chars())
}

/// A count of seconds, or of a finer unit, that falls in 2017 to 2049 under a name that speaks of time.
fn is_unix_time(key: &str, number: f64) -> bool {
    [1.0, 1e3, 1e6, 1e9].iter().any(|unit| (1.5e9..2.5e9).contains(&(number / unit))) && {
        let lower = key.to_lowercase();
        key.ends_with("At")
            || lower.ends_with("_at")
            || matches!(&*lower, "ts" | "at" | "now")
            || ["time", "date", "epoch", "created", "modified", "expires"].iter().any(|word| lower.contains(word))
    }
}

fn spans_of<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let spans = pattern.captures_iter(text).filter_map(|found| Some(found.get(1).or(found.get(0))?.range()));
    spans.filter(|span| !span.is_empty())
}

/// Members named by a fresh value stay in the order sent, since their names would sort at random.
fn sort_members(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(sort_members),
        Value::Object(members) => {
            let mut sorted: Vec<_> = std::mem::take(members).into_iter().collect();
            sorted.sort_by_cached_key(|(key, _)| (!is_volatile(key)).then(|| key.clone()));
            sorted.iter_mut().for_each(|(_, member)| sort_members(member));
            members.extend(sorted);
        }
        _ => {}
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

#[cfg(test)]
mod tests;
