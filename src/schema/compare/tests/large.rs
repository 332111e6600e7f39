//! Large and hostile schemas. Work is counted in steps, so a comparison that ends in full took only linear work.

use super::*;
use crate::schema::tests::chain;

const MANY: usize = 500;

/// With next to no steps but those that the size of the schemas earns.
fn changes(old: &Value, new: &Value, role: Role) -> Vec<Change> {
    crate::schema::compare::changes_within(old, new, role, 10_000)
}

fn tagged(keyword: &str, count: usize, further: &Value) -> Value {
    let option = |n| {
        let properties = json!({"kind": {"const": n}, "next": {"$ref": "#"}, "further": further});
        json!({"type": "object", "properties": properties, "required": ["kind"]})
    };
    with_a(&json!({keyword: (0..count).map(option).collect::<Value>()}))
}

#[test]
fn a_large_union_is_compared_in_full() {
    let old = tagged("oneOf", MANY, &json!({"type": ["string", "null"]}));
    let respelled = tagged("anyOf", MANY + 1, &json!({"anyOf": [{"type": "null"}, {"type": "string"}]}));
    let gained = format!("argument `a` has gained another form: an object whose `kind` is {MANY}");
    assert_eq!(shown(&changes(&old, &respelled, Role::Input)), [gained]);
    let narrowed = changes(&old, &tagged("oneOf", MANY, &json!({"type": "string"})), Role::Input);
    assert_eq!(narrowed.iter().filter(|change| change.words.contains("`a.further` was string or null")).count(), MANY);
}

#[test]
fn one_change_in_a_large_union_with_no_tag_has_a_small_example() {
    let union = |most: u8| {
        let option = |n| {
            let (name, most) = (format!("m{n}"), if n == 7 { most } else { 0 });
            json!({"properties": {&name: {"maximum": most}}, "required": [name]})
        };
        json!({"anyOf": (0..MANY).map(option).collect::<Value>()})
    };
    assert_eq!(
        shown(&changes(&union(9), &union(5), Role::Input)),
        [r#"! argument `m7` had maximum 9, now has 5 => {"m7":6}"#]
    );
}

#[test]
fn a_long_list_of_values_is_compared_in_full() {
    let listed = with_a(&json!({"enum": Vec::from_iter(0..MANY * 5)}));
    let one_by_one = with_a(&json!({"oneOf": (1..MANY * 5).map(|n| json!({"const": n})).collect::<Value>()}));
    assert_eq!(shown(&changes(&listed, &one_by_one, Role::Input)), [r#"! argument `a` may no longer be 0 => {"a":0}"#]);
}

#[test]
fn a_wide_object_is_compared_in_full() {
    let wide = |more: usize| {
        let members: Value = (0..MANY).map(|n| (format!("m{n}"), json!({"maxLength": n + more}))).collect();
        json!({"type": "object", "properties": members, "additionalProperties": false})
    };
    let found = changes(&wide(0), &wide(1), Role::Input);
    assert_eq!((found.len(), found.iter().any(|change| change.is_breaking)), (MANY, false));
}

#[test]
fn many_definitions_that_refer_to_each_other_are_compared_in_full() {
    let web = |folder: &str, most: u8| {
        let link = |to: usize| (format!("to_{}", to % 80), json!({"$ref": format!("#/{folder}/{}", to % 80)}));
        let definition = |n: usize| (n.to_string(), json!({"properties": (n..n + 10).map(link).collect::<Value>()}));
        let mut definitions: Value = (0..80).map(definition).collect();
        definitions["18"]["maxProperties"] = most.into();
        json!({"$ref": format!("#/{folder}/0"), folder: definitions})
    };
    assert_eq!(changes(&web("$defs", 2), &web("definitions", 2), Role::Input), []);
    let found = changes(&web("$defs", 2), &web("definitions", 1), Role::Input);
    assert_eq!(shown(&found), ["! argument `to_9.to_18` had maxProperties 2, now has 1"]);
}

#[test]
fn many_conditions_are_compared_in_full() {
    let rules = |wording: &str, most: u8| {
        let rule = |n| {
            let when = json!({"properties": {"kind": {"const": n, "description": wording}}, "required": ["kind"]});
            json!({"if": when, "then": {"properties": {"size": {"maximum": most}}, "required": ["size"]}})
        };
        json!({"type": "object", "allOf": (0..40).map(rule).collect::<Value>()})
    };
    let found = super::changes(&rules("old", 5), &rules("new", 6), Role::Input);
    assert_eq!(found.len(), 40);
    assert!(
        shown(&found).iter().all(|line| line.starts_with("argument `size` had maximum 5, now has 6, when `kind` is"))
    );
}

#[test]
fn a_change_at_the_end_of_a_hostile_schema_is_breaking() {
    type Link = fn(Value) -> Value;
    let links: [(usize, Link); 6] = [
        (2000, |next| next),
        (300, |next| json!({"properties": {"a": next}, "required": ["a"]})),
        (60, |next| json!({"allOf": [next, next]})),
        (60, |next| json!({"properties": {"a": next, "b": next}, "required": ["a", "b"]})),
        (60, |next| json!({"anyOf": [{"allOf": [next], "minimum": 1}, {"allOf": [next], "minLength": 1}]})),
        (60, |next| json!({"allOf": [next, next], "unevaluatedProperties": false})),
    ];
    for (length, link) in links {
        let (mut old, new) = (chain(length, link), chain(length, link));
        old["$defs"][length.to_string()] = true.into();
        assert!(changes(&old, &new, Role::Input).iter().any(|change| change.is_breaking), "{}", link(true.into()));
    }
}

/// Nine pigeons do not fit into eight holes, and a search takes very long to prove it.
fn pigeons() -> Value {
    let sits = |pigeon: usize, hole: usize| json!({"required": [format!("{pigeon} in {hole}")]});
    let somewhere = (0..9).map(|pigeon| json!({"anyOf": (0..8).map(|hole| sits(pigeon, hole)).collect::<Value>()}));
    let alone = (0..8).map(|hole| json!({"oneOf": (0..9).map(|pigeon| sits(pigeon, hole)).collect::<Value>()}));
    json!({"type": "object", "allOf": somewhere.chain(alone).collect::<Value>()})
}

#[test]
fn a_comparison_that_meets_its_limit_does_not_pass_unless_only_wording_changed() {
    let (mut limited, mut reworded) = (pigeons(), pigeons());
    limited["maxProperties"] = 20.into();
    let found = shown(&changes(&pigeons(), &limited, Role::Input));
    assert_eq!(found, ["! a schema has changed, and is too large to compare in full"]);
    reworded["description"] = "Birds".into();
    assert_eq!(shown(&changes(&pigeons(), &reworded, Role::Input)), [r#"the input now has description "Birds""#]);
}

#[test]
fn a_comment_breaks_nothing_in_a_schema_that_refers_to_itself_without_end() {
    let endless =
        json!({"type": "object", "properties": {"a": {"const": "x"}}, "anyOf": [{"type": "null"}, {"$ref": "#"}]});
    let mut commented = endless.clone();
    commented["$comment"] = "Reviewed".into();
    assert_eq!(shown(&changes(&endless, &commented, Role::Input)), [""; 0]);
}
