//! A report that is plain text, shown as it is in an HTML or Markdown file.

use askama::filters::{Html, escape};

pub const HTML_START: &str = r#"<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>mcp-lab</title>
<style>:root { color-scheme: light dark; } pre { white-space: pre-wrap; overflow-wrap: anywhere; }</style>
</head>
<body>
<pre>
"#;
pub const HTML_END: &str = "</pre>\n</body>\n</html>\n";

pub fn html(text: &str) -> String {
    let Ok(escaped) = escape(text, Html);
    escaped.to_string()
}

/// An indented block, which unlike a fenced one can be written before all its lines are known.
pub fn markdown(lines: &str) -> String {
    lines.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("    {line}\n") }).collect()
}
