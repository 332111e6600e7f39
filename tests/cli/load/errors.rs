//! Servers that fail under load.

use super::mock::{Call, Mock, Reply};
use super::{kinds, twenty_calls};
use crate::support::Lab;

#[test]
fn errors_are_counted_by_kind_with_an_example_and_no_call_is_repeated() {
    let mock = Mock::new(|call| match call.number {
        1 | 2 => call.fail(&format!("no room {}", call.number)),
        3 => call.refuse(-32603, "the pool is empty"),
        4 => call.refuse(-32000, "Rate limit exceeded"),
        5 => Reply::Status("429 Too Many Requests"),
        6 => Reply::Status("503 Service Unavailable\r\nRetry-After: 1"),
        7 => Reply::Status("404 Not Found"),
        8 => Reply::Events(Vec::new()),
        9 => Reply::Body("fine".into()),
        _ => call.succeed(),
    });
    let report = twenty_calls(&Lab::new(), &[&mock.url(), "go"]).exits(0).json();
    let expected = [
        ("connection-broken", 1),
        ("http 503", 1),
        ("json-rpc -32603", 1),
        ("protocol", 1),
        ("rate-limited", 2),
        ("session-ended", 1),
        ("tool-error", 2),
    ];
    assert_eq!(kinds(&report["error_kinds"]), expected);
    assert_eq!(report["error_kinds"][0]["example"], "no room 1");
    assert_eq!((report["calls"].as_u64(), mock.calls(), mock.sessions()), (Some(20), 20, 2));
    assert!(report["notes"].to_string().contains("The server limited the rate"), "{report}");
}

#[test]
fn a_silent_server_leaves_no_due_call_out_of_the_figures() {
    let mock = Mock::new(|_| Reply::Silence);
    let ran = twenty_calls(&Lab::new(), &[&mock.url(), "go", "--timeout=2"]);
    let report = ran.exits(2).says("No call succeeded").json();
    assert_eq!(kinds(&report["error_kinds"]), [("not-sent", 19), ("timeout", 1)]);
    assert_eq!((&report["calls"], &report["verdict"]), (&20.into(), &"nothing-succeeded".into()));
    assert!(report["notes"].to_string().contains("The rate was not kept"), "{report}");
}

#[test]
fn a_server_that_dies_ends_the_run() {
    let mock = Mock::new(|call| if call.number < 5 { call.succeed() } else { Reply::Die });
    let ran = Lab::new().run(&["load", &mock.url(), "go", "-c1", "--duration=3600"]);
    ran.exits(1).prints("Failed: the server was gone after").prints("the connection was refused");
}

#[test]
#[cfg(unix)]
fn a_process_that_dies_is_reported_with_its_status_and_stderr() {
    for pace in ["--concurrency=1", "--rate=50"] {
        let mock = Mock::new(|call| if call.number < 5 { call.succeed() } else { Reply::Die });
        let server = format!("{}; echo out of memory >&2; exit 9", mock.bridge());
        let ran =
            Lab::new().run(&["load", "go", pace, "--duration=3600", "--format=json", "--", "bash", "-c", &server]);
        let report = ran.exits(1).json();
        assert_eq!(report["server_gone"], "the server exited with status 9; the end of its stderr:\n  out of memory");
    }
}

#[test]
fn sessions_that_are_turned_away_are_told_and_count_against_the_threshold() {
    let mock = Mock::new(Call::succeed).with_most_sessions(2);
    let ran = Lab::new().run(&["load", &mock.url(), "go", "--duration=0.1", "--max-errors=1"]);
    ran.exits(1)
        .prints("6 of 8 sessions were not opened")
        .prints("Only 2 of 8 sessions were opened")
        .prints("HTTP 500");
}

#[test]
#[cfg(unix)]
fn the_limit_on_open_files_is_raised_or_else_is_not_blamed_on_the_server() {
    let (lab, mock) = (Lab::new(), Mock::new(Call::succeed));
    let under = |limit: &str, url: &str| {
        let mut command = lab.program("sh");
        command.args(["-c", &format!("ulimit {limit} 40; exec \"$@\""), "sh", crate::support::BINARY]);
        command.args(["load", url, "go", "-c60", "-d0.3", "--format=json"]);
        crate::support::run(command, "").exits(0).json()
    };
    let raised = under("-S -n", &mock.url());
    assert_eq!((&raised["sessions"]["opened"], &raised["errors"]), (&60.into(), &0.into()), "{raised}");
    for host in ["127.0.0.1", "localhost"] {
        let report = under("-n", &mock.url().replace("127.0.0.1", host));
        assert!(kinds(&report["error_kinds"]).iter().any(|(kind, _)| *kind == "own-limit"), "{report}");
        assert_eq!(report["generator"]["bottleneck"], true);
        assert!(report["notes"].to_string().contains("mcp-lab was the bottleneck"), "{report}");
    }
}

#[test]
#[cfg(unix)]
fn ctrl_c_still_reports() {
    use std::process::{Command, Stdio};

    let (called, is_called) = std::sync::mpsc::channel();
    let mock = Mock::new(move |call| {
        let _ = called.send(());
        call.succeed()
    });
    let lab = Lab::new();
    let mut command = lab.command(&["load", &mock.url(), "go", "--rate=50", "--duration=120", "--format=json"]);
    let load = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    is_called.recv().unwrap();
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", load.id())]).status().unwrap().success());
    let output = load.wait_with_output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &report["interrupted"]), (Some(130), &true.into()));
    assert_eq!((report["calls"].as_u64(), report["errors"].as_u64()), (Some(mock.calls()), Some(0)));
}
