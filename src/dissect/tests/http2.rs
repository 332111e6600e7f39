//! HTTP/2 in the clear.

use loona_hpack::Encoder;

use super::wire::{Tcp, Wire};
use super::{PING, PONG, assert_found, post};
use crate::dissect::Protocol;
use crate::mcp::Party::{Client, Server};

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const REQUEST: [(&str, &str); 4] =
    [(":method", "POST"), (":path", "/mcp"), (":authority", "mcp.test"), ("mcp-session-id", "s")];
const REPLY: [(&str, &str); 2] = [(":status", "200"), ("content-type", "application/json")];

fn frame(kind: u8, flags: u8, stream: u8, payload: impl AsRef<[u8]>) -> Vec<u8> {
    let payload = payload.as_ref();
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags, 0, 0, 0, stream], payload].concat()
}

fn block(encoder: &mut Encoder<'_>, fields: &[(&str, &str)]) -> Vec<u8> {
    encoder.encode(fields.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes())))
}

fn padded(payload: &[u8]) -> Vec<u8> {
    [&[5], payload, &[0; 5]].concat()
}

/// Two calls whose replies overtake each other, with every optional part of a frame.
pub fn conversation() -> [Vec<Vec<u8>>; 2] {
    let (mut client, mut server) = (Encoder::new(), Encoder::new());
    let first = block(&mut client, &REQUEST);
    let from_client = vec![
        [PREFACE, &frame(4, 0, 0, "")].concat(),
        [frame(1, 0x28, 1, padded(&[&[0, 0, 0, 0, 16], &first[..7]].concat())), frame(9, 4, 1, &first[7..])].concat(),
        frame(0, 9, 1, padded(PING.as_bytes())),
        [frame(1, 4, 3, block(&mut client, &REQUEST)), frame(0, 1, 3, PING)].concat(),
    ];
    let from_server = vec![
        [frame(4, 0, 0, ""), frame(1, 4, 1, block(&mut server, &[(":status", "103")]))].concat(),
        frame(5, 4, 1, [&[0, 0, 0, 2], &block(&mut server, &REQUEST)[..]].concat()),
        [frame(1, 4, 1, block(&mut server, &REPLY)), frame(0, 0, 1, &PONG[..9])].concat(),
        [frame(1, 4, 3, block(&mut server, &REPLY)), frame(0, 0, 3, PONG)].concat(),
        frame(0, 0, 1, &PONG[9..]),
        [frame(0, 1, 3, ""), frame(1, 5, 1, block(&mut server, &[("checksum", "1")]))].concat(),
    ];
    [from_client, from_server]
}

pub fn recorded(segment_size: usize) -> Wire {
    let (mut wire, mut tcp) = Wire::connected();
    for (sender, writes) in [Client, Server].into_iter().zip(conversation()) {
        for segment in writes.iter().flat_map(|write| write.chunks(segment_size)) {
            wire.send(&mut tcp, sender, segment);
        }
    }
    wire
}

#[test]
fn streams_are_kept_apart_through_padding_and_continuation() {
    let capture = recorded(1000).read();
    assert_found(&capture, &[(PING, &[6]), (PING, &[7]), (PONG, &[11]), (PONG, &[10, 12])]);
    assert_eq!(capture.messages.iter().map(|message| message.exchange).collect::<Vec<_>>(), [0, 1, 1, 0]);
    assert_eq!(capture.streams[0].protocol, Some(Protocol::Http2));
    assert_eq!(capture.streams[0].exchanges.len(), 2);
    for exchange in &capture.streams[0].exchanges {
        assert_eq!(exchange.request.as_ref().unwrap().header("host"), Some("mcp.test"));
        assert_eq!(exchange.response.as_ref().unwrap().status, 200);
    }
}

#[test]
fn frames_may_be_split_anywhere() {
    let capture = recorded(1).read();
    let found: Vec<_> =
        capture.messages.iter().map(|message| (message.payload.text(), message.span.frames.len())).collect();
    assert_eq!(found, [PING, PING, PONG, PONG].map(|json| (json.into(), json.len())));
}

#[test]
fn the_server_may_speak_first() {
    let (mut wire, mut tcp) = Wire::connected();
    wire.send(&mut tcp, Server, frame(4, 0, 0, ""));
    wire.send(&mut tcp, Client, conversation()[0].concat());
    assert_found(&wire.read(), &[(PING, &[5]), (PING, &[5])]);
}

#[test]
fn an_upgraded_request_is_answered_on_stream_one() {
    let (mut wire, mut tcp) = Wire::connected();
    wire.send(&mut tcp, Client, post(PING).replace("Host:", "Upgrade: h2c\r\nHost:"));
    let agreed = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: h2c\r\n\r\n";
    wire.send(&mut tcp, Server, [&agreed[..], &frame(4, 0, 0, "")].concat());
    wire.send(&mut tcp, Client, [PREFACE, &frame(4, 0, 0, "")].concat());
    wire.send(&mut tcp, Server, [frame(1, 4, 1, block(&mut Encoder::new(), &REPLY)), frame(0, 1, 1, PONG)].concat());
    let capture = wire.read();
    assert_found(&capture, &[(PING, &[4]), (PONG, &[7])]);
    assert_eq!(capture.streams[0].exchanges.len(), 1);
}

#[test]
fn without_the_start_bodies_are_read_and_headers_are_not_guessed() {
    let mut wire = Wire::default();
    let mut tcp = Tcp::new(50_000, 1);
    let [from_client, from_server] = conversation();
    wire.send(&mut tcp, Client, &from_client[3]);
    wire.send(&mut tcp, Server, &from_server[3]);
    let capture = wire.read();
    assert_found(&capture, &[(PING, &[1]), (PONG, &[2])]);
    assert!(capture.streams[0].exchanges[0].request.is_none());
}
