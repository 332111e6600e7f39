//! What stands in an expected answer for a value that varies.
//!
//! `<id:1>` has a *kind* and a number, and stands for one value throughout a run. `<id:1|7>` may also be a plain 7: it
//! is written where nothing says whether a 7 is that id. `<masked>` and the like have no number, and so no identity.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::time::Time;
use super::words;

pub const UUID: &str = "uuid";
/// Any time at all.
pub const TIMESTAMP: &str = "timestamp";
/// A time close to the call, in ISO 8601 with a zone. Each other spelling has a kind that begins with this.
const NOW: &str = "now";
pub const NEW_ID: &str = "new-id";
pub const NEW_NUMBER: &str = "new-number";
pub const CURSOR: &str = "cursor";

/// What one of the user's masks finds.
pub const MASKED: &str = "masked";
/// The day of the call. `<today+21>` is three weeks after it.
pub const TODAY: &str = "today";
pub const ANY_NUMBER: &str = "any-number";
pub const ANY_WORD: &str = "any-word";
pub const ANY_TEXT: &str = "any-text";

/// The member of a masked answer that says when it was given, if any of its placeholders depends on that.
pub const WRITTEN: &str = "written";

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let numbered = r"[A-Za-z0-9_-]+:[0-9]+(?:\|[A-Za-z0-9_-]+)?";
    let pattern = format!("<(?:{numbered}|{MASKED}|{TODAY}(?:[+-][0-9]{{1,7}})?|{ANY_NUMBER}|{ANY_WORD}|{ANY_TEXT})>");
    Regex::new(&pattern).expect("a built-in pattern is valid")
});

#[derive(Clone, Copy, Debug)]
pub struct Placeholder<'a> {
    pub kind: &'a str,
    /// The kind with its number, if it has one.
    pub identity: Option<&'a str>,
    /// The plain value that is as good.
    pub or_else: Option<&'a str>,
}

/// Each placeholder in a text, with its place.
pub fn find(text: &str) -> impl Iterator<Item = (Range<usize>, Placeholder<'_>)> {
    let all = text.contains('<').then(|| PATTERN.find_iter(text)).into_iter().flatten();
    all.map(|found| {
        let inside = &text[found.start() + 1..found.end() - 1];
        let (name, or_else) = inside.split_once('|').map_or((inside, None), |(name, plain)| (name, Some(plain)));
        let (kind, identity) = name.split_once(':').map_or((name, None), |(kind, _)| (kind, Some(name)));
        (found.range(), Placeholder { kind, identity, or_else })
    })
}

/// The placeholder that is this whole text.
pub fn whole(text: &str) -> Option<Placeholder<'_>> {
    let first = text.starts_with('<').then(|| find(text).next()).flatten();
    first.filter(|(span, _)| span.len() == text.len()).map(|(_, placeholder)| placeholder)
}

/// The text with another identity for each placeholder that has one.
pub fn rename<'a>(text: &'a str, mut new_identity: impl FnMut(&str, &str) -> String) -> Cow<'a, str> {
    let (mut renamed, mut copied) = (String::new(), 0);
    for (span, Placeholder { kind, identity, .. }) in find(text) {
        let Some(identity) = identity else { continue };
        renamed += &text[copied..=span.start];
        renamed += &new_identity(kind, identity);
        copied = span.start + 1 + identity.len();
    }
    if copied == 0 { text.into() } else { (renamed + &text[copied..]).into() }
}

/// Whether a value can be written after a placeholder's `|`.
pub fn can_be_plain(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

pub fn written(name: &str) -> String {
    format!("<{name}>")
}

pub fn today(days_after: i64) -> String {
    if days_after == 0 { written(TODAY) } else { format!("<{TODAY}{days_after:+}>") }
}

impl Placeholder<'_> {
    /// How many days it is after the day of the call, if it stands for a day.
    pub fn days_after_today(&self) -> Option<i64> {
        let days = self.kind.strip_prefix(TODAY).filter(|_| self.identity.is_none())?;
        Some(days.parse().unwrap_or(0))
    }
}

/// The kind for a time close to the call. A client that reads one spelling breaks on another, so each has its own.
pub fn now_as_spelled(text: &str, time: Time) -> &'static str {
    match time {
        _ if words::is_number(text) => match text.split('.').next().map_or(0, str::len) {
            ..=10 => "now-seconds",
            11..=13 => "now-milliseconds",
            _ => "now-finer",
        },
        Time::Clock(_) => "now-clock",
        _ if text.starts_with(char::is_alphabetic) => "now-in-words",
        Time::Local(_) => "now-local",
        _ => NOW,
    }
}

pub fn is_now(kind: &str) -> bool {
    kind.strip_prefix(NOW).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

/// The kind for a time that a tool has set, so long after the call.
pub fn seconds_ahead(seconds: i64) -> String {
    format!("in-{seconds}s")
}

pub fn as_seconds_ahead(kind: &str) -> Option<i64> {
    kind.strip_prefix("in-")?.strip_suffix('s')?.parse().ok()
}

/// Whether the meaning of a kind depends on when the expected answer was given.
pub fn is_of_the_clock(kind: &str) -> bool {
    is_now(kind) || as_seconds_ahead(kind).is_some()
}
