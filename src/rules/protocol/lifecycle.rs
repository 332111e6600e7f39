//! The handshake, and `ping`.

use std::collections::HashSet;

use super::{is_invented_version, own_fault, provocation, settled};
use crate::rules::prelude::*;
use crate::rules::{either, shape};

const KEEPS: &str = "The server sends no method or content type that the negotiated revision lacks.";
const KEEPS_FIX: &str = "Remember the negotiated revision, and leave out or convert what it does not have.";

pub const RULES: &[Rule] = &[
    Rule::must("lifecycle/initialize-result-shape", "basic/lifecycle#initialization")
        .until(V2025_11_25)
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
            "@ bare ; > 1 initialize {protocolVersion:'2025-11-25',capabilities:{},clientInfo:{name:'c',version:'1'}} ; < 1 error -32603",
        ])
        .passes(&[
            "@ | server {feeding:5}",
            "@ http ; > 1 initialize {protocolVersion:'2025-11-25',capabilities:{},clientInfo:{name:'c',version:'1'}} ; < null error -32600 | 400",
        ]),
    Rule::must("lifecycle/version-echoed", "basic/lifecycle#version-negotiation")
        .until(V2025_11_25)
        .says("A version that the server supports is answered with that version.", "Echo any version that you offer.")
        .needs("a handshake for a version that the server has offered")
        .check(|view, found| {
            let offered: HashSet<_> = negotiations(view).map(|(call, _, given)| (server(call), given)).collect();
            for (call, asked, given) in negotiations(view) {
                if offered.contains(&(server(call), asked)) && [asked, given].contains(&view.revision.as_str()) {
                    let problem = || format!("the server offers {asked} itself, but answered it with {given}");
                    found.require(asked == given, call, problem);
                }
            }
        })
        .trips(&["@ ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < 1 {protocolVersion:'2025-06-18'}"])
        .passes(&["@ ; @ bare ; > 1 initialize {protocolVersion:'2025-06-18'} ; < 1 {protocolVersion:'2025-11-25'}"]),
    Rule::must("lifecycle/version-counteroffer", "basic/lifecycle#version-negotiation")
        .until(V2025_11_25)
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
        ])
        .passes(&[
            "@ bare ; > 1 initialize {protocolVersion:'1999-01-01'} ; < 1 {protocolVersion:'2025-11-25'}",
            "@ ; @ bare ; > 1 initialize {protocolVersion:'1999-01-01'} ; < 1 error -32602",
        ]),
    Rule::should("lifecycle/counteroffer-latest", "basic/lifecycle#version-negotiation")
        .until(V2025_11_25)
        .says("In place of a version that it lacks, the server offers its newest.", "Fall back on the newest version.")
        .needs("a handshake for a version that the server lacks")
        .yields_to(&["lifecycle/version-echoed"])
        .check(|view, found| {
            for (call, asked, given) in negotiations(view).filter(|(_, asked, given)| asked != given) {
                let (Ok(given), Some(newest)) = (given.parse::<Revision>(), call.conversation().server().newest_handshake) else {
                    continue;
                };
                found.require(given >= newest, call, || format!("{asked} was answered with {given}, not {newest}"));
            }
        })
        .trips(&["@ ; @ bare ; > 1 initialize {protocolVersion:'1999-01-01'} ; < 1 {protocolVersion:'2024-11-05'}"])
        .passes(&["@ ; @ bare ; > 1 initialize {protocolVersion:'1999-01-01'} ; < 1 {protocolVersion:'2025-11-25'}"]),
    Rule::should("lifecycle/no-early-requests", "basic/lifecycle#initialization")
        .until(V2025_11_25)
        .says(
            "The server sends no request but `ping` before `notifications/initialized`.",
            "Ask for roots and the like once that notification has come.",
        )
        .needs("a handshake")
        .check(|view, found| {
            view.conversations().filter(|it| it.initialized_at.is_some()).for_each(|_| found.pass());
            for request in either::true_requests(view).filter(|request| request.method != method::PING) {
                if request.conversation().initialized_at.is_some_and(|initialized| request.at < initialized) {
                    found.fault(request, format!("{} came before `notifications/initialized`", request.name()));
                }
            }
        })
        .trips(&["@ bare ; > 1 initialize ; < 1 {} ; < 1 roots/list ; > notifications/initialized"])
        .passes(&["@ bare ; > 1 initialize ; < 1 {} ; < 1 ping ; > notifications/initialized ; < 2 roots/list"]),
    Rule::should("lifecycle/keeps-version-should", "basic/lifecycle#operation")
        .until(V2025_03_26)
        .says(KEEPS, KEEPS_FIX)
        .check(either::keeps_version)
        .trips(&["< 1 elicitation/create {}", "> 1 tools/call ; < 1 {content:[{type:'resource_link',uri:'a:b',name:'n'}]}"])
        .passes(&["> 1 tools/call ; < 1 {content:[],structuredContent:{}} ; < com.example/note"]),
    Rule::must("lifecycle/keeps-version", "basic/lifecycle#operation")
        .since(V2025_06_18)
        .until(V2025_11_25)
        .says(KEEPS, KEEPS_FIX)
        .check(either::keeps_version)
        .trips(&["< notifications/subscriptions/acknowledged {}", "@ 2025-06-18 ; < notifications/tasks/status {}"])
        .passes(&["< notifications/tasks/status {}"]),
    Rule::must("ping/empty-result", "basic/utilities/ping#behavior-requirements")
        .until(V2025_11_25)
        .says("A ping gets an empty result.", "Answer `ping` with {}.")
        .needs("a ping")
        .yields_to(&["jsonrpc/id-accepted", "jsonrpc/result-object", "meta/accepted", "cancel/late-is-harmless", "cancel/invalid-ignored"])
        .check(|view, found| {
            let pings = settled(view).filter(|call| call.method == method::PING && call.is_fair() && !call.in_batch);
            for ping in pings.filter(|ping| provocation(*ping).is_none() && !matches!(ping.ending, Ending::Dropped(_))) {
                let is_empty = |result: &Value| {
                    result.as_object().is_some_and(|it| it.keys().all(|key| key == "_meta" || key == "resultType"))
                };
                found.require(ping.result().is_some_and(is_empty), ping, || {
                    format!("`ping` got {}", ping.result().map_or_else(|| ping.got(), show))
                });
            }
        })
        .trips(&["> 1 ping ; < 1 error -32601", "> 1 ping ; > timeout 1", "> 1 ping ; < 1 {pong:true}"])
        .passes(&[
            "> 1 ping ; < 1 {_meta:{}} ; > raw junk ; > 2 ping ; < exit 1",
            "@ log ; > 1 ping ; < '1' {}",
            "@ http ; > 1 ping ; < | 429 ; > 2 ping ; < | id=1 ; < 2 {} ; < end",
        ]),
];

