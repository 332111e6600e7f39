//! Servers over HTTP that serve one polite client, and break on what real ones do.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::desk::{self, Answer, Asked, Body};
use super::http::finds;
use super::library::{self, HANDSHAKE};
use super::{assert_passed, conform, findings, message_of, with_status};
use crate::gateway::mock::{self, Reply};
use crate::support::Lab;

fn check_library(twist: impl Fn(&Asked, &mut Answer) + Send + Sync + 'static) -> Value {
    conform(&Lab::new(), &[&library::over_http(HANDSHAKE, twist)[0]])
}

fn header_is(asked: &Asked, name: &str, is_odd: impl Fn(&str) -> bool) -> bool {
    asked.headers.get(name).is_some_and(|value| is_odd(value))
}

#[test]
fn a_refused_habit_is_one_failure_that_names_the_client() {
    let message = finds("http/request-content-type", |asked, answer| {
        if header_is(asked, "content-type", |value| value.contains("charset")) && asked.verb == "POST" {
            *answer = Answer::status(415);
        }
    });
    assert!(message.starts_with("sent with a charset in `Content-Type`, as the Java client has it"), "{message}");
    let message = finds("jsonrpc/request-answered", |asked, answer| {
        if asked.headers.contains_key("transfer-encoding") {
            *answer = Answer::json(200, json!({"jsonrpc": "2.0", "error": {"code": -32700, "message": "Empty"}}));
        }
    });
    assert!(message.starts_with("sent with its body in chunks"), "{message}");
}

#[test]
fn a_server_that_refuses_our_own_spelling_is_still_checked_in_the_other() {
    let message = finds("http/request-content-type", |asked, answer| {
        if asked.verb == "POST" && header_is(asked, "accept", |value| value.starts_with("application/json")) {
            *answer = Answer::status(406);
        }
    });
    assert!(message.starts_with("sent with JSON first in `Accept`"), "{message}");
}

#[test]
fn a_server_that_knows_its_session_header_in_capitals_only_is_one_failure() {
    let backend = desk::start(|_, _| {});
    let url = mock::start(move |request| match request.head.0.iter().any(|line| line.starts_with("mcp-session-id")) {
        true => Reply::new(400),
        false => request.forward(&backend),
    });
    let report = conform(&Lab::new(), &[&url]);
    assert!(message_of(&report, "http/post-endpoint").contains("accepted only with capitals"));
    assert_eq!(findings(&report), ["http/post-endpoint"]);
}

#[test]
fn a_refused_opening_is_put_down_to_what_set_it_apart() {
    for (pointer, words) in [
        ("/params/capabilities/extensions", "sent from a client that declares `extensions`"),
        ("/params/clientInfo/title", "sent from a client with more in `clientInfo`"),
        ("/params/capabilities/elicitation/form", "sent with the capabilities"),
    ] {
        let message = finds("lifecycle/initialize-result-shape", move |asked, answer| {
            if asked.message.pointer(pointer).is_some() && asked.is("initialize") && answer.status == 200 {
                *answer = asked.error(-32603, "Unknown member");
            }
        });
        assert!(message.starts_with(words) && !message.contains("several real ones"), "{message}");
    }
    let is_taken = AtomicBool::new(false);
    let message = finds("lifecycle/initialize-result-shape", move |asked, answer| {
        if asked.is("initialize") && answer.status == 200 && is_taken.swap(true, Relaxed) {
            *answer = Answer::status(500);
        }
    });
    assert!(message.starts_with("sent by a further client"), "{message}");
}

#[test]
fn a_server_with_no_initialize_is_checked_without_one() {
    let report = desk::check(|asked, answer| {
        *answer = match asked.message["method"].as_str() {
            _ if answer.status == 403 || asked.verb != "POST" => return,
            Some("tools/list") => asked.result(json!({"tools": [{"name": "look"}]})),
            Some(_) if asked.message.get("id").is_some() => asked.error(-32601, "No such method"),
            _ => Answer::status(202),
        }
    });
    let failed = with_status(&report, &["fail"]);
    assert!(failed.contains(&"lifecycle/initialize-result-shape") && failed.contains(&"tools/list-result-shape"));
}

#[test]
fn a_doubled_session_header_is_one_warning_and_our_own_client_gets_by() {
    let doubled = |_: &Asked, answer: &mut Answer| {
        if let Some(id) = answer.headers.get("mcp-session-id").cloned() {
            answer.headers.insert("Mcp-Session-Id", id);
        }
    };
    finds("interop/session-header-once", doubled);
    Lab::new().run(&["call", &desk::start(doubled), "look"]).exits(0);
}

#[test]
fn two_clients_that_call_under_one_id_must_each_get_their_response() {
    let used = Mutex::new(HashSet::new());
    let url = desk::start(move |asked, answer| {
        if asked.runs_tool() && !used.lock().unwrap().insert(asked.message["id"].to_string()) {
            answer.body = Body::Text(String::new());
            answer.headers.insert("content-type", "text/event-stream".into());
        }
    });
    let report = conform(&Lab::new(), &[&url]);
    assert_eq!(with_status(&report, &["fail"]), ["jsonrpc/request-answered"]);
    assert!(message_of(&report, "jsonrpc/request-answered").contains("under the same id"));
}

