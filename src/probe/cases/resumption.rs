//! Resumes one stream after another has been used, to see whether the server replays events of the wrong one.

use crate::probe::case::*;

pub const CASE: Case = Case::new("resumption", |session, _| Box::pin(send(session)))
    .only_if(|session| session.is_http() && session.has_handshake());

async fn send(session: &Session) {
    if session.trivial().send().await.event_id.is_none() {
        return;
    }
    // On a session where nothing else happens, every event has a known stream.
    let Some(session) = session.another(json!({})).await else { return };
    let Some(event_id) = session.trivial().send().await.event_id else { return };
    session.trivial().send().await;
    let Some(mut resumed) = session.get_stream().header(headers::LAST_EVENT_ID, event_id).start().await else { return };
    resumed.head(HEAD_WAIT).await;
    session.trivial().send().await;
    resumed.detach();
}
