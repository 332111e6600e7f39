//! Every user of the resolver, against every way to spell a reference.

use serde_json::{Value, json};

use super::compare::{Change, Role, changes};
use super::generate::object;
use super::rewrite::flatten;
use super::{Compiled, Document, Merged, Verdict, soundness};

/// Definitions that each hold `link` of a reference to the next, and end in `false`.
pub fn chain(length: usize, link: fn(Value) -> Value) -> Value {
    let definitions = (0..length).map(|n| (n.to_string(), link(json!({"$ref": format!("#/$defs/{}", n + 1)}))));
    json!({"$ref": "#/$defs/0", "$defs": definitions.chain([(length.to_string(), json!(false))]).collect::<Value>()})
}

/// Schemas that all describe a recursive object, whose `n` is an integer from `least` up.
fn spellings(least: u8) -> Vec<Value> {
    let properties = json!({"n": {"type": "integer", "minimum": least}, "next": {"$ref": "#"}});
    let node = json!({"type": "object", "properties": properties, "required": ["n"]});
    let named = |keyword: &str, name: &str| json!({keyword: name, "allOf": [node]});
    let inner = json!({"$id": "inner/a.json", "$ref": "#/$defs/a", "$defs": {"a": node}});
    let draft = |number| format!("http://json-schema.org/draft-0{number}/schema#");
    vec![
        node.clone(),
        json!({"allOf": [{"$ref": "#/$defs/a"}, {"required": ["n"]}], "$defs": {"a": node}}),
        json!({"$ref": "#/$defs/A%3CB%3E%20~1+%C3%B1", "$defs": {"A<B> /+ñ": node}}),
        json!({"$ref": "#/$defs/A<B> %41", "$defs": {"A<B> %41": node}}),
        json!({"$ref": "#/components/a", "components": {"a": {"$ref": "#/components/b"}, "b": node}}),
        json!({"$ref": "#a", "$defs": {"b": named("$anchor", "a")}}),
        json!({"$schema": draft(7), "$ref": "#a", "definitions": {"b": named("$id", "#a")}}),
        json!({"$schema": draft(4), "$ref": "a.json", "definitions": {"b": named("id", "a.json")}}),
        json!({"$ref": "#/$defs/a", "$defs": {"a": named("id", "Node")}}),
        json!({"$ref": "urn:a", "$defs": {"a": {"$id": "urn:a", "$ref": "#/$defs/b"}, "b": node}}),
        json!({"$id": "https://a.invalid/b/c", "$ref": "/b/inner/a.json", "$defs": {"a": false, "b": inner}}),
    ]
}

#[test]
fn values_are_made_and_judged_through_any_reference() {
    for schema in spellings(5) {
        let (compiled, made) = (Compiled::new(&schema, true), object(&schema));
        assert_eq!(made["n"], 5, "{schema}");
        assert_eq!((soundness(&schema), compiled.judge(&made)), (Verdict::Valid, Verdict::Valid), "{schema} {made}");
        let verdict = compiled.judge(&json!({"n": 5, "next": {"n": 4}}));
        assert!(matches!(verdict, Verdict::Invalid(why) if why.starts_with("/next/n: 4")), "{schema}");
    }
}

#[test]
fn members_are_read_and_flattened_through_any_reference() {
    for schema in spellings(5) {
        let (document, flat) = (Document::new(&schema), flatten(&schema).unwrap().keywords);
        let root = Merged::root(&document);
        assert_eq!((root.property_names(), root.required()), (vec!["n", "next"], ["n"].into()), "{schema}");
        assert_eq!(root.property("next").property("n").types(), ["integer"], "{schema}");
        assert_eq!((&flat["properties"]["n"]["minimum"], &flat["required"]), (&json!(5), &json!(["n"])), "{schema}");
    }
}

#[test]
fn schemas_are_compared_through_any_reference() {
    for (old, new) in spellings(5).iter().zip(spellings(6)) {
        let found = changes(old, &new, Role::Input);
        let example = Some(json!({"n": 5}));
        assert_eq!(found, [Change { example, ..Change::breaking("argument `n` had minimum 5, now has 6") }], "{old}");
        assert_eq!(changes(&spellings(5)[0], old, Role::Input), [], "{old}");
    }
}

#[test]
fn references_that_multiply_or_loop_cost_little() {
    let long_id = format!("https://a.invalid/{}/", "a".repeat(100_000));
    for schema in [
        chain(10_000, |next| next),
        chain(60, |next| json!({"allOf": [next, next]})),
        chain(60, |next| json!({"anyOf": [next, next], "properties": {"a": next, "b": next}})),
        json!({"$ref": "#a", "$anchor": "a"}),
        json!({"$id": "urn:a", "$ref": "#/a", "a": {"allOf": [{"$ref": "urn:a#/a"}]}}),
        json!({"$id": long_id, "allOf": vec![json!({"$id": "b", "$ref": "c"}); 10_000]}),
    ] {
        assert!(matches!(Compiled::new(&schema, true).judge(&json!({})), Verdict::Unknown(_)));
        assert!(flatten(&schema).is_err());
        assert!(object(&schema).to_string().len() < 100_000);
        assert!(Merged::root(&Document::new(&schema)).types().is_empty());
        let mut titled = schema.clone();
        titled["title"] = "A new title".into();
        assert!(changes(&schema, &titled, Role::Input).iter().all(|change| !change.is_breaking));
    }
}
