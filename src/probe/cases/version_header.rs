//! Sends a version header that names no revision, which must be refused, and none at all.

use crate::probe::case::*;

pub const CASE: Case = Case::new("version-header", |session, _| Box::pin(send(session)))
    .only_if(|session| session.is_http() && session.has_handshake() && session.revision.has_version_header());

async fn send(session: &Session) {
    let wrong = [INVENTED_VERSION, FUTURE_VERSION, "banana"];
    let wrong = wrong.map(|version| session.plain().header(headers::PROTOCOL_VERSION, version));
    send_all(wrong.into_iter().chain([session.plain().without_header(headers::PROTOCOL_VERSION)])).await;
}
