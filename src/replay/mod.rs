//! A transcript served as a mock server.

mod cassette;
mod client;
mod entry;
mod miss;
mod other_era;
mod play;
mod tasks;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use http::{HeaderValue, StatusCode};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

pub use cassette::Cassette;
use cassette::Cursor;
use client::Client;
use entry::{Entry, SideMessage};
pub use miss::Miss;
use play::{Play, Played, keep_delay};
use tasks::Tasks;

use crate::jsonrpc::{Kind, Message};
use crate::mcp::headers::SESSION_ID;
use crate::mcp::{era, method};
use crate::server::{Context, Handler, Received, Reply};
use crate::sys::lock;

/// Past this many HTTP sessions, the oldest is forgotten and starts over.
const MOST_SESSIONS: usize = 1000;

pub struct Mock {
    cassette: Cassette,
    keeps_delays: bool,
    on_miss: Box<dyn Fn(&Miss) + Send + Sync>,
    misses: AtomicUsize,
    /// The one client of stdio. Over HTTP, all those that send no session id.
    anonymous: Arc<Client>,
    sessions: Mutex<BTreeMap<u64, Arc<Client>>>,
    /// Of all clients, since a task outlasts its connection.
    tasks: Mutex<Tasks>,
}

impl Mock {
    pub fn new(cassette: Cassette, keeps_delays: bool, on_miss: impl Fn(&Miss) + Send + Sync + 'static) -> Arc<Self> {
        let (misses, anonymous, sessions, tasks) = Default::default();
        Arc::new(Self { cassette, keeps_delays, on_miss: Box::new(on_miss), misses, anonymous, sessions, tasks })
    }

    pub fn misses(&self) -> usize {
        self.misses.load(Relaxed)
    }

    /// The recorded requests that no client has asked for.
    pub fn unused(&self) -> Vec<&Entry> {
        self.cassette.entries.iter().filter(|entry| entry.is_expected && !entry.is_used.load(Relaxed)).collect()
    }

    fn refuse(&self, miss: &Miss) -> Played {
        self.misses.fetch_add(1, Relaxed);
        (self.on_miss)(miss);
        Played::of(json!({"error": miss.to_error()}))
    }

    fn client(&self, context: &Context) -> Arc<Client> {
        let id = context.headers.as_ref().and_then(|headers| headers.get(SESSION_ID)?.to_str().ok()?.parse().ok());
        id.and_then(|id| lock(&self.sessions).get(&id).cloned()).unwrap_or_else(|| self.anonymous.clone())
    }

    fn open_session(&self) -> (u64, Arc<Client>) {
        let mut sessions = lock(&self.sessions);
        let id = sessions.last_key_value().map_or_else(|| fastrand::u64(1 << 60..1 << 62), |(last, _)| last + 1);
        if sessions.len() >= MOST_SESSIONS {
            sessions.pop_first();
        }
        (id, sessions.entry(id).or_default().clone())
    }
}

impl Handler for Arc<Mock> {
    const HAS_GET_STREAM: bool = true;

    async fn handle(&self, received: Received, context: &Context) -> Option<Reply> {
        let began = self.keeps_delays.then(Instant::now);
        let mut client = self.client(context);
        if Kind::of(&received.json) == Some(Kind::Response) {
            client.accept_response(received.json);
            return None;
        }
        let (id, method, params) = match Message::from_value(received.json) {
            Ok(Message::Request(request)) => (request.id.into(), request.method, request.params),
            Ok(Message::Notification(notification)) => (Value::Null, notification.method, notification.params),
            Ok(Message::Response(_)) => return None,
            Err(invalid) => {
                return Some(Reply::new(Message::from(invalid).to_bytes()).with_status(StatusCode::BAD_REQUEST));
            }
        };
        let is_stdio = context.headers.is_none();
        if is_stdio {
            client.open_standalone(&context.outbox).await;
        }
        if method::is_opening(&method) {
            *lock(&self.anonymous.cursor) = Cursor::default();
        }
        let mut session_id = None;
        if method == method::INITIALIZE && !is_stdio {
            let (id, session) = self.open_session();
            (session_id, client) = (Some(HeaderValue::from(id)), session);
        }

        let (cassette, tasks) = (&self.cassette, &self.tasks);
        let play = Play {
            cassette,
            tasks,
            client: &client,
            context,
            id: &id,
            method: &method,
            params: &params,
            began,
            task_id: None,
        };
        let played = play.run().await.unwrap_or_else(|miss| self.refuse(&miss));
        let mut reply = played.response.map(|response| Reply {
            session_id,
            ..Reply::new(with_id(response, id).to_string()).with_status(played.status)
        });
        // On stdio the response must be on its way before what followed it.
        if let Some(reply) = reply.take_if(|_| is_stdio && !received.batched) {
            context.outbox.send(reply.json).await;
        }
        let follow_up = send_later(client, played.later, began, era::is_stateless_request(&params));
        if self.keeps_delays {
            tokio::spawn(follow_up);
        } else {
            follow_up.await;
        }
        reply
    }

    async fn get_stream(&self, context: &Context) {
        self.client(context).open_standalone(&context.outbox).await;
        std::future::pending().await
    }
}

async fn send_later(client: Arc<Client>, messages: Vec<SideMessage>, began: Option<Instant>, is_stateless: bool) {
    for side in messages {
        keep_delay(began, side.delay).await;
        client.announce(side.message, side.stream, is_stateless).await;
    }
}

fn with_id(response: Value, id: Value) -> Value {
    let mut members = Map::from_iter([("jsonrpc".into(), "2.0".into()), ("id".into(), id)]);
    if let Value::Object(recorded) = response {
        members.extend(recorded.into_iter().filter(|(key, _)| key != "id"));
    }
    members.into()
}

#[cfg(test)]
mod tests;
