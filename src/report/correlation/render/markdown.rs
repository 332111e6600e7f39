//! Markdown as GitHub reads it, with Mermaid diagrams.

use crate::report::correlation::Lang;
use crate::report::correlation::Phase;
use crate::report::correlation::document::{Arrow, Block, Document, Sequence, Shape, Table, Tone, Waterfall, runs};
use crate::report::escape;

pub fn markdown(document: &Document) -> String {
    let mut parts = vec![format!("# {}\n", document.title)];
    parts.extend((!document.subtitle.is_empty()).then(|| inline(&document.subtitle) + "\n"));
    for section in &document.sections {
        parts.push(format!("## {}\n", section.heading));
        parts.extend(section.blocks.iter().map(|block| self::block(block, document.lang)));
    }
    parts.join("\n")
}

fn block(block: &Block, lang: Lang) -> String {
    match block {
        Block::Paragraph(text) => inline(text) + "\n",
        Block::Warning(text) => format!("> **{}** {}\n", lang.pick("Warning:", "Aviso:"), inline(text)),
        Block::List(items) => items.iter().map(|item| format!("- {}\n", inline(item))).collect(),
        Block::Facts(rows) => {
            rows.iter().map(|(name, value)| format!("- **{}:** {}\n", inline(name), inline(value))).collect()
        }
        Block::Table(table) => self::table(table),
        Block::Sequence(diagram) => format!("{}\n{}\n", sequence(diagram, lang), inline(&diagram.caption)),
        Block::Waterfall(chart) => format!("{}\n{}\n", waterfall(chart, lang), inline(&chart.caption)),
        Block::Listing(caption, json) => format!("{}\n\n{}", inline(caption), escape::markdown_block("json", json)),
    }
}

fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = |shape| if shape == Shape::Number { "--:" } else { "---" }.to_owned();
    let mut out = line(table.columns.iter().map(|column| inline(column.heading)).collect());
    out += &line(table.columns.iter().map(|column| rule(column.shape)).collect());
    for row in &table.rows {
        out += &line(row.iter().map(|cell| marked_up(&cell.text, escape::markdown_cell_code)).collect());
    }
    out
}

fn inline(text: &str) -> String {
    marked_up(text, escape::markdown_code)
}

fn marked_up(text: &str, code: fn(&str) -> String) -> String {
    let mut out = String::new();
    for (run, is_code) in runs(text) {
        if is_code {
            out += &code(run);
            continue;
        }
        // Escaping drops outer spaces, and takes a run for the start of a line.
        let words = run.trim_start_matches([' ', '.', ')']);
        out += &run[..run.len() - words.len()];
        out += &escape::markdown(words);
        out += if words.ends_with(' ') { " " } else { "" };
    }
    out
}

fn sequence(diagram: &Sequence, lang: Lang) -> String {
    let mut out = format!(
        "sequenceDiagram\n    participant C as {}\n    participant S as {}\n",
        label(&diagram.client),
        label(&diagram.server)
    );
    for step in &diagram.steps {
        let line = if step.tone == Tone::Faint { "-->>" } else { "->>" };
        let start = match step.arrow {
            Arrow::ToServer => format!("C{line}S"),
            Arrow::ToClient => format!("S{line}C"),
            Arrow::Both => "Note over C,S".to_owned(),
        };
        out += &format!(
            "    {start}: {} ({} {})\n",
            step.label.split(": ").map(label).collect::<Vec<_>>().join(": "),
            lang.pick("frame", "trama"),
            step.frame
        );
    }
    escape::markdown_block("mermaid", &out)
}

/// Mermaid counts whole milliseconds, so shorter phases are left out.
fn waterfall(chart: &Waterfall, lang: Lang) -> String {
    let length = chart.calls.iter().map(|call| call.end).fold(0.0, f64::max);
    let axis = if length < 60_000.0 { "%S.%L s" } else { "%M:%S" };
    // The calls' names would otherwise run into their bars.
    let mut out = String::from("---\nconfig:\n  gantt:\n    leftPadding: 260\n---\n");
    out += &format!("gantt\n    dateFormat x\n    axisFormat {axis}\n    todayMarker off\n");
    for call in &chart.calls {
        // A Gantt chart has no escapes, so whatever could be syntax is dropped.
        let name: String = call.label.chars().filter(|&c| c.is_alphanumeric() || " /_-.".contains(c)).collect();
        out += &format!("    section {name}\n");
        let longest = call.phases.iter().map(|(_, start, end)| end - start).fold(0.0, f64::max);
        for &(phase, start, end) in call.phases.iter().filter(|(_, start, end)| end - start >= longest.min(1.0)) {
            let tag = if phase == Phase::Waiting { "active, " } else { "" };
            let (from, to) = (start.round(), end.round().max(start.round() + 1.0));
            out += &format!("    {} {:.1} ms :{tag}{from}, {to}\n", phase.name(lang), end - start);
        }
    }
    escape::markdown_block("mermaid", &out)
}

/// Whatever could be Mermaid's syntax, or HTML, is written as a character code.
fn label(text: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || " /_-.,()+?".contains(c);
    text.chars().map(|c| if is_safe(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}
