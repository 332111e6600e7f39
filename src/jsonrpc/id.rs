//! Request ids.

use std::fmt;

use serde::Serialize;
use serde_json::{Number, Value};

use super::number::is_integer;

/// An id that MCP allows. `7` and `"7"` are different ids.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub enum Id {
    Integer(Number),
    Text(String),
}

impl Id {
    /// `None` for anything but a string or an integer.
    pub fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Number(number) if is_integer(number) => Some(Self::Integer(number.clone())),
            Value::String(text) => Some(Self::Text(text.clone())),
            _ => None,
        }
    }

    /// As [`Self::from_value`], from JSON text. An array or an object is not parsed, since it could be of any size.
    pub fn from_json(json: &str) -> Option<Self> {
        if json.starts_with('"') {
            return serde_json::from_str(json).ok().map(Self::Text);
        }
        json.parse().ok().filter(is_integer).map(Self::Integer)
    }

    /// The id of a message, if it has a usable one.
    pub fn of(message: &Value) -> Option<Self> {
        Self::from_value(message.get("id")?)
    }
}

impl From<i64> for Id {
    fn from(number: i64) -> Self {
        Self::Integer(number.into())
    }
}

impl From<&str> for Id {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Id> for Value {
    fn from(id: Id) -> Self {
        match id {
            Id::Integer(number) => Self::Number(number),
            Id::Text(text) => Self::String(text),
        }
    }
}

/// Prints as JSON, so that the type shows.
impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::from(self.clone()).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_strings_and_integers_are_ids() {
        for id in [json!(0), json!(-1), json!(u64::MAX), json!(""), json!("7")] {
            assert_eq!(Id::from_json(&id.to_string()), Id::from_value(&id));
            assert_eq!(Id::from_value(&id).map(Value::from), Some(id));
        }
        for other in [json!(null), json!(1.0), json!(true), json!([1]), json!({})] {
            assert_eq!((Id::from_value(&other), Id::from_json(&other.to_string())), (None, None));
        }
    }

    #[test]
    fn the_type_is_part_of_the_id() {
        assert_ne!(Id::from(7), Id::from("7"));
        assert_eq!(format!("{} {}", Id::from(7), Id::from("7")), r#"7 "7""#);
    }
}
