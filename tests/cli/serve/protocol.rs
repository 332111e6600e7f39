//! The five revisions, on both transports.

use serde_json::{Value, json};

use super::harness::*;
use crate::support::{project, run};

const REVISIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", STATELESS];

/// Requests for everything that the server does, each with the type of its result.
fn tour(revision: &str) -> Vec<(Value, &'static str)> {
    let find = json!({"date": DAY, "duration_minutes": 30});
    let tools = [
        ("list_rooms", json!({})),
        ("create_reservation", booking("10:00", "11:00")),
        ("create_reservation", booking("11:00", "12:00")),
        ("create_reservation", booking("10:00", "11:00")),
        ("check_availability", slot("10:00", "11:00")),
        ("check_availability", slot("12:00", "13:00")),
        ("find_available_rooms", find.clone()),
        ("find_available_rooms", with(find, json!({"min_capacity": 99}))),
        ("list_reservations", json!({"limit": 1})),
        ("cancel_reservation", json!({"reservation_id": "RES-0001"})),
    ];
    let mut steps = vec![(request(1, "tools/list", json!({})), "ListToolsResult")];
    steps.extend((2..).zip(tools).map(|(id, (tool, arguments))| (call(id, tool, arguments), "CallToolResult")));
    steps.extend([(call(20, "list_room", json!({})), "error"), (request("x", "prompts/list", json!({})), "error")]);
    if revision == STATELESS {
        steps.push((request(21, "server/discover", json!({})), "DiscoverResult"));
        return steps.into_iter().map(|(request, result)| (stateless(request), result)).collect();
    }
    steps.insert(0, (initialize(revision), "InitializeResult"));
    steps.push((request(21, "ping", json!({})), "EmptyResult"));
    steps
}

/// Each step of the tour with its reply, on stdio and then on HTTP.
fn take_tour(revision: &str) -> Vec<(Value, &'static str, Value)> {
    let steps = tour(revision);
    let piped = Site::with_files().pipe(&steps.iter().map(|(request, _)| request).collect::<Vec<_>>());
    let over_stdio = |request: &Value| piped.iter().find(|reply| reply["id"] == request["id"]).unwrap().clone();
    let site = Site::with_files();
    let server = site.start();
    let over_http = |request: &Value| match revision {
        STATELESS => server.post(&mirror(request), request).json(),
        _ => server.post(&[("MCP-Protocol-Version", revision)], request).json(),
    };
    let compared = steps.into_iter().map(|(request, result)| {
        let reply = over_stdio(&request);
        assert_eq!(reply, over_http(&request));
        (request, result, reply)
    });
    compared.collect()
}

#[test]
fn each_revision_gets_its_own_members_and_results_match_their_schemas() {
    for revision in REVISIONS {
        let steps = take_tour(revision);
        let tools = steps.iter().find_map(|(.., reply)| reply["result"]["tools"].as_array()).unwrap();
        let structured = revision >= "2025-06-18";
        for tool in tools {
            assert_eq!(tool.get("annotations").is_some(), revision >= "2025-03-26");
            assert_eq!(tool.get("outputSchema").is_some(), structured);
        }
        for (request, kind, reply) in &steps {
            assert_eq!(reply.get("error").is_some(), *kind == "error", "{reply}");
            let result = &reply["result"];
            assert_eq!(result["resultType"] == "complete", revision == STATELESS && *kind != "error", "{reply}");
            if *kind == "CallToolResult" && result["isError"] != true {
                let tool = tools.iter().find(|tool| tool["name"] == request["params"]["name"]).unwrap();
                jsonschema::validate(&tool["inputSchema"], &request["params"]["arguments"]).unwrap();
                assert_eq!(result.get("structuredContent").is_some(), structured);
                if structured {
                    jsonschema::validate(&tool["outputSchema"], &result["structuredContent"]).unwrap();
                }
            }
        }
    }
}

#[test]
#[ignore = "needs the official schemas in ../shared"]
fn every_message_is_valid_under_the_shared_official_schema() {
    for revision in REVISIONS {
        let text = std::fs::read_to_string(project(&format!("../shared/spec/schema/{revision}.json"))).unwrap();
        let schema: Value = serde_json::from_str(&text).unwrap();
        let place = if schema.get("$defs").is_some() { "$defs" } else { "definitions" };
        let check = |kind: &str, value: &Value| {
            let pointed = with(schema.clone(), json!({"$ref": format!("#/{place}/{kind}")}));
            jsonschema::validate(&pointed, value).unwrap_or_else(|error| panic!("{revision} {kind}: {error}"));
        };
        for (_, kind, reply) in take_tour(revision) {
            check("JSONRPCMessage", &reply);
            if kind != "error" {
                check(kind, &reply["result"]);
            }
        }
        if revision == STATELESS {
            let listen = stateless(request(1, "subscriptions/listen", json!({"notifications": {}})));
            let future = listen.to_string().replace(STATELESS, "2999-01-01");
            let sent = Site::with_files().pipe(&[future, "not JSON".into(), listen.to_string()]);
            check("UnsupportedProtocolVersionError", &sent[0]);
            check("JSONRPCErrorResponse", &sent[1]);
            check("SubscriptionsAcknowledgedNotification", &sent[2]);
            check("SubscriptionsListenResultResponse", &sent[3]);
        }
    }
}

