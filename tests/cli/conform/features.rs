//! `conform` on what servers offer: how deep it looks, and what it leaves alone.

use serde_json::{Value, json};
use wiremock::MockServer;

use super::shop::{self, Shop, tool};
use super::{assert_notes, assert_passed};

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

/// Those about features. The shop takes no care over the protocol.
fn findings(report: &Value) -> Vec<&str> {
    let mut ids = super::findings(report);
    ids.retain(|id| AREAS.contains(&id.split('/').next().unwrap()));
    ids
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
        annotated("search", json!({"readOnlyHint": true})),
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
    // The shop looks at no argument.
    assert_eq!(findings(&report), ["tools/invalid-arguments-refused", "tools/structured-matches-schema"]);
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

#[tokio::test]
async fn the_report_says_when_no_tool_could_be_called() {
    let tools = vec![json!({"name": "unmarked", "inputSchema": {"type": "object"}})];
    assert_notes(&Shop { tools, ..Shop::default() }.check(&[]).await.0, "no tool has `readOnlyHint: true`");
}

#[tokio::test]
async fn a_list_past_the_limit_is_cut_and_not_blamed() {
    let tools = (0..410).map(|number| json!({"name": format!("t{number}"), "inputSchema": {"type": "object"}}));
    let (report, _) = Shop { tools: tools.collect(), ..Shop::default() }.check(&["--only", "pagination"]).await;
    assert_eq!(findings(&report), [""; 0]);
    assert_notes(&report, "`tools/list` went on past the limit of 200 pages");
}

#[tokio::test]
async fn a_schema_that_explodes_is_left_out_and_named() {
    let link = |number: usize| json!({"$ref": format!("#/$defs/{number}")});
    let levels = (0..40).map(|number| (number.to_string(), json!({"anyOf": [link(number + 1), link(number + 1)]})));
    let levels: Value = levels.chain([("40".into(), json!(false))]).collect();
    let mut bomb = tool("bomb", json!({}));
    bomb["outputSchema"] = json!({"$ref": "#/$defs/0", "$defs": levels});
    let call = |_: &Value| Ok(json!({"content": [{"type": "text", "text": "1"}], "structuredContent": 1}));
    let (report, _) = Shop { tools: vec![bomb], call, ..Shop::default() }.check(&[]).await;
    assert_eq!(findings(&report), [""; 0]);
    assert_notes(&report, "\"bomb\" was not judged: the schema is past mcp-lab's limits");
}
