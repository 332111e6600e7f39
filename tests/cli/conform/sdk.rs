//! Naming the SDK and folding its findings, on a desk that has been taught an SDK's habits.

use serde_json::{Value, json};

use super::conform;
use super::desk::{self, Answer, Asked};
use crate::support::Lab;

const CONCISE: &str = "jsonrpc/error-message-concise";

/// A validator's report on one member of the params, over many lines.
fn validators_report(member: &str) -> String {
    serde_json::to_string_pretty(&json!([{"code": "invalid_type", "path": ["params", member]}])).unwrap()
}

/// The habits of the TypeScript SDK 1 that its low-level API has too.
fn low_level(asked: &Asked, answer: &mut Answer) {
    let params = &asked.message["params"];
    let code = answer.message_with("error").map(|message| message["error"]["code"].clone());
    if code == Some(json!(-32601)) {
        *answer = asked.error(-32601, "Method not found");
    } else if code.is_some() && asked.is("tools/call") && params["name"].is_null() {
        *answer = asked.error(-32603, &validators_report("name"));
    } else if code.is_some() && asked.is("tools/list") {
        *answer = asked.result(json!({"tools": []}));
    }
    if let Some(message) = answer.message_with("result") {
        *message = json!({"result": message["result"], "jsonrpc": "2.0", "id": message["id"]});
    }
}

fn high_level(asked: &Asked, answer: &mut Answer) {
    if let Some(name) = asked.message["params"]["name"].as_str().filter(|name| *name != "look")
        && asked.is("tools/call")
        && answer.status == 200
    {
        *answer = tool_error(asked, &format!("MCP error -32602: Tool {name} not found"));
    }
    low_level(asked, answer);
}

/// The SDK's README has no check of the origin.
fn with_a_failure(asked: &Asked, answer: &mut Answer) {
    if answer.status == 403 && asked.verb == "POST" {
        *answer = asked.result(json!({"tools": []}));
    }
    high_level(asked, answer);
}

fn tool_error(asked: &Asked, text: &str) -> Answer {
    asked.result(json!({"content": [{"type": "text", "text": text}], "isError": true}))
}

fn check<'a>(report: &'a Value, id: &str) -> &'a Value {
    report["checks"].as_array().unwrap().iter().find(|check| check["id"] == id).unwrap()
}

fn from_sdk(report: &Value) -> Vec<&str> {
    let checks = report["checks"].as_array().unwrap().iter().filter(|check| check["from_sdk"] == true);
    let mut ids: Vec<_> = checks.map(|check| check["id"].as_str().unwrap()).collect();
    ids.sort_unstable();
    ids
}

#[test]
fn an_sdk_is_named_by_its_habits_in_a_run_and_in_its_log() {
    let (lab, url) = (Lab::new(), desk::start(high_level));
    for report in [conform(&lab, &[&url, "--transcript", "a.log"]), conform(&lab, &["--log", "a.log"])] {
        assert_eq!(report["sdk"], json!({"name": "TypeScript SDK", "version": "1"}));
        let expected = [CONCISE, "jsonrpc/invalid-params", "pagination/invalid-cursor", "tools/unknown-tool-error"];
        assert_eq!(from_sdk(&report), expected);
        assert_eq!(report["summary"]["warned"], expected.len());
    }
}

#[test]
fn our_own_server_and_a_hand_written_one_get_no_sdk() {
    for report in [conform(&Lab::new(), &["--server", "builtin"]), desk::check(|_, _| {})] {
        assert_eq!((report.get("sdk"), from_sdk(&report)), (Some(&Value::Null), vec![]));
    }
}

#[test]
fn a_name_and_one_habit_are_not_enough() {
    let report = desk::check(|asked, answer| {
        if let Some(message) = answer.message_with("result").filter(|_| asked.is("initialize")) {
            message["result"]["serverInfo"]["name"] = "@modelcontextprotocol/sdk".into();
        }
        if asked.is("tools/call") && asked.message["params"]["name"].is_null() {
            *answer = asked.error(-32603, &validators_report("name"));
        }
    });
    assert_eq!((&report["sdk"], from_sdk(&report)), (&Value::Null, vec![]));
    assert_eq!(check(&report, CONCISE)["status"], "warn");
}

#[test]
fn the_habits_of_two_sdks_name_neither() {
    let report = desk::check(|asked, answer| {
        high_level(asked, answer);
        if asked.runs_tool() {
            *answer = tool_error(asked, "failed to deserialize parameters: missing field `room`");
        }
    });
    assert_eq!((&report["sdk"], from_sdk(&report)), (&Value::Null, vec![]));
}

