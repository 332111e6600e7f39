use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::jsonrpc::Payload;
use crate::mcp::Party::{Client as Up, Server as Down};
use crate::transcript::{Event, Headers, Record};

fn record(sender: Party, event: Event) -> Record {
    let at: Timestamp = "2026-12-25T08:00:00.12Z".parse().unwrap();
    Record { server: "rooms".into(), run: Some("r1".into()), connection: Some(1), ..Record::new(at, sender, event) }
}

fn message(sender: Party, bytes: &[u8]) -> Record {
    record(sender, Event::Message(Payload::new(bytes.to_vec())))
}

fn write(records: &[Record]) -> String {
    let (mut encoder, mut out) = (Encoder::default(), Vec::new());
    records.iter().for_each(|record| encoder.encode(record, &mut out));
    String::from_utf8(out).unwrap()
}

fn read(text: &str) -> Vec<Record> {
    let records = Transcript::from_bytes(text.as_bytes()).unwrap().records;
    records.into_iter().map(|record| Record { line: None, logged_method: None, ..record }).collect()
}

fn every_kind_of_record() -> Vec<Record> {
    let head = Http {
        status: Some(200),
        version: Some("HTTP/1.1".into()),
        headers: Headers(vec![("content-type".into(), "text/event-stream".into())]),
        client_address: Some("[::1]:50000".parse().unwrap()),
        server_address: Some("[::1]:8000".parse().unwrap()),
        ..Http::default()
    };
    vec![
        record(Up, Event::Open { transport: TransportKind::Http, target: "http://[::1]:8000/mcp".into() }),
        message(Up, r#"{"jsonrpc":"2.0", "id":1.0,"method":"ping","a":1.0e2,"a":"é\u00e9"}"#.as_bytes()),
        Record { exchange: Some(2), http: Some(Box::new(head)), ..record(Down, Event::NoBody) },
        Record {
            sse: Some(Box::new(Sse { event: Some("message".into()), id: Some("7".into()), retry: Some(500) })),
            probe: Some("ping".into()),
            ..message(Down, br#"{"jsonrpc":"2.0","id":1.0,"result":{"n":-1.5}}"#)
        },
        message(Down, b"null"),
        message(Down, b"ready"),
        message(Down, b"caf\xe9"),
        message(Down, b"\"a\nb\""),
        record(Down, Event::Unfinished(Payload::new("{"))),
        record(Up, Event::Timeout { id: json!("a") }),
        record(Up, Event::End { error: None }),
        record(Down, Event::End { error: Some("reset".into()) }),
        record(Up, Event::Limit("too long".into())),
        record(Down, Event::Stderr("bye".into())),
        record(Down, Event::Exit(Exit { code: None, signal: Some(9), killed: true })),
    ]
}

/// The file is what users have stored. It must never be edited to make this test pass.
#[test]
fn version_1_is_written_and_read_as_released() {
    let released = include_str!("../../../tests/stored/transcript-v1.ndjson").replace("\r\n", "\n");
    assert_eq!(write(&every_kind_of_record()), released);
    assert_eq!(read(&released), every_kind_of_record());
}

#[test]
fn an_indented_body_takes_one_line_and_keeps_its_size() {
    let records = read(&write(&[message(Down, b"{\r\n \"id\": 1\n}\n")]));
    assert_eq!(records[0].payload().unwrap().text(), "{   \"id\": 1 }");
    assert_eq!(records[0].size, Some(14));
}

#[test]
fn other_programs_logs_open_however_they_were_saved() {
    let line =
        |time| format!(r#"{{"timestamp": "{time}", "direction": "CLIENT_TO_SERVER", "message": {{"id": "ñ"}}}}"#);
    let times = ["2026-12-25T08:00:00.5+00:00", "2026-12-25 02:00:00.5-06:00", "2026-12-25 08:00:00,500"];
    let text = format!("\u{feff}{}\r\n\r\n", times.map(line).join("\r\n"));
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let records = Transcript::from_bytes(&bytes).unwrap().records;
        assert_eq!(records.len(), 3);
        for record in records {
            assert_eq!(record.at.to_string(), "2026-12-25T08:00:00.5Z");
            assert_eq!(record.messages(), [json!({"id": "ñ"})]);
        }
    }
}

#[test]
fn a_line_cut_at_any_byte_costs_only_that_line() {
    let whole = write(&[message(Up, b"{}")]);
    for line in write(&every_kind_of_record()).lines() {
        for cut in 1..line.len() {
            let file = [whole.as_bytes(), &line.as_bytes()[..cut], b"\n", whole.as_bytes()].concat();
            let transcript = Transcript::from_bytes(&file).unwrap();
            assert_eq!((transcript.records.len(), transcript.cut_lines), (2, vec![2]), "{line} at {cut}");
        }
    }
}

#[test]
fn a_wrong_line_is_named() {
    let error = |text: &str| Transcript::from_bytes(text.as_bytes()).unwrap_err().to_string();
    assert!(error("\n{\"jsonrpc\":\"2.0\"}").starts_with("line 2: missing field `timestamp`; a transcript has"));
    assert!(error("{\n \"a\": 1\n}").starts_with("line 1: "));
    assert!(error(r#"{"version":2,"at":0}"#).ends_with("upgrade mcp-lab"));
    assert!(error(r#"{"timestamp":"ayer","direction":"CLIENT_TO_SERVER","message":{}}"#).contains("`ayer`"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_bytes_are_kept(bytes in prop::collection::vec(any::<u8>(), 2..60)) {
        let records = [message(Down, &bytes)];
        prop_assume!(records[0].payload().unwrap().flaw().is_some());
        prop_assert_eq!(read(&write(&records)), records);
    }
}
