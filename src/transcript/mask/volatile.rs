//! Recognises the values that change from run to run, such as ids and times, and the placeholders for them.

use std::sync::LazyLock;

use regex::{Match, Regex};

use crate::transcript::marker;

pub const UUID: &str = "uuid";
pub const TIMESTAMP: &str = "timestamp";
/// The placeholder for a value whose identity does not matter.
pub const MASKED: &str = "<masked>";

pub static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"<([A-Za-z0-9_-]+):[0-9]+>|<masked>"));
static WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("{}|[A-Za-z0-9_]+(?:-[A-Za-z0-9_]+)*", marker::NUMBERED)));
static KINDS: LazyLock<[(&str, Regex); 2]> = LazyLock::new(|| {
    let clock = "[0-9]{2}:[0-9]{2}:[0-9]{2}";
    let iso =
        format!(r"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[Tt ]{clock}(?:[.,][0-9]+)?(?:[Zz]|[+-][0-9]{{2}}:?[0-9]{{2}})?");
    let http = format!("[A-Z][a-z]{{2}}, [0-9]{{2}} [A-Z][a-z]{{2}} [0-9]{{4}} {clock} (?:GMT|[+-][0-9]{{4}})");
    let javascript = format!("[A-Z][a-z]{{2}} [A-Z][a-z]{{2}} [0-9]{{2}} [0-9]{{4}} {clock} GMT[+-][0-9]{{4}}");
    [
        (UUID, pattern("[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")),
        (TIMESTAMP, pattern(&format!("{iso}|{http}|{javascript}"))),
    ]
});

/// The UUIDs and timestamps in a text, each with its kind.
pub fn find(text: &str) -> impl Iterator<Item = (&'static str, Match<'_>)> {
    KINDS.iter().flat_map(move |(kind, pattern)| pattern.find_iter(text).map(|found| (*kind, found)))
}

/// Whether the whole text is a UUID or a timestamp.
pub fn is_one(text: &str) -> bool {
    KINDS.iter().any(|(_, pattern)| pattern.find(text).is_some_and(|found| found.len() == text.len()))
}

/// Whether it counts seconds, or a finer unit, up to a day in 2017 to 2049, and its name speaks of time.
pub fn is_unix_time(name: &str, number: f64) -> bool {
    if ![1.0, 1e3, 1e6, 1e9].iter().any(|unit| (1.5e9..2.5e9).contains(&(number / unit))) {
        return false;
    }
    let lower = name.to_lowercase();
    name.ends_with("At")
        || lower.ends_with("_at")
        || matches!(&*lower, "ts" | "at" | "now")
        || ["time", "date", "epoch", "created", "modified", "expires"].iter().any(|word| lower.contains(word))
}

/// Whether it is so short, as `7` is, that it also turns up by chance.
pub fn is_short(text: &str) -> bool {
    text.len() < if text.bytes().all(|byte| byte.is_ascii_digit()) { 6 } else { 4 }
}

/// `id`, `ticket_id`, `ticketId` and their plurals.
pub fn is_id_name(name: &str) -> bool {
    let name = name.strip_suffix('s').unwrap_or(name);
    name.eq_ignore_ascii_case("id") || ["_id", "-id", "Id", "ID"].iter().any(|ending| name.ends_with(ending))
}

/// Whether two members may hold the same id: `ticket_id` may be `id` or `ticketId`, but not `user_id`.
pub fn names_same_thing(one: &str, other: &str) -> bool {
    let stems = [one, other].map(|name| name.replace(['_', '-'], "").trim_end_matches('s').to_lowercase());
    stems[0] == stems[1] || (is_id_name(one) && is_id_name(other) && stems.iter().any(|stem| stem == "id"))
}

/// The words of a text. The marker of a hidden value is one word.
pub fn words(text: &str) -> impl Iterator<Item = Match<'_>> {
    WORD.find_iter(text)
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}
