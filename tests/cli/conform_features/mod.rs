//! `conform` on what servers offer: how deep it looks, and what it leaves alone.

mod interop;
mod shop;

use serde_json::{Value, json};
use wiremock::MockServer;

use self::shop::{Shop, tool};
use crate::support::Lab;

const AREAS: [&str; 13] = [
    "tools",
    "content",
    "resources",
    "prompts",
    "completion",
    "logging",
    "pagination",
    "caching",
    "progress",
    "subscriptions",
    "mrtr",
    "elicitation",
    "sampling",
];

/// The JSON report for these arguments, with a timeout that a busy machine does not meet.
fn conform(lab: &Lab, args: &[&str]) -> Value {
    lab.run(&[&["conform", "--format", "json", "--timeout", "120"], args].concat()).json()
}

/// The rules about features that got one of these statuses.
fn rules<'a>(report: &'a Value, statuses: &[&str]) -> Vec<&'a str> {
    let checks = report["checks"].as_array().unwrap().iter();
    let ids = checks
        .filter(|check| statuses.contains(&check["status"].as_str().unwrap()))
        .map(|check| check["id"].as_str().unwrap());
    let mut ids: Vec<_> = ids.filter(|id| AREAS.contains(&id.split('/').next().unwrap())).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

fn findings(report: &Value) -> Vec<&str> {
    rules(report, &["fail", "warn"])
}

#[track_caller]
fn assert_passed(report: &Value, expected: &[&str]) {
    let passed = rules(report, &["pass"]);
    assert_eq!(expected.iter().filter(|id| !passed.contains(id)).collect::<Vec<_>>(), [&""; 0]);
}

#[tokio::test]
async fn only_tools_that_are_read_only_in_every_listing_and_spelling_are_called() {
    let annotated =
        |name, annotations| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": annotations});
    let tools = vec![
        tool("twice", json!({})),
        tool("read", json!({})),
        tool("look", json!({})),
        annotated("erase", json!({"readOnlyHint": false})),
        annotated("browse", json!({"readOnlyHint": true, "openWorldHint": true})),
        annotated("claims", json!({"readOnlyHint": "true"})),
        annotated("READ", json!({})),
        annotated("twice", json!({})),
    ];
    let shop = Shop { tools, ..Shop::default() };
    let (_, called) = shop.clone().check(&[]).await;
    let mut names: Vec<_> = called.iter().filter_map(|params| params["name"].as_str()).map(str::to_lowercase).collect();
    names.retain(|name| !name.starts_with("mcp-lab"));
    names.dedup();
    assert_eq!(names, ["look"]);
    assert_eq!(shop.check(&["--no-calls"]).await.1, [Value::Null; 0]);
}

#[tokio::test]
async fn a_remote_reference_is_not_fetched_and_the_rest_of_its_schema_is_judged() {
    let elsewhere = MockServer::start().await;
    let properties = json!({"far": {"$ref": format!("{}/far.json", elsewhere.uri())}, "total": {"type": "integer"}});
    let mut counter = tool("count", properties.clone());
    counter["outputSchema"] = json!({"type": "object", "properties": properties});
    let call = |_: &Value| {
        Ok(json!({"content": [{"type": "text", "text": r#"{"total":"3"}"#}], "structuredContent": {"total": "3"}}))
    };
    let (report, _) = Shop { tools: vec![counter], call, ..Shop::default() }.check(&[]).await;
    assert_eq!(findings(&report), ["tools/structured-matches-schema"]);
    assert_eq!(elsewhere.received_requests().await.unwrap().len(), 0);
}

#[tokio::test]
async fn a_fault_on_the_last_page_of_a_long_list_is_found() {
    let mut tools: Vec<_> =
        (0..30).map(|number| json!({"name": format!("t{number}"), "inputSchema": {"type": "object"}})).collect();
    tools[29]["inputSchema"]["required"] = "name".into();
    let (report, _) = Shop { tools, ..Shop::default() }.check(&[]).await;
    assert_eq!(findings(&report), ["tools/input-schema-valid"]);
    assert_passed(
        &report,
        &["pagination/ends", "pagination/invalid-cursor", "tools/list-connection-independent", "tools/list-order"],
    );
}

#[tokio::test]
async fn a_list_with_no_end_is_reported_and_left() {
    let (report, _) = Shop { is_endless: true, ..Shop::default() }.check(&[]).await;
    assert_eq!(findings(&report), ["pagination/ends"]);
}

#[tokio::test]
async fn a_server_that_asks_for_input_properly_is_tried_every_way_and_not_accused() {
    let tools = vec![tool("greet", json!({})), tool("wave", json!({}))];
    let (report, _) = Shop { tools, call: shop::ask_for_a_name, ..Shop::default() }.check(&[]).await;
    assert_eq!(findings(&report), [""; 0]);
    assert_passed(
        &report,
        &[
            "elicitation/answer-validated",
            "elicitation/refusal-handled",
            "mrtr/declared-capability-only",
            "mrtr/extra-responses-ignored",
            "mrtr/invalid-responses-error",
            "mrtr/missing-response-asked-again",
            "mrtr/state-bound-to-request",
        ],
    );
}

#[tokio::test]
async fn a_server_that_takes_any_answer_from_any_client_is_found_out() {
    let call = |params: &Value| match params.get("inputResponses") {
        None => Ok(shop::form_for_a_name(None)),
        Some(answers) => {
            Ok(json!({"content": [{"type": "text", "text": format!("Hello {}", answers["who"]["content"]["name"])}]}))
        }
    };
    let (report, _) = Shop { tools: vec![tool("greet", json!({}))], call, ..Shop::default() }.check(&[]).await;
    assert_eq!(
        findings(&report),
        ["elicitation/answer-validated", "mrtr/declared-capability-only", "mrtr/invalid-responses-error"]
    );
}
