//! Follows a task to its outcome, as politely as a real client.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::inbox::Received;
use super::leftovers::created_task;
use super::stand_in::answer;
use super::{FormAnswer, Reply, Request, Session};
use crate::client::clock::Clock;
use crate::jsonrpc::Payload;
use crate::mcp::method::{TASKS_CANCEL, TASKS_GET, TASKS_RESULT, TASKS_UPDATE};
use crate::mcp::task::{Status, Task};
use crate::rules::show;

/// How long a task gets to act on its creation or an answer, and the pause between polls if it suggests none.
const SHORT_PAUSE: Duration = Duration::from_millis(250);
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
/// A poll that falls due this soon after the timeout is still made.
const GRACE: Duration = Duration::from_secs(1);
const MOST_UPDATES: usize = 8;

/// A task that a call of ours has started.
pub struct Running {
    session: Session,
    pub id: String,
    /// For a note.
    tool: String,
    clock: Clock,
    latest: Value,
    interval: Duration,
    /// By its clock.
    next_poll: Duration,
    /// The questions that were answered and are still shown, by their keys.
    answered: HashMap<String, Value>,
    updates: usize,
}

impl Running {
    /// `None` if the reply to the call with these params is no task.
    pub fn of(session: &Session, params: &Value, reply: &Reply) -> Option<Self> {
        let task = created_task(reply.result()?)?;
        let interval = task.poll_interval().unwrap_or(SHORT_PAUSE).max(SHORTEST_PAUSE);
        Some(Self {
            session: session.taking_tasks(),
            id: task.id().to_owned(),
            tool: show(&params["name"]),
            clock: session.run.clock(),
            latest: task.json().clone(),
            interval,
            next_poll: interval.min(SHORT_PAUSE),
            answered: HashMap::new(),
            updates: 0,
        })
    }

    pub fn request(&self, method: &str) -> Request {
        self.session.request(method, json!({"taskId": self.id}))
    }

    pub fn status(&self) -> Option<Status> {
        Task::new(&self.latest)?.status()
    }

    pub fn has_ended(&self) -> bool {
        self.status().is_some_and(Status::is_terminal)
    }

    /// Whether it has put a question through its reports.
    pub fn has_asked(&self) -> bool {
        self.updates > 0
    }

    pub fn age(&self) -> Duration {
        self.clock.elapsed()
    }

    /// Polls at once. False if that brought no task.
    pub async fn poll(&mut self) -> bool {
        let reply = self.request(TASKS_GET).send().await;
        let task = reply.result().and_then(Task::new);
        if let Some(task) = task {
            self.interval = task.poll_interval().unwrap_or(self.interval).max(SHORTEST_PAUSE);
            self.latest = task.json().clone();
        }
        self.next_poll = self.age().saturating_add(self.interval);
        task.is_some()
    }

    /// Polls when that is due. False if that is after the timeout, or brought no task.
    pub async fn poll_in_turn(&mut self) -> bool {
        if self.next_poll > self.session.timeout() + GRACE {
            return false;
        }
        self.clock.run_out(self.next_poll).await;
        self.poll().await
    }

    pub async fn update(&mut self, answers: Value) {
        self.session.ask(TASKS_UPDATE, json!({"taskId": self.id, "inputResponses": answers})).await;
        self.next_poll = self.age() + self.interval.min(SHORT_PAUSE);
    }

    /// False if the server offers no way to do that.
    pub async fn cancel(&mut self) -> bool {
        self.session.connection().await.leftovers.forget(&self.id);
        if !self.session.can_cancel_tasks() {
            return false;
        }
        let reply = self.request(TASKS_CANCEL).send().await;
        if let Some(task) = reply.result().and_then(Task::new) {
            self.latest = task.json().clone();
        }
        true
    }

    /// What a plain call would have got. `None` if the task was not seen to finish; then the user is told.
    pub async fn finish(&mut self) -> Option<Reply> {
        let outcome = if self.session.is_stateless() { self.poll_to_end().await } else { self.fetch_result().await };
        if outcome.is_none() && self.status() == Some(Status::Cancelled) {
            self.session.run.gaps.note(format!("the server cancelled a task of {}, so it had no result", self.tool));
        } else if outcome.is_none() && !self.has_ended() {
            let is_late = self.age() >= self.session.timeout() || self.next_poll > self.session.timeout();
            let reason = if is_late { "was not seen to finish within --timeout" } else { "could not be followed" };
            let fate = if self.cancel().await { "it was cancelled" } else { "the server cannot cancel it" };
            self.session
                .run
                .gaps
                .note(format!("a task of {} {reason}, so its result was not judged; {fate}", self.tool));
        }
        outcome
    }

    async fn poll_to_end(&mut self) -> Option<Reply> {
        // A task that is not there at first may come a little later, and the rest is still worth judging.
        if !self.poll_in_turn().await && !self.poll_in_turn().await {
            return None;
        }
        while !self.has_ended() {
            self.answer_questions().await;
            if !self.poll_in_turn().await {
                return None;
            }
        }
        Some(match Task::new(&self.latest)?.outcome()? {
            Ok(result) => reply_with("result", result.clone()),
            Err(error) => reply_with("error", error.clone()),
        })
    }

    async fn answer_questions(&mut self) {
        let open = Task::new(&self.latest).and_then(Task::questions).cloned().unwrap_or_default();
        self.answered.retain(|key, question| open.get(key) == Some(question));
        let mut answers = Map::new();
        for (key, question) in open.into_iter().filter(|_| self.updates < MOST_UPDATES) {
            let given =
                answer(question["method"].as_str().unwrap_or_default(), &question["params"], FormAnswer::Accept);
            if let Some(given) = given.filter(|_| !self.answered.contains_key(&key)) {
                answers.insert(key.clone(), given);
                self.answered.insert(key, question);
            }
        }
        if !answers.is_empty() {
            self.updates += 1;
            self.update(answers.into()).await;
        }
    }

    /// `tasks/result` waits for the task and brings its questions, so only a faulty server has to be polled.
    async fn fetch_result(&mut self) -> Option<Reply> {
        let mut fetch = self.request(TASKS_RESULT).start().await?;
        let is_answered = fetch.settle(self.session.timeout().saturating_sub(self.age())).await;
        let is_known = self.poll().await;
        if !is_answered {
            return (self.has_ended() && fetch.settle_or_time_out(self.session.timeout()).await).then_some(fetch.reply);
        }
        if !is_known || self.status().is_none_or(Status::is_terminal) {
            let failure = fetch.reply.result().and_then(|result| Task::new(&self.latest)?.unspoken_failure(result));
            let reply = failure.map_or(fetch.reply, |error| reply_with("error", json!(error)));
            return reply.response.is_some().then_some(reply);
        }
        while !self.has_ended() {
            if !self.poll_in_turn().await {
                return None;
            }
        }
        Some(self.request(TASKS_RESULT).send().await)
    }
}

fn reply_with(member: &str, value: Value) -> Reply {
    let response = Payload::from(&json!({"jsonrpc": "2.0", "id": 0, member: value}));
    Reply { response: Received::all_of(&response).next(), ..Reply::default() }
}
