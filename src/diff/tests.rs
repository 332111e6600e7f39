use serde_json::{Value, json};

use super::*;
use crate::transcript::turns::sketch;

const A: &str = "0b9f3c1e-6a52-4f0e-9d47-1c2b3a4d5e6f";
const B: &str = "7c1d2e3f-0a1b-4c2d-8e3f-4a5b6c7d8e9f";

/// A method, its params, and its response without an id. A null response is none.
type Exchange = (&'static str, Value, Value);

fn diff(old: &[Exchange], new: &[Exchange]) -> Diff {
    let [old, new] = [old, new].map(|exchanges| {
        let mut lines = String::new();
        for (id, (method, params, response)) in exchanges.iter().enumerate() {
            lines += &format!("> {}\n", json!({"id": id, "method": method, "params": params}));
            if let Some(members) = response.as_object() {
                lines +=
                    &format!("< {}\n", Value::from_iter(members.clone().into_iter().chain([("id".into(), id.into())])));
            }
        }
        sketch(&lines)
    });
    Diff::between(&Side::new(&old, &[], None), &Side::new(&new, &[], None), &[], HashSet::new())
}

fn changes(old: &[Exchange], new: &[Exchange]) -> Vec<String> {
    let Diff { breaking, additive, .. } = diff(old, new);
    let shown = |change: &ContractChange| {
        format!(
            "{} {} {}: {}",
            if change.is_breaking { "!" } else { "+" },
            change.part.noun(),
            change.name,
            change.change
        )
    };
    breaking.iter().chain(&additive).map(shown).collect()
}

fn call(tool: &str, arguments: Value, result: Value) -> Exchange {
    ("tools/call", json!({"name": tool, "arguments": arguments}), json!({"result": result}))
}

fn list(method: &'static str, result: Value) -> Exchange {
    (method, json!({}), json!({"result": result}))
}

fn opening(asked: &str, given: &str, capabilities: Value) -> Exchange {
    let result = json!({"protocolVersion": given, "capabilities": capabilities});
    ("initialize", json!({"protocolVersion": asked}), json!({"result": result}))
}

#[test]
fn fresh_ids_are_no_change_and_a_word_is() {
    let run = |id: &str, word: &str, extra| {
        let cancelled = json!({"text": format!("{id} {word}")});
        [
            call("create", json!({}), json!({"id": id})),
            call("cancel", json!({"id": id}), cancelled),
            list(extra, json!({})),
        ]
    };
    let old = run("RES-1", "cancelled", "a");
    let same = diff(&old, &run("RES-2", "cancelled", "b"));
    assert_eq!((same.has_findings(), same.answers.same, same.has_compared(Part::Tool)), (false, 2, false));
    assert_eq!((&*same.answers.only_in_old[0].call, &*same.answers.only_in_new[0].call), ("a", "b"));
    let changed = diff(&old, &run("RES-2", "removed", "a")).answers.changed;
    assert_eq!(changed[0].differences[0].path, "$.result.text");
}

#[test]
fn a_server_that_gives_back_the_recorded_id_for_another_is_caught() {
    let run = |made: u32, got: u32| {
        [
            call("create_issue", json!({}), json!({"id": made})),
            call("get_issue", json!({"issue_id": made}), json!({"id": got})),
        ]
    };
    assert!(!diff(&run(1, 1), &run(7, 7)).has_findings());
    assert!(diff(&run(1, 1), &run(7, 1)).has_findings());
}

#[test]
fn a_call_that_is_no_longer_answered_is_a_finding_unless_it_was_sent_again() {
    let answered = call("look", json!({}), json!({}));
    let silent = ("tools/call", answered.1.clone(), Value::Null);
    let old = std::slice::from_ref(&answered);
    assert!(diff(old, std::slice::from_ref(&silent)).answers.changed[0].no_answer.is_some());
    assert!(!diff(old, &[silent, answered.clone()]).has_findings());
}

#[test]
fn a_value_is_left_out_only_if_a_repeated_call_shows_it_to_vary() {
    let get = |trace: &str| call("get_task", json!({}), json!({"trace": trace}));
    let (other, fresh) = (A.replace('0', "1"), B.replace('0', "2"));
    assert!(diff(&[get(A)], &[get(B)]).has_findings());
    assert!(!diff(&[get(A), get(&other)], &[get(B), get(&fresh)]).has_findings());
    assert_eq!(diff(&[get(A)], &[get(B), get(&fresh)]).answers.varying, ["$.result.trace"]);
    assert!(diff(&[get(A)], &[get(B), get(B)]).has_findings());
    assert!(diff(&[get(A), get(A)], &[get(B), get(&fresh)]).has_findings());
}

#[test]
fn a_stored_value_that_is_now_made_up_on_each_call_is_a_finding() {
    let get = |key: &str, value: &str| call("get_task", json!({}), json!({key: value}));
    assert!(diff(&[get("owner", A)], &[get("owner", B), get("owner", &B.replace('0', "2"))]).has_findings());
    let now = ["1970-01-01T00:00:01Z", "1970-01-01T00:00:03Z"].map(|time| get("joined", time));
    assert!(diff(&[get("joined", "2020-03-01T09:10:11Z")], &now).has_findings());
}

#[test]
fn a_polled_state_is_still_compared() {
    let poll = |last| ["running", last].map(|state| call("get_job", json!({}), json!({"state": state})));
    assert!(diff(&poll("done"), &poll("failed")).has_findings());
}

#[test]
fn what_a_client_relied_on_in_a_tool_is_breaking() {
    let old = json!([{"name": "a"}, {"name": "b", "description": "x", "annotations": {"readOnlyHint": true}, "outputSchema": {}}]);
    let new = json!([{"name": "c"}, {"name": "b", "description": "y"}]);
    assert_eq!(
        changes(&[list("tools/list", json!({"tools": old}))], &[list("tools/list", json!({"tools": new}))]),
        [
            "! tool a: removed",
            "! tool b: it has lost its output schema",
            "! tool b: readOnlyHint is now false",
            r#"+ tool b: description was "x", is now "y""#,
            "+ tool c: added"
        ]
    );
}

#[test]
fn prompts_resources_and_templates_are_compared() {
    let offer = |arguments: Value, kind: &str, size: u32, templates: [&str; 2]| {
        let templates = templates.map(|template| json!({"uriTemplate": template}));
        [
            list("prompts/list", json!({"prompts": [{"name": "p", "arguments": arguments}]})),
            list("resources/list", json!({"resources": [{"uri": "a://b", "mimeType": kind, "size": size}]})),
            list("resources/templates/list", json!({"resourceTemplates": templates})),
        ]
    };
    let old = offer(json!([{"name": "a"}, {"name": "b"}]), "text/plain", 1, ["u://{id}", "s://{?q}"]);
    let new =
        offer(json!([{"name": "a", "required": true}, {"name": "c"}]), "text/csv", 2, ["u://{user}", "s://{?query}"]);
    assert_eq!(
        changes(&old, &new),
        [
            "! prompt p: argument `a` is now required",
            "! prompt p: argument `b` was removed",
            "! resource a://b: its type was text/plain, is now text/csv",
            "! template s://{?q}: removed",
            "+ prompt p: argument `c` was added",
            "+ template s://{?query}: added",
            r#"+ template u://{id}: uriTemplate was "u://{id}", is now "u://{user}""#
        ]
    );
}

#[test]
fn a_lost_revision_or_capability_is_breaking() {
    let both = json!({"tools": {"listChanged": true}, "prompts": {}, "experimental": {}});
    let prompts = list("prompts/list", json!({"prompts": [{"name": "p"}]}));
    let old = [opening("2024-11-05", "2024-11-05", both.clone()), opening("2025-06-18", "2025-06-18", both), prompts];
    let new = [opening("2024-11-05", "2025-06-18", json!({"tools": {"listChanged": false}, "logging": {}}))];
    assert_eq!(
        changes(&old, &new),
        [
            "! prompt p: removed",
            "! revision 2024-11-05: it is no longer spoken: it offers 2025-06-18 in its place",
            "! capability prompts: removed",
            "! capability tools.listChanged: removed",
            "+ capability logging: added"
        ]
    );
}

#[test]
fn a_server_that_never_declared_its_tools_has_not_lost_them() {
    let bare = opening("2025-06-18", "2025-06-18", json!({}));
    let old = [bare.clone(), list("tools/list", json!({"tools": [{"name": "a"}]}))];
    assert!(!diff(&old, &[bare]).has_findings());
}

#[test]
fn a_second_opening_that_is_refused_says_nothing_of_its_revision() {
    let envelope = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}});
    let discovered = ("server/discover", envelope, json!({"result": {"capabilities": {}}}));
    let spoken = opening("2025-11-25", "2025-11-25", json!({}));
    let refused = ("initialize", spoken.1.clone(), json!({"error": {"code": -32600, "message": "no"}}));
    let old = std::slice::from_ref(&spoken);
    assert!(!diff(old, &[discovered.clone(), refused.clone()]).has_findings());
    assert!(diff(old, &[refused, discovered]).has_findings());
}

