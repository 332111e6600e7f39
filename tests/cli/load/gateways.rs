//! `load` reaches this computer without reqwest, and must still do what the other clients do.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::twenty_calls;
use crate::gateway::mock::{self, Reply};
use crate::support::Lab;

#[test]
fn cookies_credentials_and_compression_work() {
    let lab = Lab::new();
    let (_server, backend) = lab.serve_http();
    let url = mock::start(move |request| {
        let head = &request.head;
        let is_whole = head.get("cookie") == Some("route=1") && head.get("x-team") == Some("red");
        let has_host = head.get("host").is_some_and(|host| host.starts_with("127.0.0.1:"));
        if request.is("tools/call") && !(is_whole && has_host && request.path().ends_with("?a=1")) {
            return Reply::new(400);
        }
        request.forward(&backend).compressed("gzip").with("Set-Cookie: route=1")
    });
    let report = twenty_calls(&lab, &[&format!("{url}?a=1"), "list_rooms", "-H", "X-Team: red"]).exits(0).json();
    assert_eq!((&report["calls"], &report["errors"]), (&20.into(), &0.into()), "{report}");
}

#[test]
fn a_redirect_is_followed_and_no_call_goes_out_twice() {
    let lab = Lab::new();
    let ((_server, backend), redirected) = (lab.serve_http(), Arc::new(AtomicU64::new(0)));
    let count = redirected.clone();
    let url = mock::start(move |request| {
        if request.path() == "/mcp" {
            return request.forward(&backend);
        }
        count.fetch_add(request.is("tools/call").into(), SeqCst);
        Reply::new(307).with("Location: /mcp")
    });
    let report = twenty_calls(&lab, &[&url.replace("/mcp", "/old"), "list_rooms"]).exits(0).json();
    assert_eq!((&report["errors"], redirected.load(SeqCst)), (&0.into(), 20), "{report}");
}
