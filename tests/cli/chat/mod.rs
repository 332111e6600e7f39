//! `mcp-lab chat`, against a stand-in for the Messages API.

mod conversation;
mod failures;
mod interop;
#[cfg(unix)]
mod offers;
mod resume;
mod servers;
pub mod stand_in;
#[cfg(unix)]
mod terminal;
pub mod tool_server;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Lab, Ran, run};
use stand_in::{StandIn, list};

/// The chat with its usual servers. `PATH` is empty, so only our own can start.
fn chat(lab: &Lab, api: &StandIn, args: &[&str]) -> Command {
    let mut command = lab.command(&["chat"]);
    command.args(args).env("PATH", lab.path("no programs"));
    api.serve_to(&mut command);
    command
}

/// The chat with exactly these servers.
pub fn chat_with(lab: &Lab, api: &StandIn, servers: Value, args: &[&str]) -> Command {
    lab.write("mcp.json", json!({"mcpServers": servers}).to_string());
    chat(lab, api, &[&["--config", "mcp.json"], args].concat())
}

/// A chat with no servers, which must end well.
fn talk(api: &StandIn, input: &str) -> Ran {
    run(chat_with(&Lab::new(), api, json!({}), &[]), input).exits(0)
}

/// A request's messages in short: each block's text, or else its type.
fn outline(request: &Value) -> Vec<String> {
    let block = |block: &Value| block["text"].as_str().or(block["type"].as_str()).unwrap().to_owned();
    let message = |message: &Value| list(&message["content"]).iter().map(block).collect::<Vec<_>>().join(" + ");
    list(&request["messages"]).iter().map(message).collect()
}

/// The first text of each tool result in a request.
pub fn results(request: &Value) -> Vec<&str> {
    let blocks = list(&request["messages"]).iter().flat_map(|message| list(&message["content"]));
    blocks
        .filter(|block| block["type"] == "tool_result")
        .map(|b| b["content"][0]["text"].as_str().unwrap_or(""))
        .collect()
}

fn tool_names(request: &Value) -> Vec<&str> {
    list(&request["tools"]).iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}
