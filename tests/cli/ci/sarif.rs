//! `conform --format sarif`.

use serde_json::{Value, json};

use super::{SCRIPT, in_actions, log_of, ping_log, read_json, session, with_failing_script};
use crate::support::Lab;

fn results(sarif: &Value) -> &[Value] {
    sarif["runs"][0]["results"].as_array().unwrap()
}

fn place(result: &Value) -> (&str, u64) {
    let location = &result["locations"][0]["physicalLocation"];
    (location["artifactLocation"]["uri"].as_str().unwrap(), location["region"]["startLine"].as_u64().unwrap())
}

#[test]
fn a_step_is_at_its_line_and_keeps_its_fingerprint_when_it_moves() {
    let lab = with_failing_script();
    lab.run(&session(&["--out", "before.sarif"])).exits(1);
    lab.write(SCRIPT, format!("# A new line.\n{}", lab.read(SCRIPT)));
    lab.run(&session(&["--out", "after.SARIF.json"])).exits(1);
    let (before, after) = (read_json(&lab, "before.sarif"), read_json(&lab, "after.SARIF.json"));
    let ([over_stdio, over_http], [moved, _]) = (results(&before), results(&after)) else { panic!("{before:#}") };
    let uri = "my%20flows/d%C3%ADa%2C%201.yaml";
    assert_eq!((place(over_stdio), place(moved)), ((uri, 4), (uri, 5)));
    assert_eq!(over_stdio["partialFingerprints"], moved["partialFingerprints"]);
    assert_ne!(over_stdio["partialFingerprints"], over_http["partialFingerprints"]);
    assert!(moved["message"]["text"].as_str().unwrap().contains(r"{{0}} [a]\(b)"), "{moved:#}");
}

#[test]
fn a_baseline_suppresses_and_its_stale_entry_is_a_result() {
    let lab = Lab::new();
    lab.write("known.yaml", "version: 1\nknown:\n  - id: ping/empty-result\n    reason: it is on our list\n");
    let args = ["conform", "--log", "a.log", "--baseline", "known.yaml", "--format", "sarif"];
    lab.write("a.log", ping_log(&json!({"pong": true})));
    let sarif = lab.run(&args).exits(0).json();
    let [excused] = results(&sarif) else { panic!("{sarif:#}") };
    assert_eq!((place(excused), &excused["level"]), (("a.log", 5), &json!("note")));
    assert_eq!(excused["suppressions"][0]["justification"], "it is on our list");

    lab.write("a.log", ping_log(&json!({})));
    let sarif = lab.run(&args).exits(1).json();
    assert_eq!(
        (place(&results(&sarif)[0]), &results(&sarif)[0]["ruleId"]),
        (("known.yaml", 3), &json!("baseline/stale"))
    );
    assert_eq!(sarif["runs"][0]["invocations"][0]["executionSuccessful"], true);
}

#[test]
fn an_incomplete_run_is_no_success() {
    let lab = Lab::new();
    lab.write("a.log", log_of(&[json!({"id": 1, "method": "ping"})]));
    let ran = in_actions(&lab, "", &["conform", "--log", "a.log", "--format", "sarif"]);
    let invocation = &ran.says("::error title=mcp-lab%3A incomplete::").json()["runs"][0]["invocations"][0];
    let notification = &invocation["toolExecutionNotifications"][0];
    assert_eq!((&invocation["executionSuccessful"], &notification["level"]), (&json!(false), &json!("error")));
    assert!(notification["message"]["text"].as_str().unwrap().contains("too thin"));
}

#[cfg(unix)]
#[test]
fn a_live_servers_finding_is_in_the_best_file_there_is() {
    let lab = Lab::new();
    let (binary, folder) = (crate::support::BINARY, "app");
    let script = format!("echo ready; exec '{binary}' serve");
    lab.write("app/server.sh", &script);
    lab.write(
        "app/mcp.json",
        format!("{{\"mcpServers\": {{\n\"noisy\": {}}}}}", json!({"command": "sh", "args": ["-c", script]})),
    );
    let place_with = |flags: &[&str]| {
        let only = ["conform", "--only", "stdio/stdout-only-messages", "--revision", "2026-07-28", "--timeout", "120"];
        let sarif = in_actions(&lab, folder, &[&only[..], &["--format", "sarif"], flags].concat()).exits(1).json();
        let (uri, line) = place(&results(&sarif)[0]);
        (uri.to_owned(), line as usize)
    };
    assert_eq!(place_with(&["--transcript", "a.log", "--", "sh", "server.sh"]), ("app/server.sh".into(), 1));
    assert_eq!(place_with(&["--server", "noisy"]), ("app/mcp.json".into(), 2));

    let earlier_lines = lab.read_lines("app/a.log").len();
    let (uri, line) = place_with(&["--transcript", "a.log", "--", "sh", "-c", &script]);
    assert_eq!((&*uri, &lab.read_lines("app/a.log")[line - 1]["text"]), ("app/a.log", &json!("ready")));
    assert!(line > earlier_lines);

    assert_eq!(place_with(&["--", "sh", "-c", &script]).0, "mcp-server");
    lab.write(".github/workflows/check.yml", "");
    assert_eq!(place_with(&["--", "sh", "-c", &script]).0, ".github/workflows/check.yml");
}

#[test]
fn a_command_without_the_format_says_so() {
    let lab = Lab::new();
    lab.run(&["fuzz", "--out", "a.sarif"]).exits(2).says("writes no .sarif file");
    lab.run(&["conform", "--out", "a.har"]).exits(2).says("writes no .har file");
}
