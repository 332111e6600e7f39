use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::jsonrpc::Payload;
use crate::mcp::Party::{Client, Server};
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
    for record in records {
        encoder.encode(record, &mut out);
    }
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
        record(Client, Event::Open { transport: TransportKind::Http, target: "http://[::1]:8000/mcp".into() }),
        message(Client, r#"{"jsonrpc":"2.0", "id":1.0,"method":"ping","a":1.0e2,"a":"é\u00e9"}"#.as_bytes()),
        Record { exchange: Some(2), http: Some(Box::new(head)), ..record(Server, Event::NoBody) },
        Record {
            sse: Some(Box::new(Sse { event: Some("message".into()), id: Some("7".into()), retry: Some(500) })),
            probe: Some("ping".into()),
            ..message(Server, br#"{"jsonrpc":"2.0","id":1.0,"result":{"n":-1.5}}"#)
        },
        message(Server, b"null"),
        message(Server, b"ready"),
        message(Server, b"caf\xe9"),
        message(Server, b"\"a\nb\""),
        record(Server, Event::Unfinished(Payload::new("{"))),
        record(Client, Event::Timeout { id: json!("a") }),
        record(Client, Event::End { error: None }),
        record(Server, Event::End { error: Some("reset".into()) }),
        record(Client, Event::Limit("too long".into())),
        record(Server, Event::Stderr("bye".into())),
        record(Server, Event::Exit(Exit { code: None, signal: Some(9), killed: true })),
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
    let records = read(&write(&[message(Server, b"{\r\n \"id\": 1\n}\n")]));
    assert_eq!(records[0].payload().unwrap().text(), "{   \"id\": 1 }");
    assert_eq!(records[0].size, Some(14));
}

#[test]
fn a_response_is_named_for_its_own_request_when_ids_repeat() {
    let in_exchange =
        |exchange, sender, json: &str| Record { exchange: Some(exchange), ..message(sender, json.as_bytes()) };
    let requests = [(1, r#"{"id":1,"method":"a"}"#), (2, r#"{"id":1,"method":"b"}"#)];
    let requests = requests.map(|(exchange, json)| in_exchange(exchange, Client, json));
    let responses = [1, 2].map(|exchange| in_exchange(exchange, Server, r#"{"id":1,"result":{}}"#));
    let stored = Transcript::from_bytes(write(&[requests, responses].concat()).as_bytes()).unwrap().records;
    assert_eq!([2, 3].map(|line| stored[line].logged_method.as_deref()), [Some("a"), Some("b")]);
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
    let whole = write(&[message(Client, b"{}")]);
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
        let records = [message(Server, &bytes)];
        prop_assume!(records[0].payload().unwrap().flaw().is_some());
        prop_assert_eq!(read(&write(&records)), records);
    }
}
