//! Reads the keywords of one schema, without going into its subschemas.

use serde_json::Value;

use super::kinds::Kinds;
use super::term::{Node, Side};
use crate::schema::walk::list;

/// Zod writes this bound on every integer, to say that JavaScript holds no larger one.
const LARGEST_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;
const NOTES: [&str; 7] = ["default", "description", "title", "examples", "deprecated", "readOnly", "writeOnly"];
/// They say how a text is shown or stored, and refuse none.
const IDLE_FORMATS: [&str; 5] = ["password", "path", "binary", "textarea", "string"];

/// The schemas of an array's first items, and that of the rest, which is null if there is none.
pub fn tuple(schema: &Value) -> (&[Value], &Value) {
    match &schema["items"] {
        Value::Array(first) => (first, &schema["additionalItems"]),
        rest => (list(&schema["prefixItems"]), rest),
    }
}

pub fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// For a format such as `int32` or `uint8`.
pub fn integer_range(format: &str) -> Option<(i128, i128)> {
    let (sign, bits) = format.split_once("int")?;
    match (sign, bits.parse::<u8>().ok()?) {
        ("", bits @ 1..=64) => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
        ("u", bits @ 1..=64) => Some((0, (1 << bits) - 1)),
        _ => None,
    }
}

pub fn count(limit: &Value) -> Option<u64> {
    limit.as_u64().or(limit.as_f64().filter(|limit| *limit >= 0.0).map(|limit| limit as u64))
}

pub fn kinds(schema: &Value) -> Kinds {
    let names = list(&schema["type"]).iter().chain([&schema["type"]]).filter_map(Value::as_str);
    let named = names.map(|name| Kinds::named(name).unwrap_or(Kinds::ALL)).reduce(|all, kinds| all | kinds);
    named.unwrap_or(Kinds::ALL) | if schema["nullable"] == true { Kinds::NULL } else { Kinds::NONE }
}

/// The keywords that hold no subschema and need no other term.
pub fn own_demands(schema: &Value) -> Vec<Node> {
    let mut nodes = Vec::new();
    for (keyword, value) in entries(schema) {
        let opaque = |keyword, text: &String| Node::Opaque { kinds: Kinds::STRING, keyword, text: text.clone() };
        nodes.extend(match (keyword.as_str(), value) {
            ("minimum", Value::Number(_)) => bound(schema, Side::Least, value, schema["exclusiveMinimum"] == true),
            ("maximum", Value::Number(_)) => bound(schema, Side::Most, value, schema["exclusiveMaximum"] == true),
            ("exclusiveMinimum", Value::Number(_)) => bound(schema, Side::Least, value, true),
            ("exclusiveMaximum", Value::Number(_)) => bound(schema, Side::Most, value, true),
            ("multipleOf", _) if value.as_f64().is_some_and(|step| step > 0.0) => Some(Node::MultipleOf(value.clone())),
            ("pattern", Value::String(pattern)) => Some(Node::Pattern(pattern.clone())),
            ("format", Value::String(name)) if integer_range(name).is_some() => {
                Some(Node::Note { keyword: keyword.clone(), value: value.clone() })
            }
            ("format", Value::String(name)) if !IDLE_FORMATS.contains(&name.as_str()) => {
                Some(Node::Format(name.clone()))
            }
            ("contentEncoding", Value::String(text)) => Some(opaque("contentEncoding", text)),
            ("contentMediaType", Value::String(text)) => Some(opaque("contentMediaType", text)),
            ("uniqueItems", Value::Bool(true)) => Some(Node::Unique),
            ("properties", Value::Object(members)) if members.is_empty() => Some(Node::NoMembers),
            ("deprecated" | "readOnly" | "writeOnly", Value::Bool(false)) => None,
            _ if NOTES.contains(&keyword.as_str()) || keyword.starts_with("x-") => {
                Some(Node::Note { keyword: keyword.clone(), value: value.clone() })
            }
            _ => None,
        });
    }
    nodes
}

fn bound(schema: &Value, side: Side, limit: &Value, is_open: bool) -> Option<Node> {
    let safe = if side == Side::Most { LARGEST_SAFE_INTEGER } else { -LARGEST_SAFE_INTEGER };
    let says_only_integer = limit.as_f64() == Some(safe) && !kinds(schema).meets(Kinds::FRACTION);
    (!says_only_integer).then(|| Node::Bound { side, limit: limit.clone(), is_open })
}
