//! Sends messages that arrive in many reads, as a tool call with a file in it does.

use crate::probe::case::*;

pub const CASE: Case = Case::new(probes::LARGE_REQUEST, |session, _| Box::pin(send(session)));

/// More than a pipe holds, and than Go's scanner or Python's `asyncio` takes for a line unless it is told to.
const LONG: usize = 100_000;
/// More than the buffer that such a reader is usually given. A server may refuse it, but must say so.
const HUGE: usize = 1_100_000;

async fn send(session: &Session) {
    let padded = |session: &Session, bytes| {
        // A server that refuses a body may leave it unread, which spoils the connection for the next request.
        session.trivial().with_meta("com.example/padding", "x".repeat(bytes)).header("connection", "close")
    };
    let long = padded(&session.labelled(format!("{}as a message of 100 kB", probes::QUIRK)), LONG);
    // Over HTTP, a server that refuses a huge body may hang up while it is still being sent.
    if long.send_alone().await.result().is_some() && session.is_stdio() {
        padded(session, HUGE).send_alone().await;
    }
}
