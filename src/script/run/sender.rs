//! Sends the steps of a script to the server.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::grace;
use super::result::{Detail, Remedy, RunError, Stop};
use crate::client::{self, Client, OnProgress};
use crate::jsonrpc::{has_room, weight};
use crate::mcp::{List, method};
use crate::script::model::{Action, Fails, Raw, Script, Step};
use crate::script::questions::{Answer, Heard, ScriptedAnswers};
use crate::script::scenario::Scenario;
use crate::script::snapshot::{self, Updating};
use crate::script::template::{TemplateError, Variables};
use crate::script::writes::tools_called;
use crate::sys::lock;
use crate::sys::text::excerpt;
use crate::transcript::marker::{REDACTED, holds_redaction};
use crate::transcript::mask::{view, walk};
use crate::transport::{Recorder, Target};

/// How long bytes that should draw no reply are given to draw one.
const SILENCE: Duration = Duration::from_millis(500);

/// The server, and what a run may do.
pub struct Setup<'a> {
    pub target: &'a Target,
    /// The server's name in the transcript.
    pub server: &'a str,
    pub recorder: &'a Recorder,
    /// A `connect` step's own revision wins over the one in here.
    pub options: client::Options,
    pub allows_writes: bool,
    pub updating: Updating,
    /// Ends the steps. The clean-up still runs.
    pub interrupted: CancellationToken,
}

pub struct StepSender<'a> {
    setup: &'a Setup<'a>,
    pub client: Client,
    /// What the client was opened with, to open another if the server goes away.
    options: client::Options,
    /// No step has come since the opening, so a `connect` step can use this connection.
    is_fresh: bool,
    /// The transcript shows the tools as they are on this connection.
    has_listed: bool,
    answers: ScriptedAnswers,
    /// The tools that may be called. `None` if any may.
    read_only: Option<HashSet<String>>,
}

pub struct Reply {
    /// In the form that paths and snapshots see.
    pub answer: Value,
    pub sent_params: Value,
    pub heard: Heard,
    /// How a step with `fails: gracefully` did not.
    pub fault: Option<String>,
}

impl<'a> StepSender<'a> {
    /// Connects. A script that calls a tool which it may not is refused here, before any step is sent.
    pub async fn open(scenario: &Scenario, setup: &'a Setup<'a>, variables: &Variables) -> Result<Self, RunError> {
        let script = &scenario.script;
        let answers = standing_answers(script, variables)?;
        let options = options_for(script.steps.first(), &setup.options, answers.clone());
        let client = Client::connect(setup.target, setup.recorder, setup.server, options.clone()).await?;
        let mut sender = Self { setup, client, options, is_fresh: true, has_listed: false, answers, read_only: None };

        let called: BTreeSet<_> = script.all_steps().flat_map(|step| tools_called(&step.action)).collect();
        let has_raw_steps = script.all_steps().any(|step| matches!(step.action, Action::Raw { .. }));
        if setup.allows_writes || (called.is_empty() && !has_raw_steps) {
            return Ok(sender);
        }
        let tools = match sender.client.list_tools().await {
            Err(client::Error::Rpc(_)) => Vec::new(),
            listed => listed?,
        };
        sender.has_listed = true;
        sender.read_only =
            Some(tools.iter().filter(|tool| tool.is_read_only()).map(|tool| tool.name().into()).collect());
        // A name that is captured on the way is checked when its step comes.
        let known = called.iter().filter_map(|name| variables.fill_text(name, str::to_owned).ok());
        if let Some(tools) = sender.forbidden(known) {
            sender.client.close().await;
            return Err(RunError::Writes { file: scenario.file.clone(), tools });
        }
        Ok(sender)
    }

    pub async fn perform(&mut self, step: &Step, variables: &Variables) -> Result<Reply, Stop> {
        let action = fill_action(&step.action, variables)?;
        let answers = fill_answers(&step.answers, variables)?;
        // The step is checked as written. A marker in a variable came from the server itself, as from a mock.
        if holds_hidden_value(step) {
            self.is_fresh = false;
            return Err(Stop::HiddenValue);
        }
        if let Some(tools) = self.forbidden(tools_called(&action)) {
            let message = format!("{tools} is not marked as read-only, and was not called");
            return Err(Stop::Failed(Detail { remedy: Some(Remedy::AllowWrites), ..Detail::new(message) }));
        }
        let reconnects = matches!(action, Action::Connect { .. }) && !self.is_fresh;
        self.is_fresh = false;
        if reconnects {
            self.options = options_for(Some(step), &self.setup.options, self.answers.clone());
        }
        if reconnects || self.client.is_closed() {
            self.client.close().await;
            let Setup { target, recorder, server, .. } = self.setup;
            self.client =
                Client::connect(target, recorder, server, self.options.clone()).await.map_err(Stop::failed)?;
            self.has_listed = false;
        }
        if action.tool().is_some() {
            self.show_output_schemas().await;
        }

        *lock(&self.answers.heard) = Heard { unused_answers: answers, ..Heard::default() };
        let response = send(&self.client, &self.answers, &action, step.fails).await;
        let fault = match (&response, action.tool()) {
            (Ok(response), Some(tool)) if step.fails == Fails::Gracefully => self.lack_of_grace(tool, response).await,
            _ => None,
        };
        let heard = std::mem::take(&mut *lock(&self.answers.heard));
        self.has_listed |= action.lists_tools();
        self.has_listed &= !heard.notifications.iter().any(|note| note["method"] == List::TOOLS.changed);
        Reply::new(&action, response, heard, fault)
    }

