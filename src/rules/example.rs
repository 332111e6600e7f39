//! A terse notation for transcripts, in which each rule's examples are written.
//!
//! Steps are parted by a newline or ` ; `, and a step's options by ` | `. JSON may have bare keys
//! and single quotes. `>` is the client, `<` the server.
//!
//! | Step | Meaning |
//! |---|---|
//! | `> 1 tools/call {name:'a'}` | a request; the id is any JSON without a space; params are optional |
//! | `< notifications/x {a:1}` | a notification |
//! | `< 1 {tools:[]}` | a result |
//! | `< 1 error -32601`, `< null error {code:1}` | an error; with the id `-` it has none |
//! | `< {id:1}`, `< [...]` | this JSON, with nothing added |
//! | `< raw a\xffb`, `< unfinished text` | these bytes |
//! | `< 1 {a:'…5000'}` | a string of that many letters |
//! | `> GET`, `> DELETE`, `> GET /path` | an HTTP request with no body |
//! | `<` | an HTTP head (202 unless told) or an event, with no body |
//! | `< end`, `> end`, `< broken` | that side closes the stream or pipe |
//! | `> timeout 1`, `< exit 0`, `< killed`, `< stderr text`, `< limit` | those events |
//! | `+ 1.5` | seconds pass |
//! | `@ 2025-06-18 http bare` | a new connection; each word is optional; `bare` has no opening; `log` as transport records none |
//! | `@ 1` | back to the first connection |
//!
//! | Option | Meaning |
//! |---|---|
//! | `404`, `Name: value`, `-Name` | set the status; set or remove a header |
//! | `sse`, `id=7`, `event=x`, `retry=5` | the reply is a stream; the event's fields |
//! | `as g`, `on g` | name a request's exchange; go on with that one |
//! | `plain` | add no `_meta` envelope or `resultType` |
//! | `probe NAME` | a probe sent it |
//! | `server {…}`, `client {…}`, `session ID`, `url URL` | on `@`: capabilities (all, unless told) and the rest |
//!
//! Unless it begins with `@`, an example opens a connection in the rule's newest revision, over its
//! transport or stdio, with a handshake or `server/discover`. Correct envelopes and headers are
//! filled in. A server's step joins the exchange that carried its id, or else the latest.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Check, Rule, Scope, assess};
use crate::jsonrpc::Payload;
use crate::mcp::{Party, Revision, headers, meta, method, task};
use crate::transcript::{Event, Exit, Headers, Http, Record, Sse, TransportKind};

/// The rule's verdict on an example, in the revision of its first connection that the rule has.
pub fn verdict(rule: &Rule, text: &str) -> Check {
    let writer = Writer::write(rule, text);
    let revision = writer.connections.iter().map(|connection| connection.revision).find(|used| rule.applies_to(*used));
    let scope = Scope {
        revisions: vec![revision.unwrap_or(rule.newest_revision())],
        only: vec![rule.id.into()],
        ..Scope::default()
    };
    assess(&writer.records, &scope).checks.pop().unwrap_or_else(|| panic!("{} does not apply to {text}", rule.id))
}

/// The transcript of an example.
pub fn records(rule: &Rule, text: &str) -> Vec<Record> {
    Writer::write(rule, text).records
}

struct Writer {
    records: Vec<Record>,
    now: Timestamp,
    connections: Vec<Connection>,
    current: usize,
    exchanges: u64,
}

struct Connection {
    revision: Revision,
    transport: Option<TransportKind>,
    url: String,
    session: Option<String>,
    capabilities: Value,
    /// By name, and by the id of the request that each carried.
    exchanges: HashMap<String, u64>,
    latest: Option<u64>,
}

impl Writer {
    fn write(rule: &Rule, text: &str) -> Self {
        let now = Timestamp::UNIX_EPOCH;
        let mut writer = Self { records: vec![], now, connections: vec![], current: 0, exchanges: 0 };
        let steps = text.lines().flat_map(|line| line.split(" ; ")).map(str::trim).filter(|step| !step.is_empty());
        if !text.trim().starts_with('@') {
            writer.connect(rule, "", &[]);
        }
        for step in steps {
            let (body, options) = split(&step[1..]);
            match &step[..1] {
                "@" => writer.connect(rule, body, &options),
                "+" => writer.now += SignedDuration::from_secs_f64(body.parse().unwrap()),
                _ => writer.step(step),
            }
        }
        writer
    }

