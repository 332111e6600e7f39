//! Cuts a text into the pieces that may each be one value: times, numbers and words.

use std::ops::Range;

use super::{placeholder, time, words};

/// The times and words of a text, apart from its placeholders.
pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut parts: Vec<_> = placeholder::find(text).map(|(span, _)| (span, false)).collect();
    parts.extend(time::find(text).map(|span| (span, true)));
    for word in words::find(text) {
        // A time in seconds may have a fraction.
        let number = if word.len() >= 10 { words::number_length(&text[word.start..]) } else { 0 };
        parts.push((word.start..word.end.max(word.start + number), true));
    }
    without_overlaps(parts).filter_map(|(span, is_plain)| is_plain.then_some(span))
}

/// In order. Of spans that overlap, the first wins, and of two that start together, the longer.
pub fn without_overlaps<T>(mut spans: Vec<(Range<usize>, T)>) -> impl Iterator<Item = (Range<usize>, T)> {
    spans.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    let mut end = 0;
    spans.into_iter().filter(move |(span, _)| {
        let is_free = span.start >= end;
        if is_free {
            end = span.end;
        }
        is_free
    })
}

/// The text with each span replaced.
pub fn splice(text: &str, edits: Vec<(Range<usize>, String)>) -> String {
    let (mut spliced, mut copied) = (String::new(), 0);
    for (span, replacement) in without_overlaps(edits) {
        spliced += &text[copied..span.start];
        spliced += &replacement;
        copied = span.end;
    }
    spliced + &text[copied..]
}
