//! The targets that read settings: `.env`, and the hosts' files.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use mcp_lab::fuzzing::*;
use serde_json::Value;

const PROJECT: &str = "/no such project";
const FILES: [&str; 11] = [
    "mcp.json",
    ".mcp.json",
    ".claude.json",
    "claude_desktop_config.json",
    ".vscode/mcp.json",
    ".vscode/settings.json",
    ".devcontainer.json",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".zed/settings.json",
    ".codex/config.toml",
];
/// Stands for a credential of the user's, which is in the environment and not in any file.
const CREDENTIAL: &str = "Zq81xKv4Tn7wHw62";

/// A `.env` file, which may be a stranger's.
pub fn dotenv(input: &[u8]) {
    let Ok(text) = decode(input) else { return };
    let real = [("MCP_AUTH_TOKEN".into(), CREDENTIAL.into())];
    let Ok(environment) = Environment::new(real, &format!("{text}\nMCP_LAST=kept")) else { return };
    assert_eq!(environment.get("MCP_LAST"), Some("kept"), "an earlier line swallowed a setting");
    assert!(!matches!(environment.remote_reservations(), Ok(Some(_))), "the file chose where a credential goes");
}

/// A configuration, read as each host's file. After a line `@variables` stands both `.env` and any `envFile`.
pub fn configuration(input: &[u8]) {
    let Ok(text) = decode(input) else { return };
    let (servers, variables) = text.split_once("\n@variables\n").unwrap_or((&text, ""));
    let real = [("KEY".into(), "k".into()), ("ANTHROPIC_API_KEY".into(), CREDENTIAL.into())];
    let Ok(environment) = Environment::new(real, variables) else { return };
    let given = Given {
        environment: &environment,
        answers: &HashMap::new(),
        replaced_headers: &[],
        read: &|_| Ok(variables.to_owned()),
    };
    let commented = serde_json::from_str(servers).ok().filter(Value::is_object).map(|json| with_comments(&json));
    for file in FILES {
        let launches = resolve_all(file, servers, &given);
        if !text.contains("ANTHROPIC") && !text.contains(CREDENTIAL) {
            assert!(!launches.iter().any(|launch| launch.contains(CREDENTIAL)), "{file} gets a key unasked");
        }
        // Of Claude Code's state, which has no comments, only the members that it uses are kept.
        if let Some(commented) = commented.as_ref().filter(|_| !file.ends_with(".toml") && file != ".claude.json") {
            assert_eq!(resolve_all(file, commented, &given), launches, "comments change {file}");
        }
    }
}

/// What each entry that is in use would start, or why it cannot, in words.
fn resolve_all(file: &str, text: &str, given: &Given<'_>) -> Vec<String> {
    let project = Path::new(PROJECT);
    let folders = Folders::new(project.to_owned(), Some(Path::new("/no such home")), given.environment);
    let Ok(found) = Found::in_text(&project.join(file), text, &folders, given.environment) else { return Vec::new() };
    let (mut names, mut launches) = (HashSet::new(), Vec::new());
    for entry in found.in_use() {
        assert!(names.insert(&entry.name), "one name leads to two entries");
        let resolved = entry.resolve(given);
        assert!(resolved.notes.missing.is_empty() || resolved.launch.is_err(), "a missing variable is a fault");
        launches.push(match resolved.launch {
            Ok(Launch::Command(mut process)) => {
                process.env.sort();
                format!("{process:?}")
            }
            Ok(Launch::Url { url, headers, .. }) => {
                let headers = headers.iter().map(|(name, value)| (name, String::from_utf8_lossy(value.as_bytes())));
                format!("{url} {:?}", Vec::from_iter(headers))
            }
            Err(fault) => fault.to_string(),
        });
    }
    launches
}

fn with_comments(json: &Value) -> String {
    format!("// \"a\": {{\n{}", format!("{json:#}").replace('\n', " /* } */ // \"\n"))
}
