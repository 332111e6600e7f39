//! Says where a value differs from the expected one.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::call::Call;
use super::difference::Difference;
use super::holes::{Holes, Setting};
use super::pairs::Pairs;
use super::placeholder::{self, WRITTEN};
use super::rule::Mask;
use super::suggest::{suggestions, was_stored};
use super::walk::Place;
use super::{base64_text, view};
use crate::jsonrpc::number;
use crate::sys::text::text_of;
use crate::transcript::marker::{self, REDACTED};

/// Compares the answers of a run with the expected ones, one pair after another.
///
/// A placeholder is paired with the first value that stands in its place, and must then have that value wherever it
/// comes again. So a new id early in a run is no difference, and another id in a later answer is one. The numbered
/// marker of a hidden value pairs off in the same way.
#[derive(Debug, Default)]
pub struct Comparison {
    pairs: Pairs,
}

/// The differences between two values that were not masked.
pub fn differences(expected: &Value, actual: &Value) -> Vec<Difference> {
    Comparison::default().walk(expected, actual, None, false)
}

pub fn is_match(expected: &Value, actual: &Value) -> bool {
    Comparison::default().would_accept(expected, actual)
}

impl Comparison {
    /// `seen` holds the markers of the values that were read in plain text. Each stands for that value alone.
    pub fn of_answers(seen: HashSet<String>) -> Self {
        Self { pairs: Pairs::new(seen.into(), true) }
    }

    /// Here a hidden value matches anything, since a client may send what it likes in its place.
    pub fn of_requests(seen: Arc<HashSet<String>>) -> Self {
        Self { pairs: Pairs::new(seen, false) }
    }

    /// Lets placeholders of this kind stand for this value.
    pub fn add_value(&mut self, kind: &str, text: &str) {
        self.pairs.add_value(kind, text);
    }

    /// Notes what the named masks find in an answer. Later answers may repeat it, so this is done for every answer.
    pub fn add_values(&mut self, actual: &Value, masks: &[&Mask]) {
        for (mask, kind) in masks.iter().filter_map(|mask| Some((mask, mask.name.as_ref()?))) {
            for value in mask.all_in(actual).iter().filter(|value| !value.is_null()) {
                self.add_value(kind, &view::canonical_text(value));
            }
        }
    }

    /// Compares an answer, as it came, with one that was masked.
    pub fn answers(&mut self, expected: &Value, actual: &Value, call: &Call<'_>, masks: &[&Mask]) -> Vec<Difference> {
        let written = expected[WRITTEN].as_str().and_then(|written| written.parse().ok());
        let masked = masks.iter().flat_map(|mask| mask.all_in(actual)).map(|value| view::canonical_text(&value));
        let setting = Setting { call, written, masked: masked.collect() };
        let mark = self.pairs.mark();
        let found = self.walk(expected, actual, Some(&setting), false);
        if found.is_empty() || masks.is_empty() {
            return found;
        }
        // A mask may be newer than the expected answer.
        let mut expected = expected.clone();
        for mask in masks {
            mask.hide(&mut expected);
        }
        self.pairs.undo(mark);
        self.walk(&expected, actual, Some(&setting), false)
    }

    /// Whether an answer is as expected, but for what a second answer to the same request shows to vary.
    pub fn differs_only_in(
        &mut self,
        differences: &[Difference],
        expected: &Value,
        [actual, second]: [&Value; 2],
        call: &Call<'_>,
        masks: &[&Mask],
    ) -> bool {
        if differences.iter().any(|difference| was_stored(difference, call)) {
            return false;
        }
        let borne_out: Vec<_> =
            suggestions(differences).iter().filter_map(|one| one.if_borne_out(actual, second)).collect();
        let masks: Vec<_> = masks.iter().copied().chain(&borne_out).collect();
        !borne_out.is_empty() && self.answers(expected, actual, call, &masks).is_empty()
    }

