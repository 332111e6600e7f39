//! The report for a CI system. A finding is at the line of the old transcript that shows what it was.

use itertools::Itertools;

use super::model::{Origin, Report};
use super::words;
use crate::diff::{ChangedAnswer, ContractChange};
use crate::report::kit::{Diagnostic, Diagnostics, Level, Place, Topic};
use crate::sys::text::excerpt;

const ACCEPT: &str = "Undo the change, or accept it by running the same `mcp-lab diff` with `--update`.";
const MOST_DIFFERENCES: usize = 10;

pub fn of(report: &Report<'_>) -> Diagnostics {
    let diff = report.diff;
    let mut found: Vec<_> = diff.breaking.iter().map(|change| of_change(change, report)).collect();
    found.extend(diff.answers.changed.iter().map(|answer| of_answer(answer, report)));
    found.extend(diff.additive.iter().map(|change| of_change(change, report)));
    let lone = words::lone_calls(diff).map(|(heading, calls)| format!("{heading}: {}", calls.len()));
    let unchecked = words::unchecked(diff).into_iter().map(|note| format!("Not compared: {note}"));
    Diagnostics { found, incomplete: words::incomplete(diff), unchecked: unchecked.chain(lone).collect() }
}

fn of_change(change: &ContractChange, report: &Report<'_>) -> Diagnostic {
    let mut message = format!("{}: {}", words::subject(change), excerpt(&change.change, 400));
    if let Some((what, example)) = words::example(change) {
        message += &format!("\n{what}: {example}");
    }
    let (level, topic) = if change.is_breaking {
        (Level::Error, topic("breaking-change", "What a client relied on is still offered.", ACCEPT))
    } else {
        let help = "No client breaks. To hold the server to it, run the same `mcp-lab diff` with `--update`.";
        (Level::Note, topic("additive-change", "The contract has all that the server offers.", help))
    };
    let identity = format!("{} {} {}", change.part.noun(), change.name, change.change);
    Diagnostic { topic, level, message, place: place(&report.old, change.line), identity, excuse: None }
}

fn of_answer(answer: &ChangedAnswer, report: &Report<'_>) -> Diagnostic {
    let call = excerpt(&answer.call, 120);
    let (topic, mut message) = match words::no_answer(answer) {
        Some(no_answer) => {
            let help = "Mend the crash or the hang. If the call is only slow, raise `--timeout`.";
            (topic("no-answer", "A call that was answered still is.", help), format!("{call}: {no_answer}"))
        }
        None => {
            let differences = answer.differences.iter().take(MOST_DIFFERENCES).join("\n");
            let topic = topic("changed-answer", "The same call gets the same answer.", ACCEPT);
            (topic, format!("{call}: the answer has changed\n{differences}"))
        }
    };
    if let Some(options) = words::masks([answer]) {
        message += &format!("\nIf these values vary by themselves, add: {options}");
    }
    let place = place(&report.old, answer.old_line).or_else(|| place(&report.new, answer.new_line));
    Diagnostic { topic, level: Level::Error, message, place, identity: answer.call.clone(), excuse: None }
}

fn topic(name: &str, summary: &str, help: &str) -> Topic {
    Topic { id: format!("diff/{name}"), summary: summary.into(), help: help.into(), link: None }
}

fn place(origin: &Origin, line: Option<usize>) -> Option<Place> {
    match origin {
        Origin::File(path) => Some(Place::new(path, line)),
        Origin::Server(_) => None,
    }
}
