//! Converts what was recorded in one era for a client of the other.

use serde_json::{Value, json};

use super::entry::Entry;
use crate::mcp::{List, Revision, era, meta, method, task};
use crate::transcript::mask::view;

/// The result of an opening that the recording lacks, from the other one or from what was called.
pub fn opening(entries: &[Entry], method: &str, params: &Value) -> Value {
    let result_of = |entry: &Entry| entry.response()?.get_mut("result").map(Value::take);
    let recorded =
        entries.iter().filter(|entry| method::is_opening(&entry.method)).find_map(result_of).unwrap_or_default();
    let info_in = |result: &Value| result.get("serverInfo").or(result["_meta"].get(meta::SERVER_INFO)).cloned();
    let info = info_in(&recorded)
        .or_else(|| info_in(&entries.iter().filter(|entry| entry.is_stateless).find_map(result_of)?))
        .unwrap_or_else(meta::client_info);
    let mut capabilities = recorded.get("capabilities").cloned().unwrap_or_else(|| capabilities_used(entries));
    // Tools that were listed to a stateless client do not say that they take tasks, so another client calls them plainly.
    if method == method::INITIALIZE {
        task::undeclare_extension(&mut capabilities);
    } else if capabilities.as_object_mut().and_then(|declared| declared.shift_remove("tasks")).is_some() {
        task::declare_extension(&mut capabilities);
    }
    let mut result = if method == method::INITIALIZE {
        let version = era::handshake_revision(params).unwrap_or(Revision::NEWEST_HANDSHAKE);
        json!({"protocolVersion": version, "capabilities": capabilities, "serverInfo": info})
    } else {
        let mut result = json!({"supportedVersions": [Revision::NEWEST_STATELESS], "capabilities": capabilities});
        meta::add(&mut result, meta::SERVER_INFO, info);
        convert_result(&mut result, method, true);
        result
    };
    if let Some(instructions) = recorded.get("instructions") {
        result["instructions"] = instructions.clone();
    }
    result
}

/// Adds or removes what every stateless result carries.
pub fn convert_result(result: &mut Value, method: &str, is_for_stateless: bool) {
    if !is_for_stateless {
        return view::remove_envelope(result);
    }
    let Some(members) = result.as_object_mut() else { return };
    members.entry("resultType").or_insert("complete".into());
    if method::CACHEABLE.contains(&method) {
        // A client that cached the answer would never ask for the next one.
        members.entry("ttlMs").or_insert(0.into());
        members.entry("cacheScope").or_insert("private".into());
    }
}

/// Whether a server could have sent this to a stateless client in the middle of this request.
pub fn suits_stateless(message: &Value, params: &Value) -> bool {
    match message["method"].as_str() {
        Some(method::PROGRESS) => true,
        Some(method::LOG_MESSAGE) => params["_meta"].get(meta::LOG_LEVEL).is_some(),
        _ => false,
    }
}

fn capabilities_used(entries: &[Entry]) -> Value {
    let areas = entries.iter().filter(|entry| entry.is_expected).filter_map(|entry| entry.method.split('/').next());
    let offered = areas.filter(|area| List::ALL.iter().any(|list| list.capability == *area));
    offered.map(|area| (area, json!({}))).collect()
}
