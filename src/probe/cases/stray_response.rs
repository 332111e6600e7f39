//! Posts a response to no request. Whether the server takes or refuses it, the status must say so.

use crate::probe::case::*;

pub const CASE: Case = Case::new("response", |session, _| Box::pin(send(session)))
    .only_if(|session| session.is_http() && session.has_handshake());

async fn send(session: &Session) {
    let response = json!({"jsonrpc": "2.0", "id": "never-sent", "result": {}});
    session.bytes(response.to_string()).send_fenced().await;
}
