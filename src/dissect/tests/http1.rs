//! HTTP/1, its bodies and their encodings.

use std::io::Write;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};

use super::wire::{Tcp, Wire};
use super::{PING, PONG, assert_found, hex, ok, post};
use crate::dissect::{Protocol, Warning};
use crate::mcp::Party::{Client, Server};

pub const EVENTS: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n";
/// The events of `progress(1)` and `progress(2)`, flushed one by one, and the end of the stream,
/// as the reference libraries write them.
pub const ZSTD: [&str; 3] = [
    "28b52ffd0458540200a244101680c90deb8b158a0ff8016ad20481d108bc035106b4b3a5bc47e01d9e576eb69b33a73d749bc04c55e751866a65c723453aad9b0f4171fc69cb94933b00b3130501000416330a",
    "64000028327d7d0a0a01006ba10108",
    "0100003bf98285",
];
pub const BROTLI: [&str; 3] = [
    "0b2900408cc374e32bcb3a28c1b31582db523da35f355643118de7a9c3a2e09403d6964014054168373fec809d83a1014544f9d7fbeec1ce69a8833afd41b0ad5c4a0cb7d55d",
    "900200c2384c37beb2ac83123c5b21b82dd533fa95c76a28a2f13c7558149c72c0da026ecb8320b49bbf0599cd07e511edd9f7dd83ca6df90789fe4ba09d531a603553",
    "03",
];
/// A response of 70 MiB.
const BROTLI_BOMB: &str = "cfffff7f0004e26ca95f3643d49a5134fbfab0019700c701c20276078ee5f1f3d678d724a186b0432ee4fcf2fe9f92ffffff004800c46101e8defff3ffff1f000980382c00ddfb7ffeffff032001108705a07bff9f23006000a444fa4a92c302c87dff45";

fn progress(step: u32) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":"notifications/progress","params":{{"progress":{step}}}}}"#)
}

pub fn chunk(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("{:x}\r\n", bytes.as_ref().len()).as_bytes(), bytes.as_ref(), b"\r\n"].concat()
}

/// The request is frame 4, and each part of the reply a frame from 5 on.
pub fn answered<Part: AsRef<[u8]>>(parts: impl IntoIterator<Item = Part>) -> (Wire, Tcp) {
    let (mut wire, mut tcp) = Wire::connected();
    wire.send(&mut tcp, Client, post(PING));
    for part in parts {
        wire.send(&mut tcp, Server, part);
    }
    (wire, tcp)
}

pub fn encoded(encoding: &str, parts: impl IntoIterator<Item = Vec<u8>>) -> Wire {
    let head = format!("{EVENTS}Content-Encoding: {encoding}\r\n\r\n").into_bytes();
    answered(std::iter::once(head).chain(parts.into_iter().map(chunk))).0
}

#[test]
fn only_the_frames_of_the_json_count_wherever_segments_end() {
    let reply =
        [format!("{EVENTS}\r\n").into_bytes(), chunk(format!(": hi\r\nid: 4\r\ndata: {PONG}\r\n\r\n")), chunk("")]
            .concat();
    let start = memchr::memmem::find(&reply, PONG.as_bytes()).unwrap();
    for size in 1..60 {
        let capture = answered(reply.chunks(size)).0.read();
        let frames: Vec<_> = (start / size..=(start + PONG.len() - 1) / size).map(|index| index as u32 + 5).collect();
        assert_found(&capture, &[(PING, &[4]), (PONG, &frames)]);
        assert_eq!(capture.messages[1].sse.as_ref().unwrap().id.as_deref(), Some("4"));
        assert_eq!(capture.streams[0].exchanges[0].end.unwrap().frame, capture.frames);
    }
}

#[test]
fn an_http_1_0_body_ends_with_the_connection() {
    let (mut wire, mut tcp) =
        answered(["HTTP/1.0 200 OK\nContent-Type: application/json\n\n", &PONG[..9], &PONG[9..], "\n"]);
    assert_found(&wire.read(), &[(PING, &[4]), (PONG, &[6, 7])]);
    let fin = wire.add(tcp.segment(Server, "FA", b""));
    let stream = &wire.read().streams[0];
    assert_eq!((stream.protocol, stream.exchanges[0].end.unwrap().frame), (Some(Protocol::Http10), fin));
}

#[test]
fn interim_and_bodiless_replies_keep_the_pairing() {
    let (mut wire, mut tcp) = Wire::connected();
    wire.send(&mut tcp, Client, "HEAD / HTTP/1.1\r\n\r\nGET /icon HTTP/1.1\r\n\r\n");
    wire.send(&mut tcp, Server, "HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\nHTTP/1.1 304 Not Modified\r\n\r\n");
    wire.send(&mut tcp, Client, "POST /mcp HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n");
    wire.send(&mut tcp, Server, "HTTP/1.1 100 Continue\r\n\r\n");
    wire.send(&mut tcp, Client, [&chunk(PING)[..], b"0;last\r\nChecksum: 1\r\n\r\n"].concat());
    wire.send(&mut tcp, Server, ok(&format!("[{PONG}]")));
    let capture = wire.read();
    assert_found(&capture, &[(PING, &[8]), (&format!("[{PONG}]"), &[9])]);
    let [exchange] = &capture.streams[0].exchanges[..] else { panic!("{capture:?}") };
    assert_eq!(&*exchange.request.as_ref().unwrap().target, "/mcp");
    assert_eq!(exchange.response.as_ref().unwrap().status, 200);
}

