//! The envelope of the stateless era, and what a server with no handshake owes older clients.

use futures_util::join;
use serde_json::{Value, json};

use super::{INVENTED_VERSION, Plain, send_all};
use crate::conformance::request::Request;
use crate::conformance::session::Session;
use crate::mcp::{headers, meta};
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
    let unserved = [(plain.0, INVENTED_VERSION), (plain.0, "2999-01-01"), ("server/discover", INVENTED_VERSION)];
    send_all(unserved.map(|(method, version)| naming(method, version))).await;
    plain.request(&session).send().await;
}

async fn envelope(session: &Session, plain: Plain) {
    let session = session.probe("envelope");
    let without = |key: &'static str| without_key(plain.request(&session), key);
    let stranger = json!({"_meta": {meta::CLIENT_INFO: {"name": "another client", "version": "0"}}});
    send_all([
        without(meta::CLIENT_INFO),
        without(meta::CLIENT_CAPABILITIES),
        without(meta::PROTOCOL_VERSION),
        without_key(session.trivial(), meta::CLIENT_CAPABILITIES),
        plain.request(&session).edit(|message| message["params"] = json!({})),
        session.request(plain.0, stranger),
    ])
    .await;
}

fn without_key(request: Request, key: &str) -> Request {
    request.edit(|message| _ = message["params"]["_meta"].as_object_mut().map(|keys| keys.shift_remove(key)))
}

async fn first_message(session: &Session, plain: Plain) {
    if let Some(second) = session.probe("first-message").second().await {
        plain.request(&second).send().await;
    }
}

async fn undeclared(session: &Session) {
    let session = session.probe("undeclared");
    let lists = [("tools", "tools/list"), ("prompts", "prompts/list"), ("resources", "resources/list")];
    let is_undeclared = |feature| session.capabilities().as_object().is_some_and(|all| !all.contains_key(feature));
    let undeclared = lists.into_iter().filter(|(feature, _)| is_undeclared(*feature));
    send_all(undeclared.map(|(_, method)| session.request(method, Value::Null))).await;
}
