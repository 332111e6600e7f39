//! Routes the responses of a shared stream to those who wait, even when an id comes back wrong.

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::Mutex;

use serde_json::Value;
use tokio::sync::{mpsc, watch};

use crate::jsonrpc::{Kind, Payload, weight};
use crate::mcp::method;
use crate::rules::kind_of;
use crate::sys::lock;
use crate::transcript::Headers;

/// A server that floods us is still recorded; probes just stop hearing of it.
const MOST_NOTIFICATIONS: usize = 10_000;

pub type Tell = mpsc::UnboundedSender<Heard>;

/// One message of a payload. It may be huge, so clones share it.
#[derive(Clone, Debug)]
pub struct Received {
    payload: Payload,
    place: usize,
}

pub enum Heard {
    Head(u16, Headers),
    /// The server wants this long a rest.
    Wait(std::time::Duration),
    EventId(String),
    Response(Received),
    /// The response came, and is more than we can hold.
    BeyondLimits,
    Failed(crate::transport::HttpError),
    /// Nothing more will come.
    Over,
}

#[derive(Default)]
pub struct Inbox {
    state: Mutex<State>,
    pub notifications: watch::Sender<Vec<Received>>,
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
    /// A proper request got a response with another id.
    confuses_ids: bool,
    is_closed: bool,
}

struct Waiter {
    number: usize,
    /// `None` for input with no readable id.
    id: Option<String>,
    is_long_lived: bool,
    is_proper: bool,
    tell: Tell,
}

impl Received {
    pub fn all_of(payload: &Payload) -> impl Iterator<Item = Self> {
        (0..payload.messages().len()).map(|place| Self { payload: payload.clone(), place })
    }

    /// About how many bytes of memory its payload takes.
    pub fn weight(&self) -> usize {
        weight(self.payload.bytes())
    }
}

impl Deref for Received {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.payload.messages()[self.place]
    }
}

impl Inbox {
    pub fn expect(&self, body: &Payload, tell: Tell) {
        let state = &mut *lock(&self.state);
        if state.is_closed {
            let _ = tell.send(Heard::Over);
            return;
        }
        let (unreadable, is_batch) = ([Value::Null], body.json().is_some_and(Value::is_array));
        for message in if body.messages().is_empty() { &unreadable } else { body.messages() } {
            state.sent += 1;
            match kind_of(message) {
                Some(Kind::Response) => {}
                Some(Kind::Notification) if message["method"].is_string() => state.last_notification = state.sent,
                _ => {
                    let (id, is_long_lived) = (key(&message["id"]), message["method"] == method::LISTEN);
                    state.used_ids.extend(id.clone());
                    let is_proper = message["jsonrpc"] == "2.0" && message["method"].is_string() && !is_batch;
                    state.waiters.push(Waiter { number: state.sent, id, is_long_lived, is_proper, tell: tell.clone() });
                }
            }
        }
    }

    pub fn deliver(&self, response: Received) {
        let state = &mut *lock(&self.state);
        state.has_delivered = true;
        state.waiters.retain(|waiter| !waiter.tell.is_closed());
        let id = key(&response["id"]).filter(|id| state.used_ids.contains(id));
        if let Some(place) = state.waiters.iter().rposition(|waiter| waiter.id == id) {
            let waiter = state.waiters.remove(place);
            state.last_answered = state.last_answered.max(waiter.number);
            let _ = waiter.tell.send(Heard::Response(response.clone()));
        } else if id.is_none() && (state.confuses_ids || state.last_notification <= state.last_answered) {
            state.orphans += 1;
        }
        // Once there is an orphan for everyone who waits, nobody need wait for the timeout.
        let waiting = state.waiters.iter().filter(|waiter| !waiter.is_long_lived).count();
        if waiting <= state.orphans {
            let is_clear = waiting == 1 && id.is_none();
            for waiter in state.waiters.extract_if(.., |waiter| !waiter.is_long_lived) {
                state.confuses_ids |= waiter.is_proper;
                let _ = waiter.tell.send(if is_clear { Heard::Response(response.clone()) } else { Heard::Over });
            }
            state.orphans = 0;
        }
    }

    /// For a response of which only the id could be read.
    pub fn deliver_unread(&self, id: &Value) {
        let (state, id) = (&mut *lock(&self.state), key(id));
        state.has_delivered = true;
        state.waiters.extract_if(.., |waiter| waiter.id == id).for_each(|it| _ = it.tell.send(Heard::BeyondLimits));
    }

    pub fn confuses_ids(&self) -> bool {
        lock(&self.state).confuses_ids
    }

    pub fn has_delivered(&self) -> bool {
        lock(&self.state).has_delivered
    }

    pub fn notify(&self, notification: Received) {
        if self.notifications.borrow().len() < MOST_NOTIFICATIONS {
            self.notifications.send_modify(|heard| heard.push(notification));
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
