//! What a server may ask of the client's owner.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::TaskNews;
use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::method;

/// Answers in the same way for both eras: to requests from the server, and to the entries of an
/// `input_required` result. No request times out while an answer is being made.
pub trait Delegate: Send + Sync {
    /// The client's capabilities. Only what they declare reaches [`Self::answer`].
    fn capabilities(&self) -> Value {
        json!({})
    }

    /// `elicitation/create`, `sampling/createMessage` or `roots/list`.
    fn answer<'a>(&'a self, method: &'a str, _params: &'a Value) -> BoxFuture<'a, Result<Value, ErrorObject>> {
        Box::pin(async move { Err(ErrorObject::method_not_found(method)) })
    }

    /// Any notification but those of progress, cancellation and tasks.
    fn notified(&self, _method: &str, _params: &Value) {}

    /// Every notification, even one that the client deals with itself.
    fn overheard(&self, _method: &str, _params: &Value) {}

    /// A call of this tool runs as a task. The news may hold anything that the server wrote.
    fn task_news(&self, _tool: &str, _news: TaskNews<'_>) {}

    /// Whether the opening should wait longer for a GET stream that is slow to open.
    fn must_miss_nothing(&self) -> bool {
        false
    }

    /// The GET stream or a subscription was refused or has ended, so notifications may be missed.
    fn stream_ended(&self, _cause: &str) {}

    /// Output that is no JSON-RPC message, such as a stray line on stdout. The client skips it.
    fn heard_noise(&self, _text: &str) {}

    /// The server is slow to start, waking, or limiting our rate. The text is fit to show.
    fn waiting(&self, _reason: &str) {}
}

/// Declares nothing and hears nothing.
pub struct Silent;

impl Delegate for Silent {}

/// Puts a server's question to the delegate, if it is of a kind that the delegate declared.
pub(super) async fn ask(delegate: &dyn Delegate, method: &str, params: &Value) -> Result<Value, ErrorObject> {
    if method == method::PING {
        return Ok(json!({}));
    }
    let capabilities = delegate.capabilities();
    let needed = method::capability(method).filter(|_| method::is_question(method));
    let declared = needed.and_then(|needed| capabilities.pointer(needed)?.as_object());
    let declared = declared.ok_or_else(|| ErrorObject::method_not_found(method))?;
    if method != method::ELICIT {
        return delegate.answer(method, params).await;
    }
    let mode = params["mode"].as_str().unwrap_or("form");
    if !(declared.contains_key(mode) || (declared.is_empty() && mode == "form")) {
        return Err(ErrorObject::new(Code::INVALID_PARAMS, "That elicitation mode was not declared"));
    }
    let mut answer = delegate.answer(method, params).await?;
    if answer["action"] == "accept" && mode == "form" {
        fill_defaults(&mut answer, &params["requestedSchema"]);
    }
    Ok(answer)
}

fn fill_defaults(answer: &mut Value, schema: &Value) {
    if answer["content"].is_null() {
        answer["content"] = json!({});
    }
    let Some(content) = answer["content"].as_object_mut() else { return };
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(default) = field.get("default").filter(|default| !default.is_null()) {
            content.entry(name).or_insert_with(|| default.clone());
        }
    }
}
