//! The server stays up and within reach while it works.

use super::sources::{TYPESCRIPT_REQUESTS, TYPESCRIPT_STDIO};
use crate::rules::prelude::*;
use crate::rules::server::protocol::breakdowns::Breakdown;
use crate::rules::server::protocol::calls::is_repeatable;

/// A ping that waits this long is held up. A busy machine can do that once, so it must happen twice for one tool.
const HELD_SECONDS: f64 = 0.3;
/// Once is enough for a wait this long.
const LONG_HELD_SECONDS: f64 = 2.0;
/// Both are counted beyond this many times what a cheap request usually takes.
const TIMES_USUAL: f64 = 3.0;

pub const RULES: &[Rule] = &[
    Rule::advice("interop/answers-during-call", SERVER, "https://github.com/omnigent-ai/omnigent/issues/2812")
        .says(
            "A running tool does not hold up a ping. A host that pings takes the server for dead, and no call can be cancelled.",
            "Run tools on a thread or task of their own, and do not block the loop that reads requests.",
        )
        .needs("a tool that runs long enough to be pinged")
        .yields_to(&["jsonrpc/request-answered", "ping/empty-result", "discover/implemented"])
        .about_form()
        .check(answers_during_call)
        .trips(&[
            "> 1 tools/call ; > 2 server/discover | probe ping-during-call ; + 3 ; < 1 {} ; < 2 {}",
            "> 1 tools/call ; > 2 server/discover | probe ping-during-call ; + 1 ; < 1 {} ; < 2 {}
             > 3 tools/call ; > 4 server/discover | probe ping-during-call ; + 1 ; < 3 {} ; < 4 {}",
        ])
        .passes(&["> 1 tools/call ; > 2 server/discover | probe ping-during-call ; + 1 ; < 1 {} ; < 2 {}
                   > 3 tools/call ; > 4 server/discover | probe ping-during-call ; < 4 {} ; + 3 ; < 3 {}"]),
    Rule::advice("interop/call-answered-in-time", SERVER, TYPESCRIPT_REQUESTS)
        .says(
            "A tool call ends, or at least reports progress, before the client gives up.",
            "Put a time limit on what the tool waits for. If it is meant to be slow, send progress or raise --timeout.",
        )
        .needs("a tool call")
        .check(call_answered_in_time)
        .trips(&[
            "> 1 tools/call {name:'a'} ; > timeout 1",
            "> 1 tools/call {name:'a'} ; > timeout 1 ; > end ; < 1 error -32000",
        ])
        .passes(&[
            "> 1 tools/call {name:'a'} ; > timeout 1 ; < 1 {}",
            "> 1 tools/call {name:'a'} ; < 1 {}
             > 2 tools/call {name:'a',_meta:{progressToken:7}} ; < notifications/progress {progressToken:7} ; > timeout 2",
        ]),
    Rule::advice("interop/stays-up", SERVER, TYPESCRIPT_STDIO)
        .says(
            "The server runs for as long as its client needs it, whatever that sends. No official client starts it again.",
            "Look in the server's log for the cause, and let a failure end one request at most.",
        )
        .needs("a probe's request")
        .check(stays_up)
        .trips(&[
            "> 1 tools/list | probe a ; < 1 {} ; < exit 0",
            "@ 2025-11-25 ; > 1 initialize | probe a ; < exit 1",
        ])
        .passes(&["> 1 tools/list | probe a ; < 1 {} ; > end ; < exit 1"]),
];

fn answers_during_call(view: View<'_>, found: &mut Findings) {
    // A machine that is slow for all holds up every ping.
    let others =
        view.servable_calls().filter(|call| call.probe() != Some(probes::PING_DURING_CALL) && is_repeatable(*call));
    let usual = others.filter_map(|call| Some(view.seconds_between(call.at, call.response()?.at)));
    let usual: Vec<_> = usual.sorted_by(f64::total_cmp).collect();
    let margin = TIMES_USUAL * usual.get(usual.len() / 2).unwrap_or(&0.0);
    let mut first_held = HashMap::new();
    for ping in view.requests(Client).filter(|call| call.probe() == Some(probes::PING_DURING_CALL)) {
        let Some(call) = running_call(ping) else { continue };
        let given_up_at = ping.exchange().and_then(|exchange| exchange.abandoned_at);
        let Some(end) = ping.ending.record().or(given_up_at).or(ping.conversation().last_record()) else { continue };
        let seconds = view.seconds_between(ping.at, end) - margin;
        let is_repeat =
            seconds >= HELD_SECONDS && *first_held.entry(&call.params()["name"]).or_insert(call.at) != call.at;
        if is_repeat || seconds >= LONG_HELD_SECONDS {
            found.fault((call, ping), format!("{ping} was not answered while {} ran", call.subject()));
        } else if seconds < HELD_SECONDS && ping.is_answered() && call.ending.is_after(end) {
            found.pass();
        }
    }
}

/// The oldest of the latest few, since any others may only be queued behind it.
fn running_call(ping: Msg<'_>) -> Option<Msg<'_>> {
    let calls = ping.earlier().filter(|call| call.is_request() && call.method == method::TOOLS_CALL).take(8);
    calls
        .filter(|call| call.cancelled_at.is_none() && call.response().is_none_or(|response| response.at > ping.at))
        .last()
}

fn call_answered_in_time(view: View<'_>, found: &mut Findings) {
    let notes = view.notifications(Server, method::PROGRESS);
    let reported: HashSet<_> = notes.map(|note| (note.server_number(), &note.params()[meta::PROGRESS_TOKEN])).collect();
    for call in view.calls(method::TOOLS_CALL).filter(|call| probes::may_run_tool(call.method, call.params())) {
        let is_at_work = reported.contains(&(call.server_number(), call.meta(meta::PROGRESS_TOKEN)));
        let is_awaited = call.probe().is_some_and(|label| label != probes::HANG_UP);
        let is_lost = call.timed_out_at.is_some() || (is_awaited && call.ending.is_silence());
        if call.response().is_some() && !call.ending.is_silence() {
            found.pass();
        } else if is_lost && !is_at_work {
            found.fault_unless_claimed(
                call.at,
                (call, call.timed_out_at),
                format!("{} got {}", call.subject(), call.got()),
            );
        }
    }
}

fn stays_up(view: View<'_>, found: &mut Findings) {
    for breakdown in Breakdown::unexplained(view) {
        found.fault_unless_claimed(breakdown.at, breakdown.evidence(), breakdown.message());
    }
    found.pass_each(view.requests(Client).filter(|call| call.probe().is_some() && call.is_answered()));
}
