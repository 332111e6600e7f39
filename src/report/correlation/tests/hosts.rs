//! Hosts and turns, in captures with no log and no keys.

use itertools::Itertools;

use super::{prose, report, surveyed};
use crate::capture::hosts::{Wanted, find, list};
use crate::dissect::Capture;
use crate::dissect::tests::encrypted::TlsPair;
use crate::dissect::tests::wire::{Tcp, dns};
use crate::dissect::tests::{PING, PONG, ok, post};
use crate::mcp::Party::{Client, Server};
use crate::report::correlation::{json, no_such_host};
use crate::report::kit::{html, markdown};
use crate::sys::lang::Lang;

/// Stream 0 asks other.test once, with a large request. Stream 1 asks mcp.test, at the same address, three times.
fn two_sites() -> TlsPair {
    let mut pair = TlsPair::usual();
    let mut other = pair.connect_before_tickets(50_000, "other.test");
    pair.send(&mut other, Client, &post(&"x".repeat(3000)));
    pair.send(&mut other, Server, &ok(PONG));
    let mut link = pair.connect(50_001);
    for _ in 0..3 {
        pair.ping(&mut link);
    }
    pair
}

/// A record on a connection whose start is not in the capture.
fn add_nameless(pair: &mut TlsPair) {
    pair.wire.send(&mut Tcp::new(50_009, 1), Client, [&[23, 3, 3, 0, 100][..], &[7; 100]].concat());
}

fn found(capture: &Capture, text: &str) -> Option<(Vec<u32>, usize)> {
    find(capture, &Wanted::parse(text).unwrap()).map(|focus| (focus.streams, focus.doubtful))
}

#[test]
fn turns_hold_the_requests_and_replies_and_no_ticket() {
    let (mut pair, mut link) = TlsPair::connected();
    let frames = [pair.ping(&mut link), pair.ping(&mut link)];
    let turns = surveyed(&pair.wire.read(), None).survey.turns;
    assert_eq!(turns.iter().map(|turn| turn.frames()).collect_vec(), frames);
    let sizes = turns[0].bursts().map(|(_, burst)| burst.bytes as usize).collect_vec();
    // The client offered HTTP/2, and the server's choice is encrypted.
    assert!(!turns[0].is_multiplexed);
    assert_eq!(sizes, [post(PING).len(), ok(PONG).len()]);
}

#[test]
fn after_a_lost_syn_a_quick_reply_is_not_taken_for_a_ticket() {
    let mut pair = TlsPair::usual();
    pair.wire.add(Tcp::new(50_000, 1000).segment(Client, "S", b""));
    pair.wire.wait(1000);
    let mut link = pair.connect_before_tickets(50_000, "mcp.test");
    let mut frames = vec![pair.send(&mut link, Client, &post(PING))];
    // The tickets stay out of the capture, as if the server sent none.
    link.encrypt(Server, "");
    pair.wire.wait(40);
    frames.extend([1200, 2400, 300].map(|size| pair.send(&mut link, Server, &"x".repeat(size))));
    let turns = surveyed(&pair.wire.read(), None).survey.turns;
    assert_eq!(turns.iter().map(|turn| turn.frames()).collect_vec(), [frames]);
}

#[test]
fn sites_at_one_address_are_ranked_and_kept_apart() {
    let mut pair = two_sites();
    let capture = pair.wire.read();
    assert_eq!(list(&capture).iter().map(|host| host.score()).collect_vec(), [9, 4]);
    let report = prose(&capture);
    assert!(
        report.contains("class.pcap --server mcp.test mcp-lab correlate class.pcap --server other.test"),
        "{report}"
    );
    assert!(!report.contains("Link layer"), "{report}");

    add_nameless(&mut pair);
    let capture = pair.wire.read();
    assert_eq!(found(&capture, "https://MCP.test.:8000/mcp"), Some((vec![1, 2], 1)));
    assert_eq!(found(&capture, "203.0.113.9"), Some((vec![0, 1, 2], 0)));
    assert_eq!((found(&capture, "mcp.test:443"), found(&capture, "test")), (None, None));
}

#[test]
fn dns_and_a_proxy_name_a_connection_that_has_no_hello() {
    let mut pair = TlsPair::usual();
    pair.wire.add(dns(Server));
    add_nameless(&mut pair);
    let mut proxy = pair.wire.open(Tcp::between("192.168.1.7:50001", "192.168.1.1:3128", 1));
    pair.wire.send(&mut proxy, Client, "CONNECT far.test:443 HTTP/1.1\r\n\r\n");
    pair.wire.send(&mut proxy, Server, "HTTP/1.1 200 OK\r\n\r\n");
    pair.wire.send(&mut proxy, Client, [&[23, 3, 3, 0, 100][..], &[7; 100]].concat());
    let capture = pair.wire.read();
    assert_eq!(
        (found(&capture, "mcp.test"), found(&capture, "far.test:443")),
        (Some((vec![0], 0)), Some((vec![1], 0)))
    );
}

#[test]
fn a_hostile_name_is_shown_as_text_and_never_put_in_a_command() {
    for hostile in ["$(id);`<b>", "--out=a.md", "'\u{1b}[2J\n<b>x"] {
        let mut capture = two_sites().wire.read();
        capture.streams[0].tls.as_mut().unwrap().server_name = Some(hostile.into());
        let shown: serde_json::Value =
            serde_json::from_str(&json(&surveyed(&capture, None), &capture, Lang::En)).unwrap();
        assert_eq!(shown["hosts"][1]["command"], "mcp-lab correlate class.pcap --server 203.0.113.9:8000");
        let (report, error) =
            (report(&capture, Lang::En), no_such_host(&capture, &Wanted::parse("a").unwrap(), Lang::En));
        assert!(!html::render(&report).contains("<b>") && !markdown::render(&report).contains('\u{1b}'));
        assert!(error.contains("mcp.test") && !error.contains(hostile), "{error}");
    }
}

#[test]
fn a_long_capture_is_cut_in_the_report_and_whole_in_the_json() {
    let mut pair = TlsPair::usual();
    for port in [50_000, 50_001] {
        let mut link = pair.connect(port);
        for _ in 0..115 {
            pair.ping(&mut link);
        }
    }
    let capture = pair.wire.read();
    let report = prose(&capture);
    assert!(
        report.contains("Later turns not listed: 30") && report.contains("Turn 200 ") && !report.contains("Turn 230 0")
    );
    assert_eq!(json(&surveyed(&capture, None), &capture, Lang::En).matches("\"turn\":").count(), 230);
}
