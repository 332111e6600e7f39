//! Sends what a client of the handshake era would to a server that has no handshake: GET, DELETE and their headers.

use crate::probe::case::*;
use crate::transport::HttpRequest;

pub const CASE: Case = Case::new("older-clients", |session, _| Box::pin(send(session))).only_if(Session::is_http);

async fn send(session: &Session) {
    let get = async { session.get_stream().start().await?.head(session.timeout()).await };
    let others = [
        session.http(HttpRequest::delete()),
        session.trivial().header(headers::SESSION_ID, "mcp-lab-no-such-session"),
        session.trivial().header(headers::LAST_EVENT_ID, "1"),
    ];
    join!(get, send_all(others));
}
