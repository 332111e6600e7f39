//! A small help desk over HTTP, which a test changes between two runs.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, Respond, ResponseTemplate};

pub struct State {
    pub next_id: u32,
    pub owner: &'static str,
    /// Each answer of `get_ticket` has a new `trace`.
    pub traces: bool,
    pub hangs: bool,
    /// The member in which `escalar` gives its id.
    pub id_name: &'static str,
    pub limit: Value,
    pub prompts: Value,
    pub oldest_revision: &'static str,
    /// The name of each tool that was called.
    pub called: Vec<String>,
}

pub struct Desk {
    pub url: String,
    state: Arc<Mutex<State>>,
    _server: MockServer,
}

struct Responder(Arc<Mutex<State>>);

impl Desk {
    pub async fn open() -> Self {
        let state = Arc::new(Mutex::new(State {
            next_id: 1,
            owner: "7c9e6679-7425-40de-944b-e07fc1f90ae7",
            traces: false,
            hangs: false,
            id_name: "id",
            limit: json!({"type": "integer"}),
            prompts: json!([{"name": "triage"}]),
            oldest_revision: "2024-11-05",
            called: Vec::new(),
        }));
        let server = MockServer::start().await;
        Mock::given(any()).respond_with(Responder(state.clone())).mount(&server).await;
        Self { url: format!("{}/mcp", server.uri()), state, _server: server }
    }

    pub fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn result(&mut self, method: &str, params: &Value) -> Option<Value> {
        let tool = |name, only_reads| {
            let schema = json!({"type": "object", "properties": {"limit": self.limit}});
            json!({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": only_reads}})
        };
        Some(match method {
            "initialize" => json!({
                "protocolVersion": params["protocolVersion"].as_str()?.max(self.oldest_revision),
                "capabilities": {"tools": {}, "prompts": {}},
                "serverInfo": {"name": "desk", "version": "1"},
            }),
            "tools/list" => json!({"tools": [tool("escalar", false), tool("get_ticket", true)]}),
            "prompts/list" => json!({"prompts": self.prompts}),
            "tools/call" => {
                let answer = self.call(params["name"].as_str()?, &params["arguments"]);
                json!({"content": [{"type": "text", "text": answer.to_string()}]})
            }
            _ => return None,
        })
    }

    fn call(&mut self, tool: &str, arguments: &Value) -> Value {
        self.called.push(tool.to_owned());
        if tool == "escalar" {
            self.next_id += 1;
            return json!({self.id_name: self.next_id - 1});
        }
        let mut ticket = json!({"id": arguments["ticket_id"], "page": arguments["page"], "owner": self.owner});
        ticket["checked"] = jiff::Timestamp::now().to_string().into();
        if self.traces {
            ticket["trace"] = format!("a1{:030x}", fastrand::u128(..1 << 120)).into();
        }
        ticket
    }
}

impl Respond for Responder {
    fn respond(&self, request: &Request) -> ResponseTemplate {
        let Ok(message) = request.body_json::<Value>() else { return ResponseTemplate::new(405) };
        let (Some(id), Some(method)) = (message.get("id"), message["method"].as_str()) else {
            return ResponseTemplate::new(202);
        };
        let mut state = self.0.lock().unwrap();
        let response = match state.result(method, &message["params"]) {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}}),
        };
        let delay = if state.hangs && method == "tools/call" { Duration::from_secs(600) } else { Duration::ZERO };
        ResponseTemplate::new(200).set_body_json(response).set_delay(delay)
    }
}
