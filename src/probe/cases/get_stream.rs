//! Opens the GET stream before all else, and later a second one. Both stay open, so that whatever the
//! server sends unprompted is seen, and a message that it sends on both.

use crate::probe::case::*;

pub const CASE: Case = Case::new("get-stream", |session, context| Box::pin(send(session, context)))
    .only_if(|session| session.is_http() && session.has_handshake());

async fn send(session: &Session, context: &Context) {
    let Some(mut first) = session.get_stream().start().await else { return };
    let session = session.clone();
    context.follow_up(async move {
        let is_offered = first.head(HEAD_WAIT).await == Some(200);
        first.detach();
        if is_offered && let Some(mut second) = session.get_stream().start().await {
            session.trivial().send().await;
            second.head(HEAD_WAIT).await;
            second.detach();
        }
    });
}
