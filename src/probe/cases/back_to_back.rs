//! Writes several lines in one go. A server that parses each read as one message loses them, or holds them back.

use crate::probe::case::*;

pub const CASE: Case = Case::new(probes::BACK_TO_BACK, |session, _| Box::pin(send(session)))
    .only_if(|session| session.is_stdio() && !session.run.pace.is_in_lockstep());

async fn send(session: &Session) {
    let Some(connection) = session.live_connection().await else { return };
    let lines = [session.trivial(), session.trivial()].map(|request| request.message.to_string().into());
    // Each gets its own time, since the server may take them one after the other.
    for mut pending in Pending::send_together(&connection, &session.label, &lines) {
        if !pending.settle_or_time_out(session.timeout_on(&connection)).await {
            return session.run.pace.go_in_lockstep();
        }
    }
}
