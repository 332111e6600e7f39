//! The report for a CI system. It fails exactly when the exit status does.

use std::path::Path;
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::entry::Entry;
use super::model::{Report, Step, Verdict, stale_message};
use crate::report::hosts::Outlook;
use crate::report::kit::Place;
use crate::report::kit::escape::xml;
use crate::report::tools::Coverage;
use crate::rules::Status;

/// Paths are given from `root`.
pub fn render(report: &Report, root: &Path) -> String {
    let began = report.began.to_string().parse().ok();
    let mut document = quick_junit::Report::new(xml(&report.target));
    let mut add = |title: &str, cases: Vec<TestCase>| {
        if !cases.is_empty() {
            let mut suite = TestSuite::new(xml(title));
            suite.timestamp = began;
            suite.set_time(cases.iter().filter_map(|case| case.time).sum());
            for mut case in cases {
                case.set_classname(xml(title)).time.get_or_insert_default();
                suite.add_test_case(case);
            }
            document.add_test_suite(suite);
        }
    };
    for (title, entries) in report.sections() {
        add(&title, entries.iter().map(|entry| timed(check(entry, report), entry.elapsed)).collect());
    }
    for (title, steps) in report.sessions() {
        add(&title, steps.iter().map(|one| timed(step(one, root), one.elapsed)).collect());
    }
    add("tools", report.tools.iter().map(coverage).collect());
    add("hosts", Vec::from_iter(predictions(&report.hosts)));
    let stale = report.stale.iter().map(|stale| case(&stale.known.id, Status::Fail, &stale_message(stale), ""));
    add("baseline", stale.collect());
    add("unchecked", report.unchecked().into_iter().map(|note| case(note, Status::Skip, note, "")).collect());
    if report.verdict() == Verdict::Incomplete {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(xml(&report.conclusion()));
        add("run", vec![TestCase::new("complete", status)]);
    }
    let of_suites = document.test_suites.iter().filter_map(|suite| suite.time).sum();
    document.timestamp = began;
    document.set_time(report.elapsed.unwrap_or(of_suites));
    document.to_string().expect("writing to memory cannot fail")
}

fn check(entry: &Entry, report: &Report) -> TestCase {
    let (check, rule) = (&entry.check, entry.check.rule);
    let whose = whose(entry, report);
    if let Some(reason) = &entry.known {
        return case(rule.id, Status::Skip, &format!("known: {reason}{whose}"), "");
    }
    let mut details: String = entry.evidence.iter().map(|quote| format!("{quote}\n")).collect();
    details += &format!("{}: {}\nfix: {}\n", rule.expected_name(), rule.expected, rule.fix);
    details += &format!("{}: {}\nrepeat: {}", rule.link_name(), entry.link(), entry.command);
    let status = if report.fail_on.covers(check.status) { Status::Fail } else { check.status };
    case(rule.id, status, &format!("{}{whose}", check.message), &details)
}

/// What to add to the message of a finding that is the SDK's.
fn whose(entry: &Entry, report: &Report) -> String {
    let Some(sdk) = report.sdk.filter(|_| entry.is_from_sdk()) else { return String::new() };
    match entry.mended_in() {
        Some(release) => format!(" (from {sdk}, mended in {release})"),
        None => format!(" (from {sdk})"),
    }
}

/// It has one name in every run, so that a CI system can follow it. What ran is in its output.
fn coverage(tools: &Coverage) -> TestCase {
    let mut case = TestCase::new("coverage", TestCaseStatus::success());
    let rest = tools.rest.as_ref().map(|command| format!("\nto call the rest: {command}")).unwrap_or_default();
    case.set_system_out(xml(&(tools.summary() + &rest)));
    case
}

/// What a host loses fails only if that host was asked for, and then it has a suite of its own.
fn predictions(hosts: &Outlook) -> Option<TestCase> {
    let lines: Vec<_> = hosts.lines().into_iter().map(|(subject, rest)| subject + &rest).collect();
    let mut case = TestCase::new("predictions", TestCaseStatus::success());
    case.set_system_out(xml(&lines.join("\n")));
    (!lines.is_empty()).then_some(case)
}

fn step(step: &Step, root: &Path) -> TestCase {
    let details = format!("{}\n{}", step.place(), step.difference_lines().join("\n"));
    let mut case = case(&step.name, step.status, &step.message, &details);
    let file = Place::new(&step.file, None).path_from(root).unwrap_or_else(|| step.file.clone());
    case.extra.insert("file".into(), xml(&file).into());
    case.extra.extend(step.line.map(|line| ("line".into(), line.to_string().into())));
    case
}

fn timed(mut case: TestCase, elapsed: Duration) -> TestCase {
    case.set_time(elapsed);
    case
}

fn case(name: &str, status: Status, message: &str, details: &str) -> TestCase {
    let mut outcome = match status {
        Status::Pass | Status::Warn => TestCaseStatus::success(),
        Status::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Skip => TestCaseStatus::skipped(),
    };
    outcome.set_message(xml(message));
    if status == Status::Fail {
        outcome.set_description(xml(details));
    }
    let mut case = TestCase::new(xml(name), outcome);
    if status == Status::Warn {
        case.set_system_out(xml(&format!("warning: {message}\n{details}")));
    }
    case
}
