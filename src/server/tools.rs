//! An MCP server for a fixed set of tools, in every revision.
//!
//! Results are put together as text, so that what a tool has already serialised is not
//! parsed or escaped again.

use std::sync::{Arc, Mutex};

use http::{HeaderMap, StatusCode};
use serde_json::{Map, Value, json};
use tokio::sync::Semaphore;

use super::fast_path::StatelessCall;
use super::input::{error_reply, id_as_sent};
use super::{Context, Handler, Received, Reply, envelope};
use crate::jsonrpc::{Code, ErrorObject, Message, Request};
use crate::mcp::{Revision, meta, method};
use crate::sys::lock;
use crate::sys::text::{closest, excerpt};

const SUBSCRIPTION_LIMIT: usize = 100;
/// The tools change only with a new release.
const CACHE_MILLIS: u32 = 300_000;

pub trait Tools: Send + Sync + 'static {
    /// An `Implementation`: the server's name and version.
    fn identity(&self) -> Value;

    /// What a model should know to use the tools well.
    fn instructions(&self) -> String;

    /// As the newest revision lists them.
    fn definitions(&self) -> Vec<Value>;

    /// Is called only with a listed name. An error is text that a model can act on.
    fn call(
        &self,
        name: &str,
        arguments: &Map<String, Value>,
    ) -> impl Future<Output = Result<ToolOutput, String>> + Send;

    fn health(&self) -> impl Future<Output = Result<(), String>> + Send;
}

/// A JSON object, ready to be sent as text and as structured content. Cheap to clone.
#[derive(Clone, Debug)]
pub struct ToolOutput(Arc<Serialised>);

#[derive(Debug)]
struct Serialised {
    json: String,
    quoted: String,
}

impl From<Value> for ToolOutput {
    fn from(object: Value) -> Self {
        let json = object.to_string();
        Self(Arc::new(Serialised { quoted: Value::from(json.as_str()).to_string(), json }))
    }
}

pub struct ToolServer<T> {
    tools: T,
    definitions: Vec<Value>,
    names: Vec<String>,
    /// What every stateless result ends with.
    stateless_members: String,
    subscriptions: Semaphore,
    stdio: Mutex<StdioClient>,
    /// On stdio, tool calls take turns, so that a piped script sees its own writes.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct StdioClient {
    negotiated: Option<Revision>,
    /// That of the last request, which is the best guess for input that names none.
    latest: Option<Revision>,
}

/// A request that has passed every check of its form.
struct Call<'a> {
    /// As JSON text.
    id: &'a str,
    request: &'a Request,
    revision: Revision,
    context: &'a Context,
}

impl<T: Tools> Handler for ToolServer<T> {
    async fn handle(&self, mut message: Received, context: &Context) -> Option<Reply> {
        let refuse = |id: Option<&str>, error: ErrorObject| {
            Some(error_reply(id, &error, self.revision(context)).with_status(StatusCode::BAD_REQUEST))
        };
        // An id such as `1E2` is checked as a string, and goes back as it was spelled.
        let unusual_id = if message.json["id"].is_f64() { id_as_sent(&message.text) } else { None };
        if let Some(id) = unusual_id {
            message.json["id"] = id.into();
        }
        let id_text = |id| unusual_id.map_or_else(|| format!("{id}"), str::to_owned);
        let request = match Message::from_value(message.json) {
            Ok(Message::Request(request)) => request,
            // A notification or a response gets no reply, unless its version header is wrong.
            Ok(_) => return refuse(None, envelope::header_revision(context.headers.as_ref()?).err()?),
            Err(invalid) => {
                let error = ErrorObject::new(Code::INVALID_REQUEST, invalid.reason);
                return refuse(invalid.id.map(id_text).as_deref(), error);
            }
        };
        let id = &id_text(request.id.clone());
        let revision = match self.admit(&request, message.batched, context) {
            Ok(revision) => revision,
            Err(error) => return refuse(Some(id), error),
        };
        Some(self.serve(&Call { id, request: &request, revision, context }).await.unwrap_or_else(|error| {
            let not_found = revision.is_stateless() && error.code == Code::METHOD_NOT_FOUND;
            let status = if not_found { StatusCode::NOT_FOUND } else { StatusCode::OK };
            error_reply(Some(id), &error, Some(revision)).with_status(status)
        }))
    }

