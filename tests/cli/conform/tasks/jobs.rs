//! What the two mocks share. Their tasks move on with the requests about them, and not with the clock.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::conform::desk::{Answer, Body};

pub type Jobs = Arc<Mutex<Vec<Job>>>;

#[derive(Clone, Debug)]
pub struct Job {
    pub id: String,
    pub tool: String,
    pub status: &'static str,
    pub polls: usize,
    pub answers: usize,
    number: usize,
}

impl Job {
    pub fn new(tool: &str, number: usize) -> Self {
        let id = format!("{:032x}", fastrand::u128(..));
        Self { id, tool: tool.into(), status: "working", polls: 0, answers: 0, number }
    }

    pub fn has_ended(&self) -> bool {
        !matches!(self.status, "working" | "input_required")
    }

    pub fn end(&mut self) {
        self.status = if self.tool == "breaks" { "failed" } else { "completed" };
    }

    /// The members that both kinds of task have.
    pub fn report(&self) -> Value {
        let time = format!("2026-01-01T00:00:00.{:03}Z", self.number);
        let mut report = json!({"taskId": self.id, "status": self.status, "createdAt": time, "lastUpdatedAt": time});
        if self.status == "failed" {
            report["statusMessage"] = "The shelf is not there.".into();
        }
        report
    }
}

/// What a tool gives, unless it breaks.
pub fn output(tool: &str) -> Value {
    match tool {
        "refuses" => json!({"content": [{"type": "text", "text": "Not today."}], "isError": true}),
        _ => json!({"content": [{"type": "text", "text": "{\"count\":1}"}], "structuredContent": {"count": 1}}),
    }
}

pub fn breakage() -> Value {
    json!({"code": -32602, "message": "The shelf is not there."})
}

pub fn listed(name: &str) -> Value {
    let mut tool = crate::conform::shop::tool(name, json!({}));
    tool["outputSchema"] = json!({"type": "object", "properties": {"count": {"type": "integer"}}});
    tool
}

pub fn form(message: &str) -> Value {
    json!({"message": message, "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}}})
}

/// An event stream that ends after these messages, which get their `jsonrpc` here.
pub fn stream(messages: impl IntoIterator<Item = Value>) -> Answer {
    let event = |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        format!("data: {message}\n\n")
    };
    let body = Body::Text(messages.into_iter().map(event).collect());
    Answer { body, ..Answer::status(200) }.with("content-type", "text/event-stream")
}

pub fn remove(object: &mut Value, member: &str) {
    object.as_object_mut().unwrap().remove(member);
}
