//! `conform`'s flags around the verdict: logs, baselines, formats and the rule reference.

use serde_json::{Value, json};

use super::with_status;
use crate::support::Lab;

/// A log in the original Python program's form, in which the server answers a ping with `pong`.
fn ping_log(pong: &Value) -> String {
    let client = json!({"name": "c", "version": "1"});
    let messages = [
        json!({"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}}),
        json!({"id": 1, "result": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": client}}),
        json!({"method": "notifications/initialized"}),
        json!({"id": 2, "method": "ping"}),
        json!({"id": 2, "result": pong}),
    ];
    let line = |mut message: Value| {
        let direction = if message.get("method").is_some() { "CLIENT_TO_SERVER" } else { "SERVER_TO_CLIENT" };
        message["jsonrpc"] = "2.0".into();
        format!(
            "{}\n",
            json!({"timestamp": "2026-12-25T08:00:00.123456+00:00", "direction": direction, "message": message})
        )
    };
    messages.map(line).concat()
}

#[test]
fn a_failure_shows_its_lines_and_a_command_that_repeats_it() {
    let lab = Lab::new();
    lab.write("a.log", ping_log(&json!({"pong": true})));
    let ran =
        lab.run(&["conform", "--log", "a.log"]).exits(1).prints("fail[ping/empty-result]").prints("server< [line 5]");
    let command = ran.stdout.lines().find_map(|line| line.trim().strip_prefix("repeat:")).unwrap();
    let words: Vec<_> = command.split_whitespace().skip(1).chain(["--format", "json"]).collect();
    let report = lab.run(&words).exits(1).json();
    assert_eq!(
        (report["checks"].as_array().unwrap().len(), with_status(&report, &["fail"])),
        (1, vec!["ping/empty-result"])
    );
}

#[test]
fn a_log_is_judged_on_the_clients_side_too() {
    let lab = Lab::new();
    lab.write(
        "a.log",
        ping_log(&json!({}))
            .replace(r#""method":"ping""#, r#""method":"tools/list""#)
            .replace(r#""result":{}"#, r#""result":{"tools":[]}"#),
    );
    let report = lab.run(&["conform", "--log", "a.log", "--format", "json"]).exits(1).json();
    assert_eq!(with_status(&report, &["fail"]), ["capabilities/client-uses-declared"]);
}

#[test]
fn our_own_client_breaks_no_rule() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    for revision in ["2025-03-26", "2025-11-25", "2026-07-28"] {
        for target in [&[][..], &[url.as_str()]] {
            lab.run(
                &[&["call", "--revision", revision, "--transcript", "a.log"], target, &["list_rooms", "--yes"]]
                    .concat(),
            )
            .exits(0);
        }
    }
    let report = lab.run(&["conform", "--log", "a.log", "--format", "json"]).exits(0).json();
    assert_eq!(with_status(&report, &["warn"]), [""; 0]);
    assert!(with_status(&report, &["pass"]).contains(&"http/client-name-header"));
}

#[test]
fn a_baseline_excuses_a_failure_until_it_is_mended() {
    let lab = Lab::new();
    lab.write("a.log", ping_log(&json!({"pong": true})));
    lab.run(&["conform", "--log", "a.log", "--baseline", "known.yaml"]).exits(2).says("--write-baseline");
    lab.run(&["conform", "--log", "a.log", "--write-baseline", "known.yaml"]).exits(0);
    lab.run(&["conform", "--log", "a.log", "--baseline", "known.yaml"]).exits(0).prints("known[ping/empty-result]");

    lab.write("a.log", ping_log(&json!({})));
    lab.run(&["conform", "--log", "a.log", "--baseline", "known.yaml"]).exits(1).prints("ping/empty-result now passes");
    lab.run(&["conform", "--log", "a.log", "--write-baseline", "known.yaml"]).exits(0);
    assert!(lab.read("known.yaml").ends_with("known: []\n"));
}

#[test]
fn a_baseline_does_not_excuse_the_same_fault_in_another_tool() {
    let lab = Lab::new();
    let judge = |tools: &[&str], option| {
        let call = |(id, name): (usize, &&str)| {
            let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name}});
            let response = json!({"jsonrpc": "2.0", "id": id, "result": {"content": [{"type": name}]}});
            format!("{request}\n{response}\n")
        };
        lab.write("a.log", tools.iter().enumerate().map(call).collect::<String>());
        lab.run(&["conform", "--log", "a.log", "--revision", "2025-11-25", "--only", "content", option, "known.yaml"])
    };
    judge(&["old"], "--write-baseline").exits(0);
    judge(&["old"], "--baseline").exits(0);
    let ran = judge(&["old", "new"], "--baseline").exits(1);
    ran.prints(r#"fail[content/block-shape]: `tools/call` of "new""#).prints("/specification/2025-11-25/");
}

#[test]
fn a_report_can_go_to_a_file_and_its_verdict_to_stderr() {
    let lab = Lab::new();
    lab.write("a.log", ping_log(&json!({"pong": true})));
    for (format, start) in [("text", "fail["), ("junit", "<?xml"), ("markdown", "# MCP"), ("html", "<!doctype html>")] {
        let ran = lab
            .run(&["conform", "--log", "a.log", "--format", format, "--out", "out/report"])
            .exits(1)
            .says("Failed: 1 failure");
        assert_eq!(ran.stdout, "");
        assert!(lab.read("out/report").starts_with(start), "{format}");
    }
}

#[test]
fn what_cannot_be_checked_is_not_a_pass() {
    let lab = Lab::new();
    lab.write("empty.log", "");
    lab.write("a.log", ping_log(&json!({})));
    lab.run(&["conform", "--log", "empty.log"]).exits(2).says("holds no message");
    lab.run(&["conform", "--log", "a.log", "--only", "tools"]).exits(2).prints("Nothing was checked");
    lab.run(&["conform", "--only", "notification-202"]).exits(2).says("did you mean `http/notification-202`?");
    lab.run(&["conform", "--revision", "2025"]).exits(2).says("2026-07-28, or all");
    lab.run(&["conform", "a.log"]).exits(2).says("put its command after `--`");
}

#[test]
fn the_rules_are_listed_and_explained() {
    let lab = Lab::new();
    let listed = lab.run(&["conform", "--list", "--format", "json"]).exits(0).json();
    let of_specification = listed["rules"].as_array().unwrap().iter().filter(|rule| rule["level"] != "ADVICE");
    assert_eq!(of_specification.count(), 458);
    lab.run(&["conform", "--explain", "http/notification-202"])
        .exits(0)
        .prints("https://modelcontextprotocol.io/specification/");
}

#[test]
fn no_credential_reaches_a_report() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    let url = format!("{url}?api_key=s3cret-in-url");
    let args = ["conform", &url, "--header", "X-Api-Key: s3cret", "--header", "Origin: https://example.com"];
    let ran = lab.run(&[&args[..], &["--format", "json", "--transcript", "a.log"]].concat());
    let everything = ran.stdout + &ran.stderr + &lab.read("a.log");
    assert!(everything.contains("[REDACTED]") && !everything.contains("s3cret"), "{everything}");
}