#[test]
fn a_gzip_header_counts_and_a_trailer_does_not() {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(PONG.as_bytes()).unwrap();
    let gzip = gzip.finish().unwrap();
    let head = format!("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: {}\r\n\r\n", gzip.len());
    let (wire, _) = answered([head.as_bytes(), &gzip[..10], &gzip[10..gzip.len() - 8], &gzip[gzip.len() - 8..]]);
    assert_found(&wire.read(), &[(PING, &[4]), (PONG, &[6, 7])]);
}

#[test]
fn compressed_events_are_placed_one_by_one() {
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::default());
    let deflated = [1, 2].map(|step| {
        write!(zlib, "data: {}\n\n", progress(step)).and_then(|()| zlib.flush()).unwrap();
        std::mem::take(zlib.get_mut())
    });
    let (zstd, brotli) = (ZSTD.map(hex), BROTLI.map(hex));
    for (encoding, parts) in [("deflate", &deflated[..]), ("zstd", &zstd), ("zstd", &zstd[..2]), ("br", &brotli)] {
        let capture = encoded(encoding, parts.to_vec()).read();
        assert_found(&capture, &[(PING, &[4]), (&progress(1), &[6]), (&progress(2), &[7])]);
        assert_eq!(capture.warnings, [], "{encoding}");
    }
}

#[test]
fn zstd_frames_may_follow_each_other_and_be_split_anywhere() {
    let stream = hex(&ZSTD.concat()).repeat(2);
    for size in [1, 7, 1000] {
        let capture = encoded("zstd", stream.chunks(size).map(Vec::from)).read();
        let texts: Vec<_> = capture.messages[1..].iter().map(|message| message.payload.text()).collect();
        assert_eq!(texts, [1, 2, 1, 2].map(progress));
    }
}

#[test]
fn a_body_beyond_the_limit_or_in_an_unknown_encoding_is_reported() {
    let bomb = hex(BROTLI_BOMB);
    let head = format!("HTTP/1.1 200 OK\r\nContent-Encoding: br\r\nContent-Length: {}\r\n\r\n", bomb.len());
    let capture = answered([head.as_bytes(), &bomb, ok(PONG).as_bytes()]).0.read();
    assert_found(&capture, &[(PING, &[4]), (PONG, &[7])]);
    assert_eq!(capture.warnings, [Warning::TooLarge { stream: 0 }]);
    for encoding in ["compress", "gzip"] {
        let capture = encoded(encoding, [b"nonsense here".to_vec()]).read();
        assert_eq!(capture.warnings, [Warning::Undecodable { stream: 0 }]);
    }
}

#[test]
fn a_lost_reply_does_not_shift_the_later_ones() {
    let (mut wire, mut tcp) = answered::<&str>([]);
    tcp.data(Server, ok(PONG));
    wire.send(&mut tcp, Client, post(PING));
    wire.send(&mut tcp, Server, ok(PONG));
    let capture = wire.read();
    assert_found(&capture, &[(PING, &[4]), (PING, &[5]), (PONG, &[6])]);
    assert_eq!(capture.messages.iter().map(|message| message.exchange).collect::<Vec<_>>(), [0, 1, 1]);
    assert_eq!(capture.warnings, [Warning::MissingBytes { stream: 0 }]);
}

#[test]
fn events_after_a_hole_are_read_and_a_broken_one_is_not() {
    let event = |step| chunk(format!("event: message\ndata: {}\n\n", progress(step)));
    for lost in [30..60, 0..event(2).len()] {
        let (mut wire, mut tcp) = answered([format!("{EVENTS}\r\n").into_bytes(), event(1)]);
        wire.send(&mut tcp, Server, &event(2)[..lost.start]);
        tcp.data(Server, &event(2)[lost.clone()]);
        wire.send(&mut tcp, Server, &event(2)[lost.end..]);
        wire.send(&mut tcp, Server, event(3));
        assert_found(&wire.read(), &[(PING, &[4]), (&progress(1), &[6]), (&progress(3), &[9])]);
    }
}

#[test]
fn a_capture_may_begin_inside_a_body() {
    let mut wire = Wire::default();
    let (mut stream, mut call) = (Tcp::new(50_000, 1), Tcp::new(50_001, 1));
    wire.send(&mut stream, Server, "the end of an event\"}}\n\n\r\n");
    wire.send(&mut stream, Server, chunk(format!("data: {}", &progress(1)[..20])));
    wire.send(&mut stream, Server, chunk(format!("{}\n\n", &progress(1)[20..])));
    wire.send(&mut call, Client, PING);
    wire.send(&mut call, Server, ok(PONG));
    let capture = wire.read();
    assert_found(&capture, &[(&progress(1), &[2, 3]), (PING, &[4]), (PONG, &[5])]);
    assert_eq!(capture.streams[1].exchanges.len(), 1);
}

#[test]
fn a_faulty_message_counts_only_where_mcp_is_certain() {
    let faulty = r#"{"id":1,"result":{}}"#;
    assert_found(&answered([ok(faulty)]).0.read(), &[(PING, &[4]), (faulty, &[5])]);
    assert_found(&answered([ok(r#"{"error":"invalid_token"}"#)]).0.read(), &[(PING, &[4])]);
}
