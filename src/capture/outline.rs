//! What alignment and the report ask of a message, read without building its JSON tree.
//! The trees of a long log would take more time and memory than the capture itself.

use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, Hash};

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Number, Value};

use crate::jsonrpc::{Id, Kind, Payload, number};
use crate::mcp::{meta, method};
use crate::transcript::{OpenRequests, Record};

/// A longer id counts as none: it could be an array of any weight.
const LONGEST_ID: usize = 64 << 10;

#[derive(Clone, Debug)]
pub struct Outline {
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
    pub outline: Outline,
    /// The index of a request's response, or of a response's request.
    pub partner: Option<usize>,
}

/// Every message in the records, in their order.
pub fn messages(records: &[Record]) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::with_capacity(records.len());
    let mut open = OpenRequests::default();
    for (index, record) in records.iter().enumerate() {
        for mut outline in record.payload().map(outlines).unwrap_or_default() {
            let (id, mut partner) = (Id::from_value(&outline.id), None);
            match outline.kind {
                Kind::Request => open.ask(record, id, messages.len()),
                Kind::Notification => {}
                Kind::Response => {
                    partner = open.answer(record, id);
                    outline.method = record.logged_method.as_deref().map(str::to_owned);
                }
            }
            if let Some(request) = partner {
                messages[request].partner = Some(messages.len());
                outline.method.clone_from(&messages[request].outline.method);
                outline.subject.clone_from(&messages[request].outline.subject);
            }
            messages.push(Message { record: index, outline, partner });
        }
    }
    messages
}

/// Of the one message, or of each in a batch.
pub fn outlines(payload: &Payload) -> Vec<Outline> {
    let text = payload.text();
    let json = text.trim_start_matches('\u{feff}').trim_start();
    if !json.starts_with('[') {
        return Outline::of(json).into_iter().collect();
    }
    let batch: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
    batch.into_iter().filter_map(|message| Outline::of(message.get())).collect()
}

/// Equal for equal JSON, whatever the order of its members or the spelling of its numbers and strings.
pub fn digest(payload: &Payload) -> u64 {
    let digest = serde_json::from_str(payload.text().trim_start_matches('\u{feff}'));
    digest.map_or_else(|_| hash(payload.bytes()), |Digest(digest)| digest)
}

pub fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

impl Outline {
    fn of(json: &str) -> Option<Self> {
        let [method, id, params, result, error] = members(json, ["method", "id", "params", "result", "error"]);
        let kind = match (method, id) {
            (Some(_), Some(_)) => Kind::Request,
            (Some(_), None) => Kind::Notification,
            (None, _) => result.or(error).map(|_| Kind::Response)?,
        };
        let method = method.and_then(|method| serde_json::from_str::<String>(method).ok());
        let named = method.as_deref().and_then(method::subject_member);
        let [meta, subject] = params.map_or([None; 2], |params| members(params, ["_meta", named.unwrap_or("_meta")]));
        let has_failed =
            |result: &str| result.contains("\"isError\"") && members(result, ["isError"]) == [Some("true")];
        Some(Self {
            kind,
            id: id.filter(|id| id.len() <= LONGEST_ID).and_then(|id| id.parse().ok()).unwrap_or_default(),
            method,
            subject: subject.and_then(|subject| serde_json::from_str(subject).ok()),
            is_stateless: meta.is_some_and(|meta| members(meta, [meta::PROTOCOL_VERSION]) != [None]),
            is_error: error.is_some_and(|error| error != "null") || result.is_some_and(has_failed),
        })
    }
}

/// The text of each of these members, if the JSON is an object that has it.
fn members<'a, const N: usize>(json: &'a str, names: [&str; N]) -> [Option<&'a str>; N] {
    #[derive(serde::Deserialize)]
    struct Name<'a>(#[serde(borrow)] Cow<'a, str>);
    struct Wanted<'n, const N: usize>([&'n str; N]);

    impl<'a, const N: usize> Visitor<'a> for Wanted<'_, N> {
        type Value = [Option<&'a str>; N];

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<Self::Value, A::Error> {
            let mut found = [None; N];
            while let Some((Name(name), value)) = members.next_entry::<_, &RawValue>()? {
                if let Some(place) = self.0.iter().position(|wanted| *wanted == name) {
                    found[place] = Some(value.get());
                }
            }
            Ok(found)
        }
    }

    serde_json::Deserializer::from_str(json).deserialize_map(Wanted(names)).unwrap_or([None; N])
}

struct Digest(u64);

impl<'a> Deserialize<'a> for Digest {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Digester).map(Self)
    }
}

struct Digester;

impl<'a> Visitor<'a> for Digester {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<u64, E> {
        Ok(0)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<u64, E> {
        Ok(hash((1, truth)))
    }

    fn visit_i64<E>(self, number: i64) -> Result<u64, E> {
        Ok(hash((2, i128::from(number))))
    }

    fn visit_u64<E>(self, number: u64) -> Result<u64, E> {
        Ok(hash((2, i128::from(number))))
    }

    fn visit_str<E>(self, text: &str) -> Result<u64, E> {
        Ok(hash((3, text)))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<u64, A::Error> {
        let mut sum = 4;
        while let Some(Digest(item)) = items.next_element()? {
            sum = hash((sum, item));
        }
        Ok(sum)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<u64, A::Error> {
        let mut sum = 5u64;
        while let Some(Digest(name)) = members.next_key()? {
            if name == hash((3, number::SERDE_KEY)) {
                let written: Number = members.next_value::<String>()?.parse().map_err(serde::de::Error::custom)?;
                let canonical = number::canonical(&written);
                return Ok(canonical.parse::<i128>().map_or_else(|_| hash((2, &canonical)), |whole| hash((2, whole))));
            }
            let Digest(value) = members.next_value()?;
            sum = sum.wrapping_add(hash((name, value)));
        }
        Ok(sum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_does_not_change_a_digest_but_meaning_does() {
        let of = |text: &'static str| digest(&Payload::new(text));
        assert_eq!(of(r#"{"a":1,"b":["á",2]}"#), of(r#"{"b": ["\u00e1", 2.0], "a": 1}"#));
        assert_ne!(of(r#"{"a":1,"b":2}"#), of(r#"{"a":2,"b":1}"#));
        assert_eq!(of("[1e-7, 0.50]"), of("[1e-07, 0.5]"));
        assert_ne!(of("25000000000000000001"), of("25000000000000000002"));
        assert_ne!(of("[1,2]"), of("[2,1]"));
        assert_ne!(of(r#"{"id":1}"#), of(r#"{"id":"1"}"#));
        assert_ne!(of(r#"["\ud800", 1]"#), of(r#"["\ud800", 2]"#));
    }

    #[test]
    fn members_of_any_type_and_spelling_are_outlined() {
        let batch = r#"[
            {"\u0069d": null, "method": "tools/call", "params": {"name": "\u00f1", "arguments": {"name": "x"}}},
            {"method": 7, "params": [1]},
            {"id": 1, "result": {"text": "half an emoji: \ud83c", "isError" : true}},
            {"id": 2, "result": {"inner": {"isError": true}}, "error": null},
            {"id": 3}, 4
        ]"#;
        let found = outlines(&Payload::new(batch));
        let found: Vec<_> = found.iter().map(|it| (it.kind, it.subject.as_deref(), it.is_error)).collect();
        let responses = [(Kind::Response, None, true), (Kind::Response, None, false)];
        assert_eq!(found, [[(Kind::Request, Some("ñ"), false), (Kind::Notification, None, false)], responses].concat());
    }
}
