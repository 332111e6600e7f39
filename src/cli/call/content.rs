//! The parts of a result, whether it is a tool's, a prompt's or a resource's.

use std::slice;

use serde_json::Value;

use crate::schema::list;

pub enum Part<'a> {
    Text(&'a str),
    /// `kind` is `image`, `audio` or `resource`.
    Binary {
        kind: &'static str,
        media_type: Option<&'a str>,
        base64: &'a str,
    },
    Link(&'a str),
    Unknown(&'a Value),
}

impl<'a> Part<'a> {
    pub fn of_block(block: &'a Value) -> Self {
        let text = |member| block[member].as_str().unwrap_or_default();
        match block["type"].as_str() {
            Some("text") => Self::Text(text("text")),
            Some("image") => Self::binary("image", block, "data"),
            Some("audio") => Self::binary("audio", block, "data"),
            Some("resource_link") => Self::Link(text("uri")),
            Some("resource") => Self::of_resource(&block["resource"]),
            _ => Self::Unknown(block),
        }
    }

    pub fn of_resource(contents: &'a Value) -> Self {
        match (contents["text"].as_str(), contents.get("blob")) {
            (Some(text), _) => Self::Text(text),
            (None, Some(_)) => Self::binary("resource", contents, "blob"),
            (None, None) => Self::Unknown(contents),
        }
    }

    fn binary(kind: &'static str, holder: &'a Value, member: &str) -> Self {
        Self::Binary {
            kind,
            media_type: holder["mimeType"].as_str(),
            base64: holder[member].as_str().unwrap_or_default(),
        }
    }
}

/// The content blocks of a tool's result, or of a prompt's message.
pub fn blocks(holder: &Value) -> &[Value] {
    match &holder["content"] {
        one @ Value::Object(_) => slice::from_ref(one),
        several => list(several),
    }
}
