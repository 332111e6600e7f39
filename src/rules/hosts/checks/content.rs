//! Whether a result's text and its structured content say the same, so that a host may show just one of them.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;

use crate::jsonrpc::number;
use crate::rules::view::elements;

/// Each is sought in the whole text, so their number is bounded.
const MOST_SOUGHT: usize = 200;

/// The strings and numbers in some JSON, each as one text however it is spelled.
pub struct Facts<'v>(Vec<Cow<'v, str>>);

impl<'v> Facts<'v> {
    pub fn of(value: &'v Value) -> Self {
        let (mut facts, mut waiting) = (Vec::new(), vec![value]);
        while let Some(value) = waiting.pop() {
            match value {
                Value::String(text) => facts.push(text.into()),
                Value::Number(found) => facts.push(number::canonical(found)),
                Value::Array(items) => waiting.extend(items.iter().rev()),
                Value::Object(members) => waiting.extend(members.values().rev()),
                Value::Bool(_) | Value::Null => {}
            }
        }
        Self(facts)
    }

    /// Gives a test of whether a text says nothing beyond these facts, as the text of most SDKs does.
    pub fn repeated_by(&self) -> impl Fn(&str) -> bool {
        let known: HashSet<&str> = self.0.iter().map(AsRef::as_ref).collect();
        move |text| {
            let is_known_json = |parsed| Facts::of(&parsed).0.iter().all(|fact| known.contains(&**fact));
            text.trim().is_empty() || known.contains(text) || serde_json::from_str(text).is_ok_and(is_known_json)
        }
    }

    /// The first that none of a result's blocks has, as JSON or in its words.
    pub fn first_missing_from(&self, content: &Value) -> Option<&str> {
        let texts: Vec<_> = elements(content).iter().filter_map(text_in).collect();
        let parsed: Value = texts.iter().filter_map(|text| serde_json::from_str::<Value>(text).ok()).collect();
        let in_json: HashSet<_> = [&parsed, content].into_iter().flat_map(|value| Facts::of(value).0).collect();
        let sought = self.0.iter().map(AsRef::as_ref).filter(|fact: &&str| !in_json.contains(*fact));
        sought.take(MOST_SOUGHT).find(|fact| !fact.is_empty() && !texts.iter().any(|text| text.contains(fact)))
    }
}

pub fn text_in(block: &Value) -> Option<&str> {
    block["text"].as_str().or(block["resource"]["text"].as_str())
}
