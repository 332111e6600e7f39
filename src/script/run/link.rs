//! Sends a session's steps to the server.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::{RunError, Setup, Stop};
use crate::client::{self, Client, OnProgress};
use crate::jsonrpc::{has_room, weight};
use crate::mcp::{Revision, method};
use crate::script::questions::{Answer, Heard, Respondent};
use crate::script::script::{Action, Raw, Step};
use crate::script::template::{TemplateError, Variables};
use crate::script::{Session, snapshot, writes};
use crate::sys::lock;
use crate::sys::text::excerpt;
use crate::transcript::REDACTED;
use crate::transcript::mask::view;

/// How long bytes that should draw no reply are given to draw one.
const SILENCE: Duration = Duration::from_millis(500);

pub struct Link<'a> {
    setup: &'a Setup<'a>,
    client: Client,
    /// What the client was opened with, to open another if the server goes away.
    options: client::Options,
    /// Nothing has been sent since the opening, so a `connect` step has no need of another.
    is_fresh: bool,
    heard: Arc<Mutex<Heard>>,
    standing: Vec<Answer>,
    capabilities: Value,
    /// `None` if any tool may be called.
    read_only: Option<HashSet<String>>,
}

pub struct Reply {
    /// In the form that paths and snapshots see.
    pub answer: Value,
    /// As they were sent.
    pub params: Value,
    pub heard: Heard,
}

