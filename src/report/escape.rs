//! Keeps outside text as text in Markdown. The HTML templates escape by themselves.

use crate::sys::text::printable;

/// Text for a paragraph, heading or table cell, on one line. No markup, link or HTML survives.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let text = printable(text.trim());
    let is_word = |part: Option<char>| part.is_some_and(char::is_alphanumeric);
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '#' | '$' | '@' => true,
            '_' => !(is_word(before.chars().next_back()) && is_word(after.chars().next())),
            // Addresses turn into links, and a line's first mark into a list.
            ':' => after.starts_with("//"),
            '.' | ')' => {
                before.ends_with("www")
                    || (at < 10 && before.bytes().all(|byte| byte.is_ascii_digit()) && after.starts_with(' '))
            }
            '-' | '+' | '=' => at == 0,
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(if matches!(c, '\n' | '\t') { ' ' } else { c });
    }
    escaped
}

/// As [`markdown`] for a sentence of ours, whose backticks mark code.
pub fn own_markdown(text: &str) -> String {
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.replacen(part.trim(), &markdown(part), 1),
        _ => markdown_cell_code(part),
    };
    text.split('`').enumerate().map(part).collect()
}

/// A code span. In a table cell, use [`markdown_cell_code`].
pub fn markdown_code(text: &str) -> String {
    let text = printable(text).replace('\n', " ");
    let fence = fence(&text, 1);
    let padding = if text.is_empty() || text.starts_with('`') || text.ends_with('`') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

pub fn markdown_cell_code(text: &str) -> String {
    markdown_code(text).replace('|', "\\|")
}

/// A fenced block that its contents cannot close, with a newline after it.
pub fn markdown_block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", printable(text.trim_end()))
}

fn fence(text: &str, least: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest_run + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_becomes_text() {
        assert_eq!(
            markdown("- <b>|[a](http://x)\n# list_rooms _a_ 1.5"),
            r"\- \<b\>\|\[a\](http\://x) \# list_rooms \_a\_ 1.5"
        );
        assert_eq!(own_markdown("use `a_*` or * "), r"use `a_*` or \* ");
        assert_eq!(markdown_cell_code("`a` || b"), r"`` `a` \|\| b ``");
        assert_eq!(markdown_block("json", "```\n\x1b"), "````json\n```\n\\u001b\n````\n");
    }
}
