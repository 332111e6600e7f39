//! The values in a result that another call could use, each with the name that it stood under.

use std::sync::LazyLock;

use regex::{Match, Regex};
use serde_json::{Value, json};
use serde_json_path::JsonPath;

use super::mark::MARK;
use super::words;
use crate::transcript::mask::{view, walk};

const MOST_VALUES: usize = 300;
const LONGEST_VALUE: usize = 300;
/// Of a text, only the start is read, and of a list only this many items at each end.
const MOST_PROSE: usize = 8 << 10;
const ITEMS_AT_EACH_END: usize = 6;
const DEEPEST: usize = 10;
const LONGEST_LEAD: usize = 30;

/// They stand between a value and its name, as in "your number is 7".
const LINKS: [&str; 5] = ["is", "was", "as", "es", "como"];

const TOKEN: &str = r"[A-Za-z0-9_/.~:@+\\-]*[A-Za-z0-9_]";
const TO_QUOTE: &str = r#"[^"'`\n]+"#;
const TO_SEPARATOR: &str = r#"[^\n,;|()\[\]{}"'`*]*[^\s,;|()\[\]{}"'`*.]"#;

/// `Name: value`, also with quotes or Markdown's stars.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    let label = r#"(?<name>[A-Za-z][A-Za-z_ ]{0,24})["'*`]* ?[:=]\**(?: +\**|["'`])"#;
    compiled(&format!(r#"{label}["'`]?(?<value>{TO_SEPARATOR})"#))
});
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| compiled(&format!(r#"(?:(?<name>[A-Za-z]+) |^|[\n(\[ ])["'`](?<value>{TO_QUOTE})["'`]"#)));
static WORD: LazyLock<Regex> = LazyLock::new(|| compiled(TOKEN));
/// The start of an entry in a list, or a line with one word.
static LISTED: LazyLock<Regex> = LazyLock::new(|| {
    let bullet = r"(?:[-*•]|[0-9]+\.|\[[A-Za-z]+\]) +\**";
    compiled(&format!(r"(?m)^ *(?:{bullet}(?<value>{TO_SEPARATOR})|(?<word>{TOKEN})$)"))
});

pub struct Found {
    pub value: Value,
    pub name: Vec<String>,
    /// What the names around it are about.
    pub context: Vec<String>,
    pub locator: Option<Locator>,
    /// The same for the members of one object.
    pub record: usize,
}

/// How to find a value in the answer to the same call on another run, in the terms of a script's `capture`.
#[derive(Clone, Debug, PartialEq)]
pub struct Locator {
    pub path: String,
    pub pattern: Option<String>,
}

#[derive(Default)]
struct Harvest {
    found: Vec<Found>,
    records: usize,
}

/// Where in a result the reading is.
#[derive(Clone, Copy)]
struct Place<'a> {
    path: &'a str,
    name: &'a [String],
    context: &'a [String],
    record: usize,
    depth: usize,
}

impl Locator {
    pub fn find(&self, response: &Value) -> Option<Value> {
        let answer = unfolded(response);
        let found = JsonPath::parse(&self.path).ok()?.query(&answer).first()?;
        match &self.pattern {
            Some(pattern) => Some(Regex::new(pattern).ok()?.captures(found.as_str()?)?.get(1)?.as_str().into()),
            None => Some(found.clone()),
        }
    }
}

pub fn values_in(response: &Value) -> Vec<Found> {
    let (answer, mut harvest) = (unfolded(response), Harvest::default());
    let top = Place { path: "$.result.structuredContent", name: &[], context: &[], record: 0, depth: 0 };
    let structured = &answer["result"]["structuredContent"];
    harvest.read(structured, top);
    for (index, block) in answer["result"]["content"].as_array().into_iter().flatten().enumerate().take(20) {
        if block["text"] != *structured {
            harvest.read(&block["text"], Place { path: &format!("$.result.content[{index}].text"), ..top });
        }
        let (path, name) = (format!("$.result.content[{index}].uri"), ["uri".to_owned()]);
        harvest.read(&block["uri"], Place { path: &path, name: &name, ..top });
    }
    harvest.found
}

pub fn looks_like_path(text: &str) -> bool {
    let has_extension = text.rsplit_once('.').is_some_and(|(stem, extension)| {
        stem.len() > 1 && (2..=5).contains(&extension.len()) && extension.bytes().all(|byte| byte.is_ascii_lowercase())
    });
    !text.contains("://") && !text.contains('@') && (has_extension || text.starts_with('/') || text.contains(":\\"))
}

impl Harvest {
    fn read(&mut self, value: &Value, place: Place<'_>) {
        if self.found.len() >= MOST_VALUES || place.depth > DEEPEST {
            return;
        }
        match value {
            Value::Object(members) => {
                self.records += 1;
                let (record, around) = (self.records, words::subjects(&place.name.join(" ")));
                let context = if around.is_empty() { place.context } else { &around };
                for (key, member) in members.iter().take(MOST_VALUES) {
                    let path = walk::member_path(place.path, key);
                    // In a map the keys are data, and the names of nothing.
                    let is_data = looks_like_id(key) || key.contains([' ', '/']);
                    if is_data {
                        self.add(key.as_str().into(), vec!["id".to_owned()], context.to_vec(), None, record);
                    }
                    let name = if is_data { Vec::new() } else { words::split(key) };
                    self.read(member, Place { path: &path, name: &name, context, record, depth: place.depth + 1 });
                }
            }
            Value::Array(items) => {
                let last_ones = items.len().saturating_sub(ITEMS_AT_EACH_END).max(ITEMS_AT_EACH_END)..items.len();
                for index in (0..items.len().min(ITEMS_AT_EACH_END)).chain(last_ones) {
                    let path = format!("{}[{index}]", place.path);
                    self.read(&items[index], Place { path: &path, depth: place.depth + 1, ..place });
                }
            }
            Value::String(text) if is_prose(text, place.name) => self.read_prose(text, place),
            Value::String(_) | Value::Number(_) => {
                let locator = Locator { path: place.path.to_owned(), pattern: None };
                self.add(value.clone(), place.name.to_vec(), place.context.to_vec(), Some(locator), place.record);
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn read_prose(&mut self, text: &str, place: Place<'_>) {
        let text = &text[..text.floor_char_boundary(MOST_PROSE)];
        let mut add = |found: Match<'_>, body: &str, name: &str, context: &str| {
            if self.found.len() < MOST_VALUES {
                let pattern = pattern_for(&text[..found.start()], found.as_str(), body);
                let locator = Locator { path: place.path.to_owned(), pattern: Some(pattern) };
                let mut name = words::split(name);
                let before: Vec<_> = name.drain(..name.len().saturating_sub(2)).collect();
                let context = words::subjects(&format!("{} {context}", before.join(" ")));
                self.add(found.as_str().into(), name, context, Some(locator), 0);
            }
        };
        let mut previous = ["", ""];
        for word in WORD.find_iter(text) {
            let token = word.as_str();
            let is_numbered = text[..word.start()].ends_with('#') || previous[1].eq_ignore_ascii_case("id");
            if token.contains("://") {
                add(word, TOKEN, "url", "");
            } else if looks_like_path(token) {
                add(word, TOKEN, "path", "");
            } else if looks_like_id(token) || (is_numbered && token.contains(|c: char| c.is_ascii_digit())) {
                let prefix = token.split(['-', '_']).next().filter(|prefix| !looks_like_id(prefix));
                add(word, TOKEN, "id", &format!("{} {}", previous.join(" "), prefix.unwrap_or_default()));
            } else if token.bytes().all(|byte| byte.is_ascii_digit()) && !previous[1].is_empty() {
                add(word, TOKEN, previous[1], previous[0]);
            }
            if LINKS.contains(&token) {
                continue;
            }
            // An id among the words before the next one would make a new name each time.
            previous = [previous[1], if token.bytes().all(|byte| byte.is_ascii_alphabetic()) { token } else { "" }];
        }
        for (regex, body) in [(&LABELLED, TO_SEPARATOR), (&QUOTED, TO_QUOTE), (&LISTED, TO_SEPARATOR)] {
            for found in regex.captures_iter(text).take(MOST_VALUES / 4) {
                if let Some(value) = found.name("value").or(found.name("word")) {
                    add(value, body, found.name("name").map_or("name", |name| name.as_str()), "");
                }
            }
        }
    }

    fn add(&mut self, value: Value, name: Vec<String>, context: Vec<String>, locator: Option<Locator>, record: usize) {
        if value.as_str().is_none_or(|text| (1..=LONGEST_VALUE).contains(&text.len())) {
            self.found.push(Found { value, name, context, locator, record });
        }
    }
}

/// A response as a script sees it, with the JSON in its texts parsed.
fn unfolded(response: &Value) -> Value {
    let mut answer = json!({"result": response["result"]});
    view::unfold(&mut answer);
    answer
}

fn is_prose(text: &str, name: &[String]) -> bool {
    let is_message = name.is_empty() || words::has_any(name, &["result", "message", "text", "content", "output"]);
    text.contains('\n') || (is_message && text.contains(' '))
}

/// The letters with which a server marks the ids of one sort, such as `ord_` in `ord_7f3a`.
pub fn prefix_of(text: &str) -> Option<&str> {
    let letters = text.find(|c: char| !c.is_ascii_alphabetic()).filter(|_| looks_like_id(text))?;
    // Eight letters and a dash may be the start of a UUID.
    let is_prefix = (1..8).contains(&letters) && text[letters..].starts_with(['_', '-']);
    (is_prefix && !text.starts_with(MARK)).then(|| &text[..=letters])
}

fn looks_like_id(token: &str) -> bool {
    let (digits, letters) = (token.contains(|c: char| c.is_ascii_digit()), token.contains(char::is_alphabetic));
    digits && token.len() > 2 && !token.contains(':') && (letters || token.len() > 10)
}

/// Finds a value by its prefix or the words just before it, and by how often those have come up to there.
fn pattern_for(before: &str, value: &str, body: &str) -> String {
    if let Some(prefix) = prefix_of(value) {
        let escaped = regex::escape(prefix);
        return match before.matches(prefix).count() {
            0 => format!("({escaped}{body})"),
            count => format!("(?s)^(?:.*?{escaped}){{{count}}}.*?({escaped}{body})"),
        };
    }
    let lead = lead_of(before);
    let escaped = regex::escape(lead).replace('\n', r"\n");
    match before.matches(lead).count() {
        _ if before.is_empty() => format!("^({body})"),
        1 => format!("{escaped}({body})"),
        count => format!("(?s)^(?:.*?{escaped}){{{count}}}({body})"),
    }
}

/// The last word and what follows it. More could take in an argument that the text repeats.
fn lead_of(before: &str) -> &str {
    let line = before.rfind('\n').map_or(before, |start| &before[start..]);
    let line = &line[line.ceil_char_boundary(line.len().saturating_sub(LONGEST_LEAD))..];
    let up_to_word = line.trim_end_matches(|c: char| !c.is_alphanumeric());
    let word_start = up_to_word.trim_end_matches(char::is_alphanumeric).len();
    // A word with a digit is likely another id, which differs between runs.
    let is_id = up_to_word[word_start..].contains(|c: char| c.is_ascii_digit());
    &line[if is_id { up_to_word.len() } else { word_start }..]
}

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(text: &str) -> Value {
        json!({"result": {"content": [{"type": "text", "text": text}]}})
    }

    #[test]
    fn a_value_in_prose_is_found_again_where_another_run_has_another() {
        for (text, first, second) in [
            ("Registered member @. The card is ready.", "mem_3fa9", "mem_77bc"),
            ("Moved it_1a to it_2b, beside @", "it_3c", "it_4d"),
            ("Your customer number is @.", "1001", "1002"),
            ("Opened ticket #@ for you", "41", "7"),
            ("- **ID:** `a1-x`\n- **ID:** `@`\n", "b2-y", "c3-z"),
            ("[FILE] a.txt\n[FILE] @\n[DIR] notes", "b.txt", "c.md"),
            ("Saved the list '@' as asked", "Weekly shop", "Holiday plans"),
            (r#"{"rooms": [{"id": "a1"}, {"id": "@"}]}"#, "blue", "green"),
        ] {
            let found = values_in(&answer(&text.replace('@', first)));
            let locator = found.iter().find(|found| found.value == first).expect(text).locator.as_ref().unwrap();
            assert_eq!(locator.find(&answer(&text.replace('@', second))), Some(second.into()), "{text}: {locator:?}");
        }
    }

    #[test]
    fn a_huge_result_gives_few_values() {
        let rows: Vec<_> = (0..5000).map(|n| json!({"id": n, "text": "a1 b2 c3\n".repeat(20)})).collect();
        assert!(values_in(&json!({"result": {"structuredContent": {"rows": rows}}})).len() <= 2 * MOST_VALUES);
    }
}
