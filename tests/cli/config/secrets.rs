//! The secrets of an entry reach its server, and nothing else.

use serde_json::json;

#[cfg(unix)]
use super::{SECRET, write_servers};
use crate::regress::run_words;
use crate::support::{Lab, run};

#[test]
fn a_token_comes_from_an_input_or_a_variable_and_is_not_logged() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http_with_token("sesame-seeds-on-a-bun");
    let entry = json!({"url": url, "headers": {"Authorization": "Bearer ${input:api-key}"}});
    let inputs = json!([{"type": "promptString", "id": "api-key", "password": true}]);
    lab.write(".vscode/mcp.json", json!({"inputs": inputs, "servers": {"a": entry}}).to_string());
    lab.write(".codex/config.toml", format!("[mcp_servers.b]\nurl = '{url}'\nbearer_token_env_var = 'ROOMS'"));
    for (name, variable) in [("a", "INPUT_API_KEY"), ("b", "ROOMS")] {
        run_words(&lab, &format!("call --server {name}")).exits(2).says(variable);
        let mut command = lab.command(&["call", "--server", name, "--transcript", "log.ndjson"]);
        command.env(variable, "sesame-seeds-on-a-bun");
        run(command, "").exits(0).prints("list_rooms");

        let mut command = lab.command(&["call", "--server", name, "--bearer-env", "OTHER"]);
        command.env("OTHER", "sesame-seeds-on-a-bun");
        run(command, "").exits(0).prints("list_rooms");
        lab.run(&["call", "--server", name, "--header", "authorization: Bearer sesame-seeds-on-a-bun"]).exits(0);
        lab.run(&["call", "--server", name, "--header", "X-Team: red"]).exits(2).says(variable);
    }
    assert!(!lab.read("log.ndjson").contains("sesame"));
}

#[cfg(unix)]
#[test]
fn a_server_that_repeats_a_secret_does_not_show_it() {
    let lab = Lab::new();
    lab.write("notes.env", "NOTES_PASSWORD=hunter2x");
    let args = json!(["-c", "echo \"got $0, $NOTES_PASSWORD\" >&2", "${input:word}"]);
    write_servers(&lab, ".vscode/mcp.json", json!({"s": {"command": "sh", "args": args, "envFile": "notes.env"}}));
    let mut command = lab.command(&["call", "--server", "s", "--transcript", "log.ndjson"]);
    command.env("INPUT_WORD", SECRET);
    let shown = run(command, "").exits(2).says("got [REDACTED]").stderr + &lab.read("log.ndjson");
    assert!(!shown.contains("sesame") && !shown.contains("hunter2x"), "{shown}");
}

#[cfg(unix)]
#[test]
fn a_helper_prints_the_headers() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http_with_token("token-for-rooms");
    let entry = |helper| json!({"url": url, "headers": {"Authorization": "old"}, "headersHelper": helper});
    let good = r#"printf '{"Authorization": "Bearer token-for-%s"}' "$CLAUDE_CODE_MCP_SERVER_NAME""#;
    write_servers(&lab, ".mcp.json", json!({"rooms": entry(good), "odd": entry("echo sesame"), "bad": entry("false")}));
    run_words(&lab, "call --server rooms").exits(0).prints("list_rooms");
    assert!(!run_words(&lab, "call --server odd").exits(2).says("must print a JSON object").stderr.contains("sesame"));
    run_words(&lab, "call --server bad").exits(2).says("helper for headers failed");
}
