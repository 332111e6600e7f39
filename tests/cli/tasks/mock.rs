//! A server with tasks over HTTP, in both eras. Its tasks move on by one step at each poll.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use wiremock::{MockServer, Request, ResponseTemplate};

use crate::chat::stand_in::serve;

pub const CORE: &str = "--revision=2025-11-25";
pub const EXTENSION: &str = "--revision=2026-07-28";
pub const BOTH: [&str; 2] = [CORE, EXTENSION];

const EXTENSION_ID: &str = "io.modelcontextprotocol/tasks";
/// All but `either` run only as tasks, and `asks` only in the extension.
const TOOLS: [&str; 15] = [
    "sum",
    "either",
    "asks",
    "refuses",
    "breaks",
    "endless",
    "vanishes",
    "gives_up",
    "flaky",
    "cut_off",
    "divide",
    "unhurried",
    "late",
    "asks_and_fails",
    "asks_and_quits",
];

pub struct TaskServer {
    server: MockServer,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    tasks: Vec<Task>,
    requests: Vec<Value>,
}

#[derive(Default)]
struct Task {
    id: String,
    tool: String,
    arguments: Value,
    polls: u64,
    answer: Option<Value>,
    is_cancelled: bool,
}

impl TaskServer {
    pub fn new() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        Self { server: serve("/mcp", move |request: &Request| shared.lock().unwrap().reply(request)), state }
    }

    pub fn url(&self) -> String {
        format!("{}/mcp", self.server.uri())
    }

    pub fn count(&self, method: &str) -> usize {
        self.state.lock().unwrap().requests.iter().filter(|request| request["method"] == method).count()
    }

    /// How many tasks there have been, and how many of those were cancelled.
    pub fn tasks(&self) -> (usize, usize) {
        let tasks = &self.state.lock().unwrap().tasks;
        (tasks.len(), tasks.iter().filter(|task| task.is_cancelled).count())
    }
}

impl State {
    fn reply(&mut self, http: &Request) -> ResponseTemplate {
        let request: Value = http.body_json().unwrap();
        self.requests.push(request.clone());
        if request.get("id").is_none() {
            return ResponseTemplate::new(202);
        }
        let (method, params) = (request["method"].as_str().unwrap(), &request["params"]);
        let capabilities = &params["_meta"]["io.modelcontextprotocol/clientCapabilities"];
        let is_stateless = capabilities.is_object();
        let takes_task = capabilities["extensions"][EXTENSION_ID].is_object() || params["task"].is_object();
        let outcome = match (method, params["taskId"].as_str()) {
            ("tools/call", _) => self.call(params, takes_task, is_stateless),
            (_, Some(id)) if is_stateless && !(takes_task && http.headers["mcp-name"] == id) => Err(error(-32020)),
            (_, Some(id)) => {
                let task = self.tasks.iter_mut().find(|task| task.id == id).unwrap();
                task.polls += u64::from(method == "tasks/get");
                if (task.tool == "flaky" && task.polls == 1) || task.tool == "cut_off" {
                    return ResponseTemplate::new(502);
                }
                task.serve(method, params, is_stateless)
            }
            _ => Ok(about_the_server(method)),
        };
        let mut response = json!({"jsonrpc": "2.0", "id": request["id"]});
        match outcome {
            Ok(result) => response["result"] = result,
            Err(error) => response["error"] = error,
        }
        if let Some(result) = response.get_mut("result").and_then(Value::as_object_mut).filter(|_| is_stateless) {
            result.entry("resultType").or_insert("complete".into());
        }
        let is_slow = params["name"] == "late" || (method == "tasks/result" && self.holds_result(params));
        let delay = if method == "tools/call" { Duration::from_millis(300) } else { Duration::from_secs(1) };
        let status = if response["error"]["code"] == -32021 { 400 } else { 200 };
        ResponseTemplate::new(status).set_body_json(response).set_delay(if is_slow { delay } else { Duration::ZERO })
    }

    fn holds_result(&self, params: &Value) -> bool {
        self.tasks.iter().any(|task| params["taskId"] == task.id && task.tool.starts_with("asks_and"))
    }

    fn call(&mut self, params: &Value, takes_task: bool, is_stateless: bool) -> Result<Value, Value> {
        let tool = params["name"].as_str().unwrap().to_owned();
        // Only the extension forbids ids that can be guessed.
        let id =
            if is_stateless { format!("job-{:032x}", fastrand::u128(..)) } else { format!("job-{}", self.tasks.len()) };
        match (takes_task, is_stateless) {
            (false, _) if tool == "either" => return Ok(text("plain")),
            (false, false) => return Err(error(-32601)),
            (false, true) => {
                let data = json!({"requiredCapabilities": {"extensions": {EXTENSION_ID: {}}}});
                return Err(json!({"code": -32021, "message": "It needs tasks", "data": data}));
            }
            (true, _) => self.tasks.push(Task {
                id: id.clone(),
                tool,
                arguments: params["arguments"].clone(),
                ..Task::default()
            }),
        }
        let mut task = report(&id, "working", "queued", is_stateless);
        if !is_stateless {
            return Ok(json!({"task": task}));
        }
        task["resultType"] = "task".into();
        Ok(task)
    }
}

