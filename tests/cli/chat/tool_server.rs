//! An MCP server over HTTP, with the odd tools that our own does not have.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use wiremock::{MockServer, Request, ResponseTemplate};

use super::stand_in::{serve, text};

pub struct ToolServer {
    server: MockServer,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    tools: Vec<Value>,
    calls: Vec<Value>,
    /// How many more requests find it asleep.
    asleep: usize,
}

pub fn reading(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}})
}

pub fn writing(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

impl ToolServer {
    /// A tool answers with its argument `result`, or with the HTTP status in `status`. Given a
    /// `form`, it asks that first and repeats the answer. Given `grow`, the server gains that tool.
    /// Given `hang`, it never answers.
    pub fn new(tools: impl IntoIterator<Item = Value>) -> Self {
        let state = Arc::new(Mutex::new(State { tools: tools.into_iter().collect(), ..State::default() }));
        let shared = state.clone();
        Self { server: serve("/mcp", move |request: &Request| shared.lock().unwrap().answer(request)), state }
    }

    pub fn sleep_for(&self, requests: usize) {
        self.state.lock().unwrap().asleep = requests;
    }

    pub fn url(&self) -> String {
        format!("{}/mcp", self.server.uri())
    }

    /// The `mcpServers` that name it `t`.
    pub fn config(&self) -> Value {
        json!({"t": {"url": self.url()}})
    }

    /// The name and arguments of each call.
    pub fn calls(&self) -> Vec<Value> {
        self.state.lock().unwrap().calls.iter().map(|call| json!([call["name"], call["arguments"]])).collect()
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> ResponseTemplate {
        if let Some(left) = self.asleep.checked_sub(1) {
            self.asleep = left;
            let waking = ResponseTemplate::new(503).insert_header("x-render-routing", "hibernate-wake-error");
            return waking.insert_header("retry-after", "1");
        }
        let request: Value = request.body_json().unwrap();
        let (params, arguments) = (&request["params"], &request["params"]["arguments"]);
        let mut result = match request["method"].as_str().unwrap() {
            "server/discover" => json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}),
            "tools/list" => json!({"tools": self.tools}),
            _ => {
                self.calls.push(params.clone());
                self.tools.extend(arguments.get("grow").cloned());
                if let Some(status) = arguments["status"].as_u64() {
                    return ResponseTemplate::new(u16::try_from(status).unwrap());
                }
                if arguments["hang"] == true {
                    return ResponseTemplate::new(500).set_delay(Duration::from_secs(3600));
                }
                match (arguments.get("form"), params.get("inputResponses")) {
                    (_, Some(answers)) => json!({"content": [text(&answers["q"].to_string())]}),
                    (Some(form), _) => json!({"resultType": "input_required",
                        "inputRequests": {"q": {"method": "elicitation/create", "params": form}}}),
                    _ => arguments.get("result").cloned().unwrap_or(json!({"content": [text("done")]})),
                }
            }
        };
        result.as_object_mut().unwrap().entry("resultType").or_insert("complete".into());
        ResponseTemplate::new(200).set_body_json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
    }
}
