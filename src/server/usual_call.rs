//! Reads a faultless stateless `tools/call` over HTTP without building the JSON tree of its
//! envelope, which is the largest cost of a cheap call. It refuses nothing: whatever it does not
//! take goes the general way, which names the fault.

use std::fmt;
use std::marker::PhantomData;

use http::HeaderMap;
use serde::de::value::MapAccessDeserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::envelope::check_header;
use crate::jsonrpc::Id;
use crate::mcp::{Revision, headers, method};

/// Skipped members escape the parser's depth limit, which this many brackets cannot reach.
const MOST_BRACKETS: usize = 100;

pub struct UsualCall<'a> {
    pub id: Id,
    pub name: &'a str,
    pub arguments: Map<String, Value>,
    pub revision: Revision,
}

impl<'a> UsualCall<'a> {
    pub fn read(body: &'a [u8], http: &HeaderMap) -> Option<Self> {
        let mirrors = |header, text: &str| check_header(http, header, |value| value == text.as_bytes()).is_ok();
        if !mirrors(headers::METHOD, method::TOOLS_CALL)
            || memchr::memchr2_iter(b'{', b'[', body).count() > MOST_BRACKETS
        {
            return None;
        }
        let Object(Call { jsonrpc, id, method, params }) = serde_json::from_str(str::from_utf8(body).ok()?).ok()?;
        let Object(Params { name, arguments, meta: Object(meta) }) = params;
        let revision = meta.version.parse().ok().filter(|revision: &Revision| revision.is_stateless())?;
        let is_usual = (jsonrpc, method) == ("2.0", method::TOOLS_CALL)
            && !meta.has_log_level
            && mirrors(headers::PROTOCOL_VERSION, meta.version)
            && mirrors(headers::NAME, name);
        is_usual.then_some(Self { id: Id::from_value(&id)?, name, arguments, revision })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call<'a> {
    jsonrpc: &'a str,
    id: Value,
    method: &'a str,
    #[serde(borrow)]
    params: Object<Params<'a>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Params<'a> {
    name: &'a str,
    #[serde(default)]
    arguments: Map<String, Value>,
    #[serde(borrow, rename = "_meta")]
    meta: Object<Meta<'a>>,
}

#[derive(Deserialize)]
struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    version: &'a str,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    _capabilities: Object<IgnoredAny>,
    #[serde(rename = "io.modelcontextprotocol/logLevel", default, deserialize_with = "is_present")]
    has_log_level: bool,
}

fn is_present<'de, D: Deserializer<'de>>(member: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(member).map(|_| true)
}

/// A derived struct would take an array too.
struct Object<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ObjectVisitor(PhantomData))
    }
}

struct ObjectVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ObjectVisitor<T> {
    type Value = Object<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(members)).map(Object)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::jsonrpc::Message;
    use crate::mcp::meta;
    use crate::server::envelope::revision_of;

    fn usual() -> (Value, HeaderMap) {
        let envelope = json!({meta::PROTOCOL_VERSION: "2026-07-28", meta::CLIENT_CAPABILITIES: {"a": {}}, "other": 1});
        let params = json!({"name": "t", "arguments": {"n": 1}, "_meta": envelope});
        let http = headers::for_stateless_request("tools/call", &params, &[]);
        (json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params}), http)
    }

    /// Says whether the call was taken, and panics if the general way would have read it otherwise.
    fn is_taken(message: &Value, http: &HeaderMap) -> bool {
        let body = message.to_string();
        let Some(call) = UsualCall::read(body.as_bytes(), http) else { return false };
        let Ok(Message::Request(request)) = Message::from_value(serde_json::from_str(&body).unwrap()) else {
            panic!("{body}")
        };
        assert_eq!(revision_of(&request.method, &request.params, Some(http), None).ok(), Some(call.revision), "{body}");
        assert_eq!((&request.id, &*request.method), (&call.id, "tools/call"), "{body}");
        assert_eq!(
            (&request.params["name"], &request.params["arguments"]),
            (&json!(call.name), &json!(call.arguments))
        );
        true
    }

    #[test]
    fn it_takes_only_what_the_general_way_admits() {
        let (message, http) = usual();
        assert!(is_taken(&message, &http));
        let deep = (0..130).fold(json!(1), |inner, _| json!([inner]));
        let as_array = json!(["t", {}, message["params"]["_meta"]]);
        let values = [json!(null), json!(1.0), json!(-3), json!("é"), json!("2025-11-25"), json!({}), as_array, deep];
        let in_meta = [meta::PROTOCOL_VERSION, meta::CLIENT_CAPABILITIES, meta::LOG_LEVEL, "other"];
        let places = [
            ("", &["jsonrpc", "id", "method", "params", "result"][..]),
            ("/params", &["name", "arguments", "_meta"]),
            ("/params/_meta", &in_meta),
        ];
        let mut taken = 0;
        for (parent, members) in places {
            for (member, value) in members.iter().flat_map(|member| values.iter().map(move |value| (member, value))) {
                let mut changed = message.clone();
                changed.pointer_mut(parent).unwrap()[*member] = value.clone();
                taken += usize::from(is_taken(&changed, &http));
            }
        }
        // Three ids, empty arguments, empty capabilities, and all but the deep value of the unknown member.
        assert_eq!(taken, 12);
    }

    #[test]
    fn a_header_that_is_missing_or_repeated_otherwise_is_left_to_it() {
        for name in [headers::PROTOCOL_VERSION, headers::METHOD, headers::NAME] {
            let (message, mut http) = usual();
            http.append(name, "other".try_into().unwrap());
            assert!(!is_taken(&message, &http));
            http.remove(name);
            assert!(!is_taken(&message, &http));
        }
    }
}
