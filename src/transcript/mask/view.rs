//! What counts in a request and in an answer, whoever sent it and in whichever era.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use crate::jsonrpc::{number, parse_within_limits};
use crate::mcp::meta;

/// JSON is read to a depth of 128, and an unfolded answer must be read back from its snapshot.
const MOST_DEPTH: usize = 120;

/// `_meta` keys that say who asks or how the call is traced, not what is asked.
const CALLER_KEYS: [&str; 7] = [
    meta::PROTOCOL_VERSION,
    meta::CLIENT_INFO,
    meta::CLIENT_CAPABILITIES,
    meta::PROGRESS_TOKEN,
    "traceparent",
    "tracestate",
    "baggage",
];

/// The member of each list result, and what names its entries.
const LISTS: [(&str, &str); 4] =
    [("tools", "name"), ("prompts", "name"), ("resources", "uri"), ("resourceTemplates", "uriTemplate")];

/// Params without the keys that describe the caller.
pub fn without_caller(params: &Value) -> Value {
    let mut params = params.clone();
    remove_meta(&mut params, &CALLER_KEYS);
    params
}

/// Params in a form that is equal for requests which ask the same: sorted, and with `{}` as absent.
pub fn essence(params: &Value) -> Value {
    fn reduce(value: &mut Value) {
        match value {
            Value::Object(members) => {
                members.values_mut().for_each(reduce);
                members.retain(|_, member| !member.as_object().is_some_and(Map::is_empty));
                members.sort_keys();
            }
            Value::Array(items) => items.iter_mut().for_each(reduce),
            Value::Number(written) if !number::is_integer(written) => {
                if let Ok(canonical) = number::canonical(written).parse() {
                    *written = canonical;
                }
            }
            _ => {}
        }
    }
    let mut params = if params.is_null() { json!({}) } else { without_caller(params) };
    reduce(&mut params);
    params
}

/// Takes from a result what the stateless era adds to every one.
pub fn remove_envelope(result: &mut Value) {
    remove_meta(result, &[meta::SERVER_INFO]);
    if let Some(members) = result.as_object_mut() {
        members.retain(|key, value| {
            !(matches!(key.as_str(), "ttlMs" | "cacheScope") || (key == "resultType" && value == "complete"))
        });
    }
}

/// Leaves in a result what should be the same in every run, era and release of an unchanged server.
pub fn steady(result: &mut Value) {
    remove_envelope(result);
    if let Some(info) = result.get_mut("serverInfo").and_then(Value::as_object_mut) {
        info.shift_remove("version");
    }
    for (list, name) in LISTS {
        if let Some(entries) = result.get_mut(list).and_then(Value::as_array_mut) {
            entries.sort_by(|a, b| a[name].as_str().cmp(&b[name].as_str()));
        }
    }
}

/// Parses each `text` that holds a JSON object or array, so that paths and masks reach into it.
pub fn unfold(value: &mut Value) {
    fn depth_of(value: &Value) -> usize {
        let inner = value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values));
        1 + inner.map(depth_of).max().unwrap_or(0)
    }
    fn walk(value: &mut Value, depth: usize) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| walk(item, depth + 1)),
            Value::Object(members) => {
                for (key, member) in members {
                    let json =
                        member.as_str().filter(|text| key == "text" && text.trim_start().starts_with(['{', '[']));
                    match json.and_then(parse_within_limits).filter(|parsed| depth + depth_of(parsed) < MOST_DEPTH) {
                        Some(parsed) => *member = parsed,
                        None => walk(member, depth + 1),
                    }
                }
            }
            _ => {}
        }
    }
    walk(value, 0);
}

/// A string as it is, and anything else as JSON.
pub fn text_of(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

/// Visits each string and number, with the name of the nearest member above it.
pub fn each_scalar<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str, &'a Value)) {
    fn walk<'a>(key: &'a str, value: &'a Value, visit: &mut impl FnMut(&'a str, &'a Value)) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| walk(key, item, visit)),
            Value::Object(members) => members.iter().for_each(|(key, member)| walk(key, member, visit)),
            Value::String(_) | Value::Number(_) => visit(key, value),
            Value::Null | Value::Bool(_) => {}
        }
    }
    walk("", value, visit);
}

/// The JSONPath of a member of the object at `path`.
pub fn member_path(path: &str, key: &str) -> String {
    let is_plain = key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain { format!("{path}.{key}") } else { format!("{path}[{}]", Value::from(key)) }
}

/// The name of the last member in a JSONPath.
pub fn last_name(path: &str) -> &str {
    let mut steps = path.rsplit(['.', '[']).map(|step| step.trim_matches(['"', '\'', ']']));
    steps.find(|step| step.contains(char::is_alphabetic)).unwrap_or_default()
}

/// Removes `_meta` keys, and `_meta` itself if nothing else is in it.
pub fn remove_meta(holder: &mut Value, keys: &[&str]) {
    let Some(members) = holder.as_object_mut() else { return };
    let Some(meta) = members.get_mut("_meta").and_then(Value::as_object_mut) else { return };
    meta.retain(|key, _| !keys.contains(&key.as_str()));
    if meta.is_empty() {
        members.shift_remove("_meta");
    }
}
