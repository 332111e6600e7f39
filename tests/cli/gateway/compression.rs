//! Replies that are compressed, or that only say so.

use std::io::{Cursor, Read, Write};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::mock::{self, Reply, Request, encoded};
use super::{assert_every_client_works, old_sse, record, recorded, run_every_client, verdicts};
use crate::support::{Lab, Ran, Running};

const CODINGS: [&str; 4] = ["gzip", "deflate", "br", "zstd"];
const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

fn compressing(backend: &str, coding: &'static str) -> String {
    let backend = backend.to_owned();
    mock::start(move |request| request.forward(&backend).compressed(coding))
}

/// Our server, except that `answer` makes the reply to each call of a tool from a good response.
fn answering_calls(lab: &Lab, answer: impl Fn(&str) -> Reply + Send + Sync + 'static) -> (Running, String) {
    let (server, backend) = lab.serve_http();
    let url = mock::start(move |request| {
        if !request.is("tools/call") {
            return request.forward(&backend);
        }
        let result = json!({"resultType": "complete", "content": [{"type": "text", "text": "decoded"}]});
        answer(&json!({"jsonrpc": "2.0", "id": request.message()["id"], "result": result}).to_string())
    });
    (server, url)
}

fn call(answer: impl Fn(&str) -> Reply + Send + Sync + 'static) -> Ran {
    let lab = Lab::new();
    let (_server, url) = answering_calls(&lab, answer);
    lab.run(&["call", &url, "list_rooms"])
}

#[test]
fn every_client_reads_every_coding_and_logs_the_decoded_message() {
    for coding in CODINGS {
        let lab = Lab::new();
        let (_server, backend) = lab.serve_http();
        assert_every_client_works(&lab, &compressing(&backend, coding));
        let log = lab.read_lines("call.log");
        let result = log.iter().rfind(|line| line["message"]["result"]["content"].is_array()).unwrap();
        assert_eq!(result["http"]["headers"]["content-encoding"], coding);
    }
}

#[test]
fn events_are_decoded_while_their_stream_is_open() {
    for coding in CODINGS {
        assert_every_client_works(&Lab::new(), &compressing(&old_sse::start(), coding));

        let open_streams = Mutex::new(Vec::new());
        let ran = call(move |response| {
            let (stream, mut events) = std::io::pipe().unwrap();
            write!(events, "data: {response}\n\n").unwrap();
            open_streams.lock().unwrap().push(events);
            Reply::of(EVENTS, stream).compressed(coding)
        });
        ran.exits(0).prints("decoded");
    }
}

#[test]
fn compression_changes_no_verdict() {
    let lab = Lab::new();
    let (_server, backend) = lab.serve_http();
    let compressed = verdicts(&compressing(&backend, "gzip"));
    assert_eq!(compressed.0, "pass");
    assert_eq!(compressed, verdicts(&mock::start(move |request| request.forward(&backend))));
}

#[test]
fn the_codings_are_offered_unless_the_user_names_others() {
    let lab = Lab::new();
    let ((_server, backend), offers) = (lab.serve_http(), Arc::new(Mutex::new(Vec::new())));
    let seen = offers.clone();
    let url = mock::start(move |request| {
        seen.lock().unwrap().push(request.head.all("accept-encoding").join(" and "));
        request.forward(&backend)
    });
    lab.run(&["call", &url]).exits(0);
    lab.run(&["call", &url, "--header", "Accept-Encoding: identity"]).exits(0);
    offers.lock().unwrap().dedup();
    assert_eq!(*offers.lock().unwrap(), ["gzip, deflate, br", "identity"]);
}

