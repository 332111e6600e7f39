//! Servers that send too much, too deep or too slowly.

use std::time::Duration;

use serde_json::json;

use super::desk::{self, Answer, Body};
use super::{assert_notes, assert_passed, findings};
use crate::support::{Lab, Ran, run};

/// `conform` on the tools, on Linux in 1 GB of address space.
fn confined(args: &[&str]) -> Ran {
    let (lab, args) = (Lab::new(), [&["conform", "--format", "json"], args].concat());
    let mut command = lab.command(&args);
    if cfg!(target_os = "linux") {
        command = lab.program("sh");
        command.args(["-c", "ulimit -v 1000000; exec \"$@\"", "sh", crate::support::BINARY]).args(args);
    }
    run(command, "")
}

fn with_tool_result(body: impl Fn(&serde_json::Value) -> Answer + Send + Sync + 'static) -> Ran {
    let url = desk::start(move |asked, answer| {
        if asked.runs_tool() {
            *answer = body(&asked.message["id"]);
        }
    });
    confined(&[&url, "--only", "tools", "--timeout", "120"])
}

fn as_json(body: Body) -> Answer {
    Answer { body, ..Answer::json(200, json!(null)) }
}

#[test]
fn a_twenty_megabyte_result_is_judged() {
    let ran = with_tool_result(|id| {
        let result = format!(r#"{{"content":[{{"type":"text","text":"{}"}}]}}"#, "0123456789".repeat(2_000_000));
        as_json(Body::Text(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)))
    });
    assert_passed(&ran.exits(0).json(), &["tools/call-result-shape"]);
}

#[test]
fn deep_nesting_is_our_limit_and_not_the_servers_fault() {
    let ran = with_tool_result(|id| {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        as_json(Body::Text(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"content":[],"deep":{deep}}}}}"#)))
    });
    let report = ran.exits(0).json();
    assert_eq!(findings(&report), [""; 0]);
    assert_notes(&report, "127 levels");
}

#[test]
fn an_endless_body_meets_the_limit() {
    with_tool_result(|_| as_json(Body::Endless(" ".repeat(1 << 20), Duration::ZERO))).exits(2).says("64 MiB");
}

#[cfg(unix)]
#[test]
fn an_endless_line_meets_the_limit() {
    confined(&["--", "cat", "/dev/zero"]).exits(2).says("64 MiB");
}

#[cfg(unix)]
#[test]
fn an_endless_flood_of_lines_meets_the_limit() {
    confined(&["--", "yes", "a line of a log that never ends"]).exits(2).says("50000 messages");
}

#[test]
fn an_endless_stream_meets_the_limit() {
    let ran = with_tool_result(|_| {
        let note =
            json!({"jsonrpc": "2.0", "method": "com.example/rows", "params": {"rows": vec![[[[[[[0]]]]]]; 2000]}});
        let body = Body::Endless(format!("data: {note}\n\n"), Duration::ZERO);
        Answer { body, ..Answer::status(200) }.with("content-type", "text/event-stream")
    });
    ran.exits(2).says("what one run holds in memory");
}

#[test]
fn a_reply_that_drips_meets_the_timeout() {
    let url = desk::start(|asked, answer| {
        if asked.runs_tool() {
            *answer = as_json(Body::Endless(" ".into(), Duration::from_millis(50)));
        }
    });
    let report = confined(&[&url, "--only", "tools", "--timeout", "4"]).exits(0).json();
    assert_notes(&report, "\"look\" outlasted --timeout");
}
