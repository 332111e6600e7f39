//! The client's part in the handshake, and keeping to what it settled.

use super::{next_request, sent_after};
use crate::rules::either;
use crate::rules::features::shapes;
use crate::rules::prelude::*;
use crate::rules::shape::Part;

const KEEPS_VERSION: (&str, &str) = (
    "Only the methods and content types of the negotiated revision are sent.",
    "Go by the protocolVersion of the result, not by the one that you asked for.",
);
const USES_DECLARED: (&str, &str) =
    ("Only what the server declared is used.", "Look at the server's capabilities before listing or calling.");

pub const RULES: &[Rule] = &[
    Rule::must("lifecycle/client-initialize-first", "basic/lifecycle#initialization")
        .client()
        .until(V2025_11_25)
        .says("A session opens with `initialize`.", "Send nothing but a ping or an era probe before it.")
        .needs("the start of a session")
        .check(|view, found| {
            for conversation in view.conversations() {
                let is_excused = |message: &Msg| matches!(message.method, method::PING | method::DISCOVER) || message.names_version();
                let mut sent = conversation.messages().filter(|message| message.from == Client && !message.method.is_empty());
                let Some(first) = sent.find(|message| !is_excused(message)) else { continue };
                // Only a process is known to have had no earlier life that the log missed.
                if first.method == method::INITIALIZE || (conversation.transport == Some(Stdio) && conversation.target.is_some()) {
                    found.require(first.method == method::INITIALIZE, first, || format!("the session opened with {}", first.name()));
                }
            }
        })
        .trips(&["@ bare ; > 1 tools/list"])
        .passes(&["@ bare ; > 1 ping ; > 2 server/discover ; > 3 initialize {protocolVersion:'2025-11-25'}"]),
    Rule::must("lifecycle/client-initialize-shape", "basic/lifecycle#initialization")
        .client()
        .until(V2025_11_25)
        .says("`initialize` has protocolVersion, capabilities, and clientInfo with name and version.", "Send all three, even if capabilities is {}.")
        .needs("an initialize request")
        .check(|view, found| {
            for request in view.requests(Client).filter(|request| request.method == method::INITIALIZE) {
                shapes::report(found, request, &request.name(), shapes::of_params(view, request), &[Part::Own, Part::Icon]);
            }
        })
        .trips(&["@ bare ; > 1 initialize {protocolVersion:'2025-11-25',capabilities:{},clientInfo:{name:'a'}}", "@ bare ; > 1 initialize"])
        .passes(&["> 1 ping"]),
    Rule::must("lifecycle/client-sends-initialized", "basic/lifecycle#initialization")
        .client()
        .until(V2025_11_25)
        .says("`notifications/initialized` follows the result of `initialize`.", "Send it before any other request.")
        .needs("traffic after a handshake")
        .check(|view, found| {
            for conversation in view.conversations() {
                let Some(opened) = conversation.initialize().filter(|call| call.result().is_some()).and_then(Msg::response) else { continue };
                let next = sent_after(conversation, opened.at).find(|next| next.kind == Some(Kind::Request) && next.method != method::PING);
                if conversation.initialized_at.is_some() || next.is_some() {
                    found.require(conversation.initialized_at.is_some(), (opened, next), || "the client went on without it");
                }
            }
        })
        .trips(&["@ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < 1 {protocolVersion:'2025-11-25'} ; > 2 tools/list"])
        .passes(&["> 1 tools/list"]),
    Rule::should("lifecycle/client-no-early-requests", "basic/lifecycle#initialization")
        .client()
        .until(V2025_11_25)
        .says("No request but ping is sent while `initialize` is unanswered.", "Wait for its result.")
        .needs("an answered initialize request")
        .check(|view, found| {
            for initialize in view.conversations().filter_map(Conversation::initialize) {
                let Some(answer) = initialize.response() else { continue };
                let mut meanwhile = sent_after(initialize.conversation(), initialize.at).take_while(|next| next.at < answer.at);
                let early = meanwhile.find(|next| next.kind == Some(Kind::Request) && next.method != method::PING);
                found.report((initialize, early), early.map(|early| format!("{} did not wait for the result", early.name())));
            }
        })
        .trips(&["@ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; > 2 tools/list ; < 1 {}"])
        .passes(&["@ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; > 2 ping ; < 1 {} ; > 3 tools/list"]),
    Rule::should("lifecycle/client-keeps-version-should", "basic/lifecycle#operation")
        .client()
        .until(V2025_03_26)
        .says(KEEPS_VERSION.0, KEEPS_VERSION.1)
        .check(either::keeps_version)
        .trips(&["> 1 subscriptions/listen {notifications:{}}"])
        .passes(&["> 1 tools/list"]),
    Rule::must("lifecycle/client-keeps-version", "basic/lifecycle#operation")
        .client()
        .since(V2025_06_18)
        .until(V2025_11_25)
        .says(KEEPS_VERSION.0, KEEPS_VERSION.1)
        .check(either::keeps_version)
        .trips(&["> 1 subscriptions/listen {notifications:{}}"])
        .passes(&["> 1 tools/list ; > 2 com.example/own"]),
    Rule::should("capabilities/client-uses-declared-should", "basic/lifecycle#operation")
        .client()
        .until(V2025_03_26)
        .says(USES_DECLARED.0, USES_DECLARED.1)
        .needs("a request for a feature")
        .check(uses_declared)
        .trips(&["@ | server {tools:{}} ; > 1 completion/complete"])
        .passes(&["@ 2024-11-05 | server {tools:{}} ; > 1 completion/complete ; > 2 tools/list"]),
    Rule::must("capabilities/client-uses-declared", "basic/lifecycle#operation")
        .client()
        .since(V2025_06_18)
        .until(V2025_11_25)
        .says(USES_DECLARED.0, USES_DECLARED.1)
        .needs("a request for a feature")
        .check(uses_declared)
        .trips(&[
            "@ | server {tools:{}} ; > 1 prompts/list",
            "@ | server {resources:{}} ; > 1 resources/subscribe {uri:'a:b'}",
            "@ | client {roots:{}} ; > notifications/roots/list_changed",
        ])
        .passes(&["> 1 prompts/list ; > 2 resources/subscribe {uri:'a:b'} ; > notifications/roots/list_changed"]),
    Rule::should("version/client-probes-first", "basic/transports/stdio#backward-compatibility")
        .client()
        .since(V2026_07_28)
        .over(Stdio)
        .says("A process of unknown era is first sent `server/discover`.", "Probe before the first real request.")
        .needs("the start of a process")
        .check(|view, found| {
            let mut known = std::collections::HashSet::new();
            for conversation in view.every_revision().conversations().filter(|conversation| conversation.target.is_some()) {
                // The era of a server that was started before may be remembered.
                if known.insert(conversation.server_number)
                    && let Some(first) = conversation.records().next().and_then(|(start, _)| next_request(conversation, start))
                    && (first.names_version() || first.method == method::DISCOVER)
                {
                    found.require(first.method == method::DISCOVER, first, || format!("the first request was {}", first.name()));
                }
            }
        })
        .trips(&["@ bare ; > 1 tools/list"])
        .passes(&["> 1 tools/list ; @ bare ; > 1 tools/list"]),
    Rule::must("version/client-fallback-any-error", "basic/transports/stdio#backward-compatibility")
        .client()
        .since(V2026_07_28)
        .over(Stdio)
        .says("A client of both eras falls back to `initialize` on any error that is not of the stateless era.", "Do not test for one code, such as -32601.")
        .needs("two refused probes with different codes, in one log")
        .check(falls_back_on_any_error)
        .trips(&["@ bare ; > 1 server/discover ; < 1 error -32601 ; > 2 initialize {} ; @ bare ; > 1 server/discover ; < 1 error -32602 ; > end"])
        .passes(&["@ bare ; > 1 server/discover ; < 1 error -32601 ; > 2 initialize {} ; @ bare ; > 1 server/discover ; < 1 error -32602 ; > 2 initialize {}"]),
];

