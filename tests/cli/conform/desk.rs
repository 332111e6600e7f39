//! A correct server of 2025-11-25 over HTTP, whose every answer passes through a twist.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::shop::tool;
use crate::support::{Lab, read_body};

const REVISION: &str = "2025-11-25";

pub struct Asked {
    pub verb: String,
    pub path: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    /// Null if there is none, or it is not JSON.
    pub message: Value,
}

pub struct Answer {
    pub status: u16,
    pub headers: HashMap<&'static str, String>,
    pub body: Body,
}

pub enum Body {
    Empty,
    Json(Value),
    Text(String),
    /// This text again and again with this pause between, until the client hangs up.
    Endless(String, Duration),
    /// Not even the head is sent.
    HangUp,
    /// Nothing is sent, until the client hangs up.
    Withheld,
    /// As `HangUp`, and no connection is taken any more.
    Crash,
}

/// Serves until the test's process ends, and gives the URL.
pub fn start(twist: impl Fn(&Asked, &mut Answer) + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let desk = Arc::new((twist, Mutex::default()));
    let has_crashed = Arc::new(AtomicBool::new(false));
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten().take_while(|_| !has_crashed.load(Relaxed)) {
            let (desk, has_crashed) = (desk.clone(), has_crashed.clone());
            std::thread::spawn(move || {
                let asked = read(&stream)?;
                let mut answer = serve(&asked, &mut desk.1.lock().unwrap());
                desk.0(&asked, &mut answer);
                has_crashed.fetch_or(matches!(answer.body, Body::Crash), Relaxed);
                write(&stream, answer).ok()
            });
        }
    });
    url
}

/// The report of `conform` on a desk with this twist.
pub fn check(twist: impl Fn(&Asked, &mut Answer) + Send + Sync + 'static) -> Value {
    super::conform(&Lab::new(), &[&start(twist)])
}

impl Asked {
    pub fn is(&self, method: &str) -> bool {
        self.message["method"] == method
    }

    /// A proper call of the desk's one tool.
    pub fn runs_tool(&self) -> bool {
        self.is("tools/call") && self.message["params"]["name"] == "look" && self.has_proper_arguments()
    }

    fn has_proper_arguments(&self) -> bool {
        self.message["params"].get("arguments").is_none_or(Value::is_object)
    }

    pub fn result(&self, result: Value) -> Answer {
        Answer::json(200, json!({"jsonrpc": "2.0", "id": self.message["id"], "result": result}))
    }

    pub fn error(&self, code: i64, text: &str) -> Answer {
        Answer::json(200, json!({"jsonrpc": "2.0", "id": self.message["id"], "error": {"code": code, "message": text}}))
    }
}

impl Answer {
    pub fn status(status: u16) -> Self {
        Self { status, headers: HashMap::new(), body: Body::Empty }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self { body: Body::Json(body), ..Self::status(status) }.with("content-type", "application/json")
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, value.to_owned());
        self
    }

    /// The JSON-RPC message, if this has one with that member.
    pub fn message_with(&mut self, member: &str) -> Option<&mut Value> {
        match &mut self.body {
            Body::Json(message) if message.get(member).is_some() => Some(message),
            _ => None,
        }
    }
}

fn serve(asked: &Asked, sessions: &mut HashSet<String>) -> Answer {
    let (message, header) = (&asked.message, |name| asked.headers.get(name));
    let is_response = message.get("result").is_some();
    let status = match (&*asked.verb, header("mcp-session-id")) {
        _ if asked.path != "/mcp" => 404,
        _ if header("origin").is_some() => 403,
        _ if header("mcp-protocol-version").is_some_and(|version| version != REVISION) => 400,
        _ if asked.is("initialize") => {
            let session = format!("{:032x}", fastrand::u128(..));
            sessions.insert(session.clone());
            let info = json!({"name": "desk", "version": "1"});
            let result = json!({"protocolVersion": REVISION, "capabilities": {"tools": {}}, "serverInfo": info});
            return asked.result(result).with("mcp-session-id", &session);
        }
        (_, None) => 400,
        (_, Some(session)) if !sessions.contains(session) => 404,
        ("GET", _) => 405,
        ("DELETE", Some(session)) => {
            sessions.remove(session);
            200
        }
        _ if message["jsonrpc"] != "2.0" || !(message["method"].is_string() || is_response) => 400,
        _ if is_response || message.get("id").is_none() => 202,
        _ => return respond(asked),
    };
    Answer::status(status)
}

fn respond(asked: &Asked) -> Answer {
    match asked.message["method"].as_str().unwrap() {
        "ping" => asked.result(json!({})),
        "tools/list" if asked.message["params"]["cursor"].is_null() => {
            asked.result(json!({"tools": [tool("look", json!({}))]}))
        }
        _ if asked.runs_tool() => asked.result(json!({"content": []})),
        "tools/list" | "tools/call" => asked.error(-32602, "No"),
        _ => asked.error(-32601, "No such method"),
    }
}

fn read(stream: &TcpStream) -> Option<Asked> {
    let mut reader = BufReader::new(stream);
    let text = |line: Vec<u8>| String::from_utf8_lossy(line.trim_ascii_end()).into_owned();
    let mut lines = reader.by_ref().split(b'\n').map_while(Result::ok).map(text).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let field = |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()));
    let headers: HashMap<_, _> = lines.filter_map(field).collect();
    let body = read_body(
        &mut reader,
        headers.get("content-length").map(String::as_str),
        headers.contains_key("transfer-encoding"),
    )?;
    let mut words = first.split(' ').map(str::to_owned);
    let message = serde_json::from_slice(&body).unwrap_or_default();
    Some(Asked { verb: words.next()?, path: words.next()?, headers, message })
}

fn write(mut stream: &TcpStream, answer: Answer) -> std::io::Result<()> {
    let fields: String = answer.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("HTTP/1.1 {} \r\nconnection: close\r\n{fields}\r\n", answer.status);
    match answer.body {
        Body::HangUp | Body::Crash => Ok(()),
        Body::Withheld => stream.read(&mut [0]).map(drop),
        Body::Empty => stream.write_all(head.as_bytes()),
        Body::Json(body) => stream.write_all(format!("{head}{body}").as_bytes()),
        Body::Text(body) => stream.write_all((head + &body).as_bytes()),
        Body::Endless(text, pause) => {
            stream.write_all(head.as_bytes())?;
            loop {
                stream.write_all(text.as_bytes())?;
                std::thread::sleep(pause);
            }
        }
    }
}
