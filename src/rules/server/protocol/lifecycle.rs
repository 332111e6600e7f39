//! The handshake, and `ping`.

use super::calls::{Served, is_judged_alone};
use crate::rules::prelude::*;

const KEEPS: &str = "The server sends no method or content type that the negotiated revision lacks.";
const KEEPS_FIX: &str = "Remember the negotiated revision, and leave out or convert what it does not have.";

pub const RULES: &[Rule] = &[
    Rule::must("lifecycle/initialize-result-shape", HANDSHAKE_SERVER, "basic/lifecycle#initialization")
        .says(
            "`initialize` gets a result with `protocolVersion`, `capabilities`, and `serverInfo` with a name and version.",
            "Answer it with a result that has all three members, and declare each capability as an object.",
        )
        .needs("a handshake")
        .yields_to(&["stdio/one-line-per-message", "jsonrpc/id-accepted", "http/request-content-type"])
        .check(initialize_result)
        .trips(&[
            "@ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < 1 {protocolVersion:'2025-11-25',capabilities:{},serverInfo:{name:'s'}}",
            "@ | server {prompts:[]}",
            "@ http ; @ http bare ; > 1 initialize {protocolVersion:'2025-11-25',capabilities:{},clientInfo:{name:'c',version:'1'}} | probe a ; < | 500",
            "@ bare ; > 1 initialize {protocolVersion:'2025-11-25',capabilities:{},clientInfo:{name:'c',version:'1'}} ; < 1 error -32603",
        ])
        .passes(&[
            "@ | server {feeding:5}",
            "@ http ; > 1 initialize {protocolVersion:'2025-11-25',capabilities:{},clientInfo:{name:'c',version:'1'}} ; < null error -32600 | 400",
        ]),
    Rule::must("lifecycle/version-echoed", HANDSHAKE_SERVER, "basic/lifecycle#version-negotiation")
        .says("A version that the server supports is answered with that version.", "Echo any version that you offer.")
        .needs("a handshake for a version that the server has offered")
        .check(version_echoed)
        .trips(&["@ ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < 1 {protocolVersion:'2025-06-18'}"])
        .passes(&["@ ; @ bare ; > 1 initialize {protocolVersion:'2025-06-18'} ; < 1 {protocolVersion:'2025-11-25'}"]),
    Rule::must("lifecycle/version-counteroffer", HANDSHAKE_SERVER, "basic/lifecycle#version-negotiation")
        .says(
            "A version that the server lacks is answered with one that it has.",
            "Look the version up in a list of your own, and fall back on the newest.",
        )
        .needs("a handshake for a version that the server lacks")
        .check(counteroffer)
        .trips(&[
            "@ ; @ bare ; > 1 initialize {protocolVersion:'1999-01-01'} ; < 1 {protocolVersion:'1999-01-01'}",
            "@ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < 1 {protocolVersion:'1.0'}",
            "@ ; @ bare ; > 1 initialize {protocolVersion:'1999-01-01'} ; < 1 error -32603",
            "> 1 initialize {protocolVersion:'2999-01-01'} ; < 1 {protocolVersion:'2999-01-01'}",
            "@ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < 1 {protocolVersion:'2024-08-01'}",
        ])
        .passes(&[
            "@ bare ; > 1 initialize {protocolVersion:'1999-01-01'} ; < 1 {protocolVersion:'2025-11-25'}",
            "@ ; @ bare ; > 1 initialize {protocolVersion:'1999-01-01'} ; < 1 error -32602",
        ]),
    Rule::should("lifecycle/counteroffer-latest", HANDSHAKE_SERVER, "basic/lifecycle#version-negotiation")
        .says("In place of a version that it lacks, the server offers its newest.", "Fall back on the newest version.")
        .needs("a handshake for a version that the server lacks")
        .yields_to(&["lifecycle/version-echoed"])
        .check(counteroffer_latest)
        .trips(&["@ ; @ bare ; > 1 initialize {protocolVersion:'1999-01-01'} ; < 1 {protocolVersion:'2024-11-05'}"])
        .passes(&["@ ; @ bare ; > 1 initialize {protocolVersion:'1999-01-01'} ; < 1 {protocolVersion:'2025-11-25'}"]),
    Rule::should("lifecycle/no-early-requests", HANDSHAKE_SERVER, "basic/lifecycle#initialization")
        .says(
            "The server sends no request but `ping` before `notifications/initialized`.",
            "Ask for roots and the like once that notification has come.",
        )
        .needs("a handshake")
        .check(no_early_requests)
        .trips(&["@ bare ; > 1 initialize ; < 1 {} ; < 1 roots/list ; > notifications/initialized"])
        .passes(&["@ bare ; > 1 initialize ; < 1 {} ; < 1 ping ; > notifications/initialized ; < 2 roots/list"]),
    Rule::should("lifecycle/keeps-version-should", SERVER.until(V2025_03_26), "basic/lifecycle#operation")
        .says(KEEPS, KEEPS_FIX)
        .check(either::keeps_version)
        .trips(&["< 1 elicitation/create {}", "> 1 tools/call ; < 1 {content:[{type:'resource_link',uri:'a:b',name:'n'}]}"])
        .passes(&["> 1 tools/call ; < 1 {content:[],structuredContent:{}} ; < com.example/note"]),
    Rule::must("lifecycle/keeps-version", HANDSHAKE_SERVER.since(V2025_06_18), "basic/lifecycle#operation")
        .says(KEEPS, KEEPS_FIX)
        .check(either::keeps_version)
        .trips(&["< notifications/subscriptions/acknowledged {}", "@ 2025-06-18 ; < notifications/tasks/status {}"])
        .passes(&["< notifications/tasks/status {}"]),
    Rule::must("ping/empty-result", HANDSHAKE_SERVER, "basic/utilities/ping#behavior-requirements")
        .says("A ping gets an empty result.", "Answer `ping` with {}.")
        .needs("a ping")
        .yields_to(&["jsonrpc/id-accepted", "jsonrpc/result-object", "meta/accepted", "cancel/late-is-harmless", "cancel/invalid-ignored"])
        .check(ping_result_is_empty)
        .trips(&["> 1 ping ; < 1 error -32601", "> 1 ping ; > timeout 1", "> 1 ping ; < 1 {pong:true}"])
        .passes(&[
            "> 1 ping ; < 1 {_meta:{}} ; > raw junk ; > 2 ping ; < exit 1",
            "@ log ; > 1 ping ; < '1' {}",
            "@ http ; > 1 ping ; < | 429 ; > 2 ping ; < | id=1 ; < 2 {} ; < end",
        ]),
];

