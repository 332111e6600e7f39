//! The report for a terminal, with styles that are stripped elsewhere.

use anstyle::{AnsiColor, Style};

use super::{Finding, Report, Step, Verdict, stale_message, status_name};
use crate::rules::Status;

pub(super) const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();

pub fn render(report: &Report, verbose: bool) -> String {
    let mut out = String::new();
    let findings = report.findings();
    let (failures, others): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.is(Status::Fail));
    out.extend(failures.into_iter().map(finding));
    out.extend(report.failed_steps().map(failed_step));
    out.extend(report.stale.iter().map(|known| format!("{RED}stale{RED:#}: {}\n\n", stale_message(known))));
    out.extend(others.into_iter().map(finding));
    if verbose {
        out += &every_check(report);
    }
    out += &format!("{BOLD}{}{BOLD:#}\n", report.target);
    let summary = report.summary();
    let width = summary.iter().map(|(title, _)| title.chars().count()).max().unwrap_or(0);
    out.extend(summary.iter().map(|(title, tally)| format!("  {title:width$}  {tally}\n")));
    out.extend(report.unchecked().iter().map(|note| format!("  {YELLOW}note{YELLOW:#}: {note}\n")));
    let style = match report.verdict() {
        Verdict::Clean => GREEN,
        Verdict::Findings => RED,
        Verdict::Incomplete => YELLOW,
    };
    out += &format!("{style}{}{style:#}\n", report.conclusion());
    if !verbose && report.total().skipped > 0 {
        out += &format!("{DIM}A check is skipped when its trigger was not seen; --verbose gives each reason.{DIM:#}\n");
    }
    out
}

fn finding(finding: &Finding<'_>) -> String {
    let (entry, rule) = (finding.first, finding.first.check.rule);
    let style = if entry.excuse.is_some() { DIM } else { style_of(entry.check.status) };
    let mut out = format!("{style}{}[{}]{style:#}: {}\n", entry.label(), rule.id, entry.check.message);
    out += &format!("  {DIM}{}{DIM:#}\n", finding.extent());
    if let Some(reason) = &entry.excuse {
        return out + &field("reason", reason) + "\n";
    }
    out.extend(entry.evidence.iter().map(|quote| format!("  {quote}\n")));
    out.extend(finding.further_faults().into_iter().map(|message| field("also", message)));
    for (name, value) in
        [("expected", rule.expected), ("fix", rule.fix), ("spec", &rule.link()), ("repeat", &entry.command)]
    {
        out += &field(name, value);
    }
    out + "\n"
}

fn failed_step(step: &Step) -> String {
    let mut out = format!("{RED}fail[{}]{RED:#}: {}\n  --> {}\n", step.title(), step.message, step.place());
    out.extend(step.difference_lines().iter().map(|line| format!("  {line}\n")));
    out + "\n"
}

fn every_check(report: &Report) -> String {
    let line = |status, label: &str, name: &str, message: &str| {
        let style = style_of(status);
        format!("  {style}{label:5}{style:#} {name}{}{message}\n", if message.is_empty() { "" } else { ": " })
    };
    let mut out = String::new();
    for (title, entries) in report.sections() {
        out += &format!("{BOLD}{title}{BOLD:#}\n");
        out.extend(
            entries
                .iter()
                .map(|entry| line(entry.check.status, entry.label(), entry.check.rule.id, &entry.check.message)),
        );
        out.push('\n');
    }
    for (title, steps) in report.sessions() {
        out += &format!("{BOLD}{title}{BOLD:#}\n");
        out.extend(steps.iter().map(|step| line(step.status, status_name(step.status), &step.name, &step.message)));
        out.push('\n');
    }
    out
}

pub(super) fn field(name: &str, value: &str) -> String {
    format!("  {BOLD}{:9}{BOLD:#} {value}\n", format!("{name}:"))
}

fn style_of(status: Status) -> Style {
    match status {
        Status::Fail => RED,
        Status::Warn => YELLOW,
        Status::Pass => GREEN,
        Status::Skip => DIM,
    }
}
