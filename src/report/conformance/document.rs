//! The report as a document, for Markdown and HTML.

use super::entry::Entry;
use super::model::{Finding, Report, Step, stale_message};
use super::sdk_block::SdkBlock;
use super::words::label;
use crate::report::hosts::Look;
use crate::report::kit::{Block, Document, Role, Shape, Table, Text, Tone};
use crate::rules::Status;

const CHECK_COLUMNS: [(&str, Shape); 3] = [("Status", Shape::Word), ("Check", Shape::Prose), ("Note", Shape::Prose)];
const SDK_COLUMNS: [(&str, Shape); 5] = [
    ("Status", Shape::Word),
    ("Check", Shape::Prose),
    ("Finding", Shape::Prose),
    ("Fix", Shape::Prose),
    ("Mended in", Shape::Prose),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// For a comment on a pull request, whose length is limited: no link for each check, and no
    /// evidence for a known failure.
    Brief,
    Full,
}

pub fn build(report: &Report, detail: Detail, verbose: bool) -> Document {
    let mut document = Document::new(Text::from("MCP conformance of ").and_code(&report.target));
    if let Some(sdk) = report.sdk {
        document.subtitle = format!("Built on {sdk}").into();
    }
    document.lead.push(Block::Verdict(Text::from(report.conclusion()).toned(report.tone())));
    document.lead.extend(Some(summary(report)).filter(|table| !table.is_empty()).map(Block::Table));
    if let Some(tools) = &report.tools {
        document.lead.extend(tools.blocks());
    }
    document.lead.extend(report.hosts.blocks());
    for note in report.unchecked() {
        document.lead.push(Block::Notice("Note", Text::marked(note)));
    }
    for step in report.failed_steps() {
        document.add(Role::Finding("fail", Tone::Bad), step.title(), failed_step(step));
    }
    for stale in &report.stale {
        let message = Block::Paragraph(stale_message(stale).into());
        document.add(Role::Finding("stale", Tone::Bad), Text::code(&stale.known.id), vec![message]);
    }
    for found in report.own_findings() {
        add_finding(&mut document, &found, detail, verbose);
    }
    if let Some(block) = SdkBlock::of(report) {
        add_sdk_block(&mut document, &block, verbose);
        for found in block.findings.iter().filter(|_| verbose) {
            add_finding(&mut document, found, detail, verbose);
        }
    }
    report.hosts.add_details(&mut document, Look { verbose, sentence: |words| Text::marked(words) });
    if let Some(tools) = &report.tools {
        tools.add_table(&mut document);
    }
    for (title, entries) in report.sections() {
        let table = Table::new(CHECK_COLUMNS, entries.iter().map(|entry| check_row(entry, detail)));
        document.add(Role::Folded, format!("Every check of {title}"), vec![Block::Table(table)]);
    }
    for (title, steps) in report.sessions() {
        let row = |step: &Step| [tag(label(step.status)), Text::from(&step.name), Text::from(&step.message)];
        let table = Table::new(CHECK_COLUMNS, steps.iter().map(row));
        document.add(Role::Folded, format!("Every step of {title}"), vec![Block::Table(table)]);
    }
    document
}

fn summary(report: &Report) -> Table {
    let mut columns = ["", "Passed", "Failed", "Warned", "Known", "Skipped"].map(|heading| (heading, Shape::Number));
    columns[0].1 = Shape::Prose;
    let mut rows = Vec::new();
    for (title, tally) in report.summary() {
        let counts = [tally.passed, tally.failed, tally.warned, tally.known, tally.skipped];
        let [passed, failed, warned, known, skipped] = counts.map(|count| count.to_string());
        rows.push([title, passed, failed, warned, known, skipped].map(Text::from));
    }
    Table::new(columns, rows)
}

/// It has the label of its worst finding, so that a failure in it shows.
fn add_sdk_block(document: &mut Document, block: &SdkBlock<'_>, verbose: bool) {
    let row = |found: &Finding<'_>| {
        let check = &found.first.check;
        let id = Text::code(check.rule.id).linked(&found.first.link());
        let fix = if found.is(Status::Fail) { check.rule.fix } else { "" };
        let mended_in = block.mended_in(found).unwrap_or_default();
        [tag(found.first.label()), id, Text::marked(&check.message), Text::marked(fix), mended_in.into()]
    };
    let table = Table::new(SDK_COLUMNS, block.findings.iter().map(row)).without_empty_columns();
    let hint = if verbose { "" } else { " `--verbose` shows them in full." };
    let blocks = vec![Block::prose(format!("{}.{hint}", block.lead())), Block::Table(table)];
    let (label, tone) = block.findings[0].first.label();
    document.add(Role::Finding(label, tone), format!("From {}", block.sdk), blocks);
}

fn add_finding(document: &mut Document, found: &Finding<'_>, detail: Detail, verbose: bool) {
    let (label, tone) = found.first.label();
    document.add(Role::Finding(label, tone), Text::code(found.first.check.rule.id), finding(found, detail, verbose));
}

fn failed_step(step: &Step) -> Vec<Block> {
    let mut blocks = vec![Block::Paragraph(Text::from(&step.message).and(" (").and_code(&step.place()).and(")"))];
    if !step.differences.is_empty() {
        blocks.push(Block::Evidence(step.difference_lines()));
    }
    blocks
}

fn finding(finding: &Finding<'_>, detail: Detail, verbose: bool) -> Vec<Block> {
    let (entry, rule) = (finding.first, finding.first.check.rule);
    let mut blocks =
        vec![Block::Paragraph(Text::marked(&entry.check.message).and(&format!(" ({})", finding.extent())))];
    let [expected_name, link_name] =
        [rule.expected_name(), rule.link_name()].map(|name| name[..1].to_uppercase() + &name[1..]);
    let mut facts = Vec::from_iter(entry.known.as_ref().map(|reason| ("Reason", Text::from(reason))));
    if entry.known.is_none() || detail == Detail::Full {
        let quotes: Vec<_> = entry.evidence.iter().map(ToString::to_string).collect();
        blocks.extend((!quotes.is_empty()).then_some(Block::Evidence(quotes)));
        facts.extend(finding.further_faults(verbose).into_iter().map(|message| ("Also", Text::marked(message))));
        facts.extend([
            (expected_name.as_str(), Text::marked(rule.expected)),
            ("Fix", Text::marked(rule.fix)),
            (link_name.as_str(), Text::from(entry.link()).linked(&entry.link())),
            ("Repeat", Text::code(&entry.command)),
        ]);
    }
    blocks.push(Block::Facts(facts.into_iter().map(|(name, value)| (name.into(), value)).collect()));
    blocks
}

fn check_row(entry: &Entry, detail: Detail) -> [Text; 3] {
    let id = Text::code(entry.check.rule.id);
    let id = if detail == Detail::Full { id.linked(&entry.link()) } else { id };
    [tag(entry.label()), id, Text::marked(&entry.check.message)]
}

fn tag((label, tone): (&str, Tone)) -> Text {
    Text::from(label).toned(tone)
}
