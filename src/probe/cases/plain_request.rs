//! Finds a request that the server serves, for the other cases to alter. A list is preferred, since
//! servers often treat the trivial request apart from the rest.

use crate::probe::case::*;

pub const CASE: Case = Case::new("plain-request", |session, _| Box::pin(send(session)));

/// The plain request goes out some fifty times.
const HEAVIEST_RESULT: usize = 256 << 10;

async fn send(session: &Session) {
    for list in List::OF_CAPABILITIES {
        if session.capabilities().is_null() || session.declares(list.capability) {
            let reply = session.ask(list.method, Value::Null).await;
            if reply.result().is_some() && reply.weight() <= HEAVIEST_RESULT {
                session.set_plain_method(list.method);
                break;
            }
        }
    }
    session.trivial().send().await;
}
