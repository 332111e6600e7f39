//! Sends GET and DELETE with wrong headers, since a server may check those on POST alone.

use crate::probe::case::*;
use crate::transport::HttpRequest;

pub const CASE: Case = Case::new("other-verbs", |session, _| Box::pin(send(session)))
    .only_if(|session| session.is_http() && session.has_handshake());

async fn send(session: &Session) {
    // The DELETE may work, so it gets a session that nothing else needs.
    let Some(session) = session.another(json!({})).await else { return };
    let mut gets = vec![session.get_stream().header("origin", FOREIGN_ORIGIN)];
    if session.revision.has_version_header() {
        gets.push(session.get_stream().header(headers::PROTOCOL_VERSION, INVENTED_VERSION));
    }
    for get in gets {
        let Some(mut stream) = get.start().await else { return };
        stream.head(HEAD_WAIT).await;
    }
    if session.connection().await.has_session() {
        session.http(HttpRequest::delete()).header("origin", FOREIGN_ORIGIN).send().await;
    }
    session.end_session().await;
}
