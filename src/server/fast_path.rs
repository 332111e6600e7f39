//! Reads a faultless stateless `tools/call` over HTTP without building the JSON tree of its
//! envelope, which is the largest cost of a cheap call. It refuses nothing: whatever it does not
//! take goes down the general path, which names the fault.

use http::HeaderMap;
use serde::de::{Error, IgnoredAny, MapAccess};
use serde_json::{Map, Value};

use super::envelope::check_header;
use crate::jsonrpc::{Id, Members, Object, Outline};
use crate::mcp::{Revision, headers, meta, method};

/// Skipped members escape the parser's depth limit, which this many brackets cannot reach.
const MOST_BRACKETS: usize = 100;

pub struct StatelessCall<'a> {
    pub id: Id,
    pub name: &'a str,
    pub arguments: Map<String, Value>,
    pub revision: Revision,
}

impl<'a> StatelessCall<'a> {
    pub fn read(body: &'a [u8], http: &HeaderMap) -> Option<Self> {
        let mirrors = |header, text: &str| check_header(http, header, |value| value == text.as_bytes()).is_ok();
        if !mirrors(headers::METHOD, method::TOOLS_CALL)
            || memchr::memchr2_iter(b'{', b'[', body).count() > MOST_BRACKETS
        {
            return None;
        }
        let outline = Outline::<Object<Params<'_>>>::read(str::from_utf8(body).ok()?)?;
        let (id, method) = (outline.usable_id()?, outline.method_name()?);
        let Params { name, arguments, meta } = outline.params.0;
        let (name, version) = (name?, meta.version?);
        let revision = version.parse().ok().filter(|revision: &Revision| revision.is_stateless())?;
        let is_faultless = (outline.jsonrpc?.get(), &*method) == ("\"2.0\"", method::TOOLS_CALL)
            && outline.result.or(outline.error).is_none()
            && !outline.has_extra_members
            && meta.capabilities.is_some()
            && mirrors(headers::PROTOCOL_VERSION, version)
            && mirrors(headers::NAME, name);
        is_faultless.then_some(Self { id, name, arguments, revision })
    }
}

#[derive(Default)]
struct Params<'a> {
    name: Option<&'a str>,
    arguments: Map<String, Value>,
    meta: Meta<'a>,
}

#[derive(Default)]
struct Meta<'a> {
    version: Option<&'a str>,
    capabilities: Option<Object<IgnoredAny>>,
}

impl<'a> Members<'a> for Params<'a> {
    fn read_member<A: MapAccess<'a>>(&mut self, name: &str, object: &mut A) -> Result<(), A::Error> {
        match name {
            "name" => self.name = object.next_value()?,
            "arguments" => self.arguments = object.next_value()?,
            "_meta" => Object(self.meta) = object.next_value()?,
            _ => return Err(Error::custom("the general path reads the other params")),
        }
        Ok(())
    }
}

impl<'a> Members<'a> for Meta<'a> {
    fn read_member<A: MapAccess<'a>>(&mut self, name: &str, object: &mut A) -> Result<(), A::Error> {
        match name {
            meta::PROTOCOL_VERSION => self.version = object.next_value()?,
            meta::CLIENT_CAPABILITIES => self.capabilities = object.next_value()?,
            meta::LOG_LEVEL => return Err(Error::custom("the general path checks a log level")),
            _ => IgnoredAny.read_member(name, object)?,
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::jsonrpc::Message;
    use crate::server::envelope::revision_of;

    fn faultless() -> (Value, HeaderMap) {
        let envelope = json!({meta::PROTOCOL_VERSION: "2026-07-28", meta::CLIENT_CAPABILITIES: {"a": {}}, "other": 1});
        let params = json!({"name": "t", "arguments": {"n": 1}, "_meta": envelope});
        let http = headers::for_stateless_request("tools/call", &params, &[]);
        (json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params}), http)
    }

    /// Says whether the call was taken, and panics if the general path would have read it otherwise.
    fn is_taken(message: &Value, http: &HeaderMap) -> bool {
        let body = message.to_string();
        let Some(call) = StatelessCall::read(body.as_bytes(), http) else { return false };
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
    fn it_takes_only_what_the_general_path_admits() {
        let (message, http) = faultless();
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
            let (message, mut http) = faultless();
            http.append(name, "other".try_into().unwrap());
            assert!(!is_taken(&message, &http));
            http.remove(name);
            assert!(!is_taken(&message, &http));
        }
    }
}
