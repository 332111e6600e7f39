//! Starts servers, and talks to them with a client that shares no code with them.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Lab, Ran, Running, run, start_listening};

pub const DAY: &str = "2099-12-15";
pub const STATELESS: &str = "2026-07-28";
pub const ACCEPT_BOTH: (&str, &str) = ("Accept", "application/json, text/event-stream");

/// A store that any number of servers may be started on.
pub struct Site {
    pub lab: Lab,
    pub database_url: Option<String>,
}

pub struct Server {
    #[cfg_attr(windows, expect(dead_code, reason = "only Unix tests send it signals"))]
    pub process: Running,
    pub client: Client,
}

#[derive(Clone)]
pub struct Client {
    pub url: String,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

impl Site {
    pub fn with_files() -> Self {
        Self { lab: Lab::new(), database_url: None }
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.lab.command(args);
        command.envs(self.database_url.iter().map(|url| ("DATABASE_URL", url)));
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        run(self.command(args), "")
    }

    pub fn start(&self) -> Server {
        Server::start(self.command(&["serve", "--http", "--port", "0"]))
    }

    /// Pipes lines through `serve`, and returns the messages that it wrote.
    pub fn pipe(&self, lines: &[impl ToString]) -> Vec<Value> {
        let input: String = lines.iter().map(|line| line.to_string() + "\n").collect();
        let ran = run(self.command(&["serve"]), input).exits(0);
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Server {
    pub fn start(command: Command) -> Self {
        let (process, url) = start_listening(command);
        Self { process, client: Client { url } }
    }

    #[cfg(unix)]
    pub fn terminate(&self) {
        let id = nix::unistd::Pid::from_raw(self.process.0.id().try_into().unwrap());
        nix::sys::signal::kill(id, nix::sys::signal::SIGTERM).unwrap();
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Client {
    /// The tool's structured content.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.try_call(tool, arguments).unwrap().unwrap()
    }

    /// Checks that the tool refuses, with all these words.
    #[track_caller]
    pub fn refuses(&self, tool: &str, arguments: Value, words: &[&str]) {
        let reason = self.try_call(tool, arguments).unwrap().unwrap_err();
        assert!(words.iter().all(|word| reason.contains(word)), "{words:?} are not all in: {reason}");
    }

    /// The outer error is the connection's, and the inner one the tool's.
    pub fn try_call(&self, tool: &str, arguments: Value) -> io::Result<Result<Value, String>> {
        let answer = Answer::read(self.begin(
            "POST",
            "/mcp",
            &[("MCP-Protocol-Version", "2025-11-25")],
            &call(1, tool, arguments).to_string(),
        )?)?;
        let result = serde_json::from_str::<Value>(&answer.body)?["result"].take();
        let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer:?}"));
        if result["isError"] == true {
            return Ok(Err(text.to_owned()));
        }
        assert_eq!(serde_json::from_str::<Value>(text).unwrap(), result["structuredContent"]);
        Ok(Ok(result["structuredContent"].clone()))
    }

    /// Books room-001 on [`DAY`], and returns the id.
    #[track_caller]
    pub fn book(&self, start: &str, end: &str) -> String {
        self.call("create_reservation", booking(start, end))["reservation_id"].as_str().unwrap().to_owned()
    }

    pub fn all_reservations(&self) -> Vec<Value> {
        let (mut all, mut cursor) = (Vec::new(), Value::Null);
        loop {
            let mut page = self.call("list_reservations", json!({"limit": 200, "cursor": cursor}));
            all.append(page["reservations"].as_array_mut().unwrap());
            cursor = page["next_cursor"].take();
            if cursor.is_null() {
                return all;
            }
        }
    }

    pub fn ids(&self) -> Vec<String> {
        self.all_reservations().iter().map(|one| one["reservation_id"].as_str().unwrap().to_owned()).collect()
    }

    pub fn post(&self, headers: &[(&str, &str)], body: impl ToString) -> Answer {
        self.send("POST", "/mcp", headers, &body.to_string())
    }

    /// The statuses of `/health` and `/ready`, which say the same in their bodies.
    pub fn health_and_readiness(&self) -> [u16; 2] {
        let (health, readiness) = (self.health(), self.send("GET", "/ready", &[], ""));
        assert_eq!(health.body, readiness.body);
        [health.status, readiness.status]
    }

    pub fn health(&self) -> Answer {
        self.send("GET", "/health", &[], "")
    }

    pub fn send(&self, verb: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        Answer::read(self.begin(verb, path, headers, body).unwrap()).unwrap()
    }

    /// Sends a request. `headers` replace the usual ones of the same name.
    pub fn begin(&self, verb: &str, path: &str, headers: &[(&str, &str)], body: &str) -> io::Result<TcpStream> {
        let (address, length) = (self.url.split('/').nth(2).unwrap(), body.len().to_string());
        let usual = [("Host", address), ("Connection", "close"), ("Content-Length", &length), ACCEPT_BOTH];
        let usual = usual.iter().filter(|(name, _)| !headers.iter().any(|(given, _)| given == name));
        let head: String = usual.chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(address)?;
        stream.set_read_timeout(Some(Duration::from_secs(300)))?;
        stream.write_all(format!("{verb} {path} HTTP/1.1\r\n{head}\r\n{body}").as_bytes())?;
        Ok(stream)
    }
}

impl Answer {
    pub fn read(mut stream: impl Read) -> io::Result<Self> {
        let mut text = String::new();
        stream.read_to_string(&mut text)?;
        let (head, body) = text.split_once("\r\n\r\n").ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(Self { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body: body.to_owned() })
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The status and the JSON-RPC error code, which is 0 for a result.
    #[track_caller]
    pub fn codes(&self) -> (u16, i64) {
        (self.status, self.json()["error"]["code"].as_i64().unwrap_or(0))
    }
}

/// Reads until `end` has come, and no further.
pub fn read_through(stream: &mut impl Read, end: &str) -> String {
    let (mut seen, mut byte) = (Vec::new(), [0]);
    while !seen.ends_with(end.as_bytes()) {
        stream.read_exact(&mut byte).unwrap_or_else(|error| panic!("{error}: {}", String::from_utf8_lossy(&seen)));
        seen.extend(byte);
    }
    String::from_utf8(seen).unwrap()
}

pub fn slot(start: &str, end: &str) -> Value {
    json!({"room_id": "room-001", "date": DAY, "start_time": start, "end_time": end})
}

pub fn booking(start: &str, end: &str) -> Value {
    with(slot(start, end), json!({"reserved_by": "Ana López", "title": "Planificación"}))
}

pub fn with(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn call(id: i64, tool: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

pub fn initialize(version: &str) -> Value {
    let client = json!({"name": "test", "version": "1"});
    request(0, "initialize", json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client}))
}

/// The request with the envelope of the stateless revision.
pub fn stateless(mut request: Value) -> Value {
    request["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    request
}

/// The headers that mirror a stateless request.
pub fn mirror(request: &Value) -> Vec<(&str, &str)> {
    let name = request["params"]["name"].as_str().map(|name| ("Mcp-Name", name));
    let method = request["method"].as_str().unwrap();
    [("MCP-Protocol-Version", STATELESS), ("Mcp-Method", method)].into_iter().chain(name).collect()
}

/// A self-signed certificate for localhost, and its key, as PEM.
pub fn certificate() -> (String, String) {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned(), "127.0.0.1".to_owned()]).unwrap();
    (made.cert.pem(), made.signing_key.serialize_pem())
}

/// Root may write anywhere, and PostgreSQL will not run as root. So when `folder` is root's, it
/// is given to the user nobody, and the command runs as that user.
#[cfg(unix)]
pub fn unprivileged(command: &mut Command, folder: &std::path::Path) {
    use std::os::unix::fs::{MetadataExt, chown};
    use std::os::unix::process::CommandExt;

    const NOBODY: u32 = 65534;
    if folder.metadata().unwrap().uid() == 0 {
        chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
    }
    if folder.metadata().unwrap().uid() == NOBODY {
        command.uid(NOBODY).gid(NOBODY);
    }
}