    fn connect(&mut self, rule: &Rule, words: &str, options: &[&str]) {
        if let Ok(number) = words.parse::<usize>() {
            self.current = number - 1;
            return;
        }
        let (mut revision, mut transport) = (rule.newest_revision(), rule.transport.or(Some(TransportKind::Stdio)));
        for word in words.split_whitespace().filter(|word| *word != "bare") {
            match word.parse() {
                Ok(named) => revision = named,
                Err(_) if word == "log" => transport = None,
                Err(_) => transport = Some(serde_json::from_value(word.into()).expect(word)),
            }
        }
        let all = "{tools:{listChanged:true},prompts:{listChanged:true},resources:{listChanged:true,subscribe:true},\
                   logging:{},completions:{}}";
        let server = option(options, "server ").map_or_else(|| with_tasks(all, rule, revision), loose);
        let all = "{roots:{listChanged:true},sampling:{tools:{},context:{}},elicitation:{form:{},url:{}}}";
        let capabilities = option(options, "client ").map_or_else(|| with_tasks(all, rule, revision), loose);
        let url = option(options, "url ").unwrap_or("http://127.0.0.1/mcp").to_owned();
        let initialize = meta::initialize_params(revision.as_str(), &capabilities);
        self.current = self.connections.len();
        let (session, exchanges, latest, target) = (None, HashMap::new(), None, url.clone());
        self.connections.push(Connection { revision, transport, url, session, capabilities, exchanges, latest });
        if let Some(transport) = transport {
            self.push(Record::new(self.now, Party::Client, Event::Open { transport, target }));
        }
        if words.contains("bare") {
            return;
        }
        if transport == Some(TransportKind::Sse) {
            self.step("> GET");
            self.step("< raw /messages | event=endpoint");
        }
        if revision.is_stateless() {
            self.step("> 'open' server/discover");
            let result = format!("supportedVersions:['{revision}'],capabilities:{server},ttlMs:0,cacheScope:'public'");
            return self.step(&format!("< 'open' {{{result}}}"));
        }
        self.step(&format!("> 'open' initialize {initialize}"));
        let session = option(options, "session ").map(|id| format!(" | Mcp-Session-Id: {id}")).unwrap_or_default();
        let result = format!("protocolVersion:'{revision}',capabilities:{server},serverInfo:{{name:'s',version:'1'}}");
        self.step(&format!("< 'open' {{{result}}}{session}"));
        self.step("> notifications/initialized");
        if transport == Some(TransportKind::Http) {
            self.step("<");
        }
    }

    fn step(&mut self, step: &str) {
        let sender = match &step[..1] {
            ">" => Party::Client,
            "<" => Party::Server,
            _ => panic!("`{step}` is not a step"),
        };
        let (body, options) = split(&step[1..]);
        let (word, rest) = body.split_once(' ').unwrap_or((body, ""));
        let event = match word {
            "" | "GET" | "DELETE" => Event::NoBody,
            "raw" => Event::Message(Payload::new(unescape(rest))),
            "unfinished" => Event::Unfinished(Payload::new(unescape(rest))),
            "end" => Event::End { error: None },
            "broken" => Event::End { error: Some("connection reset".into()) },
            "timeout" => Event::Timeout { id: if rest.is_empty() { Value::Null } else { loose(rest) } },
            "exit" => Event::Exit(Exit { code: rest.parse().ok(), ..Exit::default() }),
            "killed" => Event::Exit(Exit { killed: true, ..Exit::default() }),
            "stderr" => Event::Stderr(rest.into()),
            "limit" => Event::Limit("too long".into()),
            _ if body.starts_with(['{', '[']) => Event::Message((&loose(body)).into()),
            _ => Event::Message((&self.message(sender, body, options.contains(&"plain"))).into()),
        };
        let mut record = Record::new(self.now, sender, event);
        record.probe = option(&options, "probe ").map(Into::into);
        if matches!(self.connections[self.current].transport, Some(TransportKind::Http | TransportKind::Sse)) {
            match (&record.event, sender) {
                (Event::Message(_) | Event::NoBody, Party::Client) => {
                    self.begin_exchange(&mut record, body, &options);
                }
                _ => self.continue_exchange(&mut record, &options),
            }
        }
        self.push(record);
    }

