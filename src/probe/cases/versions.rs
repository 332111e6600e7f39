//! Names versions that no server has in `_meta`, and then a right one, which the refusals must not have spoiled.

use crate::probe::case::*;

pub const CASE: Case = Case::new("versions", |session, _| Box::pin(send(session))).only_if(Session::is_stateless);

async fn send(session: &Session) {
    let naming = |method, version| session.request(method, json!({"_meta": {meta::PROTOCOL_VERSION: version}}));
    send_all([
        naming(session.plain_method(), INVENTED_VERSION),
        naming(session.plain_method(), FUTURE_VERSION),
        naming(method::DISCOVER, INVENTED_VERSION),
    ])
    .await;
    session.plain().send().await;
}