    async fn shortcut(&self, body: &[u8], headers: &HeaderMap) -> Option<Reply> {
        let call =
            StatelessCall::read(body, headers).filter(|call| self.names.iter().any(|known| known == call.name))?;
        Some(self.run_tool(&call.id.to_string(), call.name, &call.arguments, call.revision).await)
    }

    fn revision(&self, context: &Context) -> Option<Revision> {
        match &context.headers {
            Some(http) => Some(
                envelope::header_revision(http)
                    .unwrap_or(Some(Revision::NEWEST_STATELESS))
                    .unwrap_or(envelope::ASSUMED),
            ),
            None => lock(&self.stdio).latest,
        }
    }

    async fn health(&self) -> Result<(), String> {
        self.tools.health().await
    }
}

impl<T: Tools> ToolServer<T> {
    pub fn new(tools: T) -> Self {
        let definitions = tools.definitions();
        Self {
            names: definitions.iter().filter_map(|tool| Some(tool["name"].as_str()?.to_owned())).collect(),
            definitions,
            stateless_members: format!(
                r#","resultType":"complete","_meta":{}"#,
                json!({meta::SERVER_INFO: tools.identity()})
            ),
            tools,
            subscriptions: Semaphore::new(SUBSCRIPTION_LIMIT),
            stdio: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
        }
    }

    fn admit(&self, request: &Request, batched: bool, context: &Context) -> Result<Revision, ErrorObject> {
        let mut stdio = context.headers.is_none().then(|| lock(&self.stdio));
        let negotiated = stdio.as_ref().and_then(|client| client.negotiated);
        let revision = envelope::revision_of(&request.method, &request.params, context.headers.as_ref(), negotiated)?;
        if batched && (request.method == method::INITIALIZE || !revision.has_batches()) {
            return Err(ErrorObject::new(Code::INVALID_REQUEST, "This request cannot be part of a batch"));
        }
        if let Some(client) = stdio.as_mut().filter(|_| request.method != method::INITIALIZE) {
            client.latest = Some(revision);
        }
        Ok(revision)
    }

    async fn serve(&self, call: &Call<'_>) -> Result<Reply, ErrorObject> {
        let (params, stateless) = (&call.request.params, call.revision.is_stateless());
        let mut result = match call.request.method.as_str() {
            method::TOOLS_CALL => return self.call_tool(call).await,
            method::LISTEN if stateless => return Box::pin(self.listen(call)).await,
            method::INITIALIZE if !stateless => self.initialize(params, call.context)?,
            method::PING if !stateless => json!({}),
            method::TOOLS_LIST if !params["cursor"].is_null() => {
                return Err(invalid_params("Invalid cursor: the tools fit on one page"));
            }
            method::TOOLS_LIST => self.list_tools(call.revision),
            method::DISCOVER if stateless => json!({
                "supportedVersions": envelope::supported_versions(),
                "capabilities": {"tools": {}},
                "instructions": self.tools.instructions(),
            }),
            method => return Err(ErrorObject::method_not_found(method)),
        };
        if stateless {
            result["ttlMs"] = CACHE_MILLIS.into();
            result["cacheScope"] = "public".into();
        }
        Ok(self.result(call, result))
    }

    fn initialize(&self, params: &Value, context: &Context) -> Result<Value, ErrorObject> {
        // Hand-written clients often leave out capabilities and clientInfo, and we need neither.
        let is_mistyped = |member| params.get(member).is_some_and(|value| !value.is_object());
        if !params["protocolVersion"].is_string() || is_mistyped("capabilities") || is_mistyped("clientInfo") {
            return Err(invalid_params(
                "initialize needs a protocolVersion string, and capabilities and clientInfo objects",
            ));
        }
        let wanted = Revision::from_value(&params["protocolVersion"]);
        let revision = wanted.filter(|wanted| wanted.has_handshake()).unwrap_or(Revision::NEWEST_HANDSHAKE);
        if context.headers.is_none() {
            *lock(&self.stdio) = StdioClient { negotiated: Some(revision), latest: Some(revision) };
        }
        Ok(json!({
            "protocolVersion": revision,
            "capabilities": {"tools": {}},
            "serverInfo": self.tools.identity(),
            "instructions": self.tools.instructions(),
        }))
    }