fn initialize_result(view: View<'_>, found: &mut Findings) {
    let calls = || openings(view);
    let tried: HashSet<_> = calls().map(|call| call.params()["protocolVersion"].as_str()).collect();
    let refused = refused_for_no_version(view);
    let served = Served::among(calls());
    let takes_one_client = refused.iter().any(|call| served.includes_like(*call) && !call.has(Obstacle::Habit));
    for call in calls().filter(|call| call.response().unwrap_or(*call).revision() == Some(view.revision)) {
        let is_in_time = matches!(call.ending, Ending::Answered(_));
        // A response that was lost on its way is for `jsonrpc/request-answered`, which can say how.
        let is_lost = matches!(call.ending, Ending::Dropped(_)) || (!is_in_time && call.response().is_some());
        if is_in_time && call.result().is_some() {
            let faults = view.result_faults(call).into_iter().filter(|fault| fault.part == Part::Own).join("; ");
            found.require(faults.is_empty(), call, || format!("in the result of `initialize`, {faults}"));
        } else if is_lost || !view.has_valid_params(call) {
            continue;
        } else if call.server().speaks_handshake {
            if refused.contains(&call) || (takes_one_client && call.probe().is_some()) {
                found.fault(call, format!("{}`initialize` got {}", what_set_apart(call, takes_one_client), call.got()));
            }
        } else if tried.len() == 1 && call.has_code(Code::INVALID_PARAMS) {
            found.skip("`initialize` was refused, as it may be for its version");
        } else {
            found.fault(call, format!("`initialize` got {}", call.got()));
        }
    }
}

fn what_set_apart(refused: Msg<'_>, takes_one_client: bool) -> String {
    if takes_one_client {
        "sent by a further client, ".into()
    } else if refused.has(Obstacle::Habit) {
        refused.manner()
    } else {
        format!("sent with the capabilities {}, ", show(&refused.params()["capabilities"]))
    }
}