    /// Whether two values that were not masked are equal. Only then are their pairs kept.
    pub fn accepts(&mut self, expected: &Value, actual: &Value) -> bool {
        let mark = self.pairs.mark();
        let is_equal = self.walk(expected, actual, None, true).is_empty();
        if !is_equal {
            self.pairs.undo(mark);
        }
        is_equal
    }

    /// As [`Self::accepts`], but it pairs nothing.
    pub fn would_accept(&mut self, expected: &Value, actual: &Value) -> bool {
        let mark = self.pairs.mark();
        let is_equal = self.accepts(expected, actual);
        self.pairs.undo(mark);
        is_equal
    }

    /// Pairs the two, unless either is paired with another.
    pub fn pair_off(&mut self, expected: &str, actual: &str) {
        if self.pairs.are_free_to_pair(expected, actual) {
            self.pairs.pair(expected, actual, actual);
        }
    }

    /// The marker that a value has been paired with.
    pub fn marker_of(&self, value: &str) -> Option<&str> {
        self.pairs.hole_of(value)
    }

    /// How many pairs there are so far.
    pub fn mark(&self) -> usize {
        self.pairs.mark()
    }

    /// The pairs made since a mark: each placeholder's identity, or marker, with its value.
    pub fn pairs_from(&self, mark: usize) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.since(mark)
    }

    fn walk(
        &mut self,
        expected: &Value,
        actual: &Value,
        setting: Option<&Setting<'_>>,
        is_trial: bool,
    ) -> Vec<Difference> {
        let holes = Holes { pairs: &mut self.pairs, setting };
        let mut walk = Walk { holes, place: Place::default(), is_trial, found: Vec::new() };
        walk.values(Some(expected), Some(actual));
        walk.found
    }
}

struct Walk<'a, 'v> {
    holes: Holes<'a>,
    place: Place<'v>,
    /// It only matters whether there is a difference, so the first one ends the walk.
    is_trial: bool,
    found: Vec<Difference>,
}

