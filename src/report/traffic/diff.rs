//! The difference between two transcripts, as terminal text and as JSON.

use std::fmt::Write;

use serde_json::{Value, json};

use super::text::{BOLD, DIM, GREEN, RED, YELLOW};
use crate::diff::{Diff, LoneCall, ToolChange};
use crate::sys::text::excerpt;

/// How many lines one list shows. The JSON form has them all.
const MOST_SHOWN: usize = 20;

pub fn to_text(diff: &Diff) -> String {
    let mut out = String::new();
    for (heading, style, changes) in
        [("Breaking changes", RED, &diff.breaking), ("Additive changes", GREEN, &diff.additive)]
    {
        if !changes.is_empty() {
            let _ = writeln!(out, "{BOLD}{style}{heading}{style:#}");
            for change in changes {
                let _ =
                    writeln!(out, "  {BOLD}{}{BOLD:#}: {}", excerpt(&change.tool, 80), excerpt(&change.change, 400));
            }
            out.push('\n');
        }
    }
    if !diff.changed_answers.is_empty() {
        let _ = writeln!(out, "{BOLD}{YELLOW}Changed answers{YELLOW:#}");
        for answer in &diff.changed_answers {
            let [old, new] = [answer.old_line, answer.new_line].map(Option::unwrap_or_default);
            let _ = writeln!(
                out,
                "  {BOLD}{}{BOLD:#} {DIM}(old line {old}, new line {new}){DIM:#}",
                excerpt(&answer.call, 120)
            );
            for difference in answer.differences.iter().take(MOST_SHOWN) {
                let _ = writeln!(out, "    {}", excerpt(&difference.path, 200));
                let (was, is) = difference.sides();
                for (sign, style, side) in [('-', RED, was), ('+', GREEN, is)] {
                    out.extend(side.map(|side| format!("      {style}{sign} {side}{style:#}\n")));
                }
            }
            out += &more(answer.differences.len(), "    ");
        }
        out.push('\n');
    }
    out += &lone_calls("old", &diff.only_in_old);
    out += &lone_calls("new", &diff.only_in_new);
    let tools = match diff.tools_compared {
        true => format!("{} breaking, {} additive", diff.breaking.len(), diff.additive.len()),
        false => "not compared, since one transcript has no tools/list".into(),
    };
    let _ = writeln!(
        out,
        "Tools: {tools}. Answers: {} changed, {} the same.",
        diff.changed_answers.len(),
        diff.same_answers
    );
    if diff.same_but_hidden > 0 {
        let _ = writeln!(
            out,
            "{} more differ in nothing that is shown, but hold hidden values, which cannot be compared.",
            diff.same_but_hidden
        );
    }
    out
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

fn lone_calls(side: &str, calls: &[LoneCall]) -> String {
    if calls.is_empty() {
        return String::new();
    }
    let line = |call: &LoneCall| {
        format!("  {} {DIM}(line {}){DIM:#}\n", excerpt(&call.call, 120), call.line.unwrap_or_default())
    };
    let lines: String = calls.iter().take(MOST_SHOWN).map(line).collect();
    format!("{BOLD}Asked only in the {side} transcript{BOLD:#}\n{lines}{}\n", more(calls.len(), "  "))
}

fn more(count: usize, indent: &str) -> String {
    if count > MOST_SHOWN { format!("{indent}and {} more\n", count - MOST_SHOWN) } else { String::new() }
}
