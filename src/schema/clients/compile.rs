//! Whether a client can make a validator of a schema.

use std::collections::HashSet;
use std::ptr;

use serde_json::Value;

use super::engine::Engine;
use super::patterns::{javascript_problem, python_problem};
use crate::schema::resolve::{Document, Node, Target};
use crate::schema::validate::{TOO_COSTLY, Verdict, brief};
use crate::schema::walk::{Subschema, is_type_name, list, types};
use crate::transcript::marker::holds_redaction;

/// A subschema with one of these surely means something to Ajv.
const CONSTRAINTS: [&str; 8] = ["type", "$ref", "const", "enum", "properties", "required", "anyOf", "oneOf"];

const REFERS_ELSEWHERE: Verdict = Verdict::Unknown("the schema refers to another document, which a client may hold");

/// As the TypeScript client compiles it.
pub fn compiles_in_ajv(schema: &Value, engine: Engine) -> Verdict {
    let document = Document::new(schema);
    if document.is_too_large() {
        return TOO_COSTLY;
    }
    let nodes = reached(&document, engine);
    for node in &nodes {
        let mut keywords = node.schema.as_object().into_iter().flatten();
        let keyword_at_fault =
            keywords.find_map(|(keyword, value)| Some((keyword, problem(node, keyword, value, engine)?)));
        if let Some((keyword, problem)) = keyword_at_fault {
            return Verdict::Invalid(format!("{}/{keyword}: {problem}", node.pointer));
        }
    }
    let refers_elsewhere = nodes.iter().any(|node| matches!(node.target, Some(Target::Elsewhere)));
    if refers_elsewhere { REFERS_ELSEWHERE } else { Verdict::Valid }
}

/// As the Python client compiles its patterns. `None` if it has no pattern.
pub fn compiles_in_python(schema: &Value) -> Option<Verdict> {
    let document = Document::new(schema);
    if document.is_too_large() {
        return Some(TOO_COSTLY);
    }
    let mut verdict = None;
    for node in reached(&document, Engine::Draft7) {
        let Some(pattern) = node.schema["pattern"].as_str() else { continue };
        if let Some(construct) = python_problem(pattern) {
            let pattern = brief(&pattern.into());
            return Some(Verdict::Invalid(format!("{}/pattern: {pattern} has {construct}", node.pointer)));
        }
        verdict = Some(Verdict::Valid);
    }
    verdict
}

/// The subschemas that Ajv is sure to compile. It never looks at a definition that nothing refers to.
fn reached<'d>(document: &'d Document<'d>, engine: Engine) -> Vec<&'d Node<'d>> {
    let mut nodes = Vec::from_iter(document.node(document.root));
    let mut seen = HashSet::from([ptr::from_ref(document.root)]);
    let mut position = 0;
    while let Some(&node) = nodes.get(position) {
        // Ajv skips an `anyOf` that one branch makes true of everything.
        let has_choice = list(&node.schema["anyOf"]).iter().all(constrains);
        let is_compiled = |inner: &&Subschema<'_>| match inner.keyword {
            "properties" | "additionalProperties" | "propertyNames" | "items" | "allOf" | "oneOf" | "not" => true,
            "patternProperties" => constrains(inner.schema),
            "anyOf" => has_choice,
            "prefixItems" => engine == Engine::Draft2020,
            _ => false,
        };
        for inner in node.applied.iter().filter(is_compiled).map(|inner| inner.schema).chain(node.referent()) {
            if seen.insert(ptr::from_ref(inner)) {
                nodes.extend(document.node(inner));
            }
        }
        position += 1;
    }
    nodes
}

fn constrains(schema: &Value) -> bool {
    CONSTRAINTS.iter().any(|keyword| schema.get(keyword).is_some())
}

/// What makes Ajv throw at one keyword.
fn problem(node: &Node<'_>, keyword: &str, value: &Value, engine: Engine) -> Option<String> {
    if let Some(wanted) = wanted_type(keyword, value, engine) {
        return (!holds_redaction(value)).then(|| format!("{} is not {wanted}", brief(value)));
    }
    match keyword {
        "id" => Some("Ajv refuses this keyword, which is now spelled $id".into()),
        "nullable" if node.schema.get("type").is_none() => Some("Ajv refuses this keyword without a type".into()),
        "enum" if list(value).is_empty() => Some("there is no value in it".into()),
        "type" => unknown_type(node.schema).map(|name| format!("{} is not a type", brief(name))),
        "$ref" if dangles(node) => Some(format!("{} points at nothing", brief(value))),
        "pattern" => pattern_problem(value.as_str()?),
        "patternProperties" => {
            let mut used = value.as_object()?.iter().filter(|(_, schema)| constrains(schema));
            used.find_map(|(pattern, _)| pattern_problem(pattern))
        }
        _ => None,
    }
}

