//! What a client does differently while a server is being measured.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::jsonrpc::{Id, Payload, Response};
use crate::sys::text::excerpt;

/// A client that has this waits out no rate limit, repeats no request of an ended session, and overlooks no wrong id.
#[derive(Clone)]
pub struct Measuring {
    pub on_stray: Arc<dyn Fn(&Stray) + Send + Sync>,
    /// Once this is set, a tool's success is handed back as `{}`, since building its JSON would cost more than the rest
    /// of the call.
    pub skims: Arc<AtomicBool>,
}

/// An answer that does not belong where it arrived.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Stray {
    #[error("the reply to the request with id {sent} held an answer with {}", .got.as_ref().map_or("no id".into(), named))]
    WrongId { sent: Id, got: Option<Id> },
    #[error("an answer came with {}, which this client never sent", named(.0))]
    UnknownId(Id),
    #[error("an answer came with {}, whose request had already been answered", named(.0))]
    Repeated(Id),
}

impl Stray {
    /// For the body of the HTTP reply to a request. An error may lack the id, if the server could not read it.
    pub(super) fn in_reply(sent: &Option<Id>, response: &Response) -> Option<Self> {
        if response.id == *sent || (response.id.is_none() && response.outcome.is_err()) {
            return None;
        }
        Some(Self::WrongId { sent: sent.clone()?, got: response.id.clone() })
    }
}

/// The response, with an empty result, if the payload is a tool's plain success. Anything else is for the full parser.
pub(super) fn skim_tool_result(payload: &Payload) -> Option<Response> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Answer<'a> {
        #[serde(rename = "jsonrpc")]
        _version: IgnoredAny,
        #[serde(borrow)]
        id: &'a RawValue,
        result: ToolResult<'a>,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct ToolResult<'a> {
        #[serde(rename = "content")]
        _content: IgnoredAny,
        is_error: Option<bool>,
        result_type: Option<&'a str>,
        task: Option<IgnoredAny>,
    }

    // A derived struct would take an array too.
    let json = Some(payload.bytes()).filter(|json| json.starts_with(b"{"))?;
    let Answer { id, result, .. } = serde_json::from_slice(json).ok()?;
    if result.is_error == Some(true)
        || result.task.is_some()
        || result.result_type.is_some_and(|kind| kind != "complete")
    {
        return None;
    }
    Some(Response { id: Some(Id::from_json(id.get())?), outcome: Ok(Value::Object(Map::new())) })
}

fn named(id: &Id) -> String {
    format!("id {}", excerpt(&id.to_string(), 200))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tools_plain_success_is_skimmed() {
        let skim = |rest: &str| skim_tool_result(&Payload::new(format!(r#"{{"jsonrpc":"2.0","id":7,{rest}}}"#)));
        let success = skim(r#""result":{"content":[{"isError":true}],"isError":false,"resultType":"complete"}"#);
        assert_eq!(success.unwrap().id, Some(7.into()));
        for other in [
            r#""result":{"content":[],"isError":true}"#,
            r#""result":{"content":[],"resultType":"input_required"}"#,
            r#""result":{"content":[]},"error":{"code":1}"#,
            r#""result":{"content":[],"task":{"taskId":"a"}}"#,
            r#""result":{"content":[}"#,
            r#""result":{"tools":[]}"#,
            r#""method":"ping""#,
        ] {
            assert_eq!(skim(other), None, "{other}");
        }
    }
}
