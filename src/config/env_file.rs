//! A server's file of variables, read as hosts read it. Our own `.env` is more literal.

use std::sync::LazyLock;

use regex::Regex;

/// A name, `=` or `:`, and a value that is in quotes or else ends at a `#`.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?:export[ \t]+)?(?<name>[A-Za-z0-9_.-]+)";
    let value = r#"(?<quoted>"(?:\\"|[^"])*"|'[^']*'|`[^`]*`)|(?<bare>[^#\n]*)"#;
    Regex::new(&format!(r"(?m)^[ \t]*{name}[ \t]*[=:][ \t]*(?:{value})[ \t]*(?:#.*)?$")).expect("the pattern is valid")
});

/// Any other line is passed over.
pub fn parse(text: &str) -> Vec<(String, String)> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut settings = Vec::new();
    for setting in SETTING.captures_iter(&text) {
        let value = match setting.name("quoted").map(|quoted| quoted.as_str().split_at(1)) {
            Some(("\"", rest)) => rest[..rest.len() - 1].replace(r"\n", "\n").replace(r"\r", "\r"),
            Some((_, rest)) => rest[..rest.len() - 1].to_owned(),
            None => setting["bare"].trim().to_owned(),
        };
        settings.push((setting["name"].to_owned(), value));
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_comments_and_line_breaks_are_read_as_hosts_read_them() {
        let text =
            "# no\r\nexport A = a b # c\r\nB: 'x#\\n'\nC=\"1\\n2\" # c\nD=\"3\nE=4\"\nMCP_X\nF=\nG=$A\\n\nH=\"open";
        let expected =
            [("A", "a b"), ("B", r"x#\n"), ("C", "1\n2"), ("D", "3\nE=4"), ("F", ""), ("G", r"$A\n"), ("H", "\"open")];
        assert_eq!(parse(text), expected.map(|(name, value)| (name.to_owned(), value.to_owned())));
    }
}
