//! Asks for versions that the server does not have, to see what it offers instead.

use std::sync::atomic::Ordering::Relaxed;

use super::unknown_method;
use crate::mcp::Revision;
use crate::probe::case::*;

pub const CASE: Case = Case::new("negotiation", |session, _| Box::pin(send(session)))
    .only_if(|session| session.has_handshake() && !session.run.lacks_handshake.load(Relaxed))
    .with_own_client();

async fn send(session: &Session) {
    // Over stdio each try costs a process, and the answer is the same in every revision.
    if !session.run.is_first_to("negotiation") {
        return;
    }
    let opened = open_slowly(session, INVENTED_VERSION).await;
    if opened.is_none() {
        // This shows whether it was the version that the server minded, or the lack of capabilities.
        session.second().await;
    }
    // A server that compares dates may take only those after its own.
    if !session.is_stdio() {
        join!(open_slowly(session, FUTURE_VERSION), offer_newer_in_header(session));
    } else if let Some(opened) = opened {
        // A second `initialize` may be refused, but it saves a process.
        opened.initialize(FUTURE_VERSION).send_once().await;
    }
}

/// With a request before `notifications/initialized`, and with no client capabilities. That gives the
/// server the chance to ask for something too early, or that it may not. `None` if it gave no result.
async fn open_slowly(main: &Session, version: &str) -> Option<Session> {
    let session = main.another_unopened(json!({})).await?;
    let reply = session.initialize(version).send_first(&session.connection().await).await;
    reply.result()?;
    let session = session.adopt(&reply).await?;
    session.trivial().send_once().await;
    session.notification(method::INITIALIZED, Value::Null).send_once().await;
    session.trivial().send_once().await;
    unknown_method::with_id_zero(&session).send_once().await;
    session.end_session().await;
    Some(session)
}

/// A server that checks the header before it negotiates shuts out a client that is newer than itself.
async fn offer_newer_in_header(main: &Session) -> Option<()> {
    let newer = Revision::NEWEST_HANDSHAKE;
    if !main.is_http() || main.revision == newer {
        return None;
    }
    let label = format!("{}with its version in a header too, as the Java client sends it", probes::QUIRK);
    let session = main.another_unopened(json!({})).await?.labelled(label);
    let request = session.initialize(newer.as_str()).header(headers::PROTOCOL_VERSION, newer.as_str());
    session.send_and_leave(request).await;
    Some(())
}
