//! Probes for tools, resources, prompts and the utilities around them.

use serde_json::{Value, json};

use super::session::Session;
use crate::mcp::Revision;

/// Runs once for each revision, beside the protocol's probes.
pub async fn probe(session: &Session) {
    session.probe("listing").ask("tools/list", Value::Null).await;
}

/// What the main connection declares.
pub fn client_capabilities(_revision: Revision) -> Value {
    json!({})
}

/// The result for a request from the server, or `None` for a method that we lack.
pub fn answer(_method: &str, _params: &Value) -> Option<Value> {
    None
}
