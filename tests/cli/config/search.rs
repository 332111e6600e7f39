//! Which file `--server` takes.

use serde_json::json;

use super::{server, write_servers};
use crate::regress::run_words;
use crate::support::{BINARY, Lab, run};

#[test]
fn the_project_comes_before_the_user_and_the_file_is_named() {
    let lab = Lab::new();
    write_servers(&lab, ".vscode/mcp.json", json!({"other": server("other")}));
    write_servers(&lab, ".gemini/settings.json", json!({"s": server("project")}));
    lab.write("../.codex/config.toml", format!("[mcp_servers.own]\ncommand = '{BINARY}'\nargs = ['serve']"));
    write_servers(&lab, "../.cursor/mcp.json", json!({"s": server("user")}));
    run_words(&lab, "call --server s").exits(0).says("Using `s` from .gemini");
    assert!(lab.path("project").is_dir() && !lab.path("user").exists());
    run_words(&lab, "call --server own").exits(0).says("config.toml.");
    run_words(&lab, "call --server othr").exits(2).says("did you mean `other`?");
}

#[test]
fn a_broken_file_never_leads_to_a_namesake() {
    let lab = Lab::new();
    lab.write(".vscode/mcp.json", r#"{"servers": {"notes": {"command": "#);
    write_servers(&lab, ".cursor/mcp.json", json!({"notes": server("wrong"), "note": server("right")}));
    run_words(&lab, "call --server notes").exits(2).says("that file may have the server `notes`");
    assert!(!lab.path("wrong").exists());
    run_words(&lab, "call --server note").exits(0).says("mcp.json is passed over");
}

#[test]
fn a_disabled_entry_hides_only_its_own_hosts() {
    let lab = Lab::new();
    write_servers(&lab, ".cursor/mcp.json", json!({"a": {"disabled": true}, "b": {"disabled": true}}));
    write_servers(&lab, "../.cursor/mcp.json", json!({"a": server("a")}));
    write_servers(&lab, "../.gemini/settings.json", json!({"b": server("b")}));
    run_words(&lab, "call --server a").exits(2).says("is disabled");
    run_words(&lab, "call --server b").exits(0).says("is disabled").says("settings.json.");
}

#[test]
fn the_users_own_files_change_neither_our_names_nor_the_chat() {
    let lab = Lab::new();
    let absent = json!({"command": "no-such-program"});
    write_servers(&lab, "../.cursor/mcp.json", json!({"builtin": absent, "reservations": absent, "s": server("s")}));
    run_words(&lab, "call --server builtin").exits(0);
    run_words(&lab, "call --server reservations").exits(0);
    let mut chat = lab.command(&["chat"]);
    chat.env("PATH", lab.path("no programs"));
    run(chat, "/tools\n").exits(0).prints("list_rooms");
    assert!(!lab.path("s").exists());
    run(lab.command(&["chat", "--server", "s"]), "/call s.list_rooms\n").exits(0).prints("room-001");
}

#[test]
fn no_output_replaces_a_file_that_was_searched_or_an_env_file() {
    let lab = Lab::new();
    lab.write("vars.txt", "MCP_DATA_DIR=rooms");
    write_servers(&lab, "mcp.json", json!({}));
    write_servers(
        &lab,
        ".cursor/mcp.json",
        json!({"s": {"command": BINARY, "args": ["serve"], "envFile": "vars.txt"}}),
    );
    for line in ["call --server s --out vars.txt", "call --server s --out mcp.json", "servers --out vars.txt"] {
        run_words(&lab, line).exits(2).says("which this command reads");
    }
    run_words(&lab, "call --server s").exits(0);
    assert!(lab.path("rooms").is_dir());
}

#[test]
fn record_does_not_start_itself() {
    let lab = Lab::new();
    let args = ["record", "--out", "log.ndjson", "--server", "s"];
    write_servers(&lab, "mcp.json", json!({"s": {"command": "no-such-program", "args": args}}));
    lab.run(&args).exits(2).says("is this command itself");
}
