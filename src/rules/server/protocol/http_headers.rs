//! The headers that mirror a stateless request, and how a server checks them.

use super::calls::{Served, is_repeatable, with_only};
use crate::mcp::headers::{NAME, PARAM_PREFIX, ParamHeader};
use crate::rules::prelude::*;
use crate::rules::view::Obstacle::*;

const VALIDATION: &str = "basic/transports/streamable-http#server-validation";
const ENCODING: &str = "basic/transports/streamable-http#value-encoding";
const VERSION: &str = "basic/transports/streamable-http#protocol-version-header";
const CUSTOM: &str = "basic/transports/streamable-http#server-behavior-for-custom-headers";

const COMPARE: &str = "Compare the header with the body before serving, and refuse with status 400 and error -32020.";
const DEMAND: &str = "Refuse a request that lacks the header with status 400 and error -32020.";
const DECODE: &str = "Decode a value of the form =?base64?…?= before comparing it.";

/// The examples' tool mirrors its argument `n`.
macro_rules! with_tool {
    ($steps:literal) => {
        concat!(
            "> 0 tools/list ; < 0 {tools:[{name:'t',inputSchema:{properties:{n:{type:'integer','x-mcp-header':'N'}}}}]} ; ",
            $steps
        )
    };
}

pub const RULES: &[Rule] = &[
    Rule::must("http/version-header-mismatch", STATELESS_HTTP_SERVER, VERSION)
        .says("An `MCP-Protocol-Version` that differs from `_meta` gets status 400 and error -32020.", COMPARE)
        .needs("a request whose header and `_meta` name different versions")
        .check(version_header_mismatch)
        .trips(&["> 1 tools/list | MCP-Protocol-Version: 2025-11-25 ; < 1 {}"])
        .passes(&["> 1 tools/list | MCP-Protocol-Version: 2025-11-25 ; < 1 error -32020 | 400"]),
    Rule::must("http/version-header-missing", STATELESS_HTTP_SERVER, VERSION)
        .says("Unless it serves older clients, a server refuses a request with no `MCP-Protocol-Version`.", DEMAND)
        .needs("a request without the header, to a server with no handshake")
        .follows(&["http/version-header-mismatch"])
        .check(version_header_missing)
        .trips(&["> 1 tools/list | -MCP-Protocol-Version ; < 1 {} ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"])
        .passes(&["> 1 a | -MCP-Protocol-Version ; < 1 error -32020 | 400 ; > 2 a | -MCP-Protocol-Version ; < 2 {} ; @ 2025-03-26"]),
    Rule::must("http/method-header-missing", STATELESS_HTTP_SERVER, VALIDATION)
        .says("A request with no `Mcp-Method` gets status 400 and error -32020.", DEMAND)
        .needs("a request without the header")
        .follows(&["http/method-header-mismatch"])
        .check(|view, found| refused(view, only(view, MethodHeaderMissing), "no `Mcp-Method`", found))
        .trips(&["> 1 tools/list | -Mcp-Method ; < 1 {}", "> 1 server/discover | -Mcp-Method ; < 1 error -32600 | 400"])
        .passes(&["> 1 tools/list | -Mcp-Method ; < 1 error -32020 | 400"]),
    Rule::must("http/method-header-mismatch", STATELESS_HTTP_SERVER, VALIDATION)
        .says("An `Mcp-Method` that differs from the body, even in case, gets status 400 and error -32020.", COMPARE)
        .needs("a request with the wrong header")
        .check(|view, found| refused(view, only(view, MethodHeaderWrong), "a wrong `Mcp-Method`", found))
        .trips(&["> 1 tools/list | Mcp-Method: TOOLS/LIST ; < 1 {}", "> 1 tools/list | Mcp-Method: a ; < 1 error -32020"])
        .passes(&["> 1 tools/list | Mcp-Method: a ; < 1 error -32020 | 400"]),
    Rule::must("http/name-header-missing", STATELESS_HTTP_SERVER, VALIDATION)
        .says("A call, read or get with no `Mcp-Name` gets status 400 and error -32020.", DEMAND)
        .needs("such a request without the header")
        .follows(&["http/name-header-mismatch"])
        .check(|view, found| refused(view, only(view, NameHeaderMissing), "no `Mcp-Name`", found))
        .trips(&["> 1 prompts/get {name:'p'} | -Mcp-Name ; < 1 {}"])
        .passes(&["> 1 prompts/get {name:'p'} | -Mcp-Name ; < 1 error -32020 | 400
             > 2 prompts/get {name:'unknown'} | -Mcp-Name ; < 2 error -32602"]),
    Rule::must("http/name-header-mismatch", STATELESS_HTTP_SERVER, VALIDATION)
        .says("An `Mcp-Name` that differs from the name or URI in the body gets status 400 and error -32020.", COMPARE)
        .needs("such a request with the wrong header")
        .check(|view, found| refused(view, only(view, NameHeaderWrong), "a wrong `Mcp-Name`", found))
        .trips(&["> 1 resources/read {uri:'a:b'} | Mcp-Name: a:c ; < 1 {}"])
        .passes(&["> 1 resources/read {uri:'a:b'} | Mcp-Name: a:c ; < 1 error -32020 | 400"]),
    Rule::must("http/name-header-base64", STATELESS_HTTP_SERVER, ENCODING)
        .says("An `Mcp-Name` in base64 that decodes to the body's value is no mismatch.", DECODE)
        .needs("an `Mcp-Name` in base64")
        .check(name_header_base64)
        .trips(&["> 1 prompts/get {name:'é'} ; < 1 error -32020 | 400"])
        .passes(&["> 1 prompts/get {name:'é'} ; < 1 error -32602"]),
    Rule::must("http/header-invalid-characters", STATELESS_HTTP_SERVER, VALIDATION)
        .says(
            "An `Mcp-Name` or `Mcp-Param-*` with bytes outside visible ASCII gets status 400 and error -32020.",
            "Check the characters of the header before comparing it.",
        )
        .needs("such a header")
        .follows(&["http/name-header-mismatch", "http/param-header-mismatch"])
        .check(header_invalid_characters)
        .trips(&["> 1 prompts/get {name:'é'} | Mcp-Name: é ; < 1 {}"])
        .passes(&["> 1 prompts/get {name:'é'} | Mcp-Name: é ; < | 400"]),
    Rule::must("http/header-names-any-case", STATELESS_HTTP_SERVER, "basic/transports/streamable-http#case-sensitivity")
        .says("The names of headers are recognised in any case.", "Look headers up without regard to case.")
        .needs("one request with its headers' names in two spellings")
        .check(any_case)
        .trips(&["> 1 server/discover | MCP-METHOD: server/discover ; < 1 error -32020 | 400"])
        .passes(&["> 1 server/discover | MCP-METHOD: server/discover ; < 1 {}"]),
    Rule::must("http/param-header-mismatch", STATELESS_HTTP_SERVER, CUSTOM)
        .says("An `Mcp-Param-*` that differs from its argument gets status 400 and error -32020.", COMPARE)
        .needs("a call with the wrong header")
        .check(param_header_mismatch)
        .trips(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} | Mcp-Param-N: 8 ; < 1 {}")])
        .passes(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} | Mcp-Param-N: 8 ; < 1 error -32020 | 400")]),
    Rule::must("http/param-header-missing", STATELESS_HTTP_SERVER, CUSTOM)
        .says("A mirrored argument with no `Mcp-Param-*` gets status 400 and error -32020.", DEMAND)
        .needs("a call without the header")
        .follows(&["http/param-header-mismatch"])
        .check(|view, found| refused(view, only(view, ParamHeaderMissing), "no `Mcp-Param-*`", found))
        .trips(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} ; < 1 {}")])
        .passes(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} ; < 1 error -32020 | 400")]),
    Rule::must("http/param-header-not-expected", STATELESS_HTTP_SERVER, CUSTOM)
        .says("No `Mcp-Param-*` is owed for an argument that is null or absent.", "Demand the header only for a value.")
        .needs("a call that leaves a mirrored argument out")
        .check(param_header_not_expected)
        .trips(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:null}} ; < 1 error -32020 | 400")])
        .passes(&[with_tool!("> 1 tools/call {name:'t'} ; < 1 error -32602")]),
    Rule::must("http/param-header-base64", STATELESS_HTTP_SERVER, ENCODING)
        .says("An `Mcp-Param-*` in base64 that decodes to its argument is no mismatch.", DECODE)
        .needs("an `Mcp-Param-*` in base64")
        .check(param_header_base64)
        .trips(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} | Mcp-Param-N: =?base64?Nw==?= ; < 1 error -32020 | 400")])
        .passes(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} | Mcp-Param-N: =?base64?Nw==?= ; < 1 {}")]),
    Rule::should("http/param-header-numeric", STATELESS_HTTP_SERVER, VALIDATION)
        .says("An integer argument and its header are compared as numbers.", "Parse the header, so that 7.0 matches 7.")
        .needs("an integer that is written differently in its header")
        .check(|view, found| accepted(view, "another spelling of an integer", found, is_respelled))
        .trips(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} | Mcp-Param-N: 7.0 ; < 1 error -32020 | 400")])
        .passes(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} | Mcp-Param-N: 7.0 ; < 1 {}")]),
];

fn version_header_mismatch(view: View<'_>, found: &mut Findings) {
    // One of two different versions is unsupported as well.
    let is_mismatch = |all: &[_]| matches!(all, [VersionHeaderWrong] | [MetaVersionUnknown, VersionHeaderWrong]);
    let calls = || view.concluded_calls().filter(|call| is_mismatch(call.obstacles()));
    if calls().any(|call| call.has_code(Code::UNSUPPORTED_VERSION)) {
        found.skip("the server refused one of the two versions first");
    }
    let judged = calls().filter(|call| !call.has_code(Code::UNSUPPORTED_VERSION));
    refused(view, judged, "another version in its header", found);
}

fn version_header_missing(view: View<'_>, found: &mut Findings) {
    let is_bound = |call: &Msg<'_>| call.server().is_stateless_only() || call.has_code(Code::HEADER_MISMATCH);
    refused(view, only(view, VersionHeaderMissing).filter(is_bound), "no version header", found);
}

fn name_header_base64(view: View<'_>, found: &mut Findings) {
    accepted(view, "an `Mcp-Name` in base64", found, |_, name, value| name == NAME && is_base64(value));
}

fn header_invalid_characters(view: View<'_>, found: &mut Findings) {
    for call in only(view, HeaderBytes) {
        match call.status() {
            Some(400) if call.response().is_none() => found.pass(),
            _ => refused(view, std::iter::once(call), "raw bytes in a header", found),
        }
    }
}

fn any_case(view: View<'_>, found: &mut Findings) {
    fn spelling(call: Msg<'_>) -> Option<&str> {
        header_list(call).iter().map(|(name, _)| name.as_str()).find(|name| name.eq_ignore_ascii_case("mcp-method"))
    }

    let calls = || view.servable_calls().filter(|call| is_repeatable(*call) && !call.ending.is_silence());
    let served = Served::among(calls());
    let good: HashSet<_> = calls().filter(|call| call.result().is_some()).filter_map(spelling).collect();
    for (call, name) in calls().filter_map(|call| Some((call, spelling(call)?))) {
        if !good.contains(name) && served.includes_like(call) {
            found.fault(call, format!("{call} with its header spelled `{name}` got {}", call.got()));
        } else if good.len() > 1 {
            found.pass();
        }
    }
}

fn param_header_mismatch(view: View<'_>, found: &mut Findings) {
    // The specification does not say what a header means whose argument is absent.
    let is_clear = |call: &Msg<'_>| unset_params(*call).all(|param| call.header(&param.header()).is_none());
    refused(view, only(view, ParamHeaderWrong).filter(is_clear), "a wrong `Mcp-Param-*`", found);
}

fn param_header_not_expected(view: View<'_>, found: &mut Findings) {
    for call in view.servable_calls().filter(|call| unset_params(*call).next().is_some()) {
        let problem = || "a call with no value for a mirrored argument got error -32020";
        found.require(!call.has_code(Code::HEADER_MISMATCH), call, problem);
    }
}

fn param_header_base64(view: View<'_>, found: &mut Findings) {
    let is_encoded = |_: Msg<'_>, name: &str, value: &str| name.starts_with(PARAM_PREFIX) && is_base64(value);
    accepted(view, "an `Mcp-Param-*` in base64", found, is_encoded);
}

fn only(view: View<'_>, obstacle: Obstacle) -> impl Iterator<Item = Msg<'_>> {
    // The extension binds the client to the name of a task, and does not say that a server must check it.
    let is_about_name = matches!(obstacle, NameHeaderMissing | NameHeaderWrong);
    with_only(view, obstacle)
        .filter(move |call| call.status().is_some() && !(is_about_name && method::is_about_task(call.method)))
}

/// Another error is blamed only if the request is served when its headers are right.
fn refused<'a>(view: View<'a>, calls: impl Iterator<Item = Msg<'a>>, what: &str, found: &mut Findings) {
    let served = std::cell::LazyCell::new(|| Served::of(view));
    for call in calls {
        let is_mismatch = call.has_code(Code::HEADER_MISMATCH);
        // A gateway in front of the server owes the status only.
        let is_gateway = call.response().is_none() && call.exchange().is_some_and(|post| !is_loopback_url(post.url()));
        if call.status() == Some(400) && (is_mismatch || is_gateway) {
            found.pass();
        } else if is_mismatch || call.result().is_some() || served.includes_like(call) {
            found.fault(call, format!("{call} with {what} got {}", call.got()));
        } else {
            found.skip("the request was refused for another reason, which it also is with the right headers");
        }
    }
}

/// No servable request is refused for a header that `has` picks, by its name in lower case and its value.
fn accepted(view: View<'_>, what: &str, found: &mut Findings, has: fn(Msg<'_>, &str, &str) -> bool) {
    for call in view.servable_calls() {
        if header_list(call).iter().any(|(name, value)| has(call, &name.to_ascii_lowercase(), value)) {
            found.require_reply(!call.has_code(Code::HEADER_MISMATCH), call, format_args!("{call} with {what}"));
        }
    }
}

fn header_list(call: Msg<'_>) -> &[(String, String)] {
    call.exchange().and_then(|exchange| exchange.request().http.as_ref()).map_or(&[], |head| &head.headers.0)
}

fn is_base64(value: &str) -> bool {
    value.starts_with("=?base64?") && value.ends_with("?=")
}

/// Whether a header holds its argument in other characters than the body does, and not in base64.
fn is_respelled(call: Msg<'_>, name: &str, value: &str) -> bool {
    let param = call.mirrored_params().into_iter().find(|param| param.header() == name);
    let text = param.and_then(|param| param.text(&call.params()["arguments"]));
    text.is_some_and(|text| text != value && !is_base64(value))
}

/// The mirrored arguments for which a call has no value.
fn unset_params(call: Msg<'_>) -> impl Iterator<Item = ParamHeader> {
    call.mirrored_params().into_iter().filter(move |param| param.text(&call.params()["arguments"]).is_none())
}
