//! Sends a batch of notifications, a mixed one and an empty one, in the one revision that has batches.

use crate::probe::case::*;

pub const CASE: Case = Case::new("batch", |session, context| Box::pin(send(session, context)))
    .only_if(|session| session.revision.has_batches());

async fn send(session: &Session, context: &Context) {
    let note = session.notification(method::CANCELLED, json!({"requestId": "never-sent"})).message;
    for entries in [json!([note]), json!([session.trivial().message, note, session.trivial().message])] {
        context.send_and_watch(session.bytes(entries.to_string()), session.timeout()).await;
    }
    context.send_and_watch(session.bytes("[]"), UNREADABLE_WAIT.min(session.timeout())).await;
}
