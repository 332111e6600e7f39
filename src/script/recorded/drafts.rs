//! Turns what a client sent into steps, with the values still as they were sent.

use std::cell::OnceCell;
use std::collections::HashMap;

use jiff::Timestamp;
use memchr::memmem;
use serde_json::{Value, json};

use crate::jsonrpc::{Code, Payload};
use crate::mcp::{Revision, era, meta, method, outcome, task};
use crate::script::model::Action;
use crate::script::questions::{Answer, Topic, question};
use crate::script::snapshot;
use crate::transcript::Record;
use crate::transcript::mask::{Moment, view};
use crate::transcript::turns::{Stream, Turn};

#[derive(Default)]
pub struct Drafts<'a> {
    pub steps: Vec<Draft>,
    pub unanswered: Vec<Draft>,
    /// The answers to questions that belong to no step.
    pub standing: Vec<Answer>,
    /// The revision of the latest `connect`, and the record that it was made from.
    connected: Option<(Option<Revision>, &'a Record)>,
    /// The run of the latest turn, and when it began.
    run: Option<(Option<&'a str>, Timestamp)>,
    /// The calls that await another round, by what they ask, each with the `inputRequests` of its last round.
    unfinished: HashMap<String, (Rounds, Value)>,
}

pub struct Draft {
    pub action: Action,
    pub rounds: Rounds,
    pub moment: Moment,
    /// Where its last request is among the transcript's records.
    pub record: usize,
    response: Option<Payload>,
    asks: OnceCell<String>,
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

    pub fn response_text(&self) -> std::borrow::Cow<'_, str> {
        self.response.as_ref().map(Payload::text).unwrap_or_default()
    }

    pub fn asks(&self) -> &str {
        self.asks.get_or_init(|| match &self.action {
            Action::Request { method, params, .. } => asks(method, params),
            _ => String::new(),
        })
    }
}

/// A text that is equal for requests which ask the same.
pub fn asks(method: &str, params: &Value) -> String {
    format!("{method} {}", view::essence(params))
}

/// As a script writes the answer to a question.
fn answer_in(response: &Value) -> Value {
    response.get("result").cloned().unwrap_or(json!({"error": response["error"]}))
}

impl<'a> Drafts<'a> {
    pub fn read(&mut self, turn: &Turn<'a>) {
        let record = turn.request.record;
        if self.run.is_none_or(|(run, _)| run != record.run.as_deref()) {
            self.run = Some((record.run.as_deref(), record.at));
        }
        let method = turn.method().to_owned();
        let mut params = view::without_caller(turn.params());
        let mut responses = Value::Null;
        if let Some(members) = params.as_object_mut() {
            members.shift_remove("requestState");
            if turn.asks_for_task() {
                members.shift_remove("task");
            }
            responses = members.shift_remove("inputResponses").unwrap_or_default();
        }
        let earlier = (!self.unfinished.is_empty()).then(|| self.unfinished.remove(&asks(&method, &params))).flatten();
        let (mut rounds, asked) = earlier.unwrap_or((Rounds::at(turn), Value::Null));
        for (name, request) in asked.as_object().into_iter().flatten() {
            self.note_question(Some(&mut rounds), request, &responses[name]);
        }
        for aside in &turn.asides {
            let Some(response) = aside.answer else { continue };
            let is_during = aside.stream == Stream::Reply
                || turn.response.is_some_and(|response| response.index > aside.message.index);
            self.note_question(is_during.then_some(&mut rounds), aside.message.message, &answer_in(response));
        }
        for (_, question) in turn.task.iter().flat_map(|task| task.questions()) {
            if let Some(response) = &question.response {
                self.note_question(Some(&mut rounds), &question.request, &answer_in(response));
            }
        }

        if !turn.is_request() {
            if method != method::INITIALIZED {
                let action = Action::Notify { method, params };
                self.steps.push(self.draft(turn, action, Rounds::at(turn), None));
            }
            return;
        }
        let wants_progress = turn.params()["_meta"].get(meta::PROGRESS_TOKEN).is_some();
        let Some((outline, payload)) = turn.response.zip(turn.answer()) else {
            if !turn.is_opening() && !turn.is_subscription() {
                self.unanswered.push(self.draft(
                    turn,
                    Action::Request { method, params, wants_progress },
                    rounds,
                    None,
                ));
            }
            return;
        };
        // These errors are about the recorded client's headers and era, and another client has its own.
        let code = outline.message["error"]["code"].as_i64().map(Code);
        let is_about_client = matches!(code, Some(Code::HEADER_MISMATCH | Code::UNSUPPORTED_VERSION));
        if is_about_client || turn.is_subscription() || (turn.is_opening() && !turn.has_result()) {
            return;
        }
        if self.connect_if_new(turn) && turn.is_opening() {
            return;
        }
        // Few answers have the word, and the others need not be parsed yet.
        if memmem::find(payload.bytes(), outcome::INPUT_REQUIRED.as_bytes()).is_some()
            && let Some(mut response) = payload.parse().0.filter(|response| outcome::needs_input(&response["result"]))
        {
            self.unfinished.insert(asks(&method, &params), (rounds, response["result"]["inputRequests"].take()));
            return;
        }
        let action = Action::Request { method, params, wants_progress };
        self.steps.push(self.draft(turn, action, rounds, Some(payload)));
    }

    fn draft(&self, turn: &Turn<'_>, action: Action, rounds: Rounds, response: Option<Payload>) -> Draft {
        let asked = turn.request.record.at;
        let answered = turn.response.map_or(asked, |response| response.record.at);
        let moment = Moment { run_began: self.run.map_or(asked, |(_, began)| began), asked, answered };
        Draft { action, rounds, moment, record: turn.request.index, response, asks: OnceCell::new() }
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
        let mut capabilities = capabilities.clone();
        // The script's `tasks` stands for it.
        task::undeclare_extension(&mut capabilities);
        let action = Action::Connect { revision, capabilities: Some(capabilities).filter(Value::is_object) };
        let response = turn.answer().filter(|_| turn.is_opening());
        self.steps.push(self.draft(turn, action, Rounds::at(turn), response));
        true
    }
}

impl Rounds {
    fn at(turn: &Turn<'_>) -> Self {
        Self { line: turn.request.record.line, ..Self::default() }
    }
}
