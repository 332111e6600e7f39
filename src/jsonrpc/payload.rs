//! The bytes of one line, body or event. Parsing is a view of them, and may fail.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{MOST_WEIGHT, Outline, has_room, weight};

/// Shorter JSON is not weighed: at worst it takes a few megabytes.
const SHORT: usize = 64 << 10;

/// Cheap to clone, and parsed at most once.
#[derive(Clone)]
pub struct Payload(Arc<Inner>);

struct Inner {
    raw: Bytes,
    view: OnceLock<(Option<Value>, Option<Flaw>)>,
    outline: OnceLock<Option<Box<Value>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    NotUtf8,
    NotJson,
    /// Legal JSON that we do not hold: nested over 127 deep, too heavy once parsed, or with a lone
    /// surrogate. This is our limit, not the sender's fault.
    BeyondLimits,
}

impl Payload {
    pub fn new(raw: impl Into<Bytes>) -> Self {
        Self(Arc::new(Inner { raw: raw.into(), view: OnceLock::new(), outline: OnceLock::new() }))
    }

    pub fn bytes(&self) -> &Bytes {
        &self.0.raw
    }

    pub fn text(&self) -> Cow<'_, str> {
        // The strict check is several times faster than the lossy one.
        str::from_utf8(self.bytes()).map_or_else(|_| String::from_utf8_lossy(self.bytes()), Cow::Borrowed)
    }

    /// The JSON that was meant. Bad UTF-8 is replaced and a BOM skipped, so that one such
    /// fault does not hide the rest of the message; [`Self::flaw`] still reports it.
    pub fn json(&self) -> Option<&Value> {
        self.view().0.as_ref()
    }

    pub fn flaw(&self) -> Option<Flaw> {
        self.view().1
    }

    /// The entries of a batch, or the one message, or nothing.
    pub fn messages(&self) -> &[Value] {
        match self.json() {
            Some(Value::Array(batch)) => batch,
            Some(single) => std::slice::from_ref(single),
            None => &[],
        }
    }

    /// As [`Self::messages`], but a response's `result` is left empty. That is enough to pair a
    /// long transcript without holding all its answers in parsed form.
    pub fn outlines(&self) -> &[Value] {
        let outline = self.0.outline.get_or_init(|| self.with_empty_result().map(Box::new));
        outline.as_deref().map_or_else(|| self.messages(), std::slice::from_ref)
    }

    /// As [`Self::json`] and [`Self::flaw`], but parsed anew for the caller to keep or drop.
    pub fn parse(&self) -> (Option<Value>, Option<Flaw>) {
        let text = self.text();
        let unmarked = text.strip_prefix('\u{feff}').unwrap_or(&text);
        let value = parse_within_limits(unmarked);
        let flaw = match (&text, &value) {
            (Cow::Owned(_), _) => Some(Flaw::NotUtf8),
            _ if unmarked.len() < text.len() => Some(Flaw::NotJson),
            (_, Some(_)) => None,
            _ if serde_json::from_str::<IgnoredAny>(&text).is_ok() => Some(Flaw::BeyondLimits),
            _ => Some(Flaw::NotJson),
        };
        (value, flaw)
    }

    /// `None` for anything but one response that holds an id, a result and no more.
    fn with_empty_result(&self) -> Option<Value> {
        let text = self.text();
        // Params of type `()` end the reading of a request as soon as they are met.
        let Outline::<()> { id, method, result, error, has_extra_members, .. } = Outline::read(&text)?;
        if !text.starts_with('{') || has_extra_members || method.or(error).is_some() || result?.get() == "null" {
            return None;
        }
        Some(json!({"id": parse_within_limits(id?.get())?, "result": {}}))
    }

    fn view(&self) -> &(Option<Value>, Option<Flaw>) {
        self.0.view.get_or_init(|| self.parse())
    }
}

/// `None` if the text is not JSON, or is too heavy to hold.
pub fn parse_within_limits(json: &str) -> Option<Value> {
    if json.len() >= SHORT {
        let weight = weight(json.as_bytes());
        if weight > MOST_WEIGHT || !has_room(weight + 2 * json.len()) {
            return None;
        }
    }
    serde_json::from_str(json).ok()
}

impl From<&Value> for Payload {
    fn from(value: &Value) -> Self {
        Self::new(value.to_string())
    }
}

impl PartialEq for Payload {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bytes().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_encoding_is_reported_but_does_not_hide_the_message() {
        let payload = Payload::new(&b"{\"id\":1,\"text\":\"caf\xe9\"}"[..]);
        assert_eq!(payload.flaw(), Some(Flaw::NotUtf8));
        assert_eq!(payload.json().unwrap()["id"], 1);

        let marked = Payload::new("\u{feff}{}");
        assert_eq!((marked.json(), marked.flaw()), (Some(&json!({})), Some(Flaw::NotJson)));
    }

    #[test]
    fn our_limits_are_not_the_senders_fault() {
        let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
        for legal in [deep.as_str(), r#""\ud800""#] {
            assert_eq!(Payload::new(legal.to_owned()).flaw(), Some(Flaw::BeyondLimits));
        }
        assert_eq!(Payload::new("ready").flaw(), Some(Flaw::NotJson));
    }

    #[test]
    fn a_flood_of_values_is_refused_but_a_long_text_is_not() {
        let commas = "[0],".repeat(MOST_WEIGHT / 384);
        assert_eq!(Payload::new(format!("[{commas}0]")).flaw(), Some(Flaw::BeyondLimits));
        assert_eq!(Payload::new(format!(r#"["\"{commas}"]"#)).flaw(), None);
        assert!(Payload::new(format!(r#"{{"id":[{commas}0],"result":1}}"#)).outlines().is_empty());
    }

    #[test]
    fn a_batch_holds_several_messages() {
        assert_eq!(Payload::new("[{},{}]").messages().len(), 2);
        assert_eq!(Payload::new("{}").messages().len(), 1);
        assert_eq!(Payload::new("{").messages().len(), 0);
    }

    #[test]
    fn an_outline_leaves_out_a_result_and_nothing_else() {
        assert_eq!(Payload::new(r#"{"id":1,"result":[1]}"#).outlines(), [json!({"id": 1, "result": {}})]);
        let others = [r#"{"id":1,"result":null}"#, r#"{"id":1,"result":1,"error":1}"#, r#"{"id":1,"result":1,"a":1}"#];
        for whole in others.into_iter().chain(["[0,1,2]", r#"{"id":1}"#, r#" {"id":1,"result":1}"#]) {
            assert_eq!(Payload::new(whole).outlines(), Payload::new(whole).messages());
        }
    }
}