impl<'a> Link<'a> {
    /// Connects, and refuses a session that would write without leave before any step is sent.
    pub async fn open(session: &Session, setup: &'a Setup<'a>, variables: &Variables) -> Result<Self, RunError> {
        let script = &session.script;
        let (heard, capabilities) = (Arc::<Mutex<Heard>>::default(), script.capabilities());
        let mut standing = fill_answers(&script.answers, variables)?;
        standing.retain(|answer| !is_redacted(&answer.result));
        let (revision, declared) = match script.steps.first().map(|step| &step.action) {
            Some(Action::Connect { revision, capabilities }) => (*revision, capabilities.as_ref()),
            _ => (None, None),
        };
        let options = options(setup, revision, declared.unwrap_or(&capabilities), &standing, &heard);
        let client = Client::connect(setup.target, setup.recorder, setup.server, options.clone()).await?;
        let mut link = Self { setup, client, options, is_fresh: true, heard, standing, capabilities, read_only: None };

        let called: BTreeSet<_> = script.all_steps().flat_map(|step| tools_called(&step.action)).collect();
        let has_raw_steps = script.all_steps().any(|step| matches!(step.action, Action::Raw { .. }));
        if !setup.allows_writes && (has_raw_steps || !called.is_empty()) {
            let tools = match link.client.list_tools().await {
                Err(client::Error::Rpc(_)) => Vec::new(),
                listed => listed?,
            };
            link.read_only =
                Some(tools.iter().filter(|tool| tool.is_read_only()).map(|tool| tool.name().into()).collect());
            // A name that is captured on the way is checked when its step comes.
            let known = called.iter().filter_map(|name| variables.fill_text(name, str::to_owned).ok());
            if let Some(tools) = link.forbidden(known) {
                link.close().await;
                return Err(RunError::Writes { file: session.file.clone(), tools });
            }
        }
        Ok(link)
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub async fn close(&self) {
        self.client.close().await;
    }

    pub async fn perform(&mut self, step: &Step, variables: &Variables) -> Result<Reply, Stop> {
        let action = fill_action(&step.action, variables)?;
        let answers = fill_answers(&step.answers, variables)?;
        // A marker that was captured came from the server itself, as from a mock.
        if holds_hidden_value(step) {
            self.is_fresh = false;
            return Err(Stop::Redacted);
        }
        if let Some(tools) = self.forbidden(tools_called(&action)) {
            return Err(Stop::failed(format!(
                "{tools} is not marked as read-only, and was not called; add --allow-writes"
            )));
        }
        let is_fresh = std::mem::take(&mut self.is_fresh);
        let reconnects = matches!(action, Action::Connect { .. }) && !is_fresh;
        if let (true, Action::Connect { revision, capabilities }) = (reconnects, &action) {
            let declared = capabilities.as_ref().unwrap_or(&self.capabilities);
            self.options = options(self.setup, *revision, declared, &self.standing, &self.heard);
        }
        if reconnects || self.is_closed() {
            self.close().await;
            let Setup { target, recorder, server, .. } = self.setup;
            self.client =
                Client::connect(target, recorder, server, self.options.clone()).await.map_err(Stop::failed)?;
        }

        *lock(&self.heard) = Heard { answers, ..Heard::default() };
        let response = self.send(&action).await;
        let mut heard = std::mem::take(&mut *lock(&self.heard));
        let response = match response {
            // The client's own error would only repeat that.
            Err(_) if heard.unanswered.is_some() => json!({}),
            response => response?,
        };
        let answer = snapshot::answer(response, std::mem::take(&mut heard.questions));
        Ok(Reply { answer, params: action.params().clone(), heard })
    }

    /// An object with `result`, `error` or, where no answer is due, neither.
    async fn send(&self, action: &Action) -> Result<Value, Stop> {
        let outcome = match action {
            Action::Connect { .. } => Ok(self.client.server().opening.clone()),
            Action::Request { method, params, wants_progress } => {
                let heard = self.heard.clone();
                let note: OnProgress = Arc::new(move |params| lock(&heard).note(method::PROGRESS, params));
                self.client.request_with_progress(method, params.clone(), wants_progress.then_some(note)).await
            }
            Action::Notify { method, params } => {
                return self.client.notify(method, params.clone()).await.map(|()| json!({})).map_err(Stop::failed);
            }
            Action::Raw { bytes, wants_reply } => {
                let limit = if *wants_reply { self.options.timeout } else { SILENCE };
                match (self.client.send_raw(bytes_of(bytes).to_vec().into(), limit).await, wants_reply) {
                    (Ok(response), true) => response.outcome.map_err(client::Error::Rpc),
                    (Err(client::Error::Status { status, .. }), true) => {
                        return Ok(json!({"error": {"http_status": status.as_u16()}}));
                    }
                    (Ok(_), false) => return Err(Stop::failed("it should draw no reply, and drew one")),
                    (Err(client::Error::Timeout { .. } | client::Error::Protocol(_)), false) => return Ok(json!({})),
                    (Err(error), _) => Err(error),
                }
            }
        };
        match outcome {
            Ok(result) if !has_room(cost_of(&result)) => {
                Err(Stop::failed("the answer is beyond the limit of the memory that the system allows"))
            }
            Ok(result) => Ok(Value::from_iter([("result", result)])),
            Err(client::Error::Rpc(error)) => Ok(json!({"error": error})),
            Err(error) => Err(Stop::failed(error)),
        }
    }

    fn forbidden(&self, tools: impl IntoIterator<Item = String>) -> Option<String> {
        let read_only = self.read_only.as_ref()?;
        let names: Vec<_> = tools.into_iter().filter(|tool| !read_only.contains(tool)).collect();
        (!names.is_empty()).then(|| excerpt(&names.join(", "), 400))
    }
}

fn options(
    setup: &Setup<'_>,
    revision: Option<Revision>,
    capabilities: &Value,
    standing: &[Answer],
    heard: &Arc<Mutex<Heard>>,
) -> client::Options {
    client::Options {
        revision: revision.or(setup.options.revision),
        // Some servers put their questions on the stream that belongs to no request.
        listen: capabilities.as_object().is_some_and(|declared| !declared.is_empty()),
        delegate: Arc::new(Respondent {
            capabilities: capabilities.clone(),
            standing: standing.to_vec(),
            step: heard.clone(),
        }),
        ..setup.options.clone()
    }
}

/// The memory that it takes to parse the JSON in a result's texts, and to redact, mask and store it all.
fn cost_of(result: &Value) -> usize {
    let mut cost = 0;
    view::each_scalar(result, &mut |key, value| {
        let text = value.as_str().unwrap_or_default();
        let is_json = key == "text" && text.trim_start().starts_with(['{', '[']);
        cost += 4 * (key.len() + text.len() + size_of::<Value>()) + if is_json { weight(text.as_bytes()) } else { 0 };
    });
    cost
}

fn fill_action(action: &Action, variables: &Variables) -> Result<Action, TemplateError> {
    let mut action = action.clone();
    match &mut action {
        Action::Request { params, .. } | Action::Notify { params, .. } => *params = variables.fill(params)?,
        Action::Raw { bytes: Raw::Text(text), .. } => {
            // The link ends the line, and YAML's `|` would add a second end.
            *text = variables.fill_text(text.strip_suffix('\n').unwrap_or(text), str::to_owned)?;
        }
        _ => {}
    }
    Ok(action)
}

fn fill_answers(answers: &[Answer], variables: &Variables) -> Result<Vec<Answer>, TemplateError> {
    answers.iter().map(|answer| Ok(Answer { result: variables.fill(&answer.result)?, ..*answer })).collect()
}

fn tools_called(action: &Action) -> BTreeSet<String> {
    match action {
        Action::Request { method, params, .. } | Action::Notify { method, params } => {
            writes::tool_of(method, params).map(str::to_owned).into_iter().collect()
        }
        Action::Raw { bytes, .. } => writes::tools_in(bytes_of(bytes)),
        Action::Connect { .. } => BTreeSet::new(),
    }
}

fn bytes_of(raw: &Raw) -> &[u8] {
    match raw {
        Raw::Text(text) => text.as_bytes(),
        Raw::Bytes(bytes) => bytes,
    }
}

fn holds_hidden_value(step: &Step) -> bool {
    matches!(&step.action, Action::Raw { bytes: Raw::Text(text), .. } if text.contains(REDACTED))
        || is_redacted(step.action.params())
        || step.answers.iter().any(|answer| is_redacted(&answer.result))
}

fn is_redacted(value: &Value) -> bool {
    value.to_string().contains(REDACTED)
}
