//! Dresses what was recorded in one era for a client of the other.

use serde_json::{Map, Value, json};

use super::cassette::{Cassette, Entry};
use crate::mcp::{Revision, meta, method};
use crate::transcript::mask::view;

/// The methods whose stateless results must carry caching hints.
const CACHEABLE: [&str; 6] = [
    method::DISCOVER,
    method::TOOLS_LIST,
    method::PROMPTS_LIST,
    method::RESOURCES_LIST,
    method::TEMPLATES_LIST,
    method::RESOURCES_READ,
];

/// The result of an opening that the recording lacks, from the other one or from what was called.
pub fn opening(cassette: &Cassette, method: &str, params: &Value) -> Value {
    let result_of = |entry: &Entry| entry.response()?.get_mut("result").map(Value::take);
    let openings = cassette.entries.iter().filter(|entry| method::is_opening(&entry.method));
    let recorded = openings.filter_map(result_of).next().unwrap_or_default();
    let info_in = |result: &Value| result.get("serverInfo").or(result["_meta"].get(meta::SERVER_INFO)).cloned();
    let stateless = cassette.entries.iter().filter(|entry| entry.is_stateless);
    let info = info_in(&recorded).or_else(|| info_in(&stateless.filter_map(result_of).next()?));
    let info = info.unwrap_or_else(meta::client_info);
    let capabilities = recorded.get("capabilities").cloned().unwrap_or_else(|| {
        let areas = cassette
            .entries
            .iter()
            .filter(|entry| entry.is_expected)
            .filter_map(|entry| entry.method.split('/').next());
        let offered = areas.filter(|area| matches!(*area, "tools" | "prompts" | "resources"));
        offered.map(|area| (area.to_owned(), json!({}))).collect::<Map<_, _>>().into()
    });
    let mut result = if method == method::INITIALIZE {
        let asked = Revision::from_value(&params["protocolVersion"]).filter(|asked| asked.has_handshake());
        let version = asked.unwrap_or(Revision::NEWEST_HANDSHAKE);
        json!({"protocolVersion": version, "capabilities": capabilities, "serverInfo": info})
    } else {
        let mut result = json!({"supportedVersions": [Revision::NEWEST_STATELESS], "capabilities": capabilities});
        meta::add(&mut result, meta::SERVER_INFO, info);
        dress(&mut result, method, true);
        result
    };
    if let Some(instructions) = recorded.get("instructions") {
        result["instructions"] = instructions.clone();
    }
    result
}

/// Adds or removes what every stateless result carries.
pub fn dress(result: &mut Value, method: &str, is_for_stateless: bool) {
    if !is_for_stateless {
        return view::remove_envelope(result);
    }
    let Some(members) = result.as_object_mut() else { return };
    members.entry("resultType").or_insert("complete".into());
    if CACHEABLE.contains(&method) {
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
