//! A secret that was found in a text, and its replacement by a marker.

use std::borrow::Cow;
use std::ops::Range;

use super::names::Suspicion;
use crate::transcript::marker::REDACTED;

pub struct Finding {
    pub span: Range<usize>,
    /// Decoded.
    pub value: Vec<u8>,
    /// That of the name which gave it away. `None` for a secret that was known.
    pub suspicion: Suspicion,
    /// For a number, the quotation mark that keeps the JSON valid around its marker.
    pub quote: String,
}

impl Finding {
    pub fn at(text: &[u8], span: Range<usize>, suspicion: Suspicion) -> Self {
        Self { value: text[span.clone()].to_vec(), span, suspicion, quote: String::new() }
    }
}

/// In order and apart: findings that overlap become one, with the value of the first and longest.
pub fn merged(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| (finding.span.start, std::cmp::Reverse(finding.span.end)));
    findings.dedup_by(|later, earlier| {
        let overlaps = later.span.start < earlier.span.end;
        if overlaps {
            earlier.span.end = earlier.span.end.max(later.span.end);
        }
        overlaps
    });
    findings
}

/// The findings must be in order and apart. Borrowed if nothing changes.
pub fn replace(text: &[u8], findings: Vec<Finding>, mut marker_for: impl FnMut(&[u8]) -> String) -> Cow<'_, [u8]> {
    if findings.is_empty() {
        return text.into();
    }
    let (mut clean, mut copied) = (Vec::with_capacity(text.len()), 0);
    for Finding { span, value, quote, .. } in findings {
        clean.extend_from_slice(&text[copied..span.start]);
        clean.extend_from_slice(format!("{quote}{}{quote}", marker_for(&value)).as_bytes());
        copied = span.end;
    }
    clean.extend_from_slice(&text[copied..]);
    if clean == text { text.into() } else { clean.into() }
}

/// As [`replace`], with markers that have no number.
pub fn unnumbered(text: &str, findings: Vec<Finding>) -> String {
    String::from_utf8_lossy(&replace(text.as_bytes(), findings, |_| REDACTED.to_owned())).into_owned()
}
