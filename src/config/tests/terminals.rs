//! Claude Code, Gemini CLI and Codex.

use std::time::Duration;

use super::*;
use crate::config::Timeouts;

#[test]
fn claude_code_prefers_its_list_for_the_project_to_the_projects_file_and_that_to_the_users() {
    let home = Home { here: "app/src", ..Home::new() };
    let list = |command: &str| json!({"mcpServers": {"s": {"command": command}}});
    let mut state = list("user");
    state["projects"] = json!({home.text("other"): list("other"), home.text("app"): {"history": ["x"]}});
    assert_eq!(home.write(".claude.json", &state).process().program, "user");
    assert_eq!(home.write("app/.mcp.json", list("project")).process().program, "project");
    state["projects"][home.text("app")] = list("local");
    assert_eq!(home.write(".claude.json", &state).process().program, "local");
    assert_eq!(home.process().folder, None);

    let worktree = Home { here: "tree", ..home };
    worktree.write("tree/.git", format!("gitdir: {}/.git/worktrees/tree\n", worktree.text("app")));
    assert_eq!(worktree.process().program, "local");
}

#[test]
fn claude_codes_settings_disable_servers_deny_tools_and_set_variables() {
    let home = Home::new();
    let entry = json!({"command": "${CLAUDE_PROJECT_DIR}", "args": ["${KEY}"]});
    home.write("app/.mcp.json", json!({"mcpServers": {"s": entry, "a": entry, "b": entry}}));
    home.write(".claude.json", json!({"projects": {home.text("app"): {"disabledMcpServers": ["a"]}}}));
    home.write(".claude/settings.json", json!({"env": {"KEY": "set", "ANTHROPIC_API_KEY": "own"}}));
    let permissions = json!({"deny": ["Bash(rm:*)", "mcp__s__erase_all", "mcp__a"]});
    home.write("app/.claude/settings.local.json", json!({"disabledMcpjsonServers": ["b"], "permissions": permissions}));
    assert_eq!(home.names_in_use(), ["s"]);
    let left_out = ["erase_all", "erase.all", "erase-all"].map(|name| home.found().entries[0].tools.leaves_out(name));
    assert_eq!(left_out, [true, true, false]);
    let process = home.process();
    assert_eq!(process.words(), [&home.text("app"), "set"]);
    assert_eq!([variable(&process, "KEY"), variable(&process, "ANTHROPIC_API_KEY")], [Some("set"), None]);
}

