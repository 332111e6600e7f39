//! The mask that would settle a difference in a value that looks volatile.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde::Serialize;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::call::Call;
use super::difference::Difference;
use super::naming::Name;
use super::rule::Mask;
use super::time;
use super::varying::{differing, is_one_volatile_value};
use super::{parts, placeholder, walk, words};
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
    let name = walk::last_name(path);
    let any_index = |found: &regex::Captures<'_>| if found.get(1).is_some() { "[*]" } else { &found[0] }.to_owned();
    let by_path = || Some(vec![Suggestion::Path(INDEX.replace_all(path, any_index).into_owned())]);
    let was_time = placeholder::whole(old).is_some_and(|old| placeholder::is_of_the_clock(old.kind));
    let is_whole =
        (was_time && time::read_whole(new).is_some()) || (is_one_volatile_value(old) && is_one_volatile_value(new));
    // That path would hide the text of every tool.
    let can_go_by_path = name != "text" && !path.ends_with("structuredContent.result");
    if is_whole && can_go_by_path {
        return by_path();
    }
    let tokens = differing(old, new, name)?;
    if tokens.is_empty() || !tokens.iter().all(|(_, token)| token.looks_volatile) {
        return None;
    }
    if can_go_by_path && (!old.contains(char::is_whitespace) || tokens[0].1.span.len() == old.len()) {
        return by_path();
    }
    tokens.iter().map(|(_, token)| pattern_for(old, &token.span).map(Suggestion::Pattern)).collect()
}

/// Whether the expected value was evidently stored, so that it is a fault if the server now makes it up on each call.
pub fn was_stored(Difference { path, actual, .. }: &Difference, call: &Call<'_>) -> bool {
    let name = Name::of(walk::last_name(path));
    let text = actual.as_ref().map(scalar_text).unwrap_or_default();
    let is_now = |part: &str| time::read_whole(part).is_some_and(|time| time.is_now(&call.moment));
    (name.is_id && name.nouns.is_empty()) || name.is_reference || parts::find(text).any(|span| is_now(&text[span]))
}

/// `None` if nothing stands beside the value to find it by.
fn pattern_for(text: &str, span: &Range<usize>) -> Option<String> {
    let line = text[..span.start].rsplit('\n').next()?;
    // What has a digit, or is a placeholder, may be different next time.
    let steady = match line.rsplit_once(|c: char| c.is_ascii_digit() || c == '>') {
        Some((_, rest)) => rest.trim_start_matches(char::is_alphanumeric),
        None => line,
    };
    let lead = steady.rmatch_indices(' ').nth(2).map_or(steady, |(at, _)| &steady[at + 1..]);
    let after = &text[span.end..];
    let unit = &after[..after.len() - after.trim_start_matches(' ').trim_start_matches(char::is_alphabetic).len()];
    let value = &text[span.clone()];
    let shape = match value {
        _ if words::is_number(value) => "[0-9]+(?:[.][0-9]+)?(?:e-[0-9]+)?".to_owned(),
        _ if time::read_whole(value).is_some() => time_shape(value),
        _ if words::is_uuid(value) => "[0-9a-fA-F-]{36}".to_owned(),
        _ if words::is_code(value) => "[A-Z0-9-]+".to_owned(),
        _ => format!("[A-Za-z0-9_-]{{{}}}", value.len()),
    };
    let start = if lead.len() == line.len() { "(?m)^" } else { "" };
    let end = match [lead, unit].map(|side| side.contains(char::is_alphabetic)) {
        [true, _] => String::new(),
        [false, true] => regex::escape(unit),
        _ if !start.is_empty() && after.lines().next().is_none_or(str::is_empty) => "$".into(),
        _ => return None,
    };
    Some(format!("{start}{}({shape}){end}", regex::escape(lead)))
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
