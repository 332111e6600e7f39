//! `diff` with a running server, and masks on evidence.

use super::desk::Desk;
use super::*;

const OTHER_OWNER: &str = "16fd2706-8baf-433b-82eb-8c7fada847da";
const SCRIPT: &str = "
steps:
  - {call: get_ticket, arguments: {ticket_id: 90, page: 1}}
  - {call: escalar, capture: {id: '$.result.content[0].text.id'}}
  - {call: get_ticket, arguments: {ticket_id: '${id}', page: 1}}
";

fn against(lab: &Lab, desk: &Desk, line: &str) -> Ran {
    run_words(lab, &line.replace("URL", &desk.url))
}

/// Writes `calls.ndjson`, and the snapshot of `a.yaml`.
fn record_calls(lab: &Lab, desk: &Desk) {
    lab.write("a.yaml", SCRIPT);
    against(lab, desk, "conform URL --session a.yaml --allow-writes").exits(0);
    desk.state().next_id = 1;
    against(lab, desk, "conform URL --session a.yaml --allow-writes --transcript calls.ndjson").exits(0);
    desk.state().called.clear();
}

#[tokio::test]
async fn one_command_writes_a_contract_and_another_holds_the_server_to_it() {
    let (lab, desk) = (Lab::new(), Desk::open().await);
    against(&lab, &desk, "diff contract URL").exits(2).says("add --update");
    against(&lab, &desk, "diff contract URL --update").exits(0).says("2 tools, 1 prompt, 4 revisions");
    let written = lab.read("contract");
    against(&lab, &desk, "diff contract URL").exits(0).prints("0 breaking, 0 additive, in 2 tools, 1 prompt");
    against(&lab, &desk, "diff contract URL --update").exits(0).says("up to date");
    assert_eq!(lab.read("contract"), written);

    {
        let mut state = desk.state();
        (state.limit, state.prompts) = (json!({"type": "integer", "maximum": 50}), json!([]));
        state.oldest_revision = "2025-03-26";
    }
    let report = against(&lab, &desk, "diff contract URL --format json").exits(1).json();
    let breaking = report["breaking"].as_array().unwrap();
    let names: Vec<_> = breaking.iter().map(|change| change["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["escalar", "get_ticket", "triage", "2024-11-05"]);
    assert!(breaking[0]["example"]["arguments"]["limit"].as_i64() > Some(50), "{report}");
    against(&lab, &desk, "diff URL contract").exits(0).prints("prompt triage: added");

    let mut in_ci = lab.command(&["diff", "contract", &desk.url, "--out", "report.sarif"]);
    in_ci.env("GITHUB_ACTIONS", "true");
    run(in_ci, "").exits(1).says("::error ").says("file=contract,line=");
    let sarif: Value = serde_json::from_str(&lab.read("report.sarif")).unwrap();
    assert_eq!(sarif["runs"][0]["results"][0]["ruleId"], "diff/breaking-change");

    against(&lab, &desk, "diff contract URL --update").exits(0).prints("prompt triage: removed");
    against(&lab, &desk, "diff contract URL").exits(0);
    assert_eq!(desk.state().called, [""; 0]);
}

#[tokio::test]
async fn two_running_servers_are_compared() {
    let (lab, old, new) = (Lab::new(), Desk::open().await, Desk::open().await);
    lab.run(&["diff", &old.url, &new.url]).exits(0);
    new.state().prompts = json!([{"name": "triage", "arguments": [{"name": "team", "required": true}]}]);
    lab.run(&["diff", &old.url, &new.url]).exits(1).prints("argument `team` was added, and is required");
}

#[tokio::test]
async fn recorded_calls_are_sent_again_and_writes_only_with_permission() {
    let (lab, desk) = (Lab::new(), Desk::open().await);
    record_calls(&lab, &desk);
    against(&lab, &desk, "diff calls.ndjson URL").exits(0).prints("(escalar); --allow-writes sends them");
    assert_eq!(desk.state().called, ["get_ticket"]);
    against(&lab, &desk, "diff calls.ndjson URL --update").exits(2).says("would lose the calls");
    against(&lab, &desk, "diff calls.ndjson URL --allow-writes").exits(0).prints("0 changed, 3 the same.");

    desk.state().owner = OTHER_OWNER;
    let hint = "add: --mask '$.result.content[*].text.owner'";
    against(&lab, &desk, "diff calls.ndjson URL --allow-writes").exits(1).prints("2 changed").prints(hint);
    against(&lab, &desk, "diff calls.ndjson URL --allow-writes --mask $.result.content[*].text.owner").exits(0);
}

#[tokio::test]
async fn a_call_that_holds_a_secret_is_not_sent_and_is_no_pass() {
    let (lab, desk) = (Lab::new(), Desk::open().await);
    against(&lab, &desk, "call URL get_ticket api_key=Zq81xKv4Tn7wHw62pLd9Rc3m --transcript old").exits(0);
    against(&lab, &desk, "diff old URL").exits(2).says("holds a hidden value");
    assert_eq!(desk.state().called, ["get_ticket"]);
}

#[tokio::test]
async fn no_write_is_sent_with_an_id_that_was_not_carried() {
    let (lab, desk) = (Lab::new(), Desk::open().await);
    desk.state().id_name = "count";
    lab.write("a.yaml", "{snapshot: false, steps: [{call: escalar}, {call: escalar, arguments: {parent_id: 1}}]}");
    against(&lab, &desk, "conform URL --session a.yaml --allow-writes --transcript log").exits(0);
    for check in ["conform URL --session log", "diff log URL"] {
        desk.state().called.clear();
        against(&lab, &desk, &format!("{check} --allow-writes")).exits(1);
        assert_eq!(desk.state().called, ["escalar"]);
    }
}

#[tokio::test]
async fn a_call_that_now_hangs_is_a_finding() {
    let (lab, desk) = (Lab::new(), Desk::open().await);
    against(&lab, &desk, "call URL get_ticket --transcript old").exits(0);
    let recorded = lab.read("old");
    desk.state().hangs = true;
    against(&lab, &desk, "diff old URL --timeout 2").exits(1).prints("it was answered, and now is not");
    against(&lab, &desk, "diff old URL --timeout 2 --update").exits(1).says("left as it was");
    assert_eq!(lab.read("old"), recorded);
}

#[tokio::test]
async fn a_value_that_differs_from_call_to_call_needs_no_mask() {
    let (lab, desk) = (Lab::new(), Desk::open().await);
    desk.state().traces = true;
    record_calls(&lab, &desk);
    let checks = ["conform URL --session a.yaml", "conform URL --session calls.ndjson", "diff calls.ndjson URL"];
    for check in checks {
        against(&lab, &desk, &format!("{check} --allow-writes")).exits(0);
    }
    desk.state().owner = OTHER_OWNER;
    for check in checks {
        against(&lab, &desk, &format!("{check} --allow-writes")).exits(1).prints("$.result.content[*].text.owner");
    }
}

#[tokio::test]
async fn the_mask_that_is_printed_settles_a_step() {
    let (lab, desk) = (Lab::new(), Desk::open().await);
    record_calls(&lab, &desk);
    desk.state().owner = OTHER_OWNER;
    let masks = "masks: ['$.result.content[*].text.owner']";
    against(&lab, &desk, "conform URL --session a.yaml --allow-writes").exits(1).prints(masks);
    lab.write("a.yaml", format!("{masks}{SCRIPT}"));
    against(&lab, &desk, "conform URL --session a.yaml --allow-writes").exits(0);

    run_words(&lab, "script calls.ndjson --out b.yaml --mask $..owner").exits(0);
    against(&lab, &desk, "conform URL --session b.yaml --allow-writes").exits(0);
}

#[tokio::test]
async fn a_new_step_leaves_the_rest_of_a_snapshot_as_it_was() {
    let (lab, desk) = (Lab::new(), Desk::open().await);
    let ticket = json!({"checked": "<timestamp:4>", "id": "<id:3>", "owner": "<uuid:7>", "page": 1});
    let answer = |text: Value| json!({"result": {"content": [{"text": text, "type": "text"}]}});
    let steps = json!({"escalar": answer(json!({"id": "<id:3>"})), "get_ticket (2)": answer(ticket)});
    lab.write("a.snap.json", json!({"version": 1, "steps": steps}).to_string());
    lab.write("a.yaml", format!("{SCRIPT}  - {{call: get_ticket, arguments: {{ticket_id: '${{id}}', page: 2}}}}\n"));
    against(&lab, &desk, "conform URL --session a.yaml --allow-writes").exits(0);

    let written: Value = serde_json::from_str(&lab.read("a.snap.json")).unwrap();
    assert_eq!(written["steps"]["get_ticket (2)"], steps["get_ticket (2)"]);
    let added = &written["steps"]["get_ticket (3)"]["result"]["content"][0]["text"];
    assert_eq!((&added["id"], &added["owner"]), (&json!("<id:3>"), &json!("<uuid:7>")));
    against(&lab, &desk, "conform URL --session a.yaml --allow-writes").exits(0);
}
