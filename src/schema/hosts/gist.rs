//! What a schema tells a model, whichever way it is spelled.
//!
//! This is about words, and not about the values that are allowed: a lost `default` is a difference.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};
use unicode_normalization::UnicodeNormalization;

use super::definitions::prune_definitions;
use crate::jsonrpc::number;
use crate::schema::validate::brief;
use crate::schema::walk::{Position, Reader, edit_each, list, types};
use crate::transcript::mask::walk::member_pointer;

const LABELS: [&str; 5] = ["$schema", "$id", "$comment", "title", "discriminator"];

/// Says where a model would be told something else by `after` than by `before`, if anywhere.
pub fn first_difference(before: &Value, after: &Value) -> Option<String> {
    difference(&gist(before), &gist(after))
}

/// Without what serves only programs and people: labels, extensions and unused definitions.
pub fn without_labels(schema: &Value) -> Value {
    let mut bare = schema.clone();
    edit_each(&mut bare, |keywords| {
        keywords.retain(|keyword, _| !LABELS.contains(&keyword.as_str()) && !keyword.starts_with("x-"));
    });
    prune_definitions(&mut bare, Reader::default());
    bare
}

/// A description without the differences that no reader would notice.
pub fn plain_words(text: &str) -> String {
    static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\p{Cf}").expect("a valid pattern"));
    if text.is_ascii() {
        return text.trim().to_owned();
    }
    INVISIBLE.replace_all(text, "").nfkc().collect::<String>().trim().to_owned()
}

fn gist(schema: &Value) -> Value {
    let mut gist = without_labels(schema);
    Reader::default().edit(&mut gist, respell);
    gist
}

fn respell(position: Position<'_>, schema: &mut Value) {
    if *schema == true {
        *schema = json!({});
    }
    let mut names = types(schema).to_vec();
    let Value::Object(keywords) = schema else { return };
    if !keywords.contains_key("enum")
        && let Some(only) = keywords.shift_remove("const")
    {
        keywords.insert("enum".into(), json!([only]));
    }
    if names.is_empty() {
        names.extend(plain_type(position, keywords).map(Value::from));
    }
    if !names.is_empty() {
        if keywords.get("nullable").is_some_and(|nullable| *nullable == true) {
            keywords.shift_remove("nullable");
            names.push("null".into());
        }
        let names = as_set(names);
        keywords.insert("type".into(), if let [only] = list(&names) { only.clone() } else { names });
    }
    if let Some(required @ Value::Array(_)) = keywords.get_mut("required") {
        *required = as_set(list(required).to_vec());
    }
    if let Some(Value::String(description)) = keywords.get_mut("description") {
        *description = plain_words(description);
    }
    keywords.retain(|keyword, value| !says_nothing(keyword, value));
}

/// The type that the other keywords make plain.
fn plain_type(position: Position<'_>, keywords: &Map<String, Value>) -> Option<&'static str> {
    let has = |keyword| keywords.contains_key(keyword);
    if position.depth == 0 || has("properties") || has("required") || has("additionalProperties") {
        return Some("object");
    }
    if has("items") {
        return Some("array");
    }
    keywords.get("enum")?.as_array()?.iter().all(Value::is_string).then_some("string")
}

fn as_set(mut members: Vec<Value>) -> Value {
    members.sort_by_cached_key(Value::to_string);
    members.dedup();
    members.into()
}

fn says_nothing(keyword: &str, value: &Value) -> bool {
    let is_empty_object = value.as_object().is_some_and(Map::is_empty);
    match keyword {
        "description" => value == "",
        "properties" => is_empty_object,
        "required" => value.as_array().is_some_and(Vec::is_empty),
        "items" | "additionalProperties" => *value == true || is_empty_object,
        "propertyNames" => *value == json!({"type": "string"}),
        _ => false,
    }
}

/// Begins with the pointer of the place, unless that is the whole.
fn difference(before: &Value, after: &Value) -> Option<String> {
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => {
            let changed = before.iter().find_map(|(name, old)| {
                let rest = after.get(name).map_or(Some(" is removed".into()), |new| difference(old, new))?;
                Some(member_pointer("", name) + &rest)
            });
            let added = after.iter().find(|(name, _)| !before.contains_key(*name));
            changed.or_else(|| added.map(|(name, new)| format!("{} becomes {}", member_pointer("", name), brief(new))))
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            let mut pairs = before.iter().zip(after).enumerate();
            pairs.find_map(|(index, (old, new))| Some(format!("/{index}{}", difference(old, new)?)))
        }
        _ if before == after || number::are_equal(before, after) => None,
        _ => Some(format!(" becomes {}", brief(after))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(before: Value, after: Value) -> Option<String> {
        first_difference(&json!({"properties": {"a": before}}), &json!({"properties": {"a": after}}))
    }

    #[test]
    fn another_spelling_is_no_difference() {
        for (before, after) in [
            (json!(true), json!({"title": "A", "x-order": 1, "description": ""})),
            (json!({"const": "x"}), json!({"type": ["string"], "enum": ["x"]})),
            (json!({"type": ["null", "integer"]}), json!({"type": "integer", "nullable": true})),
            (json!({"required": ["b", "a"]}), json!({"type": "object", "properties": {}, "required": ["a", "b"]})),
            (json!({"description": " m\u{b2}\u{200b}\n"}), json!({"description": "m2"})),
            (json!({"type": "array", "items": true}), json!({"items": {}})),
        ] {
            assert_eq!(between(before.clone(), after), None, "{before}");
        }
    }

    #[test]
    fn a_difference_is_named_with_its_place() {
        for (before, after, told) in [
            (json!({"default": null}), json!({}), "/default is removed"),
            (json!({"enum": ["m\u{b2}", "ha"]}), json!({"enum": ["m2", "ha"]}), r#"/enum/0 becomes "m2""#),
            (json!({"enum": [1]}), json!({"enum": [1], "type": "string"}), r#"/type becomes "string""#),
            (json!({"properties": {"title": {}}}), json!({"type": "object"}), "/properties is removed"),
        ] {
            assert_eq!(between(before, after), Some(format!("/properties/a{told}")));
        }
    }
}
