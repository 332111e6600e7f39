//! Routes the responses of a shared stream to those who wait, even when an id comes back wrong.

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, watch};

use crate::jsonrpc::{Code, Kind, Payload, weight};
use crate::mcp::method;
use crate::rules::{kind_of, loose_id};
use crate::sys::lock;
use crate::transcript::Headers;
use crate::transport::HttpError;

/// A server that floods us is still recorded; the cases just stop hearing of it.
const MOST_NOTIFICATIONS: usize = 10_000;
/// Far from the ids that a server makes up, so that one of those is not taken for another request's.
pub(super) const FIRST_ID: i64 = 1001;

/// One message of a payload. It may be huge, so clones share it.
#[derive(Clone, Debug)]
pub struct Received {
    payload: Payload,
    place: usize,
}

/// News of something that was sent.
pub enum Update {
    Head {
        status: u16,
        headers: Headers,
        asked_wait: Option<Duration>,
    },
    EventId(String),
    Response(Received),
    /// The response came, and is more than we can hold.
    BeyondLimits,
    /// The response came, and is not JSON.
    Garbled,
    Failed(HttpError),
    /// Nothing more will come.
    Over,
}

/// Where the news goes. Its listener may have left.
#[derive(Clone)]
pub struct Updates(mpsc::UnboundedSender<Update>);

#[derive(Default)]
pub struct Inbox {
    state: Mutex<State>,
    pub(super) notifications: watch::Sender<Vec<Received>>,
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
    /// A well-formed request got a response with another id.
    confuses_ids: bool,
    is_closed: bool,
}

struct Waiter {
    number: usize,
    /// `None` for input with no readable id.
    id: Option<String>,
    is_subscription: bool,
    is_well_formed: bool,
    is_in_batch: bool,
    updates: Updates,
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

impl Updates {
    pub fn channel() -> (Self, mpsc::UnboundedReceiver<Update>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    pub fn send(&self, update: Update) {
        let _ = self.0.send(update);
    }
}

impl Inbox {
    pub fn expect(&self, body: &Payload, updates: &Updates) {
        let state = &mut *lock(&self.state);
        if state.is_closed {
            return updates.send(Update::Over);
        }
        let is_batch = body.json().is_some_and(Value::is_array);
        for input in inputs(body) {
            state.sent += 1;
            if draws_response(input) {
                let id = key(&input["id"]);
                state.used_ids.extend(id.clone());
                state.waiters.push(Waiter {
                    number: state.sent,
                    id,
                    is_subscription: input["method"] == method::LISTEN,
                    is_well_formed: input["jsonrpc"] == "2.0" && input["method"].is_string() && !is_batch,
                    is_in_batch: is_batch,
                    updates: updates.clone(),
                });
            } else if kind_of(input) == Some(Kind::Notification) {
                state.last_notification = state.sent;
            }
        }
    }

    pub fn deliver(&self, response: Received) {
        let state = &mut *lock(&self.state);
        state.has_delivered = true;
        state.waiters.retain(|waiter| !waiter.updates.0.is_closed());
        let id = key(&response["id"]).filter(|id| state.used_ids.contains(id));
        let may_answer_notification = state.last_notification > state.last_answered && !state.confuses_ids;
        // An error with no id is for the latest input that was not a proper request by itself.
        let is_meant = |waiter: &Waiter| waiter.id == id || (response["id"].is_null() && !waiter.is_well_formed);
        let place = state.waiters.iter().rposition(is_meant);
        if id.is_none() && place.is_some_and(|place| state.waiters[place].is_in_batch) {
            // The batch was refused as a whole, so none of its requests will get a response.
            for waiter in state.waiters.extract_if(.., |waiter| waiter.is_in_batch) {
                waiter.updates.send(Update::Over);
            }
        } else if let Some(place) = place {
            let waiter = state.waiters.remove(place);
            state.last_answered = state.last_answered.max(waiter.number);
            waiter.updates.send(Update::Response(response.clone()));
        } else if id.is_none() && !may_answer_notification {
            state.orphans += 1;
        }
        // Once there is an orphan for everyone who waits, nobody need wait for the timeout.
        let waiting = state.waiters.iter().filter(|waiter| !waiter.is_subscription).count();
        if waiting <= state.orphans {
            // A request that could not be read, such as a huge one, rightly gets no id back.
            let is_about_bytes =
                [Code::PARSE_ERROR, Code::INVALID_REQUEST].iter().any(|code| response["error"]["code"] == code.0);
            let is_clear = waiting == 1 && id.is_none();
            for waiter in state.waiters.extract_if(.., |waiter| !waiter.is_subscription) {
                state.confuses_ids |= waiter.is_well_formed && !is_about_bytes;
                waiter.updates.send(if is_clear { Update::Response(response.clone()) } else { Update::Over });
            }
            state.orphans = 0;
        }
    }

    /// For a response of which only the id could be read.
    pub fn deliver_unread(&self, id: &Value, update: fn() -> Update) {
        let (state, id) = (&mut *lock(&self.state), key(id));
        state.has_delivered = true;
        for waiter in state.waiters.extract_if(.., |waiter| waiter.id == id) {
            waiter.updates.send(update());
        }
    }

    /// Whether it has an id of this run that went out on another connection.
    pub fn is_for_another(&self, response: &Value) -> bool {
        let is_of_this_run = response["id"].as_i64().is_some_and(|id| id >= FIRST_ID);
        is_of_this_run && key(&response["id"]).is_some_and(|id| !lock(&self.state).used_ids.contains(&id))
    }

    pub fn confuses_ids(&self) -> bool {
        lock(&self.state).confuses_ids
    }

    /// Whether the server has got far enough to respond to something.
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
        for waiter in state.waiters.drain(..) {
            waiter.updates.send(Update::Over);
        }
    }
}

pub fn responses_due(body: &Payload) -> usize {
    inputs(body).iter().filter(|input| draws_response(input)).count()
}

/// Bytes that hold no message count as one input, given as null.
fn inputs(body: &Payload) -> &[Value] {
    if body.messages().is_empty() && !body.bytes().is_empty() { &[Value::Null] } else { body.messages() }
}

/// All but a response or a readable notification is owed one.
fn draws_response(input: &Value) -> bool {
    match kind_of(input) {
        Some(Kind::Response) => false,
        Some(Kind::Notification) => !input["method"].is_string(),
        _ => true,
    }
}

/// Equal for `7`, `"7"` and `7.0`, so that a server which changes an id's type is still understood.
fn key(id: &Value) -> Option<String> {
    loose_id(id).or_else(|| id.as_str().map(|text| format!("\"{text}")))
}
