//! The requests that `call` sends, and the hints that follow a refusal.

use std::sync::Arc;

use anyhow::bail;
use serde_json::{Map, Value, json};

use super::arguments::fill_in;
use super::callable::Callable;
use super::input::Input;
use super::offer;
use super::render;
use super::terminal::Terminal;
use crate::cli::output;
use crate::cli::target::Named;
use crate::client::{self, Client};
use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::{List, Outcome, method};
use crate::schema::{Compiled, Document, Merged, Verdict};
use crate::sys::text::{closest, excerpt};

pub struct Caller<'a> {
    pub client: &'a Client,
    pub server: &'a Named,
    pub input: &'a Input,
    pub terminal: Arc<Terminal>,
}

pub const FILL_IN: &str = "to fill in its form, add --answer key=text or --yes";

pub struct Answer {
    pub outcome: Result<Value, ErrorObject>,
    /// Makes the text of a result.
    pub render: fn(&Value) -> String,
    /// What may have been wrong with the request.
    pub hint: Option<String>,
}

impl Caller<'_> {
    /// Calls a tool or gets a prompt.
    pub async fn call(&self, kind: List, name: &str) -> anyhow::Result<Answer> {
        let entry = offer::find(self.client, kind, name).await?;
        self.server.refuse_left_out((kind == List::TOOLS).then_some(name))?;
        let schema = entry.as_ref().map_or(&Value::Null, |entry| &entry.schema);
        let see_usage = format!("--usage shows the arguments of `{name}`");
        let arguments = match self.input.to_object(schema) {
            Err(error) if entry.is_some() => bail!("{error:#}\n{see_usage}"),
            arguments => arguments?,
        };
        warn_of_typos(&arguments, schema);
        let outcome = self.ask(kind.used_by, json!({"name": name, "arguments": arguments})).await?;
        let hint = entry.filter(|_| has_failed(&outcome)).and_then(|entry| match fault_in(&arguments, &entry) {
            Some(fault) => Some(format!("the arguments do not fit the schema: {fault}\n{see_usage}")),
            None => outcome.as_ref().is_err_and(|error| error.code == Code::INVALID_PARAMS).then_some(see_usage),
        });
        let hint = outcome.as_ref().is_err_and(wants_forms).then(|| FILL_IN.to_owned()).or(hint);
        let render = if kind == List::TOOLS { render::tool_result } else { render::prompt_result };
        Ok(Answer { outcome, render, hint })
    }

    /// `address` is a URI, or a template for the arguments to fill in.
    pub async fn read(&self, address: &str) -> anyhow::Result<Answer> {
        offer::warn_if_undeclared(self.client, List::RESOURCES);
        let uri = fill_in(address, |schema| self.input.to_object(schema))?;
        let outcome = self.ask(method::RESOURCES_READ, json!({"uri": uri})).await?;
        let hint = if outcome.is_err() { offer::hint_for_resource(self.client, address).await } else { None };
        Ok(Answer { outcome, render: render::resource_result, hint })
    }

    /// `None` for a notification, which has no answer.
    pub async fn send(&self, name: &str) -> anyhow::Result<Option<Answer>> {
        let params = if self.input.is_empty() { Value::Null } else { self.input.to_object(&Value::Null)? };
        self.server.refuse_left_out(params["name"].as_str().filter(|_| name == method::TOOLS_CALL))?;
        let typo = closest(name, method::OF_CLIENTS).filter(|meant| *meant != name);
        let hint = typo.map(|meant| format!("did you mean `{meant}`?"));
        if name.starts_with("notifications/") {
            self.client.notify(name, params).await?;
            output::note("The notification was sent. It has no answer.");
            let is_near = |meant: &&str| strsim::osa_distance(name, meant) <= 2;
            typo.filter(is_near).inspect(|meant| output::warn(format!("MCP has no `{name}`; did you mean `{meant}`?")));
            return Ok(None);
        }
        let outcome = match self.client.request(name, params).await {
            Err(client::Error::Rpc(refusal)) => Err(refusal),
            result => Ok(result?),
        };
        // Some SDKs call an unknown method invalid params.
        let is_unknown = |error: &ErrorObject| matches!(error.code, Code::METHOD_NOT_FOUND | Code::INVALID_PARAMS);
        let hint = hint.filter(|_| outcome.as_ref().is_err_and(is_unknown));
        Ok(Some(Answer { outcome, render: |result| output::json(result), hint }))
    }

    /// A JSON-RPC error is the server's answer. Any other error means that we could not ask.
    async fn ask(&self, method: &str, params: Value) -> anyhow::Result<Result<Value, ErrorObject>> {
        let terminal = self.terminal.clone();
        let on_progress = Arc::new(move |params: &Value| terminal.progress(params));
        match self.client.request_with_progress(method, params, Some(on_progress)).await {
            Err(client::Error::Rpc(refusal)) => Ok(Err(refusal)),
            result => Ok(Ok(result?)),
        }
    }
}

pub fn has_failed(outcome: &Result<Value, ErrorObject>) -> bool {
    outcome.as_ref().map_or(true, |result| Outcome::of_result(result).is_failure())
}

fn wants_forms(error: &ErrorObject) -> bool {
    let missing = error.data.as_ref().and_then(|data| data["requiredCapabilities"].get("elicitation"));
    error.code == Code::MISSING_CAPABILITY && missing.is_some_and(|modes| modes.get("url").is_none())
}

fn fault_in(arguments: &Value, entry: &Callable) -> Option<String> {
    match Compiled::new(&entry.schema, false).judge(arguments) {
        Verdict::Invalid(fault) => Some(excerpt(&fault, 300)),
        Verdict::Valid | Verdict::Unknown(_) => None,
    }
}

/// A schema that allows further arguments lets a mistyped one through, and most servers then ignore it.
fn warn_of_typos(arguments: &Value, schema: &Value) {
    let document = Document::new(schema);
    let declared = Merged::root(&document).with_alternatives().property_names();
    let unused: Vec<_> = declared.iter().copied().filter(|name| arguments.get(name).is_none()).collect();
    let given = arguments.as_object().into_iter().flat_map(Map::keys);
    for key in given.filter(|key| !declared.contains(&key.as_str())).take(10) {
        if let Some(meant) = closest(&excerpt(key, 128), unused.iter().copied()) {
            output::warn(format!("`{key}` is sent, but the schema has no such argument; did you mean `{meant}`?"));
        }
    }
}
