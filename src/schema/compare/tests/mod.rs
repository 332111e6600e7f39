mod large;
mod property;
mod random;
mod respell;
mod spellings;
mod verdicts;

use serde_json::{Value, json};

use super::{Change, Role, changes};

/// A schema for arguments, of which `a` is the only one.
fn with_a(schema: &Value) -> Value {
    json!({"type": "object", "properties": {"a": schema}})
}

/// Each change on a line: `!` if it is breaking, its words and its example.
fn shown(found: &[Change]) -> Vec<String> {
    let line = |Change { is_breaking, words, example }: &Change| {
        let example = example.as_ref().map_or(String::new(), |example| format!(" => {example}"));
        format!("{}{words}{example}", if *is_breaking { "! " } else { "" })
    };
    found.iter().map(line).collect()
}
