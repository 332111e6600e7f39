use jiff::SignedDuration;
use jiff::tz::TimeZone;

use super::exchange::Status;
use super::*;
use crate::mcp::Outcome;
use crate::transcript::{Record, Transcript};

const LOG: &str = r#"
{"timestamp":"2026-12-25T08:00:00Z","server":"rooms","direction":"CLIENT_TO_SERVER","message":{"id":1,"method":"tools/call","params":{"name":"book","arguments":{"room":1}}}}
{"timestamp":"2026-12-25T08:00:00.001Z","server":"rooms","direction":"CLIENT_TO_SERVER","message":{"id":2,"method":"tools/call","params":{"name":"book"}}}
{"timestamp":"2026-12-25T08:00:00.003Z","server":"rooms","direction":"SERVER_TO_CLIENT","message":{"id":2,"result":{"isError":true,"content":[{"text":"no \u001b[2Jroom"}]}}}
{"timestamp":"2026-12-25T08:00:00.004Z","server":"rooms","direction":"SERVER_TO_CLIENT","event":"unparsable","text":"ready"}
{"timestamp":"2026-12-25T08:00:01.5Z","server":"rooms","direction":"SERVER_TO_CLIENT","message":{"id":1,"result":{"content":[{"text":"done"}]}}}
{"timestamp":"2026-12-25T08:00:02Z","server":"git","direction":"CLIENT_TO_SERVER","message":{"id":1,"method":"ping"}}
"#;

fn records() -> Vec<Record> {
    Transcript::from_bytes(LOG.as_bytes()).unwrap().records
}

#[test]
fn each_request_stands_beside_its_answer() {
    let records = records();
    let all = exchanges(&records, &Filter::default());
    let mut printer = Printer::new(TimeZone::UTC, Detail::Brief);
    let text = all.iter().map(|exchange| printer.exchange(exchange)).collect::<String>() + &Summary::of(&all).to_text();
    insta::assert_snapshot!(anstream::adapter::strip_str(&text), @r#"
    2026-12-25 (UTC+00:00)
    08:00:00.000 rooms → tools/call book #1  {"room":1}
                       ← ok 1.50 s  done
    08:00:00.001 rooms → tools/call book #2
                       ← tool error 2.0 ms  no \u001b[2Jroom
    08:00:00.004 rooms · not JSON-RPC, from the server: ready
    08:00:02.000 git → ping #1
                       no answer
    server  tool  calls  errors  median     p95     max
    rooms   book      2       1  2.0 ms  1.50 s  1.50 s
    "#);
}

#[test]
fn filters_keep_whole_exchanges() {
    let records = records();
    let lines = |filter| exchanges(&records, &filter).iter().filter_map(|kept| kept.record.line).collect::<Vec<_>>();
    assert_eq!(lines(Filter { errors_only: true, ..Filter::default() }), [3, 5, 7]);
    assert_eq!(lines(Filter { methods: vec!["tools".into(), "pin".into()], ..Filter::default() }), [2, 3]);
    assert_eq!(lines(Filter { tools: vec!["book".into()], errors_only: true, ..Filter::default() }), [3]);
    assert_eq!(lines(Filter { server: Some("git".into()), ..Filter::default() }), [7]);
    assert_eq!(lines(Filter { since: Some(records[1].at), until: Some(records[3].at), ..Filter::default() }), [3, 5]);
}

#[test]
fn a_follower_shows_a_slow_request_once_and_then_its_answer() {
    let records = records();
    let mut follower = Follower::default();
    let mut push = |new: &[Record], seconds| {
        let mut shown = Vec::new();
        let now = records[0].at + SignedDuration::from_secs(seconds);
        follower.push(new.to_vec(), now, &Filter::default(), |exchange| shown.push(exchange.status()));
        shown
    };
    assert_eq!(push(&records[..3], 0), [Status::Answered(Outcome::ToolError)]);
    assert_eq!(push(&[], 5), [Status::Unanswered]);
    assert_eq!(push(&[], 6), []);
    assert_eq!(push(&records[4..5], 7), [Status::Answered(Outcome::Success)]);
}

#[test]
fn a_log_in_pieces_of_any_length_reads_as_it_does_whole() {
    let (records, filter) = (records(), Filter::default());
    let whole: Vec<_> = exchanges(&records, &filter).iter().map(|exchange| exchange.to_json()).collect();
    for length in 1..=records.len() {
        let (mut in_order, mut shown) = (InOrder::new(), Vec::new());
        for piece in records.chunks(length).chain([&[][..]]) {
            shown.extend(in_order.push(piece.to_vec(), piece.is_empty(), &filter, |exchange| Some(exchange.to_json())));
        }
        assert_eq!(shown, whole, "in pieces of {length}");
    }
}

#[test]
fn an_endpoint_event_and_the_text_of_a_202_are_no_faults() {
    let line = r#"{"timestamp":"2026-12-25T08:00:00Z","direction":"SERVER_TO_CLIENT","event":"unparsable","text":"a","#;
    let log = [r#""sse":{"event":"endpoint"}}"#, r#""http":{"status":202}}"#, r#""http":{"status":200}}"#];
    let records = Transcript::from_bytes(log.map(|end| format!("{line}{end}\n")).concat().as_bytes()).unwrap().records;
    assert!(matches!(exchanges(&records, &Filter::default())[..], [only] if only.record.line == Some(3)));
}
