//! Rewrites a tool's input schema into one that the API accepts.
//!
//! The result may allow more than the original, which is safe: the server checks its own input.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::catalogue::{api_safe, unique_name};
use crate::jsonrpc::number;
use crate::sys::text::excerpt;

const KEY_PUNCTUATION: &str = "_.-";
/// Bounds the work on a schema whose references multiply or loop.
const MOST_MERGES: usize = 256;
/// In bytes of JSON. One such schema would take a large share of every request.
const SIZE_LIMIT: usize = 100_000;

type Object = Map<String, Value>;

#[derive(Debug)]
pub struct Adapted {
    pub schema: Value,
    /// What the schema can no longer say, for the tool's description.
    pub note: String,
    /// Each new name of an argument, then its old one.
    pub renamed: Vec<(String, String)>,
}

/// The error says why the tool cannot be offered.
pub fn adapt(original: &Value) -> Result<Adapted, String> {
    if !matches!(original, Value::Object(_) | Value::Null | Value::Bool(true)) {
        return Err("its input schema is not a JSON object".into());
    }
    if original.to_string().len() > SIZE_LIMIT {
        return Err(format!("its input schema is larger than {SIZE_LIMIT} bytes"));
    }
    if number::holds_one_beyond_floats(original) {
        return Err("its input schema holds a number too large for a 64-bit float".into());
    }
    let mut flattener = Flattener { root: original, merges: 0, notes: Vec::new() };
    let mut schema = flattener.flatten(original)?;
    if !allows_objects(&schema) {
        return Err("its input schema does not describe an object".into());
    }
    schema.insert("type".into(), "object".into());
    let renamed = rename_arguments(&mut schema);
    let mut schema = Value::Object(schema);
    modernise(&mut schema);
    if let Err(error) = jsonschema::draft202012::meta::validate(&schema) {
        let place = error.instance_path();
        return Err(format!("its input schema is not valid at {place}: {}", excerpt(&error.to_string(), 120)));
    }
    Ok(Adapted { schema, note: flattener.notes.join("\n"), renamed })
}

/// Merges the `$ref`, `allOf`, `anyOf` and `oneOf` of the top level, where the API allows none.
struct Flattener<'a> {
    root: &'a Value,
    merges: usize,
    notes: Vec<String>,
}

impl Flattener<'_> {
    fn flatten(&mut self, schema: &Value) -> Result<Object, String> {
        self.merges += 1;
        if self.merges > MOST_MERGES {
            return Err("its input schema has too many alternatives, or refers to itself".into());
        }
        let mut flat = schema.as_object().cloned().unwrap_or_default();
        if let Some(reference) = flat.shift_remove("$ref") {
            let pointer = reference.as_str().and_then(|text| text.strip_prefix('#'));
            let target = pointer.and_then(|pointer| self.root.pointer(pointer));
            let target = target.ok_or_else(|| format!("its input schema refers to {reference}, which is not in it"))?;
            require_all(&mut flat, self.flatten(target)?);
        }
        for branch in self.take_branches(&mut flat, "allOf")? {
            require_all(&mut flat, branch);
        }
        for keyword in ["anyOf", "oneOf"] {
            let mut branches = self.take_branches(&mut flat, keyword)?;
            branches.retain(allows_objects);
            self.allow_any(&mut flat, &branches);
        }
        Ok(flat)
    }

    fn take_branches(&mut self, schema: &mut Object, keyword: &str) -> Result<Vec<Object>, String> {
        let branches = schema.shift_remove(keyword).unwrap_or_default();
        branches.as_array().into_iter().flatten().map(|branch| self.flatten(branch)).collect()
    }

    fn allow_any(&mut self, schema: &mut Object, branches: &[Object]) {
        let Some(first) = branches.first() else { return };
        let mut choices = Object::new();
        for (name, property) in branches.iter().flat_map(properties) {
            if let Value::Array(known) = choices.entry(name).or_insert(json!([]))
                && !known.contains(property)
            {
                known.push(property.clone());
            }
        }
        for choice in choices.values_mut() {
            *choice = if choice.get(1).is_some() { json!({"anyOf": choice}) } else { choice[0].take() };
        }
        let common: Vec<_> =
            required(first).iter().filter(|n| branches.iter().all(|b| required(b).contains(n))).collect();
        require_all(
            schema,
            Object::from_iter([("properties".into(), choices.into()), ("required".into(), json!(common))]),
        );
        let sets: Vec<_> = branches.iter().map(|branch| json!(required(branch)).to_string()).collect();
        if branches.iter().any(|branch| required(branch).len() > common.len()) {
            self.notes.push(format!("Give one of these sets of arguments: {}.", sets.join(" or ")));
        }
    }
}

fn require_all(schema: &mut Object, other: Object) {
    for (name, property) in properties(&other) {
        if let Value::Object(known) = schema.entry("properties").or_insert(json!({})) {
            let both = |own: &mut Value| *own = json!({"allOf": [own, property]});
            known.entry(name).and_modify(both).or_insert_with(|| property.clone());
        }
    }
    for name in required(&other) {
        if let Value::Array(known) = schema.entry("required").or_insert(json!([]))
            && !known.contains(name)
        {
            known.push(name.clone());
        }
    }
    if let Some(kind) = other.get("type") {
        schema.entry("type").or_insert_with(|| kind.clone());
    }
}

