//! Which era a message shows that its sender speaks: the handshake era or the stateless one.

use serde_json::Value;

use super::{Revision, meta};
use crate::jsonrpc::Code;

/// Whether a request with these params is of the stateless era by its own word.
pub fn is_stateless_request(params: &Value) -> bool {
    params["_meta"].get(meta::PROTOCOL_VERSION).is_some()
}

/// Whether only a server of the stateless era sends this code.
pub fn is_stateless_code(code: Code) -> bool {
    matches!(code, Code::HEADER_MISMATCH | Code::MISSING_CAPABILITY | Code::UNSUPPORTED_VERSION)
}

/// Whether only a server that speaks our stateless revision gives this response to a request of that era.
pub fn is_stateless_response(response: &Value) -> bool {
    let is_stateless = |version| Revision::from_value(version).is_some_and(Revision::is_stateless);
    match response["error"]["code"].as_i64().map(Code) {
        Some(Code::UNSUPPORTED_VERSION) => {
            offered_versions(response).is_none_or(|versions| versions.iter().any(is_stateless))
        }
        Some(code) => is_stateless_code(code),
        None => {
            let members = ["resultType", "supportedVersions", "capabilities"];
            members.iter().any(|member| response["result"].get(member).is_some())
        }
    }
}

/// The versions that a server lists in its answer to `server/discover`, or in refusing ours.
pub fn offered_versions(response: &Value) -> Option<&Vec<Value>> {
    if response["error"]["code"] == Code::UNSUPPORTED_VERSION.0 {
        return response["error"]["data"]["supported"].as_array();
    }
    response["result"]["supportedVersions"].as_array()
}

/// The revision of the handshake era that `initialize`, or its result, names.
pub fn handshake_revision(params_or_result: &Value) -> Option<Revision> {
    Revision::from_value(&params_or_result["protocolVersion"]).filter(|revision| revision.has_handshake())
}
