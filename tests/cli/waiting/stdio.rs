use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::*;
use crate::support::Running;

/// A server of both eras. Its tool `go` runs the shell command in `$1`, where `$n` counts the calls.
const SERVER: &str = r#"
answer() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":{$era$1}}"; }
give() { answer "\"content\":[],\"structuredContent\":$1"; }
refuse() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"error\":{\"code\":-32602,\"message\":\"$1\"}}"; }
tell() { echo "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/$1\",\"params\":{$tag$2}}"; }
update() { tell resources/updated "\"uri\":\"$1\""; }
can='"capabilities":{"tools":{},"resources":{"subscribe":true}}'
n=0
while IFS= read -r line; do
    id=${line#*\"id\":}; id=${id%%,*}
    case $line in
    *'"initialize"'*) answer "$can"',"protocolVersion":"2025-11-25","serverInfo":{"name":"a","version":"1"}';;
    *server/discover*) era='"resultType":"complete","ttlMs":0,"cacheScope":"public",'
        answer "$can"',"supportedVersions":["2026-07-28"]';;
    *resources/*subscribe*) answer '';;
    *resources/*list*) answer '"resources":[],"resourceTemplates":[]';;
    *subscriptions/listen*) tag="\"_meta\":{\"io.modelcontextprotocol/subscriptionId\":$id},"
        tell subscriptions/acknowledged '"notifications":{"resourceSubscriptions":["a:1"]}';;
    *tools/list*) answer '"tools":[{"name":"go","inputSchema":{"type":"object"}}]';;
    *tools/call*) n=$((n + 1)); eval "$1";;
    esac
done"#;

fn on_server<'a>(lab: &Lab, flags: &[&'a str], on_call: &'a str) -> Vec<&'a str> {
    lab.write("server.sh", SERVER);
    [flags, &["--allow-writes", "--", "sh", "server.sh", on_call]].concat()
}

fn session(steps: &str, on_call: &str) -> Ran {
    let lab = Lab::new();
    conform(&lab, steps, &on_server(&lab, &[ERAS[0]], on_call))
}

fn load(steps: &str, on_call: &str) -> Value {
    let lab = Lab::new();
    lab.write("a.yaml", format!("steps:{steps}"));
    let flags = ["load", "--session=a.yaml", "-c1", "--rate=1", "-d0.5", "--timeout=120", "--format=json"];
    lab.run(&on_server(&lab, &flags, on_call)).json()
}

fn calls_and_errors(report: &Value) -> Value {
    report["steps"].as_array().unwrap().iter().map(|step| json!([step["calls"], step["errors"]])).collect()
}

const THIRD_TIME_LUCKY: &str = r#"[ $n = 1 ] && refuse 'Not yet' || give "{\"n\":$n}""#;
const POLL: &str = "
  - call: go
    until: {$.result.structuredContent.n: {at_least: 3}}
    every: 10ms
    timeout: 5m
    capture: {last: $.result.structuredContent.n}
    expect: {$.result.structuredContent.n: 3}
  - call: go
    expect: {$.result.structuredContent.n: {not: '${last}', equals: 4}}";

#[test]
fn a_wait_passes_unless_the_server_exits() {
    session("\n  - call: go\n  - wait: 1ms", "give {}").exits(0).prints("2 passed");
    let steps = "\n  - call: go\n  - wait: 1h\n  - call: go\ncleanup:\n  - wait: 0";
    let ran = session(steps, "give {}; exit 3").exits(1);
    ran.prints("fail[a: wait 1h over stdio]: during the wait: the server exited with status 3")
        .prints("2 passed, 1 failed");
}

#[test]
fn ctrl_c_ends_every_kind_of_wait_and_the_clean_up_runs() {
    let polling = "{call: go, until: {$.result.done: true}, every: 1h, timeout: 2h, capture: {a: $.result.content}}";
    let awaiting = "{notification: notifications/message, timeout: 1h, capture: {a: $.params}}";
    for step in ["wait: 1h", polling, awaiting] {
        let lab = Lab::new();
        lab.write(
            "a.yaml",
            format!("steps:\n  - call: go\n  - {step}\ncleanup:\n  - {{call: go, arguments: {{undo: 1}}}}"),
        );
        let on_call = "give {}; touch called; case $line in *undo*) touch undone;; esac";
        let mut command = lab.command(&on_server(&lab, &["conform", "--session=a.yaml", ERAS[0]], on_call));
        let mut running = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        while !lab.path("called").exists() {
            assert!(running.0.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(50));
        }
        kill(Pid::from_raw(running.0.id().cast_signed()), Signal::SIGINT).unwrap();
        assert_eq!(running.0.wait().unwrap().code(), Some(130));
        assert!(lab.path("undone").exists(), "{step}");
    }
}

#[test]
fn until_passes_over_an_error_and_keeps_only_the_last_answer() {
    let lab = Lab::new();
    lab.write("a.yaml", format!("steps:{POLL}"));
    lab.run(&on_server(&lab, &["conform", "--session=a.yaml", ERAS[0]], THIRD_TIME_LUCKY)).exits(0);
    let snapshot: Value = serde_json::from_str(&lab.read("a.snap.json")).unwrap();
    assert!(snapshot["steps"]["go"]["result"].is_object(), "{snapshot}");
    conform(&lab, POLL, &[ERAS[0], "--", "sh", "server.sh", "touch called"]).exits(2).says("--allow-writes");
    assert!(!lab.path("called").exists());

    let gone = "\n  - {call: go, until: {$.error.code: -32602}, every: 10ms}";
    session(gone, "[ $n = 2 ] && refuse Gone || give {}").exits(0);
}

#[test]
fn an_until_that_never_holds_shows_the_last_answer_and_leaves_its_capture_to_the_clean_up() {
    let steps = "
  - call: go
    until: {$.result.structuredContent.state: done}
    timeout: 0
    capture: {state: $.result.structuredContent.state}
cleanup:
  - {call: go, arguments: {state: '${state}'}}";
    session(steps, r#"give '{"state":"busy"}'"#)
        .exits(1)
        .prints("`until` did not hold within 0s, after 1 try")
        .prints(r#"$.result.structuredContent.state: expected "done", got "busy""#)
        .prints("1 passed, 1 failed");
}

const TWO_UPDATES: &str = "
  - subscribe: a:1
  - call: go
  - {notification: notifications/resources/updated, where: {$.params.uri: 'a:1/y'}, timeout: 5m}
  - notification: notifications/resources/updated
    timeout: 0
    capture: {uri: $.params.uri}
    expect: {$.params: {equals: {uri: 'a:1/x'}}}";

#[test]
fn a_notification_counts_whenever_it_came_and_only_once() {
    let once_more = "\n  - {name: third, notification: notifications/resources/updated, timeout: 0}";
    for era in ERAS {
        for on_call in ["update a:1/x; update a:1/y; give {}", "give {}; update a:1/x; update a:1/y"] {
            let lab = Lab::new();
            let ran = conform(&lab, &[TWO_UPDATES, once_more].concat(), &on_server(&lab, &[era], on_call));
            let ran = ran.exits(1).prints("4 passed, 1 failed");
            ran.prints("notifications/resources/updated (2)").prints("earlier steps took 2");
        }
    }
}

#[test]
fn a_timeout_shows_what_came_in_place_of_the_notification() {
    let steps = "
  - call: go
  - {notification: notifications/resources/updated, where: {$.params.uri: 'a:1'}, timeout: 0}";
    session(steps, "update a:2; tell tools/list_changed; give {}")
        .exits(1)
        .prints("these came: notifications/resources/updated (1), notifications/tools/list_changed (1)")
        .prints(r#"$.params.uri: expected "a:1", got "a:2""#);
}

#[test]
fn a_subscription_that_the_server_leaves_out_fails() {
    let lab = Lab::new();
    conform(&lab, "\n  - subscribe: a:2", &on_server(&lab, &[ERAS[1]], ":")).exits(1).prints("did not agree to a:2");
}

#[test]
fn a_slow_answer_fails_its_step_and_skips_none() {
    let steps = "\n  - {call: go, within: 1ms}\n  - {call: go, within: 5m}";
    let ran = session(steps, "sleep 0.02; give {}").exits(1).prints("1 passed, 1 failed");
    ran.prints("the answer took ").prints("s, and should come within 1ms");
    let report = load(steps, "sleep 0.02; give {}");
    assert_eq!(
        (calls_and_errors(&report), &report["error_kinds"][0]["kind"]),
        (json!([[1, 1], [1, 0]]), &json!("too-slow"))
    );
}

#[test]
fn under_load_each_try_is_a_call_and_a_wait_is_none_unless_it_fails() {
    let report = load(&format!("\n  - wait: 1ms{POLL}"), THIRD_TIME_LUCKY);
    assert_eq!((calls_and_errors(&report), &report["calls"]), (json!([[0, 0], [3, 0], [1, 0]]), &json!(4)));
    let report = load(TWO_UPDATES, "give {}; update a:1/x; update a:1/y");
    assert_eq!(calls_and_errors(&report), json!([[1, 0], [1, 0], [0, 0], [0, 0]]));
    let report = load(TWO_UPDATES, "give {}; update a:1/y");
    assert_eq!(calls_and_errors(&report), json!([[1, 0], [1, 0], [0, 0], [1, 1]]));
}

#[test]
fn every_report_has_every_unmet_expectation_and_no_secret() {
    let steps = "
  - call: go
    capture: {id: $.result.structuredContent.id}
    expect:
      $.result.structuredContent.rooms[*].seats: {at_least: 5}
      $.result.structuredContent.password: {contains: tulip-Orbit-71, length: 3}
      $.result.structuredContent.password.hash: 1
      $.result.structuredContent.rooms: {contains: '${id}'}
      $.result.content: {length: 0}
  - {name: good, call: go}";
    let on_call = r#"give '{"rooms":[{"seats":9},{"seats":4}],"password":"maple-Comet-38"}'"#;
    let check = |report: &str| {
        let report = report.replace("&quot;", "\"").replace('\\', "");
        for part in [
            "`id` was not captured",
            "3 of 5 expectations are not met",
            r#"$.result.structuredContent.id: expected {"exists":true}, got nothing"#,
            r#"$.result.structuredContent.rooms[1].seats: expected {"at_least":5}, got 4"#,
            r#"$.result.structuredContent.password: expected {"length":3}, got "[REDACTED]""#,
            "$.result.structuredContent.password.hash: expected 1, got nothing",
        ] {
            assert!(report.contains(part), "no {part} in {report}");
        }
        assert!(!report.contains("tulip") && !report.contains("maple"), "{report}");
    };
    let lab = Lab::new();
    for format in ["--format=text", "--format=junit", "--format=markdown"] {
        check(&conform(&lab, steps, &on_server(&lab, &[ERAS[0], format], on_call)).exits(1).stdout);
    }
    check(&load(steps, on_call).to_string());
    let report = conform(&lab, steps, &on_server(&lab, &[ERAS[0], "--format=json"], on_call)).json();
    let seats = json!({"path": "$.result.structuredContent.rooms[1].seats", "expected": {"at_least": 5}, "actual": 4});
    assert_eq!((statuses(&report), &report["steps"][0]["differences"][1]), (vec!["fail", "skip"], &seats));
}

#[test]
fn the_wrong_outcome_is_shown() {
    for (fails, on_call, said) in [
        ("true", r#"give '{"n":7}'"#, r#"got {"content":[],"structuredContent":{"n":7}}"#),
        ("-32601", "refuse Wrong", "$.error.code: expected -32601, got -32602"),
        ("false", "refuse Wrong", r#"$.error: expected nothing, got {"code":-32602,"message":"Wrong"}"#),
    ] {
        session(&format!("\n  - {{call: go, fails: {fails}}}"), on_call).exits(1).prints(said);
    }
}

#[test]
fn fuzz_ends_a_script_with_a_wait_only_if_the_crash_came_after_the_answer() {
    for (on_call, waits) in [("give {}; read -r next; exit 3", true), ("exit 3", false)] {
        let lab = Lab::new();
        let flags = ["fuzz", "--tools=*", "--calls=2", "--seed=1", "--timeout=120", "--save=bugs", ERAS[0]];
        lab.run(&on_server(&lab, &flags, on_call)).exits(1);
        let script = lab.read("bugs/go-1.yaml");
        assert_eq!(script.ends_with("- wait: 1s\n"), waits, "{script}");
        lab.run(&on_server(&lab, &["conform", "--session=bugs", ERAS[0]], on_call)).exits(1).prints("status 3");
    }
}
