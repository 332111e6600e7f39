//! Does what one step's action says, on a connection that is open.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::result::Stop;
use super::waiting::{self, Awaited};
use super::{grace, listening};
use crate::client::{self, Client, OnProgress};
use crate::jsonrpc::{has_room, weight};
use crate::mcp::method;
use crate::script::mailbox::Mailbox;
use crate::script::model::{Action, Fails, Raw, Script, Step};
use crate::script::questions::{Answer, Heard, ScriptedAnswers};
use crate::script::snapshot;
use crate::script::template::{TemplateError, Variables};
use crate::sys::lock;
use crate::transcript::marker::{REDACTED, holds_redaction};
use crate::transcript::mask::{view, walk};

/// How long bytes that should draw no reply are given to draw one.
const SILENCE: Duration = Duration::from_millis(500);

pub struct Reply {
    /// In the form that paths and snapshots see.
    pub answer: Value,
    pub heard: Heard,
    /// How a step with `fails: gracefully` did not.
    pub fault: Option<String>,
    /// From the request to its answer.
    pub took: Duration,
}

/// What came back for an action, before the questions and notifications of its step are added.
pub struct Sent {
    /// An object with `result`, `error` or, where no answer is due, neither. For a notification, that itself.
    pub response: Result<Value, Stop>,
    took: Duration,
}

impl Reply {
    pub fn new(action: &Action, sent: Sent, mut heard: Heard, fault: Option<String>) -> Result<Self, Stop> {
        let response = match sent.response {
            // The caller reports the question, which is the cause of the error.
            Err(_) if heard.unanswered.is_some() => json!({}),
            response => response?,
        };
        let answer = match action {
            Action::Notification { .. } => response,
            _ => snapshot::answer(response, std::mem::take(&mut heard.questions)),
        };
        Ok(Self { answer, heard, fault, took: sent.took })
    }

    /// Lets paths see `$.notifications`.
    pub fn show_notifications(&mut self) {
        if self.answer.get("notifications").is_none() {
            self.answer["notifications"] = std::mem::take(&mut self.heard.notifications).into();
        }
    }
}

pub async fn send(
    client: &Client,
    answers: &ScriptedAnswers,
    action: &Action,
    fails: Fails,
    variables: &Variables,
) -> Sent {
    let began = client.counted_time();
    let response = respond(client, answers, action, fails, variables).await;
    let took = client.counted_time() - began;
    let response = response.and_then(|response| match has_room(memory_needed(&response)) {
        true => Ok(response),
        false => Err(Stop::failed("the answer is beyond the limit of the memory that the system allows")),
    });
    Sent { response, took }
}

async fn respond(
    client: &Client,
    answers: &ScriptedAnswers,
    action: &Action,
    fails: Fails,
    variables: &Variables,
) -> Result<Value, Stop> {
    let result = match action {
        Action::Connect { .. } => Ok(client.server().opening.clone()),
        Action::Subscribe { uri } => Box::pin(listening::subscribe(client, uri)).await?,
        Action::Unsubscribe { uri } => Box::pin(listening::unsubscribe(client, uri)).await,
        Action::Request { params, .. } if action.subscribes() => Box::pin(listening::listen(client, params)).await,
        Action::Wait(time) => return waiting::wait(client, *time).await.map(|()| json!({})),
        Action::Notification { method, conditions, timeout } => {
            let awaited = Awaited { method, conditions, timeout: *timeout, variables };
            return awaited.take_from(&answers.mailbox, client).await;
        }
        Action::Request { method, params, wants_progress } => {
            let mut params = params.clone();
            listening::ask_for_logs(client, answers, &mut params);
            let heard = answers.heard.clone();
            let note: OnProgress = Arc::new(move |params| lock(&heard).note(method::PROGRESS, params));
            client.request_with_progress(method, params, wants_progress.then_some(note)).await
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
    options.listen |= answers.listens;
    options.tasks = answers.task_use;
    answers.audience = Some(options.delegate);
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
    Ok(ScriptedAnswers {
        capabilities: script.capabilities(),
        standing,
        mailbox: Arc::new(Mutex::new(Mailbox::for_methods(script.awaited_methods()))),
        listens: script.listens(),
        watches: script.watches(),
        task_use: script.task_use(),
        has_own_filter: script.has_own_filter(),
        ..ScriptedAnswers::default()
    })
}

pub fn fill_action(action: &Action, variables: &Variables) -> Result<Action, TemplateError> {
    let mut action = action.clone();
    match &mut action {
        Action::Request { params, .. } | Action::Notify { params, .. } => *params = variables.fill(params)?,
        Action::Raw { bytes: Raw::Text(text), .. } => {
            // The transport ends the line, and YAML's `|` would add a second end.
            *text = variables.fill_text(text.strip_suffix('\n').unwrap_or(text), str::to_owned)?;
        }
        Action::Subscribe { uri } | Action::Unsubscribe { uri } => *uri = variables.fill_text(uri, str::to_owned)?,
        _ => {}
    }
    Ok(action)
}

pub fn fill_answers(answers: &[Answer], variables: &Variables) -> Result<Vec<Answer>, TemplateError> {
    answers.iter().map(|answer| Ok(Answer { result: variables.fill(&answer.result)?, ..*answer })).collect()
}

pub fn holds_hidden_value(step: &Step) -> bool {
    matches!(&step.action, Action::Raw { bytes: Raw::Text(text), .. } | Action::Subscribe { uri: text } | Action::Unsubscribe { uri: text } if text.contains(REDACTED))
        || holds_redaction(step.action.params())
        || step.answers.iter().any(|answer| holds_redaction(&answer.result))
}
