//! The text of a configuration file as a tree, whether it is JSON, JSON with comments or TOML.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use jsonc_parser::ParseOptions;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::jsonrpc::{MOST_WEIGHT, has_room, weight};
use crate::sys::lang::tell;
use crate::sys::text::excerpt;

/// The file in which Claude Code keeps its servers, among much else.
pub const CLAUDE_STATE: &str = ".claude.json";
pub const MOST_MEBIBYTES: u64 = 256;
/// About how many times its length a TOML file may take while it is parsed.
const TOML_GROWTH: usize = 128;

/// It never quotes the file, which may hold credentials.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{}", tell!("it could not be read: {0}", "no se pudo leer: {0}", .0))]
    Unreadable(io::Error),
    #[error("{}", tell!("it is larger than {MOST_MEBIBYTES} MiB", "ocupa más de {MOST_MEBIBYTES} MiB"))]
    TooLarge,
    #[error("{}", tell!(
        "it has too many values: parsed, it would take over {} MiB, or more memory than the system allows",
        "tiene demasiados valores: al leerlo ocuparía más de {} MiB, o más memoria de la que permite el sistema",
        MOST_WEIGHT >> 20
    ))]
    TooHeavy,
    #[error("{}", tell!("{}", "su sintaxis no es válida: {}", excerpt(.0, 200)))]
    Syntax(String),
    #[error("{}", tell!("{}; {}", "su sintaxis no es válida: {}; {}", excerpt(.0, 200), backslashes()))]
    BadEscape(String),
    #[error("{}", tell!(
        r#"it lists no servers; expected {{"mcpServers": {{"NAME": {{"command": "…", "args": […]}}}}}}"#,
        r#"no tiene servidores; se espera {{"mcpServers": {{"NOMBRE": {{"command": "…", "args": […]}}}}}}"#
    ))]
    NoServers,
}

/// The members of Claude Code's state that bear on servers. The rest can be a hundred megabytes of history.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaudeState {
    mcp_servers: Value,
    disabled_mcp_servers: Value,
    disabled_mcpjson_servers: Value,
    projects: BTreeMap<String, ClaudeState>,
}

pub fn parse(path: &Path, text: &str) -> Result<Value, FileError> {
    if path.ends_with(CLAUDE_STATE)
        && let Ok(state) = serde_json::from_str::<ClaudeState>(text).and_then(serde_json::to_value)
    {
        return Ok(state);
    }
    let is_toml = match path.extension() {
        Some(extension) if extension == "toml" => true,
        _ => !text.trim_start().starts_with(['{', '/']) && text.contains("mcp_servers"),
    };
    let weight = if is_toml { text.len().saturating_mul(TOML_GROWTH) } else { weight(text.as_bytes()) };
    if weight > MOST_WEIGHT || !has_room(weight) {
        return Err(FileError::TooHeavy);
    }
    if is_toml { parse_toml(text) } else { parse_json(text) }
}

fn parse_json(text: &str) -> Result<Value, FileError> {
    // JSON5's escapes would silently turn `C:\Users` into `C:Users`.
    let options = ParseOptions { allow_extended_string_escapes: false, ..ParseOptions::default() };
    jsonc_parser::parse_to_serde_value(text, &options).map_err(|error| syntax_error(error.to_string()))
}

fn parse_toml(text: &str) -> Result<Value, FileError> {
    toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = 1 + before.filter(|byte| *byte == b'\n').count();
        syntax_error(tell!("line {line}: {}", "línea {line}: {}", error.message()))
    })
}

fn syntax_error(cause: String) -> FileError {
    let is_escape = ["escape", "hex", "unicode"].iter().any(|word| cause.contains(word));
    if is_escape { FileError::BadEscape(cause) } else { FileError::Syntax(cause) }
}

pub fn backslashes() -> String {
    tell!(r"write each \ in a path as \\ or /", r"escriba cada \ de una ruta como \\ o /")
}

/// The members of an object, and none of anything else.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The items of a list, and none of anything else.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The strings in a list. A lone string counts as a list of one.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    items(value).chain([value]).filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_countless_small_values_is_refused_unparsed() {
        let values = "[0],".repeat(1_500_000);
        for (file, text) in [("mcp.json", format!("[{values}0]")), ("config.toml", format!("a = [{values}0]"))] {
            assert!(matches!(parse(Path::new(file), &text), Err(FileError::TooHeavy)), "{file}");
        }
    }
}
