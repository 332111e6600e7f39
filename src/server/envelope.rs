//! Which revision a request is made under, and whether its `_meta` and headers are in order.

use http::HeaderMap;
use serde_json::{Value, json};

use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::{Revision, headers, meta, method};
use crate::sys::text::excerpt;

/// What is assumed of a client that names no revision, as the specification says for HTTP.
pub const ASSUMED: Revision = Revision::V2025_03_26;

/// Newest first.
pub fn supported_versions() -> Value {
    Revision::ALL.iter().rev().map(|revision| revision.as_str()).collect()
}

/// The revision that the version header names. `None` if there is no such header.
pub fn header_revision(http: &HeaderMap) -> Result<Option<Revision>, ErrorObject> {
    let Some(value) = http.get(headers::PROTOCOL_VERSION) else { return Ok(None) };
    let text = String::from_utf8_lossy(value.as_bytes());
    text.parse().map(Some).map_err(|_| {
        ErrorObject::new(Code::INVALID_REQUEST, "The MCP-Protocol-Version header names an unsupported version")
            .with_data(json!({"supported": supported_versions(), "requested": text}))
    })
}

/// `negotiated` is the outcome of `initialize` on stdio. On HTTP the header stands in for it.
pub fn revision_of(
    method: &str,
    params: &Value,
    http: Option<&HeaderMap>,
    negotiated: Option<Revision>,
) -> Result<Revision, ErrorObject> {
    let envelope = &params["_meta"];
    if let Some(version) = envelope.get(meta::PROTOCOL_VERSION) {
        return check_stateless(method, params, version, http);
    }
    if method == method::INITIALIZE {
        return Ok(ASSUMED);
    }
    let looks_stateless = || method == method::DISCOVER || envelope.get(meta::CLIENT_CAPABILITIES).is_some();
    match http.map_or(Ok(negotiated), header_revision)? {
        Some(revision) if revision.has_handshake() => Ok(revision),
        None if !looks_stateless() => Ok(ASSUMED),
        _ => Err(bad_meta(meta::PROTOCOL_VERSION, "a string")),
    }
}

fn check_stateless(
    method: &str,
    params: &Value,
    version: &Value,
    http: Option<&HeaderMap>,
) -> Result<Revision, ErrorObject> {
    let version = version.as_str().ok_or_else(|| bad_meta(meta::PROTOCOL_VERSION, "a string"))?;
    if let Some(http) = http {
        check_header(http, headers::PROTOCOL_VERSION, |value| value == version.as_bytes())?;
    }
    let revision: Revision = version.parse().map_err(|_| {
        ErrorObject::new(Code::UNSUPPORTED_VERSION, format!("Unsupported protocol version: {}", excerpt(version, 40)))
            .with_data(json!({"supported": supported_versions(), "requested": version}))
    })?;
    if revision.has_handshake() {
        return Ok(revision);
    }
    let envelope = &params["_meta"];
    if !envelope[meta::CLIENT_CAPABILITIES].is_object() {
        return Err(bad_meta(meta::CLIENT_CAPABILITIES, "an object"));
    }
    if envelope.get(meta::LOG_LEVEL).is_some_and(|level| !meta::LOG_LEVELS.iter().any(|known| level == known)) {
        return Err(bad_meta(meta::LOG_LEVEL, "a log level such as \"info\""));
    }
    if let Some(http) = http {
        check_header(http, headers::METHOD, |value| value == method.as_bytes())?;
        if let Some(name) = method::subject_member(method).and_then(|member| params[member].as_str()) {
            check_header(http, headers::NAME, |value| headers::decode(value).is_some_and(|value| value == name))?;
        }
    }
    Ok(revision)
}

/// A repeated header must match each time, or a proxy might act on another value than we do.
pub fn check_header(http: &HeaderMap, name: &'static str, matches: impl Fn(&[u8]) -> bool) -> Result<(), ErrorObject> {
    let mut values = http.get_all(name).iter().peekable();
    let fault = match values.peek().copied() {
        None => "is missing",
        Some(_) if values.all(|value| matches(value.as_bytes())) => return Ok(()),
        Some(_) => "does not match the body",
    };
    Err(ErrorObject::new(Code::HEADER_MISMATCH, format!("The {name} header {fault}")))
}

fn bad_meta(key: &str, expected: &str) -> ErrorObject {
    ErrorObject::new(Code::INVALID_PARAMS, format!("{key} in params._meta must be {expected}"))
}
