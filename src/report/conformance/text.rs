//! The report for a terminal. Like a compiler's, it ends with the verdict, where the reader's eye is.

use itertools::Itertools;

use super::model::{Finding, Report, Step, stale_message};
use super::sdk_block::SdkBlock;
use super::words::label;
use crate::report::hosts::Look;
use crate::report::kit::style::{BOLD, DIM, GREEN, RED, YELLOW};
use crate::report::kit::{Document, Tone, terminal};
use crate::rules::Status;

const FAILED: anstyle::Style = RED.bold();
const NOTED: anstyle::Style = YELLOW.bold();

pub fn render(report: &Report, verbose: bool) -> String {
    let mut out = String::new();
    let findings = report.own_findings();
    let (failures, others): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.is(Status::Fail));
    out.extend(failures.into_iter().map(|found| finding(found, verbose)));
    out.extend(report.failed_steps().map(failed_step));
    out.extend(report.stale.iter().map(|stale| format!("{FAILED}stale{FAILED:#}: {}\n\n", stale_message(stale))));
    out.extend(others.into_iter().map(|found| finding(found, verbose)));
    if let Some(block) = SdkBlock::of(report) {
        out += &sdk_block(&block, verbose);
    }
    out += &about_hosts(report, verbose);
    if verbose {
        out += &every_check(report);
    }
    let built_on = report.sdk.map(|sdk| format!(" (built on {sdk})")).unwrap_or_default();
    out += &format!("{BOLD}{}{BOLD:#}{built_on}\n", report.target);
    let summary = report.summary();
    let width = summary.iter().map(|(title, _)| title.chars().count()).max().unwrap_or(0);
    out.extend(summary.iter().map(|(title, tally)| format!("  {title:width$}  {tally}\n")));
    if let Some(tools) = &report.tools {
        out += &tools.text();
    }
    out += &report.hosts.text();
    out.extend(report.unchecked().iter().map(|note| format!("  {NOTED}note{NOTED:#}: {note}\n")));
    let style = report.tone().strong();
    out += &format!("{style}{}{style:#}\n", report.conclusion());
    if !verbose && report.total().skipped > 0 {
        out += &format!("{DIM}A check is skipped when its trigger was not seen; --verbose gives each reason.{DIM:#}\n");
    }
    out
}

fn about_hosts(report: &Report, verbose: bool) -> String {
    let mut document = Document::default();
    report.hosts.add_details(&mut document, Look { verbose, sentence: |words| words.into() });
    if document.sections.is_empty() {
        String::new()
    } else {
        terminal::sections(&document).trim_start().to_owned() + "\n"
    }
}

/// A failure gets its message and its fix, since it is worth working around. The rest are only named.
fn sdk_block(block: &SdkBlock<'_>, verbose: bool) -> String {
    let hint = if verbose { "" } else { "; --verbose shows them in full" };
    let mut out = format!("{BOLD}From {}{BOLD:#}: {}{hint}\n", block.sdk, block.lead());
    let mended = |found| match block.mended_in(found) {
        Some(release) => format!(" {GREEN}(mended in {release}){GREEN:#}"),
        None => String::new(),
    };
    let (failures, others): (Vec<_>, Vec<_>) = block.findings.iter().partition(|found| found.is(Status::Fail));
    for found in failures {
        out += &format!("  {}{}\n  {}", headline(found), mended(found), field("fix", found.first.check.rule.fix));
    }
    let kind = |found: &Finding<'_>| (found.first.label().0, found.mended_in());
    for first in others.iter().unique_by(|found| kind(found)) {
        let mut ids = others.iter().filter(|found| kind(found) == kind(first)).map(|found| found.first.check.rule.id);
        let (label, tone) = first.first.label();
        let style = tone.strong();
        out += &format!("  {style}{label}{style:#}{}: {}\n", mended(first), ids.join(", "));
    }
    out.push('\n');
    if verbose {
        out.extend(block.findings.iter().map(|found| finding(found, verbose)));
    }
    out
}

fn headline(finding: &Finding<'_>) -> String {
    let (check, (label, tone)) = (&finding.first.check, finding.first.label());
    let style = tone.strong();
    format!("{style}{label}[{}]{style:#}: {}", check.rule.id, check.message)
}

fn finding(finding: &Finding<'_>, verbose: bool) -> String {
    let (entry, rule) = (finding.first, finding.first.check.rule);
    let mut out = headline(finding) + "\n";
    out += &format!("  {DIM}{}{DIM:#}\n", finding.extent());
    if let Some(reason) = &entry.known {
        return out + &field("reason", reason) + "\n";
    }
    out.extend(entry.evidence.iter().map(|quote| format!("  {quote}\n")));
    out.extend(finding.further_faults(verbose).iter().map(|message| field("also", message)));
    out += &field(rule.expected_name(), rule.expected);
    out += &field("fix", rule.fix);
    out += &field(rule.link_name(), &entry.link());
    out += &field("repeat", &entry.command);
    out + "\n"
}

fn failed_step(step: &Step) -> String {
    let mut out = format!("{FAILED}fail[{}]{FAILED:#}: {}\n  --> {}\n", step.title(), step.message, step.place());
    out.extend(step.difference_lines().iter().map(|line| format!("  {line}\n")));
    out + "\n"
}

fn every_check(report: &Report) -> String {
    let mut out = String::new();
    for (title, entries) in report.sections() {
        out += &format!("{BOLD}{title}{BOLD:#}\n");
        for entry in entries {
            // A known failure keeps the colour of a failure here.
            let (word, tone) = (entry.label().0, label(entry.check.status).1);
            out += &check_line((word, tone), entry.check.rule.id, &entry.check.message);
        }
        out.push('\n');
    }
    for (title, steps) in report.sessions() {
        out += &format!("{BOLD}{title}{BOLD:#}\n");
        out.extend(steps.iter().map(|step| check_line(label(step.status), &step.name, &step.message)));
        out.push('\n');
    }
    out
}

fn check_line((label, tone): (&str, Tone), name: &str, message: &str) -> String {
    let (style, colon) = (tone.strong(), if message.is_empty() { "" } else { ": " });
    format!("  {style}{label:5}{style:#} {name}{colon}{message}\n")
}

pub fn field(name: &str, value: &str) -> String {
    format!("  {BOLD}{:9}{BOLD:#} {value}\n", format!("{name}:"))
}
