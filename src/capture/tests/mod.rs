//! Alignment, on conversations in real TLS whose frames are known.

mod keyless;

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{Confidence, Correlation, Entry, Log, Note, correlate};
use crate::dissect::tests::encrypted::{Link, TlsPair};
use crate::dissect::tests::wire::{Wire, read};
use crate::dissect::tests::{ok, post};
use crate::jsonrpc::Payload;
use crate::mcp::Party::{self, Client, Server};
use crate::transcript::{Event, Http, Record};

const ACCEPTED: &str = "HTTP/1.1 202 Accepted\r\nServer: test\r\nContent-Length: 0\r\n\r\n";
const EVENTS: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";

/// A client's traffic, its log, and the frame of each line.
struct Session {
    pair: TlsPair,
    log: Vec<Record>,
    truth: Vec<Option<u32>>,
    chance: fastrand::Rng,
    snap_length: usize,
}

impl Session {
    fn new(seed: u64) -> Self {
        let chance = fastrand::Rng::with_seed(seed);
        Self { pair: TlsPair::usual(), log: Vec::new(), truth: Vec::new(), chance, snap_length: 65_535 }
    }

    /// The opening and six calls, each on a new connection, where tickets look like the reply.
    fn with_a_connection_for_each_call(seed: u64) -> Self {
        let mut session = Self::new(seed);
        for id in 0..8 {
            let request = match id {
                0 => json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"capabilities": {}}}),
                1 => json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
                _ => session.request(id),
            };
            session.note(Client, &request, None);
            let mut link = session.pair.connect_before_tickets(50_000 + id, "mcp.test");
            let frame = session.send_head_and_body(&mut link, Client, &post(&request.to_string()));
            *session.truth.last_mut().unwrap() = Some(frame);
            session.pause(20);
            session.pair.send(&mut link, Server, "");
            session.pause(40);
            if id == 1 {
                session.pair.send(&mut link, Server, ACCEPTED);
            } else {
                let response = session.response(id);
                let frame = session.send_head_and_body(&mut link, Server, &ok(&response.to_string()));
                session.note(Server, &response, Some(frame));
            }
            session.pause(300);
        }
        session
    }

    fn request(&mut self, id: u16) -> Value {
        let params = json!({"name": "echo", "arguments": {"text": "a".repeat(self.chance.usize(..300))}});
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
    }

    fn response(&mut self, id: u16) -> Value {
        json!({"jsonrpc": "2.0", "id": id, "result": {"text": "b".repeat(self.chance.usize(..900))}})
    }

    fn pause(&mut self, most_ms: u64) {
        self.pair.wire.wait(self.chance.u64(1..=most_ms));
    }

    fn note(&mut self, sender: Party, message: &Value, frame: Option<u32>) {
        let at = self.pair.wire.now() + SignedDuration::from_micros(self.chance.i64(1..900));
        let record = Record::new(at, sender, Event::Message(Payload::from(message)));
        self.log.push(Record { server: "remote".into(), line: Some(self.log.len() + 1), ..record });
        self.truth.push(frame);
        self.pair.wire.wait(1);
    }

    /// Logs a message, and sends the text that carries it, in the order that a client would see.
    fn carry(&mut self, link: &mut Link, sender: Party, message: &Value, text: &str) {
        if sender == Client {
            self.note(Client, message, Some(self.pair.wire.frames.len() as u32 + 1));
        }
        let frame = self.pair.send(link, sender, text);
        if sender == Server {
            self.note(Server, message, Some(frame));
        }
    }

    fn shift_log(&mut self, ahead: SignedDuration) {
        for record in &mut self.log {
            record.at += ahead;
        }
    }

    fn send_head_and_body(&mut self, link: &mut Link, sender: Party, text: &str) -> u32 {
        let (head, body) = text.split_at(text.find('{').unwrap());
        self.pair.send(link, sender, head);
        self.pair.send(link, sender, body)
    }

    fn correlate(&self, has_keys: bool) -> Correlation {
        let capture = read(self.pair.wire.pcap_as(1, self.snap_length), has_keys.then(|| self.pair.keys()).as_deref());
        correlate(&capture, &Log::new(vec!["app.log".into()], self.log.clone()))
    }

    /// Checks the frame of every line, and gives the result.
    #[track_caller]
    fn placed(&self, has_keys: bool) -> Correlation {
        let correlation = self.correlate(has_keys);
        let frames: Vec<_> = correlation.entries.iter().take(self.log.len()).map(Entry::frames).collect();
        assert_eq!(frames, self.truth.iter().map(Option::as_slice).collect::<Vec<_>>());
        correlation
    }
}

