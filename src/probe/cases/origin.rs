//! Sends requests from a foreign `Origin`, as a web page that rebinds its name would. The server must refuse them.

use crate::probe::case::*;
use crate::transport::{HttpRequest, Target};

pub const CASE: Case = Case::new("origin", |session, _| Box::pin(send(session))).only_if(|session| !session.is_stdio());

async fn send(session: &Session) {
    if session.is_http() {
        // The last two fool a check that looks only at how an origin begins.
        let origins = [FOREIGN_ORIGIN, "http://localhost.rebound.invalid", "http://127.0.0.1.rebound.invalid"];
        join!(send_all(origins.map(|origin| session.plain().header("origin", origin))), initialize(session));
    } else if let Target::Http(endpoint) = &session.run.target {
        let _ = session.run.open_old_sse(endpoint, HttpRequest::get_stream().header("origin", FOREIGN_ORIGIN)).await;
    }
}

async fn initialize(main: &Session) {
    if main.has_handshake()
        && let Some(fresh) = main.another_unopened(json!({})).await
    {
        let request = fresh.initialize(main.revision.as_str());
        fresh.send_and_leave(request.header("origin", FOREIGN_ORIGIN)).await;
    }
}
