//! Cancels a call that is known to take a while, and watches until it would have ended.

use std::time::Duration;

use crate::probe::case::*;
use crate::schema::generate::Style;

pub const CASE: Case = Case::new("cancellation", |session, context| Box::pin(send(session, context)));

async fn send(session: &Session, context: &Context) {
    let tools = context.tools();
    let Some((tool, took)) = context.lasting.borrow().clone() else { return };
    let params = with_progress_and_logs(session, call_params(&tool, Style::Full, &tools.clues), "debug");
    let Some(mut call) = session.request(method::TOOLS_CALL, params).start().await else { return };
    // Over HTTP, the cancellation must not overtake the call.
    call.notification(took / 8, |note| note["method"] == method::PROGRESS).await;
    if !call.settle(Duration::ZERO).await {
        call.cancel();
        // A server may break down at once, or only when the work that it cancelled would have ended.
        join!(session.trivial().send_alone(), call.settle(took));
        session.trivial().send_alone().await;
    }
}
