//! What a party's capabilities say about a method.

use serde_json::{Map, Value};

use crate::mcp::method;

/// What these capabilities hold where the method needs one.
pub fn find<'a>(capabilities: &'a Value, method: &str) -> Option<&'a Value> {
    capabilities.pointer(method::capability(method)?)
}

/// For a message, the capability that a method needs: `resources.subscribe`.
pub fn name(method: &str) -> String {
    method::capability(method).unwrap_or_default().trim_start_matches('/').replace('/', ".")
}

/// An `elicitation` capability that names no mode stands for forms.
pub fn allows_mode(elicitation: &Map<String, Value>, mode: &str) -> bool {
    elicitation.contains_key(mode) || (mode == "form" && !elicitation.contains_key("url"))
}
