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
