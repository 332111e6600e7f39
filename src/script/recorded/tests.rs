use serde_json::json;

use super::*;
use crate::script::template::Variables;
use crate::transcript::turns::{sketch, turns};

fn recorded_as(lines: &str) -> Recorded {
    Recording::new(&turns(&sketch(lines))).to_script(Vec::new())
}

/// A recording of tool calls: each is its name, its arguments and its result.
fn calls(calls: &[(&str, Value, Value)]) -> Recorded {
    let lines = calls.iter().map(|(name, arguments, result)| {
        let request = json!({"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
        format!("> {request}\n< {}\n", json!({"id": 1, "result": result}))
    });
    recorded_as(&lines.collect::<String>())
}

fn sent(recorded: &Recorded) -> Value {
    recorded.script.steps.last().unwrap().action.params()["arguments"].clone()
}

fn text(words: &str) -> Value {
    json!({"content": [{"text": words}]})
}

#[test]
fn an_id_is_carried_from_wherever_the_server_put_it() {
    for (result, arguments, template) in [
        (text(r#"{"reservation_id":"RES-0007"}"#), json!({"id": "RES-0007"}), json!({"id": "${reservation_id}"})),
        (text("Made RES-0007."), json!({"uri": "x://RES-0007/a"}), json!({"uri": "x://${id}/a"})),
        (text("Ticket 7 has 2 tags"), json!({"ticket_id": 7, "n": 7}), json!({"ticket_id": "${id:number}", "n": 7})),
        (text("Row 1 inserted"), json!({"id": 1}), json!({"id": "${id:number}"})),
        (text("チケット1を作成しました"), json!({"id": 1}), json!({"id": "${id:number}"})),
        (text("Deleted 1 row"), json!({"id": 1}), json!({"id": 1})),
        (json!({"lastrowid": 1}), json!({"rowid": 1}), json!({"rowid": "${lastrowid}"})),
        (json!({"id": 1, "affected": 1}), json!({"sql": "where id = 1"}), json!({"sql": "where id = ${id}"})),
        (json!({"id": 100_000}), json!({"id": 100_000, "limit": 100_000}), json!({"id": "${id}", "limit": 100_000})),
        (json!({"id": 7}), json!({"ids": [7], "ticketId": "7"}), json!({"ids": ["${id}"], "ticketId": "${id:text}"})),
        (json!({"token": "[REDACTED]"}), json!({"token": "[REDACTED]"}), json!({"token": "${token}"})),
    ] {
        assert_eq!(sent(&calls(&[("go", json!({}), result), ("use", arguments, json!({}))])), template);
    }
}

#[test]
fn a_small_id_is_carried_only_to_what_names_the_same_thing() {
    let issue = ("create_issue", json!({}), json!({"id": 1}));
    for (tool, arguments, template) in [
        (
            "get_issue",
            json!({"issue_id": 1, "page": 1, "project_id": 1}),
            json!({"issue_id": "${id}", "page": 1, "project_id": 1}),
        ),
        ("list_issues", json!({"project_id": 1, "limit": 1}), json!({"project_id": 1, "limit": 1})),
        ("close", json!({"id": 1, "note": "fixed 1 bug"}), json!({"id": "${id}", "note": "fixed 1 bug"})),
        ("cerrar", json!({"id_incidencia": 1}), json!({"id_incidencia": "${id}"})),
        ("link", json!({"issue": 1, "text": "see #1"}), json!({"issue": "${id}", "text": "see #${id}"})),
        ("read", json!({"uri": "db://issues/1"}), json!({"uri": "db://issues/${id}"})),
    ] {
        assert_eq!(sent(&calls(&[issue.clone(), (tool, arguments, json!({}))])), template);
    }
    let arguments = json!({"issue_id": 42, "project_id": 42, "duplicate_id": 42});
    assert_eq!(
        sent(&calls(&[("create_issue", json!({}), json!({"id": 42})), ("link", arguments, json!({}))])),
        json!({"issue_id": "${id}", "project_id": 42, "duplicate_id": "${id}"})
    );
    let comment = ("add_comment", json!({"issue_id": 1}), json!({"id": 1}));
    let last = ("react", json!({"comment_id": 1, "issue_id": 1, "user_id": 1}), json!({}));
    assert_eq!(
        sent(&calls(&[issue, comment, last])),
        json!({"comment_id": "${id-2}", "issue_id": "${id}", "user_id": 1})
    );
}

#[test]
fn a_cursor_is_carried_under_any_name_and_an_owner_is_not() {
    let (more, owner) = ("b2Zmc2V0OjEwMA==", "7c9e6679-7425-40de-944b-e07fc1f90ae7");
    let page = ("list_notes", json!({}), json!({"sigue": more, "owner_id": owner}));
    let next = ("list_notes", json!({"desde": more, "owner_id": owner}), json!({}));
    assert_eq!(sent(&calls(&[page, next])), json!({"desde": "${sigue}", "owner_id": owner}));
}

#[test]
fn what_is_only_repeated_is_still_compared() {
    let result = json!({"unit": "celsius", "day": "2099-12-15", "room_id": "room-001", "text": "free on 2099-12-16"});
    let again = json!({"unit": "celsius", "day": "2099-12-15", "next": "2099-12-16", "room_id": "room-001"});
    let recorded =
        calls(&[("create", json!({"room_id": "room-001"}), result.clone()), ("use", again.clone(), json!({}))]);
    assert_eq!(sent(&recorded), again);
    assert_eq!(recorded.snapshot.steps["create"]["result"], result);
}

#[test]
fn the_id_of_something_new_is_masked_though_it_is_never_used() {
    let recorded =
        calls(&[("createNote", json!({}), json!({"id": "N-1"})), ("get_owner", json!({}), json!({"id": "U-1"}))]);
    assert_eq!(
        json!(recorded.snapshot.steps),
        json!({"createNote": {"result": {"id": "<new-id:1>"}}, "get_owner": {"result": {"id": "U-1"}}})
    );
}

#[test]
fn the_rounds_of_a_call_are_one_step_and_the_script_reads_back() {
    let recorded = recorded_as(
        &r#"
        > {"id":0,"method":"server/discover","params":{META}}
        < {"id":0,"result":{"supportedVersions":["2026-07-28"],"ttlMs":0}}
        > {"id":1,"method":"tools/call","params":{"name":"book","arguments":{"note":"${a}\n\n b","api_key":"[REDACTED]","at":"010","ok":"no"},META}}
        < {"id":1,"result":{"resultType":"input_required","requestState":"s","inputRequests":{"q":{"method":"elicitation/create","params":{"message":"sure?"}}}}}
        > {"id":2,"method":"tools/call","params":{"name":"book","arguments":{"note":"${a}\n\n b","api_key":"[REDACTED]","at":"010","ok":"no"},"requestState":"s","inputResponses":{"q":{"action":"accept"}},META}}
        < {"id":2,"result":{"content":[{"text":"Booked as RES-1."}]}}
        > {"id":3,"method":"tools/call","params":{"name":"book","arguments":{"after":"RES-1"},META}}
        < {"id":3,"error":{"code":-32602,"message":"no"}}
        > {"id":4,"method":"tools/list","params":{META}}
        "#
        .replace("META", r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}"#),
    );
    let yaml = recorded.script.to_yaml().unwrap();
    insta::assert_snapshot!(yaml, @r#"
    version: 1
    steps:
      - connect:
          revision: "2026-07-28"

      - call: book
        arguments:
          note: |-
            $${a}

             b
          api_key: ${env.API_KEY}
          at: "010"
          ok: "no"
        answers:
        - elicitation:
            action: accept
        capture:
          id:
            path: $.result.content[0].text
            pattern: Booked as ([A-Za-z0-9_-]+)

      - name: book (2)
        call: book
        arguments:
          after: ${id}
        fails: -32602
    "#);
    let read = Script::parse(&yaml, "a", "a").unwrap();
    assert_eq!(read.environment[0].0, "env.API_KEY");
    assert_eq!(
        read.steps[1].action.params()["arguments"],
        json!({"note": "$${a}\n\n b", "api_key": "${env.API_KEY}", "at": "010", "ok": "no"})
    );
    assert!(read.steps.iter().map(|step| &step.name).eq(recorded.snapshot.steps.keys()));
    assert_eq!(recorded.snapshot.steps["book"]["questions"][0]["params"]["message"], "sure?");
}

#[test]
fn an_id_in_prose_is_found_again_beside_other_fresh_values() {
    for (recorded, live) in
        [("Run 9af made TK-1.", "Run b07 made TK-22."), ("9af TK-1", "b07 TK-22"), ("at 1: at TK-1", "at 2: at TK-22")]
    {
        let script = calls(&[("go", json!({}), text(recorded)), ("use", json!({"id": "TK-1"}), json!({}))]).script;
        let mask = script.steps[1].captures[0].mask(&Variables::default()).unwrap();
        assert_eq!(mask.first_in(&json!({"result": text(live)})), Some("TK-22".into()));
    }
}

#[test]
fn an_id_that_a_tool_gives_as_its_example_is_minted_all_the_same() {
    let list = r#"> {"id":1,"method":"tools/list"}
        < {"id":1,"result":{"tools":[{"name":"cancel","description":"Ids look like RES-0001."}]}}"#;
    let recorded = recorded_as(&format!(
        r#"{list}
        > {{"id":1,"method":"tools/call","params":{{"name":"create"}}}}
        < {{"id":1,"result":{{"id":"RES-0001"}}}}
        {list}"#
    ));
    let steps = recorded.snapshot.steps;
    assert_eq!(steps["create"]["result"]["id"], "<new-id:1>");
    assert_eq!(steps["tools/list"], steps["tools/list (2)"]);
}

#[test]
fn a_malformed_request_does_not_cost_the_script() {
    let recorded = recorded_as(
        r#"> {"id":1,"method":"a","params":[1]}
           < {"id":1,"error":{"code":-32602,"message":"no"}}
           > {"id":2,"method":"b"}
           < {"id":2,"result":{}}"#,
    );
    let script = Script::parse(&recorded.script.to_yaml().unwrap(), "a", "a").unwrap();
    assert_eq!(script.steps.iter().map(|step| &step.name).collect::<Vec<_>>(), ["connect", "b"]);
}
