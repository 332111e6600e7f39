//! Random edits that keep a schema's meaning.

use serde_json::{Map, Value, json};

use super::random::Random;
use crate::schema::walk::list;

/// Each of these means the same in an `allOf` as beside the other keywords.
const MOVABLE: [&str; 10] =
    ["type", "required", "minimum", "maxLength", "pattern", "enum", "not", "anyOf", "oneOf", "$ref"];

pub fn respell(random: &mut Random, document: &mut Value) {
    let (pointer, whole) = (random.pointer(document), document.clone());
    let name = format!("Moved{}", whole["$defs"].as_object().unwrap().len());
    let schema = document.pointer_mut(&pointer).unwrap();
    match random.0.u8(..8) {
        0 if !pointer.is_empty() => {
            let moved = std::mem::replace(schema, json!({"$ref": format!("#/$defs/{name}")}));
            document["$defs"][name] = moved;
        }
        1 if !pointer.is_empty() => *schema = json!({random.pick(&["allOf", "anyOf", "oneOf"]): [schema]}),
        2 => *document = whole.to_string().replace("/A\"", "/Z\"").replace("\"A\":", "\"Z\":").parse().unwrap(),
        _ => match schema {
            Value::Object(keywords) => respell_keywords(random, keywords, &whole),
            Value::Bool(true) => *schema = json!({}),
            _ => *schema = json!({"not": {}}),
        },
    }
}

fn respell_keywords(random: &mut Random, keywords: &mut Map<String, Value>, whole: &Value) {
    let Some(keyword) = random.0.choice(Vec::from_iter(keywords.keys().cloned())) else { return };
    let (value, is_integer) = (keywords[&keyword].clone(), keywords.get("type") == Some(&json!("integer")));
    let each = |wrapper: &str| list(&value).iter().map(|one| json!({wrapper: one})).collect::<Value>();
    let referent = value.as_str().filter(|to| to.starts_with("#/")).and_then(|to| whole.pointer(&to[1..]));
    let is_distinct = || list(&value).iter().enumerate().all(|(n, one)| !list(&value)[..n].contains(one));
    let same = match keyword.as_str() {
        _ if random.0.u8(..4) == 0 => return add_nothing(random, keywords, whole),
        "$ref" if referent.is_some() => referent.cloned().unwrap(),
        "type" if value.is_array() => json!({"anyOf": each("type")}),
        "const" => json!({"enum": [value]}),
        "enum" => json!({if is_distinct() { "oneOf" } else { "anyOf" }: each("const")}),
        "exclusiveMinimum" if is_integer => json!({"minimum": value.as_f64().unwrap().floor() + 1.0}),
        "maximum" if is_integer => json!({"exclusiveMaximum": value.as_f64().unwrap().floor() + 1.0}),
        "dependentRequired" => json!({"dependencies": value}),
        "anyOf" | "oneOf" | "allOf" | "required" => json!({&keyword: Vec::from_iter(list(&value).iter().rev())}),
        _ if MOVABLE.contains(&keyword.as_str()) => json!({&keyword: value}),
        "properties" => {
            keywords[&keyword] = value.as_object().unwrap().clone().into_iter().rev().collect();
            return;
        }
        _ => return,
    };
    keywords.remove(&keyword);
    keywords.entry("allOf").or_insert(json!([])).as_array_mut().unwrap().push(same);
}

fn add_nothing(random: &mut Random, keywords: &mut Map<String, Value>, whole: &Value) {
    let (keyword, value) = random.pick(&[
        ("title", json!("Model")),
        ("required", json!([])),
        ("default", Value::Null),
        ("minItems", json!(0)),
        ("uniqueItems", json!(false)),
        ("propertyNames", json!({"type": "string"})),
        ("additionalProperties", json!(true)),
        ("items", json!({})),
    ]);
    // The last two count as having spoken of a member or an item.
    if !matches!(keyword, "additionalProperties" | "items") || !whole.to_string().contains("unevaluated") {
        keywords.entry(keyword).or_insert(value);
    }
}
