//! The ways in which generators write one model.

use itertools::Itertools;

use super::*;

fn assert_alike(schemas: &[Value]) {
    for (old, new) in schemas.iter().cartesian_product(schemas) {
        for role in [Role::Input, Role::Output] {
            assert_eq!(shown(&changes(old, new, role)), [""; 0], "{old} {new} {role:?}");
        }
    }
}

#[test]
fn the_spellings_of_an_argument_are_no_change() {
    let (text, whole, or_null) = (json!({"type": "string"}), json!({"type": "integer"}), json!({"type": "null"}));
    let safe = 9_007_199_254_740_991_i64;
    let [b, c] = ["b", "c"].map(|name| json!({"type": "object", "properties": {name: text}, "required": [name]}));
    let holding = |value: &Value| json!({"type": "object", "properties": {"b": value}, "required": ["b"]});
    for spellings in [
        json!([
            {"type": ["string", "null"], "maxLength": 5},
            {"anyOf": [{"type": "string", "maxLength": 5}, or_null], "default": null, "title": "A"},
            {"anyOf": [{"anyOf": [{"not": {}}, {"type": "string", "maxLength": 5.0}]}, {"const": null}]},
            {"type": "string", "maxLength": 5, "nullable": true},
        ]),
        json!([
            {"enum": ["x", "y"]},
            {"type": "string", "enum": ["y", "x"], "title": "Letter"},
            {"oneOf": [{"const": "x", "title": "The first"}, {"type": "string", "enum": ["y"]}]},
        ]),
        json!([{"const": 1}, {"enum": [1.0], "type": "number"}, {"const": 1, "enum": [1], "type": "integer"}]),
        json!([{"type": "boolean"}, {"enum": [true, false]}]),
        json!([
            {"type": "integer", "minimum": 1},
            {"type": "integer", "exclusiveMinimum": 0, "maximum": safe},
            {"type": "integer", "minimum": 0, "exclusiveMinimum": true},
            {"type": "integer", "minimum": 1.0, "format": "uint32"},
            {"type": "number", "minimum": 0.5, "multipleOf": 1},
        ]),
        json!([whole, {"type": "integer", "minimum": -safe, "maximum": safe}]),
        json!([
            {"type": "array", "items": [text, whole], "minItems": 2, "maxItems": 2},
            {"type": "array", "items": [text, whole], "minItems": 2, "additionalItems": false},
            {"type": "array", "prefixItems": [text, whole], "minItems": 2, "items": false},
            {"type": "array", "prefixItems": [text, whole], "minItems": 2, "unevaluatedItems": false},
        ]),
        json!([
            {"type": "object", "additionalProperties": whole},
            {"type": "object", "additionalProperties": whole, "propertyNames": text, "required": []},
            {"type": "object", "patternProperties": {"^(.*)$": whole}},
        ]),
        json!([
            {"type": "object"},
            {"type": "object", "additionalProperties": {}},
            {"type": "object", "properties": {}},
        ]),
        json!([
            {"pattern": r"^\d{3}$"},
            {"pattern": "^[0-9][0-9][0-9]$"},
            {"pattern": r"^\d*$", "minLength": 3, "maxLength": 3},
        ]),
        json!([{"format": "date"}, {"format": "date", "pattern": r"^\d{4}-\d\d-\d\d$"}]),
        json!([{"oneOf": [b, c]}, {"oneOf": [c, b]}]),
        json!([{"allOf": [b, c]}, {"type": "object", "properties": {"c": text, "b": text}, "required": ["c", "b"]}]),
        json!([holding(&json!({"type": ["string", "integer"]})), {"anyOf": [holding(&text), holding(&whole)]}]),
        json!([{"default": {"b": 1, "c": 2}}, {"default": {"c": 2.0, "b": 1}}]),
        json!([{"$ref": "#/gone"}, {"allOf": [{"$ref": "#/gone"}]}]),
    ] {
        assert_alike(&spellings.as_array().unwrap().iter().map(with_a).collect_vec());
    }
}

#[test]
fn the_spellings_of_a_recursive_model_are_no_change() {
    let node = |next: Value| json!({"type": "object", "properties": {"size": {"minimum": 0}, "next": next}});
    let named = |keyword: &str, name: Value, next| {
        let mut node = node(next);
        node[keyword] = name;
        node
    };
    let to = |place: &str| json!({"$ref": place});
    let defined =
        |folder: &str, argument, node| json!({"type": "object", "properties": {"a": argument}, folder: {"N": node}});
    let mut anchored = named("$recursiveAnchor", true.into(), json!({"$recursiveRef": "#"}));
    anchored["$id"] = "urn:node".into();
    assert_alike(&[
        defined("$defs", to("#/$defs/N"), named("title", "Node".into(), to("#/$defs/N"))),
        defined("definitions", json!({"allOf": [to("#/definitions/N")]}), node(to("#/definitions/N"))),
        defined("$defs", node(to("#/$defs/N")), node(node(to("#/$defs/N")))),
        with_a(&node(to("#/properties/a"))),
        with_a(&named("$id", "T0".into(), to("T0"))),
        with_a(&named("$anchor", "n".into(), to("#n"))),
        with_a(&named("$dynamicAnchor", "n".into(), json!({"$dynamicRef": "#n"}))),
        with_a(&anchored),
    ]);
}

#[test]
fn wording_that_someone_wrote_is_additive() {
    let [old, new] = ["Page size", "Rows per page"].map(|words| with_a(&json!({"title": words, "description": words})));
    let expected = ["description", "title"]
        .map(|keyword| format!(r#"argument `a` had {keyword} "Page size", now has "Rows per page""#));
    assert_eq!(shown(&changes(&old, &new, Role::Input)), expected);
}
