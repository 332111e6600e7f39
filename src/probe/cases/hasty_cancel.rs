//! Cancels a call as it is sent, so that the cancellation may find it in any state. The server must live on.

use crate::probe::case::*;
use crate::schema::generate::Style;

pub const CASE: Case = Case::new(probes::HASTY_CANCEL, |session, context| Box::pin(send(session, context)))
    // Where a client cancels by hanging up, the server would never see the call.
    .only_if(|session| (session.has_handshake() || session.is_stdio()) && !session.run.pace.is_in_lockstep());

async fn send(session: &Session, context: &Context) {
    let tools = context.tools();
    let Some(tool) = tools.quick.first() else { return };
    let call = session.request(method::TOOLS_CALL, call_params(tool, Style::Full, &tools.clues));
    // The C# client gives no reason.
    let cancellation = session.notification(method::CANCELLED, json!({"requestId": call.message["id"]}));
    let Some(call) = call.start().await else { return };
    cancellation.send_fenced().await;
    session.trivial().send_alone().await;
    call.detach();
}
