//! Sorts the changes between two lists of tools by whether they can break a client.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::mcp::Tool;
use crate::schema::compare::{self, Change, Role};
use crate::transcript::mask;

/// Each hint, what it is when absent, and the value that is the safer promise.
const HINTS: [(&str, bool, bool); 4] = [
    ("readOnlyHint", false, true),
    ("destructiveHint", true, false),
    ("idempotentHint", false, true),
    ("openWorldHint", true, false),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolChange {
    pub tool: String,
    pub change: String,
    pub is_breaking: bool,
}

pub fn changes(old: &[Tool], new: &[Tool]) -> Vec<ToolChange> {
    let [old, new]: [HashMap<_, _>; 2] =
        [old, new].map(|tools| tools.iter().map(|tool| (tool.name(), tool.definition())).collect());
    let mut changes = Vec::new();
    for &name in old.keys().chain(new.keys()).sorted().dedup() {
        let found = match (old.get(name), new.get(name)) {
            (Some(old), Some(new)) => [in_schemas(old, new), in_hints(old, new), in_wording(old, new)].concat(),
            (Some(_), None) => vec![Change::breaking("removed")],
            (None, _) => vec![Change::additive("added")],
        };
        for Change { is_breaking, words, .. } in found {
            changes.push(ToolChange { tool: name.to_owned(), change: words, is_breaking });
        }
    }
    changes
}

fn in_schemas(old: &Value, new: &Value) -> Vec<Change> {
    let mut found = compare::changes(&old["inputSchema"], &new["inputSchema"], Role::Input);
    match (&old["outputSchema"], &new["outputSchema"]) {
        (Value::Null, Value::Null) => {}
        (Value::Null, _) => found.push(Change::additive("it has gained an output schema")),
        (_, Value::Null) => found.push(Change::breaking("it has lost its output schema")),
        (old, new) => found.extend(compare::changes(old, new, Role::Output)),
    }
    found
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
    let [was, is] = [old, new].map(|tool| tool["execution"]["taskSupport"] == "required");
    if is && !was {
        found.push(Change::breaking("it must now be called as a task"));
    }
    found
}

fn in_wording(old: &Value, new: &Value) -> Vec<Change> {
    let mut found = Vec::new();
    for difference in mask::differences(&without_schemas_and_hints(old), &without_schemas_and_hints(new)) {
        let (was, is) = difference.sides();
        let [was, is] = [was, is].map(|side| side.unwrap_or_else(|| "nothing".into()));
        found.push(Change::additive(format!("{} was {was}, is now {is}", difference.path.trim_start_matches("$."))));
    }
    found
}

fn without_schemas_and_hints(tool: &Value) -> Value {
    let mut rest = tool.as_object().cloned().unwrap_or_default();
    rest.retain(|key, _| !key.ends_with("Schema"));
    rest.insert("annotations".into(), json!({"title": tool["annotations"]["title"]}));
    rest.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_client_relied_on_is_breaking() {
        let list = |tools: Value| tools.as_array().unwrap().iter().cloned().filter_map(Tool::new).collect::<Vec<_>>();
        let old = list(
            json!([{"name": "a"}, {"name": "b", "description": "x", "annotations": {"readOnlyHint": true}, "outputSchema": {}}]),
        );
        let new = list(json!([{"name": "c"}, {"name": "b", "description": "y"}]));
        let shown: Vec<_> =
            changes(&old, &new).iter().map(|c| format!("{} {}: {}", c.is_breaking, c.tool, c.change)).collect();
        assert_eq!(
            shown,
            [
                "true a: removed",
                "true b: it has lost its output schema",
                "true b: readOnlyHint is now false",
                r#"false b: description was "x", is now "y""#,
                "false c: added"
            ]
        );
    }
}
