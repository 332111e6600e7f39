//! Asks for versions that no server has, to see what it offers instead, and then for the version that it offered.

use super::unknown_method;
use crate::mcp::Revision;
use crate::probe::case::*;

pub const CASE: Case = Case::new("negotiation", |session, _| Box::pin(send(session))).only_if(Session::has_handshake);

async fn send(session: &Session) {
    let own_offer = async {
        if session.revision != Revision::NEWEST_HANDSHAKE {
            session.second().await;
        }
    };
    join!(unknown_versions(session), own_offer);
}

async fn unknown_versions(session: &Session) {
    // Over stdio each try costs a process, and the answer is the same in every revision.
    if !session.run.is_first_to(session.label) {
        return;
    }
    let opened = open_slowly(session, INVENTED_VERSION).await;
    // A server that compares dates may take only those after its own.
    if !session.is_stdio() {
        open_slowly(session, FUTURE_VERSION).await;
    } else if let Some(opened) = opened {
        // A second `initialize` may be refused, but it saves a process.
        opened.initialize(FUTURE_VERSION).send_once().await;
    } else {
        // This tells a process that died of the version from one that runs only once at a time.
        session.second().await;
    }
}

/// With a request before `notifications/initialized`, and with no client capabilities. That gives the
/// server the chance to ask for something too early, or that it may not. `None` if it did not answer.
async fn open_slowly(main: &Session, version: &str) -> Option<Session> {
    let session = Session::connect_declaring(&main.run, main.revision, json!({})).await.ok()?.labelled(main.label);
    let connection = session.connection().await;
    let reply = session.initialize(version).send_first(&connection).await;
    if reply.result().is_none() {
        return reply.response.map(|_| session);
    }
    let session = session.adopt(&reply).await?;
    session.trivial().send_once().await;
    if !connection.is_dead() {
        session.notification(method::INITIALIZED, Value::Null).send_first(&connection).await;
        session.trivial().send_once().await;
        unknown_method::with_id_zero(&session).send_once().await;
    }
    Some(session)
}
