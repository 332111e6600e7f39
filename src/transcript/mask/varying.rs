//! The evidence of two answers to one request: what differs between them varies.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use itertools::Itertools;
use serde_json::Value;

use super::minted::kind_by_look;
use super::naming::{Site, words_of};
use super::placeholder::{self, ANY_NUMBER, ANY_TEXT, ANY_WORD, TIMESTAMP};
use super::time::{self, Time};
use super::{parts, walk, words};
use crate::sys::text::scalar_text;

const DURATION_WORDS: [&str; 14] = [
    "ms",
    "us",
    "ns",
    "millisecond",
    "second",
    "sec",
    "elapsed",
    "duration",
    "took",
    "latency",
    "uptime",
    "time",
    "pid",
    "tiempo",
];
const TIMING_WORDS: [&str; 4] = ["took", "elapsed", "latency", "duration_ms"];
const DURATION_UNITS: [&str; 7] = ["ms", "µs", "us", "ns", "s", "seconds", "segundos"];

/// Two words of one length, and of at least this one, are hardly both words of a language.
const LONGEST_PLAIN_WORD: usize = 12;

/// The parts of an answer that vary, by the JSON pointer of their string or number.
#[derive(Debug, Default)]
pub struct Varying(HashMap<String, Parts>);

#[derive(Debug)]
enum Parts {
    Whole,
    /// By their place among the [`tokens`].
    Tokens(BTreeSet<usize>),
}

/// A time, a number, a word or a placeholder.
pub struct Token {
    pub span: Range<usize>,
    pub looks_volatile: bool,
}

impl Varying {
    /// A plain word is no evidence, since the server's state may have moved on, as from "running" to "done". Nor is
    /// the change of a type, or of a list's length.
    pub fn add(&mut self, one: &Value, other: &Value) {
        walk::each_scalar(one, |place, value| {
            let Some(counterpart) = place.find_in(other).filter(|found| *found != value) else { return };
            if !(counterpart.is_string() == value.is_string() && counterpart.is_number() == value.is_number()) {
                return;
            }
            let (text, key) = (scalar_text(value), place.name());
            let parts = match differing(text, scalar_text(counterpart), key) {
                Some(differing) => {
                    let counted = differing
                        .into_iter()
                        .filter(|(_, token)| token.looks_volatile || words::has_digit(&text[token.span.clone()]));
                    Parts::Tokens(counted.map(|(index, _)| index).collect())
                }
                None if is_one_volatile_value(text) => Parts::Whole,
                None => return,
            };
            match (self.0.get_mut(&place.pointer()), parts) {
                (Some(Parts::Tokens(known)), Parts::Tokens(new)) => known.extend(new),
                (Some(Parts::Whole), _) => {}
                (_, parts) => drop(self.0.insert(place.pointer(), parts)),
            }
        });
    }

