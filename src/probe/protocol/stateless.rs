//! The envelope of the stateless era, and what a server with no handshake owes older clients.

use futures_util::join;
use serde_json::{Value, json};

use super::{FUTURE_VERSION, INVENTED_VERSION, Plain};
use crate::mcp::{List, headers, meta, method};
use crate::probe::request::send_all;
use crate::probe::session::Session;
use crate::transcript::TransportKind;
use crate::transport::HttpRequest;

pub async fn probe(session: &Session, plain: Plain) {
    join!(versions(session, plain), envelope(session, plain), first_message(session, plain), undeclared(session));
}

pub async fn without_handshake(session: &Session) {
    if session.transport() != TransportKind::Http {
        return;
    }
    let session = session.probe("older-clients");
    let get = session.trivial().instead(HttpRequest::get_stream());
    let get = async { get.start().await?.head(session.timeout()).await };
    let others = [
        session.trivial().instead(HttpRequest::delete()),
        session.trivial().header(headers::SESSION_ID, "mcp-lab-no-such-session"),
        session.trivial().header(headers::LAST_EVENT_ID, "1"),
    ];
    join!(get, send_all(others));
}

async fn versions(session: &Session, plain: Plain) {
    let session = session.probe("versions");
    let naming = |method, version| session.request(method, json!({"_meta": {meta::PROTOCOL_VERSION: version}}));
    let unserved = [(plain.0, INVENTED_VERSION), (plain.0, FUTURE_VERSION), (method::DISCOVER, INVENTED_VERSION)];
    send_all(unserved.map(|(method, version)| naming(method, version))).await;
    plain.request(&session).send().await;
}

async fn envelope(session: &Session, plain: Plain) {
    let session = session.probe("envelope");
    let without = |key| plain.request(&session).without_meta(key);
    let stranger = json!({"_meta": {meta::CLIENT_INFO: {"name": "another client", "version": "0"}}});
    send_all([
        without(meta::CLIENT_INFO),
        without(meta::CLIENT_CAPABILITIES),
        without(meta::PROTOCOL_VERSION),
        session.trivial().without_meta(meta::CLIENT_CAPABILITIES),
        plain.request(&session).edit(|message| message["params"] = json!({})),
        session.request(plain.0, stranger),
    ])
    .await;
}

async fn first_message(session: &Session, plain: Plain) {
    if let Some(second) = session.probe("first-message").second().await {
        plain.request(&second).send().await;
    }
}

async fn undeclared(session: &Session) {
    let session = session.probe("undeclared");
    let is_undeclared = |feature| session.capabilities().as_object().is_some_and(|all| !all.contains_key(feature));
    let undeclared = List::OF_CAPABILITIES.into_iter().filter(|list| is_undeclared(list.capability));
    send_all(undeclared.map(|list| session.request(list.method, Value::Null))).await;
}