    fn message(&self, sender: Party, body: &str, plain: bool) -> Value {
        let Connection { revision, capabilities, .. } = &self.connections[self.current];
        let mut message = json!({"jsonrpc": "2.0"});
        let (mut word, mut rest) = body.split_once(' ').unwrap_or((body, ""));
        if !word.starts_with(char::is_alphabetic) || matches!(word, "null" | "true") {
            if word != "-" {
                message["id"] = loose(word);
            }
            let names_method_or_error = rest.starts_with(char::is_alphabetic) && rest != "null";
            (word, rest) = if names_method_or_error { rest.split_once(' ').unwrap_or((rest, "")) } else { ("", rest) };
        }
        let fills_in = revision.is_stateless() && !plain;
        match (word, (!rest.is_empty()).then(|| loose(rest))) {
            ("error", Some(Value::Number(code))) => message["error"] = json!({"code": code, "message": "No"}),
            ("error", error) => message["error"] = error.unwrap(),
            ("", result) => {
                message["result"] = result.expect(body);
                if let Some(result) = message["result"].as_object_mut().filter(|_| fills_in) {
                    result.entry("resultType").or_insert("complete".into());
                }
            }
            (method, params) => {
                message["method"] = method.into();
                if let Some(params) = params {
                    message["params"] = params;
                }
                let is_request = sender == Party::Client && message.get("id").is_some();
                if fills_in && is_request && method != method::INITIALIZE {
                    meta::add_envelope(&mut message["params"], revision.as_str(), capabilities);
                }
            }
        }
        message
    }

    fn begin_exchange(&mut self, record: &mut Record, body: &str, options: &[&str]) {
        let connection = &mut self.connections[self.current];
        self.exchanges += 1;
        (record.exchange, connection.latest) = (Some(self.exchanges), Some(self.exchanges));
        let message = record.messages().first().cloned().unwrap_or_default();
        let (verb, path) =
            if record.payload().is_some() { ("POST", "") } else { body.split_once(' ').unwrap_or((body, "")) };
        let ids = record.messages().iter().filter(|message| message.get("method").is_some());
        let names = ids.map(|message| message["id"].to_string()).chain([verb.into()]);
        let names = names.chain(option(options, "as ").map(Into::into)).filter(|name| name != "null");
        connection.exchanges.extend(names.map(|name| (name, self.exchanges)));
        let mut head = Headers::default();
        let accept = if verb == "GET" { headers::EVENT_STREAM } else { headers::ACCEPT_BOTH };
        head.append("accept", accept.as_bytes());
        if verb == "POST" {
            head.append("content-type", headers::JSON.as_bytes());
        }
        let method = message["method"].as_str().unwrap_or_default();
        if method != method::INITIALIZE {
            if connection.revision.is_stateless() && verb == "POST" {
                head.0.extend(Headers::from(&headers::for_stateless_request(method, &message["params"], &[])).0);
            }
            if connection.revision.has_version_header() && head.get(headers::PROTOCOL_VERSION).is_none() {
                head.append(headers::PROTOCOL_VERSION, connection.revision.as_str().as_bytes());
            }
            if let Some(id) = &connection.session {
                head.append(headers::SESSION_ID, id.as_bytes());
            }
        }
        let is_old = connection.transport == Some(TransportKind::Sse) && verb == "POST";
        let url = url::Url::parse(&connection.url).unwrap().join(if is_old { "/messages" } else { path }).unwrap();
        let (verb, url) = (Some(verb.into()), Some(url.into()));
        record.http = Some(Box::new(Http { verb, url, headers: alter(head, options), ..Http::default() }));
    }

