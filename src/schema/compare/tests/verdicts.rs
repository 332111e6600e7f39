//! What is said of each kind of change.

use super::*;

fn said(old: Value, new: Value, role: Role) -> Vec<String> {
    shown(&changes(&with_a(&old), &with_a(&new), role))
}

fn of_input(old: Value, new: Value) -> Vec<String> {
    said(old, new, Role::Input)
}

fn pet(kind: &str, member: Value) -> Value {
    json!({"type": "object", "properties": {"kind": {"const": kind}, "size": member}, "required": ["kind"]})
}

#[test]
fn narrowing_breaks_an_input_and_widening_an_output_and_a_value_shows_it() {
    let (text, whole, or_null) = (json!({"type": "string"}), json!({"type": "integer"}), json!({"type": "null"}));
    let [date, uuid] = ["date", "uuid"].map(|format| json!({"type": "string", "format": format}));
    let [texts, wholes] = [&text, &whole].map(|item| json!({"type": "array", "items": item}));
    let [b, c] = ["b", "c"].map(|name| json!({"required": [name]}));
    let both = json!({"b": {}, "c": {}});
    for (wide, narrow) in [
        (json!({"type": "number"}), whole.clone()),
        (json!({"anyOf": [text, or_null]}), text.clone()),
        (json!({}), text.clone()),
        (json!(true), json!(false)),
        (json!({"enum": [1, 2]}), json!({"const": 1})),
        (json!({"enum": [[1], {"b": 2}]}), json!({"const": [1]})),
        (text.clone(), json!({"type": "string", "pattern": "a"})),
        (json!({"pattern": "^[a-z0-9]+$"}), json!({"pattern": "^[a-z]+$"})),
        (json!({"maximum": 9}), json!({"exclusiveMaximum": 9})),
        (json!({"minimum": 0}), json!({"minimum": 0, "exclusiveMinimum": true})),
        (json!({"maximum": 9223372036854775807_i64}), json!({"maximum": 9223372036854775806_i64, "type": "integer"})),
        (json!({"multipleOf": 0.01}), json!({"multipleOf": 0.05})),
        (json!({"minLength": 1}), json!({"minLength": 2})),
        (json!({"anyOf": [date, uuid]}), uuid.clone()),
        (json!({"anyOf": [texts, wholes]}), texts.clone()),
        (json!({"anyOf": [{"type": "number"}, whole]}), json!({"oneOf": [{"type": "number"}, whole]})),
        (json!({"properties": both}), json!({"properties": both, "anyOf": [b, c]})),
        (json!({"properties": both}), json!({"properties": both, "not": b})),
        (json!({"properties": both}), json!({"properties": both, "if": b, "then": c})),
        (json!({"properties": both}), json!({"properties": both, "dependencies": {"b": ["c"]}})),
        (json!({"allOf": [{"maximum": 9}, {"maximum": 7}]}), json!({"allOf": [{"maximum": 9}, {"maximum": 5}]})),
        (json!({"items": [text]}), json!({"items": [text], "additionalItems": false})),
        (json!({"prefixItems": [text]}), json!({"prefixItems": [text], "unevaluatedItems": whole})),
        (json!({"items": text}), json!({"items": text, "uniqueItems": true})),
        (
            json!({"items": text, "uniqueItems": true, "maxItems": 30}),
            json!({"items": text, "uniqueItems": true, "maxItems": 20}),
        ),
        (json!({"contains": text}), json!({"contains": text, "maxContains": 2})),
        (json!({}), json!({"propertyNames": {"maxLength": 3}})),
        (json!({"patternProperties": {"^x-": {}}}), json!({"patternProperties": {"^x-": text}})),
        (
            json!({"allOf": [{"properties": both}]}),
            json!({"allOf": [{"properties": both}], "unevaluatedProperties": text}),
        ),
    ] {
        for (old, new, role, is_breaking) in [
            (&wide, &narrow, Role::Input, true),
            (&narrow, &wide, Role::Input, false),
            (&wide, &narrow, Role::Output, false),
            (&narrow, &wide, Role::Output, true),
        ] {
            let found = changes(&with_a(old), &with_a(new), role);
            let is_right = |change: &Change| {
                (change.is_breaking, change.example.is_some()) == (is_breaking, is_breaking)
                    && change.words.contains("`a")
            };
            assert!(!found.is_empty() && found.iter().all(is_right), "{old} {new} {role:?} {:?}", shown(&found));
        }
    }
}

