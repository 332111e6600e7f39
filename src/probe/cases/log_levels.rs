//! Sets log levels that are unknown or wrongly spelled, and then `debug`, so that all that the server logs is seen.

use crate::probe::case::*;

pub const CASE: Case = Case::new("log-levels", |session, _| Box::pin(send(session)));

async fn send(session: &Session) {
    if session.is_stateless() {
        let method = if session.declares("tools") { method::TOOLS_LIST } else { session.trivial_method() };
        session.ask(method, json!({"_meta": {meta::LOG_LEVEL: ABSENT}})).await;
    }
    // Upper case is how most logging libraries spell a level.
    for level in [ABSENT, "DEBUG", "notice", "debug"] {
        set_log_level(session, level).await;
    }
}
