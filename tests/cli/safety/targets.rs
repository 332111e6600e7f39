//! A command reaches the server that was meant, or none.

use serde_json::json;

use crate::regress::{run_words, words};
use crate::support::{BINARY, Lab, run};

#[test]
fn a_variable_that_is_not_set_never_means_the_built_in_server() {
    let lab = Lab::new();
    let lines: [&[&str]; 14] = [
        &["conform", ""],
        &["conform", " "],
        &["conform", "--"],
        &["conform", "--", ""],
        &["conform", "--server", ""],
        &["conform", "--header", "X-Team: red"],
        &["call", ""],
        &["call", "", "list_rooms"],
        &["call", "list_rooms", "--"],
        &["fuzz", ""],
        &["load", "", "list_rooms"],
        &["load", "list_rooms", "--"],
        &["capture-demo", ""],
        &["record", "--out", "log", "--"],
    ];
    for line in lines {
        lab.run(line).exits(2).says("that variable is not set");
    }
}

#[test]
fn in_ci_the_built_in_server_must_be_named() {
    let lab = Lab::new();
    for line in ["conform --only ping", "call list_rooms", "fuzz --calls 9", "load list_rooms -d0.1", "capture-demo"] {
        let in_ci = |line: &str| {
            let mut command = lab.command(&words(line));
            command.env("CI", "true");
            run(command, "")
        };
        in_ci(line).exits(2).says("add --server builtin");
        in_ci(&format!("{line} --server builtin")).exits(0);
    }
}

#[test]
fn a_bare_host_keeps_its_query_beside_the_setting_for_that_host() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    let mut command = lab.command(&["call", &url.replace("/mcp", "/?team=red"), "--transcript", "log.ndjson"]);
    command.env("MCP_RESERVATIONS_URL", &url);
    run(command, "").exits(0).prints("list_rooms");
    assert!(lab.read("log.ndjson").contains("/mcp?team=red"));
}

#[test]
fn an_entry_named_builtin_is_the_users_own() {
    let lab = Lab::new();
    lab.write("mcp.json", r#"{"mcpServers": {"builtin": {"command": "no-such-program"}}}"#);
    run_words(&lab, "call --server builtin").exits(2).says("no-such-program");
}

#[test]
fn the_workspace_is_the_files_project_from_any_folder() {
    let lab = Lab::new();
    let entry = json!({"command": BINARY, "args": ["serve"], "env": {"MCP_DATA_DIR": "${workspaceFolder}/rooms"}});
    let config = json!({"servers": {"s": entry}}).to_string();
    lab.write("app/.vscode/mcp.json", &config);
    for (folder, path) in
        [("", "app/.vscode/mcp.json"), ("app/.vscode", "mcp.json"), ("other", "../app/.vscode/mcp.json")]
    {
        std::fs::create_dir_all(lab.path(folder)).unwrap();
        let mut command = lab.command(&["call", "--server", "s", "--config", path]);
        command.current_dir(lab.path(folder));
        run(command, "").exits(0);
        std::fs::remove_dir_all(lab.path("app/rooms")).unwrap();
    }

    // The user's own file serves the current project, and the home folder is none.
    lab.write("../.cursor/mcp.json", &config);
    run_words(&lab, "call --server s").exits(0);
    assert!(lab.path("rooms").is_dir());
    let mut command = lab.command(&["call", "--server", "s"]);
    command.current_dir(lab.home());
    run(command, "").exits(2).says("belongs to no project");
}
