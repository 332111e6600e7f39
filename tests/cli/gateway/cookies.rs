//! Cookies go back to where they came from, and nowhere else.

use std::io::Cursor;
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::mock::{self, Reply, Request};
use super::{assert_every_client_works, old_sse, record, recorded, run_every_client};
use crate::support::Lab;

/// The `Cookie` header of each request in a `call`, without repeats, if every reply sets these cookies.
fn sent_after(cookies: fn(&Request) -> &'static [&'static str], flags: &[&str]) -> Vec<String> {
    let lab = Lab::new();
    let ((_server, backend), sent) = (lab.serve_http(), Arc::new(Mutex::new(Vec::new())));
    let seen = sent.clone();
    let url = mock::start(move |request| {
        seen.lock().unwrap().push(request.head.all("cookie").join(" and "));
        let mut reply = request.forward(&backend);
        reply.head.0.extend(cookies(request).iter().map(|cookie| format!("Set-Cookie: {cookie}")));
        reply
    });
    lab.run(&[&["call", &url, "list_rooms"], flags].concat()).exits(0);
    let mut sent = sent.lock().unwrap().clone();
    sent.dedup();
    sent
}

#[test]
fn every_client_stays_with_its_backend() {
    assert_every_client_works(&Lab::new(), &mock::start_sticky([old_sse::start(), old_sse::start()]));
}

#[test]
fn paths_and_lifetimes_are_honoured() {
    let cookies = |request: &Request| -> &[&str] {
        if request.is("tools/list") {
            return &["short=; Path=/; Max-Age=0", "route=2; Path=/"];
        }
        &[
            "route=1; Path=/",
            "short=1; Path=/; Max-Age=3600",
            "deep=1; Path=/mcp; Expires=Fri, 01 Jan 2100 00:00:00 GMT",
            "elsewhere=1; Path=/admin",
            "foreign=1; Domain=example.invalid",
            "old=1; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
            "malformed",
        ]
    };
    assert_eq!(sent_after(cookies, &[]), ["", "deep=1; route=1; short=1", "deep=1; route=2"]);
}

#[test]
fn the_users_own_cookies_are_kept() {
    let sent = sent_after(|_| &["route=1", "login=theirs"], &["--header", "Cookie: login=mine; theme=dark"]);
    assert_eq!(sent, ["login=mine; theme=dark", "login=mine; theme=dark; route=1"]);
}

#[test]
fn each_connection_has_its_own_cookies() {
    let lab = Lab::new();
    let ((_server, backend), openings) = (lab.serve_http(), Arc::new(Mutex::new(Vec::new())));
    let seen = openings.clone();
    let url = mock::start(move |request| {
        if request.is("initialize") {
            seen.lock().unwrap().push(request.head.get("cookie").is_some());
        }
        request.forward(&backend).with("Set-Cookie: route=1")
    });
    lab.run(&["conform", &url, "--revision=2025-11-25", "--timeout=120"]).exits(0);
    let openings = openings.lock().unwrap();
    assert!(openings.iter().filter(|has_cookie| !**has_cookie).count() > 1, "{openings:?}");
}

#[test]
fn a_redirect_sets_cookies_and_gets_those_of_its_own_path() {
    let lab = Lab::new();
    let (_server, backend) = lab.serve_http();
    let url = mock::start(move |request| match (request.path(), request.head.get("cookie")) {
        ("/gate", None) => Reply::new(307).with("Location: /mcp").with("Set-Cookie: pass=1; Path=/mcp"),
        ("/mcp", Some("pass=1")) => request.forward(&backend),
        _ => Reply::new(403),
    });
    lab.run(&["call", &url.replace("/mcp", "/gate"), "list_rooms"]).exits(0);
}

#[test]
fn a_redirect_takes_no_cookie_to_another_port() {
    let (heard, hearing) = std::sync::mpsc::channel();
    let other = mock::start(move |_| {
        heard.send(()).unwrap();
        Reply::new(404)
    });
    let url = mock::start(move |_| Reply::new(307).with(&format!("Location: {other}")).with("Set-Cookie: route=1"));
    Lab::new().run(&["call", &url]).exits(2).says("it points to");
    assert!(hearing.try_recv().is_err());
}

#[test]
fn no_cookie_is_shown_or_stored_even_if_the_server_repeats_it() {
    let lab = Lab::new();
    let (_server, backend) = lab.serve_http();
    let url = mock::start(move |request| {
        let mut reply = request.forward(&backend);
        if request.is("tools/call") {
            let message = "unknown: Zq81xKv4TnW7pL2d, quoted-4-you, s%3Aencoded-77 or s:encoded-77 at /v1/rooms";
            let error =
                json!({"jsonrpc": "2.0", "id": request.message()["id"], "error": {"code": 1, "message": message}});
            reply = Reply::of("application/json", Cursor::new(error.to_string()));
        }
        let cookies = ["a=Zq81xKv4TnW7pL2d", "b=\"quoted-4-you\"; Path=/v1/rooms", "c=s%3Aencoded-77", "d=tiny"];
        reply.head.0.extend(cookies.map(|cookie| format!("Set-Cookie: {cookie}")));
        reply
    });
    let mut texts = Vec::new();
    let unlogged = lab.run(&["call", &url, "list_rooms"]).says("at /v1/rooms");
    for ran in run_every_client(&lab, &url).into_iter().chain([unlogged]) {
        texts.push(ran.stdout + &ran.stderr);
    }
    let mut folders = vec![lab.path("")];
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() { folders.push(path) } else { texts.push(std::fs::read_to_string(path).unwrap()) }
        }
    }
    for text in texts {
        assert!(["Zq81xKv4", "quoted-4", "encoded-77", "tiny"].iter().all(|value| !text.contains(value)), "{text}");
    }
    let log = lab.read("call.log");
    assert!(log.contains(r#""cookie":"[REDACTED]""#) && log.contains(r#""set-cookie":"[REDACTED]""#));
}

#[test]
fn record_passes_cookies_both_ways_and_keeps_none() {
    const SET: [&str; 2] = ["a=first; Expires=Fri, 01 Jan 2100 00:00:00 GMT", "b=second; Secure"];
    let url = mock::start(|request| {
        let reply = Reply::new(202).with(&format!("X-Got-Cookie: {}", request.head.all("cookie").join(" and ")));
        reply.with(&format!("Set-Cookie: {}", SET[0])).with(&format!("Set-Cookie: {}", SET[1]))
    });
    let post = |url: &str, cookie: &[&str]| {
        Request::new(&[&["POST /mcp HTTP/1.1", "Host: localhost"], cookie].concat(), "{}").forward(url).head
    };
    let lab = Lab::new();
    let (_proxy, plain) = record(&lab, &url, &[]);
    let reply = post(&plain, &["Cookie: c=third; d=\"fourth\""]);
    assert_eq!((reply.all("set-cookie"), reply.get("x-got-cookie")), (SET.to_vec(), Some("c=third; d=\"fourth\"")));
    assert_eq!(post(&plain, &[]).get("x-got-cookie"), Some(""));
    let log = recorded(&lab, "set-cookie");
    assert!(["first", "second", "third", "fourth"].iter().all(|value| !log.contains(value)), "{log}");

    let lab = Lab::new();
    let (_proxy, adding) = record(&lab, &url, &["--header", "Cookie: login=mine"]);
    assert_eq!(post(&adding, &["Cookie: login=other; route=1"]).get("x-got-cookie"), Some("login=mine; route=1"));
}
