//! One message of the client's, and what it brought about.

use serde_json::Value;

use super::followed::Followed;
use crate::jsonrpc::Payload;
use crate::mcp::{method, task};
use crate::transcript::Located;

/// A request or notification of the client's.
#[derive(Clone, Debug)]
pub struct Turn<'a> {
    pub request: Located<'a>,
    /// In outline: its `result` may be left empty. [`Turn::answer`] has all of it.
    pub response: Option<Located<'a>>,
    /// The server's notifications and requests that this brought about.
    pub asides: Vec<Aside<'a>>,
    /// The client cancelled it, hung up or stopped waiting.
    pub is_abandoned: bool,
    /// The task that it was answered with.
    pub task: Option<Box<Followed>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Aside<'a> {
    pub message: Located<'a>,
    /// The client's response, if this is a request.
    pub answer: Option<&'a Value>,
    pub stream: Stream,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Part of the reply to the turn's request.
    Reply,
    /// Tied to no request: over HTTP, the `GET` stream.
    Standalone,
    /// The stream that the `subscriptions/listen` of this turn opened.
    Subscription(usize),
}

impl<'a> Turn<'a> {
    pub fn method(&self) -> &'a str {
        self.request.message["method"].as_str().unwrap_or_default()
    }

    pub fn params(&self) -> &'a Value {
        &self.request.message["params"]
    }

    pub fn is_request(&self) -> bool {
        self.request.message.get("id").is_some()
    }

    pub fn is_opening(&self) -> bool {
        method::is_opening(self.method())
    }

    pub fn is_subscription(&self) -> bool {
        self.method() == method::LISTEN
    }

    pub fn asks_for_task(&self) -> bool {
        task::is_asked_for(self.method(), self.params())
    }

    pub fn has_result(&self) -> bool {
        self.response.is_some_and(|response| !response.message["result"].is_null())
    }

    /// The whole response. For a task, its outcome.
    pub fn answer(&self) -> Option<Payload> {
        if let Some(task) = &self.task {
            return task.outcome.clone();
        }
        let Located { record, message, .. } = self.response?;
        let alone = record.payload().filter(|payload| payload.bytes().starts_with(b"{"));
        Some(alone.cloned().unwrap_or_else(|| message.into()))
    }
}