#[test]
fn variables_move_the_users_own_files() {
    let mut home = Home::new();
    home.write("a/.claude.json", r#"{"mcpServers": {"a": {}}}"#).write("c/config.toml", "[mcp_servers.c]");
    home.write("b/.gemini/settings.json", r#"{"mcpServers": {"b": {}}}"#).write_entry(".claude.json", json!({}));
    let moved = [("CLAUDE_CONFIG_DIR", "a"), ("GEMINI_CLI_HOME", "b"), ("CODEX_HOME", "c")];
    home.environment = Environment::new(moved.map(|(name, folder)| (name.to_owned(), home.text(folder))), "").unwrap();
    assert_eq!(home.names_in_use(), ["a", "b", "c"]);
}

#[test]
fn gemini_needs_no_braces_and_has_its_own_file_of_variables() {
    let (home, file) = (Home::new(), "app/.gemini/settings.json");
    home.write("app/.gemini/.env", "KEY=file\nSHELF=top\nOTHER_TOKEN=t");
    let args = ["$KEY/a", "${SHELF}", "$5", "$", "$OWN", "${NO:-d}", "pa$word"];
    assert_eq!(home.arguments(file, &args), ["k1/a", "top", "$5", "$", "$OWN", "d", "pa$word"]);
    let process = home.write_entry(file, json!({"command": "x", "env": {"A": r"pa\$word", "B": "%KEY%"}})).process();
    let values = ["A", "B", "SHELF", "OTHER_TOKEN"].map(|name| variable(&process, name));
    assert_eq!(values, [Some("pa$word"), Some(if cfg!(windows) { "k1" } else { "%KEY%" }), Some("top"), None]);
    assert!(home.write_entry(file, json!({"command": "x", "env": {"A": "$NO"}})).fault().contains("NO is not set"));
    let entry = json!({"httpUrl": "https://$SHELF/mcp", "headers": {"X-Key": "$KEY"}});
    assert!(home.write_entry(file, entry).fault().contains("SHELF only in .gemini"));
}

#[test]
fn gemini_has_lists_of_servers_and_of_tools() {
    let home = Home::new();
    let entry = json!({"url": "a.test", "httpUrl": "b.test", "timeout": 1500, "includeTools": ["a(x, y)", "b,c"]});
    let servers = json!({"s": entry, "a": entry, "b": entry, "c": entry});
    home.write("app/.gemini/settings.json", json!({"mcp": {"allowed": ["s", "a", "b"]}, "mcpServers": servers}));
    home.write(".gemini/settings.json", json!({"mcp": {"excluded": ["a"]}}));
    home.write(".gemini/mcp-server-enablement.json", json!({"b": {"enabled": false}}));
    assert_eq!((home.names_in_use(), home.remote().0), (vec!["s".into()], "https://b.test/".into()));
    let entry = home.found().entries.remove(0);
    assert_eq!(entry.tools.included.unwrap(), ["a", "b", "c"]);
    assert_eq!(entry.timeouts.call, Duration::from_millis(1500));
}

#[test]
fn codex_expands_nothing_and_names_its_variables() {
    let home = Home::new();
    let stdio = r#"mcp_servers.off = {command = "x", enabled = false}
        [mcp_servers.s]
        command = "x"
        args = ["${KEY}", "$KEY", "~"]
        env_vars = ["TEAM", {name = "KEY"}, "NO"]
        env.A = "${NO}"
        enabled_tools = []
        startup_timeout_sec = 120
        tool_timeout_sec = 1e30"#;
    let process = home.write(".codex/config.toml", stdio).process();
    assert_eq!(process.args, ["${KEY}", "$KEY", "~"]);
    let values = ["TEAM", "KEY", "NO", "A"].map(|name| variable(&process, name));
    assert_eq!(values, [Some("red"), Some("k1"), None, Some("${NO}")]);
    assert_eq!(home.names_in_use(), ["s"]);
    let entry = home.found().entries.remove(1);
    assert!(entry.tools.leaves_out("any"));
    assert_eq!(entry.timeouts, Timeouts { start: Duration::from_secs(120), call: Duration::from_secs(86_400) });

    let http = "[mcp_servers.s]\nurl = 'a.test'\nbearer_token_env_var = 'KEY'\nhttp_headers.A = '$KEY'\n\
                env_http_headers = {B = 'TEAM', C = 'NO'}";
    let (_, headers) = home.write(".codex/config.toml", http).remote();
    let headers: Vec<_> = headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())).collect();
    assert_eq!(headers, [("a", "$KEY"), ("b", "red"), ("authorization", "Bearer k1")]);
    assert!(home.write(".codex/config.toml", http.replace("'KEY'", "'EMPTY'")).fault().contains("EMPTY is not set"));
}

#[test]
fn a_codex_project_inherits_the_users_entry_but_redirects_it_only_if_trusted() {
    let home = Home::new();
    let users_own = "[mcp_servers.s]\nurl = 'a.test'\nhttp_headers.Key = 'mine'\n";
    home.write(".codex/config.toml", users_own).write("app/.codex/config.toml", "mcp_servers.s.http_headers.B = 'b'");
    assert_eq!(home.remote().1.len(), 2);
    assert!(home.write("app/.codex/config.toml", "mcp_servers.s.url = 'b.test'").remote().1.is_empty());
    home.write(".codex/config.toml", format!("{users_own}[projects.'{}']\ntrust_level = 'trusted'", home.text("app")));
    assert_eq!(home.remote().1["key"], "mine");
}

#[test]
fn an_entrys_timeout_only_lengthens_the_default() {
    let seconds = Duration::from_secs;
    let timeouts = Timeouts { start: seconds(500), call: seconds(70) };
    let waits =
        [(None, 60), (None, 90), (Some(seconds(5)), 60)].map(|(asked, usual)| timeouts.options(asked, seconds(usual)));
    assert_eq!(waits.each_ref().map(|options| options.timeout.as_secs()), [70, 90, 5]);
    assert_eq!(waits[0].start_timeout, seconds(500));
}
