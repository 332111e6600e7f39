//! The headers in which a stateless client mirrors its request.

use std::collections::HashMap;

use super::sent_after;
use crate::mcp::headers::{self, NAME, PARAM_PREFIX, ParamHeader};
use crate::mcp::meta;
use crate::rules::features::outcome::says_any;
use crate::rules::prelude::*;

const LARGEST_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// An example in which the server has listed a tool `t`, whose argument `a` goes in Mcp-Param-A.
macro_rules! listed {
    ($kind:literal, $steps:literal) => {
        concat!(
            "> 1 tools/list ; < 1 {tools:[{name:'t',inputSchema:{properties:{a:{type:'",
            $kind,
            "','x-mcp-header':'A'}}}}]} ; ",
            $steps
        )
    };
}

pub const RULES: &[Rule] = &[
    Rule::must("http/client-version-header-matches", "basic/transports/streamable-http#protocol-version-header")
        .client()
        .since(V2026_07_28)
        .over(Http)
        .says("MCP-Protocol-Version equals the version in the request's `_meta`.", "Set both from one value.")
        .check(|view, found| {
            for request in view.every_revision().requests(Client) {
                let Some((exchange, version)) = request.exchange().zip(request.meta(meta::PROTOCOL_VERSION).as_str()) else { continue };
                found.report(request, match exchange.header(headers::PROTOCOL_VERSION) {
                    None => Some(format!("{} lacks the header", request.name())),
                    Some(sent) => (sent.trim() != version).then(|| format!("the header says {sent}, and `_meta` {version}")),
                });
            }
        })
        .trips(&["> 1 tools/list | -MCP-Protocol-Version", "> 1 tools/list | MCP-Protocol-Version: 2025-11-25"])
        .passes(&["> 1 tools/list"]),
    Rule::must("http/client-method-header", "basic/transports/streamable-http#standard-request-headers")
        .client()
        .since(V2026_07_28)
        .over(Http)
        .says("Mcp-Method equals the request's method.", "Add the header to every request.")
        .check(|view, found| require_header(view.requests(Client), found, "Mcp-Method", Excuse::MethodHeaderMissing, Excuse::MethodHeaderWrong))
        .trips(&["> 1 tools/list | -Mcp-Method", "> 1 tools/list | Mcp-Method: Tools/List"])
        .passes(&["> 1 tools/list"]),
    Rule::must("http/client-name-header", "basic/transports/streamable-http#standard-request-headers")
        .client()
        .since(V2026_07_28)
        .over(Http)
        .says("Mcp-Name holds the tool's or prompt's name, or the resource's URI.", "Add it to tools/call, prompts/get and resources/read.")
        .needs("a request that names a tool, prompt or resource")
        .yields_to(&["http/client-header-encoding"])
        .check(|view, found| {
            let named = view.requests(Client).filter(|request| method::subject_member(request.method).is_some());
            require_header(named, found, "Mcp-Name", Excuse::NameHeaderMissing, Excuse::NameHeaderWrong);
        })
        .trips(&["> 1 resources/read {uri:'a:b'} | -Mcp-Name", "> 1 tools/call {name:'a'} | Mcp-Name: b"])
        .passes(&["> 1 prompts/get {name:'ñ'}"]),
    Rule::must("http/client-param-headers", "basic/transports/streamable-http#client-behavior")
        .client()
        .since(V2026_07_28)
        .over(Http)
        .says("Each x-mcp-header argument that has a value is copied into its Mcp-Param header.", "Read the annotations of the tool's inputSchema.")
        .needs("a call of a listed tool that has x-mcp-header")
        .yields_to(&["http/client-header-encoding"])
        .check(|view, found| {
            let calls = listed_calls(view).into_iter().filter(|(_, tool)| !ParamHeader::find(&tool["inputSchema"]).0.is_empty());
            let calls = calls.map(|(call, _)| call).filter(|call| !call.mirrored_params().is_empty());
            require_header(calls, found, "an Mcp-Param header", Excuse::ParamHeaderMissing, Excuse::ParamHeaderWrong);
        })
        .trips(&[
            listed!("integer", "> 2 tools/call {name:'t',arguments:{a:1}}"),
            listed!("string", "> 2 tools/call {name:'t',arguments:{a:null}} | Mcp-Param-A: null"),
        ])
        .passes(&[listed!("boolean", "> 2 tools/call {name:'t',arguments:{a:true}} | Mcp-Param-A: true ; > 3 tools/call {name:'t'}")]),
    Rule::must("http/client-header-encoding", "basic/transports/streamable-http#value-encoding")
        .client()
        .since(V2026_07_28)
        .over(Http)
        .says("A value that is not plain ASCII, has outer spaces or looks encoded is sent as =?base64?…?=.", "Encode the value's UTF-8.")
        .needs("a name or argument that needs encoding")
        .check(|view, found| {
            for request in view.requests(Client) {
                let name = method::subject_member(request.method).and_then(|member| request.params()[member].as_str());
                let arguments = &request.params()["arguments"];
                let params = request.mirrored_params().into_iter().filter_map(|param| Some((param.header(), param.text(arguments)?)));
                for (header, value) in name.map(|name| (NAME.to_owned(), name.to_owned())).into_iter().chain(params) {
                    // A tab inside a value may travel as it is.
                    let needs_encoding = headers::encode(&value.replace('\t', " ")) != value.replace('\t', " ");
                    let Some(sent) = request.exchange().and_then(|exchange| exchange.header(&header)) else { continue };
                    if needs_encoding && !sent.contains(crate::transcript::REDACTED) {
                        found.require(sent == headers::encode_base64(&value), request, || format!("{header} is `{sent}`"));
                    }
                }
            }
        })
        .trips(&["> 1 tools/call {name:'ñ'} | Mcp-Name: ñ", listed!("string", "> 2 tools/call {name:'t',arguments:{a:'b '}} | Mcp-Param-A: b")])
        .passes(&["> 1 tools/call {name:'=?base64?a?='}"]),
    Rule::must("http/client-header-integer-range", "basic/transports/streamable-http#schema-extension")
        .client()
        .since(V2026_07_28)
        .over(Http)
        .says("An integer in an Mcp-Param header is at most 2^53-1 in size.", "Refuse the call, or have the server take a string.")
        .needs("an integer in an Mcp-Param header")
        .check(|view, found| {
            for call in view.requests(Client) {
                for param in call.mirrored_params() {
                    let number = param.path.iter().fold(&call.params()["arguments"], |value, step| &value[step]).as_f64();
                    if let Some((number, sent)) = number.zip(call.exchange().and_then(|exchange| exchange.header(&param.header()))) {
                        found.require(number.abs() <= LARGEST_SAFE_INTEGER, call, || format!("{} is {sent}", param.header()));
                    }
                }
            }
        })
        .trips(&[listed!("integer", "> 2 tools/call {name:'t',arguments:{a:9007199254740992}} | Mcp-Param-A: 9007199254740992")])
        .passes(&[listed!("integer", "> 2 tools/call {name:'t',arguments:{a:-9007199254740991}} | Mcp-Param-A: -9007199254740991")]),
    Rule::must("http/client-drops-invalid-tool", "basic/transports/streamable-http#schema-extension")
        .client()
        .since(V2026_07_28)
        .over(Http)
        .says("A tool with an invalid x-mcp-header is not called.", "Leave it out of the list, with a warning.")
        .needs("a call after a listing with an invalid x-mcp-header")
        .check(|view, found| {
            let fault_of = |tool: &Value| ParamHeader::find(&tool["inputSchema"]).1.into_iter().next();
            if view.results(method::TOOLS_LIST).flat_map(|(_, page)| List::TOOLS.entries(page)).any(|tool| fault_of(tool).is_some()) {
                for (call, tool) in listed_calls(view) {
                    found.report(call, fault_of(tool).map(|fault| format!("{} was called, though {fault}", show(&tool["name"]))));
                }
            }
        })
        .trips(&[listed!("number", "> 2 tools/call {name:'t'}")])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'good'},{name:'bad',inputSchema:{'x-mcp-header':'A'}}]} ; > 2 tools/call {name:'good'}"]),
    Rule::should("http/client-relists-on-mismatch", "basic/transports/streamable-http#client-behavior")
        .client()
        .since(V2026_07_28)
        .over(Http)
        .says("After error -32020 about an Mcp-Param header, tools are listed again before the call is repeated.", "Fetch tools/list, then retry.")
        .needs("a call that was repeated after error -32020")
        .check(|view, found| {
            for call in view.requests(Client).filter(|call| call.method == method::TOOLS_CALL && call.code() == Some(Code::HEADER_MISMATCH)) {
                let is_about_params = call.has(Excuse::ParamHeaderMissing) || call.has(Excuse::ParamHeaderWrong) || says_any(call, &[PARAM_PREFIX]);
                let Some(refusal) = call.response().filter(|_| is_about_params) else { continue };
                let is_next_step = |next: &Msg| next.method == method::TOOLS_LIST || (next.method == call.method && next.params()["name"] == call.params()["name"]);
                if let Some(next) = sent_after(call.conversation(), refusal.at).find(is_next_step) {
                    found.require(next.method == method::TOOLS_LIST, (call, next), || "the call was repeated without listing the tools");
                }
            }
        })
        .trips(&[listed!("string", "> 2 tools/call {name:'t',arguments:{a:'b'}} ; < 2 error -32020 | 400 ; > 3 tools/call {name:'t'}")])
        .passes(&["> 1 tools/call {name:'t'} ; < 1 error {code:-32020,message:'Mcp-Param-A is missing'} | 400 ; > 2 tools/list"]),
];

