//! Which tools `conform` calls, and what it says of them.

use serde_json::{Value, json};

use super::shop::{Shop, ask_for_a_name, tool};
use super::{assert_notes, conform, findings, message_of};
use crate::support::{EVERY_TOOL_FLAGS, Lab};

fn annotated(name: &str, annotations: Value) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}, "annotations": annotations})
}

fn text(words: &str, is_error: bool) -> Value {
    json!({"content": [{"type": "text", "text": words}], "isError": is_error})
}

/// `look` works, `moan` refuses, `search` reaches outside and `erase` writes.
fn shop() -> Shop {
    let tools = vec![
        annotated("erase", json!({})),
        annotated("search", json!({"readOnlyHint": true})),
        tool("look", json!({})),
        tool("moan", json!({})),
    ];
    Shop { tools, call: |params| Ok(text("Closed today", params["name"] == "moan")), ..Shop::default() }
}

fn called(report: &Value) -> Vec<&str> {
    let tools = report["tools"].as_array().unwrap().iter();
    tools.filter(|tool| tool["calls"] != 0).map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn the_flags_decide_what_is_called_and_the_report_counts_it() {
    for (flags, expected) in [
        (&[][..], &["look", "moan"][..]),
        (&["--allow-writes"], &["look", "moan"]),
        (&["--tools", "*"], &["search", "look", "moan"]),
        (&["--tools", "er*", "!moan", "--allow-writes"], &["erase", "look"]),
        (&["--no-calls"], &[]),
    ] {
        let (report, arrived) = shop().check(flags).await;
        assert_eq!(called(&report), expected, "{flags:?}");
        for tool in report["tools"].as_array().unwrap() {
            let calls = arrived.iter().filter(|params| params["name"] == tool["name"]).count();
            assert_eq!((&tool["calls"], tool["not_called"].is_string()), (&json!(calls), calls == 0), "{tool}");
        }
    }
    assert_notes(&shop().check(&["--tools", "erase"]).await.0, "without --allow-writes");
}

#[tokio::test]
async fn every_format_says_what_ran_and_the_command_that_it_gives_reaches_the_rest() {
    let (lab, server) = (Lab::new(), shop().open().await);
    let url = format!("{}/mcp", server.uri());
    for format in ["text", "junit", "markdown", "html"] {
        let ran = lab.run(&["conform", &url, "--format", format]);
        let ran = ran.prints("4 tools listed, 2 called, 1 succeeded; never succeeded: moan").prints("--allow-writes");
        assert!(!ran.stderr.contains("arbitrary input"));
    }
    let command = conform(&lab, &[&url])["tools_command"].as_str().unwrap().replace(['\'', '"'], "");
    let ran = lab.run(&command.split(' ').skip(1).collect::<Vec<_>>()).prints("4 tools listed, 4 called, 3 succeeded");
    let ran = ran.says("1 tool not marked read-only will be called with arbitrary input").says(": erase");
    assert!(!ran.stdout.contains("to call the rest"));
}

#[tokio::test]
async fn a_tool_that_writes_is_left_out_of_the_cases_that_repeat_calls() {
    let (lab, server) = (Lab::new(), Shop { call: ask_for_a_name, ..shop() }.open().await);
    conform(&lab, &[&format!("{}/mcp", server.uri()), "--tools", "*", "--allow-writes", "--transcript", "a.log"]);
    let lines = lab.read_lines("a.log");
    let probes_of = |name: &str| {
        let is_call =
            |line: &&Value| line["message"]["params"]["name"].as_str().is_some_and(|it| it.eq_ignore_ascii_case(name));
        let mut probes: Vec<_> = lines.iter().filter(is_call).map(|line| line["probe"].as_str().unwrap()).collect();
        probes.dedup();
        probes
    };
    assert_eq!(probes_of("erase"), ["tool-calls"]);
    assert!(["overlapping-calls", "input-requests"].iter().all(|probe| probes_of("search").contains(probe)));
}

#[tokio::test]
async fn a_slip_in_the_flags_is_an_error_before_any_tool_is_called() {
    let (lab, server) = (Lab::new(), shop().open().await);
    let url = format!("{}/mcp", server.uri());
    lab.run(&["conform", &url, "--tools", "*", "!erse", "--allow-writes"]).exits(2).says("did you mean `erase`?");
    lab.run(&["conform", "--tools", "look", &url]).exits(2).says("put the server's URL before --tools");
    lab.run(&["conform", &url, "--tools", "look", "--session", "builtin"]).exits(2).says("add --probes");
    let requests = server.received_requests().await.unwrap();
    assert!(!requests.iter().any(|request| String::from_utf8_lossy(&request.body).contains("\"erase\"")));
}

#[tokio::test]
async fn an_unhandled_exception_is_one_finding_in_either_form() {
    let usual = shop().check(&[]).await.0;
    let in_a_result = Shop { call: |_| Ok(text("Cannot read properties of undefined (reading 'id')", true)), ..shop() };
    let as_an_error = Shop { call: |_| Err(-32603), ..shop() };
    for (shop, rule) in
        [(in_a_result, "interop/tool-exception-handled"), (as_an_error, "tools/execution-error-in-result")]
    {
        let report = shop.check(&[]).await.0;
        let new: Vec<_> = findings(&report).into_iter().filter(|id| !findings(&usual).contains(id)).collect();
        assert_eq!(new, [rule]);
        assert!(message_of(&report, rule).contains("look"));
    }
}

#[test]
fn a_session_and_its_log_say_what_they_called() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    lab.write("a.yaml", "snapshot: false\nsteps:\n  - call: list_rooms");
    let session = conform(&lab, &[&url, "--session", "a.yaml", "--transcript", "a.log"]);
    for (report, reason) in
        [(session, "no session calls it"), (conform(&lab, &["--log", "a.log"]), "the log has no call of it")]
    {
        assert_eq!(called(&report), ["list_rooms"]);
        assert!(
            report["tools"]
                .as_array()
                .unwrap()
                .iter()
                .all(|tool| tool["succeeded"] == 1 || tool["not_called"] == reason)
        );
        assert!(report["tools_command"].as_str().unwrap().starts_with(&format!("mcp-lab conform {EVERY_TOOL_FLAGS} ")));
    }
}

#[tokio::test]
async fn a_run_of_some_rules_says_that_it_left_the_calls_out() {
    let (report, arrived) = shop().check(&["--only", "ping", "--tools", "*", "--allow-writes"]).await;
    assert!(arrived.is_empty());
    assert_eq!(report["tools"][0]["not_called"], "--only leaves out the checks that call tools");
    assert!(report["tools_command"].as_str().unwrap().starts_with(&format!("mcp-lab conform {EVERY_TOOL_FLAGS} http")));
}

#[test]
fn the_built_in_scripts_call_no_excluded_tool() {
    let report = conform(&Lab::new(), &["--tools", "!list_rooms"]);
    let called = called(&report);
    assert!(called.contains(&"list_reservations") && !called.contains(&"list_rooms"), "{called:?}");
}

#[test]
fn our_server_draws_no_finding_when_its_tools_write() {
    let report = conform(&Lab::new(), &["--tools", "*", "--allow-writes"]);
    assert_eq!((findings(&report), &report["tools_command"]), (vec![], &Value::Null));
}