#[test]
fn unusual_uses_of_a_coding_are_read() {
    let twice = call(|response| {
        let body = encoded("br", &encoded("gzip", response.as_bytes()));
        Reply::of(JSON, Cursor::new(body)).labelled("X-GZIP, identity").labelled("br")
    });
    twice.exits(0).prints("decoded");
    let member_for_each_event = call(|response| {
        let events = [": hello\n\n".to_owned(), format!("data: {response}\n\n")];
        Reply::of(EVENTS, Cursor::new(events.map(|event| encoded("gzip", event.as_bytes())).concat())).labelled("gzip")
    });
    member_for_each_event.exits(0).prints("decoded");
    let without_zlib_wrapper = call(|response| {
        let body = flate2::read::DeflateEncoder::new(Cursor::new(response.to_owned()), flate2::Compression::fast());
        Reply::of(JSON, body).labelled("deflate")
    });
    without_zlib_wrapper.exits(0).prints("decoded");
}

#[test]
fn a_reply_with_no_body_may_name_any_coding() {
    let lab = Lab::new();
    let (_server, backend) = lab.serve_http();
    for coding in ["gzip", "compress"] {
        let backend = backend.clone();
        let url = mock::start(move |request| match request.forward(&backend) {
            reply if reply.head.0[0].contains(" 202") => reply.labelled(coding),
            reply => reply,
        });
        lab.run(&["conform", &url, "--revision=2025-11-25", "--only=http/notification*", "--timeout=120"]).exits(0);
    }
}

#[test]
fn a_stream_that_is_cut_keeps_its_events_and_is_no_fault_of_the_coding() {
    let flushed = |events: &str| {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(events.as_bytes()).and_then(|()| gzip.flush()).unwrap();
        Reply::of(EVENTS, Cursor::new(gzip.get_ref().clone())).labelled("gzip")
    };
    call(move |_| flushed(": hello\n\n")).exits(2).says("closed the stream before its response");
    call(move |_| flushed(": hello\n\n").with("Content-Length: 9999")).exits(2).says("the connection broke");
    call(move |response| flushed(&format!("data: {response}\n\n")).with("Content-Length: 9999")).exits(0);
}

#[test]
fn a_bomb_meets_the_limit_on_a_message() {
    // It would decode to 4 GiB.
    let bomb = encoded("br", &encoded("gzip", &[b'x'; 1 << 20]).repeat(4096));
    assert!(bomb.len() < 1 << 20);
    for content_type in [JSON, EVENTS] {
        let bomb = bomb.clone();
        let ran = call(move |_| Reply::of(content_type, Cursor::new(bomb.clone())).labelled("gzip, br"));
        ran.exits(2).says("limit of 64 MiB");
    }
}

#[test]
fn a_bomb_of_comments_meets_the_timeout() {
    let comments = encoded("gzip", &b":\n\n".repeat(1 << 20));
    let bomb = encoded("gzip", &comments.repeat(200));
    let lab = Lab::new();
    let (_server, url) =
        answering_calls(&lab, move |_| Reply::of(EVENTS, Cursor::new(bomb.clone())).labelled("gzip, gzip"));
    lab.run(&["call", &url, "list_rooms", "--timeout=1"]).exits(2).says("within 1 s");
}

#[test]
fn a_reply_that_cannot_be_decoded_is_named() {
    for (coding, words) in
        [("gzip", "its body is not valid in that coding"), ("compress", "which mcp-lab cannot decode")]
    {
        let lab = Lab::new();
        let (_server, url) =
            answering_calls(&lab, move |response| Reply::of(JSON, Cursor::new(response.to_owned())).labelled(coding));
        for ran in run_every_client(&lab, &url) {
            let output = ran.stdout + &ran.stderr;
            assert!(output.contains(&format!("`Content-Encoding: {coding}`")) && output.contains(words), "{output}");
        }
    }
    let cut =
        call(|response| Reply::of(JSON, Cursor::new(encoded("gzip", response.as_bytes())).take(30)).labelled("gzip"));
    cut.exits(2).says("ends before the compressed data does");

    let backend = old_sse::start();
    let url = mock::start(move |request| request.forward(&backend).labelled("gzip"));
    Lab::new().run(&["call", &url]).exits(2).says("not valid in that coding");
}

