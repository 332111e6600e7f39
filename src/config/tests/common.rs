//! What holds for every host.

use super::*;

#[test]
fn a_file_is_read_with_its_comments_and_variables() {
    let home = Home::new();
    let text = r#"{ // mine
      "mcpServers": {
        "off": {"command": "x", "disabled": true},
        "s": {"command": "npx", "args": ["${DIR:-C:\\año}", 8], "env": {"K": "${env:KEY}"}, "cwd": null,},
      },
    }"#;
    let process = home.write("app/mcp.json", format!("\u{feff}{text}")).process();
    assert_eq!(process.args, [r"C:\año", "8"]);
    assert_eq!((variable(&process, "K"), &process.folder), (Some("k1"), &None));
    assert_eq!(home.names_in_use(), ["s"]);

    let entry = json!({"url": "a.example.test/${TEAM}", "headers": {"Authorization": "Bearer ${KEY}"}});
    let (url, headers) = home.write_entry("app/mcp.json", entry).remote();
    assert_eq!((&*url, &headers["authorization"]), ("https://a.example.test/red", &"Bearer k1".parse().unwrap()));
}

#[test]
fn only_what_names_a_variable_is_filled_in() {
    let home = Home::new();
    let literal = ["$KEY", "pa$word", "${1}", "${f%.txt}", "${", "${}", "%KEY%", "~/a", "Key:${OWN}", r"\$é"];
    assert_eq!(home.arguments("app/mcp.json", &literal), literal);
    let filled = ["${NO:-${KEY}}", "${KEY:-${NO}}", "${EMPTY:-d}", "a${EMPTY}b", "${env:NO:-}", r#"{"a":"${KEY}"}"#];
    assert_eq!(home.arguments("app/mcp.json", &filled), ["k1", "k1", "d", "ab", "", r#"{"a":"k1"}"#]);
    assert_eq!(home.resolved().notes.warnings, ["the variable EMPTY is set, but empty"]);
    let script = ["sh", "-c", "a=1; run ${a}"];
    assert_eq!(home.arguments("app/mcp.json", &script), script);
}

#[test]
fn a_faulty_entry_names_its_cause() {
    for (entry, cause) in [
        (
            json!({"command": "${NOPE}", "args": ["${env:NO}"]}),
            "NOPE is not set; set it in the environment or in .env, and",
        ),
        (json!({"command": "a", "args": ["-c", "${NOPE}"]}), "NOPE is not set"),
        (json!({"command": "a", "env": {"A": "${A}"}}), "A is not set"),
        (json!({"command": "${input:db.url}"}), "set the variable INPUT_DB_URL"),
        (json!({"command": "${command:pick}"}), "only inside the editor"),
        (json!({"command": "a", "envFile": "none.env"}), "none.env could not be read"),
        (json!({"command": "a", "args": ["C:\new\temp"]}), "write each"),
        (json!({"args": []}), "needs a `command` or a `url`"),
        (json!({"command": "a", "url": "b"}), "keep one"),
        (json!({"command": "a", "args": "b"}), "`args` a list"),
        (json!({"url": "https://${SITE}/mcp", "headers": {"X-Key": "${KEY}"}}), "SITE only in .env"),
        (json!({"url": "https://${SITE}/mcp?key=${input:api-key}"}), "SITE only in .env"),
        (json!({"url": "https://${SITE}/mcp", "headersHelper": "token"}), "SITE only in .env"),
    ] {
        let fault = Home::new().write_entry("app/mcp.json", entry).fault();
        assert!(fault.contains(cause), "{fault}");
    }
}

#[test]
fn a_folder_cannot_redirect_a_token_in_the_users_own_file() {
    let entry = json!({"url": "https://${SITE:-a.example.test}/mcp", "headers": {"X-Key": "mine"}});
    assert!(Home::new().write_entry(".cursor/mcp.json", entry.clone()).fault().contains("the header X-Key is yours"));
    assert_eq!(Home::new().write_entry("app/.cursor/mcp.json", entry).remote().0, "https://b.example.test/mcp");
}

#[test]
fn a_faulty_file_names_its_line_and_quotes_nothing() {
    let home = Home::new();
    for (name, text) in [
        ("a.json", "{\n\"mcpServers\": {\"a\": {\"command\": \"C:\\Users s3cret\"}}}"),
        ("a.toml", "[mcp_servers.a]\ncommand = \"C:\\Users s3cret\""),
    ] {
        let error =
            Found::in_text(&home.path(name), text, &home.folders(), &home.environment).err().unwrap().to_string();
        assert!(error.contains("line 2") && error.contains("write each") && !error.contains("s3cret"), "{error}");
    }
}

#[test]
fn defaults_that_name_each_other_end() {
    let inputs = json!([{"id": "a", "default": "${input:a}".repeat(50)}]);
    let home = Home::new();
    home.write("app/.vscode/mcp.json", json!({"inputs": inputs, "servers": {"s": {"command": "${input:a}"}}}));
    assert!(home.fault().contains("larger than 4 MiB"));
}

#[test]
fn every_hosts_files_are_searched_the_projects_first() {
    let files = [
        ("app/src/.cursor/mcp.json", "cursor"),
        ("app/mcp.json", "generic"),
        ("app/.mcp.json", "claude-code"),
        ("app/.gemini/settings.json", "gemini-cli"),
        ("app/.zed/settings.json", "zed"),
        ("app/.vscode/settings.json", "vscode"),
        (".claude.json", "claude-code"),
        (".config/Code/User/mcp.json", "vscode"),
        ("Library/Application Support/Code/User/profiles/1/mcp.json", "vscode"),
        (".cursor/mcp.json", "cursor"),
        (".gemini/settings.json", "gemini-cli"),
        (".config/zed/settings.json", "zed"),
        ("Library/Application Support/Claude/claude_desktop_config.json", "claude-desktop"),
        ("AppData/Roaming/Claude/claude_desktop_config.json", "claude-desktop"),
    ];
    let home = Home { here: "app/src", ..Home::new() };
    for (file, _) in files {
        home.write_entry(file, json!({"command": "x"}));
    }
    let found: Vec<_> = home.found().entries.iter().map(|entry| (entry.file.clone(), entry.host.id())).collect();
    assert_eq!(found, files.map(|(file, host)| (home.path(file), host)));

    // A repository inside the project is another project.
    home.write("app/src/.git", "");
    assert!(home.found().entries.iter().all(|entry| entry.file != home.path("app/mcp.json")));
}

#[test]
fn a_project_may_hold_the_home_folder_as_in_ci() {
    let home = Home::new();
    home.write_entry("app/.mcp.json", json!({"command": "x"}));
    let folders = Folders::new(home.path("app/src"), Some(&home.path("app/home")), &home.environment);
    assert_eq!(Found::everywhere(&folders, &home.environment).entries.len(), 1);
}

#[test]
fn a_file_in_another_place_is_known_by_its_name_or_layout() {
    let home = Home::new();
    for (name, text, host) in [
        ("copy.json", r#"{"context_servers": {"s": {}}}"#, "zed"),
        ("copy.json", r#"{"inputs": [], "servers": {"s": {}}}"#, "vscode"),
        ("copy.json", r#"{"mcpServers": {"s": {}}}"#, "generic"),
        ("settings.json", r#"{"mcpServers": {"s": {}}}"#, "gemini-cli"),
        ("claude_desktop_config.json", r#"{"mcpServers": {"s": {}}}"#, "claude-desktop"),
        (".mcp.json", r#"{"s": {"command": "x"}}"#, "claude-code"),
        ("copy", "[mcp_servers.s]", "codex"),
    ] {
        let found = Found::in_text(&home.path("app").join(name), text, &home.folders(), &home.environment).unwrap();
        assert_eq!(found.entries[0].host.id(), host, "{text}");
    }
}
