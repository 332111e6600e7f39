//! Answers that do not belong to their request.

use std::sync::Mutex;

use serde_json::Value;

use super::mock::{Call, Mock, Reply};
use super::{kinds, twenty_calls};
use crate::support::Lab;

fn with_id(call: &Call, id: Value) -> Value {
    let mut answer = call.answer("done");
    answer["id"] = id;
    answer
}

fn twice_and_to_nobody(call: &Call) -> Reply {
    match call.number {
        3 => Reply::Events(vec![call.answer("done"), call.answer("done")]),
        5 => Reply::Events(vec![with_id(call, 9000.into()), call.answer("done")]),
        _ => call.succeed(),
    }
}

#[test]
fn a_body_with_another_id_fails_the_run() {
    let mock = Mock::new(|call| match call.number {
        2 => Reply::Body(with_id(call, 1.into())),
        3 => Reply::Body(with_id(call, call.id.to_string().into())),
        4 => Reply::Body(with_id(call, Value::Null)),
        _ => call.succeed(),
    });
    let report = twenty_calls(&Lab::new(), &[&mock.url(), "go"]).exits(1).says("3 answers did not belong").json();
    assert_eq!(kinds(&report["misdirected_kinds"]), [("wrong-id", 3)]);
    assert_eq!(kinds(&report["error_kinds"]), [("wrong-id", 3)]);
}

#[test]
fn a_second_answer_and_an_unknown_id_are_found_on_a_stream() {
    let report = twenty_calls(&Lab::new(), &[&Mock::new(twice_and_to_nobody).url(), "go"]).exits(1).json();
    assert_eq!(kinds(&report["misdirected_kinds"]), [("answered-twice", 1), ("unknown-id", 1)]);
    assert_eq!(report["errors"], 0);
}

#[test]
#[cfg(unix)]
fn on_stdio_too() {
    let server = Mock::new(twice_and_to_nobody).bridge();
    let report = twenty_calls(&Lab::new(), &["go", "--", "bash", "-c", &server]).exits(1).json();
    assert_eq!(kinds(&report["misdirected_kinds"]), [("answered-twice", 1), ("unknown-id", 1)]);
}

#[test]
fn an_answer_that_comes_after_its_timeout_is_late_and_not_misdirected() {
    let owed = Mutex::new(Vec::new());
    let mock = Mock::new(move |call| {
        let mut owed = owed.lock().unwrap();
        owed.push(call.answer("done"));
        if call.number == 1 { Reply::Silence } else { Reply::Events(std::mem::take(&mut owed)) }
    });
    let ran = Lab::new().run(&["load", &mock.url(), "go", "-c1", "-d3", "--rate=2", "--timeout=1", "--format=json"]);
    let report = ran.exits(0).json();
    assert_eq!((kinds(&report["error_kinds"]), &report["misdirected"]), (vec![("timeout", 1)], &0.into()));
}

#[test]
fn another_requests_content_is_found_by_its_mark_in_a_call_and_in_a_script() {
    let lab = Lab::new();
    lab.write("go.yaml", "steps:\n  - call: go\n    arguments: {text: 'hello ${random.id}'}");
    for words in [["go", "text=hello ${random.id}"], ["--session", "go.yaml"]] {
        let previous = Mutex::new(String::new());
        let mock = Mock::new(move |call| {
            let own = call.arguments["text"].as_str().unwrap();
            let stale = std::mem::replace(&mut *previous.lock().unwrap(), own.to_owned());
            Reply::Body(call.answer(if call.number % 5 == 0 { &stale } else { own }))
        });
        let report = twenty_calls(&lab, &[&mock.url(), words[0], words[1]]).exits(1).json();
        assert_eq!(kinds(&report["misdirected_kinds"]), [("wrong-content", 4)]);
        assert_eq!((&report["errors"], &report["content_checked"]), (&4.into(), &20.into()));
    }
}
