//! Keeps outside text as text in each format. None of them is given a character that could steer a terminal.

use serde_json::Value;

use crate::sys::text::printable;

/// Indented JSON with a final newline.
pub fn json(value: &Value) -> String {
    printable(&format!("{value:#}\n")).into_owned()
}

/// For an XML writer, which escapes markup but lets through two characters that XML forbids.
pub fn xml(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// For the content of an element, or an attribute in double quotes.
pub(super) fn html(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Words in which no markup, link or HTML survives.
pub(super) fn markdown(words: &str, starts_line: bool) -> String {
    let words = printable(if starts_line { words.trim_start() } else { words }).replace(['\n', '\t'], " ");
    let is_word = |neighbour: Option<char>| neighbour.is_some_and(char::is_alphanumeric);
    let mut escaped = String::with_capacity(words.len());
    for (at, c) in words.char_indices() {
        let (before, after) = (&words[..at], &words[at + c.len_utf8()..]);
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '#' | '$' | '@' => true,
            '_' => !(is_word(before.chars().next_back()) && is_word(after.chars().next())),
            // An address would turn into a link.
            ':' => after.starts_with("//"),
            '.' if before.ends_with("www") => true,
            // A mark or a number at the start of a line would begin a list.
            '-' | '+' | '=' => starts_line && at == 0,
            '.' | ')' if starts_line && (1..10).contains(&at) => {
                before.bytes().all(|byte| byte.is_ascii_digit()) && (after.is_empty() || after.starts_with(' '))
            }
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// A code span that its contents cannot close.
pub(super) fn markdown_code(code: &str) -> String {
    let fence = fence(code, 1);
    let padding = if code.starts_with('`') || code.ends_with('`') { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", printable(code).replace('\n', " "))
}

/// A fenced block that its contents cannot close, with a newline after it.
pub(super) fn markdown_block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", printable(text.trim_end()))
}

/// Whatever could be Mermaid's syntax, or HTML, is written as a character code.
pub(super) fn mermaid(text: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || " /_-.,()+?".contains(c);
    text.chars().map(|c| if is_safe(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}

fn fence(text: &str, least: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest_run + 1))
}
