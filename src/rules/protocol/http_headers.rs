//! The headers that mirror a stateless request, and how a server checks them.

use super::{Served, settled};
use crate::mcp::headers::{NAME, PARAM_PREFIX};
use crate::rules::prelude::*;
use crate::rules::view::is_loopback_url;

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

const fn header_rule(id: &'static str, page: &'static str) -> Rule {
    Rule::must(id, page).since(V2026_07_28).over(Http)
}

pub const RULES: &[Rule] = &[
    header_rule("http/version-header-mismatch", VERSION)
        .says("An `MCP-Protocol-Version` that differs from `_meta` gets status 400 and error -32020.", COMPARE)
        .needs("a request whose header and `_meta` name different versions")
        .check(|view, found| {
            let is_about_version = |it: &Excuse| matches!(it, Excuse::VersionHeaderWrong | Excuse::MetaVersionUnknown);
            let calls = settled(view).filter(|call| call.has(Excuse::VersionHeaderWrong));
            // One of two different versions is unsupported as well.
            let (second_fault, rest): (Vec<_>, Vec<_>) = calls
                .filter(|call| call.excuses().iter().all(is_about_version))
                .partition(|call| call.code() == Some(Code::UNSUPPORTED_VERSION));
            second_fault.iter().for_each(|_| found.skip("the server refused one of the two versions first"));
            refused(view, rest.into_iter(), "another version in its header", found);
        })
        .trips(&["> 1 tools/list | MCP-Protocol-Version: 2025-11-25 ; < 1 {}"])
        .passes(&["> 1 tools/list | MCP-Protocol-Version: 2025-11-25 ; < 1 error -32020 | 400"]),
    header_rule("http/version-header-missing", VERSION)
        .says("Unless it serves older clients, a server refuses a request with no `MCP-Protocol-Version`.", DEMAND)
        .needs("a request without the header, to a server with no handshake")
        .follows(&["http/version-header-mismatch"])
        .check(|view, found| {
            let is_bound = |call: &Msg<'_>| call.conversation().server().is_stateless_only() || call.code() == Some(Code::HEADER_MISMATCH);
            refused(view, only(view, Excuse::VersionHeaderMissing).filter(is_bound), "no version header", found);
        })
        .trips(&["> 1 tools/list | -MCP-Protocol-Version ; < 1 {} ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"])
        .passes(&["> 1 a | -MCP-Protocol-Version ; < 1 error -32020 | 400 ; > 2 a | -MCP-Protocol-Version ; < 2 {} ; @ 2025-03-26"]),
    header_rule("http/method-header-missing", VALIDATION)
        .says("A request with no `Mcp-Method` gets status 400 and error -32020.", DEMAND)
        .needs("a request without the header")
        .follows(&["http/method-header-mismatch"])
        .check(|view, found| refused(view, only(view, Excuse::MethodHeaderMissing), "no `Mcp-Method`", found))
        .trips(&["> 1 tools/list | -Mcp-Method ; < 1 {}", "> 1 server/discover | -Mcp-Method ; < 1 error -32600 | 400"])
        .passes(&["> 1 tools/list | -Mcp-Method ; < 1 error -32020 | 400"]),
    header_rule("http/method-header-mismatch", VALIDATION)
        .says("An `Mcp-Method` that differs from the body, even in case, gets status 400 and error -32020.", COMPARE)
        .needs("a request with the wrong header")
        .check(|view, found| refused(view, only(view, Excuse::MethodHeaderWrong), "a wrong `Mcp-Method`", found))
        .trips(&["> 1 tools/list | Mcp-Method: TOOLS/LIST ; < 1 {}", "> 1 tools/list | Mcp-Method: a ; < 1 error -32020"])
        .passes(&["> 1 tools/list | Mcp-Method: a ; < 1 error -32020 | 400"]),
    header_rule("http/name-header-missing", VALIDATION)
        .says("A call, read or get with no `Mcp-Name` gets status 400 and error -32020.", DEMAND)
        .needs("such a request without the header")
        .follows(&["http/name-header-mismatch"])
        .check(|view, found| refused(view, only(view, Excuse::NameHeaderMissing), "no `Mcp-Name`", found))
        .trips(&["> 1 prompts/get {name:'p'} | -Mcp-Name ; < 1 {}"])
        .passes(&["> 1 prompts/get {name:'p'} | -Mcp-Name ; < 1 error -32020 | 400
             > 2 prompts/get {name:'unknown'} | -Mcp-Name ; < 2 error -32602"]),
    header_rule("http/name-header-mismatch", VALIDATION)
        .says("An `Mcp-Name` that differs from the name or URI in the body gets status 400 and error -32020.", COMPARE)
        .needs("such a request with the wrong header")
        .check(|view, found| refused(view, only(view, Excuse::NameHeaderWrong), "a wrong `Mcp-Name`", found))
        .trips(&["> 1 resources/read {uri:'a:b'} | Mcp-Name: a:c ; < 1 {}"])
        .passes(&["> 1 resources/read {uri:'a:b'} | Mcp-Name: a:c ; < 1 error -32020 | 400"]),
    header_rule("http/name-header-base64", ENCODING)
        .says("An `Mcp-Name` in base64 that decodes to the body's value is no mismatch.", DECODE)
        .needs("an `Mcp-Name` in base64")
        .check(|view, found| taken(view, "an `Mcp-Name` in base64", found, |_, name, value| name == NAME && is_wrapped(value)))
        .trips(&["> 1 prompts/get {name:'é'} ; < 1 error -32020 | 400"])
        .passes(&["> 1 prompts/get {name:'é'} ; < 1 error -32602"]),
    header_rule("http/header-invalid-characters", VALIDATION)
        .says(
            "An `Mcp-Name` or `Mcp-Param-*` with bytes outside visible ASCII gets status 400 and error -32020.",
            "Check the characters of the header before comparing it.",
        )
        .needs("such a header")
        .follows(&["http/name-header-mismatch", "http/param-header-mismatch"])
        .check(|view, found| {
            for call in only(view, Excuse::HeaderBytes) {
                match call.status() {
                    Some(400) if call.response().is_none() => found.pass(),
                    _ => refused(view, std::iter::once(call), "raw bytes in a header", found),
                }
            }
        })
        .trips(&["> 1 prompts/get {name:'é'} | Mcp-Name: é ; < 1 {}"])
        .passes(&["> 1 prompts/get {name:'é'} | Mcp-Name: é ; < | 400"]),
    header_rule("http/header-names-any-case", "basic/transports/streamable-http#case-sensitivity")
        .says("The names of headers are recognised in any case.", "Look headers up without regard to case.")
        .needs("one request with its headers' names in two spellings")
        .check(any_case)
        .trips(&["> 1 server/discover | MCP-METHOD: server/discover ; < 1 error -32020 | 400"])
        .passes(&["> 1 server/discover | MCP-METHOD: server/discover ; < 1 {}"]),
    header_rule("http/param-header-mismatch", CUSTOM)
        .says("An `Mcp-Param-*` that differs from its argument gets status 400 and error -32020.", COMPARE)
        .needs("a call with the wrong header")
        .check(|view, found| {
            // Nothing says what a header means whose argument is absent.
            let has_all = |call: &Msg<'_>| call.mirrored_params().iter().all(|it| {
                it.text(&call.params()["arguments"]).is_some() || call.exchange().is_none_or(|sent| sent.header(&it.header()).is_none())
            });
            refused(view, only(view, Excuse::ParamHeaderWrong).filter(has_all), "a wrong `Mcp-Param-*`", found);
        })
        .trips(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} | Mcp-Param-N: 8 ; < 1 {}")])
        .passes(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} | Mcp-Param-N: 8 ; < 1 error -32020 | 400")]),
    header_rule("http/param-header-missing", CUSTOM)
        .says("A mirrored argument with no `Mcp-Param-*` gets status 400 and error -32020.", DEMAND)
        .needs("a call without the header")
        .follows(&["http/param-header-mismatch"])
        .check(|view, found| refused(view, only(view, Excuse::ParamHeaderMissing), "no `Mcp-Param-*`", found))
        .trips(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} ; < 1 {}")])
        .passes(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} ; < 1 error -32020 | 400")]),
    header_rule("http/param-header-not-expected", CUSTOM)
        .says("No `Mcp-Param-*` is owed for an argument that is null or absent.", "Demand the header only for a value.")
        .needs("a call that leaves a mirrored argument out")
        .check(|view, found| {
            for call in settled(view).filter(|call| call.is_fair() && call.method == method::TOOLS_CALL) {
                if call.mirrored_params().iter().any(|param| param.text(&call.params()["arguments"]).is_none()) {
                    let problem = || "a call with no value for a mirrored argument got error -32020";
                    found.require(call.code() != Some(Code::HEADER_MISMATCH), call, problem);
                }
            }
        })
        .trips(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:null}} ; < 1 error -32020 | 400")])
        .passes(&[with_tool!("> 1 tools/call {name:'t'} ; < 1 error -32602")]),
    header_rule("http/param-header-base64", ENCODING)
        .says("An `Mcp-Param-*` in base64 that decodes to its argument is no mismatch.", DECODE)
        .needs("an `Mcp-Param-*` in base64")
        .check(|view, found| {
            taken(view, "an `Mcp-Param-*` in base64", found, |_, name, value| name.starts_with(PARAM_PREFIX) && is_wrapped(value));
        })
        .trips(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} | Mcp-Param-N: =?base64?Nw==?= ; < 1 error -32020 | 400")])
        .passes(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} | Mcp-Param-N: =?base64?Nw==?= ; < 1 {}")]),
    Rule::should("http/param-header-numeric", VALIDATION)
        .since(V2026_07_28)
        .over(Http)
        .says("An integer argument and its header are compared as numbers.", "Parse the header, so that 7.0 matches 7.")
        .needs("an integer that is written differently in its header")
        .check(|view, found| {
            taken(view, "another spelling of an integer", found, |call, name, value| {
                let text = call.mirrored_params().into_iter().find(|it| it.header() == name).and_then(|it| it.text(&call.params()["arguments"]));
                text.is_some_and(|text| text != value && !is_wrapped(value))
            });
        })
        .trips(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} | Mcp-Param-N: 7.0 ; < 1 error -32020 | 400")])
        .passes(&[with_tool!("> 1 tools/call {name:'t',arguments:{n:7}} | Mcp-Param-N: 7.0 ; < 1 {}")]),
];