    fn list_tools(&self, revision: Revision) -> Value {
        let mut tools = self.definitions.clone();
        for tool in tools.iter_mut().filter_map(Value::as_object_mut) {
            tool.retain(|member, _| match member.as_str() {
                "title" | "outputSchema" => revision.has_structured_content(),
                "annotations" => revision.has_streamable_http(),
                _ => true,
            });
        }
        json!({"tools": tools})
    }

    async fn call_tool(&self, call: &Call<'_>) -> Result<Reply, ErrorObject> {
        let params = &call.request.params;
        let name = params["name"].as_str().ok_or_else(|| invalid_params("params.name must be a tool's name"))?;
        let names = || self.names.iter().map(String::as_str);
        if !names().any(|known| known == name) {
            let hint = closest(&excerpt(name, 64), names()).map(|near| format!(" (did you mean {near}?)"));
            return Err(invalid_params(&format!("Unknown tool: {}{}", excerpt(name, 64), hint.unwrap_or_default())));
        }
        let arguments = match &params["arguments"] {
            Value::Object(arguments) => arguments,
            Value::Null => &Map::new(),
            _ => return Err(invalid_params("params.arguments must be an object")),
        };
        let _turn = if call.context.headers.is_none() { Some(self.turn.lock().await) } else { None };
        Ok(self.run_tool(call.id, name, arguments, call.revision).await)
    }

    async fn run_tool(&self, id: &str, name: &str, arguments: &Map<String, Value>, revision: Revision) -> Reply {
        let outcome = self.tools.call(name, arguments).await.map_err(|reason| Value::from(reason).to_string());
        let (quoted, member, value) = match &outcome {
            Ok(ToolOutput(output)) if revision.has_structured_content() => {
                (&output.quoted, r#","structuredContent":"#, output.json.as_str())
            }
            Ok(ToolOutput(output)) => (&output.quoted, "", ""),
            Err(quoted) => (quoted, r#","isError":"#, "true"),
        };
        let rest = if revision.is_stateless() { self.stateless_members.as_str() } else { "" };
        let content = r#","result":{"content":[{"type":"text","text":"#;
        Reply::new([r#"{"jsonrpc":"2.0","id":"#, id, content, quoted, "}]", member, value, rest, "}}"].concat())
    }

    /// Nothing here ever changes, so a subscription is granted nothing and merely stays open.
    async fn listen(&self, call: &Call<'_>) -> Result<Reply, ErrorObject> {
        if !call.request.params["notifications"].is_object() {
            return Err(invalid_params("params.notifications must be an object"));
        }
        let Ok(_place) = self.subscriptions.try_acquire() else {
            let reason = format!("The limit of {SUBSCRIPTION_LIMIT} open subscriptions is reached");
            let refusal = error_reply(Some(call.id), &ErrorObject::new(Code::INTERNAL_ERROR, reason), None);
            return Ok(refusal.with_status(StatusCode::TOO_MANY_REQUESTS));
        };
        let tag = json!({meta::SUBSCRIPTION_ID: call.request.id});
        let params = json!({"_meta": tag, "notifications": {}});
        let acknowledgment = Message::notification(method::LISTEN_ACKNOWLEDGED, params);
        if !call.context.outbox.send(acknowledgment.to_bytes()).await {
            return Err(ErrorObject::new(Code::INVALID_REQUEST, "A subscription needs Accept: text/event-stream"));
        }
        call.context.closing.cancelled().await;
        Ok(self.result(call, json!({"_meta": tag})))
    }

    fn result(&self, call: &Call<'_>, mut result: Value) -> Reply {
        if call.revision.is_stateless() {
            result["resultType"] = "complete".into();
            meta::add(&mut result, meta::SERVER_INFO, self.tools.identity());
        }
        Reply::new(format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, call.id))
    }
}

fn invalid_params(reason: &str) -> ErrorObject {
    ErrorObject::new(Code::INVALID_PARAMS, reason)
}
