//! Tells the names that a run has made up from the user's own.

use serde_json::Value;

/// Every name that we make up is this and a number.
pub const MARK: &str = "mcptmp";

/// What takes the place of [`MARK`] in a replay. Its number is in letters, to keep it apart from the name's own.
pub fn mark_of_replay(number: usize) -> String {
    MARK.chars().chain(number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'a'))).collect()
}

/// Whether the value holds a name that we made up.
pub fn has_mark(value: &Value) -> bool {
    let after_marks = value.as_str().into_iter().flat_map(|text| text.split(MARK).skip(1));
    let mut numbers = after_marks.map(|rest| rest.trim_start_matches(|c| ('a'..='j').contains(&c)));
    numbers.any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}
