//! The error member of a response.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An error code. Unknown values survive and print.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Code(pub i64);

impl Code {
    pub const PARSE_ERROR: Self = Self(-32700);
    pub const INVALID_REQUEST: Self = Self(-32600);
    pub const METHOD_NOT_FOUND: Self = Self(-32601);
    pub const INVALID_PARAMS: Self = Self(-32602);
    pub const INTERNAL_ERROR: Self = Self(-32603);

    // MCP's own, from the range that JSON-RPC leaves to implementations.
    pub const RESOURCE_NOT_FOUND: Self = Self(-32002);
    pub const HEADER_MISMATCH: Self = Self(-32020);
    pub const MISSING_CAPABILITY: Self = Self(-32021);
    pub const UNSUPPORTED_VERSION: Self = Self(-32022);
    pub const URL_ELICITATION_REQUIRED: Self = Self(-32042);
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message} (error {code})")]
pub struct ErrorObject {
    pub code: Code,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}

impl ErrorObject {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(data), ..self }
    }

    pub fn method_not_found(method: &str) -> Self {
        let shown: String = method.chars().take(100).collect();
        Self::new(Code::METHOD_NOT_FOUND, format!("Method not found: {shown}"))
    }

    /// Makes what it can of a peer's error member, however badly it is shaped.
    pub fn lenient(error: &Value) -> Self {
        let code = &error["code"];
        let code = code.as_i64().or_else(|| code.as_str()?.parse().ok());
        let message = error["message"].as_str().or(error.as_str());
        Self {
            code: code.map_or(Code::INTERNAL_ERROR, Code),
            message: message.map_or_else(|| error.to_string(), str::to_owned),
            data: error.get("data").cloned(),
        }
    }
}
