//! Sorts the changes between two lists of tools by whether they can break a client.

use std::collections::BTreeMap;

use serde_json::Value;

use super::schema::{self, Role};
use crate::mcp::Tool;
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
    let mut by_name: BTreeMap<_, [Option<&Value>; 2]> = BTreeMap::new();
    for (side, tools) in [old, new].into_iter().enumerate() {
        tools.iter().for_each(|tool| by_name.entry(tool.name()).or_default()[side] = Some(tool.definition()));
    }
    let changes = by_name.into_iter().flat_map(|(tool, sides)| {
        let found = match sides {
            [Some(old), Some(new)] => in_definition(old, new),
            [Some(_), None] => vec![(true, "removed".into())],
            [None, _] => vec![(false, "added".into())],
        };
        found.into_iter().map(|(is_breaking, change)| ToolChange { tool: tool.to_owned(), change, is_breaking })
    });
    changes.collect()
}

fn in_definition(old: &Value, new: &Value) -> Vec<(bool, String)> {
    let mut found = schema::changes(&old["inputSchema"], &new["inputSchema"], Role::Input);
    match (&old["outputSchema"], &new["outputSchema"]) {
        (Value::Null, Value::Null) => {}
        (Value::Null, _) => found.push((false, "it has gained an output schema".into())),
        (_, Value::Null) => found.push((true, "it has lost its output schema".into())),
        (old, new) => found.extend(schema::changes(old, new, Role::Output)),
    }
    for (hint, default, safer) in HINTS {
        let [was, is] = [old, new].map(|tool| tool["annotations"][hint].as_bool().unwrap_or(default));
        // The two hints about writing mean nothing for a tool that only reads.
        let is_moot =
            matches!(hint, "destructiveHint" | "idempotentHint") && new["annotations"]["readOnlyHint"] == true;
        if was != is && !is_moot {
            found.push((is != safer, format!("{hint} is now {is}")));
        }
    }
    let [was, is] = [old, new].map(|tool| tool["execution"]["taskSupport"] == "required");
    found.extend((is && !was).then(|| (true, "it must now be called as a task".into())));
    let [old, new] = [old, new].map(|tool| {
        let mut rest = tool.clone();
        rest.as_object_mut().into_iter().for_each(|members| members.retain(|key, _| !key.ends_with("Schema")));
        rest["annotations"] = serde_json::json!({"title": tool["annotations"]["title"]});
        rest
    });
    for difference in mask::differences(&old, &new) {
        let (was, is) = difference.sides();
        let [was, is] = [was, is].map(|side| side.unwrap_or_else(|| "nothing".into()));
        found.push((false, format!("{} was {was}, is now {is}", difference.path.trim_start_matches("$."))));
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
