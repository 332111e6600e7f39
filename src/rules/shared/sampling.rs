//! Reads the params and results of sampling.

use serde_json::Value;

pub fn offers_tools(params: &Value) -> bool {
    !params["tools"].is_null() || !params["toolChoice"].is_null()
}

/// The id of each tool use in a message.
pub fn tool_uses(message: &Value) -> impl Iterator<Item = &Value> {
    blocks(message).iter().filter(|block| block["type"] == "tool_use").map(|block| &block["id"])
}

/// For each tool result in a message, the id of the use that it answers.
pub fn tool_results(message: &Value) -> impl Iterator<Item = &Value> {
    blocks(message).iter().filter(|block| block["type"] == "tool_result").map(|block| &block["toolUseId"])
}

/// Whether a message has tool results and other blocks too.
pub fn mixes_results(message: &Value) -> bool {
    (1..blocks(message).len()).contains(&tool_results(message).count())
}

/// A message's content is one block or several.
fn blocks(message: &Value) -> &[Value] {
    message["content"].as_array().map_or(std::slice::from_ref(&message["content"]), Vec::as_slice)
}