/// What the keyword's value must be, if it is something else.
fn wanted_type(keyword: &str, value: &Value, engine: Engine) -> Option<&'static str> {
    let (fits, wanted) = match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            (value.is_number(), "a number")
        }
        "minLength" | "maxLength" | "minItems" | "maxItems" => (value.is_number(), "a number"),
        "pattern" | "format" => (value.is_string(), "a string"),
        "required" | "enum" | "allOf" | "anyOf" | "oneOf" => (value.is_array(), "an array"),
        "properties" => (value.is_object(), "an object"),
        "items" if value.is_array() => (engine != Engine::Draft2020, "one schema, as JSON Schema 2020-12 demands"),
        "items" | "additionalProperties" => (value.is_object() || value.is_boolean(), "a schema"),
        _ => return None,
    };
    (!fits).then_some(wanted)
}

fn unknown_type(schema: &Value) -> Option<&Value> {
    let is_word = |name: &Value| name.as_str().is_some_and(|name| !name.is_empty());
    types(schema).iter().find(|name| is_word(name) && !is_type_name(name) && !holds_redaction(name))
}

/// Only a pointer counts. Ajv finds anchors in more places than we do, and takes `#/` for the root.
fn dangles(node: &Node<'_>) -> bool {
    let reference = &node.schema["$ref"];
    let is_pointer = reference.as_str().is_some_and(|text| text.starts_with("#/") && text != "#/");
    is_pointer && matches!(node.target, Some(Target::Dangling)) && !holds_redaction(reference)
}

fn pattern_problem(pattern: &str) -> Option<String> {
    javascript_problem(pattern).map(|problem| format!("{} {problem}", brief(&pattern.into())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::schema::tests::chain;

    #[test]
    fn what_ajv_throws_at_is_named_with_its_place() {
        for (schema, told) in [
            (json!({"properties": {"a": {"nullable": true}}}), "/properties/a/nullable: "),
            (json!({"items": {"$ref": "#/$defs/A"}, "$defs": {"A": {"id": "A"}}}), "/$defs/A/id: "),
            (json!({"items": {"$ref": "#/$defs/Gone"}}), "points at nothing"),
            (json!({"anyOf": [{"type": "null"}, {"enum": []}]}), "/anyOf/1/enum: "),
            (json!({"type": ["string", "file"]}), r#"/type: "file" is not a type"#),
            (json!({"exclusiveMinimum": true}), "/exclusiveMinimum: true is not a number"),
            (json!({"patternProperties": {"^x\\-": {"type": "string"}}}), "the escape \\-"),
        ] {
            let verdict = compiles_in_ajv(&schema, Engine::Draft7);
            assert!(matches!(&verdict, Verdict::Invalid(why) if why.contains(told)), "{schema}: {verdict:?}");
        }
    }

    #[test]
    fn what_ajv_never_looks_at_is_not_accused() {
        for schema in [
            json!({"properties": {"id": {"type": "string", "nullable": true}, "nullable": {"default": {"id": 1}}}}),
            json!({"$defs": {"Unused": {"id": "a"}}}),
            json!({"anyOf": [{"title": "Anything"}, {"enum": []}]}),
            json!({"then": {"enum": []}, "prefixItems": [{"enum": []}], "items": [{"$ref": "#/"}]}),
        ] {
            assert_eq!(compiles_in_ajv(&schema, Engine::Draft7), Verdict::Valid, "{schema}");
        }
        assert_eq!(compiles_in_ajv(&json!({"$ref": "urn:another-tool"}), Engine::Draft7), REFERS_ELSEWHERE);
    }

    #[test]
    fn each_subschema_is_visited_once() {
        let doubling = chain(5000, |next| json!({"allOf": [next, next]}));
        assert_eq!(compiles_in_ajv(&doubling, Engine::Draft2020), Verdict::Valid);
    }
}
