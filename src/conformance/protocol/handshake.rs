//! Version negotiation, the gap before `notifications/initialized`, and declared capabilities.

use futures_util::join;
use serde_json::{Value, json};

use super::INVENTED_VERSION;
use crate::conformance::session::Session;
use crate::mcp::Revision;
use crate::transcript::TransportKind;

pub async fn probe(session: &Session) {
    join!(counteroffer(session), own_offer(session));
}

async fn counteroffer(session: &Session) {
    // Over stdio each try costs a process, and one serves all revisions.
    if session.run.has_tried_counteroffer.swap(true, std::sync::atomic::Ordering::Relaxed) {
        return;
    }
    offer(session, INVENTED_VERSION).await;
    // A server that compares dates may take only those after its own.
    if session.transport() != TransportKind::Stdio {
        offer(session, "2999-01-01").await;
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
async fn offer(main: &Session, version: &str) -> Option<()> {
    let session = Session::connect(&main.run, main.revision, json!({})).await.ok()?.probe("negotiation");
    let wire = session.current_wire().await;
    let reply = session.initialize(version).send_on(&wire).await;
    reply.result()?;
    let session = session.adopt(&reply).await?;
    session.trivial().dispatch(&wire).settle(session.timeout()).await;
    if !wire.is_dead() {
        session.notification("notifications/initialized", Value::Null).send_on(&wire).await;
        session.trivial().dispatch(&wire).settle(session.timeout()).await;
    }
    Some(())
}
