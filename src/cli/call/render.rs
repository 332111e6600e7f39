//! Tools and their results, for a terminal.

use itertools::Itertools;
use serde_json::Value;

use crate::client::ServerInfo;
use crate::mcp::Tool;
use crate::report::kit::style::{BOLD, DIM};
use crate::schema::{Document, Merged};
use crate::sys::text::{counted, excerpt, printable};

pub fn render_tools(server: &ServerInfo, tools: &[Tool]) -> String {
    let identity = excerpt(&format!("{} {}", server.name, server.version), 80);
    let mut out = format!("{BOLD}{identity}{BOLD:#} (MCP {}), {}\n", server.revision, counted(tools.len(), "tool"));
    for tool in tools {
        let mark = if tool.is_read_only() { format!("  {DIM}read-only{DIM:#}") } else { String::new() };
        out += &format!("\n{BOLD}{}{BOLD:#}{}{mark}\n", excerpt(tool.name(), 128), signature(tool));
        if let Some(summary) = tool.description().lines().find(|line| !line.trim().is_empty()) {
            out += &format!("  {}\n", excerpt(summary, 200));
        }
    }
    out
}

/// Each content block on its own lines, safe to print. Binary content is only described.
pub fn render_result(result: &Value) -> String {
    let blocks = result["content"].as_array().filter(|blocks| !blocks.is_empty());
    let text = match (blocks, result.get("structuredContent")) {
        (Some(blocks), _) => blocks.iter().map(render_block).join("\n"),
        (None, Some(structured)) => format!("{structured:#}"),
        (None, None) => format!("{result:#}"),
    };
    format!("{}\n", printable(text.trim_end_matches('\n')))
}

fn render_block(block: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let binary = |holder: &Value, member: &str| {
        let bytes = holder[member].as_str().unwrap_or_default().trim_end_matches('=').len() * 3 / 4;
        format!("[{}, {bytes} bytes; --format json has the data]", holder["mimeType"].as_str().unwrap_or("binary"))
    };
    match block["type"].as_str() {
        Some("text") => text(&block["text"]),
        Some("image" | "audio") => binary(block, "data"),
        Some("resource_link") => format!("[link: {}]", text(&block["uri"])),
        Some("resource") if block["resource"]["text"].is_string() => text(&block["resource"]["text"]),
        Some("resource") => binary(&block["resource"], "blob"),
        _ => block.to_string(),
    }
}

/// The arguments as they would be typed, the optional ones in brackets.
fn signature(tool: &Tool) -> String {
    let document = Document::new(tool.input_schema());
    let schema = Merged::root(&document);
    let required = schema.required();
    let mut signature = String::new();
    for name in schema.property_names() {
        let types = schema.property(name).types().into_iter().filter(|name| *name != "null").join("|");
        let form = excerpt(&format!("{name}={}", if types.is_empty() { "any" } else { &types }), 80);
        signature += &if required.contains(name) { format!(" {form}") } else { format!(" [{form}]") };
    }
    signature
}
