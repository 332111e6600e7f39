//! The report for programs.

use serde_json::{Value, json};

use super::words;
use crate::diff::{ChangedAnswer, ContractChange, Diff, Example, LoneCall, Part};

pub fn of(diff: &Diff) -> Value {
    let answers = &diff.answers;
    json!({
        "version": 1,
        "tools_compared": diff.has_compared(Part::Tool),
        "compared": diff.coverage.compared.iter().map(|(part, count)| (part.noun(), *count)).collect::<Value>(),
        "not_compared": words::unchecked(diff),
        "breaking": diff.breaking.iter().map(change).collect::<Value>(),
        "additive": diff.additive.iter().map(change).collect::<Value>(),
        "changed_answers": answers.changed.iter().map(answer).collect::<Value>(),
        "same_answers": answers.same,
        "same_but_hidden": answers.same_but_hidden,
        "only_in_old": answers.only_in_old.iter().map(call).collect::<Value>(),
        "only_in_new": answers.only_in_new.iter().map(call).collect::<Value>(),
    })
}

fn change(change: &ContractChange) -> Value {
    let example = change.example.as_ref().map(|example| match example {
        Example::Arguments(arguments) => json!({"arguments": arguments}),
        Example::Result(result) => json!({"result": result}),
    });
    let tool = (change.part == Part::Tool).then_some(&change.name);
    json!({"kind": change.part.noun(), "name": change.name, "tool": tool, "change": change.change, "example": example})
}

fn answer(answer: &ChangedAnswer) -> Value {
    json!({
        "call": answer.call,
        "old_line": answer.old_line,
        "new_line": answer.new_line,
        "differences": answer.differences,
        "masks": answer.suggestions,
        "no_answer": answer.no_answer,
    })
}

fn call(call: &LoneCall) -> Value {
    json!({"call": call.call, "line": call.line, "reason": call.obstacle.map(|obstacle| obstacle.to_string())})
}
