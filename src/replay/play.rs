//! Plays the entry that answers one message.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::cassette::{Cue, Entry, is_stateless};
use super::client::{Client, set_meta};
use super::miss::Miss;
use super::{Mock, other_era};
use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::{era, meta, method};
use crate::server::Context;
use crate::sys::lock;
use crate::transcript::turns::Stream;

/// Begins the `requestState` with which a handshake server's questions are put to a stateless client.
const OUR_STATE: &str = "mcp-lab-replay:";
const MOST_ROUNDS: usize = 32;

pub struct Play<'a> {
    pub mock: &'a Mock,
    pub client: &'a Arc<Client>,
    pub context: &'a Context,
    pub id: &'a Value,
    pub method: &'a str,
    pub params: &'a Value,
    pub began: Instant,
}

/// A response without its id, and what follows it.
pub struct Played {
    pub response: Option<Value>,
    pub status: StatusCode,
    pub later: Vec<Cue>,
}

impl Play<'_> {
    pub async fn run(&self) -> Played {
        match self.answer().await {
            Ok(played) => played,
            Err(miss) => {
                let code = if miss.nearest.is_some() { Code::INVALID_PARAMS } else { Code::METHOD_NOT_FOUND };
                let error = ErrorObject::new(code, format!("mcp-lab replay: nothing recorded matches {}", miss.label));
                self.mock.report(&miss);
                Played::of(json!({"error": error}))
            }
        }
    }

    async fn answer(&self) -> Result<Played, Box<Miss>> {
        let state = self.params["requestState"].as_str().and_then(|state| state.strip_prefix(OUR_STATE));
        if let Some(entry) = state.and_then(|index| self.mock.cassette.entries.get(index.parse::<usize>().ok()?)) {
            for (name, cue) in questions(entry) {
                check(entry, cue, &json!({"result": self.params["inputResponses"][name]}))?;
            }
            return self.play(entry).await;
        }
        let mut params = self.params.clone();
        for _ in 0..MOST_ROUNDS {
            let Some(index) = self.mock.take(self.method, &params, &mut lock(&self.client.cursor)) else { break };
            let entry = &self.mock.cassette.entries[index];
            if self.is_stateless() && questions(entry).next().is_some() {
                return Ok(Played::of(input_required(index, entry)));
            }
            let is_subscription = self.method == method::LISTEN;
            let _subscribed = is_subscription.then(|| self.client.subscribe(index, &self.context.outbox, self.id));
            let played = self.play(entry).await?;
            let result = played.response.as_ref().map_or(&Value::Null, |response| &response["result"]);
            if self.is_stateless() || result["resultType"] != "input_required" {
                return Ok(played);
            }
            let Some(retry) = self.ask_in_person(result).await else { break };
            params = retry;
        }
        self.improvise().ok_or_else(|| self.mock.cassette.miss(self.method, &params).into())
    }

    async fn play(&self, entry: &Entry) -> Result<Played, Box<Miss>> {
        let (later, during): (Vec<_>, Vec<_>) = entry.cues.iter().partition(|cue| cue.follows_response);
        for cue in during {
            self.pause(cue.delay).await;
            self.send(entry, cue).await?;
        }
        let mut played = Played { later: later.into_iter().cloned().collect(), ..Played::of(Value::Null) };
        played.response = entry.response();
        if entry.is_refusal && self.method == method::DISCOVER {
            played.status = StatusCode::BAD_REQUEST;
            played.response.get_or_insert_with(|| json!({"error": ErrorObject::method_not_found(self.method)}));
        }
        // However an acknowledged subscription ended, it did so when its client was done.
        let is_subscribed = self.method == method::LISTEN && !entry.cues.is_empty();
        if is_subscribed || (played.response.is_none() && !self.id.is_null()) {
            self.context.closing.cancelled().await;
        }
        self.pause(entry.delay).await;
        let Some(response) = &mut played.response else { return Ok(played) };
        set_meta(response, "result", meta::SUBSCRIPTION_ID, self.id);
        if let Some(result) = response.get_mut("result").filter(|_| entry.is_stateless != self.is_stateless()) {
            other_era::dress(result, self.method, self.is_stateless());
        }
        if let Some(code) = response["error"]["code"].as_i64().filter(|_| self.is_stateless() && !entry.is_refusal) {
            played.status = status_of(Code(code), entry);
        } else if entry.is_refusal && self.is_stateless() {
            played.status = StatusCode::BAD_REQUEST;
        }
        Ok(played)
    }

    async fn send(&self, entry: &Entry, cue: &Cue) -> Result<(), Box<Miss>> {
        let mut message = cue.message.clone();
        if self.is_stateless() && !entry.is_stateless && !other_era::suits_stateless(&message, self.params) {
            return Ok(());
        }
        let outbox =
            if cue.stream == Stream::Reply { Some(self.context.outbox.clone()) } else { self.client.standalone() };
        if let Some(outbox) = outbox.filter(|_| cue.answer.is_some() && !self.id.is_null()) {
            return match self.client.ask(message, &outbox, self.context).await {
                Some(answer) => check(entry, cue, &answer),
                None => Ok(()),
            };
        }
        if cue.stream != Stream::Reply {
            self.client.announce(message, cue.stream, self.is_stateless()).await;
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
    async fn ask_in_person(&self, result: &Value) -> Option<Value> {
        let mut answers = Map::new();
        for (name, question) in result["inputRequests"].as_object().into_iter().flatten() {
            let mut request = json!({"jsonrpc": "2.0", "id": null, "method": question["method"]});
            question.get("params").into_iter().for_each(|params| request["params"] = params.clone());
            let response = self.client.ask(request, &self.context.outbox, self.context).await?;
            answers.insert(name.clone(), response["result"].clone());
        }
        let mut retry = self.params.as_object()?.clone();
        retry.insert("inputResponses".into(), answers.into());
        retry.extend(result.get("requestState").map(|state| ("requestState".into(), state.clone())));
        Some(retry.into())
    }

    /// What any server would say to the messages that keep a connection going.
    fn improvise(&self) -> Option<Played> {
        Some(match self.method {
            _ if self.id.is_null() => Played { response: None, ..Played::of(Value::Null) },
            method::INITIALIZE | method::DISCOVER => {
                Played::of(json!({"result": other_era::opening(&self.mock.cassette, self.method, self.params)}))
            }
            method::PING if !self.is_stateless() => Played::of(json!({"result": {}})),
            _ => return None,
        })
    }

    async fn pause(&self, delay: Duration) {
        if self.mock.keeps_delays {
            tokio::time::sleep(delay.saturating_sub(self.began.elapsed())).await;
        }
    }

    fn is_stateless(&self) -> bool {
        is_stateless(self.params)
    }
}

impl Played {
    fn of(response: Value) -> Self {
        Self { response: Some(response), status: StatusCode::OK, later: Vec::new() }
    }
}

/// What a handshake server asked before it answered, each under a name.
fn questions(entry: &Entry) -> impl Iterator<Item = (String, &Cue)> {
    let asked = entry.cues.iter().filter(|cue| cue.answer.is_some() && cue.stream == Stream::Reply);
    asked
        .filter(|cue| cue.message["method"] != method::PING)
        .zip(1..)
        .map(|(cue, number)| (format!("question-{number}"), cue))
}

fn input_required(index: usize, entry: &Entry) -> Value {
    let requests = questions(entry).map(|(name, cue)| {
        let members = cue.message.as_object().into_iter().flatten();
        let kept = members.filter(|(key, _)| matches!(key.as_str(), "method" | "params"));
        (name, kept.map(|(key, value)| (key.clone(), value.clone())).collect())
    });
    let requests: Map<_, _> = requests.collect();
    json!({"result": {"resultType": "input_required", "inputRequests": requests, "requestState": format!("{OUR_STATE}{index}")}})
}

/// The rest of an entry holds only for the answer that was given when it was recorded.
fn check(entry: &Entry, question: &Cue, given: &Value) -> Result<(), Box<Miss>> {
    let miss =
        question.answer.as_ref().and_then(|recorded| Miss::of_answer((&entry.label, entry.line), recorded, given));
    miss.map_or(Ok(()), |miss| Err(miss.into()))
}

/// The HTTP status of a stateless error: the recorded one, or else the one that the revision asks for.
fn status_of(code: Code, entry: &Entry) -> StatusCode {
    match entry.status.filter(|_| entry.is_stateless).and_then(|status| StatusCode::from_u16(status).ok()) {
        Some(recorded) => recorded,
        None if era::is_stateless_code(code) => StatusCode::BAD_REQUEST,
        None if code == Code::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
        None => StatusCode::OK,
    }
}
