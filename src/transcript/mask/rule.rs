//! A mask that the user wrote.

use std::ops::Range;

use regex::Regex;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::parts::splice;
use super::placeholder::{self, MASKED};
use super::walk;
use crate::transcript::marker::{self, REDACTED};

#[derive(Clone, Debug, Default)]
pub struct Mask {
    /// With no path, the pattern is sought in every string.
    pub path: Option<JsonPath>,
    /// With no pattern, the whole value is hidden. With a group in it, only the first group is.
    pub pattern: Option<Regex>,
    /// A named value keeps its identity, as `<name:1>`, wherever it turns up later.
    pub name: Option<String>,
}

impl Mask {
    pub fn first_in(&self, answer: &Value) -> Option<Value> {
        let mut values = self.searched_in(answer).into_iter();
        match self.pattern {
            Some(_) => values.find_map(|value| Some(self.matches(value.as_str()?).next()?.as_str().into())),
            None => values.find(|value| !value.is_null()).cloned(),
        }
    }

    pub fn all_in(&self, answer: &Value) -> Vec<Value> {
        let values = self.searched_in(answer);
        if self.pattern.is_none() {
            return values.into_iter().cloned().collect();
        }
        let texts = values.into_iter().filter_map(Value::as_str);
        texts.flat_map(|text| self.spans_in(text).into_iter().map(|span| text[span].into())).collect()
    }

    /// Puts `<masked>` in place of all that it finds.
    pub fn hide(&self, answer: &mut Value) {
        self.replace(answer, |_, _, _| placeholder::written(MASKED));
    }

    /// Puts what `stand_in` gives in place of all that it finds. That gets the value's JSON pointer, if the mask has
    /// a path, then the whole value, and the span of a part of it.
    pub(super) fn replace(
        &self,
        answer: &mut Value,
        mut stand_in: impl FnMut(&str, &Value, Option<Range<usize>>) -> String,
    ) {
        let mut replace = |pointer: &str, value: &mut Value| {
            // A null where an id is due is a change in the server, so it stays visible.
            let has_no_value = value.is_null() || value.as_str().and_then(placeholder::whole).is_some();
            if (has_no_value && self.name.is_some()) || *value == REDACTED {
                return;
            }
            if self.pattern.is_none() {
                *value = stand_in(pointer, value, None).into();
            } else if let Some(text) = value.as_str() {
                let spans = self.spans_in(text).into_iter();
                let edits: Vec<_> = spans.map(|span| (span.clone(), stand_in(pointer, value, Some(span)))).collect();
                *value = splice(text, edits).into();
            }
        };
        let Some(path) = &self.path else { return walk::each_mut(answer, |_, value| replace("", value)) };
        for pointer in walk::pointers(path, answer) {
            if let Some(value) = answer.pointer_mut(&pointer) {
                replace(&pointer, value);
            }
        }
    }

    fn searched_in<'v>(&self, answer: &'v Value) -> Vec<&'v Value> {
        let mut values = Vec::new();
        match &self.path {
            Some(path) => values = path.query(answer).all(),
            None => walk::each_scalar(answer, |_, value| values.push(value)),
        }
        values
    }

    fn matches<'t>(&self, text: &'t str) -> impl Iterator<Item = regex::Match<'t>> {
        let all = self.pattern.iter().flat_map(move |pattern| pattern.captures_iter(text));
        all.filter_map(|found| found.get(1).or(found.get(0)))
    }

    /// A placeholder or a marker is masked whole or not at all.
    fn spans_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut spans: Vec<_> = self.matches(text).map(|found| found.range()).collect();
        let kept = protected_spans(text);
        let cuts =
            |at: usize| kept.get(kept.partition_point(|span| span.end <= at)).is_some_and(|span| span.start < at);
        spans.retain(|span| !span.is_empty() && !cuts(span.start) && !cuts(span.end));
        spans
    }
}

/// The placeholders and markers of a text, in order.
fn protected_spans(text: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<_> =
        placeholder::find(text).map(|(span, _)| span).chain(marker::find(text.as_bytes())).collect();
    spans.sort_by_key(|span| span.start);
    spans
}
