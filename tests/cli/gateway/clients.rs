//! `record` with several clients at once, and with requests that are sent again.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};

use serde_json::{Value, json};

use super::mock::{self, Reply, Request};
use super::{assert_client_is_blameless, client_faults, record, recorded};
use crate::support::{Lab, read_body};

const REUSE: &str = "jsonrpc/client-id-unique-in-session";

/// Its tool `echo` returns its `text`.
fn answer(request: &Request) -> Reply {
    let message = request.message();
    let result = match message["method"].as_str().unwrap() {
        "initialize" => json!({
            "protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "echo", "version": "1"},
        }),
        "tools/call" => json!({
            "resultType": "complete",
            "content": [{"type": "text", "text": format!("heard {}", message["params"]["arguments"]["text"].as_str().unwrap())}],
        }),
        _ => return Reply::new(202).with("Content-Length: 0"),
    };
    let body = json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string();
    Reply::of("application/json", Cursor::new(body.clone())).with(&format!("Content-Length: {}", body.len()))
}

/// Adds a new session id to the answer to each `initialize`.
fn with_sessions(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> String {
    let count = AtomicUsize::new(0);
    mock::start(move |request| match answer(request) {
        reply if request.is("initialize") => reply.with(&format!("Mcp-Session-Id: s{}", count.fetch_add(1, Relaxed))),
        reply => reply,
    })
}

struct Socket(RefCell<BufReader<TcpStream>>);

impl Socket {
    fn to(url: &str) -> Self {
        Self(BufReader::new(TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap()).into())
    }

    /// Gives the session header of the reply, if it has one.
    fn post(&self, headers: &str, mut message: Value) -> Option<String> {
        message["jsonrpc"] = "2.0".into();
        let (body, stream) = (message.to_string(), &mut *self.0.borrow_mut());
        let request = format!(
            "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAccept: application/json, text/event-stream\r\n{headers}\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.get_mut().write_all(request.as_bytes()).unwrap();
        let head: Vec<_> = stream.lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
        read_body(stream, header("content-length: "), header("transfer-encoding: ").is_some()).unwrap();
        header("mcp-session-id: ").map(|id| format!("Mcp-Session-Id: {id}\r\n"))
    }

    /// Gives the headers of the client's later requests.
    fn initialize(&self) -> String {
        let info = json!({"name": "twin", "version": "1"});
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info});
        let session = self.post("", json!({"id": 1, "method": "initialize", "params": params}));
        session.unwrap_or_default() + "MCP-Protocol-Version: 2025-11-25\r\n"
    }

    fn confirm(&self, headers: &str) {
        self.post(headers, json!({"method": "notifications/initialized"}));
    }

    fn open(&self) -> String {
        let headers = self.initialize();
        self.confirm(&headers);
        headers
    }

    fn call(&self, headers: &str, id: u32, text: &str) {
        let params = json!({"name": "echo", "arguments": {"text": text}, "_meta": {"progressToken": id}});
        self.post(headers, json!({"id": id, "method": "tools/call", "params": params}));
    }

    fn call_stateless(&self, id: u32, text: &str) {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": {"name": "twin", "version": "1"},
            "progressToken": id,
        });
        let params = json!({"name": "echo", "arguments": {"text": text}, "_meta": meta});
        let headers = "MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: echo\r\n";
        self.post(headers, json!({"id": id, "method": "tools/call", "params": params}));
    }
}

/// Every reader of the recording gives each of these texts its own answer, and finds no other call.
#[track_caller]
fn assert_each_has_its_answer(lab: &Lab, texts: &[&str]) {
    for text in texts {
        recorded(lab, &format!("heard {text}"));
        let replay = [env!("CARGO_BIN_EXE_mcp-lab"), "replay", "record.log"];
        let arguments = format!("arguments:={}", json!({"text": text}));
        let call = ["call", "--method=tools/call", "name=echo", &arguments, "--"];
        lab.run(&[&call[..], &replay].concat()).exits(0).prints(&format!("heard {text}"));
    }
    let log = lab.run(&["log", "record.log", "--tool=echo", "--format=json"]).json();
    for call in log["exchanges"].as_array().unwrap().iter().filter(|call| call["status"] != "refused") {
        let heard = format!("heard {}", call["request"]["params"]["arguments"]["text"].as_str().unwrap());
        assert_eq!(call["response"]["result"]["content"][0]["text"], heard);
    }
    assert_eq!((&log["tools"][0]["calls"], &log["tools"][0]["errors"]), (&json!(texts.len()), &json!(0)));
    let script = lab.run(&["script", "record.log"]).exits(0);
    assert_eq!(script.stdout.matches("call: echo").count(), texts.len(), "{}", script.stdout);
    assert!(!script.stderr.contains("left out"), "{}", script.stderr);
    assert_client_is_blameless(lab);
}