    /// For a call that cannot be made twice: the numbers that say how long it took, unless its params have them.
    pub(super) fn timings(answer: &Value, params: &Value) -> Self {
        let (mut timings, mut sent) = (Self::default(), HashSet::new());
        walk::each_scalar(params, |_, value| {
            sent.insert(scalar_text(value));
        });
        walk::each_scalar(answer, |place, value| {
            let (text, key) = (scalar_text(value), place.name());
            let mentions_one = |name: &str| TIMING_WORDS.iter().any(|word| name.contains(word));
            if !words::has_digit(text) || !(mentions_one(key) || mentions_one(text) || text.contains("ms")) {
                return;
            }
            let is_timing = |Token { span, looks_volatile }: &Token| {
                let (number, after) = (&text[span.clone()], text[span.end..].trim_start_matches(' '));
                let label = if span.len() == text.len() { key } else { Site::of_word(text, span, "").key };
                let is_number = words::is_number(number);
                *looks_volatile
                    && is_number
                    && (mentions_one(label) || after.starts_with("ms"))
                    && !sent.contains(number)
            };
            let found: BTreeSet<_> = tokens(text, key).iter().positions(is_timing).collect();
            if !found.is_empty() {
                timings.0.insert(place.pointer(), Parts::Tokens(found));
            }
        });
        timings
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The spans that vary in the text at this pointer.
    pub(super) fn spans(&self, pointer: &str, text: &str) -> Vec<Range<usize>> {
        match self.0.get(pointer) {
            None => Vec::new(),
            Some(Parts::Whole) => std::iter::once(0..text.len()).collect(),
            Some(Parts::Tokens(varying)) => {
                let all = tokens(text, "").into_iter().enumerate();
                all.filter(|(index, _)| varying.contains(index)).map(|(_, token)| token.span).collect()
            }
        }
    }
}

/// The kind of placeholder for a value that varies, and is followed from answer to answer.
pub fn kind(text: &str, is_number: bool, site: Site<'_>) -> &'static str {
    match time::read_whole(text) {
        Some(time) if time.is_full() => TIMESTAMP,
        _ => kind_by_look(text, is_number || site.prose.is_some()),
    }
}

/// The placeholder for a value that varies, and has no identity.
pub fn stand_in(text: &str, may_be_number: bool) -> String {
    placeholder::written(match text {
        _ if may_be_number && words::is_number(text) => ANY_NUMBER,
        _ if text.is_empty() || text.contains(char::is_whitespace) => ANY_TEXT,
        _ => ANY_WORD,
    })
}

/// The tokens of `one` that `other` has another in place of. `None` if the text around the tokens differs too.
pub fn differing(one: &str, other: &str, key: &str) -> Option<Vec<(usize, Token)>> {
    let (ours, theirs) = (tokens(one, key), tokens(other, key));
    if ours.len() != theirs.len() {
        return None;
    }
    let (mut differing, mut our_end, mut their_end) = (Vec::new(), 0, 0);
    for (index, (mut our, their)) in ours.into_iter().zip(theirs).enumerate() {
        if one[our_end..our.span.start] != other[their_end..their.span.start] {
            return None;
        }
        (our_end, their_end) = (our.span.end, their.span.end);
        let (our_text, their_text) = (&one[our.span.clone()], &other[their.span]);
        if our_text != their_text && placeholder::whole(our_text).is_none() {
            // A random word may by chance look like none, but an error in its place is no such word.
            let is_as_long = our_text.len() == their_text.len();
            our.looks_volatile = match (our.looks_volatile, their.looks_volatile) {
                (false, false) => is_as_long && our_text.len() >= LONGEST_PLAIN_WORD,
                (one, other) => (one && other) || is_as_long,
            };
            differing.push((index, our));
        }
    }
    (one[our_end..] == other[their_end..]).then_some(differing)
}

/// A value such as base64, whose punctuation is random too.
pub fn is_one_volatile_value(text: &str) -> bool {
    text.len() <= 4096 && !text.contains([':', '<']) && words::looks_random(text)
}

fn tokens(text: &str, key: &str) -> Vec<Token> {
    let mut all: Vec<_> = placeholder::find(text).map(|(span, _)| (span, false)).collect();
    all.extend(time::find(text).map(|span| (span, true)));
    for word in words::find(text) {
        let (found, number) = (&text[word.clone()], words::number_length(&text[word.start..]));
        let unit = &found[number.min(found.len())..];
        if number == 0 || !(unit.is_empty() || DURATION_UNITS.contains(&unit)) {
            all.push((word, words::looks_random(found) || words::is_code(found)));
            continue;
        }
        let is_negative = word.start == 1 && text.starts_with('-');
        let span = word.start - usize::from(is_negative)..word.start + number;
        all.push((span.clone(), is_volatile_number(text, &span, key)));
    }
    parts::without_overlaps(all).map(|(span, looks_volatile)| Token { span, looks_volatile }).collect()
}

/// A duration, a time, a long serial number or a measurement with many decimals.
fn is_volatile_number(text: &str, span: &Range<usize>, key: &str) -> bool {
    let number = &text[span.clone()];
    let unit = text[span.end..]
        .trim_start_matches(' ')
        .split(|c: char| !c.is_ascii_alphabetic() && c != 'µ')
        .next()
        .unwrap_or_default();
    let label = if span.len() == text.len() { key } else { Site::of_word(text, span, "").key };
    let is_duration = words_of(label).iter().any(|word| DURATION_WORDS.contains(&word.as_str()));
    let decimals = number.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    is_duration || DURATION_UNITS.contains(&unit) || decimals >= 5 || number.len() >= 9 || Time::read(number).is_some()
}
