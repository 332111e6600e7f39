//! Leaves the session id out, and uses a session after it has been ended. Each has a status of its own.

use crate::probe::case::*;
use crate::transport::HttpRequest;

pub const CASE: Case = Case::new("sessions", |session, _| Box::pin(send(session)))
    .only_if(|session| session.is_http() && session.has_handshake());

async fn send(session: &Session) {
    if !session.connection().await.has_session() {
        return;
    }
    session.plain().without_header(headers::SESSION_ID).send().await;
    let Some(ended) = session.another(json!({})).await else { return };
    let connection = ended.connection().await;
    if matches!(ended.http(HttpRequest::delete()).send().await.status, Some(200..300)) {
        ended.plain().send_once().await;
        ended.get_stream().dispatch(&connection).head(HEAD_WAIT).await;
        connection.give_up();
    }
}
