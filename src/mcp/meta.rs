//! The `_meta` keys that MCP reserves, and how a client introduces itself in each era.

use serde_json::{Value, json};

pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
pub const PROGRESS_TOKEN: &str = "progressToken";

/// From least to most severe.
pub const LOG_LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

pub fn client_info() -> Value {
    json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
}

/// How a server introduces itself in a result of either era. Null if it does not.
pub fn server_info(result: &Value) -> &Value {
    result["_meta"].get(SERVER_INFO).unwrap_or(&result["serverInfo"])
}

/// The params of `initialize`.
pub fn initialize_params(version: &str, capabilities: &Value) -> Value {
    json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": client_info()})
}

/// Adds what every stateless request carries.
pub fn add_envelope(params: &mut Value, version: &str, capabilities: &Value) {
    add(params, PROTOCOL_VERSION, version.into());
    add(params, CLIENT_INFO, client_info());
    add(params, CLIENT_CAPABILITIES, capabilities.clone());
}

/// Adds a `_meta` key unless it is there. Params or a `_meta` of the wrong type are left
/// alone, since a test may send them on purpose.
pub fn add(params: &mut Value, key: &str, value: Value) {
    if params.is_null() {
        *params = json!({});
    }
    let meta = params.as_object_mut().map(|params| params.entry("_meta").or_insert_with(|| json!({})));
    if let Some(meta) = meta.and_then(Value::as_object_mut) {
        meta.entry(key).or_insert(value);
    }
}

/// Removes `_meta` keys, and `_meta` itself if nothing else is in it.
pub fn remove(holder: &mut Value, keys: &[&str]) {
    let Some(members) = holder.as_object_mut() else { return };
    let Some(meta) = members.get_mut("_meta").and_then(Value::as_object_mut) else { return };
    meta.retain(|key, _| !keys.contains(&key.as_str()));
    if meta.is_empty() {
        members.shift_remove("_meta");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_envelope_leaves_what_the_caller_set() {
        let mut params = json!({"_meta": {PROTOCOL_VERSION: "1900-01-01"}});
        add_envelope(&mut params, "2026-07-28", &json!({}));
        assert_eq!(params["_meta"][PROTOCOL_VERSION], "1900-01-01");
        assert_eq!(params["_meta"][CLIENT_CAPABILITIES], json!({}));

        let mut odd = json!({"_meta": 5});
        add_envelope(&mut odd, "2026-07-28", &json!({}));
        assert_eq!(odd, json!({"_meta": 5}));
    }
}
