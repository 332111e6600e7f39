//! A script: its steps, and what each sends and demands.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;

use super::expect::{Capture, Expectation};
use super::questions::Answer;
use super::time;
use crate::client::TaskUse;
use crate::mcp::{Revision, method};
use crate::transcript::mask::Mask;

pub const USUAL_PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(500);
pub const USUAL_TIME_FOR_TRIES: Duration = Duration::from_secs(30);
pub const USUAL_TIME_FOR_NOTIFICATION: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub name: String,
    pub variables: Vec<(String, Value)>,
    pub masks: Vec<Mask>,
    /// The same as the file has them, since a parsed path cannot be written back.
    pub written_masks: Vec<Value>,
    /// Given whenever a step has none for a question.
    pub answers: Vec<Answer>,
    /// Whether calls run as tasks wherever the server offers that, or nowhere. `None` where it requires that.
    pub uses_tasks: Option<bool>,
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
    pub until: Option<Until>,
    /// How long the answer may take.
    pub within: Option<Duration>,
    pub fails: Fails,
    pub answers: Vec<Answer>,
    pub captures: Vec<Capture>,
    pub expectations: Vec<Expectation>,
    pub masks: Vec<Mask>,
    /// The same as the file has them, since a parsed path cannot be written back.
    pub written_masks: Vec<Value>,
    pub has_snapshot: bool,
}

/// The request is sent again until its answer meets the conditions.
#[derive(Clone, Debug)]
pub struct Until {
    pub conditions: Vec<Expectation>,
    /// From an answer to the next try.
    pub every: Duration,
    pub timeout: Duration,
}

/// Params, URIs and text may hold variables. `Connect` begins a new connection, and its answer is the server's opening.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Connect { revision: Option<Revision>, capabilities: Option<Value> },
    Request { method: String, params: Value, wants_progress: bool },
    Notify { method: String, params: Value },
    Raw { bytes: Raw, wants_reply: bool },
    Subscribe { uri: String },
    Unsubscribe { uri: String },
    Wait(Duration),
    Notification { method: String, conditions: Vec<Expectation>, timeout: Duration },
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
            let until = step.until.iter().flat_map(|until| &until.conditions);
            matches!(step.action, Action::Request { .. } | Action::Notify { .. } | Action::Wait(_))
                && !step.action.subscribes()
                && step.answers.is_empty()
                && step.expectations.iter().chain(until).all(|expectation| is_in_response(&expectation.path))
                && step.captures.iter().all(|capture| is_in_response(&capture.path))
        };
        self.all_steps().all(can_share)
    }

    /// The methods of its `notification` steps.
    pub fn awaited_methods(&self) -> impl Iterator<Item = &str> {
        self.all_steps().filter_map(|step| match &step.action {
            Action::Notification { method, .. } => Some(method.as_str()),
            _ => None,
        })
    }

    /// Whether a `wait` step looks at the notifications that came during it.
    pub fn watches(&self) -> bool {
        let looks = |step: &Step| !step.expectations.is_empty() || !step.captures.is_empty();
        self.all_steps().any(|step| matches!(step.action, Action::Wait(_)) && looks(step))
    }

    /// Whether a step sends `subscriptions/listen` with a filter of its own.
    pub fn has_own_filter(&self) -> bool {
        self.all_steps().any(|step| matches!(&step.action, Action::Request { method, .. } if method == method::LISTEN))
    }

    /// A script with steps about tasks follows them by itself.
    pub fn task_use(&self) -> TaskUse {
        let is_about_task =
            |step: &Step| matches!(&step.action, Action::Request { method, .. } if method::is_about_task(method));
        match self.uses_tasks {
            Some(true) => TaskUse::WhenOffered,
            None if !self.all_steps().any(is_about_task) => TaskUse::WhenRequired,
            _ => TaskUse::Never,
        }
    }

    /// Whether it needs the notifications that belong to no request.
    pub fn listens(&self) -> bool {
        let subscribes = |step: &Step| matches!(step.action, Action::Subscribe { .. });
        self.awaited_methods().next().is_some() || self.watches() || self.all_steps().any(subscribes)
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
            has_snapshot: action.has_snapshot_by_default(),
            fails: action.usual_fails(None),
            until: None,
            within: None,
            action,
            answers: Vec::new(),
            captures: Vec::new(),
            expectations: Vec::new(),
            masks: Vec::new(),
            written_masks: Vec::new(),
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

    /// Whether it sends nothing.
    pub fn is_wait(&self) -> bool {
        matches!(self, Self::Wait(_) | Self::Notification { .. })
    }

    pub fn subscribes(&self) -> bool {
        matches!(self, Self::Subscribe { .. })
            || matches!(self, Self::Request { method, .. } if method == method::LISTEN)
    }

    pub fn has_snapshot_by_default(&self) -> bool {
        matches!(self, Self::Connect { .. } | Self::Request { .. } | Self::Raw { wants_reply: true, .. })
    }

    /// For a step that does not say. One that waits for an error means to get one.
    pub fn usual_fails(&self, until: Option<&Until>) -> Fails {
        let is_about_error = |path: &str| path.starts_with("$.error") || path == "$.result.isError";
        let awaits_error = until.is_some_and(|until| until.conditions.iter().any(|one| is_about_error(&one.path)));
        if awaits_error || matches!(self, Self::Raw { .. }) { Fails::Maybe } else { Fails::No }
    }

    /// Such as `list_rooms`, `tools/list` or `resources/read file:///a`.
    pub fn label(&self) -> String {
        match self {
            Self::Connect { .. } => "connect".into(),
            Self::Raw { .. } => "raw".into(),
            Self::Subscribe { uri } => format!("subscribe {uri}"),
            Self::Unsubscribe { uri } => format!("unsubscribe {uri}"),
            Self::Wait(time) => format!("wait {}", time::written(*time)),
            Self::Notification { method, .. } => method.clone(),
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
