//! A transcript served as a mock server.

mod cassette;
mod client;
mod miss;
mod other_era;
mod play;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::{HeaderValue, StatusCode};
use serde_json::{Map, Value};
use tokio::time::Instant;

pub use cassette::{Cassette, Entry};
use cassette::{Cue, Cursor, is_stateless};
use client::Client;
pub use miss::Miss;
use play::Play;

use crate::jsonrpc::{Kind, Message};
use crate::mcp::headers::SESSION_ID;
use crate::mcp::method;
use crate::server::{Context, Handler, Received, Reply};
use crate::sys::lock;

/// Past this many HTTP sessions, the oldest is forgotten and starts over.
const MOST_SESSIONS: usize = 1000;

pub struct Mock {
    cassette: Cassette,
    keeps_delays: bool,
    on_miss: Box<dyn Fn(&Miss) + Send + Sync>,
    misses: AtomicUsize,
    used: Vec<AtomicBool>,
    /// The one client of stdio. Over HTTP, all those that send no session id.
    anonymous: Arc<Client>,
    sessions: Mutex<BTreeMap<u64, Arc<Client>>>,
}

impl Mock {
    pub fn new(cassette: Cassette, keeps_delays: bool, on_miss: impl Fn(&Miss) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            used: cassette.entries.iter().map(|_| AtomicBool::new(false)).collect(),
            cassette,
            keeps_delays,
            on_miss: Box::new(on_miss),
            misses: 0.into(),
            anonymous: Arc::default(),
            sessions: Mutex::default(),
        })
    }

    pub fn misses(&self) -> usize {
        self.misses.load(Relaxed)
    }

    /// The recorded requests that no client has asked for.
    pub fn unused(&self) -> Vec<&Entry> {
        let entries = self.cassette.entries.iter().zip(&self.used);
        entries.filter(|(entry, used)| entry.is_expected && !used.load(Relaxed)).map(|(entry, _)| entry).collect()
    }

    fn take(&self, method: &str, params: &Value, cursor: &mut Cursor) -> Option<usize> {
        self.cassette.take(method, params, cursor).inspect(|entry| self.used[*entry].store(true, Relaxed))
    }

    fn report(&self, miss: &Miss) {
        self.misses.fetch_add(1, Relaxed);
        (self.on_miss)(miss);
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

    async fn follow_up(&self, client: Arc<Client>, cues: Vec<Cue>, began: Instant, is_stateless: bool) {
        let keeps_delays = self.keeps_delays;
        let announce = async move {
            for cue in cues {
                let delay = if keeps_delays { cue.delay.saturating_sub(began.elapsed()) } else { Duration::ZERO };
                if !delay.is_zero() {
                    tokio::time::sleep(delay).await;
                }
                client.announce(cue.message, cue.stream, is_stateless).await;
            }
        };
        if keeps_delays { drop(tokio::spawn(announce)) } else { announce.await }
    }
}

impl Handler for Arc<Mock> {
    const HAS_GET_STREAM: bool = true;

    async fn handle(&self, received: Received, context: &Context) -> Option<Reply> {
        let began = Instant::now();
        let mut client = self.client(context);
        if Kind::of(&received.json) == Some(Kind::Response) {
            client.hear(received.json);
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

        let play = Play { mock: self, client: &client, context, id: &id, method: &method, params: &params, began };
        let played = play.run().await;
        let mut reply = played.response.map(|response| Reply {
            session_id,
            ..Reply::new(addressed(response, id).to_string()).with_status(played.status)
        });
        // On stdio the response must be on its way before what followed it.
        if let Some(reply) = reply.take_if(|_| is_stdio && !received.batched) {
            context.outbox.send(reply.json).await;
        }
        self.follow_up(client, played.later, began, is_stateless(&params)).await;
        reply
    }

    async fn get_stream(&self, context: &Context) {
        self.client(context).open_standalone(&context.outbox).await;
        std::future::pending().await
    }
}

fn addressed(response: Value, id: Value) -> Value {
    let mut members = Map::from_iter([("jsonrpc".into(), "2.0".into()), ("id".into(), id)]);
    if let Value::Object(recorded) = response {
        members.extend(recorded.into_iter().filter(|(key, _)| key != "id"));
    }
    members.into()
}

#[cfg(test)]
mod tests;
