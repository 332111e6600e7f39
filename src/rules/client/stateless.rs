//! A client's `_meta`, and how it picks a version without a handshake.

use super::timeline::next_request;
use crate::rules::prelude::*;

const BACKWARD_COMPATIBILITY: &str = "basic/transports/streamable-http#backward-compatibility";

pub const RULES: &[Rule] = &[
    Rule::must("version/client-extension-id-format", STATELESS_CLIENT, "basic/versioning#extension-negotiation")
        .says("An extension's id is a `_meta` key with a prefix.", "Name it like com.example/feature.")
        .needs("an extension in the client's capabilities")
        .check(either::extension_ids)
        .trips(&["@ | client {extensions:{ui:{}}}"])
        .passes(&["@ | client {extensions:{'com.example/ui':{}}}"]),
    Rule::should("version/client-retries-supported", STATELESS_CLIENT, "basic/versioning#protocol-version-negotiation")
        .says("After error -32022, the next try uses a version from data.supported.", "Pick the newest that both sides have.")
        .needs("a request after error -32022")
        .across_requests()
        .check(retries_supported)
        .trips(&["> 1 tools/list ; < 1 error {code:-32022,data:{supported:['2027-01-01']}} ; > 2 tools/list"])
        .passes(&["> 1 tools/list {_meta:{'io.modelcontextprotocol/protocolVersion':'2027-01-01'}}
                   < 1 error {code:-32022,data:{supported:['2026-07-28']}} ; > 2 tools/list"]),
    Rule::should("version/client-no-fallback-on-modern-error", STATELESS_HTTP_CLIENT, BACKWARD_COMPATIBILITY)
        .says("Errors -32020 to -32022 are not taken as the mark of an old server.", "Read the body of a 400 before falling back to `initialize`.")
        .needs("a request after an error of the stateless era")
        .across_requests()
        .check(no_fallback_on_modern_error)
        .trips(&["@ bare ; > 1 server/discover ; < 1 error -32020 | 400 ; > 2 initialize {protocolVersion:'2025-11-25'}"])
        .passes(&["@ bare ; > 1 server/discover ; < 1 error {code:-32022,data:{supported:['2025-11-25']}} | 400
                   > 2 initialize {protocolVersion:'2025-11-25'}"]),
    Rule::must("stateless/client-no-responses", STATELESS_CLIENT, "basic/transports/stdio#sending-messages")
        .says("The client sends no response.", "Put answers in inputResponses, and ignore requests from the server.")
        .check(no_responses)
        .trips(&["< 1 ping ; > 1 {}"])
        .passes(&["< 1 ping ; > 1 tools/list"]),
    Rule::must("meta/client-required-fields", STATELESS_CLIENT, "basic/index#meta")
        .says("Each request's `_meta` has the protocol version and the client's capabilities.", "Add both to every request, not just the first.")
        .check(required_fields)
        .trips(&["> 1 tools/list | plain", "> 1 tools/list {_meta:{'io.modelcontextprotocol/protocolVersion':'2026-07-28'}} | plain"])
        .passes(&["> 1 tools/list"]),
    Rule::should("meta/client-info", STATELESS_CLIENT, "basic/index#meta")
        .says("Each request's `_meta` names the client.", "Add io.modelcontextprotocol/clientInfo, unless the user turned that off.")
        .yields_to(&["meta/client-required-fields"])
        .check(client_info)
        .trips(&["> 1 tools/list {_meta:{'io.modelcontextprotocol/protocolVersion':'2026-07-28','io.modelcontextprotocol/clientCapabilities':{}}} | plain"])
        .passes(&["> 1 tools/list"]),
    Rule::must("meta/client-key-format", CLIENT.since(V2025_06_18), "basic/index#meta")
        .says("A `_meta` key is an optional dotted prefix and slash, then a name that opens and closes with a letter or digit.", "Name it like com.example/key.")
        .needs("a `_meta` key")
        .check(either::meta_key_format)
        .trips(&["> 1 tools/list {_meta:{'_private':1}}"])
        .passes(&["> 1 tools/list {_meta:{'com.example/a_b':1}}"]),
    Rule::should("meta/client-reverse-dns", CLIENT.since(V2025_11_25), "basic/index#meta")
        .says("A `_meta` prefix puts the top-level domain first.", "Write com.example/ for example.com.")
        .needs("a `_meta` key with a prefix")
        .check(either::reverse_dns)
        .trips(&["> 1 tools/list {_meta:{'example.com/a':1}}"])
        .passes(&["> 1 tools/list {_meta:{'com.example/a':1}}"]),
    Rule::must("meta/client-trace-context", STATELESS_CLIENT, "basic/index#meta")
        .says("traceparent, tracestate and baggage are in their W3C syntax.", "Let an OpenTelemetry propagator write them.")
        .needs("trace context in `_meta`")
        .check(either::trace_context)
        .trips(&["> 1 tools/list {_meta:{traceparent:'abc'}}"])
        .passes(&["> 1 tools/list {_meta:{traceparent:'00-11111111111111111111111111111111-2222222222222222-01'}}"]),
];

fn retries_supported(view: View<'_>, found: &mut Findings) {
    for (refused, next) in tried_again(view).filter(|(refused, _)| refused.has_code(Code::UNSUPPORTED_VERSION)) {
        let supported = elements(&refused.error_data()["supported"]);
        let version = version_of(next);
        if !supported.is_empty() && version.is_string() {
            let problem = || format!("it tried {}, which was not offered", show(version));
            found.require(supported.contains(version), (refused, next), problem);
        }
    }
}

fn no_fallback_on_modern_error(view: View<'_>, found: &mut Findings) {
    for (refused, next) in tried_again(view).filter(|(refused, _)| refused.code().is_some_and(era::is_stateless_code)) {
        let is_offered = elements(&refused.error_data()["supported"]).contains(version_of(next));
        let problem = || format!("it fell back after {}", refused.got());
        found.require(next.method != method::INITIALIZE || is_offered, (refused, next), problem);
    }
}

fn no_responses(view: View<'_>, found: &mut Findings) {
    // While its probe is open, a client cannot know the server's era.
    for message in view.sent(Client).filter(|message| message.server().speaks_stateless) {
        found.require(!message.is_response(), message, || format!("it sent {message}"));
    }
}

fn required_fields(view: View<'_>, found: &mut Findings) {
    for request in view.requests(Client) {
        if !request.meta(meta::PROTOCOL_VERSION).is_string() {
            found.fault(request, format!("{request} lacks a string {}", meta::PROTOCOL_VERSION));
        } else if !request.meta(meta::CLIENT_CAPABILITIES).is_object() {
            found.fault(request, format!("{request} lacks an object {}", meta::CLIENT_CAPABILITIES));
        } else {
            found.report_shape(request, request, view.param_faults(request), &[Part::Meta]);
        }
    }
}

fn client_info(view: View<'_>, found: &mut Findings) {
    for request in view.requests(Client) {
        found.require(!request.meta(meta::CLIENT_INFO).is_null(), request, || format!("{request} has no clientInfo"));
    }
}

/// Each refused request, with the client's next one.
fn tried_again(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, Msg<'_>)> {
    let refused = view.requests(Client).filter(|request| request.error().is_some());
    refused.filter_map(|refused| Some((refused, next_request(refused.conversation(), refused.response()?.at)?)))
}

fn version_of(request: Msg<'_>) -> &Value {
    match request.method {
        method::INITIALIZE => &request.params()["protocolVersion"],
        _ => request.meta(meta::PROTOCOL_VERSION),
    }
}
