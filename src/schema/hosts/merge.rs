//! Merges the unions at the root of a schema into one object, as Claude Code was seen to do.
//!
//! It looks only one level down, so unlike `rewrite::flatten` it may lose properties.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::meta::MetaSchema;
use crate::schema::walk::{list, required};

const UNIONS: [&str; 2] = ["anyOf", "oneOf"];
const KEPT: [&str; 6] = ["$schema", "title", "description", "additionalProperties", "$defs", "definitions"];

/// The merged schema, and the sentence that goes before the tool's description. `None` if there is nothing to merge.
pub fn merge_root(schema: &Value) -> Option<(Value, String)> {
    let keyword = ["oneOf", "anyOf", "allOf"].into_iter().find(|keyword| schema[keyword].is_array())?;
    let mut merged = merged(schema, true);
    if MetaSchema::Draft2020.breach(&merged).is_some() {
        merged = self::merged(schema, false);
    }
    Some((merged, sentence(keyword, &branches(schema, keyword))))
}

/// Unless `heeds_every_branch`, a property has the form that comes first, and no union makes it required.
fn merged(schema: &Value, heeds_every_branch: bool) -> Value {
    let mut properties: Map<_, _> =
        usable_properties(schema).map(|(name, form)| (name.clone(), form.clone())).collect();
    let in_unions = UNIONS.into_iter().flat_map(|keyword| branches(schema, keyword)).flat_map(usable_properties);
    let forms_by_name = in_unions.clone().into_group_map();
    for name in in_unions.map(|(name, _)| name).unique() {
        let mut forms: Vec<_> = forms_by_name[name].iter().unique_by(|form| form.to_string()).collect();
        forms.truncate(if heeds_every_branch { usize::MAX } else { 1 });
        // Free text comes first.
        forms.sort_by_key(|form| form["type"] != "string" || form.get("enum").is_some() || form.get("const").is_some());
        properties.entry(name).or_insert(if let [only] = forms[..] { json!(only) } else { json!({"anyOf": forms}) });
    }
    let mut needed: Vec<_> = required(schema).collect();
    for part in branches(schema, "allOf") {
        for (name, form) in usable_properties(part) {
            properties.entry(name).or_insert_with(|| form.clone());
        }
        needed.extend(required(part));
    }
    for keyword in UNIONS.into_iter().filter(|_| heeds_every_branch) {
        needed.extend(required_by_all(&branches(schema, keyword)));
    }
    let needed: Vec<_> = needed.into_iter().unique().filter(|name| properties.contains_key(*name)).collect();

    let mut keywords = schema.as_object().cloned().unwrap_or_default();
    keywords
        .retain(|keyword, _| KEPT.contains(&keyword.as_str()) || ["type", "properties"].contains(&keyword.as_str()));
    keywords.insert("properties".into(), properties.into());
    keywords.insert("required".into(), json!(needed));
    keywords.entry("additionalProperties").or_insert(true.into());
    keywords.into()
}

/// A branch that is a reference to a definition stands for that. No other reference is followed.
fn branches<'s>(schema: &'s Value, keyword: &str) -> Vec<&'s Value> {
    let definition = |branch: &Value| {
        let (table, name) = branch["$ref"].as_str()?.strip_prefix("#/")?.split_once('/')?;
        schema[table].get(name).filter(|_| matches!(table, "$defs" | "definitions"))
    };
    list(&schema[keyword]).iter().map(|branch| definition(branch).unwrap_or(branch)).collect()
}

fn usable_properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> + Clone {
    let is_plain = |name: &str| {
        (1..=64).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
    };
    let all = schema["properties"].as_object().into_iter().flatten();
    all.filter(move |(name, form)| form.is_object() && is_plain(name))
}

fn required_by_all<'s>(branches: &[&'s Value]) -> Vec<&'s str> {
    let mut common: Vec<_> = branches.first().into_iter().flat_map(|first| required(first)).collect();
    for branch in branches {
        let needed: HashSet<_> = required(branch).collect();
        common.retain(|name| needed.contains(name));
    }
    common
}

/// In the host's words, since the point is to show what the model reads.
fn sentence(keyword: &str, branches: &[&Value]) -> String {
    let flattened = format!("(flattened from a JSON Schema {keyword})");
    if keyword == "allOf" {
        return format!("Input constraint: all listed parameters apply together {flattened}.");
    }
    let names_in = |branch: &&Value| match required(branch).join(", ") {
        none if none.is_empty() => branch["properties"].as_object().into_iter().flat_map(Map::keys).join(", "),
        needed => needed,
    };
    let groups = branches.iter().map(names_in).filter(|names| !names.is_empty()).unique();
    let groups = groups.map(|names| format!("({names})")).join(" or ");
    let choice =
        if groups.is_empty() { format!(" the documented parameter groups {flattened}") } else { format!(": {groups}") };
    let how_many = if keyword == "oneOf" { "exactly" } else { "at least" };
    format!("Input constraint: Provide parameters for {how_many} one of{choice}.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branches_become_one_object_and_a_sentence() {
        let branch = |kind: &str, name: &str| json!({"properties": {"kind": {"const": kind}, name: {}}, "required": ["kind", name]});
        let schema = json!({
            "type": "object",
            "oneOf": [{"$ref": "#/$defs/A"}, branch("b", "$filter")],
            "minProperties": 1,
            "$defs": {"A": branch("a", "size")},
        });
        let (merged, sentence) = merge_root(&schema).unwrap();
        assert_eq!(merged["properties"], json!({"kind": {"anyOf": [{"const": "a"}, {"const": "b"}]}, "size": {}}));
        assert_eq!(merged["required"], json!(["kind"]));
        assert_eq!(merged.get("minProperties"), None);
        assert!(sentence.ends_with("exactly one of: (kind, size) or (kind, $filter)."), "{sentence}");
    }

    #[test]
    fn a_later_branch_that_is_invalid_is_passed_over() {
        let branch = |form: Value| json!({"properties": {"a": form}, "required": ["a"]});
        let schema = json!({"anyOf": [branch(json!({"type": "string"})), branch(json!({"items": [{}]}))]});
        let (merged, _) = merge_root(&schema).unwrap();
        assert_eq!((&merged["properties"], &merged["required"]), (&json!({"a": {"type": "string"}}), &json!([])));
    }
}
