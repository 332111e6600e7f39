//! Routes the responses of a shared stream to those who wait, even when an id comes back wrong.

use std::collections::HashSet;
use std::sync::Mutex;

use serde_json::Value;
use tokio::sync::{mpsc, watch};

use crate::jsonrpc::{Kind, Payload};
use crate::rules::kind_of;
use crate::sys::lock;
use crate::transcript::Headers;

/// A server that floods us is still recorded; probes just stop hearing of it.
const MOST_NOTIFICATIONS: usize = 10_000;

pub type Tell = mpsc::UnboundedSender<Heard>;

pub enum Heard {
    Head(u16, Headers),
    /// The server wants this long a rest.
    Wait(std::time::Duration),
    EventId(String),
    Response(Value),
    /// A reply that is no JSON-RPC response.
    Body(Payload),
    Failed(crate::transport::HttpError),
    /// Nothing more will come.
    Over,
}

#[derive(Default)]
pub struct Inbox {
    state: Mutex<State>,
    pub notifications: watch::Sender<Vec<Value>>,
}

#[derive(Default)]
struct State {
    waiters: Vec<Waiter>,
    used_ids: HashSet<String>,
    /// Inputs are numbered as they go out.
    sent: usize,
    last_notification: usize,
    last_answered: usize,
    /// Responses that no id accounts for, and that no waiter has been given.
    orphans: usize,
    has_delivered: bool,
    is_closed: bool,
}

struct Waiter {
    number: usize,
    /// `None` for input with no readable id.
    id: Option<String>,
    is_long_lived: bool,
    tell: Tell,
}

impl Inbox {
    pub fn expect(&self, body: &Payload, tell: Tell) {
        let state = &mut *lock(&self.state);
        if state.is_closed {
            let _ = tell.send(Heard::Over);
            return;
        }
        let unreadable = [Value::Null];
        for message in if body.messages().is_empty() { &unreadable } else { body.messages() } {
            state.sent += 1;
            match kind_of(message) {
                Some(Kind::Response) => {}
                Some(Kind::Notification) if message["method"].is_string() => state.last_notification = state.sent,
                _ => {
                    let (id, is_long_lived) = (key(&message["id"]), message["method"] == "subscriptions/listen");
                    state.used_ids.extend(id.clone());
                    state.waiters.push(Waiter { number: state.sent, id, is_long_lived, tell: tell.clone() });
                }
            }
        }
    }

    pub fn deliver(&self, response: Value) {
        let state = &mut *lock(&self.state);
        state.has_delivered = true;
        state.waiters.retain(|waiter| !waiter.tell.is_closed());
        let id = key(&response["id"]).filter(|id| state.used_ids.contains(id));
        if let Some(place) = state.waiters.iter().rposition(|waiter| waiter.id == id) {
            let waiter = state.waiters.remove(place);
            state.last_answered = state.last_answered.max(waiter.number);
            let _ = waiter.tell.send(Heard::Response(response.clone()));
        } else if id.is_none() && state.last_notification <= state.last_answered {
            state.orphans += 1;
        }
        // Once there is an orphan for everyone who waits, nobody need wait for the timeout.
        let waiting = state.waiters.iter().filter(|waiter| !waiter.is_long_lived).count();
        if waiting <= state.orphans {
            let is_clear = waiting == 1 && id.is_none();
            for waiter in state.waiters.extract_if(.., |waiter| !waiter.is_long_lived) {
                let _ = waiter.tell.send(if is_clear { Heard::Response(response.clone()) } else { Heard::Over });
            }
            state.orphans = 0;
        }
    }

    pub fn has_delivered(&self) -> bool {
        lock(&self.state).has_delivered
    }

    pub fn notify(&self, notification: &Value) {
        if self.notifications.borrow().len() < MOST_NOTIFICATIONS {
            self.notifications.send_modify(|heard| heard.push(notification.clone()));
        }
    }

    pub fn close(&self) {
        let state = &mut *lock(&self.state);
        state.is_closed = true;
        state.waiters.drain(..).for_each(|waiter| _ = waiter.tell.send(Heard::Over));
    }
}

/// Equal for `7`, `"7"` and `7.0`, so that a server which changes an id's type is still understood.
fn key(id: &Value) -> Option<String> {
    crate::rules::loose_id(id).or_else(|| id.as_str().map(|text| format!("\"{text}")))
}