#[test]
fn fastmcp_is_told_from_the_sdk_under_it_and_one_of_its_habits_names_neither() {
    let sdk_with = |habits: usize| {
        let report = desk::check(move |asked, answer| {
            let is_unknown_tool = asked.is("tools/call") && asked.message["params"]["name"] == "mcp-lab-absent";
            if is_unknown_tool && habits >= 1 {
                *answer = tool_error(asked, "Unknown tool: 'mcp-lab-absent'");
            } else if let Some(message) = answer.message_with("error") {
                message["error"] = json!({"code": -32602, "message": "Invalid request parameters", "data": ""});
            } else if let Some(message) = answer.message_with("result") {
                if asked.is("initialize") {
                    message["result"]["capabilities"]["experimental"] = json!({});
                } else if asked.is("tools/list") && habits >= 2 {
                    message["result"]["tools"][0]["_meta"] = json!({"fastmcp": {"tags": []}});
                }
            }
        });
        report["sdk"].clone()
    };
    assert_eq!(sdk_with(0), json!({"name": "Python SDK", "version": "1"}));
    assert_eq!(sdk_with(1), Value::Null);
    assert_eq!(sdk_with(2), json!({"name": "FastMCP", "version": "3"}));
}

#[test]
fn on_a_low_level_api_the_handlers_are_the_authors() {
    let report = desk::check(|asked, answer| {
        if asked.is("tools/call") && asked.message["params"]["name"] == "mcp-lab-absent" {
            *answer = tool_error(asked, "We have no such tool.");
        }
        low_level(asked, answer);
    });
    assert_eq!(from_sdk(&report), [CONCISE, "jsonrpc/invalid-params"]);
    for id in ["pagination/invalid-cursor", "tools/unknown-tool-error"] {
        assert_eq!(check(&report, id)["status"], "warn");
    }
}

#[test]
fn an_authors_fault_leads_even_if_the_sdk_has_one_in_the_same_words() {
    let url = desk::start(|asked, answer| {
        high_level(asked, answer);
        if asked.is("tools/call") && asked.message["params"]["name"] == "LOOK" {
            let lines = validators_report("name").lines().count();
            *answer = asked.error(-32602, &vec!["The shelf fell."; lines].join("\n"));
        }
    });
    let lab = Lab::new();
    let report = conform(&lab, &[&url, "--transcript", "a.log"]);
    let mixed = check(&report, CONCISE);
    let faults = mixed["faults"].as_array().unwrap();
    assert_eq!(faults[0]["message"], faults[1]["message"]);
    assert_eq!([&mixed["from_sdk"], &faults[0]["from_sdk"], &faults[1]["from_sdk"]], [false, false, true]);

    lab.run(&["conform", "--log", "a.log", "--verbose"]).prints("lines (from the SDK)");
    let text = lab.run(&["conform", "--log", "a.log"]).stdout;
    let (own, block) = text.split_once("From TypeScript SDK 1").unwrap();
    assert!(own.starts_with(&format!("warn[{CONCISE}]")) && own.contains("The shelf fell."), "{text}");
    assert!(!block.contains(CONCISE), "{text}");
}

#[test]
fn the_sdks_findings_fold_but_still_fail_the_run() {
    let (lab, url) = (Lab::new(), desk::start(with_a_failure));
    lab.run(&["conform", &url, "--timeout", "120", "--transcript", "a.log"]).exits(1);
    let report = |args: &[&str]| lab.run(&[&["conform", "--log", "a.log"], args].concat()).exits(1);

    let text = report(&[]).prints("\n  fail[http/origin-403]: ").prints("(mended in TypeScript SDK 2.").stdout;
    assert!(text.starts_with("From TypeScript SDK 1: 5 findings") && !text.contains("server<"), "{text}");
    report(&["--verbose"]).prints("\nfail[http/origin-403]: ").prints("server<");

    let markdown = report(&["--format", "markdown"]).prints("## fail: From TypeScript SDK 1").stdout;
    assert!(!markdown.contains("server<"), "{markdown}");
    report(&["--format", "markdown", "--verbose"]).prints("## fail: `http/origin-403`");
    report(&["--format", "html"]).prints("From TypeScript SDK 1").prints("Mended in");
    report(&["--format", "junit"]).prints(r#"failures="1""#).prints("was served (from TypeScript SDK 1, mended in 2.");
}

#[test]
fn a_known_finding_of_the_sdks_stays_in_the_block() {
    let (lab, url) = (Lab::new(), desk::start(with_a_failure));
    let ran = lab.run(&["conform", &url, "--timeout", "120", "--write-baseline", "known.yaml"]);
    ran.exits(0).prints("\n  known (mended in TypeScript SDK 2.");
}

#[test]
fn a_fault_with_another_answer_than_the_sdks_is_the_authors() {
    let report = desk::check(|asked, answer| {
        high_level(asked, answer);
        if asked.is("tools/list") && !asked.message["params"]["cursor"].is_null() {
            *answer = asked.error(-32603, "No");
        }
    });
    let cursor = check(&report, "pagination/invalid-cursor");
    assert_eq!((&cursor["status"], &cursor["from_sdk"]), (&json!("warn"), &json!(false)));
}
