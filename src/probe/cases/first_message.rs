//! Begins a connection with an ordinary request, since a stateless client need not send `server/discover`.

use crate::probe::case::*;

pub const CASE: Case =
    Case::new("first-message", |session, _| Box::pin(send(session))).only_if(Session::is_stateless).with_own_client();

async fn send(session: &Session) {
    if let Some(second) = session.second().await {
        second.plain().send().await;
    }
}
