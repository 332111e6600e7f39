//! A conversation as it is kept between two runs.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history::History;
use crate::jsonrpc::{has_room, parse_stored, weight};
use crate::schema::list;
use crate::sys::lang::tell;
use crate::transcript::Redactor;

const VERSION: u64 = 1;

/// It has none of the model's thinking, which is bound to a system prompt that names the date.
#[derive(Serialize, Deserialize)]
pub struct Saved {
    version: u64,
    pub began: Timestamp,
    /// The names of the servers that it had.
    pub servers: Vec<String>,
    pub(super) messages: Vec<Value>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    Newer(u64),
    Damaged(serde_json::Error),
    BadMessage(usize),
    TooLarge,
}

impl Saved {
    pub(super) fn new(began: Timestamp, servers: Vec<String>, mut history: History, redactor: &mut Redactor) -> Self {
        history.forget_thinking();
        let mut messages = history.into_messages();
        let blocks = messages.iter_mut().filter_map(|message| message["content"].as_array_mut()).flatten();
        for block in blocks.filter_map(Value::as_object_mut) {
            // The ids and the names stay, or the API would refuse the calls.
            let said = block.iter_mut().filter(|(name, _)| ["text", "input", "content"].contains(&name.as_str()));
            said.for_each(|(_, value)| redactor.value(value));
        }
        Self { version: VERSION, began, servers, messages }
    }

    pub fn parse(text: &str) -> Result<Self, Unusable> {
        // The tree is copied once.
        if !has_room(2 * weight(text.as_bytes())) {
            return Err(Unusable::TooLarge);
        }
        let json: Value = parse_stored(text).map_err(Unusable::Damaged)?;
        if let Some(version) = json["version"].as_u64().filter(|version| *version > VERSION) {
            return Err(Unusable::Newer(version));
        }
        let saved: Self = serde_json::from_value(json).map_err(Unusable::Damaged)?;
        let is_whole = |message: &Value| {
            let blocks = list(&message["content"]);
            (message["role"] == "user" || message["role"] == "assistant")
                && !blocks.is_empty()
                && blocks.iter().all(|block| block["type"].is_string())
        };
        match saved.messages.iter().position(|message| !is_whole(message)) {
            Some(position) => Err(Unusable::BadMessage(position + 1)),
            None => Ok(saved),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// The last words of the `user` or the `assistant`.
    pub fn last_words_of(&self, role: &str) -> Option<&str> {
        let messages = self.messages.iter().rev().filter(|message| message["role"] == role);
        messages.flat_map(|message| list(&message["content"]).iter().rev()).find_map(|block| block["text"].as_str())
    }
}

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::Newer(version) => tell!(
                "it is in version {version} of its format, which a newer mcp-lab wrote",
                "está en la versión {version} de su formato, que escribió un mcp-lab más nuevo"
            ),
            Self::TooLarge => tell!(
                "it is too large for the memory that the system allows",
                "es demasiado grande para la memoria que el sistema permite"
            ),
            Self::Damaged(cause) => tell!("it is damaged ({cause})", "está dañado ({cause})"),
            Self::BadMessage(number) => tell!("its message {number} is damaged", "su mensaje {number} está dañado"),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_deepest_arguments_that_a_model_can_send_are_resumed() {
        let input: Value = format!(r#"{{"a":{}{}}}"#, "[".repeat(126), "]".repeat(126)).parse().unwrap();
        let call = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "a", "input": input}]});
        let history = History::of(vec![call.clone()]);
        let saved = Saved::new(Timestamp::UNIX_EPOCH, Vec::new(), history, &mut Redactor::default());
        assert_eq!(Saved::parse(&saved.to_json()).unwrap().messages, [call]);
    }
}
