//! Serves a recorded call as a task, in the form of the client's era and at the pace of its polls.

mod served;
mod store;

use std::sync::Mutex;

use serde_json::{Value, json};

pub use store::Tasks;

use super::entry::Entry;
use super::miss::Miss;
use super::play::{Play, Played};
use crate::jsonrpc::{ErrorObject, Message};
use crate::mcp::task::{self, Status};
use crate::mcp::{meta, method};
use crate::sys::lock;
use served::Served;

impl Play<'_> {
    /// `None` if this client is to get the call's outcome at once.
    pub(super) fn create_task(&self, index: usize) -> Option<Played> {
        let entry = &self.cassette.entries[index];
        // In 2025-11-25 a client that asks for a task must get one, even if the recorded client did not ask.
        let is_owed = !self.is_stateless() && !entry.asks_for_task && self.cassette.has_core_tasks;
        if !task::is_asked_for(self.method, self.params) || !(entry.task.is_some() || is_owed) {
            return None;
        }
        let mut tasks = lock(self.tasks);
        let id = tasks.unique_id(entry.task.as_ref().map_or("task", |task| &task.id));
        let served = Served::new(id, index, self.params.clone(), self.began);
        let mut result = served.report(entry, Status::Working);
        tasks.add(served);
        if self.is_stateless() {
            result["resultType"] = task::RESULT_TYPE.into();
        } else {
            result = json!({"task": result});
        }
        Some(Played::of(json!({"result": result})))
    }

    /// `None` if the request is not about a task that was served here.
    pub(super) async fn answer_about_task(&self) -> Option<Result<Played, Box<Miss>>> {
        if self.method == method::TASKS_LIST && !self.is_stateless() && !lock(self.tasks).ids.is_empty() {
            return Some(Ok(self.list_tasks()));
        }
        if self.method == method::LISTEN && is_only_about_tasks(&self.params["notifications"]) {
            return Some(Ok(self.decline_subscription().await));
        }
        let id = self.params["taskId"].as_str().filter(|_| method::is_about_task(self.method))?;
        let served = lock(self.tasks).by_id.get(id)?.clone();
        let entry = &self.cassette.entries[lock(&served).entry];
        Some(match (self.method, self.is_stateless()) {
            (method::TASKS_GET, _) => Ok(self.poll(&served, entry).await),
            (method::TASKS_CANCEL, _) => Ok(self.cancel(&mut lock(&served), entry)),
            (method::TASKS_UPDATE, true) => {
                lock(&served).take_answers(entry, &self.params["inputResponses"]).map(|()| acknowledgement())
            }
            (method::TASKS_RESULT, false) => self.give_result(&served, entry).await,
            _ => Ok(Played::of(json!({"error": ErrorObject::method_not_found(self.method)}))),
        })
    }

    /// For a request that nothing recorded matches. `None` unless the server had tasks and it is about those.
    pub(super) fn answer_about_no_task(&self) -> Option<Played> {
        match self.method {
            method::TASKS_LIST if self.cassette.has_core_tasks && !self.is_stateless() => Some(self.list_tasks()),
            _ if self.cassette.has_tasks && method::is_about_task(self.method) => {
                Some(Played::refusal("There is no such task"))
            }
            _ => None,
        }
    }

    async fn poll(&self, served: &Mutex<Served>, entry: &Entry) -> Played {
        let status = lock(served).advance(entry);
        let call = lock(served).clone();
        let mut report = call.report(entry, status);
        let mut later = Vec::new();
        if self.is_stateless() {
            report["resultType"] = "complete".into();
            if status == Status::InputRequired {
                report["inputRequests"] =
                    call.open_questions(entry).map(|open| (&open.key, open.request.clone())).collect();
            } else if matches!(status, Status::Completed | Status::Failed) {
                let played = self.as_call(&call).respond(entry).await;
                let member = if status == Status::Completed { "result" } else { "error" };
                report[member] = played.response.unwrap_or_default()[member].take();
                if !std::mem::replace(&mut lock(served).has_given_outcome, true) {
                    later = played.later;
                }
            }
        }
        Played { later, ..Played::of(json!({"result": report})) }
    }

    /// The questions and the progress come while the client waits, as they do for a plain call.
    async fn give_result(&self, served: &Mutex<Served>, entry: &Entry) -> Result<Played, Box<Miss>> {
        let call = lock(served).clone();
        let play = self.as_call(&call);
        let playing = async {
            if call.has_given_outcome {
                Ok(Played { later: Vec::new(), ..play.respond(entry).await })
            } else {
                play.play(entry).await
            }
        };
        let is_cancelled = call.status(entry) == Status::Cancelled;
        let played = if is_cancelled { None } else { call.cancelled.run_until_cancelled(playing).await };
        let Some(mut played) = played.transpose()? else { return Ok(Played::cancelled()) };
        lock(served).has_given_outcome = true;
        if let Some(result) = played.response.as_mut().and_then(|response| response.get_mut("result")) {
            meta::add(result, meta::RELATED_TASK, json!({"taskId": call.id}));
        }
        Ok(played)
    }

    fn cancel(&self, served: &mut Served, entry: &Entry) -> Played {
        let has_ended = served.status(entry).is_terminal();
        if !has_ended {
            served.cancelled.cancel();
        }
        match (self.is_stateless(), has_ended) {
            (true, _) => acknowledgement(),
            (false, true) => Played::refusal("The task has already ended"),
            (false, false) => Played::of(json!({"result": served.report(entry, Status::Cancelled)})),
        }
    }

    fn list_tasks(&self) -> Played {
        let tasks = lock(self.tasks);
        let report = |served: &Served| {
            let entry = &self.cassette.entries[served.entry];
            served.is_core().then(|| served.report(entry, served.status(entry)))
        };
        let listed: Value = tasks.ids.iter().filter_map(|id| report(&lock(tasks.by_id.get(id)?))).collect();
        Played::of(json!({"result": {"tasks": listed}}))
    }

    /// A task moves on only when it is polled, so the client is told that it will hear of none.
    async fn decline_subscription(&self) -> Played {
        let agreed = json!({"notifications": {}, "_meta": {meta::SUBSCRIPTION_ID: self.id}});
        self.context.outbox.send(Message::notification(method::LISTEN_ACKNOWLEDGED, agreed).to_bytes()).await;
        self.context.closing.cancelled().await;
        Played::default()
    }

    fn as_call<'a>(&'a self, call: &'a Served) -> Play<'a> {
        let task_id = call.is_core().then_some(call.id.as_str());
        Play { method: method::TOOLS_CALL, params: &call.params, began: call.began, task_id, ..*self }
    }
}

fn is_only_about_tasks(filter: &Value) -> bool {
    filter.as_object().is_some_and(|filter| filter.len() == 1 && filter.contains_key("taskIds"))
}

fn acknowledgement() -> Played {
    Played::of(json!({"result": {"resultType": "complete"}}))
}
