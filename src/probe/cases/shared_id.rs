//! Two clients may use one id at once, and a stateless client may use an id again once it is answered.

use crate::probe::case::*;

pub const CASE: Case = Case::new("shared-id", |session, _| Box::pin(send(session)));

async fn send(session: &Session) {
    let send_as = |client: &Session| client.plain().with("id", "shared").send();
    if !session.is_stdio()
        && let Some(second) = session.second().await
    {
        join!(send_as(session), send_as(&second));
    } else if session.is_stateless() {
        send_as(session).await;
    }
    if session.is_stateless() {
        send_as(session).await;
    }
}
