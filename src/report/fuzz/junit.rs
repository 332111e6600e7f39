//! The report for a CI system: a test for each tool. It fails exactly when the exit status does.

use itertools::Itertools;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::model::{Entry, Report, Verdict};
use crate::mcp::ToolUse;
use crate::report::kit::escape::xml;

const SUITE: &str = "fuzz";

pub fn render(report: &Report) -> String {
    let mut suite = TestSuite::new(SUITE);
    let began = report.began.to_string().parse().ok();
    suite.timestamp = began;
    suite.set_time(report.elapsed);
    suite.set_system_out(xml(&[report.coverage.summary(), report.conclusion()].join("\n")));
    let mut cases = Vec::from_iter(report.coverage.tools.iter().map(|tool| case(tool, report)));
    if report.verdict() == Verdict::Incomplete {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(xml(&report.conclusion()));
        cases.push(TestCase::new("complete", status));
    }
    for mut case in cases {
        case.set_classname(SUITE).time.get_or_insert_default();
        suite.add_test_case(case);
    }
    let mut document = quick_junit::Report::new(xml(&report.target));
    document.timestamp = began;
    document.set_time(report.elapsed).add_test_suite(suite);
    document.to_string().expect("writing to memory cannot fail")
}

fn case(tool: &ToolUse, report: &Report) -> TestCase {
    let is_about = |entry: &&Entry| entry.finding.tool == tool.name || entry.finding.also_in.contains(&tool.name);
    let failures: Vec<_> = report.failures().filter(is_about).collect();
    let mut status = TestCaseStatus::success();
    if let Some(first) = failures.first() {
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type(first.finding.kind.name()).set_message(xml(&first.finding.message));
        status.set_description(xml(&failures.into_iter().map(details).join("\n\n")));
    } else if tool.succeeded == 0 {
        status = TestCaseStatus::skipped();
        status.set_message(xml(tool.not_called.as_deref().unwrap_or("it refused every call")));
    }
    let mut case = TestCase::new(xml(&tool.name), status);
    case.set_time(tool.spent);
    let warnings = report.warnings().filter(is_about).map(details).join("\n\n");
    if !warnings.is_empty() {
        case.set_system_out(xml(&format!("warning: {warnings}")));
    }
    case
}

fn details(entry: &Entry) -> String {
    let heading = format!("{}: {}", entry.finding.kind.name(), entry.finding.message);
    let repeat = entry.script.as_ref().map(|(_, command)| format!("repeat: {command}"));
    [heading].into_iter().chain(entry.step_lines()).chain(entry.finding.stderr.clone()).chain(repeat).join("\n")
}
