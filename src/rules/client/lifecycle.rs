//! The client's part in the handshake, and keeping to what it settled.

use super::timeline::{next_request, sent_after};
use crate::rules::prelude::*;

const BACKWARD_COMPATIBILITY: &str = "basic/transports/stdio#backward-compatibility";

const KEEPS_VERSION: &str = "Only the methods and content types of the negotiated revision are sent.";
const KEEPS_VERSION_FIX: &str = "Go by the protocolVersion of the result, not by the one that you asked for.";
const USES_DECLARED: &str = "Only what the server declared is used.";
const USES_DECLARED_FIX: &str = "Look at the server's capabilities before listing or calling.";

pub const RULES: &[Rule] = &[
    Rule::must("lifecycle/client-initialize-first", HANDSHAKE_CLIENT, "basic/lifecycle#initialization")
        .says("A session opens with `initialize`.", "Send nothing but a ping or an era probe before it.")
        .needs("the start of a session")
        .check(initialize_first)
        .trips(&["@ bare ; > 1 tools/list"])
        .passes(&["@ bare ; > 1 ping ; > 2 server/discover ; > 3 initialize {protocolVersion:'2025-11-25'}"]),
    Rule::must("lifecycle/client-initialize-shape", HANDSHAKE_CLIENT, "basic/lifecycle#initialization")
        .says("`initialize` has protocolVersion, capabilities, and clientInfo with name and version.", "Send all three, even if capabilities is {}.")
        .needs("an initialize request")
        .check(initialize_shape)
        .trips(&["@ bare ; > 1 initialize {protocolVersion:'2025-11-25',capabilities:{},clientInfo:{name:'a'}}", "@ bare ; > 1 initialize"])
        .passes(&["> 1 ping"]),
    Rule::must("lifecycle/client-sends-initialized", HANDSHAKE_CLIENT, "basic/lifecycle#initialization")
        .says("`notifications/initialized` follows the result of `initialize`.", "Send it before any other request.")
        .needs("traffic after a handshake")
        .across_requests()
        .check(sends_initialized)
        .trips(&["@ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < 1 {protocolVersion:'2025-11-25'} ; > 2 tools/list"])
        .passes(&["> 1 tools/list"]),
    Rule::should("lifecycle/client-no-early-requests", HANDSHAKE_CLIENT, "basic/lifecycle#initialization")
        .says("No request but ping is sent while `initialize` is unanswered.", "Wait for its result.")
        .needs("an answered initialize request")
        .across_requests()
        .check(no_early_requests)
        .trips(&["@ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; > 2 tools/list ; < 1 {}"])
        .passes(&["@ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; > 2 ping ; < 1 {} ; > 3 tools/list"]),
    Rule::should("lifecycle/client-keeps-version-should", CLIENT.until(V2025_03_26), "basic/lifecycle#operation")
        .says(KEEPS_VERSION, KEEPS_VERSION_FIX)
        .across_requests()
        .check(either::keeps_version)
        .trips(&["> 1 subscriptions/listen {notifications:{}}"])
        .passes(&["> 1 tools/list"]),
    Rule::must("lifecycle/client-keeps-version", HANDSHAKE_CLIENT.since(V2025_06_18), "basic/lifecycle#operation")
        .says(KEEPS_VERSION, KEEPS_VERSION_FIX)
        .across_requests()
        .check(either::keeps_version)
        .trips(&["> 1 subscriptions/listen {notifications:{}}"])
        .passes(&["> 1 tools/list ; > 2 com.example/own"]),
    Rule::should("capabilities/client-uses-declared-should", CLIENT.until(V2025_03_26), "basic/lifecycle#operation")
        .says(USES_DECLARED, USES_DECLARED_FIX)
        .needs("a request for a feature")
        .check(uses_declared)
        .trips(&["@ | server {tools:{}} ; > 1 completion/complete"])
        .passes(&["@ 2024-11-05 | server {tools:{}} ; > 1 completion/complete ; > 2 tools/list"]),
    Rule::must("capabilities/client-uses-declared", HANDSHAKE_CLIENT.since(V2025_06_18), "basic/lifecycle#operation")
        .says(USES_DECLARED, USES_DECLARED_FIX)
        .needs("a request for a feature")
        .check(uses_declared)
        .trips(&[
            "@ | server {tools:{}} ; > 1 prompts/list",
            "@ | server {resources:{}} ; > 1 resources/subscribe {uri:'a:b'}",
            "@ | client {roots:{}} ; > notifications/roots/list_changed",
        ])
        .passes(&["> 1 prompts/list ; > 2 resources/subscribe {uri:'a:b'} ; > notifications/roots/list_changed"]),
    Rule::should("version/client-probes-first", STATELESS_CLIENT.over(Stdio), BACKWARD_COMPATIBILITY)
        .says("A process of unknown era is first sent `server/discover`.", "Probe before the first real request.")
        .needs("the start of a process")
        .check(probes_first)
        .trips(&["@ bare ; > 1 tools/list"])
        .passes(&["> 1 tools/list ; @ bare ; > 1 tools/list"]),
    Rule::must("version/client-fallback-any-error", STATELESS_CLIENT.over(Stdio), BACKWARD_COMPATIBILITY)
        .says("A client of both eras falls back to `initialize` on any error that is not of the stateless era.", "Do not test for one code, such as -32601.")
        .needs("two refused probes with different codes, in one log")
        .check(falls_back_on_any_error)
        .trips(&["@ bare ; > 1 server/discover ; < 1 error -32601 ; > 2 initialize {} ; @ bare ; > 1 server/discover ; < 1 error -32602 ; > end"])
        .passes(&["@ bare ; > 1 server/discover ; < 1 error -32601 ; > 2 initialize {} ; @ bare ; > 1 server/discover ; < 1 error -32602 ; > 2 initialize {}"]),
];

