//! A stand-in for the Messages API. It replies from a script, and refuses what the API is known to refuse.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;
use std::sync::{Arc, Mutex};

use regex::Regex;
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, Respond, ResponseTemplate, matchers};

pub const KEY: &str = "sk-ant-test-0123456789abcdef";

pub struct StandIn {
    server: MockServer,
    state: Arc<Mutex<State>>,
}

pub enum Step {
    /// These blocks, after one of thinking, and this stop reason.
    Reply(Vec<Value>, &'static str),
    /// Some text, then an `error` event.
    BreakOff(&'static str),
    Respond(ResponseTemplate),
    /// Says that the request has come, and never answers.
    #[cfg(unix)]
    Hang(std::sync::mpsc::Sender<()>),
}

#[derive(Default)]
struct State {
    script: VecDeque<Step>,
    requests: Vec<Value>,
    headers: Vec<http::HeaderMap>,
    refusals: Vec<String>,
}

pub fn say(words: &str) -> Step {
    Step::Reply(vec![text(words)], "end_turn")
}

pub fn use_tool(name: &str, input: Value) -> Step {
    Step::Reply(vec![tool_use(name, input)], "tool_use")
}

pub fn fail(status: u16, kind: &str, message: &str) -> Step {
    let response = error(status, kind, message);
    Step::Respond(if status >= 429 { response.insert_header("retry-after-ms", "1") } else { response })
}

pub fn text(words: &str) -> Value {
    json!({"type": "text", "text": words})
}

pub fn tool_use(name: &str, input: Value) -> Value {
    json!({"type": "tool_use", "name": name, "input": input})
}

/// A wiremock server that answers every POST to `path`, and has no other method there.
pub fn serve(path: &str, responder: impl Respond + 'static) -> MockServer {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let server = MockServer::builder().start().await;
        Mock::given(matchers::method("POST")).and(matchers::path(path)).respond_with(responder).mount(&server).await;
        Mock::given(matchers::path(path)).respond_with(ResponseTemplate::new(405)).mount(&server).await;
        server
    })
}

impl StandIn {
    pub fn new(script: impl IntoIterator<Item = Step>) -> Self {
        let state = Arc::new(Mutex::new(State { script: script.into_iter().collect(), ..State::default() }));
        let shared = state.clone();
        Self { server: serve("/v1/messages", move |request: &Request| shared.lock().unwrap().answer(request)), state }
    }

    pub fn url(&self) -> String {
        self.server.uri()
    }

    /// The key is never set without the address.
    pub fn serve_to(&self, command: &mut Command) {
        command.env("ANTHROPIC_BASE_URL", self.url()).env("ANTHROPIC_API_KEY", KEY);
    }

    /// The header's value in each request.
    pub fn headers(&self, name: &str) -> Vec<Option<String>> {
        let state = self.state.lock().unwrap();
        state.headers.iter().map(|headers| Some(headers.get(name)?.to_str().unwrap().to_owned())).collect()
    }

    /// The bodies of the requests. None was refused, and the script has run out.
    #[track_caller]
    pub fn finish(self) -> Vec<Value> {
        let state = self.state.lock().unwrap();
        assert_eq!(state.refusals, [""; 0]);
        assert_eq!(state.script.len(), 0, "replies are left over");
        state.requests.clone()
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> ResponseTemplate {
        let body: Value = request.body_json().unwrap();
        self.requests.push(body.clone());
        self.headers.push(request.headers.clone());
        let header = |name| request.headers.get(name).and_then(|value| value.to_str().ok());
        let step = ensure(header("authorization") == Some(&format!("Bearer {KEY}")), "wrong key")
            .and(ensure(header("anthropic-version") == Some("2026-10-21"), "wrong version"))
            .and_then(|()| check(&body))
            .and_then(|()| self.script.pop_front().ok_or("one request too many".into()));
        match step {
            Ok(Step::Reply(blocks, stop)) => {
                let mut events = opening(&body, blocks, self.requests.len());
                events.push(
                    json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}}),
                );
                events.push(json!({"type": "message_stop"}));
                stream(&events)
            }
            Ok(Step::BreakOff(words)) => {
                let mut events = opening(&body, vec![text(words)], self.requests.len());
                events.pop();
                events.push(json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}));
                stream(&events)
            }
            Ok(Step::Respond(response)) => response,
            #[cfg(unix)]
            Ok(Step::Hang(arrived)) => {
                arrived.send(()).unwrap();
                ResponseTemplate::new(500).set_delay(std::time::Duration::from_secs(3600))
            }
            Err(why) => {
                self.refusals.push(why.clone());
                error(400, "invalid_request_error", &why)
            }
        }
    }
}

fn error(status: u16, kind: &str, message: &str) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(json!({"type": "error", "error": {"type": kind, "message": message}}))
}

fn stream(events: &[Value]) -> ResponseTemplate {
    let event = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    ResponseTemplate::new(200).set_body_raw(events.iter().map(event).collect::<String>(), "text/event-stream")
}

