//! Finds a call that runs long enough for later cases to interrupt it.
//!
//! A first call proves little: a cold cache, a busy machine or a long way to the server makes any tool look slow.
//! Interrupting such a tool would be a race, and a verdict must not change from run to run.

use std::time::Duration;

use crate::probe::case::*;
use crate::probe::driver::converse;
use crate::schema::generate::Style;

pub const CASE: Case = Case::new(probes::TOOL_CALLS, |session, context| Box::pin(send(session, context)));

const MOST_TOOLS: usize = 3;
/// How often a tool is timed while trivial requests are slow too.
const MOST_TIMINGS: usize = 3;
/// A call must take as long as this many trivial requests. A quick one that asks the client something takes a few.
const LEAST_ROUND_TRIPS: u32 = 10;

async fn send(session: &Session, context: &Context) {
    let tools = context.tools();
    for (tool, _) in tools.slow.iter().take(MOST_TOOLS) {
        let params = call_params(tool, Style::Full, &tools.clues);
        if let Some(took) = time_if_lasting(session, params).await {
            context.lasting.replace(Some((tool.clone(), took)));
            return;
        }
    }
}

async fn time_if_lasting(session: &Session, params: Value) -> Option<Duration> {
    let mut before = round_trip(session).await;
    for _ in 0..MOST_TIMINGS {
        let clock = session.run.clock();
        let (reply, _) = converse(session, method::TOOLS_CALL, params.clone()).await;
        let took = clock.elapsed();
        if reply.response.is_none() || took < INTERRUPTIBLE {
            return None;
        }
        let after = round_trip(session).await;
        if took >= LEAST_ROUND_TRIPS * before.max(after) {
            return Some(took);
        }
        before = after;
    }
    None
}

async fn round_trip(session: &Session) -> Duration {
    let clock = session.run.clock();
    session.plain().send().await;
    clock.elapsed()
}