fn initialize_first(view: View<'_>, found: &mut Findings) {
    let may_precede = |early: &Msg| matches!(early.method, method::PING | method::DISCOVER) || early.names_version();
    for conversation in view.conversations() {
        let mut sent = conversation.messages().filter(|message| message.from == Client && !message.method.is_empty());
        let Some(first) = sent.find(|message| !may_precede(message)) else { continue };
        if first.method == method::INITIALIZE {
            found.pass();
        } else if conversation.transport == Some(Stdio) && conversation.target.is_some() {
            // Only of a process that was seen to start is it known that the log missed no handshake.
            found.fault(first, format!("the session opened with {first}"));
        }
    }
}

fn initialize_shape(view: View<'_>, found: &mut Findings) {
    for request in view.requests_for(Client, method::INITIALIZE) {
        found.report_shape(request, request, view.param_faults(request), &[Part::Own, Part::Icon]);
    }
}

fn sends_initialized(view: View<'_>, found: &mut Findings) {
    for conversation in view.conversations() {
        let Some(opened) = conversation.handshake().and_then(Msg::response) else { continue };
        let next = sent_after(conversation, opened.at).find(|next| next.is_request() && next.method != method::PING);
        if conversation.initialized_at.is_some() || next.is_some() {
            found.require(conversation.initialized_at.is_some(), (opened, next), || "the client went on without it");
        }
    }
}

fn no_early_requests(view: View<'_>, found: &mut Findings) {
    for initialize in view.conversations().filter_map(Conversation::initialize) {
        let Some(answer) = initialize.response() else { continue };
        let mut meanwhile = sent_after(initialize.conversation(), initialize.at).take_while(|next| next.at < answer.at);
        let early = meanwhile.find(|next| next.is_request() && next.method != method::PING);
        found.report((initialize, early), early.map(|early| format!("{early} did not wait for the result")));
    }
}

fn uses_declared(view: View<'_>, found: &mut Findings) {
    let sent = view.sent(Client).filter(|message| !message.is_response());
    for message in sent.filter(|message| method::capability(message.method).is_some()) {
        let declared = match message.method {
            method::ROOTS_CHANGED => message.client_capabilities(),
            // The first revision has no capability for it.
            method::COMPLETE if !view.revision.has_streamable_http() => None,
            // Only a server sends these.
            name if method::is_question(name) || name.starts_with("notifications/") => None,
            _ => message.server_capabilities(),
        };
        let Some(declared) = declared else { continue };
        found.require(capability::find(declared, message.method).is_some_and(|value| value != false), message, || {
            format!("{message} needs the capability {}, which was not declared", capability::name(message.method))
        });
    }
}

fn probes_first(view: View<'_>, found: &mut Findings) {
    let mut known = HashSet::new();
    for conversation in view.every_revision().conversations().filter(|conversation| conversation.target.is_some()) {
        // The era of a server that was started before may be remembered.
        if known.insert(conversation.server_number)
            && let Some(first) = conversation.records().next().and_then(|(start, _)| next_request(conversation, start))
            && (first.names_version() || first.method == method::DISCOVER)
        {
            found.require(first.method == method::DISCOVER, first, || format!("the first request was {first}"));
        }
    }
}

/// One log must show the same client falling back after one code and giving up after another.
fn falls_back_on_any_error(view: View<'_>, found: &mut Findings) {
    let handshakes = view.every_revision().requests_for(Client, method::INITIALIZE);
    let last_handshake: HashMap<_, _> = handshakes.map(|request| (&request.record.server, request.at)).collect();
    let fell_back = |probe: &Msg<'_>| last_handshake.get(&probe.record.server).is_some_and(|at| *at > probe.at);
    let probes = view.requests_for(Client, method::DISCOVER);
    let refused: Vec<_> =
        probes.filter(|probe| probe.code().is_some_and(|code| !era::is_stateless_code(code))).collect();
    let Some(model) = refused.iter().copied().find(fell_back) else { return };
    let is_same_client = |probe: &Msg<'_>| probe.meta(meta::CLIENT_INFO) == model.meta(meta::CLIENT_INFO);
    for probe in refused.into_iter().filter(|probe| probe.code() != model.code() && is_same_client(probe)) {
        if fell_back(&probe) {
            found.pass();
        } else if probe.conversation().closed_at.is_some() {
            let problem = format!("it fell back after {} but gave up after {}", model.got(), probe.got());
            found.fault((model, probe), problem);
        }
    }
}
