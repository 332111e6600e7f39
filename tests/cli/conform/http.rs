//! Servers over HTTP that are wrong, odd or locked in one way.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::json;

use super::desk::{self, Answer, Asked, Body};
use super::shop::Shop;
use super::{assert_notes, assert_passed, conform, findings, message_of, with_status};
use crate::support::Lab;

/// The fault is found under this rule and no other, and the tools are still checked. Gives its message.
#[track_caller]
pub fn finds(rule: &str, twist: impl Fn(&Asked, &mut Answer) + Send + Sync + 'static) -> String {
    let report = desk::check(twist);
    assert_eq!(findings(&report), [rule]);
    assert_passed(&report, &["tools/input-schema-valid", "tools/unknown-tool-error"]);
    message_of(&report, rule)
}

#[track_caller]
fn accepts(twist: impl Fn(&Asked, &mut Answer) + Send + Sync + 'static) {
    let report = desk::check(twist);
    assert_eq!((findings(&report), &report["verdict"]), (vec![], &json!("pass")), "{}", report["conclusion"]);
    assert_passed(&report, &["jsonrpc/id-accepted", "tools/call-result-shape", "http/origin-403"]);
}

#[test]
fn the_desk_itself_is_correct() {
    accepts(|_, _| {});
}

#[test]
fn a_wrong_id_is_one_finding_even_if_it_is_another_requests() {
    let last = Mutex::new(json!(1));
    finds("jsonrpc/id-echoed", move |asked, answer| {
        let previous = std::mem::replace(&mut *last.lock().unwrap(), asked.message["id"].clone());
        answer.message_with("result").into_iter().for_each(|message| message["id"] = previous.clone());
    });
}

#[test]
fn faults_with_only_some_ids_are_found() {
    finds("jsonrpc/error-id-echoed", |asked, answer| {
        answer
            .message_with("error")
            .filter(|_| asked.message["id"] == 0)
            .into_iter()
            .for_each(|it| it["id"] = json!(null));
    });
    finds("jsonrpc/id-accepted", |asked, answer| {
        if asked.message["id"].is_string() && answer.status == 200 {
            *answer = asked.error(-32600, "The id is no integer");
        }
    });
}

#[test]
fn one_clients_id_must_be_free_for_another() {
    let used = Mutex::new(HashSet::new());
    finds("jsonrpc/id-accepted", move |asked, answer| {
        if asked.is("tools/list") && !used.lock().unwrap().insert(asked.message["id"].to_string()) {
            *answer = asked.error(-32600, "That id is taken");
        }
    });
}

#[test]
fn faults_in_only_one_kind_of_request_are_found() {
    finds("http/origin-403", |asked, answer| {
        if asked.verb == "DELETE" && answer.status == 403 {
            answer.status = 200;
        }
    });
    finds("http/response-202", |asked, answer| {
        if asked.message.get("result").is_some() {
            answer.status = 200;
        }
    });
    finds("meta/accepted", |asked, answer| {
        if asked.runs_tool() && asked.message["params"].get("_meta").is_some() {
            *answer = asked.error(-32602, "Unknown member");
        }
    });
}

#[test]
fn an_error_with_no_code_is_not_also_blamed_for_the_wrong_code() {
    finds("jsonrpc/error-shape", |_, answer| {
        answer.message_with("error").into_iter().for_each(|message| message["error"] = json!("No"));
    });
}

#[test]
fn a_connection_that_always_breaks_is_a_failure_and_one_that_broke_once_a_warning() {
    finds("jsonrpc/request-answered", |asked, answer| {
        if asked.runs_tool() {
            answer.body = Body::HangUp;
        }
    });
    let calls = AtomicUsize::new(0);
    finds("interop/connection-kept", move |asked, answer| {
        if asked.runs_tool() && calls.fetch_add(1, Relaxed) == 0 {
            answer.body = Body::HangUp;
        }
    });
}

#[test]
fn a_broken_handshake_names_its_rule() {
    let url = desk::start(|asked, answer| {
        if asked.is("initialize") {
            *answer = asked.error(-32603, "The database is down");
        }
    });
    let ran = Lab::new().run(&["conform", &url]).exits(1).prints("fail[lifecycle/initialize-result-shape]");
    ran.prints("Incomplete: the handshake failed").prints("The database is down");

    let report = desk::check(|_, answer| {
        if let Some(text) = answer.message_with("result").map(|message| format!("data: {message}\n")) {
            *answer =
                Answer { body: Body::Text(text), ..Answer::status(200) }.with("content-type", "text/event-stream");
        }
    });
    assert_eq!(with_status(&report, &["fail"]), ["jsonrpc/request-answered"]);
}

#[test]
fn a_rate_limit_and_a_waking_host_are_waited_for() {
    let requests = AtomicUsize::new(0);
    accepts(move |asked, answer| match requests.fetch_add(1, Relaxed) {
        0 | 1 => *answer = Answer::status(502),
        12 | 30 => *answer = Answer::status(429).with("retry-after", "0"),
        20..25 if asked.is("tools/list") => *answer = asked.error(1001, "Server busy"),
        _ => {}
    });
}

#[test]
fn the_report_says_that_the_newest_revision_was_not_checked_unless_another_was_asked_for() {
    let url = desk::start(|_, _| {});
    assert_notes(&conform(&Lab::new(), &[&url]), "does not speak 2026-07-28");
    let asked = conform(&Lab::new(), &[&url, "--revision", "2025-11-25"]);
    assert!(!asked["notes"].to_string().contains("2026-07-28"), "{}", asked["notes"]);
}

#[test]
fn a_tool_that_passes_on_a_rate_limit_does_not_end_the_run() {
    let url = desk::start(|asked, answer| {
        if asked.runs_tool() {
            *answer = asked.error(-32603, "Upstream rate limit exceeded");
        }
    });
    let args = ["conform", &url, "--format", "json", "--only", "tools", "--timeout", "4"];
    assert_notes(&Lab::new().run(&args).exits(0).json(), "\"look\" kept meeting a rate limit");
}

#[test]
fn a_session_that_is_lost_is_one_warning_and_is_opened_again() {
    let first = Mutex::new(None);
    finds("interop/session-kept", move |asked, answer| {
        let (session, mut first) = (asked.headers.get("mcp-session-id"), first.lock().unwrap());
        if asked.runs_tool() && first.is_none() {
            *first = session.cloned();
        }
        if session.is_some() && session == first.as_ref() && matches!(answer.status, 200 | 202) {
            *answer = Answer::status(404);
        }
    });
}

#[tokio::test]
async fn a_header_that_is_never_looked_at_is_one_finding() {
    let (report, _) = Shop::default().check(&["--only", "http/method-header*"]).await;
    assert_eq!(findings(&report), ["http/method-header-mismatch"]);
}
