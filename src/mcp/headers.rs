//! The HTTP headers of MCP, and how the stateless revision mirrors a request into them.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use super::meta;
use super::method;
use crate::sys::lang::tell;

pub const PROTOCOL_VERSION: &str = "mcp-protocol-version";
pub const SESSION_ID: &str = "mcp-session-id";
pub const METHOD: &str = "mcp-method";
pub const NAME: &str = "mcp-name";
pub const PARAM_PREFIX: &str = "mcp-param-";
pub const LAST_EVENT_ID: &str = "last-event-id";

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";
pub const ACCEPT_BOTH: &str = "application/json, text/event-stream";

const ANNOTATION: &str = "x-mcp-header";
/// The keywords whose value is a schema or an array of schemas.
const HOLD_SCHEMAS: [&str; 15] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];

/// Whether a `Content-Type` or `Accept` value names this media type, parameters and case aside.
pub fn names_media_type(header: &str, media_type: &str) -> bool {
    header.split(',').any(|entry| entry.split(';').next().unwrap_or_default().trim().eq_ignore_ascii_case(media_type))
}

/// The id in the value of a session header, which may have come several times and been joined by commas.
pub fn session_id_once(joined: &str) -> &str {
    let first = joined.split(", ").next().unwrap_or_default();
    if joined.split(", ").all(|copy| copy == first) { first } else { joined }
}

/// The headers that a stateless request needs. `mirrored` comes from the tool's definition.
pub fn for_stateless_request(method: &str, params: &Value, mirrored: &[ParamHeader]) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let mut add = |name: &str, value: Option<String>| {
        if let (Ok(name), Some(Ok(value))) = (HeaderName::try_from(name), value.map(HeaderValue::try_from)) {
            // A schema could name more headers than the map holds; the server then says which is missing.
            let _ = headers.try_insert(name, value);
        }
    };
    add(PROTOCOL_VERSION, params["_meta"][meta::PROTOCOL_VERSION].as_str().map(str::to_owned));
    add(METHOD, Some(method.to_owned()));
    add(NAME, method::name_header_member(method).and_then(|member| params[member].as_str()).map(encode));
    for param in mirrored {
        add(&param.header(), param.text(&params["arguments"]).as_deref().map(encode));
    }
    headers
}

/// The form in which a name or argument can stand in a header.
pub fn encode(value: &str) -> String {
    let plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~')) && value.trim() == value;
    if plain && wrapped(value).is_none() { value.to_owned() } else { encode_base64(value) }
}

pub fn encode_base64(value: &str) -> String {
    format!("=?base64?{}?=", STANDARD.encode(value))
}

/// Undoes [`encode`]. `None` for bytes that no header may hold, and for broken base64.
pub fn decode(header: &[u8]) -> Option<String> {
    let legal = header.iter().all(|byte| matches!(byte, b'\t' | b' '..=b'~'));
    let text = std::str::from_utf8(header).ok().filter(|_| legal)?.trim();
    match wrapped(text) {
        Some(base64) => String::from_utf8(STANDARD.decode(base64).ok()?).ok(),
        None => Some(text.to_owned()),
    }
}

fn wrapped(text: &str) -> Option<&str> {
    text.strip_prefix("=?base64?")?.strip_suffix("?=")
}

/// A tool argument that is mirrored into an `Mcp-Param-*` header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParamHeader {
    pub name: String,
    /// The property names that lead to the argument.
    pub path: Vec<String>,
}

/// Why an `x-mcp-header` annotation makes its tool invalid. Each holds the annotation as JSON.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AnnotationFault {
    #[error("{}", tell!("x-mcp-header {0} is not an HTTP token", "x-mcp-header {0} no es un token de HTTP", .0))]
    NotToken(String),
    #[error("{}", tell!("x-mcp-header {0} is used twice", "x-mcp-header {0} se usa dos veces", .0))]
    Repeated(String),
    #[error("{}", tell!(
        "x-mcp-header {0} is on a parameter that is not a string, integer or boolean",
        "x-mcp-header {0} está en un parámetro que no es texto, entero ni booleano",
        .0
    ))]
    NotPrimitive(String),
    #[error("{}", tell!(
        "x-mcp-header {0} is not reached through `properties` alone",
        "a x-mcp-header {0} no se llega solo por `properties`",
        .0
    ))]
    Unreachable(String),
}

impl ParamHeader {
    /// The valid annotations of an input schema, and the faults of the others.
    pub fn find(input_schema: &Value) -> (Vec<Self>, Vec<AnnotationFault>) {
        let mut search = Search::default();
        search.visit(input_schema, Some(&[]));
        (search.valid, search.faults)
    }

