//! The requests that wait for a response, and a count of what the server sends besides.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::{oneshot, watch};

use super::error::Limit;
use super::{Error, Stray};
use crate::jsonrpc::{Id, Payload, Response};
use crate::mcp::task::Task;
use crate::sys::lang::tell;
use crate::sys::text;

/// What a server may send between two requests of ours, besides answers. Past either, the stream is taken for endless.
const MOST_UNASKED_MESSAGES: usize = 100_000;
const MOST_UNASKED_WEIGHT: usize = 128 << 20;
/// How many requests that were given up are remembered, to tell a late answer from a second one.
const MOST_ABANDONED: usize = 1000;

/// Gets the params of each `notifications/progress`.
pub type OnProgress = Arc<dyn Fn(&Value) + Send + Sync>;

#[derive(Default)]
pub struct Inbox {
    /// Keyed by `None` for raw bytes, whose error has no id.
    waiting: HashMap<Option<Id>, Waiter>,
    /// By their tokens, for progress that outlasts its request.
    pub lasting_progress: HashMap<Id, OnProgress>,
    /// The tasks that are being followed, each with the latest notification about it.
    tasks: HashMap<String, watch::Sender<Value>>,
    /// Given up, and not answered since.
    abandoned: HashSet<Id>,
    /// Some were given up that are not in `abandoned`.
    has_abandoned_more: bool,
    unasked_messages: usize,
    unasked_weight: usize,
    /// The first output that was no message, to explain a silence.
    noise: Option<String>,
}

struct Waiter {
    reply: oneshot::Sender<Result<Response, Error>>,
    on_progress: Option<OnProgress>,
}

impl Inbox {
    pub fn expect(
        &mut self,
        id: Option<Id>,
        on_progress: Option<OnProgress>,
    ) -> oneshot::Receiver<Result<Response, Error>> {
        let (reply, replied) = oneshot::channel();
        (self.unasked_messages, self.unasked_weight) = (0, 0);
        self.waiting.insert(id, Waiter { reply, on_progress });
        replied
    }

    /// Says whether it was still waiting.
    pub fn forget(&mut self, id: &Option<Id>) -> bool {
        self.waiting.remove(id).is_some()
    }

    /// As [`Self::forget`], for a request whose answer may still come.
    pub fn abandon(&mut self, id: &Option<Id>) -> bool {
        let was_waiting = self.forget(id);
        if was_waiting && self.abandoned.len() < MOST_ABANDONED {
            self.abandoned.extend(id.clone());
        } else if was_waiting {
            self.has_abandoned_more = true;
        }
        was_waiting
    }

    /// What is wrong with an answer that is about to be delivered. `was_sent` says whether a request had its id.
    pub fn judge(&mut self, id: &Id, was_sent: bool) -> Option<Stray> {
        if self.waiting.contains_key(&Some(id.clone())) || self.abandoned.remove(id) {
            return None;
        }
        if !was_sent {
            return Some(Stray::UnknownId(id.clone()));
        }
        (!self.has_abandoned_more).then(|| Stray::Repeated(id.clone()))
    }

    /// Says whether a request was waiting for it.
    pub fn deliver(&mut self, response: Response, is_opening: bool) -> bool {
        // With one request open, a response whose id has changed type must be for it. So must an
        // error with no id during the opening, when no notification has gone out that could have drawn it.
        let only = self.waiting.keys().next().filter(|_| self.waiting.len() == 1);
        let unquoted = |id: &Id| id.to_string().trim_matches('"').to_owned();
        let meant = match (&response.id, only) {
            (None, Some(only)) if is_opening => only.clone(),
            (Some(id), Some(Some(only))) if unquoted(id) == unquoted(only) => Some(only.clone()),
            (id, _) => id.clone(),
        };
        let Some(waiter) = self.waiting.remove(&meant) else { return false };
        let _ = waiter.reply.send(Ok(response));
        true
    }

    pub fn fail_all(&mut self, cause: &Error) {
        for (_, waiter) in self.waiting.drain() {
            let _ = waiter.reply.send(Err(cause.clone()));
        }
    }

    /// A request's progress token is its id, unless it is a lasting one.
    pub fn progress_listener(&self, token: &Value) -> Option<OnProgress> {
        let token = Id::from_value(token)?;
        let lasting = self.lasting_progress.get(&token).cloned();
        lasting.or_else(|| self.waiting.get(&Some(token))?.on_progress.clone())
    }

    pub fn watch_task(&mut self, id: &str) -> watch::Receiver<Value> {
        self.tasks.entry(id.to_owned()).or_default().subscribe()
    }

    pub fn forget_task(&mut self, id: &str) {
        self.tasks.remove(id);
    }

    pub fn announce_task(&self, report: &Value) {
        if let Some(followers) = Task::new(report).and_then(|task| self.tasks.get(task.id())) {
            followers.send_replace(report.clone());
        }
    }

    /// Counts what answers no request, and says whether there has been too much.
    pub fn count_unasked(&mut self, messages: usize, weight: usize) -> bool {
        self.unasked_messages += messages;
        self.unasked_weight += weight;
        self.unasked_messages > MOST_UNASKED_MESSAGES || self.unasked_weight > MOST_UNASKED_WEIGHT
    }

    pub fn note_noise(&mut self, output: &Payload) {
        self.noise.get_or_insert_with(|| text::excerpt(&output.text(), 120));
    }

    /// What the server sent that was no message, as the end of a sentence.
    pub fn noise(&self) -> String {
        match &self.noise {
            Some(noise) => tell!(
                "; it sent `{noise}`, which is no JSON-RPC message",
                "; envió `{noise}`, que no es un mensaje JSON-RPC"
            ),
            None => String::new(),
        }
    }
}

pub fn flood_limit(noise: String) -> Limit {
    Limit::Flood { messages: MOST_UNASKED_MESSAGES, weight: MOST_UNASKED_WEIGHT, noise }
}