#[test]
fn conform_says_once_that_it_cannot_decode_and_blames_no_rule() {
    let lab = Lab::new();
    let (_server, backend) = lab.serve_http();
    let mislabelling = |backend: &str, is_hit: fn(&Request) -> bool| {
        let backend = backend.to_owned();
        mock::start(move |request| match request.forward(&backend) {
            reply if is_hit(request) => reply.labelled("gzip"),
            reply => reply,
        })
    };
    for url in [
        mislabelling(&backend, |_| true),
        mislabelling(&backend, |request| request.is("tools/list")),
        mislabelling(&backend, |request| request.is("tools/call")),
        mislabelling(&old_sse::start(), |_| true),
    ] {
        let ran = lab.run(&["conform", &url, "--timeout=120"]).exits(2);
        let output = ran.stdout + &ran.stderr;
        assert_eq!(output.matches("Content-Encoding: gzip").count(), 1, "{output}");
        assert!(["fail[", "warn[", "crash"].iter().all(|blame| !output.contains(blame)), "{output}");
    }
}

#[test]
fn record_asks_for_plain_replies_and_decodes_the_others() {
    let lab = Lab::new();
    let (_server, url) = answering_calls(&lab, |response| {
        let body = encoded("gzip", response.as_bytes());
        Reply::of(JSON, Cursor::new(body.clone())).labelled("gzip").with(&format!("Content-Length: {}", body.len()))
    });
    let (_proxy, url) = record(&lab, &url, &[]);
    lab.run(&["call", &url, "list_rooms", "--transcript=call.log"]).exits(0).prints("decoded");
    assert!(!lab.read("call.log").contains("content-encoding"));
    let log = recorded(&lab, r#""text":"decoded""#);
    assert!(log.contains(r#""accept-encoding":"identity""#) && log.contains(r#""content-encoding":"gzip""#));

    for coding in CODINGS {
        let lab = Lab::new();
        let (_proxy, url) = record(&lab, &compressing(&compressing(&old_sse::start(), coding), "gzip"), &[]);
        lab.run(&["call", &url, "list_rooms"]).exits(0);
        recorded(&lab, "room-001");
    }
}

#[test]
fn record_passes_a_compressed_request_on_as_it_is_and_logs_it_decoded() {
    let lab = Lab::new();
    let url = mock::start(|request| Reply::of("application/octet-stream", Cursor::new(request.body.clone())));
    let (_proxy, url) = record(&lab, &url, &[]);
    let post = |coding: &str, body: Vec<u8>| {
        let lines = ["POST /mcp HTTP/1.1", "Host: localhost", &format!("Content-Encoding: {coding}")];
        let mut echoed = Vec::new();
        Request::new(&lines, &body).forward(&url).body.read_to_end(&mut echoed).unwrap();
        assert_eq!(echoed, body);
    };
    for coding in CODINGS {
        post(coding, encoded(coding, json!({"jsonrpc": "2.0", "method": coding}).to_string().as_bytes()));
        recorded(&lab, &format!(r#""method":"{coding}""#));
    }
    post("gzip", b"plain".into());
    recorded(&lab, "the request has `Content-Encoding: gzip`, but its body is not valid");
    post("gzip", encoded("gzip", &[b' '; 1 << 20]).repeat(65));
    recorded(&lab, "limit of 64 MiB");
}

#[test]
fn record_passes_on_a_coding_that_it_does_not_know() {
    let lab = Lab::new();
    let url = mock::start(|_| Reply::of(JSON, Cursor::new("packed")).labelled("compress"));
    let (_proxy, url) = record(&lab, &url, &[]);
    let reply = Request::new(&["POST /mcp HTTP/1.1", "Host: localhost"], "{}").forward(&url);
    assert_eq!(reply.head.get("content-encoding"), Some("compress"));
    assert_eq!(std::io::read_to_string(reply.body).unwrap(), "packed");
    assert!(!recorded(&lab, "cannot decode").contains("packed"));
}