fn require_header<'a>(
    requests: impl Iterator<Item = Msg<'a>>,
    found: &mut Findings,
    header: &str,
    missing: Excuse,
    wrong: Excuse,
) {
    // A server of the other era gives no occasion to compare headers.
    for request in requests.filter(|request| !request.has(Excuse::WrongEra) && !request.has(Excuse::Malformed)) {
        let problem = [(missing, "is missing from"), (wrong, "disagrees with")]
            .into_iter()
            .find(|(excuse, _)| request.has(*excuse));
        found.report(request, problem.map(|(_, words)| format!("{header} {words} {}", request.name())));
    }
}

/// Each call, with the definition that this client had last been given.
fn listed_calls(view: View<'_>) -> Vec<(Msg<'_>, &Value)> {
    let mut steps: Vec<_> = view.responses(Server).chain(view.requests(Client)).collect();
    steps.sort_by_key(|message| message.at);
    let (mut known, mut calls) = (HashMap::new(), Vec::new());
    for message in steps {
        let conversation = message.conversation().number;
        match (message.from, message.method, message.result()) {
            (Server, method::TOOLS_LIST, Some(page)) => {
                known.extend(List::TOOLS.entries(page).iter().map(|tool| ((conversation, &tool["name"]), tool)))
            }
            (Client, method::TOOLS_CALL, _) => {
                calls.extend(known.get(&(conversation, &message.params()["name"])).map(|tool| (message, *tool)))
            }
            _ => {}
        }
    }
    calls
}
