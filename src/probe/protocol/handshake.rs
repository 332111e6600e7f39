//! Version negotiation, the gap before `notifications/initialized`, and declared capabilities.

use futures_util::join;
use serde_json::{Value, json};

use super::jsonrpc::unknown_with_id_zero;
use super::{FUTURE_VERSION, INVENTED_VERSION};
use crate::mcp::{Revision, method};
use crate::probe::request::Request;
use crate::probe::session::Session;
use crate::transcript::TransportKind;

pub async fn probe(session: &Session) {
    join!(counteroffer(session), own_offer(session));
}

async fn counteroffer(session: &Session) {
    // Over stdio each try costs a process, and one serves all revisions.
    if session.run.has_tried_counteroffer.swap(true, std::sync::atomic::Ordering::Relaxed) {
        return;
    }
    let opened = offer(session, INVENTED_VERSION).await;
    // A server that compares dates may take only those after its own.
    match opened {
        _ if session.transport() != TransportKind::Stdio => _ = offer(session, FUTURE_VERSION).await,
        // A second `initialize` may be refused, but it saves a process.
        Some(opened) => once(opened.initialize(FUTURE_VERSION), &opened).await,
        // This tells a process that died of the version from one that runs only once at a time.
        None => _ = session.second().await,
    }
}

/// Asks for the revision that the server offered in place of ours.
async fn own_offer(session: &Session) {
    if session.revision != Revision::NEWEST_HANDSHAKE {
        session.second().await;
    }
}

/// Opens a connection slowly and with no client capabilities, which gives the server the chance
/// to ask for something too early, or that it may not.
async fn offer(main: &Session, version: &str) -> Option<Session> {
    let session = Session::connect(&main.run, main.revision, json!({})).await.ok()?.probe("negotiation");
    let wire = session.current_wire().await;
    let reply = session.initialize(version).send_on(&wire).await;
    if reply.result().is_none() {
        return reply.response.map(|_| session);
    }
    let session = session.adopt(&reply).await?;
    once(session.trivial(), &session).await;
    if !wire.is_dead() {
        session.notification(method::INITIALIZED, Value::Null).send_on(&wire).await;
        once(session.trivial(), &session).await;
        once(unknown_with_id_zero(&session), &session).await;
    }
    Some(session)
}

/// With no second try, and no blame for silence.
async fn once(request: Request, session: &Session) {
    let _slot = session.run.slot().await;
    request.dispatch(&session.current_wire().await).settle(session.timeout()).await;
}