impl Task {
    fn serve(&mut self, method: &str, params: &Value, is_stateless: bool) -> Result<Value, Value> {
        let id = params["taskId"].as_str().unwrap();
        let report = |status, message| report(id, status, message, is_stateless);
        match method {
            "tasks/cancel" => {
                self.is_cancelled = true;
                return Ok(if is_stateless { json!({}) } else { report("cancelled", "stopped") });
            }
            "tasks/update" => {
                assert!(self.answer.replace(params["inputResponses"]["who"].clone()).is_none());
                self.polls = 0;
                return Ok(json!({}));
            }
            "tasks/result" => {
                let mut result = self.outcome()?;
                result["_meta"] = json!({"io.modelcontextprotocol/related-task": {"taskId": id}});
                return Ok(result);
            }
            _ => {}
        }
        let is_stuck =
            matches!(&*self.tool, "endless" | "late") || (self.tool == "divide" && self.arguments["by"] == -1);
        match self.tool.as_str() {
            "asks_and_fails" | "asks_and_quits" if self.polls < 2 => Ok(report("input_required", "needs a name")),
            "asks_and_fails" => Ok(report("failed", "the printer is on fire")),
            "asks_and_quits" => Ok(report("cancelled", "nobody answered")),
            "unhurried" if self.polls < 2 => {
                let mut task = report("working", "halfway");
                task[if is_stateless { "pollIntervalMs" } else { "pollInterval" }] = 600_000.into();
                Ok(task)
            }
            "vanishes" => Err(error(-32602)),
            "gives_up" => Ok(report("cancelled", "out of quota")),
            // The question is still there for one poll after its answer.
            "asks" if self.answer.is_none() || self.polls < 2 => {
                let form = json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
                let params = json!({"mode": "form", "message": "Who is it for?", "requestedSchema": form});
                let mut task = report("input_required", "needs a name");
                task["inputRequests"] = json!({"who": {"method": "elicitation/create", "params": params}});
                Ok(task)
            }
            _ if self.polls < 2 || is_stuck => Ok(report("working", "halfway")),
            _ => {
                let outcome = self.outcome();
                let has_failed = outcome.is_err() || (!is_stateless && self.tool == "refuses");
                let mut task = report(if has_failed { "failed" } else { "completed" }, "over");
                match outcome {
                    Ok(result) if is_stateless => task["result"] = result,
                    Err(error) if is_stateless => task["error"] = error,
                    _ => {}
                }
                Ok(task)
            }
        }
    }

    fn outcome(&self) -> Result<Value, Value> {
        let name = self.answer.as_ref().and_then(|answer| answer["content"]["name"].as_str());
        match self.tool.as_str() {
            "refuses" => Ok(json!({"isError": true, "content": [{"type": "text", "text": "not today"}]})),
            "breaks" => Err(json!({"code": -32603, "message": "the disk is full"})),
            "divide" if self.arguments["by"] == 0 => {
                Err(json!({"code": -32603, "message": "ZeroDivisionError: by zero"}))
            }
            "asks" => Ok(text(&format!("Hello, {}", name.unwrap_or("nobody")))),
            _ => Ok(text("42")),
        }
    }
}

fn about_the_server(method: &str) -> Value {
    let tool = |name| {
        let by = json!({"type": "integer", "minimum": -1, "maximum": 9, "default": 2});
        let properties = if name == "divide" { json!({"by": by}) } else { json!({}) };
        json!({"name": name, "description": "A tool.", "inputSchema": {"type": "object", "properties": properties},
            "annotations": {"readOnlyHint": true, "openWorldHint": false},
            "execution": {"taskSupport": if name == "either" { "optional" } else { "required" }}})
    };
    match method {
        "initialize" => json!({"protocolVersion": "2025-11-25", "serverInfo": {"name": "jobs", "version": "1"},
            "capabilities": {"tools": {}, "tasks": {"cancel": {}, "requests": {"tools": {"call": {}}}}}}),
        "server/discover" => json!({"supportedVersions": ["2026-07-28"], "ttlMs": 0, "cacheScope": "public",
            "capabilities": {"tools": {}, "extensions": {EXTENSION_ID: {}}}}),
        "tools/list" => json!({"tools": TOOLS.map(tool), "ttlMs": 0, "cacheScope": "public"}),
        _ => json!({}),
    }
}

fn report(id: &str, status: &str, message: &str, is_stateless: bool) -> Value {
    let (lifetime, pause) = if is_stateless { ("ttlMs", "pollIntervalMs") } else { ("ttl", "pollInterval") };
    json!({"taskId": id, "status": status, "statusMessage": message, "createdAt": "2026-01-01T00:00:00Z",
        "lastUpdatedAt": "2026-01-01T00:00:00Z", lifetime: 60_000, pause: 10})
}

fn text(words: &str) -> Value {
    json!({"content": [{"type": "text", "text": words}]})
}

fn error(code: i64) -> Value {
    json!({"code": code, "message": "No"})
}
