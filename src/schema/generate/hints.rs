//! The values that a description or a refusal spells out.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::reserved;

const MOST_HINTS: usize = 12;
const MOST_READ: usize = 2000;
const LONGEST_HINT: usize = 80;

/// What a kind of document is called, and the extension of its files.
const DOCUMENTS: [(&[&str], &str); 8] = [
    (&["excel", "workbook", "worksheet", "spreadsheet"], ".xlsx"),
    (&["word document", "docx"], ".docx"),
    (&["powerpoint", "presentation"], ".pptx"),
    (&["pdf"], ".pdf"),
    (&["csv"], ".csv"),
    (&["markdown"], ".md"),
    (&["image", "picture"], ".png"),
    (&["sqlite"], ".db"),
];

static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| compiled(r#"(?:^|[^A-Za-z0-9])(?:'([^'\n]+)'|"([^"\n]+)"|`([^`\n]+)`)"#));
/// What follows the words that announce examples or the allowed values.
static LISTED: LazyLock<Regex> = LazyLock::new(|| {
    compiled(concat!(
        r"(?i-u:\be\.g\.|\bsuch as\b|\bfor example\b|\bexamples?:|\bone of\b|\beither\b|\bdid you mean\b|\bpor ejemplo\b",
        r"|\b(?:must|should|can) be\b|\b(?:valid|allowed|available|supported|accepted|expected|options|choose)[a-z ]{0,24}",
        r"(?::|\bare\b|\bfrom\b))[ :,\n]*([^\n]+(?:\n *[-*] [^\n]+)*)"
    ))
});
/// A list of words in brackets or after a colon.
static ENUMERATED: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"[(:] ?([A-Za-z0-9_-]+(?:(?:, or |, | or | ?[|/] ?)[A-Za-z0-9_-]+)+)"));
/// Words in a sentence, as in "a task, note or event".
static IN_A_ROW: LazyLock<Regex> = LazyLock::new(|| compiled(r"[a-z_-]+(?:,\s+[a-z_-]+)+,?\s+(?:or|and) [a-z_-]+"));
static EXTENSION: LazyLock<Regex> = LazyLock::new(|| compiled(r#"(?:^|[ *('"`/])(\.[a-z][a-z0-9]{1,4})(?-u:\b)"#));

/// In the order in which they are written, the listed ones first.
pub fn values_in(text: &str) -> Vec<String> {
    if text.is_empty() {
        return Vec::new();
    }
    let text = &text[..text.floor_char_boundary(MOST_READ)];
    let mut values = Vec::new();
    for list in LISTED.captures_iter(text).chain(ENUMERATED.captures_iter(text)) {
        let quoted = quoted_in(&list[1]);
        values.extend(if quoted.is_empty() { entries_of(&list[1]) } else { quoted });
    }
    values.extend(quoted_in(text));
    values.retain(|value| (1..=LONGEST_HINT).contains(&value.len()));
    values.iter().map(|value| reserved::redirected(value)).unique().take(MOST_HINTS).collect()
}

/// What a tool's own description offers for an argument that picks one of a few.
pub fn choices_in(text: &str) -> Vec<String> {
    let rows = IN_A_ROW.find_iter(&text[..text.floor_char_boundary(MOST_READ)]);
    let words = rows.flat_map(|row| entries_of(&row.as_str().split_whitespace().join(" ")));
    values_in(text).into_iter().chain(words.filter(|word| !word.is_empty())).unique().take(MOST_HINTS).collect()
}

/// The file extensions that a text names or implies, each with its dot.
pub fn extensions_in(text: &str) -> Vec<String> {
    let text = text[..text.floor_char_boundary(MOST_READ)].to_lowercase();
    let named = EXTENSION.captures_iter(&text).map(|found| found[1].to_owned());
    let implied = DOCUMENTS.iter().filter(|(names, _)| names.iter().any(|name| text.contains(name)));
    named.chain(implied.map(|(_, extension)| (*extension).to_owned())).unique().take(3).collect()
}

/// What a docstring says of one parameter, on a line such as `name (str): words`.
pub fn line_about<'a>(name: &str, docstring: &'a str) -> Option<&'a str> {
    docstring.lines().take(200).find_map(|line| {
        let line = line.trim_start_matches([' ', '\t', '-', '*', '`']);
        let rest = line.strip_prefix(":param ").unwrap_or(line).strip_prefix(name)?.trim_start_matches(['*', '`']);
        [":", " (", " - "].iter().any(|mark| rest.starts_with(mark)).then_some(rest)
    })
}

fn quoted_in(text: &str) -> Vec<String> {
    let groups = QUOTED.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    groups.map(|group| group.as_str().to_owned()).collect()
}

fn entries_of(list: &str) -> Vec<String> {
    let sentence = list.split([')', ']', ';']).next().and_then(|list| list.split(". ").next()).unwrap_or(list);
    let separated = sentence.replace(" or ", ",").replace(" and ", ",");
    let entries = separated.split([',', '|', '\n']).map(|entry| entry.rsplit(": ").next().unwrap_or(entry));
    let trimmed = entries.map(|entry| entry.trim_matches([' ', '[', '(', '{', '}', '*', '?']).trim_end_matches('.'));
    let bare = trimmed.map(|entry| entry.strip_prefix("- ").unwrap_or(entry));
    // More words than this are a remark, and no value.
    bare.filter(|entry| entry.split(' ').count() <= 2).map(str::to_owned).collect()
}

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn examples_and_lists_are_found_however_they_are_worded() {
        for (text, values) in [
            ("The user's zone (e.g., 'Europe/Madrid', \"UTC\").", &["Europe/Madrid", "UTC"][..]),
            ("An id such as RES-0001. It is given out when booking.", &["RES-0001"]),
            ("Unknown unit. Must be one of: metres, feet or furlongs", &["metres", "feet", "furlongs"]),
            ("No such shelf. Available shelves:\n- north\n- south", &["north", "south"]),
            ("Chart type (line, bar, pie)", &["line", "bar", "pie"]),
            ("A page, e.g. https://github.com/a", &["https://mcp-lab.invalid/a"]),
            ("It's the author's name", &[]),
        ] {
            assert_eq!(values_in(text), values, "{text}");
        }
    }

    #[test]
    fn a_sentence_may_list_the_choices() {
        assert_eq!(choices_in("Make a new task, note,\n   or event for today."), ["task", "note", "event"]);
    }

    #[test]
    fn an_extension_is_named_or_implied() {
        assert_eq!(extensions_in("Path to the Excel file; it must end in .xlsm"), [".xlsm", ".xlsx"]);
        assert_eq!(line_about("day", "Books.\n  days: no\n  day (str): a date"), Some(" (str): a date"));
    }
}
