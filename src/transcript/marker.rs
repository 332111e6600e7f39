//! What stands in place of a hidden value.
//!
//! In a message it is `[REDACTED][3]`, where the number tells the values of one run apart. It is only a
//! count, so it says nothing about the value. Elsewhere, and in older files, it is a bare `[REDACTED]`.

use std::ops::Range;

use memchr::memmem;
use serde_json::Value;

pub const REDACTED: &str = "[REDACTED]";

pub fn numbered(number: u64) -> String {
    format!("{REDACTED}[{number}]")
}

/// The place of each marker.
pub fn find(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text, REDACTED).map(|start| {
        let end = start + REDACTED.len();
        let digits = text[end..].iter().skip(1).take_while(|byte| byte.is_ascii_digit()).count();
        let has_number = digits > 0 && text[end] == b'[' && text.get(end + 1 + digits) == Some(&b']');
        start..if has_number { end + digits + 2 } else { end }
    })
}

/// Each marker that has a number.
pub fn numbered_in(text: &str) -> impl Iterator<Item = &str> {
    find(text.as_bytes()).filter(|span| span.len() > REDACTED.len()).map(|span| &text[span])
}

pub fn has_numbered(text: &str) -> bool {
    numbered_in(text).next().is_some()
}

/// Whether the whole text is one marker.
pub fn is_one(text: &str) -> bool {
    text.starts_with(REDACTED) && find(text.as_bytes()).next() == Some(0..text.len())
}

/// The text with what `stand_in` gives for each marker.
pub fn replace(text: &str, mut stand_in: impl FnMut(&str) -> String) -> String {
    let (mut replaced, mut copied) = (String::new(), 0);
    for span in find(text.as_bytes()) {
        replaced += &text[copied..span.start];
        copied = span.end;
        replaced += &stand_in(&text[span]);
    }
    replaced + &text[copied..]
}

pub fn without_numbers(text: &str) -> String {
    replace(text, |_| REDACTED.to_owned())
}

/// Whether a marker stands anywhere in this value, in a name too.
pub fn holds_redaction(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(REDACTED),
        Value::Array(items) => items.iter().any(holds_redaction),
        Value::Object(members) => members.iter().any(|(name, value)| name.contains(REDACTED) || holds_redaction(value)),
        _ => false,
    }
}
