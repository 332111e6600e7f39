//! Calls a tool twice at once, from two clients under one id where there can be two, and pings meanwhile.

use crate::probe::case::*;
use crate::schema::generate::Style;

pub const CASE: Case = Case::new(probes::OVERLAPPING_CALLS, |session, context| Box::pin(send(session, context)))
    .only_if(|session| !session.run.pace.is_in_lockstep());

async fn send(session: &Session, context: &Context) {
    let tools = context.tools();
    let Some((tool, took)) = context.lasting.borrow().clone().or(tools.any()) else { return };
    let call = |client: &Session| client.request(method::TOOLS_CALL, call_params(&tool, Style::Full, &tools.clues));
    let first = call(session);
    let other_client = if session.is_stdio() { None } else { session.second().await };
    let second = match other_client {
        Some(other_client) => call(&other_client).with("id", first.message["id"].clone()),
        None => call(session),
    };
    // The server may take the two one after the other.
    let patience = session.timeout() + 2 * took;
    let see_through = async |call: Request| Some(call.start().await?.settle_or_time_out(patience).await);
    let both = join_all([see_through(first), see_through(second)]);
    let is_stuck = with_ping_beside(session, both).await.contains(&Some(false));
    // The two may have locked the process up, and the cases that follow must not get the blame.
    if is_stuck && session.is_stdio() {
        session.connection().await.give_up();
    }
}
