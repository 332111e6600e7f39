//! The report as a document, for a terminal, Markdown and HTML.

use super::model::{Entry, Report, call_line};
use crate::report::kit::{Block, Document, Role, Text, Tone};
use crate::sys::text::{counted, excerpt, printable, short_list};

/// A page leads with the verdict.
pub fn for_page(report: &Report) -> Document {
    let mut document = Document::new(Text::from("Fuzzing of ").and_code(&report.target));
    document.lead.push(Block::Verdict(Text::from(report.conclusion()).toned(report.verdict().tone())));
    document.lead.extend(report.coverage.blocks());
    document.lead.extend(report.notes.iter().map(|note| Block::Notice("Note", Text::marked(note))));
    document.lead.push(Block::Paragraph(Text::from("To send the same calls: ").and_code(&report.repeat)));
    add_findings(&mut document, report);
    report.coverage.add_table(&mut document);
    document
}

/// In a terminal the verdict comes last, from [`closing_lines`], where it stays in sight.
pub fn for_terminal(report: &Report) -> Document {
    let mut document = Document::new(&report.target);
    add_findings(&mut document, report);
    document
}

pub fn closing_lines(report: &Report) -> String {
    let mut out = format!("\n{}", report.coverage.text());
    for note in &report.notes {
        out += &format!("  note: {}\n", printable(note));
    }
    let style = report.verdict().tone().strong();
    out + &format!("{style}{}{style:#}\n", printable(&report.conclusion()))
}

fn add_findings(document: &mut Document, report: &Report) {
    for entry in report.failures() {
        let finding = &entry.finding;
        document.add(
            Role::Finding(finding.kind.name(), Tone::Bad),
            Text::code(&excerpt(&finding.tool, 80)),
            failure(entry),
        );
    }
    // A server that checks no input gets one of these for each tool, and there is one thing to mend.
    let mut lines = Vec::new();
    for entry in report.warnings() {
        lines.extend(entry.finding.steps.last().map(call_line));
        let message = &entry.finding.message;
        lines.push(format!("  {}", message.split_once(": ").map_or(message.as_str(), |(_, objection)| objection)));
    }
    if !lines.is_empty() {
        let lead = format!("{} accepted input that the schema forbids:", counted(report.warnings().count(), "tool"));
        let blocks = vec![Block::Paragraph(lead.into()), Block::Evidence(lines)];
        document.add(Role::Finding("warn", Tone::Doubt), Text::code("invalid-accepted"), blocks);
    }
}

fn failure(entry: &Entry) -> Vec<Block> {
    let finding = &entry.finding;
    let mut lines = entry.step_lines();
    lines.extend(finding.stderr.iter().map(|line| format!("  | {line}")));
    let mut blocks = vec![Block::Paragraph(Text::from(&finding.message))];
    if !finding.also_in.is_empty() {
        blocks.push(Block::Paragraph(format!("Also in {}.", short_list(finding.also_in.iter())).into()));
    }
    blocks.extend(finding.doubt.map(|doubt| Block::Paragraph(format!("Not confirmed: {doubt}.").into())));
    // Evidence is never wrapped, so the command can be copied.
    lines.extend(entry.script.as_ref().map(|(_, command)| format!("repeat: {command}")));
    blocks.push(Block::Evidence(lines));
    blocks
}
