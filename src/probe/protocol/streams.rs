//! The GET streams of the handshake era, and resumption.

use std::time::Duration;

use futures_util::join;

use crate::mcp::headers::LAST_EVENT_ID;
use crate::probe::session::Session;
use crate::probe::wire::Pending;
use crate::transcript::TransportKind;
use crate::transport::HttpRequest;

/// Some servers hold back a stream's head until they have an event, which is no fault.
pub const HEAD_WAIT: Duration = Duration::from_secs(1);

/// The stream on which the server may speak unprompted.
pub struct Listening(Option<Pending>);

pub async fn listen(session: &Session) -> Listening {
    if session.transport() != TransportKind::Http || session.revision.is_stateless() {
        return Listening(None);
    }
    Listening(session.probe("get-stream").trivial().instead(HttpRequest::get_stream()).start().await)
}

impl Listening {
    /// The streams stay open until the connection closes.
    pub async fn watch(self, session: &Session) -> Option<()> {
        let mut first = self.0?;
        let second = async {
            let is_offered = first.head(HEAD_WAIT).await == Some(200);
            first.detach();
            if is_offered {
                let get = session.probe("get-stream").trivial().instead(HttpRequest::get_stream());
                get.start().await.into_iter().for_each(Pending::detach);
            }
        };
        join!(second, resume(session)).1
    }
}

/// Asks to go on with one stream after another has been used, on a session where nothing else happens.
async fn resume(session: &Session) -> Option<()> {
    let session = session.probe("resumption");
    session.trivial().send().await.event_id?;
    let session = session.another(serde_json::json!({})).await?;
    let event_id = session.trivial().send().await.event_id?;
    session.trivial().send().await;
    let get = session.trivial().instead(HttpRequest::get_stream()).header(LAST_EVENT_ID, event_id);
    let mut resumed = get.start().await?;
    resumed.head(HEAD_WAIT).await;
    session.trivial().send().await;
    resumed.detach();
    Some(())
}