fn uses_declared(view: View<'_>, found: &mut Findings) {
    for message in view.sent(Client).filter(|message| message.kind != Some(Kind::Response)) {
        let server = message.server_capabilities();
        let (declared, path) = match message.method {
            method::TOOLS_LIST | method::TOOLS_CALL => (server, "/tools"),
            method::PROMPTS_LIST | method::PROMPTS_GET => (server, "/prompts"),
            method::RESOURCES_LIST | method::RESOURCES_READ | method::TEMPLATES_LIST => (server, "/resources"),
            method::SUBSCRIBE | method::UNSUBSCRIBE => (server, "/resources/subscribe"),
            method::SET_LOG_LEVEL => (server, "/logging"),
            method::COMPLETE if view.revision.has_streamable_http() => (server, "/completions"),
            method::ROOTS_CHANGED => (message.client_capabilities(), "/roots/listChanged"),
            _ => continue,
        };
        let Some(declared) = declared else { continue };
        found.require(declared.pointer(path).is_some_and(|value| *value != false), message, || {
            format!("{} needs the capability {}, which was not declared", message.name(), path[1..].replace('/', "."))
        });
    }
}

/// One log must show the same client falling back after one code and giving up after another.
fn falls_back_on_any_error(view: View<'_>, found: &mut Findings) {
    let last_initialize: std::collections::HashMap<_, _> = view
        .every_revision()
        .requests(Client)
        .filter(|request| request.method == method::INITIALIZE)
        .map(|request| (&request.record.server, request.at))
        .collect();
    let probes = view.requests(Client).filter(|request| request.method == method::DISCOVER);
    let refused = probes.filter(|probe| probe.code().is_some_and(|code| !era::is_stateless_code(code)));
    let (fell_back, gave_up): (Vec<_>, Vec<_>) =
        refused.partition(|probe| last_initialize.get(&probe.record.server).is_some_and(|at| *at > probe.at));
    let Some(model) = fell_back.first() else { return };
    let client = |probe: Msg<'_>| probe.meta(crate::mcp::meta::CLIENT_INFO).clone();
    let differs = |probe: &&Msg<'_>| probe.code() != model.code() && client(**probe) == client(*model);
    fell_back.iter().filter(differs).for_each(|_| found.pass());
    for probe in gave_up.iter().filter(differs).filter(|probe| probe.conversation().closed_at.is_some()) {
        found.fault((*model, *probe), format!("it fell back after {} but gave up after {}", model.got(), probe.got()));
    }
}
