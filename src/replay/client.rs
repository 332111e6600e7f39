//! What the mock remembers of one client.

use std::collections::HashMap;
use std::sync::Mutex;

use bytes::Bytes;
use serde_json::Value;
use tokio::sync::oneshot;

use super::cassette::Cursor;
use crate::jsonrpc::Id;
use crate::mcp::meta;
use crate::server::{Context, Outbox};
use crate::sys::lock;
use crate::transcript::turns::Stream;

/// How many messages wait for a client that has yet to open its `GET` stream.
const MOST_HELD: usize = 1000;

#[derive(Default)]
pub struct Client {
    pub cursor: Mutex<Cursor>,
    /// Who waits for the response to each request of the server's.
    questions: Mutex<HashMap<Id, oneshot::Sender<Value>>>,
    /// The stream for messages that belong to no request, and the messages that wait for one.
    standalone: Mutex<(Option<Outbox>, Vec<Bytes>)>,
    /// By the entry that each one plays: its stream, and the id that this client gave it.
    subscriptions: Mutex<HashMap<usize, (Outbox, Value)>>,
}

/// Ends a subscription when its request is cancelled.
pub struct Subscribed<'a>(&'a Client, usize);

impl Client {
    /// Sends a request of the server's, and waits for the response unless the client leaves.
    pub async fn ask(&self, mut request: Value, outbox: &Outbox, context: &Context) -> Option<Value> {
        let (sender, answer) = oneshot::channel();
        {
            let mut questions = lock(&self.questions);
            questions.retain(|_, waiting| !waiting.is_closed());
            let id = Id::of(&request).filter(|id| !questions.contains_key(id));
            let id = id.unwrap_or_else(|| Id::Text(format!("replay-{:x}", fastrand::u64(..))));
            *request.get_mut("id")? = id.clone().into();
            questions.insert(id, sender);
        }
        if !outbox.send(request.to_string().into()).await {
            return None;
        }
        tokio::select! {
            biased;
            answer = answer => answer.ok(),
            () = context.closing.cancelled() => None,
        }
    }

    pub fn accept_response(&self, response: Value) {
        if let Some(waiting) = Id::of(&response).and_then(|id| lock(&self.questions).remove(&id)) {
            let _ = waiting.send(response);
        }
    }

    /// Makes this the stream for messages that belong to no request, and sends those held back.
    pub async fn open_standalone(&self, outbox: &Outbox) {
        let (_, held) = std::mem::replace(&mut *lock(&self.standalone), (Some(outbox.clone()), Vec::new()));
        for message in held {
            outbox.send(message).await;
        }
    }

    pub fn standalone(&self) -> Option<Outbox> {
        lock(&self.standalone).0.clone()
    }

    pub fn subscribe(&self, entry: usize, outbox: &Outbox, id: &Value) -> Subscribed<'_> {
        lock(&self.subscriptions).insert(entry, (outbox.clone(), id.clone()));
        Subscribed(self, entry)
    }

    /// Sends a message that is no part of a reply. A stateless client hears only what it subscribed to.
    pub async fn announce(&self, mut message: Value, stream: Stream, is_stateless: bool) {
        if is_stateless {
            let Stream::Subscription(entry) = stream else { return };
            let Some((outbox, id)) = lock(&self.subscriptions).get(&entry).cloned() else { return };
            set_meta(&mut message, "params", meta::SUBSCRIPTION_ID, &id);
            outbox.send(message.to_string().into()).await;
            return;
        }
        if let Some(params) = message.get_mut("params") {
            meta::remove(params, &[meta::SUBSCRIPTION_ID]);
        }
        let message = Bytes::from(message.to_string());
        if let Some(outbox) = self.standalone()
            && outbox.send(message.clone()).await
        {
            return;
        }
        let held = &mut lock(&self.standalone).1;
        if held.len() < MOST_HELD {
            held.push(message);
        }
    }
}

impl Drop for Subscribed<'_> {
    fn drop(&mut self) {
        lock(&self.0.subscriptions).remove(&self.1);
    }
}

/// Replaces a `_meta` key of a message's params or result, if it is there.
pub fn set_meta(message: &mut Value, holder: &str, key: &str, value: &Value) {
    if let Some(old) = message.get_mut(holder).and_then(|holder| holder.get_mut("_meta")?.get_mut(key)) {
        *old = value.clone();
    }
}