/// The events up to the end of the last block. An input that is a string is sent as it is.
fn opening(request: &Value, blocks: Vec<Value>, number: usize) -> Vec<Value> {
    let usage = json!({"input_tokens": 10, "cache_creation_input_tokens": 200, "cache_read_input_tokens": 3000});
    let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}}), json!({"type": "ping"})];
    let thinking = json!({"type": "thinking", "thinking": "Let me see…"});
    for (index, mut block) in [thinking].into_iter().chain(blocks).enumerate() {
        let mut deltas = Vec::new();
        let mut split = |kind: &str, field: &str, whole: Value| {
            let whole: Vec<_> = whole.as_str().map_or_else(|| whole.to_string(), str::to_owned).chars().collect();
            deltas.extend(whole.chunks(5).map(|piece| json!({"type": kind, field: String::from_iter(piece)})));
        };
        if block["type"] == "thinking" {
            let signature = sign(request, list(&request["messages"]).len(), &block["thinking"]);
            split("thinking_delta", "thinking", std::mem::replace(&mut block["thinking"], json!("")));
            deltas.push(json!({"type": "signature_delta", "signature": signature}));
        } else if block["type"] == "text" {
            split("text_delta", "text", std::mem::replace(&mut block["text"], json!("")));
        } else if block["type"] == "tool_use" {
            block["id"] = format!("toolu_{number}_{index}").into();
            split("input_json_delta", "partial_json", std::mem::replace(&mut block["input"], json!({})));
        }
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events
}

/// Binds thinking to the system prompt, the tools and the messages before it.
fn sign(request: &Value, position: usize, thinking: &Value) -> String {
    let mut hasher = DefaultHasher::new();
    let bound = json!([request["system"], request["tools"], list(&request["messages"])[..position], thinking]);
    bound.to_string().hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

fn check(request: &Value) -> Result<(), String> {
    ensure(request["model"].is_string() && request["max_tokens"].is_u64(), "model and max_tokens are required")?;
    ensure(["temperature", "top_p", "top_k"].iter().all(|name| request.get(name).is_none()), "sampling is gone")?;
    ensure(request["system"].as_str().is_none_or(|text| !text.trim().is_empty()), "empty text")?;
    let (tool_name, key) =
        (Regex::new("^[a-zA-Z0-9_-]{1,64}$").unwrap(), Regex::new("^[a-zA-Z0-9_.-]{1,64}$").unwrap());
    let mut names = HashSet::new();
    for tool in list(&request["tools"]) {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["input_schema"]);
        ensure(tool_name.is_match(name) && names.insert(name), "bad tool name")?;
        let is_plain =
            schema["type"] == "object" && ["oneOf", "anyOf", "allOf"].iter().all(|k| schema.get(k).is_none());
        let mut keys = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
        ensure(is_plain && keys.all(|name| key.is_match(name)), "bad schema")?;
    }
    let messages = list(&request["messages"]);
    let mut ids = HashSet::new();
    let mut open: Vec<&Value> = Vec::new();
    for (position, message) in messages.iter().enumerate() {
        let blocks = list(&message["content"]);
        ensure(!blocks.is_empty(), "empty message")?;
        let results: Vec<_> = blocks.iter().filter_map(|block| block.get("tool_use_id")).collect();
        let lead = blocks.iter().take(results.len()).all(|block| block["type"] == "tool_result");
        ensure(lead && results == open, "unpaired tool_use")?;
        open = blocks.iter().filter(|block| block["type"] == "tool_use").map(|block| &block["id"]).collect();
        ensure(open.iter().all(|id| ids.insert(id.to_string())), "repeated id")?;
        for block in blocks.iter().chain(blocks.iter().flat_map(|block| list(&block["content"]))) {
            match block["type"].as_str().unwrap() {
                "text" => ensure(!block["text"].as_str().unwrap().trim().is_empty(), "empty text")?,
                "thinking" => {
                    ensure(block["signature"] == sign(request, position, &block["thinking"]), "altered thinking")?
                }
                "tool_use" => ensure(block["input"].is_object(), "input is not an object")?,
                "tool_result" if block["is_error"] == true => {
                    let parts = list(&block["content"]);
                    ensure(!parts.is_empty() && parts.iter().all(|part| part["type"] == "text"), "bad error result")?;
                }
                _ => {}
            }
        }
    }
    ensure(open.is_empty(), "unpaired tool_use")?;
    let last = messages.last().ok_or("no messages")?;
    let is_paused = list(&last["content"]).iter().any(|block| block["type"] == "server_tool_use");
    ensure(messages[0]["role"] == "user" && (last["role"] == "user" || is_paused), "prefill")
}

fn ensure(holds: bool, why: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(why.to_owned()) }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[test]
fn the_stand_in_refuses_what_the_api_refuses() {
    let mut good = json!({"model": "m", "max_tokens": 1, "system": "s",
    "tools": [{"name": "t", "input_schema": {"type": "object"}}],
    "messages": [
        {"role": "user", "content": [text("q")]},
        {"role": "assistant", "content": [
            {"type": "thinking", "thinking": "so"}, {"type": "tool_use", "id": "1", "name": "t", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": [text("r")]}]},
    ]});
    good["messages"][1]["content"][0]["signature"] = sign(&good, 1, &json!("so")).into();
    assert_eq!(check(&good), Ok(()));
    for (place, value, why) in [
        ("/messages/2/content/0", text("next"), "unpaired tool_use"),
        ("/messages/2/content/0/content/0/text", json!(" "), "empty text"),
        ("/tools/0/name", json!("a.b"), "bad tool name"),
        ("/tools/0/input_schema", json!({"type": "object", "anyOf": []}), "bad schema"),
        ("/messages/1/content/0/thinking", json!("no"), "altered thinking"),
        ("/messages/0/content/0/text", json!("other"), "altered thinking"),
        ("/system", json!("later"), "altered thinking"),
    ] {
        let mut bad = good.clone();
        *bad.pointer_mut(place).unwrap() = value;
        assert_eq!(check(&bad), Err(why.to_owned()), "{place}");
    }
}
