//! Reduces requests and answers to what can be compared between clients, runs and eras.

use serde_json::{Map, Value, json};

use super::time::{self, Time};
use super::{walk, words};
use crate::jsonrpc::{number, parse_within_limits};
use crate::mcp::{List, meta};
use crate::sys::text::text_of;

/// JSON is read to a depth of 128, and an unfolded answer must be read back from its snapshot.
const MOST_DEPTH: usize = 120;

/// `_meta` keys that say who asks or how the call is traced, not what is asked.
const CALLER_KEYS: [&str; 8] = [
    meta::PROTOCOL_VERSION,
    meta::CLIENT_INFO,
    meta::CLIENT_CAPABILITIES,
    meta::PROGRESS_TOKEN,
    meta::RELATED_TASK,
    "traceparent",
    "tracestate",
    "baggage",
];

/// Params without the keys that describe the caller.
pub fn without_caller(params: &Value) -> Value {
    let mut params = params.clone();
    meta::remove(&mut params, &CALLER_KEYS);
    params
}

/// Params in a form that is equal for requests which ask the same: sorted, and with `{}` as absent.
pub fn essence(params: &Value) -> Value {
    let mut params = if params.is_null() { json!({}) } else { without_caller(params) };
    walk::each_mut(&mut params, |_, part| match part {
        Value::Object(members) => {
            members.retain(|_, member| !member.as_object().is_some_and(Map::is_empty));
            members.sort_keys();
        }
        Value::Number(written) if !number::is_integer(written) => {
            if let Ok(canonical) = number::canonical(written).parse() {
                *written = canonical;
            }
        }
        _ => {}
    });
    params
}

/// Takes from a result what the stateless era adds to every one.
pub fn remove_envelope(result: &mut Value) {
    meta::remove(result, &[meta::SERVER_INFO]);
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
    for list in List::ALL {
        if let Some(entries) = result.get_mut(list.member).and_then(Value::as_array_mut) {
            entries.sort_by(|a, b| a[list.key].as_str().cmp(&b[list.key].as_str()));
        }
    }
}

/// Members named by a UUID or a time stay in the order sent, since their names would sort differently in each run.
pub fn sort_members(value: &mut Value) {
    let is_volatile = |key: &str| words::is_uuid(key) || time::read_whole(key).is_some_and(Time::is_full);
    walk::each_mut(value, |_, part| {
        if let Value::Object(members) = part {
            let mut sorted: Vec<_> = std::mem::take(members).into_iter().collect();
            sorted.sort_by_cached_key(|(key, _)| (!is_volatile(key)).then(|| key.clone()));
            members.extend(sorted);
        }
    });
}

/// A string as it is, and anything else as JSON with its members sorted.
pub fn canonical_text(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    text_of(&sorted).into_owned()
}

/// Whether an answer is an opening or a list of tools.
pub fn is_documentation(answer: &Value) -> bool {
    answer["result"]["tools"].is_array() || answer["result"]["capabilities"].is_object()
}

/// Parses each `text` that holds a JSON object or array, so that paths and masks reach into it.
pub fn unfold(value: &mut Value) {
    fn depth_of(value: &Value) -> usize {
        let inner = value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values));
        1 + inner.map(depth_of).max().unwrap_or(0)
    }
    fn walk(value: &mut Value, depth: usize) {
        for item in value.as_array_mut().into_iter().flatten() {
            walk(item, depth + 1);
        }
        for (key, member) in value.as_object_mut().into_iter().flatten() {
            let parsed = json_text(key, member).and_then(parse_within_limits);
            match parsed.filter(|parsed| depth + depth_of(parsed) < MOST_DEPTH) {
                Some(parsed) => *member = parsed,
                None => walk(member, depth + 1),
            }
        }
    }
    walk(value, 0);
}

/// The text of a member that [`unfold`] tries to parse.
pub fn json_text<'a>(key: &str, member: &'a Value) -> Option<&'a str> {
    member.as_str().filter(|text| key == "text" && text.trim_start().starts_with(['{', '[']))
}