#[test]
fn two_clients_are_blameless_on_any_sockets_until_one_repeats_an_id() {
    let own = [0, 1, 1, 0, 0, 1, 0, 1, 0];
    let (shared, pooled, always_new) = ([0; 9], [0, 1, 0, 1, 1, 1, 2, 0, 2], [0, 1, 2, 3, 4, 5, 6, 7, 8]);
    let same_session = mock::start(|request| answer(request).with("Mcp-Session-Id: same"));
    for server in [mock::start(answer), with_sessions(answer), same_session] {
        for plan in [own, shared, pooled, always_new] {
            let lab = Lab::new();
            let (_proxy, url) = record(&lab, &server, &[]);
            let sockets: Vec<_> = (0..9).map(|_| std::cell::LazyCell::new(|| Socket::to(&url))).collect();
            let on = |step: usize| &sockets[plan[step]];
            let (first, second) = (on(0).initialize(), on(1).initialize());
            on(2).confirm(&second);
            on(3).confirm(&first);
            on(4).call(&first, 2, "a");
            on(5).call(&second, 2, "b");
            on(6).call(&first, 3, "c");
            on(7).call(&second, 3, "d");
            assert_each_has_its_answer(&lab, &["a", "b", "c", "d"]);
            Socket::to(&url).call(&first, 3, "again");
            recorded(&lab, "heard again");
            assert_eq!(client_faults(&lab), [REUSE], "{plan:?}");
        }
    }
}

#[test]
fn calls_with_one_id_may_overlap_in_either_era() {
    for is_stateless in [false, true] {
        let (lab, both) = (Lab::new(), Barrier::new(2));
        let server = mock::start(move |request| {
            if request.is("tools/call") {
                both.wait();
            }
            answer(request)
        });
        let (_proxy, url) = record(&lab, &server, &[]);
        std::thread::scope(|scope| {
            for text in ["a", "b"] {
                let socket = Socket::to(&url);
                scope.spawn(move || match is_stateless {
                    true => socket.call_stateless(2, text),
                    false => socket.call(&socket.open(), 2, text),
                });
            }
        });
        assert_each_has_its_answer(&lab, &["a", "b"]);
        let calls = lab.read_lines("record.log").into_iter().filter(|line| line["message"]["method"] == "tools/call");
        let connections: Vec<_> = calls.map(|line| line["connection"].clone()).collect();
        assert_ne!(connections[0], connections[1]);
    }
}

#[test]
fn a_client_that_forgets_its_session_is_blamed_but_not_one_from_before_the_recording() {
    let lab = Lab::new();
    let (_proxy, url) = record(&lab, &with_sessions(answer), &[]);
    let socket = Socket::to(&url);
    socket.call(&socket.open(), 2, "new");
    socket.call("Mcp-Session-Id: earlier\r\nMCP-Protocol-Version: 2025-11-25\r\n", 2, "old");
    assert_each_has_its_answer(&lab, &["new", "old"]);
    socket.call("MCP-Protocol-Version: 2025-11-25\r\n", 3, "forgot");
    recorded(&lab, "heard forgot");
    assert_eq!(client_faults(&lab), ["http/client-session-id-sent"]);
}

#[test]
fn a_request_that_was_turned_away_may_be_sent_again() {
    for status in [401, 403, 429, 503, 307, 308, 404, 500] {
        let (lab, refusal) = (Lab::new(), Mutex::new(Some(status)));
        let server = with_sessions(move |request| {
            let refusal = refusal.lock().unwrap().take_if(|_| request.is("tools/call"));
            refusal.map_or_else(|| answer(request), |status| Reply::new(status).with("Content-Length: 0"))
        });
        let (_proxy, url) = record(&lab, &server, &[]);
        let socket = Socket::to(&url);
        let headers = socket.open();
        socket.call(&headers, 2, "twice");
        socket.call(&if status == 404 { socket.open() } else { headers }, 2, "twice");
        if status == 500 {
            recorded(&lab, "heard twice");
            assert_eq!(client_faults(&lab), [REUSE]);
        } else {
            assert_each_has_its_answer(&lab, &["twice"]);
            lab.run(&["log", "record.log"]).prints(&format!("refused with HTTP {status}"));
        }
    }
}

#[test]
fn the_error_in_a_refusal_is_not_replayed() {
    let (lab, is_first) = (Lab::new(), Mutex::new(true));
    let server = mock::start(move |request| {
        if !request.is("tools/call") || !std::mem::take(&mut *is_first.lock().unwrap()) {
            return answer(request);
        }
        let error = json!({"jsonrpc": "2.0", "id": 2, "error": {"code": -32001, "message": "The token has expired"}});
        let mut reply = Reply::new(401).with("Content-Type: application/json");
        reply.body = Box::new(Cursor::new(error.to_string()));
        reply
    });
    let (_proxy, url) = record(&lab, &server, &[]);
    let socket = Socket::to(&url);
    let headers = socket.open();
    socket.call(&headers, 2, "twice");
    socket.call(&headers, 2, "twice");
    recorded(&lab, "heard twice");
    assert_client_is_blameless(&lab);
    let call = ["call", "--method=tools/call", "name=echo", r#"arguments:={"text":"twice"}"#];
    lab.run(&[&call[..], &["--", env!("CARGO_BIN_EXE_mcp-lab"), "replay", "record.log"]].concat())
        .prints("heard twice");
}

#[test]
fn several_shims_share_one_file() {
    let (lab, binary) = (Lab::new(), env!("CARGO_BIN_EXE_mcp-lab"));
    let seats = ["min_capacity=1", "min_capacity=999"];
    let call = |seats, server: &[&str]| {
        lab.run(&[&["call", "find_available_rooms", "date=2099-12-15", seats, "--", binary], server].concat()).exits(0)
    };
    let shim = ["record", "--out=record.log", "--", binary, "serve"];
    let direct = std::thread::scope(|scope| {
        seats.map(|seats| scope.spawn(move || call(seats, &shim))).map(|thread| thread.join().unwrap().stdout)
    });
    assert_ne!(direct[0], direct[1]);
    assert_eq!(seats.map(|seats| call(seats, &["replay", "record.log", "--run=all"]).stdout), direct);
    assert_client_is_blameless(&lab);
}
