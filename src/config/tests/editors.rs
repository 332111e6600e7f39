//! VS Code, Cursor, Zed and Claude Desktop.

use std::path::MAIN_SEPARATOR_STR;

use super::*;

#[test]
fn vs_code_has_its_own_variables_and_starts_a_server_in_the_workspace() {
    let home = Home { here: "app/src", ..Home::new() };
    home.write("app/.vscode/settings.json", json!({"notes.folder": "${workspaceFolder}"}));
    let args = ["${userHome}", "~", "${workspaceFolderBasename}", "${/}", "${cwd}", "${config:notes.folder}", "~a"];
    let (own, app) = (home.text(""), home.text("app"));
    assert_eq!(
        home.arguments("app/.vscode/mcp.json", &args),
        [&own, &own, "app", MAIN_SEPARATOR_STR, &app, &app, "~a"]
    );
    assert_eq!(home.process().folder, Some(home.path("app")));
    home.write_entry("app/.vscode/mcp.json", json!({"command": "x", "cwd": "lib"}));
    assert_eq!(home.process().folder, Some(home.path("app/lib")));
}

#[test]
fn vs_codes_env_wins_over_its_env_file_and_adds_to_the_path() {
    let home = Home::new();
    home.write("app/a.env", "A=file\nB=file\nC=file");
    let env = json!({"B": 2, "C": null, "PATH": "/opt", "KEY": "own"});
    home.write_entry(
        "app/.vscode/mcp.json",
        json!({"command": "x", "args": ["${KEY}"], "envFile": "a.env", "env": env}),
    );
    let process = home.process();
    let path = if cfg!(windows) { "/bin;/opt" } else { "/bin:/opt" };
    assert_eq!(
        ["A", "B", "C", "PATH"].map(|name| variable(&process, name)),
        [Some("file"), Some("2"), None, Some(path)]
    );
    assert_eq!((process.hidden, process.args), (vec!["C".into()], vec!["${KEY}".into()]));
}

#[test]
fn the_open_file_is_known_only_to_the_editor() {
    let home = Home::new();
    let fault = home.write("app/.vscode/mcp.json", json!({"servers": {"s": {"command": "${file}"}}})).fault();
    assert!(fault.contains("only inside the editor"), "{fault}");
}

#[test]
fn vs_code_has_servers_and_inputs_in_four_kinds_of_file() {
    let mcp = json!({
        "inputs": [{"id": "api-key", "password": true, "default": "d"}, {"id": "at", "default": "${workspaceFolder}"}],
        "servers": {"s": {"command": "x", "args": ["${input:api-key}", "${input:at}"]}},
    });
    for (file, document) in [
        ("app/.vscode/mcp.json", mcp.clone()),
        (".config/Code/User/settings.json", json!({"mcp": mcp})),
        ("app/all.code-workspace", json!({"folders": [{"path": "."}], "settings": {"mcp": mcp}})),
        ("app/.devcontainer/devcontainer.json", json!({"customizations": {"vscode": {"mcp": mcp}}})),
    ] {
        let home = Home::new();
        assert_eq!(home.write(file, document).process().words(), ["x", "i1", &home.text("app")], "{file}");
        let notes = home.resolved().notes;
        assert!(notes.used[0].is_secret && notes.open_inputs.iter().map(|input| &input.id).eq(["at"]));
    }
}

#[test]
fn a_workspace_names_its_folders() {
    let home = Home::new();
    let servers = json!({"s": {"command": "${workspaceFolder}", "args": ["${workspaceFolder:Web}"]}});
    let folders = json!([{"path": "api"}, {"path": "../site", "name": "Web"}]);
    home.write("app/all.code-workspace", json!({"folders": folders, "settings": {"mcp": {"servers": servers}}}));
    assert_eq!(home.process().words(), [home.text("app/api"), home.text("site")]);
}

#[test]
fn the_users_own_file_serves_the_current_project_and_never_the_home_folder() {
    let home = Home::new();
    assert_eq!(home.arguments(".config/Code/User/mcp.json", &["${workspaceFolder}"]), [home.text("app")]);
    assert_eq!(home.process().folder, Some(home.path("")));
    assert!(Home { here: "", ..home }.fault().contains("belongs to no project"));
}

#[test]
fn cursor_takes_a_whole_command_line() {
    let (home, command) = (Home::new(), r#"node ${workspaceFolder} "C:\a b""#);
    home.write_entry("app/.cursor/mcp.json", json!({"command": command, "args": ["${env:KEY}"]}));
    assert_eq!(home.process().words(), ["node", &home.text("app"), r"C:\a b", "k1"]);
}

#[test]
fn zed_has_two_forms_of_command_and_no_variables() {
    let home = Home::new();
    let write = |entry: Value| {
        let profile = json!({"context_servers": {"s": {"tools": {"look": true, "erase": false}}}});
        let agent = json!({"default_profile": "mine", "profiles": {"mine": profile}});
        home.write("app/.zed/settings.json", json!({"agent": agent, "context_servers": {"s": entry}}))
    };
    for entry in [
        json!({"source": "custom", "command": "x", "args": ["${KEY}"], "env": {"A": "a"}}),
        json!({"command": {"path": "x", "args": ["${KEY}"], "env": {"A": "a"}}, "settings": {}}),
    ] {
        let process = write(entry).process();
        assert_eq!((process.words(), variable(&process, "A")), (vec!["x".into(), "${KEY}".into()], Some("a")));
    }
    assert!(write(json!({"command": null, "settings": {}})).fault().contains("an extension of Zed"));
    assert_eq!(home.found().entries[0].tools.excluded, ["erase"]);
}

#[test]
fn claude_desktop_keeps_what_is_no_variable_of_ours() {
    let arguments = Home::new().arguments(".config/Claude/claude_desktop_config.json", &["a${b}", "${OWN}", "${KEY}"]);
    assert_eq!(arguments, ["a${b}", "${OWN}", "k1"]);
}
