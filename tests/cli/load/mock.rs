//! A server of the handshake era with one tool, `go`, whose calls get what the test chooses.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::read_body;

pub struct Mock {
    port: u16,
    shared: Arc<Shared>,
}

/// A call of `go`.
pub struct Call {
    /// From 1, over all sessions.
    pub number: u64,
    pub id: Value,
    pub arguments: Value,
}

pub enum Reply {
    Body(Value),
    Events(Vec<Value>),
    Status(&'static str),
    Silence,
    /// Closes every connection, and takes no new one.
    Die,
}

struct Shared {
    behave: Box<dyn Fn(&Call) -> Reply + Send + Sync>,
    calls: AtomicU64,
    connections: AtomicU64,
    sessions: AtomicU64,
    most_sessions: AtomicU64,
    is_dead: AtomicBool,
}

impl Call {
    pub fn answer(&self, text: &str) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id, "result": {"content": [{"type": "text", "text": text}]}})
    }

    pub fn succeed(&self) -> Reply {
        Reply::Body(self.answer("done"))
    }

    pub fn fail(&self, text: &str) -> Reply {
        let mut answer = self.answer(text);
        answer["result"]["isError"] = true.into();
        Reply::Body(answer)
    }

    pub fn refuse(&self, code: i64, message: &str) -> Reply {
        Reply::Body(json!({"jsonrpc": "2.0", "id": self.id, "error": {"code": code, "message": message}}))
    }
}

impl Mock {
    pub fn new(behave: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shared = Arc::new(Shared {
            behave: Box::new(behave),
            calls: 0.into(),
            connections: 0.into(),
            sessions: 0.into(),
            most_sessions: u64::MAX.into(),
            is_dead: false.into(),
        });
        let mock = Self { port: listener.local_addr().unwrap().port(), shared: shared.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.is_dead.load(SeqCst)) {
                let shared = shared.clone();
                std::thread::spawn(move || shared.serve(&stream));
            }
        });
        mock
    }

    pub fn with_most_sessions(self, most: u64) -> Self {
        self.shared.most_sessions.store(most, SeqCst);
        self
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/mcp", self.port)
    }

    /// A line for bash that makes a stdio server of it.
    #[cfg(unix)]
    pub fn bridge(&self) -> String {
        format!("exec 3<>/dev/tcp/127.0.0.1/{} 4<&0; cat <&4 >&3 & cat <&3", self.port)
    }

    pub fn calls(&self) -> u64 {
        self.shared.calls.load(SeqCst)
    }

    pub fn connections(&self) -> u64 {
        self.shared.connections.load(SeqCst)
    }

    pub fn sessions(&self) -> u64 {
        self.shared.sessions.load(SeqCst)
    }
}

impl Shared {
    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        self.connections.fetch_add(1, SeqCst);
        stream.set_nodelay(true)?;
        let mut input = BufReader::new(stream);
        while let Some((is_http, request)) = read_request(&mut input).filter(|_| !self.is_dead.load(SeqCst)) {
            let text = match (self.reply_to(&request), is_http) {
                (Reply::Die, _) => {
                    self.is_dead.store(true, SeqCst);
                    break;
                }
                (Reply::Silence, _) | (Reply::Status(_), false) => String::new(),
                (Reply::Body(message), false) => format!("{message}\n"),
                (Reply::Events(messages), false) => messages.iter().map(|message| format!("{message}\n")).collect(),
                (Reply::Body(message), true) => http("200 OK", "application/json", &message.to_string()),
                (Reply::Events(messages), true) => {
                    let events: String = messages.iter().map(|message| format!("data: {message}\n\n")).collect();
                    http("200 OK", "text/event-stream", &events)
                }
                (Reply::Status(status), true) => http(status, "text/plain", ""),
            };
            stream.write_all(text.as_bytes())?;
        }
        Ok(())
    }

    fn reply_to(&self, request: &Value) -> Reply {
        let id = &request["id"];
        let result = |result: Value| Reply::Body(json!({"jsonrpc": "2.0", "id": id, "result": result}));
        match request["method"].as_str().unwrap_or_default() {
            _ if id.is_null() => Reply::Status("202 Accepted"),
            "initialize" if self.sessions.fetch_add(1, SeqCst) >= self.most_sessions.load(SeqCst) => {
                Reply::Status("500 Internal Server Error")
            }
            "initialize" => result(json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "mock", "version": "1"},
            })),
            "tools/list" => result(json!({"tools": [
                {"name": "go", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}},
                {"name": "wipe", "inputSchema": {"type": "object"}},
            ]})),
            "tools/call" => (self.behave)(&Call {
                number: self.calls.fetch_add(1, SeqCst) + 1,
                id: id.clone(),
                arguments: request["params"]["arguments"].clone(),
            }),
            _ => Reply::Body(json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "unknown"}})),
        }
    }
}

/// Whether it came as HTTP or as a line, and its JSON.
fn read_request(input: &mut impl BufRead) -> Option<(bool, Value)> {
    let first = input.lines().next()?.ok()?;
    if first.starts_with('{') {
        return Some((false, serde_json::from_str(&first).ok()?));
    }
    let head: Vec<_> = input.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
    Some((true, serde_json::from_slice(&read_body(input, length, false)?).unwrap_or_default()))
}

fn http(status: &str, kind: &str, body: &str) -> String {
    let head = format!("Content-Type: {kind}\r\nMcp-Session-Id: s\r\nContent-Length: {}", body.len());
    format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}")
}
