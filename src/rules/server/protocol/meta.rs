//! `_meta`: what a server must demand, accept and send in it.

use super::calls::{Served, is_repeatable};
use super::stateless::results;
use crate::mcp::meta::{CLIENT_CAPABILITIES, CLIENT_INFO, PROTOCOL_VERSION, SERVER_INFO};
use crate::rules::prelude::*;

pub const RULES: &[Rule] = &[
    Rule::must("meta/required-fields", STATELESS_SERVER, "basic/index#meta")
        .says(
            "A request whose `_meta` lacks the protocol version or the client's capabilities gets error -32602.",
            "Check both keys on every request, and assume no default.",
        )
        .needs("a request that lacks one of them")
        .check(required_fields)
        .trips(&[
            "> 1 tools/list {_meta:{'io.modelcontextprotocol/protocolVersion':'2026-07-28'}} | plain ; < 1 {}",
            "> 1 tools/list | plain ; < 1 {} ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < 1 error 1",
        ])
        .passes(&["> 1 tools/list {_meta:{'io.modelcontextprotocol/protocolVersion':'2026-07-28'}} | plain ; < 1 error -32602
             > 2 tools/list | plain ; < 2 {} ; @ 2025-11-25"]),
    Rule::should("meta/client-info-optional", STATELESS_SERVER, "basic/index#meta")
        .says("A request is served whatever its `clientInfo` says, and without one.", "Use it for display and logs only.")
        .needs("a request with no `clientInfo`, or another one")
        .yields_to(&["jsonrpc/request-answered"])
        .check(client_info_optional)
        .trips(&["> 1 server/discover {_meta:{'io.modelcontextprotocol/clientInfo':{name:'b'}}} ; < 1 error -32602"])
        .passes(&["> 1 server/discover {_meta:{'io.modelcontextprotocol/clientInfo':{name:'b'}}} ; < 1 {}"]),
    Rule::should("meta/server-info", STATELESS_SERVER, "basic/index#meta")
        .says(
            "Each result has `io.modelcontextprotocol/serverInfo` in its `_meta`.",
            "Add the server's name and version there, unless it is left out on purpose.",
        )
        .yields_to(&["jsonrpc/result-object"])
        .check(server_info)
        .trips(&["> 1 a ; < 1 {}"])
        .passes(&["@ bare ; > 1 a ; < 1 {_meta:{'io.modelcontextprotocol/serverInfo':{name:'s',version:'1'}}}"]),
    Rule::must("meta/server-info-shape", STATELESS_SERVER, "schema#resultmetaobject")
        .says("`serverInfo` has a string `name` and a string `version`.", "Give both, as strings.")
        .needs("a `serverInfo`")
        .check(server_info_shape)
        .trips(&["> 1 a ; < 1 {_meta:{'io.modelcontextprotocol/serverInfo':{name:'s'}}}"])
        .passes(&["> 1 a ; < 1 {_meta:{'io.modelcontextprotocol/serverInfo':{name:'s',version:''}}}"]),
    Rule::must("meta/key-format", SERVER.since(V2025_06_18), "basic/index#meta")
        .says(
            "A `_meta` key is an optional prefix such as com.example/ and a name that begins and ends with a letter or digit.",
            "Rename the key; inside a name only letters, digits, `-`, `_` and `.` may stand.",
        )
        .needs("a `_meta` key")
        .check(either::meta_key_format)
        .trips(&["> 1 a ; < 1 {_meta:{_private:1}}", "> 1 a ; < 1 {tools:[{_meta:{'1x/a':1}}]}", "< a/b {_meta:{'a/b/c':1}}"])
        .passes(&["> 1 a ; < 1 {_meta:{'':1,'a-1.b/':1,'x_y.z':1},structuredContent:{_meta:{_private:1}}}"]),
    Rule::must("meta/accepted", SERVER, "schema#request")
        .says("A request is not refused for a well-formed `_meta`.", "Allow `_meta`, with any keys, in every request's params.")
        .needs("one request with and without extra `_meta`")
        .check(meta_accepted)
        .trips(&[
            "> 1 tools/list ; < 1 {} ; > 2 tools/list {_meta:{progressToken:1}} ; < 2 error -32602",
            "> 1 tools/call {name:'a',_meta:{progressToken:1}} ; < 1 error -32602 ; > 2 tools/call {name:'a'} ; < 2 {}",
        ])
        .passes(&["@ 2025-11-25 ; > 1 ping ; < 1 {} ; > 2 ping {_meta:{}} ; < 2 {}"]),
    Rule::should("meta/reverse-dns", SERVER.since(V2025_11_25), "basic/index#meta")
        .says("A `_meta` prefix has its top-level domain first.", "Write com.example/ rather than example.com/.")
        .needs("a `_meta` key with a domain")
        .check(either::reverse_dns)
        .trips(&["> 1 a ; < 1 {_meta:{'example.com/a':1}}"])
        .passes(&["> 1 a ; < 1 {_meta:{'com.example/a':1,'gt.edu/a':1,'org.example.dev/a':1}}"]),
    Rule::must("meta/trace-context", STATELESS_SERVER, "basic/index#meta")
        .says(
            "`traceparent`, `tracestate` and `baggage` in `_meta` are in W3C's syntax.",
            "Let an OpenTelemetry propagator write them.",
        )
        .needs("trace context in `_meta`")
        .check(either::trace_context)
        .trips(&[
            "> 1 a ; < 1 {_meta:{traceparent:'abc'}}",
            "> 1 a ; < 1 {_meta:{traceparent:'00-00000000000000000000000000000000-1111111111111111-01'}}",
            "> 1 a ; < 1 {_meta:{tracestate:'A=1'}}",
            "> 1 a ; < 1 {_meta:{baggage:{a:1}}}",
        ])
        .passes(&["> 1 a ; < 1 {_meta:{traceparent:'00-11111111111111111111111111111111-1111111111111111-00',tracestate:'a=1, b@c=x:y',baggage:'k=v%20w;p,l = 2'}}"]),
];

fn required_fields(view: View<'_>, found: &mut Findings) {
    for call in incomplete(view) {
        let lacks_version = call.has(Obstacle::MetaVersionMissing);
        let is_about_header = lacks_version && call.has_code(Code::HEADER_MISMATCH) && call.exchange().is_some();
        let is_refused = call.has_code(Code::INVALID_PARAMS) || is_about_header;
        let key = if lacks_version { PROTOCOL_VERSION } else { CLIENT_CAPABILITIES };
        found.require_reply(is_refused, call, format_args!("{call} without `{key}`"));
    }
}

fn client_info_optional(view: View<'_>, found: &mut Findings) {
    let calls = || view.servable_calls().filter(|call| is_repeatable(*call));
    let served = Served::among(calls());
    let usual = calls().find(|call| call.result().is_some()).map(|call| call.meta(CLIENT_INFO));
    for call in calls().filter(|call| Some(call.meta(CLIENT_INFO)) != usual && served.includes_like(*call)) {
        let difference = if call.meta(CLIENT_INFO).is_null() { "without `clientInfo`" } else { "from another client" };
        found.require_reply(call.result().is_some(), call, format_args!("{call} {difference}"));
    }
}

fn server_info(view: View<'_>, found: &mut Findings) {
    for (call, result) in results(view) {
        let problem = || format!("the result of {call} has no `serverInfo` in its `_meta`");
        found.require(result["_meta"].get(SERVER_INFO).is_some(), call, problem);
    }
}

fn server_info_shape(view: View<'_>, found: &mut Findings) {
    for (call, result) in results(view) {
        let Some(info) = result["_meta"].get(SERVER_INFO) else { continue };
        let faults = shape::named(view.revision, "Implementation", info);
        let fault = faults.iter().find(|fault| fault.part != Part::Icon);
        found.report(call, fault.map(|fault| format!("in `serverInfo`, {fault}")));
    }
}

fn meta_accepted(view: View<'_>, found: &mut Findings) {
    let served_without = Served::among(view.servable_calls().filter(|call| !has_extra_meta(*call)));
    let served_with = Served::among(view.servable_calls().filter(|call| has_extra_meta(*call)));
    for call in view.servable_calls().filter(|call| has_extra_meta(*call) && served_without.includes_like(*call)) {
        let is_valid = view.has_valid_params(call);
        // Any other request may fail for reasons of its own, so it must be called invalid, and every time.
        let is_called_invalid = matches!(call.code(), Some(Code::INVALID_PARAMS | Code::INVALID_REQUEST));
        let is_retry = call.params().get("requestState").is_some();
        if is_valid && (is_repeatable(call) || (is_called_invalid && !is_retry && !served_with.includes_like(call))) {
            let problem = || format!("{call} is served, but with more in `_meta` it got {}", call.got());
            found.require(call.result().is_some(), call, problem);
        }
    }
}

/// Requests with nothing wrong but a missing key of the envelope.
pub fn incomplete(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    let is_missing_key = |one: &_| matches!(one, Obstacle::MetaVersionMissing | Obstacle::MetaCapabilitiesMissing);
    let served = Served::of(view);
    view.concluded_calls()
        .filter(move |call| !call.is_servable() && call.obstacles().iter().all(is_missing_key))
        // A method that the server lacks is a second reason to refuse.
        .filter(move |call| !call.has_code(Code::METHOD_NOT_FOUND) || served.includes_like(*call))
}

fn has_extra_meta(call: Msg<'_>) -> bool {
    let is_extra = |key: &String| ![PROTOCOL_VERSION, CLIENT_CAPABILITIES, CLIENT_INFO].contains(&key.as_str());
    call.params()["_meta"].as_object().is_some_and(|keys| keys.is_empty() || keys.keys().any(is_extra))
}
