//! Sorts the changes of one tool by whether they can break a client.

use serde_json::{Value, json};

use super::change::{ContractChange, Example, Part, in_wording, without};
use crate::schema::compare::{self, Change, Role};

/// Each hint, what it is when absent, and the value that is the safer promise.
const HINTS: [(&str, bool, bool); 4] = [
    ("readOnlyHint", false, true),
    ("destructiveHint", true, false),
    ("idempotentHint", false, true),
    ("openWorldHint", true, false),
];

pub fn changes(name: &str, line: Option<usize>, old: &Value, new: &Value) -> Vec<ContractChange> {
    let of_tool = |change| Part::Tool.changed(name, line, change);
    let of_output =
        |mut change: Change| ContractChange { example: change.example.take().map(Example::Result), ..of_tool(change) };
    let in_input = compare::changes(&old["inputSchema"], &new["inputSchema"], Role::Input);
    let mut found: Vec<_> = in_input.into_iter().map(of_tool).collect();
    found.extend(in_output(&old["outputSchema"], &new["outputSchema"]).into_iter().map(of_output));
    found.extend(in_hints(old, new).into_iter().map(of_tool));
    found.extend(in_wording(&wording_of(old), &wording_of(new)).into_iter().map(of_tool));
    found
}

fn in_output(old: &Value, new: &Value) -> Vec<Change> {
    match (old, new) {
        (Value::Null, Value::Null) => Vec::new(),
        (Value::Null, _) => vec![Change::additive("it has gained an output schema")],
        (_, Value::Null) => vec![Change::breaking("it has lost its output schema")],
        (old, new) => compare::changes(old, new, Role::Output),
    }
}

fn in_hints(old: &Value, new: &Value) -> Vec<Change> {
    let mut found = Vec::new();
    for (hint, default, safer) in HINTS {
        let [was, is] = [old, new].map(|tool| tool["annotations"][hint].as_bool().unwrap_or(default));
        // The two hints about writing mean nothing for a tool that only reads.
        let is_moot =
            matches!(hint, "destructiveHint" | "idempotentHint") && new["annotations"]["readOnlyHint"] == true;
        if was != is && !is_moot {
            let words = format!("{hint} is now {is}");
            found.push(if is == safer { Change::additive(words) } else { Change::breaking(words) });
        }
    }
    match [old, new].map(|tool| tool["execution"]["taskSupport"].as_str().unwrap_or("forbidden")) {
        [was, is] if was == is => {}
        [_, "required"] => found.push(Change::breaking("it must now be called as a task")),
        [_, "forbidden"] => found.push(Change::breaking("it can no longer be called as a task")),
        _ => found.push(Change::additive("it can now be called as a task or not")),
    }
    found
}

fn wording_of(tool: &Value) -> Value {
    let mut rest = without(tool, &["inputSchema", "outputSchema", "execution"]);
    rest["annotations"] = json!({"title": tool["annotations"]["title"]});
    rest
}
