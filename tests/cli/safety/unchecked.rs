//! Exit status 0 means that something was checked.

use serde_json::{Value, json};

use crate::regress::{call, run_words, text, write_transcript};
use crate::support::Lab;

fn opening() -> (Value, Value) {
    let params =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}});
    let result = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}});
    (json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}), result)
}

#[test]
fn a_log_of_an_opening_alone_passes_nothing() {
    let lab = Lab::new();
    write_transcript(&lab, "opening", &[opening()]);
    lab.write("request", lab.read("opening").lines().next().unwrap());
    for log in ["opening", "request"] {
        let report = run_words(&lab, &format!("conform --log {log} --format json")).exits(2).says("too thin").json();
        assert_eq!(report["verdict"], "incomplete");
        run_words(&lab, &format!("diff {log} {log}")).exits(2).says("nothing was compared");
        run_words(&lab, &format!("conform --session {log} -- LAB serve")).exits(2).says("no request that was answered");
        run_words(&lab, &format!("script {log}")).exits(2);
    }
    run_words(&lab, "replay request --strict").exits(2).says("no request that was answered");
    run_words(&lab, "conform --log opening --only jsonrpc").exits(0);
}

#[test]
fn two_logs_with_no_call_in_common_are_not_the_same() {
    let lab = Lab::new();
    for tool in ["a", "b"] {
        write_transcript(&lab, tool, &[opening(), (call(1, tool, json!({})), text("ok"))]);
    }
    run_words(&lab, "diff a a").exits(0);
    run_words(&lab, "diff a b").exits(2).says("nothing was compared");
}

#[test]
fn a_session_says_what_it_did_not_send() {
    let lab = Lab::new();
    write_transcript(
        &lab,
        "log",
        &[opening(), (call(1, "a", json!({})), text("ok")), (call(2, "b", json!({})), text("ok"))],
    );
    lab.write("log", lab.read("log").trim_end().rsplit_once('\n').unwrap().0);
    run_words(&lab, "conform --session log --allow-writes -- LAB replay log")
        .exits(0)
        .prints("requests not sent again");
    run_words(&lab, "conform --session log --revision all -- LAB replay log").exits(2).says("one revision");
}

#[cfg(target_os = "linux")]
#[test]
fn a_transcript_that_could_not_be_written_is_no_success() {
    run_words(&Lab::new(), "call list_rooms --transcript /dev/full").exits(2).prints("room-001").says("lacks part");
}
