//! A client's `_meta`, and how it picks a version without a handshake.

use super::next_request;
use crate::mcp::meta;
use crate::rules::either;
use crate::rules::features::shapes::{self, elements};
use crate::rules::prelude::*;
use crate::rules::shape::Part;

pub const RULES: &[Rule] = &[
    Rule::must("version/client-extension-id-format", "basic/versioning#extension-negotiation")
        .client()
        .since(V2026_07_28)
        .says("An extension's id is a `_meta` key with a prefix.", "Name it like com.example/feature.")
        .needs("an extension in the client's capabilities")
        .check(either::extension_ids)
        .trips(&["@ | client {extensions:{ui:{}}}"])
        .passes(&["@ | client {extensions:{'com.example/ui':{}}}"]),
    Rule::should("version/client-retries-supported", "basic/versioning#protocol-version-negotiation")
        .client()
        .since(V2026_07_28)
        .says("After error -32022, the next try uses a version from data.supported.", "Pick the newest that both sides have.")
        .needs("a request after error -32022")
        .check(|view, found| {
            for (refused, next) in tried_again(view).filter(|(refused, _)| refused.code() == Some(Code::UNSUPPORTED_VERSION)) {
                let supported = elements(refused.error().map_or(&Value::Null, |error| &error["data"]["supported"]));
                let version = version_of(next);
                if !supported.is_empty() && version.is_string() {
                    found.require(supported.contains(version), (refused, next), || format!("it tried {}, which was not offered", show(version)));
                }
            }
        })
        .trips(&["> 1 tools/list ; < 1 error {code:-32022,data:{supported:['2027-01-01']}} ; > 2 tools/list"])
        .passes(&["> 1 tools/list {_meta:{'io.modelcontextprotocol/protocolVersion':'2027-01-01'}}
                   < 1 error {code:-32022,data:{supported:['2026-07-28']}} ; > 2 tools/list"]),
    Rule::should("version/client-no-fallback-on-modern-error", "basic/transports/streamable-http#backward-compatibility")
        .client()
        .since(V2026_07_28)
        .over(Http)
        .says("Errors -32020 to -32022 are not taken as the mark of an old server.", "Read the body of a 400 before falling back to `initialize`.")
        .needs("a request after an error of the stateless era")
        .check(|view, found| {
            for (refused, next) in tried_again(view).filter(|(refused, _)| refused.code().is_some_and(era::is_stateless_code)) {
                let is_offered = refused.error().is_some_and(|error| elements(&error["data"]["supported"]).contains(version_of(next)));
                found.require(next.method != method::INITIALIZE || is_offered, (refused, next), || format!("it fell back after {}", refused.got()));
            }
        })
        .trips(&["@ bare ; > 1 server/discover ; < 1 error -32020 | 400 ; > 2 initialize {protocolVersion:'2025-11-25'}"])
        .passes(&["@ bare ; > 1 server/discover ; < 1 error {code:-32022,data:{supported:['2025-11-25']}} | 400
                   > 2 initialize {protocolVersion:'2025-11-25'}"]),
    Rule::must("stateless/client-no-responses", "basic/transports/stdio#sending-messages")
        .client()
        .since(V2026_07_28)
        .says("The client sends no response.", "Put answers in inputResponses, and ignore requests from the server.")
        .check(|view, found| {
            // While its probe is open, a client cannot know the server's era.
            for message in view.sent(Client).filter(|message| message.conversation().server().speaks_stateless) {
                found.require(message.kind != Some(Kind::Response), message, || format!("it sent {}", message.name()));
            }
        })
        .trips(&["< 1 ping ; > 1 {}"])
        .passes(&["< 1 ping ; > 1 tools/list"]),
    Rule::must("meta/client-required-fields", "basic/index#meta")
        .client()
        .since(V2026_07_28)
        .says("Each request's `_meta` has the protocol version and the client's capabilities.", "Add both to every request, not just the first.")
        .check(|view, found| {
            for request in view.requests(Client) {
                if !request.meta(meta::PROTOCOL_VERSION).is_string() {
                    found.fault(request, format!("{} lacks a string {}", request.name(), meta::PROTOCOL_VERSION));
                } else if !request.meta(meta::CLIENT_CAPABILITIES).is_object() {
                    found.fault(request, format!("{} lacks an object {}", request.name(), meta::CLIENT_CAPABILITIES));
                } else {
                    shapes::report(found, request, &request.name(), shapes::of_params(view, request), &[Part::Meta]);
                }
            }
        })
        .trips(&["> 1 tools/list | plain", "> 1 tools/list {_meta:{'io.modelcontextprotocol/protocolVersion':'2026-07-28'}} | plain"])
        .passes(&["> 1 tools/list"]),
    Rule::should("meta/client-info", "basic/index#meta")
        .client()
        .since(V2026_07_28)
        .says("Each request's `_meta` names the client.", "Add io.modelcontextprotocol/clientInfo, unless the user turned that off.")
        .yields_to(&["meta/client-required-fields"])
        .check(|view, found| {
            for request in view.requests(Client) {
                found.require(!request.meta(meta::CLIENT_INFO).is_null(), request, || format!("{} has no clientInfo", request.name()));
            }
        })
        .trips(&["> 1 tools/list {_meta:{'io.modelcontextprotocol/protocolVersion':'2026-07-28','io.modelcontextprotocol/clientCapabilities':{}}} | plain"])
        .passes(&["> 1 tools/list"]),
    Rule::must("meta/client-key-format", "basic/index#meta")
        .client()
        .since(V2025_06_18)
        .says("A `_meta` key is an optional dotted prefix and slash, then a name that opens and closes with a letter or digit.", "Name it like com.example/key.")
        .needs("a `_meta` key")
        .check(either::meta_key_format)
        .trips(&["> 1 tools/list {_meta:{'_private':1}}"])
        .passes(&["> 1 tools/list {_meta:{'com.example/a_b':1}}"]),
    Rule::should("meta/client-reverse-dns", "basic/index#meta")
        .client()
        .since(V2025_11_25)
        .says("A `_meta` prefix puts the top-level domain first.", "Write com.example/ for example.com.")
        .needs("a `_meta` key with a prefix")
        .check(either::reverse_dns)
        .trips(&["> 1 tools/list {_meta:{'example.com/a':1}}"])
        .passes(&["> 1 tools/list {_meta:{'com.example/a':1}}"]),
    Rule::must("meta/client-trace-context", "basic/index#meta")
        .client()
        .since(V2026_07_28)
        .says("traceparent, tracestate and baggage are in their W3C syntax.", "Let an OpenTelemetry propagator write them.")
        .needs("trace context in `_meta`")
        .check(either::trace_context)
        .trips(&["> 1 tools/list {_meta:{traceparent:'abc'}}"])
        .passes(&["> 1 tools/list {_meta:{traceparent:'00-11111111111111111111111111111111-2222222222222222-01'}}"]),
];

/// Each refused request, with the client's next one.
fn tried_again(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, Msg<'_>)> {
    let refused = view.requests(Client).filter(|request| request.error().is_some());
    refused.filter_map(|refused| Some((refused, next_request(refused.conversation(), refused.response()?.at)?)))
}

fn version_of(request: Msg<'_>) -> &Value {
    if request.method == method::INITIALIZE {
        &request.params()["protocolVersion"]
    } else {
        request.meta(meta::PROTOCOL_VERSION)
    }
}
