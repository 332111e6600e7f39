//! What a tool gave, in the form that the API takes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

/// The most characters of one result that the model is given.
pub const TEXT_LIMIT: usize = 50_000;
/// The API's limit for one image, in base64. We hold all the images of a result to it.
const IMAGE_LIMIT: usize = 10_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    parts: Vec<Part>,
    pub is_error: bool,
    /// It was a write, and nobody knows whether the server made it.
    pub is_in_doubt: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Text(String),
    Image { media_type: &'static str, data: String },
}

impl Outcome {
    pub fn error(message: impl Into<String>) -> Self {
        Self { parts: vec![Part::Text(message.into())], is_error: true, is_in_doubt: false }
    }

    pub fn in_doubt(why: &str) -> Self {
        let message = format!("It is not known whether this took effect, so it was not sent again. Check first: {why}");
        Self { is_in_doubt: true, ..Self::error(message) }
    }

    /// Reads the result of `tools/call`.
    pub fn from_result(result: &Value) -> Self {
        let is_error = result["isError"] == true;
        // The API takes no image in an error.
        let mut image_room = if is_error { 0 } else { IMAGE_LIMIT };
        let blocks = result["content"].as_array().into_iter().flatten();
        let mut parts: Vec<_> = blocks.map(|block| read_block(block, &mut image_room)).collect();
        parts.retain(|part| part.text().is_none_or(|text| !text.trim().is_empty()));
        // Servers repeat structured content as text, so it is needed only when there is nothing else.
        if parts.is_empty() {
            parts.push(Part::Text(match &result["structuredContent"] {
                Value::Null if is_error => "[The tool failed and gave no reason.]".into(),
                Value::Null => "[No output.]".into(),
                structured => structured.to_string(),
            }));
        }
        Self { parts, is_error, is_in_doubt: false }
    }

    /// The whole result, for a person to read.
    pub fn text(&self) -> String {
        let describe = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Image { media_type, data } => format!("[{media_type}, {} bytes]", data.len() / 4 * 3),
        };
        self.parts.iter().map(describe).collect::<Vec<_>>().join("\n")
    }

    /// Whether the model gets only the start of it.
    pub fn is_oversized(&self) -> bool {
        self.characters() > TEXT_LIMIT
    }

    pub(super) fn to_block(&self, id: &str) -> Value {
        let mut room = TEXT_LIMIT;
        let mut content = Vec::new();
        for part in &self.parts {
            match part {
                Part::Text(text) => {
                    let kept: String = text.chars().take(room).collect();
                    room -= kept.chars().count();
                    if !kept.trim().is_empty() {
                        content.push(json!({"type": "text", "text": kept}));
                    }
                }
                Part::Image { media_type, data } => content.push(
                    json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}),
                ),
            }
        }
        if self.is_oversized() {
            let total = self.characters();
            let note =
                format!("[Cut: these are the first {TEXT_LIMIT} of {total} characters. Ask for a smaller part.]");
            content.push(json!({"type": "text", "text": note}));
        }
        json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": self.is_error})
    }

    fn characters(&self) -> usize {
        self.parts.iter().filter_map(Part::text).map(|text| text.chars().count()).sum()
    }
}

impl Part {
    fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Image { .. } => None,
        }
    }
}

fn read_block(block: &Value, image_room: &mut usize) -> Part {
    let field = |of: &Value, name: &str| of[name].as_str().unwrap_or_default().to_owned();
    let resource = &block["resource"];
    let mut binary = |of: &Value, name: &str| {
        image(of[name].as_str().unwrap_or_default(), image_room).unwrap_or_else(|| {
            let kind = of["mimeType"].as_str().unwrap_or("binary");
            Part::Text(format!("[Left out: {kind} data. Only JPEG, PNG, GIF and WebP images up to 10 MB pass.]"))
        })
    };
    match block["type"].as_str().unwrap_or_default() {
        "text" => Part::Text(field(block, "text")),
        "image" | "audio" => binary(block, "data"),
        "resource" if resource["text"].is_string() => {
            Part::Text(format!("[Resource {}]\n{}", field(resource, "uri"), field(resource, "text")))
        }
        "resource" => binary(resource, "blob"),
        _ => Part::Text(block.to_string()),
    }
}

/// The bytes decide the type: the API refuses an image that is not what it claims to be.
fn image(data: &str, room: &mut usize) -> Option<Part> {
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
    Some(Part::Image { media_type, data })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn content(result: Value) -> Value {
        Outcome::from_result(&result).to_block("id")["content"].take()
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