#[test]
fn a_list_that_was_not_read_to_its_end_loses_nothing_and_one_that_fails_does() {
    let old = [list("tools/list", json!({"tools": [{"name": "a"}, {"name": "b"}]}))];
    let first_page = list("tools/list", json!({"tools": [{"name": "a"}], "nextCursor": "2"}));
    let partly = diff(&old, std::slice::from_ref(&first_page));
    assert!(!partly.has_findings() && partly.coverage.unchecked[0].contains("beyond the pages"));
    let second_page = ("tools/list", json!({"cursor": "2"}), json!({"error": {"code": -32603, "message": "no"}}));
    assert!(changes(&old, &[first_page, second_page])[0].starts_with("! tool tools/list: the list is lost"));
}

#[test]
fn openings_and_empty_lists_are_nothing_to_compare() {
    let empty = [opening("2025-06-18", "2025-06-18", json!({"tools": {}})), list("tools/list", json!({"tools": []}))];
    assert!(diff(&empty, &empty).has_compared_nothing());
}

#[test]
fn a_list_that_breaks_off_on_both_sides_is_lost_only_if_it_is_shorter() {
    let first = list("tools/list", json!({"tools": [{"name": "a"}], "nextCursor": "x"}));
    let broken = [first, ("tools/list", json!({"cursor": "x"}), json!({"result": {}}))];
    assert_eq!(changes(&broken, &broken), [""; 0]);
    assert!(changes(&broken, &[list("tools/list", json!({}))])[0].contains("the list is lost"));
}

#[test]
fn a_recording_whose_clock_goes_back_does_not_differ_from_itself() {
    let mut records = sketch(
        r#"
        > {"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}
        < {"id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"started":"2026-01-01T00:00:00"}}}
        > {"id":1,"method":"tools/call","params":{"name":"t"}}
        < {"id":1,"result":{"content":[],"structuredContent":{"started":"2026-01-01T00:00:00"}}}
        "#,
    );
    records[1].at = "2026-01-01T00:00:00Z".parse().unwrap();
    let side = Side::new(&records, &[], None);
    assert_eq!(Diff::between(&side, &side, &[], HashSet::new()).answers.same, 1);
}
