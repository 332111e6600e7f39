//! A stateless server with tools only, whose pages hold two each.

use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, Respond, ResponseTemplate};

use crate::support::Lab;

const INVALID_PARAMS: i64 = -32602;

/// A result, or the code of an error.
type Outcome = Result<Value, i64>;

#[derive(Clone)]
pub struct Shop {
    pub tools: Vec<Value>,
    /// Gets the params of each well-formed call of a listed tool.
    pub call: fn(&Value) -> Outcome,
    /// Every page has a cursor, also past the end.
    pub is_endless: bool,
}

impl Default for Shop {
    fn default() -> Self {
        Self { tools: Vec::new(), call: |_| Ok(json!({"content": []})), is_endless: false }
    }
}

impl Shop {
    pub async fn open(self) -> MockServer {
        let server = MockServer::start().await;
        Mock::given(any()).respond_with(self).mount(&server).await;
        server
    }

    /// The report of `conform`, and the params of every `tools/call` that arrived.
    pub async fn check(self, args: &[&str]) -> (Value, Vec<Value>) {
        let server = self.open().await;
        let report = super::conform(&Lab::new(), &[&[format!("{}/mcp", server.uri()).as_str()], args].concat());
        let requests = server.received_requests().await.unwrap();
        let messages = requests.iter().filter_map(|request| request.body_json::<Value>().ok());
        (
            report,
            messages.filter(|message| message["method"] == "tools/call").map(|call| call["params"].clone()).collect(),
        )
    }

    fn serve(&self, method: &str, params: &Value) -> Outcome {
        let is_listed = self.tools.iter().any(|tool| tool["name"] == params["name"]);
        match method {
            "server/discover" => Ok(json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})),
            "tools/list" => {
                let start = params["cursor"].as_str().map_or(Ok(0), str::parse).map_err(|_| INVALID_PARAMS)?;
                let mut page = json!({"tools": self.tools.iter().skip(start).take(2).collect::<Vec<_>>()});
                if self.is_endless || start + 2 < self.tools.len() {
                    page["nextCursor"] = (start + 2).to_string().into();
                }
                Ok(page)
            }
            "tools/call" if is_listed && params.get("arguments").is_none_or(Value::is_object) => (self.call)(params),
            "tools/call" => Err(INVALID_PARAMS),
            _ => Err(-32601),
        }
    }
}

impl Respond for Shop {
    fn respond(&self, request: &Request) -> ResponseTemplate {
        let message: Value = request.body_json().unwrap_or_default();
        let (Some(id), Some(method)) = (message.get("id"), message["method"].as_str()) else {
            return ResponseTemplate::new(if message["method"].is_string() { 202 } else { 405 });
        };
        match self.serve(method, &message["params"]) {
            Ok(Value::Object(members)) => {
                let mut result = json!({"resultType": "complete", "ttlMs": 0, "cacheScope": "public"});
                result.as_object_mut().unwrap().extend(members);
                ResponseTemplate::new(200).set_body_json(json!({"jsonrpc": "2.0", "id": id, "result": result}))
            }
            outcome => {
                let error =
                    json!({"jsonrpc": "2.0", "id": id, "error": {"code": outcome.unwrap_err(), "message": "No"}});
                ResponseTemplate::new(if error["error"]["code"] == -32601 { 404 } else { 400 }).set_body_json(error)
            }
        }
    }
}

pub fn tool(name: &str, properties: Value) -> Value {
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties}, "annotations": {"readOnlyHint": true, "openWorldHint": false}})
}

pub fn form_for_a_name(state: Option<&Value>) -> Value {
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    let form =
        json!({"method": "elicitation/create", "params": {"message": "Who are you?", "requestedSchema": schema}});
    let mut result = json!({"resultType": "input_required", "inputRequests": {"who": form}});
    state.into_iter().for_each(|state| result["requestState"] = state.clone());
    result
}

/// Keeps every rule about input. Its state is the tool's name.
pub fn ask_for_a_name(params: &Value) -> Outcome {
    let answers = &params["inputResponses"];
    let is_well_formed = answers.is_null() || answers.as_object().is_some_and(|all| all.values().all(Value::is_object));
    if params["_meta"]["io.modelcontextprotocol/clientCapabilities"].get("elicitation").is_none() {
        return Err(-32021);
    }
    if !is_well_formed || params.get("requestState").is_some_and(|state| *state != params["name"]) {
        return Err(INVALID_PARAMS);
    }
    match (answers["who"]["action"].as_str(), answers["who"]["content"]["name"].as_str()) {
        (Some("accept"), Some(name)) => Ok(json!({"content": [{"type": "text", "text": format!("Hello {name}")}]})),
        (Some("decline" | "cancel"), _) => Ok(json!({"content": []})),
        _ => Ok(form_for_a_name(Some(&params["name"]))),
    }
}