    /// The rules judge a result by the `outputSchema` in the transcript, so the tools are listed if no step has done it.
    async fn show_output_schemas(&mut self) {
        if !self.has_listed && self.client.server().revision.has_structured_content() {
            self.has_listed = true;
            // The script did not ask for the list, so the step goes on without it.
            let _ = self.client.list_tools().await;
        }
    }

    async fn lack_of_grace(&self, tool: &str, response: &Value) -> Option<String> {
        let fault = grace::fault(&self.client, tool, response).await;
        let noise = lock(&self.answers.heard).noise.take();
        fault.or(noise.map(|noise| format!("the server sent `{noise}`, which is no JSON-RPC message")))
    }

    /// Those of the tools that may not be called, as a list to show.
    fn forbidden(&self, tools: impl IntoIterator<Item = String>) -> Option<String> {
        let read_only = self.read_only.as_ref()?;
        let mut names = tools.into_iter().filter(|tool| !read_only.contains(tool)).peekable();
        names.peek().is_some().then(|| excerpt(&names.join(", "), 400))
    }
}

impl Reply {
    pub fn new(
        action: &Action,
        response: Result<Value, Stop>,
        mut heard: Heard,
        fault: Option<String>,
    ) -> Result<Self, Stop> {
        let response = match response {
            // The caller reports the question, which is the cause of the error.
            Err(_) if heard.unanswered.is_some() => json!({}),
            response => response?,
        };
        let answer = snapshot::answer(response, std::mem::take(&mut heard.questions));
        Ok(Self { answer, sent_params: action.params().clone(), heard, fault })
    }
}

/// An object with `result`, `error` or, where no answer is due, neither.
pub async fn send(client: &Client, answers: &ScriptedAnswers, action: &Action, fails: Fails) -> Result<Value, Stop> {
    let result = match action {
        Action::Connect { .. } => Ok(client.server().opening.clone()),
        Action::Request { method, params, wants_progress } => {
            let heard = answers.heard.clone();
            let note: OnProgress = Arc::new(move |params| lock(&heard).note(method::PROGRESS, params));
            client.request_with_progress(method, params.clone(), wants_progress.then_some(note)).await
        }
        Action::Notify { method, params } => {
            client.notify(method, params.clone()).await.map_err(Stop::unanswered)?;
            return Ok(json!({}));
        }
        Action::Raw { bytes, wants_reply } => {
            let limit = if *wants_reply { client.timeout() } else { SILENCE };
            match (client.send_raw(bytes.as_bytes().to_vec().into(), limit).await, wants_reply) {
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
    match result {
        Ok(result) if !has_room(memory_needed(&result)) => {
            Err(Stop::failed("the answer is beyond the limit of the memory that the system allows"))
        }
        Ok(result) => Ok(Value::from_iter([("result", result)])),
        Err(client::Error::Rpc(error)) => Ok(json!({"error": error})),
        Err(client::Error::Status { status, .. })
            if fails == Fails::Gracefully && grace::REFUSING_STATUSES.contains(&status.as_u16()) =>
        {
            Ok(json!({"error": {"http_status": status.as_u16()}}))
        }
        Err(error) => Err(Stop::unanswered(error)),
    }
}

/// For a connection that begins with this step.
pub fn options_for(step: Option<&Step>, given: &client::Options, mut answers: ScriptedAnswers) -> client::Options {
    let mut options = given.clone();
    if let Some(Step { action: Action::Connect { revision, capabilities }, .. }) = step {
        options.revision = revision.or(options.revision);
        answers.capabilities = capabilities.clone().unwrap_or(answers.capabilities);
    }
    // Some servers put their questions on the stream that belongs to no request.
    options.listen = answers.capabilities.as_object().is_some_and(|declared| !declared.is_empty());
    options.delegate = Arc::new(answers);
    options
}

/// What it takes to parse the JSON in a result's texts, and to redact, mask and store it all.
fn memory_needed(result: &Value) -> usize {
    let mut bytes = 0;
    walk::each_scalar(result, |place, value| {
        bytes += 4 * (place.name().len() + value.as_str().map_or(0, str::len) + size_of::<Value>());
        bytes += view::json_text(place.name(), value).map_or(0, |json| weight(json.as_bytes()));
    });
    bytes
}

pub fn standing_answers(script: &Script, variables: &Variables) -> Result<ScriptedAnswers, TemplateError> {
    let mut standing = fill_answers(&script.answers, variables)?;
    standing.retain(|answer| !holds_redaction(&answer.result));
    Ok(ScriptedAnswers { capabilities: script.capabilities(), standing, heard: Arc::default() })
}

pub fn fill_action(action: &Action, variables: &Variables) -> Result<Action, TemplateError> {
    let mut action = action.clone();
    match &mut action {
        Action::Request { params, .. } | Action::Notify { params, .. } => *params = variables.fill(params)?,
        Action::Raw { bytes: Raw::Text(text), .. } => {
            // The transport ends the line, and YAML's `|` would add a second end.
            *text = variables.fill_text(text.strip_suffix('\n').unwrap_or(text), str::to_owned)?;
        }
        _ => {}
    }
    Ok(action)
}

pub fn fill_answers(answers: &[Answer], variables: &Variables) -> Result<Vec<Answer>, TemplateError> {
    answers.iter().map(|answer| Ok(Answer { result: variables.fill(&answer.result)?, ..*answer })).collect()
}

pub fn holds_hidden_value(step: &Step) -> bool {
    matches!(&step.action, Action::Raw { bytes: Raw::Text(text), .. } if text.contains(REDACTED))
        || holds_redaction(step.action.params())
        || step.answers.iter().any(|answer| holds_redaction(&answer.result))
}
