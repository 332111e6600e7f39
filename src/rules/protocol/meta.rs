//! `_meta`: what a server must demand, accept and send in it.

use super::stateless::results;
use super::{Served, is_steady, settled};
use crate::mcp::meta::{CLIENT_CAPABILITIES, CLIENT_INFO, PROTOCOL_VERSION, SERVER_INFO};
use crate::rules::either;
use crate::rules::prelude::*;
use crate::rules::shape::{self, Part};

pub const RULES: &[Rule] = &[
    Rule::must("meta/required-fields", "basic/index#meta")
        .since(V2026_07_28)
        .says(
            "A request whose `_meta` lacks the protocol version or the client's capabilities gets error -32602.",
            "Check both keys on every request, and assume no default.",
        )
        .needs("a request that lacks one of them")
        .check(|view, found| {
            for call in incomplete(view) {
                let lacks_version = call.has(Excuse::MetaVersionMissing);
                let is_about_header = lacks_version && call.code() == Some(Code::HEADER_MISMATCH) && call.exchange().is_some();
                found.require(call.code() == Some(Code::INVALID_PARAMS) || is_about_header, call, || {
                    let key = if lacks_version { PROTOCOL_VERSION } else { CLIENT_CAPABILITIES };
                    format!("{} without `{key}` got {}", call.name(), call.got())
                });
            }
        })
        .trips(&[
            "> 1 tools/list {_meta:{'io.modelcontextprotocol/protocolVersion':'2026-07-28'}} | plain ; < 1 {}",
            "> 1 tools/list | plain ; < 1 {} ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < 1 error 1",
        ])
        .passes(&["> 1 tools/list {_meta:{'io.modelcontextprotocol/protocolVersion':'2026-07-28'}} | plain ; < 1 error -32602
             > 2 tools/list | plain ; < 2 {} ; @ 2025-11-25"]),
    Rule::should("meta/client-info-optional", "basic/index#meta")
        .since(V2026_07_28)
        .says("A request is served whatever its `clientInfo` says, and without one.", "Use it for display and logs only.")
        .needs("a request with no `clientInfo`, or another one")
        .check(|view, found| {
            let calls = || settled(view).filter(|call| call.is_fair() && is_steady(*call));
            let served = Served::among(calls());
            let usual = calls().find(|call| call.result().is_some()).map(|call| call.meta(CLIENT_INFO));
            for call in calls().filter(|call| Some(call.meta(CLIENT_INFO)) != usual && served.has_twin_of(*call)) {
                found.require(call.result().is_some(), call, || match call.meta(CLIENT_INFO) {
                    Value::Null => format!("{} without `clientInfo` got {}", call.name(), call.got()),
                    _ => format!("{} from another client got {}", call.name(), call.got()),
                });
            }
        })
        .trips(&["> 1 server/discover {_meta:{'io.modelcontextprotocol/clientInfo':{name:'b'}}} ; < 1 error -32602"])
        .passes(&["> 1 server/discover {_meta:{'io.modelcontextprotocol/clientInfo':{name:'b'}}} ; < 1 {}"]),
    Rule::should("meta/server-info", "basic/index#meta")
        .since(V2026_07_28)
        .says(
            "Each result has `io.modelcontextprotocol/serverInfo` in its `_meta`.",
            "Add the server's name and version there, unless it is left out on purpose.",
        )
        .yields_to(&["jsonrpc/result-object"])
        .check(|view, found| {
            for (call, result) in results(view) {
                let problem = || format!("the result of {} has no `serverInfo` in its `_meta`", call.name());
                found.require(result["_meta"].get(SERVER_INFO).is_some(), call, problem);
            }
        })
        .trips(&["> 1 a ; < 1 {}"])
        .passes(&["@ bare ; > 1 a ; < 1 {_meta:{'io.modelcontextprotocol/serverInfo':{name:'s',version:'1'}}}"]),
    Rule::must("meta/server-info-shape", "schema#resultmetaobject")
        .since(V2026_07_28)
        .says("`serverInfo` has a string `name` and a string `version`.", "Give both, as strings.")
        .needs("a `serverInfo`")
        .check(|view, found| {
            for (call, info) in results(view).filter_map(|(call, result)| Some((call, result["_meta"].get(SERVER_INFO)?))) {
                let fault = shape::named(view.revision, "Implementation", info).into_iter().find(|it| it.part != Part::Icon);
                found.report(call, fault.map(|fault| format!("in `serverInfo`, {fault}")));
            }
        })
        .trips(&["> 1 a ; < 1 {_meta:{'io.modelcontextprotocol/serverInfo':{name:'s'}}}"])
        .passes(&["> 1 a ; < 1 {_meta:{'io.modelcontextprotocol/serverInfo':{name:'s',version:''}}}"]),
    Rule::must("meta/key-format", "basic/index#meta")
        .since(V2025_06_18)
        .says(
            "A `_meta` key is an optional prefix such as com.example/ and a name that begins and ends with a letter or digit.",
            "Rename the key; inside a name only letters, digits, `-`, `_` and `.` may stand.",
        )
        .needs("a `_meta` key")
        .check(either::meta_key_format)
        .trips(&["> 1 a ; < 1 {_meta:{_private:1}}", "> 1 a ; < 1 {tools:[{_meta:{'1x/a':1}}]}", "< a/b {_meta:{'a/b/c':1}}"])
        .passes(&["> 1 a ; < 1 {_meta:{'':1,'a-1.b/':1,'x_y.z':1},structuredContent:{_meta:{_private:1}}}"]),
    Rule::must("meta/accepted", "schema#request")
        .says("A request is not refused for a well-formed `_meta`.", "Allow `_meta`, with any keys, in every request's params.")
        .needs("one request with and without extra `_meta`")
        .check(meta_accepted)
        .trips(&[
            "> 1 tools/list ; < 1 {} ; > 2 tools/list {_meta:{progressToken:1}} ; < 2 error -32602",
            "> 1 tools/call {name:'a',_meta:{progressToken:1}} ; < 1 error -32602 ; > 2 tools/call {name:'a'} ; < 2 {}",
        ])
        .passes(&["@ 2025-11-25 ; > 1 ping ; < 1 {} ; > 2 ping {_meta:{}} ; < 2 {}"]),
    Rule::should("meta/reverse-dns", "basic/index#meta")
        .since(V2025_11_25)
        .says("A `_meta` prefix has its top-level domain first.", "Write com.example/ rather than example.com/.")
        .needs("a `_meta` key with a domain")
        .check(either::reverse_dns)
        .trips(&["> 1 a ; < 1 {_meta:{'example.com/a':1}}"])
        .passes(&["> 1 a ; < 1 {_meta:{'com.example/a':1,'gt.edu/a':1,'org.example.dev/a':1}}"]),
    Rule::must("meta/trace-context", "basic/index#meta")
        .since(V2026_07_28)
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

/// Requests with nothing wrong but a missing key of the envelope.
pub fn incomplete(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    let is_missing_key =
        |excuse: &Excuse| matches!(excuse, Excuse::MetaVersionMissing | Excuse::MetaCapabilitiesMissing);
    let calls = settled(view).filter(move |call| !call.is_fair() && call.excuses().iter().all(is_missing_key));
    // A method that the server lacks is a second reason to refuse.
    let served = Served::of(view);
    calls.filter(move |call| call.code() != Some(Code::METHOD_NOT_FOUND) || served.has_twin_of(*call))
}

fn meta_accepted(view: View<'_>, found: &mut Findings) {
    let calls = || settled(view).filter(|call| call.is_fair());
    let served_without = Served::among(calls().filter(|call| !has_extra_meta(*call)));
    let served_with = Served::among(calls().filter(|call| has_extra_meta(*call)));
    for call in calls().filter(|call| has_extra_meta(*call) && served_without.has_twin_of(*call)) {
        let is_valid = shape::params(view.revision, call.method, call.params()).is_some_and(|it| it.is_empty());
        // Any other request may fail for reasons of its own, so it must be called invalid, and every time.
        let is_called_invalid = matches!(call.code(), Some(Code::INVALID_PARAMS | Code::INVALID_REQUEST));
        let is_retry = call.params().get("requestState").is_some();
        if is_valid && (is_steady(call) || (is_called_invalid && !is_retry && !served_with.has_twin_of(call))) {
            let problem = || format!("{} is served, but with more in `_meta` it got {}", call.name(), call.got());
            found.require(call.result().is_some(), call, problem);
        }
    }
}

fn has_extra_meta(call: Msg<'_>) -> bool {
    let is_extra = |key: &String| ![PROTOCOL_VERSION, CLIENT_CAPABILITIES, CLIENT_INFO].contains(&key.as_str());
    call.params()["_meta"].as_object().is_some_and(|keys| keys.is_empty() || keys.keys().any(is_extra))
}
