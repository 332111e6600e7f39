//! Sends a line that arrives in several reads. It goes last, since it may leave a careless reader in any state.

use crate::probe::case::*;
use crate::rules::probes;

pub const CASE: Case =
    Case::new(probes::LARGE_REQUEST, |session, _| Box::pin(send(session))).only_if(Session::is_stdio);

/// More than a pipe holds, and than Go's scanner takes for a line unless it is told to.
const PADDING_BYTES: usize = 100_000;

async fn send(session: &Session) {
    session.trivial().with_meta("com.example/padding", "x".repeat(PADDING_BYTES)).send_alone().await;
}
