//! A script: its steps, and what each sends and demands.

use std::collections::HashMap;

use serde_json::Value;

use super::expect::{Capture, Expectation};
use super::questions::Answer;
use crate::mcp::{Revision, method};
use crate::transcript::mask::Mask;

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub name: String,
    pub variables: Vec<(String, Value)>,
    pub masks: Vec<Mask>,
    /// Given whenever a step has none for a question.
    pub answers: Vec<Answer>,
    pub steps: Vec<Step>,
    pub cleanup: Vec<Step>,
    /// Each `env.NAME` that is used, with the first line that uses it.
    pub environment: Vec<(String, usize)>,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// Unique in the script. The snapshot knows the step by it.
    pub name: String,
    pub line: Option<usize>,
    pub action: Action,
    pub fails: Fails,
    pub answers: Vec<Answer>,
    pub captures: Vec<Capture>,
    pub expectations: Vec<Expectation>,
    pub masks: Vec<Mask>,
    pub has_snapshot: bool,
}

/// Params and text may hold variables. `Connect` begins a new connection, and its answer is the server's opening.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Connect { revision: Option<Revision>, capabilities: Option<Value> },
    Request { method: String, params: Value, wants_progress: bool },
    Notify { method: String, params: Value },
    Raw { bytes: Raw, wants_reply: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Raw {
    Text(String),
    Bytes(Vec<u8>),
}

/// Whether the answer should be an error: one of JSON-RPC, or a result with `isError`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fails {
    No,
    Yes,
    WithCode(i64),
    Maybe,
    /// For a tool's call: it may succeed or be refused, and must not break the tool or the server.
    Gracefully,
}

impl Script {
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().chain(&self.cleanup)
    }

    /// Whether several runs of it can use one connection at once. Questions and notifications do not say which
    /// request they are about, and raw bytes bring their own ids.
    pub fn can_share_a_client(&self) -> bool {
        let is_in_response = |path: &str| path.starts_with("$.result") || path.starts_with("$.error");
        let can_share = |step: &Step| {
            matches!(step.action, Action::Request { .. } | Action::Notify { .. })
                && step.answers.is_empty()
                && step.expectations.iter().all(|expectation| is_in_response(&expectation.path))
                && step.captures.iter().all(|capture| is_in_response(&capture.path))
        };
        self.all_steps().all(can_share)
    }

    /// What a client must declare to be asked the questions that the script answers.
    pub fn capabilities(&self) -> Value {
        let answers = self.answers.iter().chain(self.all_steps().flat_map(|step| &step.answers));
        answers.map(|answer| (answer.topic.name(), answer.topic.capability())).collect()
    }
}

impl Step {
    pub fn new(name: String, line: Option<usize>, action: Action) -> Self {
        Self {
            name,
            line,
            has_snapshot: !matches!(action, Action::Notify { .. } | Action::Raw { wants_reply: false, .. }),
            fails: if matches!(action, Action::Raw { .. }) { Fails::Maybe } else { Fails::No },
            action,
            answers: Vec::new(),
            captures: Vec::new(),
            expectations: Vec::new(),
            masks: Vec::new(),
        }
    }

    pub fn may_fail(&self) -> bool {
        self.fails != Fails::No
    }

    /// Makes it a step with `fails: gracefully`. Since either outcome will do, it has no snapshot.
    pub fn fail_gracefully(&mut self) {
        self.fails = Fails::Gracefully;
        self.has_snapshot = false;
    }
}

impl Action {
    pub fn params(&self) -> &Value {
        match self {
            Self::Request { params, .. } | Self::Notify { params, .. } => params,
            _ => &Value::Null,
        }
    }

    /// The name of the tool that it calls.
    pub fn tool(&self) -> Option<&str> {
        match self {
            Self::Request { method, params, .. } if method == method::TOOLS_CALL => params["name"].as_str(),
            _ => None,
        }
    }

    pub fn lists_tools(&self) -> bool {
        matches!(self, Self::Request { method, .. } if method == method::TOOLS_LIST)
    }

    /// Such as `list_rooms`, `tools/list` or `resources/read file:///a`.
    pub fn label(&self) -> String {
        match self {
            Self::Connect { .. } => "connect".into(),
            Self::Raw { .. } => "raw".into(),
            Self::Request { method, params, .. } | Self::Notify { method, params } => {
                match method::subject_member(method).and_then(|member| params[member].as_str()) {
                    Some(tool) if method == method::TOOLS_CALL => tool.to_owned(),
                    Some(subject) => format!("{method} {subject}"),
                    None => method.clone(),
                }
            }
        }
    }
}

impl Raw {
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// Tells apart the things that would have the same name.
#[derive(Default)]
pub struct Names(HashMap<String, usize>);

impl Names {
    /// The name as it is the first time, and after that with a suffix made from the count.
    pub fn unique(&mut self, name: String, suffix: fn(usize) -> String) -> String {
        let count = self.0.entry(name.clone()).or_default();
        *count += 1;
        if *count == 1 { name } else { name + &suffix(*count) }
    }

    /// `list_rooms`, then `list_rooms (2)`.
    pub fn for_step(&mut self, action: &Action) -> String {
        self.unique(action.label(), |count| format!(" ({count})"))
    }
}
