//! What hosts that are written in JavaScript do to the text and the numbers of a tool.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::jsonrpc::number;
use crate::rules::hosts::passage::Offer;
use crate::schema::hosts::plain_words;

/// Up to here, a float holds every integer.
const SAFE_INTEGERS: f64 = 9_007_199_254_740_991.0;

/// Says so if the description loses a character that a reader could see.
pub fn normalise(offer: &mut Offer) -> Option<String> {
    offer.name = normalised(&offer.name);
    if !offer.schema.to_string().is_ascii() {
        offer.schema = normalised_value(&offer.schema).into();
    }
    let description = normalised(&offer.description);
    let is_changed = plain_words(&description) != plain_words(&offer.description);
    offer.description = description.into();
    is_changed.then(|| "its description loses a private or unassigned character".into())
}

pub fn round_numbers(schema: &mut Arc<Value>) {
    if first_rounded(schema).is_some() {
        round(Arc::make_mut(schema));
    }
}

/// The first integer in the value that JavaScript would write with other digits, and those digits.
pub fn first_rounded(value: &Value) -> Option<(&Value, Value)> {
    match value {
        Value::Array(items) => items.iter().find_map(first_rounded),
        Value::Object(members) => members.values().find_map(first_rounded),
        _ => {
            // Rust, like JavaScript, prints the fewest digits that give the same float.
            let float = value.as_f64().filter(|float| float.abs() > SAFE_INTEGERS)?;
            let rounded = Value::Number(float.to_string().parse().ok()?);
            (!number::are_equal(value, &rounded)).then_some((value, rounded))
        }
    }
}

fn normalised(text: &str) -> String {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{Cf}\p{Co}\p{Cn}]").expect("a valid pattern"));
    if text.is_ascii() {
        return text.to_owned();
    }
    HIDDEN.replace_all(&text.nfkc().collect::<String>(), "").nfkc().collect()
}

fn normalised_value(value: &Value) -> Value {
    match value {
        Value::String(text) => normalised(text).into(),
        Value::Array(items) => items.iter().map(normalised_value).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, member)| (normalised(name), normalised_value(member))).collect()
        }
        other => other.clone(),
    }
}

fn round(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(round),
        Value::Object(members) => members.values_mut().for_each(round),
        _ => {
            if let Some((_, rounded)) = first_rounded(value) {
                *value = rounded;
            }
        }
    }
}
