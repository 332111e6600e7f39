//! `mcp-lab load`. Nothing here asserts a time: the arithmetic is tested on a paused clock, in `src/load/drive`.

mod answers;
mod errors;
mod gateways;
mod mock;
mod peers;
mod reports;
mod scripts;

use serde_json::{Value, json};

use crate::support::{Lab, Ran};
use mock::{Call, Mock, Reply};

/// Exactly 20 calls, one at a time, as JSON.
fn twenty_calls(lab: &Lab, words: &[&str]) -> Ran {
    lab.run(&[&["load", "--rate=100", "--duration=0.2", "--concurrency=1", "--format=json"], words].concat())
}

/// Each kind in a list of the report, with its count.
fn kinds(list: &Value) -> Vec<(&str, u64)> {
    let entries = list.as_array().unwrap().iter();
    let mut kinds: Vec<_> =
        entries.map(|one| (one["kind"].as_str().unwrap(), one["count"].as_u64().unwrap())).collect();
    kinds.sort_unstable();
    kinds
}

#[test]
fn our_own_server_is_loaded_on_both_transports_and_in_both_eras() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    for (target, transport, sessions) in [("--server=builtin", "stdio", 1), (&url, "http", 8)] {
        for revision in ["2025-11-25", "2026-07-28"] {
            let call = ["find_available_rooms", "date=2099-12-15", "duration_minutes=60"];
            let flags = ["load", target, "--revision", revision, "--duration=0.2", "--format=json"];
            let report = lab.run(&[&flags[..], &call].concat()).exits(0).json();
            assert!(report["calls"].as_u64() >= Some(1) && report["per_second"].as_f64() > Some(0.0), "{report}");
            assert_eq!((&report["version"], &report["errors"]), (&1.into(), &0.into()), "{report}");
            assert_eq!((&report["revision"], &report["transport"]), (&revision.into(), &transport.into()));
            assert_eq!((&report["concurrency"], &report["sessions"]["opened"]), (&8.into(), &sessions.into()));
            let latencies = ["p50", "p90", "p99", "max"].map(|name| report["latency_ms"][name].as_f64().unwrap());
            assert!(latencies.is_sorted() && latencies[0] > 0.0, "{report}");
        }
    }
}

#[test]
fn the_server_gets_just_the_calls_and_the_sessions_that_the_report_counts() {
    let mock = Mock::new(Call::succeed);
    let report = Lab::new().run(&["load", &mock.url(), "go", "-c", "5", "-d", "0.2", "--format=json"]).exits(0).json();
    assert_eq!((report["calls"].as_u64(), mock.sessions()), (Some(mock.calls()), 5));
    // A connection is used again, though a client may open another before its last is quite free.
    assert!((5..=20).contains(&mock.connections()), "{}", mock.connections());
    let timeline = report["timeline"].as_array().unwrap();
    assert_eq!(timeline.iter().map(|moment| moment["calls"].as_u64().unwrap()).sum::<u64>(), mock.calls());
}

#[test]
fn the_report_says_which_tools_ran() {
    let (lab, mock) = (Lab::new(), Mock::new(|call| if call.number <= 3 { call.fail("full") } else { call.succeed() }));
    let report = twenty_calls(&lab, &[&mock.url(), "go"]).exits(0).json();
    assert_eq!(report["tools"][0], json!({"name": "go", "calls": 20, "succeeded": 17, "not_called": null}));
    assert_eq!((&report["tools"][1]["calls"], report["tools"][1]["not_called"].is_string()), (&0.into(), true));
    assert!(!report["notes"].to_string().contains("reads like an error"), "{report}");
    lab.run(&["load", &mock.url(), "go", "-d0.1"]).exits(0).prints("2 tools listed, 1 called, 1 succeeded");
    let failing = Mock::new(|call| call.fail("full"));
    lab.run(&["load", &failing.url(), "go", "-d0.1"]).exits(2).prints("0 succeeded; never succeeded: go");
}

#[test]
fn a_success_that_reads_like_an_error_is_pointed_out() {
    let (lab, mock) = (Lab::new(), Mock::new(|call| Reply::Body(call.answer(&format!("Error: {}", call.arguments)))));
    lab.write("a.yaml", "steps:\n  - {call: go, arguments: {password: correct-horse-9}}");
    for words in [["go", "password=correct-horse-9"], ["--session", "a.yaml"]] {
        let ran = twenty_calls(&lab, &[&mock.url(), words[0], words[1]]).exits(0);
        let report = ran.prints("The first result of go reads like an error").prints("It said: Error: ").json();
        assert!(!report.to_string().contains("correct-horse"), "{report}");
    }
}

#[test]
fn thresholds_set_the_exit_status() {
    let lab = Lab::new();
    let with = |flag| {
        let mock = Mock::new(|call| if call.number % 10 == 0 { call.fail("full") } else { call.succeed() });
        twenty_calls(&lab, &[&mock.url(), "go", flag])
    };
    assert_eq!(with("--max-p99=600000").exits(0).json()["verdict"], "passed");
    assert_eq!(with("--max-errors=10").exits(0).json()["errors"], 2);
    with("--max-errors=9.9%").exits(1).says("10.0% of the calls failed, over --max-errors 9.9%");
    assert_eq!(with("--max-p99=0").exits(1).says("over --max-p99").json()["verdict"], "failed");
}

#[test]
fn a_tool_that_writes_needs_the_flag_and_leaves_the_users_data_alone() {
    let (lab, mock) = (Lab::new(), Mock::new(Call::succeed));
    twenty_calls(&lab, &[&mock.url(), "wipe"]).exits(2).says("add --allow-writes");
    assert_eq!(mock.calls(), 0);
    twenty_calls(&lab, &[&mock.url(), "wipe", "--allow-writes"]).exits(0);

    let booking = "room_id=room-001 date=2099-12-15 start_time=10:00 end_time=11:00 reserved_by=Ana title=Plan";
    let words = ["--server=builtin", "create_reservation", "--allow-writes"].into_iter().chain(booking.split(' '));
    twenty_calls(&lab, &Vec::from_iter(words)).exits(0);
    assert_eq!(lab.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn a_mistake_is_named_before_any_call() {
    let (lab, mock) = (Lab::new(), Mock::new(Call::succeed));
    lab.write("a.yaml", "steps:\n  - call: go");
    lab.run(&["call", &mock.url(), "--transcript", "a.ndjson"]).exits(0);
    for (words, cause) in [
        ("", "name a tool, or give --session FILE; the server's tools are: go, wipe"),
        ("wip", "did you mean `wipe`?"),
        ("go loose", "`loose` is not an argument"),
        ("go --session a.yaml", "not both"),
        ("--session missing.yaml", "missing.yaml could not be read"),
        ("--session a.ndjson", "mcp-lab script a.ndjson"),
        ("--session a.yaml --out a.yaml", "a.yaml"),
        ("go --concurrency 0", "from 1 to 10000"),
        ("go --rate 1,000", "calls a second"),
        ("go --rate NaN", "calls a second"),
        ("go --duration 0", "expected seconds"),
        ("go --max-errors 101", "from 0 to 100"),
        ("go --max-p99 1,000", "expected milliseconds"),
        ("go --out report.xml", "writes no .xml file"),
    ] {
        lab.run(&Vec::from_iter(["load", &mock.url()].into_iter().chain(words.split_whitespace())))
            .exits(2)
            .says(cause);
    }
    assert_eq!(mock.calls(), 0);
}
