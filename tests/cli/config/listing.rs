//! `mcp-lab servers`.

use serde_json::json;

use super::{server, write_servers};
use crate::regress::run_words;
use crate::support::Lab;

#[test]
fn each_entry_has_its_host_and_its_state_and_none_is_started() {
    let lab = Lab::new();
    run_words(&lab, "servers").exits(0).prints("No server was found");
    let web = json!({"type": "sse", "url": "https://${SITE}/sse", "headers": {"X-Key": "${input:key}"}});
    write_servers(&lab, ".mcp.json", json!({"s": server("started"), "web": web, "off\u{1b}": {"disabled": true}}));
    lab.write(".codex/config.toml", "[mcp_servers");
    lab.write("../.config/zed/settings.json", r#"{"context_servers": {"s": {"command": "s"}, "ext": {}}}"#);

    let listed = run_words(&lab, "servers --format json").exits(0).json();
    let fields = ["name", "host", "scope", "transport", "state", "missing"];
    let rows: Vec<_> = listed["servers"].as_array().unwrap().iter().map(|row| fields.map(|name| &row[name])).collect();
    let expected = json!([
        ["s", "claude-code", "project", "stdio", "ready", []],
        ["web", "claude-code", "project", "sse", "incomplete", ["SITE", "INPUT_KEY"]],
        ["off\u{1b}", "claude-code", "project", null, "disabled", []],
        ["s", "zed", "user", "stdio", "shadowed", []],
        ["ext", "zed", "user", null, "invalid", []],
    ]);
    assert_eq!(json!(rows), expected);
    assert!(listed["unreadable"][0]["error"].as_str().unwrap().starts_with("line 1: "));

    let text = run_words(&lab, "servers").exits(0).prints(".mcp.json (Claude Code, project)").prints("unreadable");
    assert!(!text.prints("5 servers, 1 ready").stdout.contains('\u{1b}'));
    run_words(&lab, "servers --config .mcp.json").exits(0).prints("3 servers");
    assert!(!lab.path("started").exists());
}

#[test]
fn a_program_whose_path_has_a_space_is_shown_whole() {
    let lab = Lab::new();
    let program = lab.write("Program Files/notes.cmd", "");
    write_servers(&lab, "mcp.json", json!({"a": {"command": program}}));
    assert_eq!(run_words(&lab, "servers --format json").json()["servers"][0]["summary"], json!(program));
}

#[test]
fn no_secret_is_shown_even_if_nothing_marks_it_as_one() {
    let lab = Lab::new();
    let servers = json!({
        "a": {"command": "npx", "args": ["-y", "@ana/notes", "sesame", "--id=sesame"], "env": {"A": "sesame"}},
        "b": {"url": "https://sesame@notes.example.test/sesame/mcp?sesame#sesame", "headers": {"A": "sesame"}},
        "c": {"command": "A=sesame notes sesame"},
        "d": {"url": "sesame sesame", "args": "sesame"},
    });
    write_servers(&lab, "mcp.json", servers);
    lab.write(".codex/config.toml", "[mcp_servers.e]\nurl = 'https://e.test'\nbearer_token_env_var = 'sesame-1'");
    lab.write("../.codex/config.toml", "[mcp_servers.f]\nenv = {A = sesame}");
    for line in ["servers", "servers --format json"] {
        let ran = run_words(&lab, line).exits(0).prints("npx @ana/notes …").prints("https://notes.example.test/…/mcp");
        assert!(!(ran.stdout.clone() + &ran.stderr).contains("sesame"), "{}", ran.stdout);
    }
}
