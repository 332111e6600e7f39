//! The mask that would settle a difference in a value that looks volatile.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde::Serialize;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::difference::Difference;
use super::rule::Mask;
use super::time;
use super::varying::{differing, is_one_volatile_value};
use super::{placeholder, walk, words};
use crate::sys::text::scalar_text;

static INDEX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\["(?:[^"\\]|\\.)*"\]|\[([0-9]+)\]"#).expect("a built-in pattern is valid"));

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Suggestion {
    Path(String),
    Pattern(String),
}

/// None for a difference in a value that does not look volatile.
pub fn suggestions<'a>(differences: impl IntoIterator<Item = &'a Difference>) -> Vec<Suggestion> {
    differences.into_iter().filter_map(for_difference).flatten().unique().collect()
}

fn for_difference(Difference { path, expected, actual, .. }: &Difference) -> Option<Vec<Suggestion>> {
    let (expected, actual) = (expected.as_ref()?, actual.as_ref()?);
    if !((expected.is_string() && actual.is_string()) || (expected.is_number() && actual.is_number())) {
        return None;
    }
    let (old, new) = (scalar_text(expected), scalar_text(actual));
    let whole = || {
        let any_index = |found: &regex::Captures<'_>| if found.get(1).is_some() { "[*]" } else { &found[0] }.to_owned();
        Some(vec![Suggestion::Path(INDEX.replace_all(path, any_index).into_owned())])
    };
    let was_time = placeholder::whole(old).is_some_and(|old| placeholder::is_of_the_clock(old.kind));
    if (was_time && time::read_whole(new).is_some()) || (is_one_volatile_value(old) && is_one_volatile_value(new)) {
        return whole();
    }
    let tokens = differing(old, new, walk::last_name(path))?;
    if tokens.is_empty() || !tokens.iter().all(|(_, token)| token.looks_volatile) {
        return None;
    }
    let patterns: Option<Vec<_>> = tokens.iter().map(|(_, token)| pattern_for(old, &token.span)).collect();
    patterns.map(|patterns| patterns.into_iter().map(Suggestion::Pattern).collect()).or_else(whole)
}

/// `None` if no words stand beside the value to find it by.
fn pattern_for(text: &str, span: &std::ops::Range<usize>) -> Option<String> {
    // What has a digit, or is a placeholder, may be different next time.
    let is_unsteady = |c: char| c.is_ascii_digit() || matches!(c, '\n' | '<' | '>');
    let before = match text[..span.start].rsplit_once(is_unsteady) {
        Some((earlier, rest)) if !text[earlier.len()..].starts_with('\n') => {
            rest.trim_start_matches(char::is_alphanumeric)
        }
        Some((_, rest)) => rest,
        None => &text[..span.start],
    };
    let lead = before.rmatch_indices(' ').nth(2).map_or(before, |(at, _)| &before[at + 1..]);
    let after = &text[span.end..];
    let unit = after.trim_start_matches(' ').trim_start_matches(char::is_alphabetic);
    let tail = if lead.contains(char::is_alphabetic) { "" } else { &after[..after.len() - unit.len()] };
    let value = &text[span.clone()];
    let shape = match value {
        _ if words::number_length(value) == value.len() => "[0-9]+(?:[.][0-9]+)?".to_owned(),
        _ if time::read_whole(value).is_some() => time_shape(value),
        _ => "[A-Za-z0-9_-]+".to_owned(),
    };
    let has_words = [lead, tail].iter().any(|side| side.contains(char::is_alphabetic));
    has_words.then(|| format!("{}({shape}){}", regex::escape(lead), regex::escape(tail)))
}

/// Any time that is spelled as this one is.
fn time_shape(time: &str) -> String {
    let mut shape = String::new();
    for ((is_digit, is_letter), run) in &time.chars().chunk_by(|c| (c.is_ascii_digit(), c.is_ascii_alphabetic())) {
        shape += &match (is_digit, is_letter) {
            (true, _) => "[0-9]+".to_owned(),
            (_, true) => "[A-Za-z]+".to_owned(),
            _ => regex::escape(&String::from_iter(run)),
        };
    }
    shape
}

impl Suggestion {
    pub fn to_mask(&self) -> Option<Mask> {
        Some(match self {
            Self::Path(path) => Mask { path: Some(JsonPath::parse(path).ok()?), ..Mask::default() },
            Self::Pattern(pattern) => Mask { pattern: Some(Regex::new(pattern).ok()?), ..Mask::default() },
        })
    }

    /// The mask, if two answers to one request differ in all that it finds.
    pub(super) fn if_borne_out(&self, first: &Value, second: &Value) -> Option<Mask> {
        let mask = self.to_mask()?;
        let (first, second) = (mask.all_in(first), mask.all_in(second));
        let all_differ = first.len() == second.len() && first.iter().zip(&second).all(|(one, other)| one != other);
        (all_differ && !first.is_empty()).then_some(mask)
    }
}
