//! Turns what a client sent into steps, with the values still as they were sent.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::jsonrpc::{Code, Payload};
use crate::mcp::{Revision, era, meta, method, outcome};
use crate::script::model::Action;
use crate::script::questions::{Answer, Topic, question};
use crate::script::snapshot;
use crate::transcript::Record;
use crate::transcript::mask::view;
use crate::transcript::turns::{Stream, Turn};

#[derive(Default)]
pub struct Drafts<'a> {
    pub steps: Vec<Draft>,
    /// The answers to questions that belong to no step.
    pub standing: Vec<Answer>,
    /// The revision of the latest `connect`, and the record that it was made from.
    connected: Option<(Option<Revision>, &'a Record)>,
    /// The calls that await another round, by what they ask, each with the `inputRequests` of its last round.
    unfinished: HashMap<String, (Rounds, Value)>,
}

pub struct Draft {
    pub action: Action,
    pub rounds: Rounds,
    response: Option<Payload>,
}

/// Where a call began, and what the server asked before it gave its answer.
#[derive(Default)]
pub struct Rounds {
    pub line: Option<usize>,
    pub answers: Vec<Answer>,
    questions: Vec<Value>,
}

impl Draft {
    /// In the form that paths and snapshots see.
    pub fn answer(&self) -> Option<Value> {
        Some(snapshot::answer(self.response.as_ref()?.parse().0?, self.rounds.questions.clone()))
    }
}

impl<'a> Drafts<'a> {
    pub fn read(&mut self, turn: &Turn<'a>) {
        let method = turn.method().to_owned();
        let mut params = view::without_caller(turn.params());
        let mut responses = Value::Null;
        if let Some(members) = params.as_object_mut() {
            members.shift_remove("requestState");
            responses = members.shift_remove("inputResponses").unwrap_or_default();
        }
        let key = format!("{method} {}", view::essence(&params));
        let (mut rounds, asked) = self.unfinished.remove(&key).unwrap_or((Rounds::at(turn), Value::Null));
        for (name, request) in asked.as_object().into_iter().flatten() {
            self.note_question(Some(&mut rounds), request, &responses[name]);
        }
        for aside in &turn.asides {
            let Some(response) = aside.answer else { continue };
            let result = response.get("result").cloned().unwrap_or(json!({"error": response["error"]}));
            let is_during = aside.stream == Stream::Reply
                || turn.response.is_some_and(|response| response.index > aside.message.index);
            self.note_question(is_during.then_some(&mut rounds), aside.message.message, &result);
        }

        if !turn.is_request() {
            if method != method::INITIALIZED {
                let action = Action::Notify { method, params };
                self.steps.push(Draft { action, rounds: Rounds::at(turn), response: None });
            }
            return;
        }
        let Some(payload) = turn.answer() else { return };
        let (Some(mut response), _) = payload.parse() else { return };
        // These errors are about the recorded client's headers and era, and another client has its own.
        let code = response["error"]["code"].as_i64().map(Code);
        let is_about_client = matches!(code, Some(Code::HEADER_MISMATCH | Code::UNSUPPORTED_VERSION));
        if is_about_client || turn.is_subscription() || (turn.is_opening() && !turn.has_result()) {
            return;
        }
        if self.connect_if_new(turn) && turn.is_opening() {
            return;
        }
        if outcome::needs_input(&response["result"]) {
            self.unfinished.insert(key, (rounds, response["result"]["inputRequests"].take()));
            return;
        }
        let wants_progress = turn.params()["_meta"].get(meta::PROGRESS_TOKEN).is_some();
        let action = Action::Request { method, params, wants_progress };
        self.steps.push(Draft { action, rounds, response: Some(payload) });
    }

    /// `during` is the call that it came in, if any. Roots are asked for at any time, so they belong to no step.
    fn note_question(&mut self, during: Option<&mut Rounds>, request: &Value, result: &Value) {
        let method = request["method"].as_str().unwrap_or_default();
        let Some(topic) = Topic::of_method(method).filter(|_| result.is_object()) else { return };
        let answer = Answer { topic, result: result.clone() };
        if let Some(rounds) = during.filter(|_| topic != Topic::Roots) {
            rounds.questions.push(question(method, &request["params"]));
            rounds.answers.push(answer);
        } else if !self.standing.iter().any(|earlier| earlier.topic == topic) {
            self.standing.push(answer);
        }
    }

    /// Adds a `connect` step if a client begins with this turn, and says whether it did.
    fn connect_if_new(&mut self, turn: &Turn<'a>) -> bool {
        let (params, record) = (turn.params(), turn.request.record);
        let is_handshake = turn.method() == method::INITIALIZE;
        let (revision, capabilities) = if is_handshake {
            (era::handshake_revision(params).or(Some(Revision::NEWEST_HANDSHAKE)), &params["capabilities"])
        } else {
            let envelope = &params["_meta"];
            (Revision::from_value(&envelope[meta::PROTOCOL_VERSION]), &envelope[meta::CLIENT_CAPABILITIES])
        };
        if let Some((current, opening)) = self.connected {
            let is_other_era =
                current.is_some_and(Revision::is_stateless) != revision.is_some_and(Revision::is_stateless);
            let is_other_client = turn.is_opening() && opening.conversation() != record.conversation();
            if !(is_handshake || is_other_era || is_other_client) {
                return false;
            }
        }
        self.connected = Some((revision, record));
        // A connection on which nothing was sent needs no step.
        self.steps.pop_if(|draft| matches!(draft.action, Action::Connect { .. }));
        let action = Action::Connect { revision, capabilities: capabilities.is_object().then(|| capabilities.clone()) };
        let response = turn.answer().filter(|_| turn.is_opening());
        self.steps.push(Draft { action, rounds: Rounds::at(turn), response });
        true
    }
}

impl Rounds {
    fn at(turn: &Turn<'_>) -> Self {
        Self { line: turn.request.record.line, ..Self::default() }
    }
}
