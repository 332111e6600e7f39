//! Requests, notifications and responses.

use bytes::Bytes;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

use super::{Code, ErrorObject, Id};

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    Request(Request),
    Notification(Notification),
    Response(Response),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub id: Id,
    pub method: String,
    /// An object, or null when the request has none.
    pub params: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Notification {
    pub method: String,
    /// An object, or null when the notification has none.
    pub params: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    /// `None` when the request's id could not be read. It is then left out, as MCP's schema asks.
    pub id: Option<Id>,
    pub outcome: Result<Value, ErrorObject>,
}

/// JSON that is not a JSON-RPC message.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{reason}")]
pub struct Invalid {
    pub id: Option<Id>,
    pub reason: &'static str,
}

/// What a JSON value was meant to be, judged by its members alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Request,
    Notification,
    Response,
}

impl Kind {
    pub fn of(message: &Value) -> Option<Self> {
        let has = |member| message.get(member).is_some();
        Self::by_members(has("method"), has("id"), has("result") || has("error"))
    }

    pub(super) fn by_members(has_method: bool, has_id: bool, has_result_or_error: bool) -> Option<Self> {
        match (has_method, has_id) {
            (true, true) => Some(Self::Request),
            (true, false) => Some(Self::Notification),
            (false, _) => has_result_or_error.then_some(Self::Response),
        }
    }
}

impl Message {
    pub fn request(id: impl Into<Id>, method: &str, params: Value) -> Self {
        Self::Request(Request { id: id.into(), method: method.to_owned(), params })
    }

    pub fn notification(method: &str, params: Value) -> Self {
        Self::Notification(Notification { method: method.to_owned(), params })
    }

    pub fn response(id: Option<Id>, outcome: Result<Value, ErrorObject>) -> Self {
        Self::Response(Response { id, outcome })
    }

    /// Strict about requests and notifications, which we must refuse when malformed, and
    /// lenient about responses, which cannot be refused.
    pub fn from_value(mut value: Value) -> Result<Self, Invalid> {
        let id = Id::of(&value);
        let kind = Kind::of(&value);
        let invalid = |reason| Err(Invalid { id: id.clone(), reason });
        let Some(members) = value.as_object_mut() else {
            return invalid("A message must be a JSON object");
        };
        let mut take = |name| members.get_mut(name).map(Value::take);
        if kind == Some(Kind::Response) {
            let outcome = match take("error").filter(|error| !error.is_null()) {
                Some(error) => Err(ErrorObject::lenient(&error)),
                None => Ok(take("result").unwrap_or_default()),
            };
            return Ok(Self::response(id, outcome));
        }
        if take("jsonrpc").is_none_or(|version| version != "2.0") {
            return invalid("The jsonrpc member must be \"2.0\"");
        }
        let Some(Value::String(method)) = take("method") else {
            return invalid("The method member must be a string");
        };
        let params = take("params").unwrap_or_default();
        if !(params.is_object() || params.is_null()) {
            return invalid("The params member must be an object");
        }
        match (kind, id.clone()) {
            (Some(Kind::Notification), _) => Ok(Self::Notification(Notification { method, params })),
            (_, Some(id)) => Ok(Self::Request(Request { id, method, params })),
            (_, None) => invalid("The id member must be a string or an integer"),
        }
    }

    /// Compact JSON with no newline in it.
    pub fn to_bytes(&self) -> Bytes {
        serde_json::to_vec(self).expect("a message has string keys only").into()
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("jsonrpc", "2.0")?;
        if let Self::Request(Request { id, .. }) | Self::Response(Response { id: Some(id), .. }) = self {
            map.serialize_entry("id", id)?;
        }
        match self {
            Self::Request(Request { method, params, .. }) | Self::Notification(Notification { method, params }) => {
                map.serialize_entry("method", method)?;
                if !params.is_null() {
                    map.serialize_entry("params", params)?;
                }
            }
            Self::Response(Response { outcome: Ok(result), .. }) => map.serialize_entry("result", result)?,
            Self::Response(Response { outcome: Err(error), .. }) => map.serialize_entry("error", error)?,
        }
        map.end()
    }
}

impl From<Invalid> for Message {
    fn from(invalid: Invalid) -> Self {
        Self::response(invalid.id, Err(ErrorObject::new(Code::INVALID_REQUEST, invalid.reason)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_kind_survives_a_round_trip() {
        for text in [
            r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#,
            r#"{"jsonrpc":"2.0","id":"","method":"tools/call","params":{"name":"a"}}"#,
            r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
            r#"{"jsonrpc":"2.0","id":-1,"result":{}}"#,
            r#"{"jsonrpc":"2.0","error":{"code":-32700,"message":"no","data":[1]}}"#,
        ] {
            let message = Message::from_value(serde_json::from_str(text).unwrap()).unwrap();
            assert_eq!(message.to_bytes(), text);
        }
    }

    #[test]
    fn a_malformed_request_keeps_its_id_when_that_is_readable() {
        for (value, id) in [
            (json!({"jsonrpc": "1.0", "id": 1, "method": "a"}), Some(1)),
            (json!({"jsonrpc": "2.0", "id": 2, "method": 5}), Some(2)),
            (json!({"jsonrpc": "2.0", "id": 3, "method": "a", "params": []}), Some(3)),
            (json!({"jsonrpc": "2.0", "id": 4}), Some(4)),
            (json!({"jsonrpc": "2.0", "id": null, "method": "a"}), None),
            (json!({"jsonrpc": "2.0", "id": 1.5, "method": "a"}), None),
            (json!([]), None),
        ] {
            assert_eq!(Message::from_value(value).unwrap_err().id, id.map(Id::from));
        }
    }

    #[test]
    fn sloppy_responses_are_still_understood() {
        let read = |value| Message::from_value(value).unwrap();
        assert_eq!(
            read(json!({"id": 1, "result": {}, "error": null})),
            Message::response(Some(1.into()), Ok(json!({})))
        );
        assert_eq!(
            read(json!({"id": null, "error": {"code": "-32601", "message": "no"}})),
            Message::response(None, Err(ErrorObject::new(Code::METHOD_NOT_FOUND, "no")))
        );
    }
}
