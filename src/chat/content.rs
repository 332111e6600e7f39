//! What a server gives, as the blocks of text and images that the API takes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::schema::list;
use crate::sys::encoding;
use crate::sys::lang::tell;

/// The most characters that the model is given of one result, one resource or one message of a prompt.
pub const TEXT_LIMIT: usize = 50_000;
/// The API's limit for one image, in base64. We hold all the images of a result to it.
const IMAGE_LIMIT: usize = 10_000_000;

#[derive(Clone, Debug, Default)]
pub struct Content {
    /// None of them is blank.
    blocks: Vec<Value>,
}

impl Content {
    pub fn of_text(text: impl Into<String>) -> Self {
        let mut content = Self::default();
        content.push_text(text);
        content
    }

    /// From MCP's content blocks. The API takes no image in an error, nor in the model's own turn.
    pub fn of_blocks(blocks: &[Value], takes_images: bool) -> Self {
        let mut image_room = if takes_images { IMAGE_LIMIT } else { 0 };
        let converted = blocks.iter().map(|block| convert(block, &mut image_room));
        Self { blocks: converted.filter(|block| !is_blank_text(block)).collect() }
    }

    /// From the result of `resources/read`.
    pub fn of_resource(result: &Value) -> Self {
        let embed = |contents| json!({"type": "resource", "resource": contents});
        Self::of_blocks(&list(&result["contents"]).iter().map(embed).collect_vec(), true)
    }

    pub fn push_text(&mut self, text: impl Into<String>) {
        self.blocks.extend(Some(text_block(text)).filter(|block| !is_blank_text(block)));
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// All of it, for a person to read.
    pub fn text(&self) -> String {
        self.blocks.iter().map(describe).join("\n")
    }

    /// Whether the model gets only the start of it.
    pub fn is_oversized(&self) -> bool {
        self.characters() > TEXT_LIMIT
    }

    /// As much as the model gets.
    pub(super) fn to_blocks(&self) -> Vec<Value> {
        let mut room = TEXT_LIMIT;
        let mut blocks = Vec::new();
        for block in &self.blocks {
            let kept: String = string(block, "text").chars().take(room).collect();
            room -= kept.chars().count();
            blocks.push(if block["type"] == "text" { text_block(kept) } else { block.clone() });
        }
        blocks.retain(|block| !is_blank_text(block));
        if self.is_oversized() {
            let share = format!("the first {TEXT_LIMIT} of {} characters", self.characters());
            blocks.push(text_block(format!("[Cut: these are {share}. Ask for a smaller part.]")));
        }
        blocks
    }

    fn characters(&self) -> usize {
        self.blocks.iter().map(|block| string(block, "text").chars().count()).sum()
    }
}

pub fn text_block(text: impl Into<String>) -> Value {
    json!({"type": "text", "text": text.into()})
}

/// A block of the API's, for a person to read.
pub fn describe(block: &Value) -> String {
    match &block["source"] {
        Value::Null => string(block, "text").to_owned(),
        image => format!("[{}, {} bytes]", string(image, "media_type"), string(image, "data").len() / 4 * 3),
    }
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
        "resource" if let Some(text) = text_in(resource) => {
            let uri = string(resource, "uri");
            return text_block(tell!("[Resource {uri}]\n{text}", "[Recurso {uri}]\n{text}"));
        }
        "resource" => (resource, "blob"),
        "image" | "audio" => (block, "data"),
        _ => return text_block(block.to_string()),
    };
    image_block(string(binary, member), image_room).unwrap_or_else(|| {
        let kind = binary["mimeType"].as_str().unwrap_or("binary");
        text_block(tell!(
            "[Left out: {kind} data. Only JPEG, PNG, GIF and WebP images pass, up to 10 MB in all.]",
            "[Omitido: datos {kind}. Solo pasan imágenes JPEG, PNG, GIF y WebP, hasta 10 MB en total.]"
        ))
    })
}

/// Some servers send every file as a blob.
fn text_in(resource: &Value) -> Option<String> {
    if let Some(text) = resource["text"].as_str() {
        return Some(text.to_owned());
    }
    let media_type = string(resource, "mimeType");
    let is_text = media_type.starts_with("text/") || media_type.ends_with("json") || media_type.ends_with("xml");
    let bytes = is_text.then(|| BASE64.decode(string(resource, "blob")))?.ok()?;
    encoding::decode(&bytes).ok()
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

    #[test]
    fn an_image_passes_as_what_it_is_and_only_where_it_may() {
        let first = |bytes: &[u8], takes_images| {
            let image = json!({"type": "image", "mimeType": "image/jpeg", "data": BASE64.encode(bytes)});
            Content::of_blocks(&[image], takes_images).to_blocks().remove(0)
        };
        assert_eq!(first(b"\x89PNG\r\n", true)["source"]["media_type"], "image/png");
        assert_eq!(first(b"<svg/>", true)["type"], "text");
        assert_eq!(first(b"\x89PNG\r\n", false)["type"], "text");
    }

    #[test]
    fn a_blob_of_text_is_text() {
        let blob = |media_type| json!({"uri": "a:b", "mimeType": media_type, "blob": BASE64.encode("año")});
        let content = Content::of_resource(&json!({"contents": [blob("text/csv"), blob("application/pdf")]}));
        assert!(content.text().starts_with("[Resource a:b]\naño\n[Left out: application/pdf"), "{content:?}");
    }

    #[test]
    fn the_limit_holds_across_blocks_and_is_told() {
        let blocks = Content::of_blocks(&vec![text_block("ñ".repeat(TEXT_LIMIT - 1)); 3], true).to_blocks();
        assert_eq!(blocks[1]["text"], "ñ");
        assert!(blocks[2]["text"].as_str().unwrap().starts_with("[Cut: these are the first 50000 of 149997"));
    }
}
