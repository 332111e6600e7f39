//! Plays the entry that answers one message.

use std::sync::Mutex;
use std::time::Duration;

use http::StatusCode;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::cassette::Cassette;
use super::client::{Client, set_meta};
use super::entry::{Entry, SideMessage};
use super::miss::Miss;
use super::other_era;
use super::tasks::Tasks;
use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::{era, meta, method, outcome};
use crate::server::Context;
use crate::sys::lock;
use crate::transcript::turns::Stream;

/// Begins the `requestState` with which a handshake server's questions are put to a stateless client.
const OUR_STATE: &str = "mcp-lab-replay:";
const MOST_ROUNDS: usize = 32;

pub struct Play<'a> {
    pub cassette: &'a Cassette,
    pub tasks: &'a Mutex<Tasks>,
    pub client: &'a Client,
    pub context: &'a Context,
    /// Null for a notification.
    pub id: &'a Value,
    pub method: &'a str,
    pub params: &'a Value,
    /// When the message came, if the recorded delays are kept.
    pub began: Option<Instant>,
    /// The task of 2025-11-25 that the call is played for.
    pub task_id: Option<&'a str>,
}

#[derive(Default)]
pub struct Played {
    /// Without its id.
    pub response: Option<Value>,
    pub status: StatusCode,
    /// What the server sent after the response.
    pub later: Vec<SideMessage>,
}