fn version_echoed(view: View<'_>, found: &mut Findings) {
    let offered: HashSet<_> = negotiations(view).map(|(call, _, given)| (call.server_number(), given)).collect();
    for (call, asked, given) in negotiations(view) {
        if offered.contains(&(call.server_number(), asked)) && [asked, given].contains(&view.revision.as_str()) {
            let problem = || format!("the server offers {asked} itself, but answered it with {given}");
            found.require(asked == given, call, problem);
        }
    }
}

fn counteroffer(view: View<'_>, found: &mut Findings) {
    for call in view.every_revision().concluded_calls().filter(|call| call.method == method::INITIALIZE) {
        let Some(asked) = call.params()["protocolVersion"].as_str() else { continue };
        let server = call.server();
        match call.result().map(|result| result["protocolVersion"].as_str()) {
            Some(Some(given)) if is_invented_version(given) => {
                found.fault(call, format!("{asked} was answered with {given}, which is no revision of MCP"));
            }
            // A second `initialize` may be refused, but a version that it names is still the server's word.
            _ if !call.is_servable() => {}
            Some(Some(given)) if given != asked => found.pass(),
            None if is_invented_version(asked) && server.speaks_handshake && !server.refused_handshake => {
                let is_tolerated = matches!(call.code(), Some(Code::INVALID_PARAMS | Code::UNSUPPORTED_VERSION));
                // Over HTTP, a status may mean that the server takes no second client.
                if is_tolerated || call.status().is_none_or(|status| !(400..500).contains(&status)) {
                    found.require_reply(is_tolerated, call, format_args!("`initialize` for {asked}"));
                }
            }
            _ => {}
        }
    }
}

fn counteroffer_latest(view: View<'_>, found: &mut Findings) {
    for (call, asked, given) in negotiations(view).filter(|(_, asked, given)| asked != given) {
        let (Ok(given), Some(newest)) = (given.parse::<Revision>(), call.server().newest_handshake) else { continue };
        found.require(given >= newest, call, || format!("{asked} was answered with {given}, not {newest}"));
    }
}

fn no_early_requests(view: View<'_>, found: &mut Findings) {
    found.pass_each(view.conversations().filter(|conversation| conversation.initialized_at.is_some()));
    for request in either::genuine_requests(view).filter(|request| request.method != method::PING) {
        if request.conversation().initialized_at.is_some_and(|initialized| request.at < initialized) {
            found.fault(request, format!("{request} came before `notifications/initialized`"));
        }
    }
}

fn ping_result_is_empty(view: View<'_>, found: &mut Findings) {
    let pings = view.servable_calls().filter(|call| call.method == method::PING && !call.in_batch);
    for ping in pings.filter(|ping| is_judged_alone(*ping)) {
        let result = ping.result().and_then(Value::as_object);
        let is_empty = result.is_some_and(|result| result.keys().all(|key| key == "_meta" || key == "resultType"));
        found.require(is_empty, ping, || format!("`ping` got {}", ping.result().map_or_else(|| ping.got(), show)));
    }
}

/// The concluded `initialize` requests of any revision that a server has no reason to refuse, their version aside.
fn openings(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    let calls = view.every_revision().concluded_calls().filter(|call| call.method == method::INITIALIZE);
    calls.filter(|call| matches!(call.obstacles(), [] | [Obstacle::Habit]) && call.header("origin").is_none())
}

/// The openings of a probe that failed, though another that asked for the same version got a result.
pub fn refused_for_no_version(view: View<'_>) -> Vec<Msg<'_>> {
    fn version(call: Msg<'_>) -> (usize, Option<&str>) {
        (call.server_number(), call.params()["protocolVersion"].as_str())
    }

    let accepted: HashSet<_> = openings(view).filter(|call| call.result().is_some()).map(version).collect();
    let failed = openings(view).filter(|call| call.probe().is_some() && call.result().is_none());
    failed.filter(|call| accepted.contains(&version(*call))).collect()
}

/// Each `initialize` of any revision that got a version, with the versions asked for and given.
fn negotiations(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &str, &str)> {
    view.every_revision().results(method::INITIALIZE).filter_map(|(call, result)| {
        Some((call, call.params()["protocolVersion"].as_str()?, result["protocolVersion"].as_str()?))
    })
}
