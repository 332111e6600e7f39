//! One place at which two values differ, and how it is shown.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::placeholder;
use crate::sys::text::excerpt;
use crate::transcript::marker::{self, REDACTED};

/// How much of a value one line of a diff shows.
const SHOWN: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// A JSONPath.
    pub path: String,
    /// `None` where only the other side has something.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<Value>,
}

impl Difference {
    /// Whether a reading of the clock was expected.
    pub fn is_about_the_clock(&self) -> bool {
        let text = self.expected.as_ref().and_then(Value::as_str).unwrap_or_default();
        placeholder::find(text).any(|(_, found)| placeholder::is_now(found.kind))
    }

    /// Both sides as one line each. Long strings are cut down to where they first differ.
    pub fn sides(&self) -> (Option<String>, Option<String>) {
        let mut skipped = 0;
        if let (Some(Value::String(old)), Some(Value::String(new))) = (&self.expected, &self.actual)
            && old.len().max(new.len()) > SHOWN
        {
            skipped = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count().saturating_sub(SHOWN / 3);
        }
        let show = |value: &Value| match value.as_str().filter(|_| skipped > 0) {
            Some(text) => {
                let rest: String = std::iter::once('…').chain(text.chars().skip(skipped).take(SHOWN)).collect();
                excerpt(&Value::from(rest).to_string(), SHOWN)
            }
            None => excerpt(&value.to_string(), SHOWN),
        };
        (self.expected.as_ref().map(show), self.actual.as_ref().map(show))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (expected, actual) = self.sides();
        let [expected, actual] = [expected, actual].map(|side| side.unwrap_or_else(|| "nothing".into()));
        write!(f, "{}: expected {expected}, got {actual}", excerpt(&self.path, 200))?;
        let is_alike = marker::without_numbers(&expected) == marker::without_numbers(&actual);
        if is_alike && actual.contains(REDACTED) {
            f.write_str(" (which stands for another value)")?;
        }
        Ok(())
    }
}