fn properties(schema: &Object) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

fn required(schema: &Object) -> &[Value] {
    schema.get("required").and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn allows_objects(schema: &Object) -> bool {
    schema
        .get("type")
        .is_none_or(|kind| kind == "object" || kind.as_array().is_some_and(|k| k.contains(&"object".into())))
}

fn is_acceptable_key(key: &str) -> bool {
    api_safe(key, KEY_PUNCTUATION) == key
}

fn rename_arguments(schema: &mut Object) -> Vec<(String, String)> {
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return Vec::new() };
    let mut taken: HashSet<_> = properties.keys().filter(|key| is_acceptable_key(key)).cloned().collect();
    let mut renamed = Vec::new();
    for (key, mut property) in std::mem::take(properties) {
        if is_acceptable_key(&key) {
            properties.insert(key, property);
            continue;
        }
        if let Value::Object(property) = &mut property {
            property.entry("title").or_insert_with(|| key.as_str().into());
        }
        let alias = unique_name(&key, KEY_PUNCTUATION, &mut taken);
        properties.insert(alias.clone(), property);
        renamed.push((alias, key));
    }
    for name in schema.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some((alias, _)) = renamed.iter().find(|(_, key)| name == key) {
            *name = alias.as_str().into();
        }
    }
    renamed
}

/// Turns the forms of older drafts into those of 2020-12, at every depth.
fn modernise(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    schema.retain(|keyword, value| match keyword.as_str() {
        "$schema" => false,
        "required" => value.is_array(),
        "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "const" | "default" => true,
        _ => !value.is_null(),
    });
    if schema.get("items").is_some_and(Value::is_array) {
        let tuple = schema.shift_remove("items").unwrap_or_default();
        schema.insert("prefixItems".into(), tuple);
    }
    // A pattern may hold the characters that a key may not, and means the same.
    let awkward: Vec<_> =
        properties(schema).map(|(key, _)| key.clone()).filter(|key| !is_acceptable_key(key)).collect();
    for key in awkward {
        let property = schema.get_mut("properties").and_then(|known| known.as_object_mut()?.shift_remove(&key));
        if let Value::Object(patterns) = schema.entry("patternProperties").or_insert(json!({})) {
            patterns.insert(format!("^{}$", escape_pattern(&key)), property.unwrap_or_default());
        }
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(modernise);
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(listed)) => {
                listed.iter_mut().for_each(modernise)
            }
            ("items" | "additionalProperties" | "contains" | "not" | "if" | "then" | "else", one) => modernise(one),
            _ => {}
        }
    }
}

/// JSON Schema's patterns are ECMAScript's, which refuse some escapes that `regex::escape` writes.
fn escape_pattern(text: &str) -> String {
    text.chars().flat_map(|c| r"^$\.*+?()[]{}|".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_good_schema_is_left_alone() {
        let schema = json!({"type": "object", "required": ["required"], "additionalProperties": false,
            "properties": {"required": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": null}}});
        assert_eq!(adapt(&schema).unwrap().schema, schema);
    }

    #[test]
    fn alternatives_at_the_top_are_merged_and_told_in_words() {
        let adapted = adapt(&json!({"oneOf": [
            {"properties": {"by": {"const": "id"}, "id": {"type": "integer"}}, "required": ["by", "id"]},
            {"properties": {"by": {"const": "name"}, "name": {"type": "string"}}, "required": ["by", "name"]},
        ]}))
        .unwrap();
        let properties = json!({"by": {"anyOf": [{"const": "id"}, {"const": "name"}]},
            "id": {"type": "integer"}, "name": {"type": "string"}});
        assert_eq!(adapted.schema, json!({"type": "object", "properties": properties, "required": ["by"]}));
        assert_eq!(adapted.note, r#"Give one of these sets of arguments: ["by","id"] or ["by","name"]."#);
    }

    #[test]
    fn references_at_the_top_are_followed_but_not_for_ever() {
        let schema =
            json!({"allOf": [{"$ref": "#/$defs/a"}], "$defs": {"a": {"properties": {"x": {}}, "required": ["x"]}}});
        assert_eq!(adapt(&schema).unwrap().schema["required"], json!(["x"]));
        assert!(adapt(&json!({"$ref": "#"})).unwrap_err().contains("refers to itself"));
        assert!(adapt(&json!({"$ref": "other.json"})).unwrap_err().contains("not in it"));
    }

    #[test]
    fn old_drafts_and_awkward_inner_keys_are_rewritten() {
        let schema = json!({"$schema": "http://json-schema.org/draft-04/schema#", "properties": {
            "pair": {"items": [{"minimum": 0, "exclusiveMinimum": true}], "required": true},
            "filter": {"properties": {"$top": {"type": "integer"}}}}});
        let expected = json!({"pair": {"prefixItems": [{"minimum": 0}]},
            "filter": {"properties": {}, "patternProperties": {"^\\$top$": {"type": "integer"}}}});
        assert_eq!(adapt(&schema).unwrap().schema, json!({"type": "object", "properties": expected}));
    }

    #[test]
    fn an_invalid_schema_is_refused_with_the_place() {
        let why = adapt(&json!({"properties": {"n": {"type": "int"}}})).unwrap_err();
        assert!(why.contains("/properties/n/type"), "{why}");
    }
}
