//! The likeliest value for an argument, by its name, its format and what the server has shown.

use std::collections::HashMap;

use serde_json::Value;

/// For a name that suggests nothing.
pub const ANY_TEXT: &str = "test";
pub const LONGEST_TEXT: usize = 256;
const MOST_CLUES: usize = 200;

/// Values that the server has shown under a name. An id from one tool's result is what gets
/// another tool past "not found".
#[derive(Clone, Debug, Default)]
pub struct Clues(HashMap<String, Value>);

impl Clues {
    pub fn gather(&mut self, value: &Value) {
        self.gather_under("", value);
    }

    pub fn text_for(&self, name: &str) -> String {
        self.get(name).and_then(Value::as_str).unwrap_or_else(|| text_by_name(name)).to_owned()
    }

    pub(super) fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(&normalised(name))
    }

    fn gather_under(&mut self, parent: &str, value: &Value) {
        if let Some(first_item) = value.get(0) {
            self.gather_under(parent, first_item);
        }
        for (name, member) in value.as_object().into_iter().flatten() {
            let is_id = member.is_i64() || member.as_str().is_some_and(|text| (1..LONGEST_TEXT).contains(&text.len()));
            if !is_id {
                self.gather_under(name, member);
            } else if self.0.len() < MOST_CLUES && ends_with_any(name, &["id", "name"]) {
                // The `id` in `rooms` is also a `room_id`.
                for name in [name.clone(), format!("{}{name}", parent.trim_end_matches('s'))] {
                    self.0.entry(normalised(&name)).or_insert_with(|| member.clone());
                }
            }
        }
    }
}

/// Whether only the server can issue a value for this name, so that any that we make up is wrong.
pub fn is_issued(name: &str) -> bool {
    ends_with_any(name, &["cursor", "token"])
}

/// Names and addresses come from the ranges reserved for examples, so they lead nowhere.
pub fn text_by_format(format: &str) -> Option<&'static str> {
    Some(match format {
        "date" => "2099-01-15",
        "time" => "10:00:00Z",
        "date-time" => "2099-01-15T10:00:00Z",
        "duration" => "PT1S",
        "email" | "idn-email" => "ana@mcp-lab.invalid",
        "hostname" | "idn-hostname" => "mcp-lab.invalid",
        "uri" | "url" | "iri" | "uri-reference" => "https://mcp-lab.invalid/",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        _ => return None,
    })
}

fn text_by_name(name: &str) -> &'static str {
    let name = normalised(name);
    let guesses = [
        ("timezone", "UTC"),
        ("endtime", "11:00"),
        ("time", "10:00"),
        ("date", "2099-01-15"),
        ("path", "."),
        ("paths", "."),
        ("directory", "."),
        ("url", "https://mcp-lab.invalid/"),
        ("email", "ana@mcp-lab.invalid"),
        ("id", "1"),
    ];
    guesses.into_iter().find(|(ending, _)| name.ends_with(ending)).map_or(ANY_TEXT, |(_, text)| text)
}

fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| normalised(name).ends_with(ending))
}

/// The same for `room_id`, `roomId` and `Room-ID`.
fn normalised(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}
