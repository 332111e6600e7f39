//! `.env` files, as sh, cmd and PowerShell users write them.
//!
//! Values are literal: no `$` is expanded and no backslash is an escape, so Windows paths and
//! passwords arrive as typed.

use super::ConfigError;

/// A line that sets none of these may belong to another tool, and is not ours to refuse.
const OUR_NAMES: [&str; 6] = ["MCP_", "ANTHROPIC_", "DATABASE_URL", "SSLKEYLOGFILE", "HOST", "PORT"];
/// A quoted value may span lines, as a certificate does.
const MOST_VALUE_LINES: usize = 1000;

pub fn parse(text: &str) -> Result<Vec<(String, String)>, ConfigError> {
    let mut settings = Vec::new();
    let mut lines = text.lines().flat_map(|line| line.split('\r')).zip(1..);
    while let Some((line, number)) = lines.next() {
        let fault = |what: &str| Err(ConfigError(format!(".env, line {number}: {what}")));
        let line = without_prefix(line.trim_start_matches('\u{feff}').trim());
        let (name, rest) =
            line.split_at(line.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(line.len()));
        let is_ours = OUR_NAMES.iter().any(|ours| name == *ours || (ours.ends_with('_') && name.starts_with(ours)));
        let Some(value) = rest.trim_start().strip_prefix('=') else {
            if is_ours {
                return fault(&format!("expected {name}=VALUE"));
            }
            continue;
        };
        let value = match closing_quote(value.trim_start()) {
            None => without_comment(value).to_owned(),
            Some((quote, inside)) => match inside.split_once(quote) {
                Some((value, after)) if is_end(after) => value.to_owned(),
                _ if is_ours => return fault(&format!("the quotes around the value of {name} do not pair up")),
                Some(_) => continue,
                None => {
                    // A quote that is never closed must not swallow the settings after it.
                    let mut ahead = lines.clone().take(MOST_VALUE_LINES).enumerate();
                    let last = ahead.find_map(|(count, (more, _))| Some((count, more.split_once(quote)?)));
                    let Some((count, (last, _))) = last.filter(|(_, (_, after))| is_end(after)) else { continue };
                    let between: Vec<_> = lines.by_ref().take(count + 1).map(|(more, _)| more).collect();
                    [&[inside], &between[..count], &[last]].concat().join("\n")
                }
            },
        };
        settings.push((name.to_owned(), value));
    }
    Ok(settings)
}

fn without_prefix(line: &str) -> &str {
    let after =
        |prefix: &str| line.split_at_checked(prefix.len()).filter(|(head, _)| head.eq_ignore_ascii_case(prefix));
    let rest = ["export ", "export\t", "set ", "$env:"]
        .into_iter()
        .find_map(after)
        .map_or(line, |(_, rest)| rest.trim_start());
    // cmd's `set "NAME=value"` and `echo "NAME=value" > .env` put the quotes around both.
    rest.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(rest)
}

/// The quote that would close this value, and the text after the opening one. Word processors
/// curl quotes.
fn closing_quote(value: &str) -> Option<(char, &str)> {
    [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')]
        .into_iter()
        .find_map(|(open, close)| Some((close, value.strip_prefix(open)?)))
}

/// Whether nothing but a comment or a `;` follows a closing quote.
fn is_end(after: &str) -> bool {
    without_comment(&format!(" {after}")).trim_matches(';').is_empty()
}

/// A `#` starts a comment only after white space, so `pa#word` is whole.
fn without_comment(value: &str) -> &str {
    let end = [" #", "\t#"].into_iter().filter_map(|mark| value.find(mark)).min();
    value[..end.unwrap_or(value.len())].trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shells_form_gives_the_literal_value() {
        for line in [
            r"MCP_DATA_DIR=C:\nuevo año\pa$x#1",
            r"  export MCP_DATA_DIR = C:\nuevo año\pa$x#1  # here",
            r#"MCP_DATA_DIR="C:\nuevo año\pa$x#1" # here"#,
            r"$Env:MCP_DATA_DIR = 'C:\nuevo año\pa$x#1';",
            r#"SET "MCP_DATA_DIR=C:\nuevo año\pa$x#1""#,
            r#""MCP_DATA_DIR=C:\nuevo año\pa$x#1" "#,
            r"MCP_DATA_DIR=“C:\nuevo año\pa$x#1”",
        ] {
            let settings = parse(&format!("# PORT=1\r\n\r\n{line}\r\n")).unwrap();
            assert_eq!(settings, [("MCP_DATA_DIR".into(), r"C:\nuevo año\pa$x#1".into())], "{line}");
        }
    }

    #[test]
    fn another_tools_lines_do_no_harm() {
        let settings = parse("[section]\nKEY=\"one\nPORT=1\ntwo\"\nPORT= # unset\n").unwrap();
        assert_eq!(settings, [("KEY".into(), "one\nPORT=1\ntwo".into()), ("PORT".into(), String::new())]);
    }

    #[test]
    fn a_broken_setting_of_ours_is_named_without_its_value() {
        let error = |text| parse(text).unwrap_err().to_string();
        assert_eq!(error("\nMCP_AUTH_TOKEN: s3cret"), ".env, line 2: expected MCP_AUTH_TOKEN=VALUE");
        assert_eq!(
            error("MCP_AUTH_TOKEN=\"s3cret"),
            ".env, line 1: the quotes around the value of MCP_AUTH_TOKEN do not pair up"
        );
    }

    #[test]
    fn another_tools_open_quote_hides_no_setting() {
        for text in ["NOTE=\"open\nPORT=1", "NOTE=\"open\nPORT=\"1\""] {
            assert_eq!(parse(text).unwrap(), [("PORT".into(), "1".into())]);
        }
    }
}