fn server(call: Msg<'_>) -> usize {
    call.conversation().server_number
}

/// Each `initialize` of any revision that got a version, with the versions asked for and given.
fn negotiations(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &str, &str)> {
    view.every_revision().results(method::INITIALIZE).filter_map(|(call, result)| {
        Some((call, call.params()["protocolVersion"].as_str()?, result["protocolVersion"].as_str()?))
    })
}

fn initialize_result(view: View<'_>, found: &mut Findings) {
    let calls = || settled(view.every_revision()).filter(|call| call.method == method::INITIALIZE && call.is_fair());
    let tried: HashSet<_> = calls().map(|call| call.params()["protocolVersion"].as_str()).collect();
    for call in calls() {
        let is_valid = shape::params(view.revision, call.method, call.params()).is_some_and(|it| it.is_empty());
        let is_answered = matches!(call.ending, Ending::Answered(_));
        match call.result() {
            _ if call.response().unwrap_or(call).revision() != Some(view.revision) => {}
            Some(result) if is_answered => {
                let fault = own_fault(shape::result(view.revision, call.method, result));
                found.report(call, fault.map(|fault| format!("in the result of `initialize`, {fault}")));
            }
            // A response that was lost on its way is for `jsonrpc/request-answered`, which can say how.
            _ if matches!(call.ending, Ending::Dropped(_)) || (!is_answered && call.response().is_some()) => {}
            // It may take one client only, or have refused the version.
            None if !is_valid || call.conversation().server().speaks_handshake => {}
            None if tried.len() == 1 && call.code() == Some(Code::INVALID_PARAMS) => {
                found.skip("`initialize` was refused, as it may be for its version");
            }
            _ => found.fault(call, format!("`initialize` got {}", call.got())),
        }
    }
}

fn counteroffer(view: View<'_>, found: &mut Findings) {
    for call in settled(view.every_revision()).filter(|call| call.method == method::INITIALIZE) {
        let Some(asked) = call.params()["protocolVersion"].as_str() else { continue };
        let server = call.conversation().server();
        match call.result().map(|result| result["protocolVersion"].as_str()) {
            Some(Some(given)) if is_invented_version(given) => {
                found.fault(call, format!("{asked} was answered with {given}, which is no revision of MCP"));
            }
            // A second `initialize` may be refused, but a version that it names is still the server's word.
            _ if !call.is_fair() => {}
            Some(Some(given)) if given != asked => found.pass(),
            None if is_invented_version(asked) && server.speaks_handshake && !server.refused_handshake => {
                let is_tolerated = matches!(call.code(), Some(Code::INVALID_PARAMS | Code::UNSUPPORTED_VERSION));
                // Over HTTP, a status may mean that the server takes no second client.
                if is_tolerated || call.status().is_none_or(|status| !(400..500).contains(&status)) {
                    found.require(is_tolerated, call, || format!("`initialize` for {asked} got {}", call.got()));
                }
            }
            _ => {}
        }
    }
}
