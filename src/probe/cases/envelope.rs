//! Leaves out each part of the stateless envelope, and changes the client's name. No earlier request may stand in for it.

use crate::probe::case::*;

pub const CASE: Case = Case::new("envelope", |session, _| Box::pin(send(session))).only_if(Session::is_stateless);

async fn send(session: &Session) {
    let stranger = json!({"_meta": {meta::CLIENT_INFO: {"name": "another client", "version": "0"}}});
    send_all([
        session.plain().without_meta(meta::CLIENT_INFO),
        session.plain().without_meta(meta::CLIENT_CAPABILITIES),
        session.plain().without_meta(meta::PROTOCOL_VERSION),
        session.trivial().without_meta(meta::CLIENT_CAPABILITIES),
        session.plain().with("params", json!({})),
        session.request(session.plain_method(), stranger),
    ])
    .await;
}
