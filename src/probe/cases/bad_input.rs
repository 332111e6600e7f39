//! Sends what is not JSON, or not JSON-RPC 2.0. The server should refuse each, and must live on.

use crate::probe::case::*;

pub const CASE: Case = Case::new("bad-input", |session, context| Box::pin(send(session, context)));

async fn send(session: &Session, context: &Context) {
    let inputs = [
        session.bytes("this is not JSON"),
        session.plain().with("jsonrpc", "1.0"),
        session.bytes(session.trivial().with("method", 7).message.to_string()),
    ];
    for input in inputs {
        context.send_and_watch(input, UNREADABLE_WAIT.min(session.timeout())).await;
        // The rest would most likely show the same fault again.
        if session.connection().await.is_dead() {
            return session.run.gaps.note("the server broke down on malformed input, so it was sent no more of that");
        }
    }
}
