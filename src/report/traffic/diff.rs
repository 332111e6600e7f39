//! The difference between two transcripts: as terminal text, as a document and as JSON.

use serde_json::{Value, json};

use crate::diff::{ChangedAnswer, Diff, LoneCall, ToolChange};
use crate::report::kit::style::{BOLD, DIM, GREEN, RED, YELLOW};
use crate::report::kit::{Block, Document, Role, Shape, Table, Text, Tone};
use crate::sys::text::excerpt;

/// How many lines one list shows in a terminal. The other forms have them all.
const MOST_SHOWN: usize = 20;

pub fn to_text(diff: &Diff) -> String {
    let mut out = String::new();
    for (heading, tone, changes) in tool_changes(diff) {
        let style = tone.style();
        out += &format!("{BOLD}{style}{heading}{style:#}\n");
        for change in changes {
            out += &format!("  {BOLD}{}{BOLD:#}: {}\n", excerpt(&change.tool, 80), excerpt(&change.change, 400));
        }
        out.push('\n');
    }
    if !diff.changed_answers.is_empty() {
        let answers: String = diff.changed_answers.iter().map(answer_lines).collect();
        out += &format!("{BOLD}{YELLOW}Changed answers{YELLOW:#}\n{answers}\n");
    }
    for (heading, calls) in lone_calls(diff) {
        out += &format!("{BOLD}{heading}{BOLD:#}\n");
        for call in calls.iter().take(MOST_SHOWN) {
            out += &format!("  {} {DIM}(line {}){DIM:#}\n", excerpt(&call.call, 120), call.line.unwrap_or_default());
        }
        out += &(more(calls.len(), "  ") + "\n");
    }
    out + &conclusion(diff) + "\n"
}

pub fn to_document(diff: &Diff) -> Document {
    let mut document = Document::new("MCP transcripts compared");
    let tone = if diff.has_findings() { Tone::Bad } else { Tone::Good };
    document.lead.push(Block::Verdict(Text::from(conclusion(diff)).toned(tone)));
    for (heading, _, changes) in tool_changes(diff) {
        // A change quotes descriptions and patterns, whose backticks may be just what changed.
        let row = |change: &ToolChange| [Text::code(&excerpt(&change.tool, 80)), excerpt(&change.change, 400).into()];
        let table = Table::new([("Tool", Shape::Word), ("Change", Shape::Prose)], changes.iter().map(row));
        document.add(Role::Chapter, heading, vec![Block::Table(table)]);
    }
    let mut rows = Vec::new();
    for answer in &diff.changed_answers {
        let call = Text::code(&excerpt(&answer.call, 120)).and(" ").and(&lines_of(answer));
        for difference in &answer.differences {
            let (old, new) = difference.sides();
            let [old, new] = [old, new].map(|side| side.map_or_else(|| "nothing".into(), |side| Text::code(&side)));
            rows.push([call.clone(), Text::code(&excerpt(&difference.path, 200)), old, new]);
        }
    }
    if !rows.is_empty() {
        let table = Table::new(["Call", "Path", "Old", "New"].map(|heading| (heading, Shape::Prose)), rows);
        document.add(Role::Chapter, "Changed answers", vec![Block::Table(table)]);
    }
    for (heading, calls) in lone_calls(diff) {
        let item = |call: &LoneCall| {
            Text::code(&excerpt(&call.call, 120)).and(&format!(" (line {})", call.line.unwrap_or_default()))
        };
        document.add(Role::Chapter, heading, vec![Block::List(calls.iter().map(item).collect())]);
    }
    document
}

pub fn to_json(diff: &Diff) -> Value {
    let changes = |changes: &[ToolChange]| -> Value {
        changes.iter().map(|change| json!({"tool": change.tool, "change": change.change})).collect()
    };
    let calls = |calls: &[LoneCall]| -> Value {
        calls.iter().map(|call| json!({"call": call.call, "line": call.line})).collect()
    };
    let answers = diff.changed_answers.iter().map(|answer| {
        json!({"call": answer.call, "old_line": answer.old_line, "new_line": answer.new_line, "differences": answer.differences})
    });
    json!({
        "version": 1,
        "tools_compared": diff.tools_compared,
        "breaking": changes(&diff.breaking),
        "additive": changes(&diff.additive),
        "changed_answers": answers.collect::<Value>(),
        "same_answers": diff.same_answers,
        "same_but_hidden": diff.same_but_hidden,
        "only_in_old": calls(&diff.only_in_old),
        "only_in_new": calls(&diff.only_in_new),
    })
}

/// The groups of changes that are not empty, each under its heading.
fn tool_changes(diff: &Diff) -> impl Iterator<Item = (&str, Tone, &Vec<ToolChange>)> {
    let groups = [("Breaking changes", Tone::Bad, &diff.breaking), ("Additive changes", Tone::Good, &diff.additive)];
    groups.into_iter().filter(|(.., changes)| !changes.is_empty())
}

fn lone_calls(diff: &Diff) -> impl Iterator<Item = (String, &Vec<LoneCall>)> {
    let sides = [("old", &diff.only_in_old), ("new", &diff.only_in_new)].into_iter();
    sides
        .filter(|(_, calls)| !calls.is_empty())
        .map(|(side, calls)| (format!("Asked only in the {side} transcript"), calls))
}

fn answer_lines(answer: &ChangedAnswer) -> String {
    let mut out = format!("  {BOLD}{}{BOLD:#} {DIM}{}{DIM:#}\n", excerpt(&answer.call, 120), lines_of(answer));
    for difference in answer.differences.iter().take(MOST_SHOWN) {
        out += &format!("    {}\n", excerpt(&difference.path, 200));
        let (old, new) = difference.sides();
        for (sign, style, side) in [('-', RED, old), ('+', GREEN, new)] {
            if let Some(side) = side {
                out += &format!("      {style}{sign} {side}{style:#}\n");
            }
        }
    }
    out + &more(answer.differences.len(), "    ")
}

fn lines_of(answer: &ChangedAnswer) -> String {
    format!("(old line {}, new line {})", answer.old_line.unwrap_or_default(), answer.new_line.unwrap_or_default())
}

fn conclusion(diff: &Diff) -> String {
    let tools = if diff.tools_compared {
        format!("{} breaking, {} additive", diff.breaking.len(), diff.additive.len())
    } else {
        "not compared, since one transcript has no tools/list".into()
    };
    let (changed, same, hidden) = (diff.changed_answers.len(), diff.same_answers, diff.same_but_hidden);
    let mut text = format!("Tools: {tools}. Answers: {changed} changed, {same} the same.");
    if hidden > 0 {
        text += &format!(
            "\n{hidden} more differ in nothing that is shown, but hold hidden values, which cannot be compared."
        );
    }
    text
}

fn more(count: usize, indent: &str) -> String {
    if count > MOST_SHOWN { format!("{indent}and {} more\n", count - MOST_SHOWN) } else { String::new() }
}