    fn continue_exchange(&mut self, record: &mut Record, options: &[&str]) {
        let connection = &mut self.connections[self.current];
        let message = record.messages().first().cloned().unwrap_or_default();
        let status = options.iter().find_map(|option| option.parse::<u16>().ok());
        let name = match &record.event {
            Event::Timeout { id } => id.to_string(),
            Event::Message(_) if connection.transport == Some(TransportKind::Sse) && status.is_none() => "GET".into(),
            _ if message.get("method").is_none() => message["id"].to_string(),
            _ => String::new(),
        };
        let name = option(options, "on ").unwrap_or(&name);
        record.exchange = connection.exchanges.get(name).copied().or(connection.latest);
        let field = |name| option(options, name).map(str::to_owned);
        let fields =
            Sse { event: field("event="), id: field("id="), retry: field("retry=").and_then(|ms| ms.parse().ok()) };
        let is_stream = options.contains(&"sse") || fields != Sse::default() || message.get("method").is_some();
        record.sse = (fields != Sse::default()).then(|| Box::new(fields));
        let has_head = self.records.iter().any(|old| old.exchange == record.exchange && old.sender == record.sender);
        if has_head || record.sender == Party::Client || matches!(record.event, Event::End { .. }) {
            return;
        }
        let mut head = Headers::default();
        if is_stream || record.payload().is_some() {
            head.append("content-type", if is_stream { headers::EVENT_STREAM } else { headers::JSON }.as_bytes());
        }
        let status = status.or(Some(if head.0.is_empty() { 202 } else { 200 }));
        let head = alter(head, options);
        connection.session = head.get(headers::SESSION_ID).map(Into::into).or(connection.session.take());
        record.http = Some(Box::new(Http { status, headers: head, ..Http::default() }));
    }

    fn push(&mut self, record: Record) {
        let is_log = self.connections[self.current].transport.is_none();
        self.records.push(Record { connection: (!is_log).then_some(self.current as u64 + 1), ..record });
        self.now += SignedDuration::from_millis(1);
    }
}

/// For a rule about tasks, both parties declare those of the revision too.
fn with_tasks(capabilities: &str, rule: &Rule, revision: Revision) -> Value {
    let mut capabilities = loose(capabilities);
    if rule.area() == "tasks" {
        let requests = "{tools:{call:{}},sampling:{createMessage:{}},elicitation:{create:{}}}";
        capabilities["tasks"] = json!({"list": {}, "cancel": {}, "requests": loose(requests)});
    } else if rule.area() == "ext-tasks" && revision.is_stateless() {
        capabilities["extensions"] = json!({task::EXTENSION: {}});
    }
    capabilities
}

/// JSON with bare keys and single quotes allowed.
fn loose(text: &str) -> Value {
    let json = jsonc_parser::parse_to_serde_value(&lengthen(text), &Default::default());
    json.unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// Writes out a string that is given by its length.
fn lengthen(text: &str) -> String {
    let Some((before, rest)) = text.split_once("'…") else { return text.to_owned() };
    let (length, after) = rest.split_once('\'').unwrap();
    format!("{before}'{}'{after}", "x".repeat(length.parse().unwrap()))
}

fn split(step: &str) -> (&str, Vec<&str>) {
    let mut parts = step.split(" | ").map(str::trim);
    (parts.next().unwrap_or_default(), parts.collect())
}

fn option<'a>(options: &[&'a str], prefix: &str) -> Option<&'a str> {
    options.iter().find_map(|option| option.strip_prefix(prefix))
}

fn alter(mut head: Headers, options: &[&str]) -> Headers {
    for option in options {
        if let Some(name) = option.strip_prefix('-') {
            head.0.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        } else if let Some((name, value)) = option.split_once(": ").filter(|(name, _)| !name.contains(' ')) {
            head.0.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
            head.append(name, value.as_bytes());
        }
    }
    head
}

fn unescape(text: &str) -> Vec<u8> {
    let mut parts = text.split("\\x");
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(&part.as_bytes()[2..]);
    }
    bytes
}