#[test]
fn a_stream_must_begin_at_once_and_open_again() {
    let report = check_library(|asked, answer| {
        if asked.verb == "GET" && answer.status == 200 {
            answer.body = Body::Withheld;
        }
    });
    assert_eq!(findings(&report), ["http/get-sse-or-405"]);

    let listening = Mutex::new(HashSet::new());
    let report = check_library(move |asked, answer| {
        if asked.verb == "GET"
            && answer.status == 200
            && !listening.lock().unwrap().insert(asked.headers["mcp-session-id"].clone())
        {
            *answer = Answer::status(409);
        }
    });
    assert_eq!(findings(&report), ["interop/stream-reopens"]);
}

#[test]
fn a_tool_that_blocks_the_server_is_told_from_one_that_is_only_slow() {
    let check = |blocks: bool| {
        let only_worker = Arc::new(Mutex::new(()));
        desk::check(move |asked, _| {
            let _turn = blocks.then(|| only_worker.lock().unwrap());
            if asked.runs_tool() {
                std::thread::sleep(Duration::from_secs(2));
            }
        })
    };
    assert_eq!(findings(&check(true)), ["interop/answers-during-call"]);
    let report = check(false);
    assert_eq!(findings(&report), [""; 0]);
    assert_passed(&report, &["cancel/late-is-harmless", "interop/answers-during-call"]);
}

/// The report on a desk that waits this long before each answer, and owns up to a call that was cancelled meanwhile.
fn check_desk_that_answers_cancelled_calls(delay: impl Fn(&Asked) -> Duration + Send + Sync + 'static) -> Value {
    let cancelled = Mutex::new(Vec::new());
    let url = desk::start(move |asked, answer| {
        if asked.is("notifications/cancelled") {
            return cancelled.lock().unwrap().push(asked.message["params"]["requestId"].clone());
        }
        std::thread::sleep(delay(asked));
        if asked.runs_tool() && cancelled.lock().unwrap().contains(&asked.message["id"]) {
            *answer = asked.error(-32800, "Cancelled");
        }
    });
    conform(&Lab::new(), &["--only", "cancel/no-response", "--revision", "2025-11-25", &url])
}

#[test]
fn only_a_call_that_lasts_by_itself_is_cancelled() {
    let lasting = |asked: &Asked| Duration::from_millis(if asked.runs_tool() { 1500 } else { 0 });
    assert_eq!(findings(&check_desk_that_answers_cancelled_calls(lasting)), ["cancel/no-response"]);

    let is_cold = AtomicBool::new(true);
    let slow_at_first = move |asked: &Asked| match asked.runs_tool() {
        true if is_cold.swap(false, Relaxed) => Duration::from_millis(320),
        true => Duration::from_millis(70),
        false => Duration::ZERO,
    };
    assert_eq!(findings(&check_desk_that_answers_cancelled_calls(slow_at_first)), [""; 0]);

    let far_away = |_: &Asked| Duration::from_millis(320);
    assert_eq!(findings(&check_desk_that_answers_cancelled_calls(far_away)), [""; 0]);
}

#[test]
fn what_is_listed_must_work() {
    for (method, rule) in [
        ("resources/templates/list", "interop/list-served"),
        ("resources/subscribe", "interop/request-served"),
        ("prompts/get", "interop/listed-prompt-served"),
    ] {
        let report = check_library(move |asked, answer| {
            if asked.is(method) && answer.message_with("result").is_some() {
                *answer = asked.error(-32603, "Oops");
            }
        });
        assert_eq!((findings(&report), &report["verdict"]), (vec![rule], &json!("pass")));
    }
}

#[test]
fn a_server_that_lets_pages_in_must_let_them_use_its_headers() {
    let with_cors = |allowed: &'static str| {
        move |asked: &Asked, answer: &mut Answer| {
            if asked.verb == "OPTIONS" {
                *answer = Answer::status(204).with("access-control-allow-origin", "*");
                answer.headers.insert("access-control-allow-headers", allowed.into());
            }
        }
    };
    assert!(finds("interop/cors-headers", with_cors("Content-Type")).contains("may not send mcp-protocol-version"));
    assert_passed(&desk::check(with_cors("*")), &["interop/cors-headers"]);
}

#[test]
fn no_rule_passes_on_requests_that_never_got_through() {
    let report = check_library(|asked, answer| {
        if !asked.is("initialize") && !asked.is("notifications/initialized") {
            *answer = Answer::status(500);
        }
    });
    // All of these are about the handshake, or about any message at all.
    let expected = "batch/none-sent http/notification-202 http/post-endpoint http/session-id-ascii http/session-id-unique
        interop/connection-kept interop/content-type-once interop/envelope-members interop/lone-surrogate
        interop/no-redirect interop/other-version-offered interop/session-header-once
        interop/session-kept interop/stays-up jsonrpc/id-echoed jsonrpc/no-stray-response jsonrpc/notification-unanswered
        jsonrpc/result-object jsonrpc/result-xor-error jsonrpc/utf8 jsonrpc/version-field lifecycle/counteroffer-latest
        lifecycle/initialize-result-shape lifecycle/keeps-version lifecycle/no-early-requests
        lifecycle/version-counteroffer lifecycle/version-echoed";
    assert_eq!(with_status(&report, &["pass"]), expected.split_whitespace().collect::<Vec<_>>());
}
