//! How a request ended, by its response.

use serde_json::Value;

use crate::jsonrpc::Code;

pub const INPUT_REQUIRED: &str = "input_required";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Success,
    /// The server wants answers to its questions, and then the request again.
    InputRequired,
    /// A result with `isError`.
    ToolError,
    /// An error of JSON-RPC.
    Error,
}

impl Outcome {
    pub fn of_response(response: &Value) -> Self {
        if response["error"].is_null() { Self::of_result(&response["result"]) } else { Self::Error }
    }

    pub fn of_result(result: &Value) -> Self {
        if result["isError"] == true {
            Self::ToolError
        } else if needs_input(result) {
            Self::InputRequired
        } else {
            Self::Success
        }
    }

    /// An error in either form.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::ToolError | Self::Error)
    }
}

/// Whether a result is a round of questions, whatever else it says.
pub fn needs_input(result: &Value) -> bool {
    result["resultType"] == INPUT_REQUIRED
}

/// Whether an HTTP status is what a gateway says while the server behind it is not up.
pub fn is_unavailable(status: u16) -> bool {
    matches!(status, 502..=504 | 520..=530)
}

/// Whether an HTTP status says that the server has not acted on a request, which the client may then send again:
/// a redirect, missing credentials, an ended session or a limit. `code` is that of the JSON-RPC error in the reply.
pub fn is_turned_away(status: u16, code: Option<Code>) -> bool {
    let is_answer = matches!(code, Some(Code::METHOD_NOT_FOUND | Code::INVALID_PARAMS | Code::RESOURCE_NOT_FOUND));
    matches!(status, 300..=399 | 401..=403 | 407 | 408 | 421 | 425 | 429 | 503) || (status == 404 && !is_answer)
}

/// Whether a JSON-RPC error says that the client must slow down.
///
/// No code is set aside for that, so the words decide. An error about the request itself is left
/// out, because it may quote a tool's name, such as `get_rate_limit`.
pub fn is_rate_limit(error: &Value) -> bool {
    const WORDS: [&str; 6] =
        ["rate limit", "too many requests", "too many concurrent", "server busy", "server is busy", "overloaded"];
    let text = error["message"].as_str().unwrap_or_default().to_lowercase().replace(['-', '_'], " ");
    let code = error["code"].as_i64().map(Code);
    let is_about_request = matches!(code, Some(Code::INVALID_PARAMS | Code::METHOD_NOT_FOUND | Code::HEADER_MISMATCH));
    code == Some(Code(429)) || (!is_about_request && WORDS.iter().any(|words| text.contains(words)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_counts_in_either_form_and_a_null_one_does_not() {
        for (response, outcome) in [
            (json!({"result": {}, "error": null}), Outcome::Success),
            (json!({"result": {"isError": "true"}}), Outcome::Success),
            (json!({"result": {"resultType": "input_required"}}), Outcome::InputRequired),
            (json!({"result": {"isError": true}}), Outcome::ToolError),
            (json!({"result": {}, "error": {}}), Outcome::Error),
        ] {
            assert_eq!(Outcome::of_response(&response), outcome, "{response}");
        }
    }
}