#[test]
fn members_may_come_but_not_go() {
    let closed = |properties| json!({"properties": properties, "additionalProperties": false});
    let (without, with) = (json!({"properties": {}}), json!({"properties": {"b": {"type": "string"}}}));
    let required = json!({"properties": {"b": {}}, "required": ["b"]});
    assert_eq!(of_input(without.clone(), with.clone()), ["argument `a.b` was added"]);
    assert_eq!(of_input(with.clone(), without.clone()), ["! argument `a.b` was removed"]);
    assert_eq!(
        of_input(closed(json!({"b": {}})), closed(json!({}))),
        [r#"! argument `a.b` was removed => {"a":{"b":0}}"#]
    );
    assert_eq!(
        of_input(without.clone(), required.clone()),
        [r#"! argument `a.b` was added, and is required => {"a":{}}"#]
    );
    assert_eq!(said(closed(json!({})), closed(json!({"b": {}})), Role::Output), ["output `a.b` was added"]);
    assert_eq!(said(closed(json!({})), without.clone(), Role::Output), ["output `a` is now open to other members"]);
    assert_eq!(said(required, without, Role::Output), [r#"! output `a.b` was removed => {"a":{}}"#]);
}

#[test]
fn a_schema_that_said_nothing_may_gain_an_argument() {
    let found = changes(&json!({}), &with_a(&json!({"type": "string"})), Role::Input);
    assert_eq!(shown(&found), ["argument `a` was added"]);
}

#[test]
fn a_rule_about_a_new_argument_refuses_no_old_call() {
    let new = json!({"properties": {"b": {}, "c": {}}, "dependentRequired": {"c": ["b"]}});
    assert_eq!(of_input(json!({"properties": {"b": {}}}), new), ["argument `a.c` was added"]);
}

#[test]
fn a_map_that_names_a_member_accepts_less() {
    let typed = json!({"type": "object", "properties": {"b": {"type": "string"}}});
    let narrowed = r#"! argument `a.b` was anything, is now string => {"a":{"b":0}}"#;
    assert_eq!(of_input(json!({"type": "object"}), typed.clone()), [narrowed]);
    assert_eq!(of_input(typed, json!({"type": "object"})), ["argument `a.b` was string, is now anything"]);
}

#[test]
fn a_path_is_as_a_caller_meets_it() {
    let nested = |kind: &str| {
        let leaf = json!({"type": kind});
        json!({"items": [leaf], "additionalItems": {"properties": {"id": leaf}, "additionalProperties": leaf}})
    };
    assert_eq!(
        of_input(nested("null"), nested("string")),
        [
            r#"! argument `a[0]` was null, is now string => {"a":[null]}"#,
            r#"! argument `a[].id` was null, is now string => {"a":[null,{"id":null}]}"#,
            r#"! argument `a[].*` was null, is now string => {"a":[null,{"a":null}]}"#,
        ]
    );
}

#[test]
fn a_recursive_model_is_named_once_by_its_shortest_path() {
    let filter = |values: Value| {
        let [filter, group] = ["Filter", "Group"].map(|name| json!({"$ref": format!("#/$defs/{name}")}));
        json!({"properties": {"groups": {"items": group}, "filter": filter}, "$defs": {
            "Filter": {"properties": {"any_of": {"items": filter}, "group": group, "priority": {"enum": values}}},
            "Group": {"properties": {"first": filter}},
        }})
    };
    let found = changes(&filter(json!(["low", "high"])), &filter(json!(["low"])), Role::Input);
    assert_eq!(
        shown(&found),
        [r#"! argument `filter.priority` may no longer be "high" => {"filter":{"priority":"high"}}"#]
    );
}

#[test]
fn each_example_shows_its_own_change() {
    let limits = |most: u8| {
        let size = json!({"type": "integer", "maximum": most});
        json!({"properties": {"a": size, "b": size, "c": {}}, "required": ["a", "b"]})
    };
    assert_eq!(
        shown(&changes(&limits(9), &limits(5), Role::Input)),
        [
            r#"! argument `a` had maximum 9, now has 5 => {"a":6,"b":0}"#,
            r#"! argument `b` had maximum 9, now has 5 => {"a":0,"b":6}"#,
        ]
    );
}

#[test]
fn a_tagged_union_may_gain_a_member_and_its_members_may_gain_arguments() {
    let [cat, dog, bird] = ["cat", "dog", "bird"].map(|kind| pet(kind, json!({"type": "number"})));
    let (two, three) = (json!({"oneOf": [cat, dog]}), json!({"oneOf": [bird, dog, cat]}));
    let form = r#"an object whose `kind` is "bird""#;
    assert_eq!(of_input(two.clone(), three.clone()), [format!("argument `a` has gained another form: {form}")]);
    let lost = format!(r#"! argument `a` has lost one of its forms: {form} => {{"a":{{"kind":"bird"}}}}"#);
    assert_eq!(of_input(three, two.clone()), [lost]);
    let small = json!({"oneOf": [pet("dog", json!({"type": "integer"})), cat]});
    let narrowed =
        r#"! argument `a.size` was number, is now integer, when `kind` is "dog" => {"a":{"kind":"dog","size":0.1}}"#;
    assert_eq!(of_input(two.clone(), small), [narrowed]);
    let mut sizeless = two.clone();
    sizeless["oneOf"][1]["properties"] = json!({"kind": {"const": "dog"}});
    assert_eq!(of_input(sizeless, two), [r#"argument `a.size` was added, when `kind` is "dog""#]);
}

#[test]
fn a_discriminator_counts_as_sent_even_if_it_has_a_default() {
    let union = |kinds: &[&str]| {
        let options = kinds
            .iter()
            .map(|kind| json!({"type": "object", "properties": {"kind": {"const": kind, "default": kind}}}));
        json!({"oneOf": options.collect::<Value>(), "discriminator": {"propertyName": "kind"}})
    };
    let found = of_input(union(&["cat"]), union(&["cat", "dog"]));
    assert_eq!(found, [r#"argument `a` has gained another form: an object whose `kind` is "dog""#]);
}

#[test]
fn a_condition_is_named() {
    let rule = |needed: &str| {
        let when = json!({"properties": {"mode": {"const": "fast"}}, "required": ["mode"]});
        let properties = json!({"mode": {}, "b": {}, "c": {}});
        json!({"type": "object", "properties": properties, "if": when, "then": {"required": [needed]}})
    };
    assert_eq!(
        of_input(rule("b"), rule("c")),
        [
            r#"argument `a.b` is no longer required, when `mode` is "fast""#,
            r#"! argument `a.c` is now required, when `mode` is "fast" => {"a":{"b":0,"mode":"fast"}}"#,
        ]
    );
}

#[test]
fn a_default_is_seen_through_any_spelling() {
    let (old, whole) =
        (json!({"anyOf": [{"type": "integer"}, {"type": "null"}], "default": 5}), json!({"type": "integer"}));
    for new in [
        json!({"type": ["integer", "null"], "default": 50}),
        json!({"anyOf": [{"type": "integer", "default": 50}, {"type": "null"}]}),
        json!({"allOf": [{"anyOf": [whole, {"type": "null"}], "default": 5}], "default": 50}),
    ] {
        assert_eq!(of_input(old.clone(), new.clone()), ["! argument `a` had default 5, now has 50"]);
        assert_eq!(said(old.clone(), new, Role::Output), ["output `a` had default 5, now has 50"]);
    }
}

#[test]
fn a_narrower_integer_and_a_new_header_are_breaking() {
    let [wide, narrow] = ["int64", "uint32"].map(|format| json!({"type": "integer", "format": format}));
    assert_eq!(of_input(wide.clone(), narrow.clone()), [r#"! argument `a` had format "int64", now has "uint32""#]);
    assert_eq!(of_input(narrow, wide), [r#"argument `a` had format "uint32", now has "int64""#]);
    assert_eq!(of_input(json!({}), json!({"x-mcp-header": "A"})), [r#"! argument `a` now has x-mcp-header "A""#]);
}

#[test]
fn closing_every_object_is_one_change() {
    let model = |others: bool| {
        let inner = json!({"type": "object", "properties": {"id": {}}, "additionalProperties": others});
        json!({"properties": {"home": inner, "work": inner}, "additionalProperties": others})
    };
    let closed = r#"! the input is now closed to other members, as are `home`, `work` => {"a":0}"#;
    assert_eq!(shown(&changes(&model(true), &model(false), Role::Input)), [closed]);
}

#[test]
fn a_dynamic_reference_leads_to_the_outermost_anchor() {
    let list = |kind: &str| {
        json!({"properties": {"a": {"$ref": "urn:of"}}, "$defs": {
            "of": {"$id": "urn:of", "$ref": "urn:list", "$defs": {"item": {"$dynamicAnchor": "item", "type": kind}}},
            "list": {"$id": "urn:list", "items": {"$dynamicRef": "#item"}, "$defs": {"b": {"$dynamicAnchor": "item"}}},
        }})
    };
    assert_eq!(
        shown(&changes(&list("number"), &list("integer"), Role::Input)),
        ["! argument `a[]` was number, is now integer"]
    );
}

#[test]
fn what_cannot_be_decided_is_breaking_and_says_so() {
    let far = |name: &str, most: u8| json!({"$ref": format!("https://schemas.invalid/{name}"), "maximum": most});
    assert_eq!(of_input(far("a", 1), far("a", 2)), ["argument `a` had maximum 1, now has 2"]);
    let ahead = |letter: char| json!({"type": "string", "pattern": format!("^(?!{letter}{{9}}$)")});
    for (old, new) in [(far("a", 1), far("b", 1)), (ahead('x'), ahead('y'))] {
        let found = of_input(old, new);
        assert!(matches!(&found[..], [only] if only.starts_with('!') && only.contains("could not tell")), "{found:?}");
    }
}
