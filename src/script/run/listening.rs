//! Asks a server for notifications, in the way of its era.

use serde_json::{Map, Value, json};

use super::result::Stop;
use crate::client::{self, Client};
use crate::mcp::{List, meta, method};
use crate::script::questions::ScriptedAnswers;
use crate::sys::lock;

/// The name of the subscription that lasts as long as its connection. No URI is empty.
const TO_LISTS: &str = "";

/// Asks a new connection for the notifications that the script waits for, and that no step subscribes to.
///
/// A refusal is only noted. It explains the failure of the step that waits.
pub async fn ask_for_notifications(client: &Client, answers: &ScriptedAnswers) {
    let awaits = |method| lock(&answers.mailbox).awaits(method);
    let server = client.server();
    let declares = |method| {
        let declared = method::capability(method).and_then(|pointer| server.capabilities.pointer(pointer));
        declared.is_some_and(|declared| *declared != false)
    };
    if server.revision.has_handshake() {
        if awaits(method::LOG_MESSAGE) && declares(method::LOG_MESSAGE) {
            let _ = client.request(method::SET_LOG_LEVEL, json!({"level": meta::LOG_LEVELS[0]})).await;
        }
        return;
    }
    let is_wanted = |list: &List| awaits(list.changed) || (answers.watches && declares(list.changed));
    let lists = List::OF_CAPABILITIES.into_iter().filter(is_wanted);
    let filter: Map<_, _> = lists.map(|list| (format!("{}ListChanged", list.capability), true.into())).collect();
    // With two subscriptions, each change would come twice.
    if filter.is_empty() || answers.has_own_filter {
        return;
    }
    let obstacle = match client.subscribe(TO_LISTS, json!({"notifications": filter})).await {
        Ok(agreed) => {
            let left_out = filter.keys().find(|name| agreed["notifications"][name] != true);
            left_out.map(|name| format!("the server did not agree to `{name}` in {}", method::LISTEN))
        }
        Err(error) => Some(format!("{} failed: {error}", method::LISTEN)),
    };
    if obstacle.is_some() {
        lock(&answers.mailbox).obstacle = obstacle;
    }
}

/// A stateless server logs only for a request that asks it to.
pub fn ask_for_logs(client: &Client, answers: &ScriptedAnswers, params: &mut Value) {
    if client.server().revision.is_stateless() && lock(&answers.mailbox).awaits(method::LOG_MESSAGE) {
        meta::add(params, meta::LOG_LEVEL, meta::LOG_LEVELS[0].into());
    }
}

/// `subscriptions/listen` as a step writes it. Its acknowledgement stands for its result, which comes only at its end.
pub async fn listen(client: &Client, params: &Value) -> Result<Value, client::Error> {
    let mut agreed = client.subscribe(&params.to_string(), params.clone()).await?;
    meta::remove(&mut agreed, &[meta::SUBSCRIPTION_ID]);
    Ok(agreed)
}

/// The outer error is for a server that takes the request and leaves the resource out.
pub async fn subscribe(client: &Client, uri: &str) -> Result<Result<Value, client::Error>, Stop> {
    if client.server().revision.has_handshake() {
        return Ok(client.request(method::SUBSCRIBE, json!({"uri": uri})).await);
    }
    let has_uri = |agreed: &Value| {
        agreed["notifications"]["resourceSubscriptions"].as_array().is_some_and(|uris| uris.contains(&uri.into()))
    };
    match client.subscribe(uri, json!({"notifications": {"resourceSubscriptions": [uri]}})).await {
        Ok(agreed) if !has_uri(&agreed) => {
            Err(Stop::failed(format!("the server took {}, but did not agree to {uri}", method::LISTEN)))
        }
        subscribed => Ok(subscribed.map(|_| json!({}))),
    }
}

pub async fn unsubscribe(client: &Client, uri: &str) -> Result<Value, client::Error> {
    if client.server().revision.has_handshake() {
        return client.request(method::UNSUBSCRIBE, json!({"uri": uri})).await;
    }
    client.unsubscribe(|name| name == uri).await;
    Ok(json!({}))
}

/// Ends the stateless subscriptions that steps have opened.
pub async fn end_subscriptions_of_steps(client: &Client) {
    client.unsubscribe(|name| name != TO_LISTS).await;
}