impl<'v> Walk<'_, 'v> {
    fn values(&mut self, expected: Option<&'v Value>, actual: Option<&'v Value>) {
        if self.is_trial && !self.found.is_empty() {
            return;
        }
        let is_same = match (expected, actual) {
            (Some(Value::Object(old)), Some(Value::Object(new))) => return self.objects(old, new),
            (Some(Value::Array(old)), Some(Value::Array(new))) if !self.is_trial || old.len() == new.len() => {
                return self.lists(old, new);
            }
            (Some(Value::String(old)), Some(_)) if old == REDACTED => true,
            (Some(Value::String(old)), Some(new)) => return self.text(old, new),
            (Some(Value::Object(old)), Some(Value::String(blob))) => {
                if let Some((old, text)) = base64_text::unwrap(old).zip(base64_text::decode(blob)) {
                    return self.text(old, &text.into());
                }
                false
            }
            (Some(old), Some(new)) if old.is_number() => old == new || number::are_equal(old, new),
            _ => expected == actual,
        };
        if !is_same {
            let keep = |side: Option<&Value>| side.filter(|_| !self.is_trial).cloned();
            self.add(keep(expected), keep(actual));
        }
    }

    fn text(&mut self, old: &str, new: &Value) {
        let is_one_hole = || placeholder::whole(old).is_some() || (marker::is_one(old) && new.is_number());
        let outcome = match new {
            Value::String(text) => self.holes.fill(old, text, new, &self.place),
            _ if is_one_hole() => self.holes.fill(old, &view::canonical_text(new), new, &self.place),
            _ => Err((old.to_owned(), text_of(new).into_owned())),
        };
        if let Err((expected, actual)) = outcome {
            self.add(Some(expected.into()), Some(if new.is_string() { actual.into() } else { new.clone() }));
        }
    }

    fn objects(&mut self, old: &'v Map<String, Value>, new: &'v Map<String, Value>) {
        let is_note = |key: &str| key == WRITTEN && self.place.is_root() && self.holes.setting.is_some();
        let members: Vec<_> = old.iter().filter(|(key, _)| !is_note(key)).collect();
        let (mut with_holes, mut met) = (Vec::new(), 0);
        for (key, expected) in members {
            let actual = new.get(key);
            if actual.is_none() && self.holes.setting.is_some() && placeholder::find(key).next().is_some() {
                with_holes.push((key, expected));
                continue;
            }
            met += usize::from(actual.is_some());
            self.member(key, Some(expected), actual);
        }
        if met < new.len() || !with_holes.is_empty() {
            self.other_members(with_holes, new.iter().filter(|(key, _)| !old.contains_key(*key)).collect(), new);
        }
    }

    /// Pairs the members whose names hold placeholders with the new ones: by those values, or else in order.
    fn other_members(
        &mut self,
        with_holes: Vec<(&'v String, &'v Value)>,
        others: Vec<(&'v String, &'v Value)>,
        new: &'v Map<String, Value>,
    ) {
        let mut unmet: HashSet<_> = others.iter().map(|(key, _)| *key).collect();
        let mut unknown = Vec::new();
        for (key, expected) in with_holes {
            let mut known = self.holes.fillings(key).into_iter().filter_map(|name| new.get_key_value(&name));
            match known.find(|(name, _)| unmet.remove(name)) {
                Some((name, actual)) => self.member(name, Some(expected), Some(actual)),
                None => unknown.push((key, expected)),
            }
        }
        let mut others = others.into_iter().filter(|(key, _)| unmet.contains(key)).peekable();
        for (key, expected) in unknown {
            match others.next_if(|(name, _)| self.holes.fill(key, name, &name.as_str().into(), &self.place).is_ok()) {
                Some((name, actual)) => self.member(name, Some(expected), Some(actual)),
                None => self.member(key, Some(expected), None),
            }
        }
        for (name, actual) in others {
            self.member(name, None, Some(actual));
        }
    }

    /// Lines up the ends of lists of unequal length, so that one entry more is one difference.
    fn lists(&mut self, old: &'v [Value], new: &'v [Value]) {
        let mut tail = 0;
        if old.len() != new.len() {
            let head = old.iter().zip(new).take_while(|(old, new)| self.are_alike(old, new)).count();
            let ends = old[head..].iter().rev().zip(new[head..].iter().rev());
            tail = ends.take_while(|(old, new)| self.are_alike(old, new)).count();
        }
        let ((old, old_tail), (new, new_tail)) = (old.split_at(old.len() - tail), new.split_at(new.len() - tail));
        for index in 0..old.len().max(new.len()) {
            self.item(index, old.get(index), new.get(index));
        }
        for (index, (expected, actual)) in old_tail.iter().zip(new_tail).enumerate() {
            self.item(new.len() + index, Some(expected), Some(actual));
        }
    }

    fn are_alike(&mut self, expected: &'v Value, actual: &'v Value) -> bool {
        let (mark, found) = (self.holes.pairs.mark(), std::mem::take(&mut self.found));
        self.is_trial = true;
        self.values(Some(expected), Some(actual));
        self.is_trial = false;
        self.holes.pairs.undo(mark);
        std::mem::replace(&mut self.found, found).is_empty()
    }

    fn member(&mut self, name: &'v str, expected: Option<&'v Value>, actual: Option<&'v Value>) {
        self.place.enter_member(name);
        self.values(expected, actual);
        self.place.leave();
    }

    fn item(&mut self, index: usize, expected: Option<&'v Value>, actual: Option<&'v Value>) {
        self.place.enter_item(index);
        self.values(expected, actual);
        self.place.leave();
    }

    fn add(&mut self, expected: Option<Value>, actual: Option<Value>) {
        self.found.push(Difference { path: self.place.path("$"), expected, actual });
    }
}
