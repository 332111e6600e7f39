//! Zed: the older form of a command, and the tools that the agent's profile turns off.

use serde_json::Value;

use crate::config::document::members;
use crate::config::entry::{Entry, Surroundings};
use crate::config::source::Source;

pub fn entries(list: &Value, source: &Source, surroundings: Surroundings, settings: &Value) -> Vec<Entry> {
    let flat = members(list).map(|(name, fields)| (name.clone(), flattened(fields))).collect();
    let mut entries = Entry::all_in(&Value::Object(flat), source, surroundings);
    let agent = &settings["agent"];
    let profile = &agent["profiles"][agent["default_profile"].as_str().unwrap_or("write")];
    for entry in &mut entries {
        let switches = &profile["context_servers"][&entry.name]["tools"];
        let set_to = |state: bool| members(switches).filter(move |(_, on)| **on == state).map(|(tool, _)| tool.clone());
        entry.tools.excluded.extend(set_to(false));
        if profile["enable_all_context_servers"] == false && set_to(true).next().is_some() {
            entry.tools.included = Some(set_to(true).collect());
        }
    }
    entries
}

/// Zed used to write `"command": {"path": …, "args": …, "env": …}`.
fn flattened(fields: &Value) -> Value {
    let mut flat = fields.clone();
    for (name, value) in members(&fields["command"]) {
        flat[if name == "path" { "command" } else { name }] = value.clone();
    }
    flat
}
