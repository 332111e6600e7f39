//! What alignment and the report ask of a message, read from its outline.
//! The JSON trees of a long log would take more time and memory than the capture itself.

use std::borrow::Cow;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::jsonrpc::{Id, Kind, Object, Outline, Payload, members};
use crate::mcp::{meta, method};
use crate::transcript::{OpenRequests, Record};

/// A longer id counts as none: it could be an array of any weight.
const LONGEST_ID: usize = 64 << 10;

#[derive(Clone, Debug)]
pub struct Summary {
    pub kind: Kind,
    /// Null if it has none.
    pub id: Value,
    pub method: Option<String>,
    /// The tool, prompt or resource that a request names.
    pub subject: Option<String>,
    /// It states its revision itself, as in the stateless era.
    pub is_stateless: bool,
    /// A JSON-RPC error, or a tool's result with `isError`.
    pub is_error: bool,
}

/// One message of a transcript. A response has the method and the subject of its request.
#[derive(Debug)]
pub struct Message {
    /// Its record's index.
    pub record: usize,
    pub summary: Summary,
    /// The index of a request's response, or of a response's request.
    pub partner: Option<usize>,
}

/// Every message in the records, in their order.
pub fn messages(records: &[Record]) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::with_capacity(records.len());
    let mut open = OpenRequests::default();
    for (index, record) in records.iter().enumerate() {
        for mut summary in record.payload().map(summaries).unwrap_or_default() {
            let (id, mut partner) = (Id::from_value(&summary.id), None);
            match summary.kind {
                Kind::Request => open.ask(record, id, messages.len()),
                Kind::Notification => {}
                Kind::Response => {
                    partner = open.answer(record, id);
                    summary.method = record.logged_method.as_deref().map(str::to_owned);
                }
            }
            if let Some(request) = partner {
                messages[request].partner = Some(messages.len());
                summary.method.clone_from(&messages[request].summary.method);
                summary.subject.clone_from(&messages[request].summary.subject);
            }
            messages.push(Message { record: index, summary, partner });
        }
    }
    messages
}

/// Of the one message, or of each in a batch.
pub fn summaries(payload: &Payload) -> Vec<Summary> {
    let text = payload.text();
    let json = text.trim_start_matches('\u{feff}').trim_start();
    if !json.starts_with('[') {
        return Summary::of(json).into_iter().collect();
    }
    let batch: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
    batch.into_iter().filter_map(|message| Summary::of(message.get())).collect()
}

pub fn holds(payload: &Payload, kind: Kind) -> bool {
    summaries(payload).iter().any(|message| message.kind == kind)
}

impl Summary {
    /// Whatever follows the message is ignored.
    fn of(json: &str) -> Option<Self> {
        let Object::<Outline<'_>>(outline) = serde_json::Deserializer::from_str(json).into_iter().next()?.ok()?;
        let method = outline.method_name().map(Cow::into_owned);
        let (mut meta, mut subject) = (None, None);
        match (outline.params, method.as_deref().and_then(method::subject_member)) {
            (Some(params), Some(member)) => [meta, subject] = members(params, ["_meta", member]),
            (Some(params), None) => [meta] = members(params, ["_meta"]),
            (None, _) => {}
        }
        let id = outline.id.map(RawValue::get).filter(|id| id.len() <= LONGEST_ID);
        Some(Self {
            kind: outline.kind()?,
            id: id.and_then(|id| id.parse().ok()).unwrap_or_default(),
            method,
            subject: subject.and_then(|subject| serde_json::from_str(subject.get()).ok()),
            is_stateless: meta.is_some_and(|meta| members(meta, [meta::PROTOCOL_VERSION])[0].is_some()),
            is_error: outline.error.is_some_and(|error| error.get() != "null")
                || outline.result.is_some_and(is_tool_error),
        })
    }
}

/// The search spares most results a second pass.
fn is_tool_error(result: &RawValue) -> bool {
    result.get().contains("\"isError\"") && members(result, ["isError"])[0].is_some_and(|flag| flag.get() == "true")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_of_any_type_and_spelling_are_read() {
        let batch = r#"[
            {"\u0069d": null, "method": "tools/call", "params": {"name": "\u00f1", "arguments": {"name": "x"}}},
            {"method": 7, "params": [1]},
            {"id": 1, "result": {"text": "half an emoji: \ud83c", "isError" : true}},
            {"id": 2, "result": {"inner": {"isError": true}}, "error": null},
            {"id": 3}, 4
        ]"#;
        let found = summaries(&Payload::new(batch));
        let found: Vec<_> = found.iter().map(|one| (one.kind, one.subject.as_deref(), one.is_error)).collect();
        let responses = [(Kind::Response, None, true), (Kind::Response, None, false)];
        assert_eq!(found, [[(Kind::Request, Some("ñ"), false), (Kind::Notification, None, false)], responses].concat());
    }
}
