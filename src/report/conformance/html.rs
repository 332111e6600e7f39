//! The report as one page that needs no other file and runs no script.

use askama::Template;

use super::{Report, Verdict};

#[derive(Template)]
#[template(path = "conformance/report.html")]
struct Page<'a> {
    report: &'a Report,
    tone: &'static str,
}

pub fn render(report: &Report) -> String {
    let tone = match report.verdict() {
        Verdict::Clean => "pass",
        Verdict::Findings => "fail",
        Verdict::Incomplete => "warn",
    };
    Page { report, tone }.to_string() + "\n"
}

/// Escaped text, with what stands between backticks as code.
fn prose(text: impl AsRef<str>) -> String {
    let escaped =
        askama::filters::escape(text.as_ref(), askama::filters::Html).map(|it| it.to_string()).unwrap_or_default();
    if escaped.matches('`').count() % 2 == 1 {
        return escaped;
    }
    let span =
        |(number, part): (usize, &str)| if number % 2 == 1 { format!("<code>{part}</code>") } else { part.into() };
    escaped.split('`').enumerate().map(span).collect()
}
