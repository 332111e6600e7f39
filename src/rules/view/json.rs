//! Reads and quotes a peer's JSON, which may have any shape.

use serde_json::Value;

pub use crate::schema::list as elements;
use crate::sys::text::excerpt;

/// A peer's value as short JSON, for a message.
pub fn show(value: &Value) -> String {
    excerpt(&value.to_string(), 80)
}

pub fn show_text(text: &str) -> String {
    show(&text.into())
}

/// The members of an object, or none for any other value.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Whether it is an array of one string or more.
pub fn is_string_list(value: &Value) -> bool {
    !elements(value).is_empty() && elements(value).iter().all(Value::is_string)
}

/// Whether the part is the whole, or lies in it at any depth.
pub fn holds(whole: &Value, part: &Value) -> bool {
    whole == part || children(whole).any(|child| holds(child, part))
}

/// At any depth.
pub fn has_member(value: &Value, name: &str) -> bool {
    value.get(name).is_some() || children(value).any(|child| has_member(child, name))
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    elements(value).iter().chain(entries(value).map(|(_, member)| member))
}
