//! The targets that read messages.

use jiff::Timestamp;
use mcp_lab::fuzzing::*;
use serde_json::Value;

use crate::transcripts::stored_and_read;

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