#[test]
fn a_stateless_request_is_checked_against_its_headers() {
    let site = Site::with_files();
    let server = site.start();
    let sound = stateless(call(1, "list_rooms", json!({})));
    for (index, replacement, codes) in [
        (0, None, (400, -32020)),
        (0, Some("2025-11-25"), (400, -32020)),
        (1, None, (400, -32020)),
        (1, Some("Tools/Call"), (400, -32020)),
        (2, None, (400, -32020)),
        (2, Some("cancel_reservation"), (400, -32020)),
        (2, Some("=?base64?bGlzdF9yb29tcw==?="), (200, 0)),
    ] {
        let mut headers = mirror(&sound);
        let (name, _) = headers.remove(index);
        headers.extend(replacement.map(|value| (name, value)));
        assert_eq!(server.post(&headers, &sound).codes(), codes, "{headers:?}");
    }
    let edited = |from, to| sound.to_string().replace(from, to);
    let future = server.post(&[("MCP-Protocol-Version", "2999-01-01")], edited(STATELESS, "2999-01-01"));
    assert_eq!((future.codes(), &future.json()["error"]["data"]["supported"][0]), ((400, -32022), &json!(STATELESS)));
    assert_eq!(server.post(&mirror(&sound), edited("clientCapabilities", "other")).codes(), (400, -32602));
    assert_eq!(server.post(&mirror(&sound), edited("protocolVersion", "other")).codes(), (400, -32602));
    let ping = stateless(request(1, "ping", json!({})));
    assert_eq!(server.post(&mirror(&ping), &ping).codes(), (404, -32601));
    assert_eq!(server.post(&[("MCP-Protocol-Version", "soon")], request(1, "ping", json!({}))).status, 400);
}

#[test]
fn batches_belong_to_one_revision() {
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let batch = json!([request(1, "ping", json!({})), notification, 7]);
    let site = Site::with_files();
    let replies = site.pipe(&[initialize("2025-03-26"), json!([notification]), batch.clone(), json!([])]);
    let invalid = |message| json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32600, "message": message}});
    assert_eq!(
        replies[1..],
        [
            json!([{"jsonrpc": "2.0", "id": 1, "result": {}}, invalid("A message must be a JSON object")]),
            invalid("A batch must not be empty")
        ]
    );
    assert_eq!(site.pipe(&[initialize("2025-06-18"), batch])[1], invalid("MCP 2025-06-18 has no batches"));
}

#[test]
fn stdio_takes_lines_as_shells_write_them_and_echoes_any_id() {
    let ids = ["0", "\"\"", "-1", "1.0", "123456789012345678901234567890", "\"ñ\""];
    let pings = ids.map(|id| format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#)).join("\r\n\r\n");
    let site = Site::with_files();
    let ran = run(site.command(&["serve", "--log=server.log"]), format!("\u{feff}{pings}")).exits(0);
    assert_eq!(ran.stdout, ids.map(|id| format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{{}}}}\n")).concat());
    assert_eq!(ran.stderr, "");
    let records = site.lab.read_lines("server.log");
    assert_eq!(records.iter().filter(|record| record["direction"] == "SERVER_TO_CLIENT").count(), ids.len());
}

#[test]
fn a_cancelled_subscription_gets_no_result_and_an_open_one_gets_it_at_the_end() {
    let listen = |id| stateless(request(id, "subscriptions/listen", json!({"notifications": {}})));
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    let sent = Site::with_files().pipe(&[listen(1), listen(2), cancel]);
    assert_eq!(sent.iter().map(|message| message["id"].as_i64()).collect::<Vec<_>>(), [None, None, Some(2)]);
}

#[test]
fn an_unknown_revision_is_answered_with_the_newest_that_has_a_handshake() {
    let replies = Site::with_files().pipe(&[initialize("1999-01-01"), initialize(STATELESS)]);
    assert!(replies.iter().all(|reply| reply["result"]["protocolVersion"] == "2025-11-25"), "{replies:?}");
}
