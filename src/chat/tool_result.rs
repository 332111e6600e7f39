//! A tool's result, in the form that the API takes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::mcp::Outcome;

/// The most characters of one result that the model is given.
pub const TEXT_LIMIT: usize = 50_000;
/// The API's limit for one image, in base64. We hold all the images of a result to it.
const IMAGE_LIMIT: usize = 10_000_000;

pub type Arguments = Map<String, Value>;

#[derive(Debug)]
pub struct ToolResult {
    /// The API's blocks of text and images.
    blocks: Vec<Value>,
    pub is_error: bool,
    /// It was a write, and nobody knows whether the server made it.
    pub is_in_doubt: bool,
}

impl ToolResult {
    pub fn error(message: impl Into<String>) -> Self {
        Self { blocks: vec![text_block(message)], is_error: true, is_in_doubt: false }
    }

    pub fn in_doubt(why: &str) -> Self {
        let message = format!("It is not known whether this took effect, so it was not sent again. Check first: {why}");
        Self { is_in_doubt: true, ..Self::error(message) }
    }

    /// Reads the result of `tools/call`.
    pub fn from_result(result: &Value) -> Self {
        let is_error = Outcome::of_result(result).is_failure();
        // The API takes no image in an error.
        let mut image_room = if is_error { 0 } else { IMAGE_LIMIT };
        let content = result["content"].as_array().into_iter().flatten();
        let mut blocks: Vec<_> = content.map(|block| convert(block, &mut image_room)).collect();
        blocks.retain(|block| !is_blank_text(block));
        // Servers repeat structured content as text, so it is needed only when there is nothing else.
        if blocks.is_empty() {
            blocks.push(text_block(match &result["structuredContent"] {
                Value::Null if is_error => "[The tool failed and gave no reason.]".into(),
                Value::Null => "[No output.]".into(),
                structured => structured.to_string(),
            }));
        }
        Self { blocks, is_error, is_in_doubt: false }
    }

    /// The whole result, for a person to read.
    pub fn text(&self) -> String {
        let describe = |block: &Value| match &block["source"] {
            Value::Null => string(block, "text").to_owned(),
            image => format!("[{}, {} bytes]", string(image, "media_type"), string(image, "data").len() / 4 * 3),
        };
        self.blocks.iter().map(describe).join("\n")
    }

    /// Whether the model gets only the start of it.
    pub fn is_oversized(&self) -> bool {
        self.characters() > TEXT_LIMIT
    }

    pub(super) fn to_block(&self, id: &str) -> Value {
        let mut room = TEXT_LIMIT;
        let mut content = Vec::new();
        for block in &self.blocks {
            let kept: String = string(block, "text").chars().take(room).collect();
            room -= kept.chars().count();
            content.push(if block["type"] == "text" { text_block(kept) } else { block.clone() });
        }
        content.retain(|block| !is_blank_text(block));
        if self.is_oversized() {
            let share = format!("the first {TEXT_LIMIT} of {} characters", self.characters());
            content.push(text_block(format!("[Cut: these are {share}. Ask for a smaller part.]")));
        }
        json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": self.is_error})
    }

    fn characters(&self) -> usize {
        self.blocks.iter().map(|block| string(block, "text").chars().count()).sum()
    }
}

pub fn text_block(text: impl Into<String>) -> Value {
    json!({"type": "text", "text": text.into()})
}

/// The API refuses such a block.
pub fn is_blank_text(block: &Value) -> bool {
    block["type"] == "text" && string(block, "text").trim().is_empty()
}

/// From one of MCP's content blocks to one of the API's.
fn convert(block: &Value, image_room: &mut usize) -> Value {
    let resource = &block["resource"];
    let (binary, member) = match string(block, "type") {
        "text" => return text_block(string(block, "text")),
        "resource" if resource["text"].is_string() => {
            return text_block(format!("[Resource {}]\n{}", string(resource, "uri"), string(resource, "text")));
        }
        "resource" => (resource, "blob"),
        "image" | "audio" => (block, "data"),
        _ => return text_block(block.to_string()),
    };
    image_block(string(binary, member), image_room).unwrap_or_else(|| {
        let kind = binary["mimeType"].as_str().unwrap_or("binary");
        text_block(format!("[Left out: {kind} data. Only JPEG, PNG, GIF and WebP images up to 10 MB pass.]"))
    })
}

/// The bytes decide the type: the API refuses an image that is not what it claims to be.
fn image_block(data: &str, room: &mut usize) -> Option<Value> {
    let left = room.checked_sub(data.len())?;
    let data: String = data.split_ascii_whitespace().collect();
    let media_type = match BASE64.decode(&data).ok()?[..] {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        _ => return None,
    };
    *room = left;
    Some(json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}))
}

fn string<'a>(object: &'a Value, member: &str) -> &'a str {
    object[member].as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn content(result: Value) -> Value {
        ToolResult::from_result(&result).to_block("id")["content"].take()
    }

    #[test]
    fn an_empty_result_gets_words() {
        assert_eq!(content(json!({"content": [{"type": "text", "text": ""}]}))[0]["text"], "[No output.]");
        assert_eq!(content(json!({"content": [], "structuredContent": {"a": 1}}))[0]["text"], r#"{"a":1}"#);
        assert_eq!(content(json!({"isError": true}))[0]["text"], "[The tool failed and gave no reason.]");
    }

    #[test]
    fn an_image_passes_as_what_it_is_and_never_in_an_error() {
        let image = |bytes: &[u8]| json!({"type": "image", "mimeType": "image/jpeg", "data": BASE64.encode(bytes)});
        assert_eq!(content(json!({"content": [image(b"\x89PNG\r\n")]}))[0]["source"]["media_type"], "image/png");
        assert_eq!(content(json!({"content": [image(b"<svg/>")]}))[0]["type"], "text");
        assert_eq!(content(json!({"content": [image(b"\x89PNG\r\n")], "isError": true}))[0]["type"], "text");
    }

    #[test]
    fn the_limit_holds_across_blocks_and_is_told() {
        let block = json!({"type": "text", "text": "ñ".repeat(TEXT_LIMIT - 1)});
        let content = content(json!({"content": [block, block, block]}));
        assert_eq!(content[1]["text"], "ñ");
        assert!(content[2]["text"].as_str().unwrap().starts_with("[Cut: these are the first 50000 of 149997"));
    }
}
