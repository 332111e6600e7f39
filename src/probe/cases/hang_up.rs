//! Drops the connection of a running call, as a client that is closed does. The server must live on.

use crate::probe::case::*;
use crate::schema::generate::Style;

// In the stateless era that is how a call is cancelled, which another case does.
pub const CASE: Case = Case::new(probes::HANG_UP, |session, context| Box::pin(send(session, context)))
    .only_if(|session| session.is_http() && session.has_handshake());

async fn send(session: &Session, context: &Context) {
    let tools = context.tools();
    let Some((tool, took)) = context.lasting.borrow().clone() else { return };
    let params = with_progress_and_logs(session, call_params(&tool, Style::Full, &tools.clues), "debug");
    let Some(mut call) = session.request(method::TOOLS_CALL, params).start().await else { return };
    if call.settle(took / 8).await {
        return;
    }
    drop(call);
    // By then the server has tried to write its response to a connection that is gone.
    tokio::time::sleep(took).await;
    session.labelled(format!("{}after a client had hung up on a running call", probes::HABIT)).trivial().send().await;
}