    pub fn header(&self) -> String {
        format!("{PARAM_PREFIX}{}", self.name.to_ascii_lowercase())
    }

    /// The argument as text, not yet encoded. `None` when no header is owed.
    pub fn text(&self, arguments: &Value) -> Option<String> {
        match self.path.iter().fold(arguments, |value, step| &value[step]) {
            Value::String(text) => Some(text.clone()),
            value @ (Value::Number(_) | Value::Bool(_)) => Some(value.to_string()),
            _ => None,
        }
    }
}

#[derive(Default)]
struct Search {
    valid: Vec<ParamHeader>,
    faults: Vec<AnnotationFault>,
    seen: HashSet<String>,
}

impl Search {
    /// `path` is `None` once the way here has left the chain of `properties`.
    fn visit(&mut self, schema: &Value, path: Option<&[String]>) {
        for branch in schema.as_array().into_iter().flatten() {
            self.visit(branch, None);
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                ANNOTATION => self.judge(value, schema, path),
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                    let path = path.filter(|_| keyword == "properties");
                    for (name, member) in value.as_object().into_iter().flatten() {
                        self.visit(member, path.map(|path| [path, std::slice::from_ref(name)].concat()).as_deref());
                    }
                }
                other if HOLD_SCHEMAS.contains(&other) => self.visit(value, None),
                // The other keywords hold data, where the annotation's name means nothing.
                _ => {}
            }
        }
    }

    fn judge(&mut self, annotation: &Value, schema: &Value, path: Option<&[String]>) {
        let shown = annotation.to_string();
        let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let is_token = |name: &&str| HeaderName::try_from(*name).is_ok() && !name.contains('"');
        let fault = match (annotation.as_str().filter(is_token), path) {
            (None, _) => AnnotationFault::NotToken(shown),
            (_, None | Some([])) => AnnotationFault::Unreachable(shown),
            _ if types == ["null"]
                || types.iter().any(|name| matches!(name.as_str(), Some("number" | "object" | "array"))) =>
            {
                AnnotationFault::NotPrimitive(shown)
            }
            (Some(name), _) if !self.seen.insert(name.to_ascii_lowercase()) => AnnotationFault::Repeated(shown),
            (Some(name), Some(path)) => {
                return self.valid.push(ParamHeader { name: name.to_owned(), path: path.to_vec() });
            }
        };
        self.faults.push(fault);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn awkward_values_travel_as_base64() {
        assert_eq!(encode("sala 1"), "sala 1");
        assert_eq!(encode("ñ"), "=?base64?w7E=?=");
        for value in ["Atitlán", " a", "a\r\nHost: b", "a\tb", "=?base64?YQ==?=", ""] {
            assert!(HeaderValue::try_from(encode(value)).is_ok());
            assert_eq!(decode(encode(value).as_bytes()).as_deref(), Some(value));
        }
        assert_eq!((decode("ñ".as_bytes()), decode(b"=?base64?*?=")), (None, None));
    }

    #[test]
    fn arguments_are_mirrored_unless_null_or_absent() {
        let (mirrored, faults) = ParamHeader::find(&json!({"properties": {
            "floor": {"type": "integer", "x-mcp-header": "Floor"},
            "site": {"properties": {"city": {"type": ["string", "null"], "x-mcp-header": "City"}}},
            "wing": {"type": "string", "x-mcp-header": "Wing"},
            "x-mcp-header": {"type": "object", "default": {"x-mcp-header": 1}},
        }}));
        assert_eq!(faults, []);
        let params = json!({"name": "find", "arguments": {"floor": -2, "site": {"city": "Cobán"}, "wing": null}});
        let headers = for_stateless_request("tools/call", &params, &mirrored);
        let sent: Vec<_> = headers.iter().map(|(name, value)| format!("{name}: {}", value.to_str().unwrap())).collect();
        assert_eq!(
            sent,
            ["mcp-method: tools/call", "mcp-name: find", "mcp-param-floor: -2", "mcp-param-city: =?base64?Q29iw6Fu?="]
        );
    }

    #[test]
    fn each_kind_of_invalid_annotation_is_named() {
        let (_, faults) = ParamHeader::find(&json!({"properties": {
            "a": {"type": "string", "x-mcp-header": "A b"},
            "b": {"type": "number", "x-mcp-header": "B"},
            "c": {"type": "string", "x-mcp-header": "C"},
            "d": {"type": "string", "x-mcp-header": "c"},
            "e": {"items": {"properties": {"f": {"type": "string", "x-mcp-header": "F"}}}},
        }}));
        use AnnotationFault::*;
        assert!(matches!(faults[..], [NotToken(_), NotPrimitive(_), Repeated(_), Unreachable(_)]), "{faults:?}");
    }
}
