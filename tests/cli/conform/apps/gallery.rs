//! A server with one app, in either era, whose every result passes through a twist.

use std::collections::HashSet;
use std::sync::Mutex;

use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::conform::desk;
use crate::conform::shop::tool;

pub const PAGE: &str = "ui://gallery/wall.html";
const MIME_TYPE: &str = "text/html;profile=mcp-app";
const EXTENSION: &str = "io.modelcontextprotocol/ui";

/// What the server has for one client.
pub struct Exhibit {
    pub is_for_host: bool,
    /// The first one is `look`, which has the UI.
    pub tools: Vec<Value>,
    pub listed: Vec<Value>,
    /// The contents of [`PAGE`], or null if there is no such resource.
    pub page: Value,
    /// The result of any tool.
    pub answer: Value,
}

#[derive(Clone, Copy)]
pub struct Gallery {
    /// Only a client that declares the extension sees anything of the app.
    pub is_gated: bool,
    pub twist: fn(&mut Exhibit),
}

impl Gallery {
    /// Serves 2025-11-25 until the test's process ends, and gives the URL.
    pub fn with_handshake(self) -> String {
        let hosts = Mutex::new(HashSet::new());
        desk::start(move |asked, answer| {
            let (mut hosts, params) = (hosts.lock().unwrap(), &asked.message["params"]);
            if asked.is("initialize") && answer.status == 200 {
                answer.message_with("result").unwrap()["result"]["capabilities"]["resources"] = json!({});
                hosts.extend(is_host(&params["capabilities"]).then(|| answer.headers["mcp-session-id"].clone()));
            } else if answer.status == 200 {
                let is_for_host = asked.headers.get("mcp-session-id").is_some_and(|session| hosts.contains(session));
                match self.serve(asked.message["method"].as_str().unwrap_or_default(), params, is_for_host) {
                    Some(Ok(result)) => *answer = asked.result(result),
                    Some(Err(code)) => *answer = asked.error(code, "No"),
                    None => {}
                }
            }
        })
    }

    /// Serves 2026-07-28 at `/mcp`. It checks no header and no envelope.
    pub async fn stateless(self) -> MockServer {
        let respond = move |request: &Request| {
            let message: Value = request.body_json().unwrap_or_default();
            let (method, params) = (message["method"].as_str().unwrap_or_default(), &message["params"]);
            let outcome = if method == "server/discover" {
                Ok(json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}, "resources": {}}}))
            } else {
                let is_for_host = is_host(&params["_meta"]["io.modelcontextprotocol/clientCapabilities"]);
                self.serve(method, params, is_for_host).unwrap_or(Err(-32601))
            };
            let mut response = json!({"jsonrpc": "2.0", "id": message["id"]});
            match outcome {
                Ok(result) => {
                    response["result"] = json!({"resultType": "complete", "ttlMs": 0, "cacheScope": "private"});
                    response["result"].as_object_mut().unwrap().extend(result.as_object().unwrap().clone());
                }
                Err(code) => {
                    response["error"] = json!({"code": if code == -32002 { -32602 } else { code }, "message": "No"})
                }
            }
            ResponseTemplate::new(if response["error"]["code"] == -32601 { 404 } else { 200 }).set_body_json(response)
        };
        let server = MockServer::start().await;
        Mock::given(any()).respond_with(respond).mount(&server).await;
        server
    }

    /// A result, or the code of an error. `None` for a method that is not about tools or resources.
    fn serve(self, method: &str, params: &Value, is_for_host: bool) -> Option<Result<Value, i64>> {
        let Exhibit { tools, listed, page, answer, .. } = self.exhibit(is_for_host);
        let is_listed = tools.iter().any(|tool| tool["name"] == params["name"]);
        Some(match method {
            "tools/list" | "resources/list" if params.get("cursor").is_some() => Err(-32602),
            "tools/list" => Ok(json!({"tools": tools})),
            "resources/list" => Ok(json!({"resources": listed})),
            "tools/call" if is_listed && params.get("arguments").is_none_or(Value::is_object) => Ok(answer),
            "resources/read" if params["uri"] == PAGE && !page.is_null() => Ok(json!({"contents": [page]})),
            "resources/read" if params["uri"].is_string() => Err(-32002),
            "tools/call" | "resources/read" => Err(-32602),
            _ => return None,
        })
    }

    fn exhibit(self, is_for_host: bool) -> Exhibit {
        let ui = json!({"csp": {"connectDomains": ["https://art.example.com"]}, "permissions": {"camera": {}}});
        let mut exhibit = Exhibit {
            is_for_host,
            tools: vec![tool("look", json!({}))],
            listed: vec![json!({"uri": PAGE, "name": "wall", "mimeType": MIME_TYPE})],
            page: json!({"uri": PAGE, "mimeType": MIME_TYPE, "text": "<!DOCTYPE html><p>Art", "_meta": {"ui": ui}}),
            answer: json!({"content": [{"type": "text", "text": "Three paintings"}]}),
        };
        exhibit.tools[0]["_meta"] = json!({"ui": {"resourceUri": PAGE}});
        (self.twist)(&mut exhibit);
        if self.is_gated && !is_for_host {
            exhibit.tools.truncate(1);
            exhibit.tools[0].as_object_mut().unwrap().remove("_meta");
            (exhibit.listed, exhibit.page) = (Vec::new(), Value::Null);
        }
        exhibit
    }
}

fn is_host(capabilities: &Value) -> bool {
    capabilities["extensions"][EXTENSION]["mimeTypes"] == json!([MIME_TYPE])
}