fn only(view: View<'_>, excuse: Excuse) -> impl Iterator<Item = Msg<'_>> {
    super::with_only(view, excuse).filter(|call| call.status().is_some())
}

/// Another error is blamed only if the request is served when its headers are right.
fn refused<'a>(view: View<'a>, calls: impl Iterator<Item = Msg<'a>>, what: &str, found: &mut Findings) {
    let served = std::cell::LazyCell::new(|| Served::of(view));
    for call in calls {
        let is_mismatch = call.code() == Some(Code::HEADER_MISMATCH);
        // A gateway in front of the server owes the status only.
        let is_gateway = call.response().is_none() && call.exchange().is_some_and(|it| !is_loopback_url(it.url()));
        if call.status() == Some(400) && (is_mismatch || is_gateway) {
            found.pass();
        } else if is_mismatch || call.result().is_some() || served.has_twin_of(call) {
            found.fault(call, format!("{} with {what} got {}", call.name(), call.got()));
        } else {
            found.skip("the request was refused for another reason, which it also is with the right headers");
        }
    }
}

/// Fair requests with a header that `has` picks, by its name in lower case and its value.
fn taken(view: View<'_>, what: &str, found: &mut Findings, has: fn(Msg<'_>, &str, &str) -> bool) {
    for call in settled(view).filter(|call| call.is_fair()) {
        if header_list(call).iter().any(|(name, value)| has(call, &name.to_ascii_lowercase(), value)) {
            let problem = || format!("{} with {what} got {}", call.name(), call.got());
            found.require(call.code() != Some(Code::HEADER_MISMATCH), call, problem);
        }
    }
}

fn header_list(call: Msg<'_>) -> &[(String, String)] {
    call.exchange().and_then(|exchange| exchange.request().http.as_ref()).map_or(&[], |head| &head.headers.0)
}

fn is_wrapped(value: &str) -> bool {
    value.starts_with("=?base64?") && value.ends_with("?=")
}

fn any_case(view: View<'_>, found: &mut Findings) {
    fn spelling(call: Msg<'_>) -> Option<&str> {
        header_list(call).iter().map(|(name, _)| name.as_str()).find(|name| name.eq_ignore_ascii_case("mcp-method"))
    }

    let calls = || settled(view).filter(|call| call.is_fair() && super::is_steady(*call));
    let served = Served::among(calls());
    let good: std::collections::HashSet<_> =
        calls().filter(|call| call.result().is_some()).filter_map(spelling).collect();
    for (call, name) in calls().filter_map(|call| Some((call, spelling(call)?))) {
        if !good.contains(name) && served.has_twin_of(call) {
            found.fault(call, format!("{} with its header spelled `{name}` got {}", call.name(), call.got()));
        } else if good.len() > 1 {
            found.pass();
        }
    }
}
