//! The report for a terminal.

use super::words;
use crate::diff::{ChangedAnswer, Diff};
use crate::report::kit::style::{BOLD, DIM, GREEN, RED, YELLOW};
use crate::sys::text::excerpt;

/// How many lines one list shows. The other forms have them all.
const MOST_SHOWN: usize = 20;

pub fn render(diff: &Diff) -> String {
    let mut out = String::new();
    for (heading, tone, changes) in words::groups(diff) {
        let style = tone.style();
        out += &format!("{BOLD}{style}{heading}{style:#}\n");
        for change in changes {
            out += &format!("  {BOLD}{}{BOLD:#}: {}\n", words::subject(change), excerpt(&change.change, 400));
            if let Some((what, example)) = words::example(change) {
                out += &format!("    {DIM}{what}:{DIM:#} {example}\n");
            }
        }
        out.push('\n');
    }
    let changed = &diff.answers.changed;
    if !changed.is_empty() {
        out += &format!("{BOLD}{YELLOW}Changed answers{YELLOW:#}\n");
        out.extend(changed.iter().map(answer_lines));
        if let Some(options) = words::masks(changed) {
            out += &format!("  If these values vary by themselves, add: {options}\n");
        }
        out.push('\n');
    }
    for (heading, calls) in words::lone_calls(diff) {
        out += &format!("{BOLD}{heading}{BOLD:#}\n");
        for call in calls.iter().take(MOST_SHOWN) {
            let line = call.line.map(|line| format!(" {DIM}(line {line}){DIM:#}")).unwrap_or_default();
            out += &format!("  {}{line}\n", excerpt(&call.call, 120));
        }
        out += &(more(calls.len(), "  ") + "\n");
    }
    let unchecked = words::unchecked(diff);
    if !unchecked.is_empty() {
        out += &format!("{BOLD}Not compared{BOLD:#}\n  {}\n\n", unchecked.join("\n  "));
    }
    out + &words::conclusion(diff) + "\n"
}

fn answer_lines(answer: &ChangedAnswer) -> String {
    let mut out = format!("  {BOLD}{}{BOLD:#} {DIM}{}{DIM:#}\n", excerpt(&answer.call, 120), words::lines_of(answer));
    if let Some(no_answer) = words::no_answer(answer) {
        out += &format!("    {RED}{no_answer}{RED:#}\n");
    }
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

fn more(count: usize, indent: &str) -> String {
    if count > MOST_SHOWN { format!("{indent}and {} more\n", count - MOST_SHOWN) } else { String::new() }
}