#[test]
fn finished_tickets_heads_and_a_202_are_not_taken_for_messages() {
    let correlation = Session::with_a_connection_for_each_call(1).placed(false);
    assert!(correlation.entries.iter().all(|entry| entry.confidence == Confidence::Inferred));
    assert_eq!(correlation.clock_offset, Some(SignedDuration::ZERO));
}

#[test]
fn with_the_old_transport_each_clients_response_is_found_on_its_own_stream() {
    let mut wire = Wire::default();
    let mut streams = [50_001, 50_002].map(|port| wire.connect(port));
    for stream in &mut streams {
        wire.send(stream, Client, "GET /sse HTTP/1.1\r\nHost: mcp.test\r\n\r\n");
        wire.send(stream, Server, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n");
    }
    let mut posts = wire.connect(50_003);
    for session in ["a", "b"] {
        let request = post(r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}"#);
        wire.send(&mut posts, Client, request.replace("/mcp", &format!("/messages?session_id={session}")));
        wire.send(&mut posts, Server, ACCEPTED);
    }
    for stream in &mut streams {
        wire.send(stream, Server, "data: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n\n");
    }
    let correlation = correlate(&wire.read(), &Log::new(Vec::new(), Vec::new()));
    let partners = Vec::from_iter(correlation.entries.iter().map(|entry| entry.partner));
    assert_eq!(partners, [2, 3, 0, 1].map(Some));
}

#[test]
fn a_skew_or_a_time_zone_is_found_with_or_without_keys() {
    for (ahead, has_keys) in [(450, false), (-87_123, false), (-21_600_000, false), (-87_123, true), (900_000, true)] {
        let (mut session, ahead) = (Session::with_a_connection_for_each_call(2), SignedDuration::from_millis(ahead));
        session.shift_log(ahead);
        let correlation = session.placed(has_keys);
        assert!((correlation.clock_offset.unwrap() - ahead).abs() < SignedDuration::from_millis(10));
        let is_zone = ahead.as_secs() % 900 == 0 && ahead.as_secs() != 0;
        assert_eq!(matches!(correlation.notes[0], Note::TimeZoneSlip { .. }), is_zone);
    }
}

#[test]
fn another_sessions_log_is_foreign_though_its_ids_and_opening_agree() {
    for (seed, has_keys) in [(4, false), (5, false), (6, true)] {
        let mut session = Session::with_a_connection_for_each_call(3);
        session.log = Session::with_a_connection_for_each_call(seed).log;
        session.shift_log(SignedDuration::from_secs(100));
        session.truth.fill(None);
        assert!(matches!(session.placed(has_keys).notes[0], Note::ForeignLog { .. }));
    }
}

#[test]
fn a_local_servers_lines_take_no_frames() {
    for has_keys in [false, true] {
        let mut session = Session::with_a_connection_for_each_call(7);
        for local in Session::with_a_connection_for_each_call(8).log {
            session.log.push(Record { server: "local".into(), ..local });
            session.truth.push(None);
        }
        let absent = Note::ServerAbsent { server: "local".into(), messages: 15, stdio: false };
        assert!(session.placed(has_keys).notes.contains(&absent));
    }
}

#[test]
fn another_name_at_the_same_address_is_left_alone() {
    let mut session = Session::new(9);
    let mut ours = session.pair.connect(50_000);
    let mut theirs = session.pair.connect_before_tickets(50_001, "other.test");
    for id in 0..8 {
        let (request, response, other) = (session.request(id), session.response(id), session.response(id));
        session.carry(&mut ours, Client, &request, &post(&request.to_string()));
        session.pair.send(&mut theirs, Client, &post(&request.to_string()));
        session.pause(50);
        session.pair.send(&mut theirs, Server, &ok(&other.to_string()));
        session.carry(&mut ours, Server, &response, &ok(&response.to_string()));
    }
    assert_eq!(session.placed(false).streams, [0]);
}

#[test]
fn each_event_of_a_stream_has_its_own_record() {
    let mut session = Session::new(10);
    let mut link = session.pair.connect(50_000);
    for id in 0..4 {
        let request = session.request(id);
        session.carry(&mut link, Client, &request, &post(&request.to_string()));
        session.pair.send(&mut link, Server, EVENTS);
        let progress =
            |step| json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progress": step}});
        for message in [progress(1), progress(2), session.response(id)] {
            session.pause(30);
            let event = format!("event: message\ndata: {message}\n\n");
            session.carry(&mut link, Server, &message, &format!("{:x}\r\n{event}\r\n", event.len()));
        }
        session.pair.send(&mut link, Server, "0\r\n\r\n");
    }
    session.placed(false);
    session.placed(true);
}

#[test]
fn http2_replies_overtake_each_other() {
    // Without keys, only the frames' lengths show.
    let frame = |payload: usize| "f".repeat(9 + payload);
    let mut session = Session::new(11);
    let mut link = session.pair.connect(50_000);
    for (sender, length) in [(Client, 60), (Server, 18), (Server, 0), (Client, 0)] {
        session.pair.send(&mut link, sender, &frame(length));
    }
    for ids in [[0, 1, 2], [3, 4, 5]] {
        for request in ids.map(|id| session.request(id)) {
            session.carry(&mut link, Client, &request, &(frame(20) + &frame(request.to_string().len())));
        }
        for response in [ids[2], ids[0], ids[1]].map(|id| session.response(id)) {
            session.pause(20);
            session.pair.send(&mut link, Server, &frame(45));
            session.carry(&mut link, Server, &response, &frame(response.to_string().len()));
        }
    }
    session.placed(false);
}

#[test]
fn twins_are_ambiguous_unless_the_log_names_the_socket() {
    let mut session = Session::new(12);
    let mut links = [50_000, 50_001].map(|port| session.pair.connect(port));
    for id in 0..6 {
        let (request, response) = (session.request(id), session.response(id));
        session.note(Client, &request, None);
        let [_, ours] = links.each_mut().map(|link| session.pair.send(link, Client, &post(&request.to_string())));
        *session.truth.last_mut().unwrap() = Some(ours);
        session.pause(50);
        let [_, ours] = links.each_mut().map(|link| session.pair.send(link, Server, &ok(&response.to_string())));
        session.note(Server, &response, Some(ours));
    }
    let entries = session.correlate(false).entries;
    assert!(entries.iter().filter(|entry| entry.confidence == Confidence::Ambiguous).count() >= 9, "{entries:?}");

    let (client_address, server_address) = ("192.168.1.7:50001".parse().ok(), "203.0.113.9:8000".parse().ok());
    for (index, record) in (0..).zip(&mut session.log) {
        record.exchange = Some(index / 2);
        record.http = Some(Box::new(Http { client_address, server_address, ..Http::default() }));
    }
    assert!(session.placed(false).entries.iter().all(|entry| entry.confidence == Confidence::Inferred));
}

#[test]
fn a_message_that_was_never_sent_is_absent_and_shifts_no_other() {
    for has_keys in [false, true] {
        let mut session = Session::new(13);
        let mut link = session.pair.connect(50_000);
        for id in 0..8 {
            if id == 4 {
                session.note(Client, &json!({"jsonrpc": "2.0", "method": "notifications/cancelled"}), None);
            }
            let (request, response) = (session.request(id), session.response(id));
            session.carry(&mut link, Client, &request, &post(&request.to_string()));
            session.pause(50);
            session.carry(&mut link, Server, &response, &ok(&response.to_string()));
        }
        assert!(session.placed(has_keys).notes.contains(&Note::NotFound { messages: 1 }));
    }
}

#[test]
fn a_short_snap_length_hides_tls_12_and_its_last_chunks_are_still_told() {
    let pair = TlsPair::new(rustls::crypto::aws_lc_rs::cipher_suite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, false);
    let mut session = Session { pair, snap_length: 84, ..Session::new(14) };
    let mut link = session.pair.connect(50_000);
    for id in 0..8 {
        let request = session.request(id);
        let response = json!({"jsonrpc": "2.0", "id": id, "result": {"text": "b".repeat(1000 + 37 * usize::from(id))}});
        session.carry(&mut link, Client, &request, &post(&request.to_string()));
        session.pause(50);
        let frame = session.pair.send(&mut link, Server, &format!("{EVENTS}4ff\r\ndata: {response}\n\n\r\n"));
        session.pair.send(&mut link, Server, "0\r\n\r\n");
        session.note(Server, &response, Some(frame));
    }
    session.placed(false);
}
