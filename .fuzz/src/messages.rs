//! The targets that read text.

use std::collections::HashMap;
use std::path::Path;

use jiff::Timestamp;
use mcp_lab::fuzzing::*;
use serde_json::Value;

/// One line or body from a peer.
pub fn jsonrpc(input: &[u8]) {
    let payload = Payload::new(input.to_vec());
    for value in payload.messages() {
        if let Ok(message) = Message::from_value(value.clone()) {
            let written = Payload::new(message.to_bytes());
            let identity = |value: &Value| (Kind::of(value), Id::of(value));
            assert!(!written.bytes().contains(&b'\n'));
            assert!(written.json().is_none_or(|written| identity(written) == identity(value)));
        }
        let (mirrored, _) = ParamHeader::find(&value["result"]["tools"][0]["inputSchema"]);
        for_stateless_request(value["method"].as_str().unwrap_or_default(), &value["params"], &mirrored);
    }

    if let (Some(value @ Value::Object(_)), None) = (payload.json(), payload.flaw()) {
        let text = payload.text();
        let outline: Outline<'_> = Outline::read(&text).expect("an object has an outline");
        assert_eq!(outline.kind(), Kind::of(value));
    }

    let mut record = Record::new(Timestamp::UNIX_EPOCH, Party::Server, Event::Message(payload.clone()));
    let stored = stored_and_read(std::slice::from_ref(&record));
    assert_eq!(stored[0].payload().and_then(Payload::json), payload.json(), "storing changed the message");

    let mut redactor = Redactor::default();
    redactor.add_secret("a-known-secret");
    redactor.record(&mut record);
    assert!(payload.flaw().is_some() || record.payload().and_then(Payload::json).is_some(), "redacting broke the JSON");
}

/// A stream, as events and as lines. The first byte says how it is cut up on its way.
pub fn sse(input: &[u8]) {
    let Some((&cut, stream)) = input.split_first() else { return };
    let events = |size: usize| {
        let (mut decoder, mut events) = (SseDecoder::new(usize::MAX / 2), Vec::new());
        for chunk in stream.chunks(size) {
            decoder.push(chunk);
            events.extend(std::iter::from_fn(|| decoder.pop()?.ok()));
        }
        events.extend(decoder.finish());
        events
    };
    let lines = |size: usize| {
        let (mut decoder, mut lines) = (LineDecoder::new(20), Vec::new());
        for chunk in stream.chunks(size).chain([&b"\n"[..]]) {
            decoder.push(chunk);
            lines.extend(std::iter::from_fn(|| decoder.pop()));
        }
        lines
    };
    let (size, whole) = (usize::from(cut % 16) + 1, events(usize::MAX));
    assert_eq!(events(size), whole);
    assert_eq!(lines(size), lines(usize::MAX));
    for event in whole.iter().filter(|event| !event.data.contains(&b'\n')) {
        assert_eq!(stream[event.data_span.start as usize..event.data_span.end as usize], event.data);
    }

    let mut limited = SseDecoder::new(20);
    for chunk in stream.chunks(size) {
        limited.push(chunk);
        while let Some(event) = limited.pop() {
            assert!(event.map_or(0, |event| event.data.len()) <= 20);
        }
    }
}

/// A transcript file, through all that `log`, `replay` and `diff` begin with.
pub fn transcript(input: &[u8]) {
    let Some(mut records) = read(input) else { return };
    let mut redactor = Redactor::default();
    for record in &mut records {
        redactor.record(record);
    }
    assert_eq!(stored_and_read(&records).len(), records.len());

    let whole = Side::new(&records, &[], None);
    for other in [&whole, &Side::new(&records[records.len() / 2..], &[], None)] {
        for answer in Diff::between(&whole, other, &[], Default::default()).answers.changed {
            std::hint::black_box(answer.differences.iter().map(ToString::to_string).count());
        }
    }
    let _ = Selection::default().one(records);
}

/// Another program's log. Whatever is taken for a message must be JSON, on a line that the file has.
pub fn foreign_log(input: &[u8]) {
    let Ok(text) = decode_log(input) else { return };
    let hint = foreign::Hint::Modified(Timestamp::constant(1_800_000_000, 0));
    let Ok(mut reading) = foreign::read(&text, &foreign::Setting { zone: jiff::tz::TimeZone::UTC, hint }) else {
        return;
    };
    reading.teach(&mut Redactor::default());
    for record in &reading.records {
        assert!(record.line.is_some_and(|line| (1..=text.split('\n').count()).contains(&line)));
        if let Some(payload) = record.payload() {
            assert!(serde_json::from_slice::<&serde_json::value::RawValue>(payload.bytes()).is_ok(), "{payload:?}");
        }
    }
    foreign::evidence(reading.records, &reading.account);
}

/// A transcript file, as `conform --log` judges it.
pub fn rules(input: &[u8]) {
    if let Some(records) = read(input) {
        assess(&records, &Scope::default());
    }
}

/// A `.env` file, and after a line `@servers` a host's configuration, in JSON or TOML, that may use its variables.
pub fn dotenv(input: &[u8]) {
    const FILES: [&str; 7] = [
        "mcp.json",
        ".claude.json",
        ".vscode/mcp.json",
        ".cursor/mcp.json",
        ".gemini/settings.json",
        ".zed/settings.json",
        ".codex/config.toml",
    ];
    let Ok(text) = decode(input) else { return };
    let (settings, servers) = text.split_once("\n@servers\n").unwrap_or((&text, ""));
    let Ok(environment) = Environment::new([("KEY".into(), "k".into())], settings) else { return };
    let _ = environment.remote_reservations();
    let project = Path::new("/no such project");
    let folders = Folders::new(project.to_owned(), None, &environment);
    // The same settings stand in for any `envFile`.
    let given = Given { environment: &environment, answers: &HashMap::new(), replaced_headers: &[], read: &|_| Ok(settings.to_owned()) };
    for file in FILES {
        let Ok(found) = Found::in_text(&project.join(file), servers, &folders, &environment) else { continue };
        for (entry, _) in found.standings() {
            let resolved = entry.resolve(&given);
            assert!(resolved.notes.missing.is_empty() || resolved.launch.is_err(), "a missing variable is a fault");
        }
    }
}

pub(crate) fn read(file: &[u8]) -> Option<Vec<Record>> {
    Reader::new(file).collect::<Result<_, _>>().ok()
}

fn stored_and_read(records: &[Record]) -> Vec<Record> {
    let (mut encoder, mut file) = (Encoder::default(), Vec::new());
    for record in records {
        encoder.encode(record, &mut file);
    }
    read(&file).expect("what we write, we read")
}
