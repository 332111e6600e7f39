//! Merges a union at the root of a schema into one object, as Claude Code does.

use serde_json::Value;

/// The merged schema, and the sentence that is put in the tool's description. `None` if there is nothing to merge.
pub fn merge_root(schema: &Value) -> Option<(Value, String)> {
    ["anyOf", "oneOf", "allOf"].iter().find(|keyword| schema.get(keyword).is_some())?;
    let flat = crate::schema::rewrite::flatten(schema).ok()?;
    Some((flat.keywords.into(), String::new()))
}
