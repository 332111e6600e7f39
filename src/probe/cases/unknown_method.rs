//! Asks for methods that no server has, to see the error and its id.

use crate::probe::case::*;

pub const CASE: Case = Case::new(probes::UNKNOWN_METHOD, |session, _| Box::pin(send(session)));

const NO_SUCH_METHOD: &str = "mcp-lab/no-such-method";

async fn send(session: &Session) {
    send_all([
        session.request(NO_SUCH_METHOD, Value::Null),
        session.request("tools/no-such-method", json!({})).with("id", "unknown-method"),
        // A table of handlers that is a plain object, or a lookup by attribute, finds this one.
        session.request("constructor", Value::Null),
    ])
    .await;
}

/// Draws an error whose id is falsy. The connection must have no other use for the id 0.
pub fn with_id_zero(session: &Session) -> Request {
    session.labelled(probes::UNKNOWN_METHOD).request(NO_SUCH_METHOD, Value::Null).with("id", 0)
}
