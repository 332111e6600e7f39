//! Sends `_meta` with keys that the server does not know, with none, and with progress tokens. All are legal.

use crate::probe::case::*;

pub const CASE: Case = Case::new("meta", |session, _| Box::pin(send(session)));

async fn send(session: &Session) {
    let keys = json!({meta::PROGRESS_TOKEN: "meta-probe", "com.example/note": {"any": ["value"]}});
    send_all([
        session.request(session.plain_method(), json!({"_meta": keys})),
        session.request(session.plain_method(), json!({"_meta": {}})),
        session.request(session.plain_method(), json!({})),
        // The Rust client puts a token on every request, and counts from 0.
        session.plain().with_meta(meta::PROGRESS_TOKEN, 0),
        session.trivial().with_meta(meta::PROGRESS_TOKEN, 424_242),
        session.request(session.trivial_method(), json!({})),
    ])
    .await;
}
