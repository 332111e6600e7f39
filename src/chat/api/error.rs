//! What can go wrong with a request, each as one line with advice.

use std::time::Duration;

use http::StatusCode;
use serde_json::Value;

use crate::sys::text::excerpt;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("the API key holds a character that no key has, such as a curly quote; copy it again")]
    MalformedKey,
    #[error("the API refused the key ({0}); check ANTHROPIC_API_KEY and start the chat again")]
    BadKey(String),
    #[error("the model `{0}` is retired or unknown")]
    UnknownModel(String),
    #[error("the account is out of credit or at its spending limit ({0}); see Billing at platform.claude.com")]
    NoCredit(String),
    #[error("the conversation no longer fits in the model's context; /clear starts a new one")]
    ContextFull,
    #[error("the API's rate limit was reached ({message}); try again {}", when(*wait))]
    RateLimited { message: String, wait: Option<Duration> },
    #[error("the API failed ({0}); try again in a moment")]
    Unavailable(String),
    /// The request itself is at fault, so the same one would fail again.
    #[error("the API refused the request: {0}")]
    Invalid(String),
    #[error("the API denied access: {0}")]
    Denied(String),
    #[error("the Messages API is not at that address: {0}; check ANTHROPIC_BASE_URL")]
    NotTheApi(String),
    #[error("could not reach {origin} ({cause}); check the network and ANTHROPIC_BASE_URL")]
    Unreachable { origin: String, cause: String },
    #[error("the API sent nothing for {} s; try again", .0.as_secs())]
    Silent(Duration),
    #[error("the reply broke off ({0}); try again")]
    Broken(String),
}

impl ApiError {
    pub(super) fn from_reply(status: StatusCode, wait: Option<Duration>, body: &[u8], model: &str) -> Self {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let kind = body["error"]["type"].as_str().unwrap_or_default();
        let message = message_in(&body).unwrap_or_else(|| format!("HTTP {}", status.as_u16()));
        let lower = message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let is_about_money = kind == "billing_error" || says(&["credit balance", "usage limit", "spend"]);
        match status.as_u16() {
            401 => Self::BadKey(message),
            402 => Self::NoCredit(message),
            // A spending cap can be a 429 too. Unlike a rate limit, it comes with no `retry-after`.
            400 | 403 | 429 if is_about_money && wait.is_none() => Self::NoCredit(message),
            403 => Self::Denied(message),
            404 | 410 if says(&["model"]) => Self::UnknownModel(model.to_owned()),
            300..400 | 404 | 405 => Self::NotTheApi(format!("it answered HTTP {}", status.as_u16())),
            413 => Self::ContextFull,
            400 if kind == "exceed_context_size_error" || says(&["prompt is too long", "context limit"]) => {
                Self::ContextFull
            }
            429 => Self::RateLimited { message, wait },
            408 | 409 | 500.. => Self::Unavailable(message),
            _ => Self::Invalid(message),
        }
    }

    /// An `error` event, which can follow a 200.
    pub(super) fn from_event(event: &Value) -> Self {
        Self::Broken(message_in(event).unwrap_or_else(|| "the API gave no reason".into()))
    }

    /// The position of the tool whose definition was refused.
    pub fn refused_tool(&self) -> Option<usize> {
        let Self::Invalid(message) = self else { return None };
        message.strip_prefix("tools.")?.split(['.', ':']).next()?.parse().ok()
    }

    pub fn refuses_thinking(&self) -> bool {
        matches!(self, Self::Invalid(message) if message.contains("bound to a different conversation")
            || (message.contains("signature") && message.contains("thinking")))
    }

    /// The cause alone, for when the advice to try again is being followed already.
    pub fn cause(&self) -> String {
        match self {
            Self::RateLimited { .. } => "the API's rate limit was reached".into(),
            Self::Unavailable(message) => format!("the API failed ({message})"),
            Self::Unreachable { origin, cause } => format!("could not reach {origin} ({cause})"),
            other => other.to_string(),
        }
    }
}

fn message_in(body: &Value) -> Option<String> {
    let places = [&body["error"]["message"], &body["error"], &body["message"]];
    places.into_iter().find_map(Value::as_str).map(|message| excerpt(message, 600))
}

fn when(wait: Option<Duration>) -> String {
    wait.map_or_else(|| "later".into(), |wait| format!("in {} s", wait.as_secs().max(1)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn error(status: u16, kind: &str, message: &str) -> ApiError {
        let body = json!({"type": "error", "error": {"type": kind, "message": message}}).to_string();
        ApiError::from_reply(StatusCode::from_u16(status).unwrap(), None, body.as_bytes(), "m")
    }

    #[test]
    fn a_refusal_is_told_by_status_and_words() {
        let invalid = "invalid_request_error";
        assert!(matches!(error(400, invalid, "Your credit balance is too low"), ApiError::NoCredit(_)));
        assert!(matches!(error(400, invalid, "prompt is too long: 9 > 8"), ApiError::ContextFull));
        assert!(matches!(error(400, "exceed_context_size_error", "too big"), ApiError::ContextFull));
        assert!(matches!(error(404, "not_found_error", "model: m"), ApiError::UnknownModel(_)));
        assert!(matches!(error(404, "not_found_error", "Not Found"), ApiError::NotTheApi(_)));
        assert_eq!(error(400, invalid, "tools.12.custom.input_schema: no").refused_tool(), Some(12));
        assert_eq!(error(400, invalid, "messages.1: no").refused_tool(), None);
    }

    #[test]
    fn a_gateways_page_is_not_shown() {
        let error = ApiError::from_reply(StatusCode::BAD_GATEWAY, None, b"<html>\n", "m");
        assert_eq!(error.to_string(), "the API failed (HTTP 502); try again in a moment");
    }
}
