//! A server with one tool, `go`, that answers one method in a way of the test's choosing.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::support::{BINARY, Lab, Ran, run};

/// Where the answer to one request goes.
pub struct Reply<'a> {
    stream: &'a TcpStream,
    is_http: bool,
    id: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Stdio,
    Http,
}

pub struct Mock {
    port: u16,
}

type Behaviour = dyn Fn(&mut Reply<'_>) -> io::Result<()> + Send + Sync;

impl Reply<'_> {
    /// Writes part of a message.
    pub fn part(&mut self, text: &str) -> io::Result<()> {
        self.stream.write_all(text.as_bytes())
    }

    pub fn begin(&mut self) -> io::Result<()> {
        self.part(if self.is_http { "data: " } else { "" })
    }

    pub fn send(&mut self, json: &str) -> io::Result<()> {
        self.part(&if self.is_http { format!("data: {json}\n\n") } else { format!("{json}\n") })
    }

    pub fn result(&mut self, json: &str) -> io::Result<()> {
        self.send(&format!(r#"{{"jsonrpc":"2.0","id":{},"result":{json}}}"#, self.id))
    }

    pub fn error(&mut self, message: &str) -> io::Result<()> {
        self.send(&json!({"jsonrpc": "2.0", "id": self.id, "error": {"code": -32000, "message": message}}).to_string())
    }
}

impl Mock {
    pub fn new(
        method: &'static str,
        behave: impl Fn(&mut Reply<'_>) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let (listener, behave) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(behave));
        let port = listener.local_addr().unwrap().port();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let behave = behave.clone();
                std::thread::spawn(move || serve(&stream, method, &*behave));
            }
        });
        Self { port }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/mcp", self.port)
    }

    /// The command of a stdio server that leads here.
    pub fn command(&self) -> [String; 3] {
        let bridge = format!("exec 3<>/dev/tcp/127.0.0.1/{}; cat <&3 & cat >&3", self.port);
        ["bash".into(), "-c".into(), bridge]
    }

    /// Has one of our commands call the tool, with half a gigabyte of address space.
    pub fn meet(&self, lab: &Lab, command: &str, way: Way, flags: &[&str]) -> Ran {
        let [program, arguments @ ..] = self.command();
        let entry = match way {
            Way::Stdio => json!({"command": program, "args": arguments}),
            Way::Http => json!({"url": self.url()}),
        };
        lab.write("mcp.json", json!({"mcpServers": {"m": entry}}).to_string());
        lab.write("go.yaml", "steps:\n  - call: go");
        let words: &[&str] = match command {
            "call" => &["call", "go", "--server", "m"],
            "chat" => &["chat", "--config", "mcp.json"],
            "session" => &["conform", "--session=go.yaml", "--server", "m", "--timeout=120"],
            _ => &[command, &self.url()],
        };
        run(confined(lab, &[words, flags].concat()), "/call go\n/log full\n")
    }
}

/// `mcp-lab` under `ulimit -v`.
pub fn confined(lab: &Lab, args: &[&str]) -> std::process::Command {
    let mut command = lab.program("sh");
    command.args(["-c", r#"ulimit -v 500000; exec "$0" "$@""#, BINARY]).args(args);
    command
}

fn serve(stream: &TcpStream, method: &str, behave: &Behaviour) -> io::Result<()> {
    let mut input = BufReader::new(stream);
    loop {
        let mut line = String::new();
        input.read_line(&mut line)?;
        let is_http = !line.starts_with('{');
        let request: Value = serde_json::from_str(&if is_http { body(&mut input)? } else { line }).unwrap_or_default();
        let mut reply = Reply { stream, is_http, id: request["id"].clone() };
        if is_http {
            let status = if reply.id.is_null() { "202 Accepted" } else { "200 OK\r\nContent-Type: text/event-stream" };
            reply.part(&format!("HTTP/1.1 {status}\r\nConnection: close\r\n\r\n"))?;
        }
        match request["method"].as_str().unwrap_or_default() {
            _ if reply.id.is_null() => {}
            asked if asked == method => behave(&mut reply)?,
            "initialize" => reply.result(
                r#"{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"m","version":"1"}}"#,
            )?,
            "tools/list" => reply.result(
                r#"{"tools":[{"name":"go","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true,"openWorldHint":false}}]}"#,
            )?,
            _ => reply.error("unknown")?,
        }
        if is_http {
            return Ok(());
        }
    }
}

fn body(input: &mut impl BufRead) -> io::Result<String> {
    let head: Vec<_> = input.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    io::read_to_string(input.take(length.unwrap_or(0)))
}