impl Play<'_> {
    pub async fn run(&self) -> Result<Played, Box<Miss>> {
        if let Some(played) = self.answer_about_task().await {
            return played;
        }
        let state = self.params["requestState"].as_str().and_then(|state| state.strip_prefix(OUR_STATE));
        if let Some(entry) = state.and_then(|index| self.cassette.entries.get(index.parse::<usize>().ok()?)) {
            for (name, question) in entry.questions() {
                Miss::check_answer(
                    entry,
                    question.answer.as_ref(),
                    &json!({"result": self.params["inputResponses"][name]}),
                )?;
            }
            return self.play(entry).await;
        }
        let mut params = self.params.clone();
        for _ in 0..MOST_ROUNDS {
            let Some(index) = self.cassette.take(self.method, &params, &mut lock(&self.client.cursor)) else { break };
            let entry = &self.cassette.entries[index];
            if let Some(created) = self.create_task(index) {
                return Ok(created);
            }
            if self.is_stateless() && entry.questions().next().is_some() {
                return Ok(Played::of(input_required(index, entry)));
            }
            let is_subscription = self.method == method::LISTEN;
            let _subscribed = is_subscription.then(|| self.client.subscribe(index, &self.context.outbox, self.id));
            let played = self.play(entry).await?;
            let result = played.response.as_ref().map_or(&Value::Null, |response| &response["result"]);
            if self.is_stateless() || !outcome::needs_input(result) {
                return Ok(played);
            }
            let Some(retry) = self.ask_by_requests(result).await else { break };
            params = retry;
        }
        // With nothing recorded, the messages that keep a connection going get what any server would say.
        match self.method {
            _ if self.id.is_null() => Ok(Played::default()),
            method::INITIALIZE | method::DISCOVER => {
                Ok(Played::of(json!({"result": other_era::opening(&self.cassette.entries, self.method, self.params)})))
            }
            method::PING if !self.is_stateless() => Ok(Played::of(json!({"result": {}}))),
            _ => self
                .answer_about_no_task()
                .ok_or_else(|| self.cassette.miss(self.method, &params, &lock(&self.client.cursor)).into()),
        }
    }

    pub(super) async fn play(&self, entry: &Entry) -> Result<Played, Box<Miss>> {
        for side in entry.side_messages.iter().filter(|side| !side.follows_response) {
            keep_delay(self.began, side.delay).await;
            self.send(entry, side).await?;
        }
        Ok(self.respond(entry).await)
    }

    pub(super) async fn respond(&self, entry: &Entry) -> Played {
        if entry.task.as_ref().is_some_and(|task| task.was_cancelled()) {
            return Played::cancelled();
        }
        let mut response = entry.response();
        if entry.is_refusal && self.method == method::DISCOVER {
            response.get_or_insert_with(|| json!({"error": ErrorObject::method_not_found(self.method)}));
        }
        // A recorded subscription ended when its client was done, so this one lasts until our client is.
        let is_subscribed = self.method == method::LISTEN && !entry.side_messages.is_empty();
        if is_subscribed || (response.is_none() && !self.id.is_null()) {
            self.context.closing.cancelled().await;
        }
        keep_delay(self.began, entry.delay).await;
        let mut status = StatusCode::OK;
        if let Some(response) = &mut response {
            set_meta(response, "result", meta::SUBSCRIPTION_ID, self.id);
            if let Some(result) = response.get_mut("result").filter(|_| entry.is_stateless != self.is_stateless()) {
                other_era::convert_result(result, self.method, self.is_stateless());
            }
            status = self.status(entry, response["error"]["code"].as_i64().map(Code));
        }
        let later = entry.side_messages.iter().filter(|side| side.follows_response).cloned().collect();
        Played { response, status, later }
    }

    /// A stateless error gets the recorded HTTP status, or else the one that the revision asks for.
    fn status(&self, entry: &Entry, error: Option<Code>) -> StatusCode {
        if entry.is_refusal && (self.is_stateless() || self.method == method::DISCOVER) {
            return StatusCode::BAD_REQUEST;
        }
        let Some(code) = error.filter(|_| self.is_stateless()) else { return StatusCode::OK };
        match entry.status.filter(|_| entry.is_stateless).and_then(|status| StatusCode::from_u16(status).ok()) {
            Some(recorded) => recorded,
            None if era::is_stateless_code(code) => StatusCode::BAD_REQUEST,
            None if code == Code::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
            None => StatusCode::OK,
        }
    }

    async fn send(&self, entry: &Entry, side: &SideMessage) -> Result<(), Box<Miss>> {
        let mut message = side.message.clone();
        let is_of_other_form = !entry.is_stateless || entry.task.is_some();
        if self.is_stateless() && is_of_other_form && !other_era::suits_stateless(&message, self.params) {
            return Ok(());
        }
        if let Some(params) = message.get_mut("params").filter(|_| entry.task.is_some() || self.task_id.is_some()) {
            meta::remove(params, &[meta::RELATED_TASK]);
            if let Some(id) = self.task_id {
                meta::add(params, meta::RELATED_TASK, json!({"taskId": id}));
            }
        }
        let is_in_reply = side.stream == Stream::Reply;
        let outbox = if is_in_reply { Some(self.context.outbox.clone()) } else { self.client.standalone() };
        if let Some(outbox) = outbox.filter(|_| side.answer.is_some() && !self.id.is_null()) {
            let answer = self.client.ask(message, &outbox, self.context).await;
            return answer.map_or(Ok(()), |answer| Miss::check_answer(entry, side.answer.as_ref(), &answer));
        }
        if !is_in_reply {
            self.client.announce(message, side.stream, self.is_stateless()).await;
            return Ok(());
        }
        if let Some(token) = message.get_mut("params").and_then(|params| params.get_mut(meta::PROGRESS_TOKEN)) {
            let Some(callers) = self.params["_meta"].get(meta::PROGRESS_TOKEN) else { return Ok(()) };
            *token = callers.clone();
        }
        set_meta(&mut message, "params", meta::SUBSCRIPTION_ID, self.id);
        self.context.outbox.send(message.to_string().into()).await;
        Ok(())
    }

    /// Puts the questions of an `input_required` result to a client of the handshake era, and
    /// gives the params with which a stateless one would have come back.
    async fn ask_by_requests(&self, result: &Value) -> Option<Value> {
        let mut answers = Map::new();
        for (name, question) in result["inputRequests"].as_object().into_iter().flatten() {
            let mut request = json!({"jsonrpc": "2.0", "id": null, "method": question["method"]});
            if let Some(params) = question.get("params") {
                request["params"] = params.clone();
            }
            let response = self.client.ask(request, &self.context.outbox, self.context).await?;
            answers.insert(name.clone(), response["result"].clone());
        }
        let mut retry = self.params.as_object()?.clone();
        retry.insert("inputResponses".into(), answers.into());
        if let Some(state) = result.get("requestState") {
            retry.insert("requestState".into(), state.clone());
        }
        Some(retry.into())
    }

    pub(super) fn is_stateless(&self) -> bool {
        era::is_stateless_request(self.params)
    }
}

impl Played {
    pub fn of(response: Value) -> Self {
        Self { response: Some(response), ..Self::default() }
    }

    pub fn refusal(message: &str) -> Self {
        Self::of(json!({"error": ErrorObject::new(Code::INVALID_PARAMS, message)}))
    }

    pub fn cancelled() -> Self {
        Self::refusal("The task was cancelled")
    }
}

/// Waits until `delay` has passed since `began`, if delays are kept.
pub async fn keep_delay(began: Option<Instant>, delay: Duration) {
    if let Some(began) = began {
        tokio::time::sleep(delay.saturating_sub(began.elapsed())).await;
    }
}

/// The questions of a handshake server, as a response to a stateless client.
fn input_required(index: usize, entry: &Entry) -> Value {
    let mut requests = Map::new();
    for (name, question) in entry.questions() {
        let mut request = question.message.as_object().cloned().unwrap_or_default();
        request.retain(|key, _| key == "method" || key == "params");
        requests.insert(name, request.into());
    }
    let state = format!("{OUR_STATE}{index}");
    json!({"result": {"resultType": "input_required", "inputRequests": requests, "requestState": state}})
}
