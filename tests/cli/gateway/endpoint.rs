//! `record` in front of an HTTP+SSE server, however that names its POST address.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::net::TcpListener;
use std::sync::{Arc, OnceLock};

use super::mock::{self, Reply, Request};
use super::{assert_client_is_blameless, old_sse, record, recorded};
use crate::support::Lab;

/// Gives one byte at a time, and the mock flushes each.
struct Trickle(Cursor<String>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(&mut buffer[..1])
    }
}

/// A server at `/v1/sse` that takes messages at `post_path`. In the address that it names, `HOST` is its own.
fn naming(address: &str, post_path: &'static str) -> String {
    let (backend, host, address) = (old_sse::start(), Arc::new(OnceLock::<String>::new()), address.to_owned());
    let own_host = host.clone();
    let url = mock::start(move |request| {
        if request.head.0[0].starts_with("GET /v1/sse ") {
            let mut stream = BufReader::new(Request::new(&["GET /mcp HTTP/1.1"], "").forward(&backend).body);
            let event: Vec<_> = (&mut stream).lines().take(3).map(Result::unwrap).collect();
            let (address, number) = (address.replace("HOST", own_host.wait()), event[1].rsplit('/').next().unwrap());
            let start = format!(": hello\r\n\r\nevent: endpoint\r\ndata: {address}?stream={number}\r\n\r\n");
            return Reply::of("text/event-stream", Trickle(Cursor::new(start)).chain(stream));
        }
        match request.path().split_once("?stream=") {
            Some((path, number)) if path == post_path => {
                Request::new(&[&format!("POST /messages/{number} HTTP/1.1")], &request.body).forward(&backend)
            }
            Some((path, number)) if format!("{path}/") == post_path => {
                Reply::new(307).with(&format!("Location: http://{}{post_path}?stream={number}", own_host.wait()))
            }
            _ => Reply::new(405),
        }
    });
    host.set(url.split('/').nth(2).unwrap().to_owned()).unwrap();
    url.replace("/mcp", "/v1/sse")
}

#[test]
fn several_clients_post_through_the_proxy_whatever_the_form_of_the_address() {
    for (address, post_path) in [
        ("http://HOST/v1/messages", "/v1/messages"),
        ("//HOST/v1/messages", "/v1/messages"),
        ("messages", "/v1/messages"),
        ("/mcp", "/mcp"),
        ("http://HOST/redirected", "/redirected/"),
    ] {
        let lab = Lab::new();
        let (_proxy, url) = record(&lab, &naming(address, post_path), &[]);
        std::thread::scope(|scope| {
            for (url, seats) in [(url.clone(), "min_capacity=1"), (url.replace("/v1/sse", "/mcp"), "min_capacity=999")]
            {
                let lab = &lab;
                scope
                    .spawn(move || lab.run(&["call", &url, "find_available_rooms", "date=2099-12-15", seats]).exits(0));
            }
        });
        recorded(&lab, r#""rooms":[]"#);
        assert!(recorded(&lab, "room-001").contains(r#""transport":"sse""#), "{address}");
        assert_client_is_blameless(&lab);
        let log = lab.run(&["log", "record.log", "--tool=find_available_rooms", "--format=json"]).json();
        let calls: Vec<_> = log["exchanges"].as_array().unwrap().iter().filter(|call| call["status"] == "ok").collect();
        assert_eq!(calls.len(), 2, "{address}: {log}");
        for call in calls {
            let has_rooms = call["response"].to_string().contains("room-001");
            assert_eq!(has_rooms, call["request"]["params"]["arguments"]["min_capacity"] == 1);
        }
    }
}

#[test]
fn a_client_that_tries_the_usual_path_is_not_taken_for_one_that_posts_there() {
    let lab = Lab::new();
    let (_proxy, url) = record(&lab, &naming("/mcp", "/mcp"), &[]);
    for seats in ["min_capacity=1", "min_capacity=999"] {
        let url = url.replace("/v1/sse", "/mcp");
        lab.run(&["call", &url, "find_available_rooms", "date=2099-12-15", seats]).exits(0);
    }
    recorded(&lab, r#""rooms":[]"#);
    assert_client_is_blameless(&lab);
}

#[test]
fn nothing_is_sent_to_another_origin_and_the_file_keeps_its_name() {
    let (lab, other) = (Lab::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("http://{}/v1/messages", other.local_addr().unwrap());
    let (_proxy, url) = record(&lab, &naming(&address, "/v1/messages"), &["-H", "Authorization: Bearer first-secret"]);
    lab.run(&["call", &url, "list_rooms"]).exits(0).prints("room-001");
    assert!(recorded(&lab, "room-001").contains(&address));
    other.set_nonblocking(true).unwrap();
    assert_eq!(other.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
}

#[test]
fn a_stream_at_another_path_is_recorded_only_if_it_is_mcp() {
    let (lab, server) = (Lab::new(), naming("http://HOST/v1/messages", "/v1/messages"));
    let url = mock::start(move |request| match request.path() {
        "/news" => Reply::of("text/event-stream", Cursor::new("data: weather\n\n".repeat(9000))),
        _ => request.forward(&server),
    });
    let (_proxy, url) = record(&lab, &url, &[]);
    let news = Request::new(&["GET /news HTTP/1.1", "Host: localhost"], "").forward(&url);
    assert_eq!(io::read_to_string(news.body).unwrap(), "data: weather\n\n".repeat(9000));
    lab.run(&["call", &url.replace("/mcp", "/v1/sse"), "list_rooms"]).exits(0);
    assert!(!recorded(&lab, "room-001").contains("weather"));
}

#[test]
fn a_redirect_to_the_usual_path_is_no_loop() {
    let lab = Lab::new();
    let (_server, backend) = lab.serve_http();
    let url = mock::start(move |request| match request.path() {
        "/mcp/" => Reply::new(307).with("Location: /mcp"),
        _ => request.forward(&backend),
    });
    let (_proxy, url) = record(&lab, &format!("{url}/"), &[]);
    lab.run(&["call", &url, "list_rooms"]).exits(0);
    recorded(&lab, "room-001");
    assert_client_is_blameless(&lab);
}
