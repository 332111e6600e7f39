//! The headers in which a stateless client mirrors its request.

use super::timeline::sent_after;
use crate::mcp::headers::{NAME, PARAM_PREFIX, ParamHeader};
use crate::rules::prelude::*;
use crate::rules::view::Obstacle::*;

const LARGEST_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;
const VERSION_HEADER: &str = "basic/transports/streamable-http#protocol-version-header";
const STANDARD_REQUEST_HEADERS: &str = "basic/transports/streamable-http#standard-request-headers";
const SCHEMA_EXTENSION: &str = "basic/transports/streamable-http#schema-extension";
const CLIENT_BEHAVIOR: &str = "basic/transports/streamable-http#client-behavior";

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
    Rule::must("http/client-version-header-matches", STATELESS_HTTP_CLIENT, VERSION_HEADER)
        .says("MCP-Protocol-Version equals the version in the request's `_meta`.", "Set both from one value.")
        .check(version_header_matches)
        .trips(&["> 1 tools/list | -MCP-Protocol-Version", "> 1 tools/list | MCP-Protocol-Version: 2025-11-25"])
        .passes(&["> 1 tools/list"]),
    Rule::must("http/client-method-header", STATELESS_HTTP_CLIENT, STANDARD_REQUEST_HEADERS)
        .says("Mcp-Method equals the request's method.", "Add the header to every request.")
        .check(method_header)
        .trips(&["> 1 tools/list | -Mcp-Method", "> 1 tools/list | Mcp-Method: Tools/List"])
        .passes(&["> 1 tools/list"]),
    Rule::must("http/client-name-header", STATELESS_HTTP_CLIENT, STANDARD_REQUEST_HEADERS)
        .says("Mcp-Name holds the tool's or prompt's name, or the resource's URI.", "Add it to tools/call, prompts/get and resources/read.")
        .needs("a request that names a tool, prompt or resource")
        .yields_to(&["http/client-header-encoding"])
        .check(name_header)
        .trips(&["> 1 resources/read {uri:'a:b'} | -Mcp-Name", "> 1 tools/call {name:'a'} | Mcp-Name: b"])
        .passes(&["> 1 prompts/get {name:'ñ'}"]),
    Rule::must("http/client-param-headers", STATELESS_HTTP_CLIENT, CLIENT_BEHAVIOR)
        .says("Each x-mcp-header argument that has a value is copied into its Mcp-Param header.", "Read the annotations of the tool's inputSchema.")
        .needs("a call of a listed tool that has x-mcp-header")
        .yields_to(&["http/client-header-encoding"])
        .check(param_headers)
        .trips(&[
            listed!("integer", "> 2 tools/call {name:'t',arguments:{a:1}}"),
            listed!("string", "> 2 tools/call {name:'t',arguments:{a:null}} | Mcp-Param-A: null"),
        ])
        .passes(&[listed!("boolean", "> 2 tools/call {name:'t',arguments:{a:true}} | Mcp-Param-A: true ; > 3 tools/call {name:'t'}")]),
    Rule::must("http/client-header-encoding", STATELESS_HTTP_CLIENT, "basic/transports/streamable-http#value-encoding")
        .says("A value that is not plain ASCII, has outer spaces or looks encoded is sent as =?base64?…?=.", "Encode the value's UTF-8.")
        .needs("a name or argument that needs encoding")
        .check(header_encoding)
        .trips(&["> 1 tools/call {name:'ñ'} | Mcp-Name: ñ", listed!("string", "> 2 tools/call {name:'t',arguments:{a:'b '}} | Mcp-Param-A: b")])
        .passes(&["> 1 tools/call {name:'=?base64?a?='}"]),
    Rule::must("http/client-header-integer-range", STATELESS_HTTP_CLIENT, SCHEMA_EXTENSION)
        .says("An integer in an Mcp-Param header is at most 2^53-1 in size.", "Refuse the call, or have the server take a string.")
        .needs("an integer in an Mcp-Param header")
        .check(header_integer_range)
        .trips(&[listed!("integer", "> 2 tools/call {name:'t',arguments:{a:9007199254740992}} | Mcp-Param-A: 9007199254740992")])
        .passes(&[listed!("integer", "> 2 tools/call {name:'t',arguments:{a:-9007199254740991}} | Mcp-Param-A: -9007199254740991")]),
    Rule::must("http/client-drops-invalid-tool", STATELESS_HTTP_CLIENT, SCHEMA_EXTENSION)
        .says("A tool with an invalid x-mcp-header is not called.", "Leave it out of the list, with a warning.")
        .needs("a call after a listing with an invalid x-mcp-header")
        .check(drops_invalid_tool)
        .trips(&[listed!("number", "> 2 tools/call {name:'t'}")])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'good'},{name:'bad',inputSchema:{'x-mcp-header':'A'}}]} ; > 2 tools/call {name:'good'}"]),
    Rule::should("http/client-relists-on-mismatch", STATELESS_HTTP_CLIENT, CLIENT_BEHAVIOR)
        .says("After error -32020 about an Mcp-Param header, tools are listed again before the call is repeated.", "Fetch tools/list, then retry.")
        .needs("a call that was repeated after error -32020")
        .across_requests()
        .check(relists_on_mismatch)
        .trips(&[listed!("string", "> 2 tools/call {name:'t',arguments:{a:'b'}} ; < 2 error -32020 | 400 ; > 3 tools/call {name:'t'}")])
        .passes(&["> 1 tools/call {name:'t'} ; < 1 error {code:-32020,message:'Mcp-Param-A is missing'} | 400 ; > 2 tools/list"]),
];

fn version_header_matches(view: View<'_>, found: &mut Findings) {
    for request in view.every_revision().requests(Client).filter(|request| request.exchange().is_some()) {
        let Some(version) = request.meta(meta::PROTOCOL_VERSION).as_str() else { continue };
        let problem = match request.header(headers::PROTOCOL_VERSION) {
            None => Some(format!("{request} lacks the header")),
            Some(sent) => (sent.trim() != version).then(|| format!("the header says {sent}, and `_meta` {version}")),
        };
        found.report(request, problem);
    }
}

fn method_header(view: View<'_>, found: &mut Findings) {
    for request in view.requests(Client) {
        require_header(found, request, "Mcp-Method", MethodHeaderMissing, MethodHeaderWrong);
    }
}

fn name_header(view: View<'_>, found: &mut Findings) {
    for request in view.requests(Client).filter(|request| method::subject_member(request.method).is_some()) {
        require_header(found, request, "Mcp-Name", NameHeaderMissing, NameHeaderWrong);
    }
}

fn param_headers(view: View<'_>, found: &mut Findings) {
    for (call, tool) in listed_calls(view) {
        if !ParamHeader::find(&tool["inputSchema"]).0.is_empty() && !call.mirrored_params().is_empty() {
            require_header(found, call, "an Mcp-Param header", ParamHeaderMissing, ParamHeaderWrong);
        }
    }
}

fn header_encoding(view: View<'_>, found: &mut Findings) {
    for request in view.requests(Client) {
        let name = method::name_header_member(request.method).and_then(|member| request.params()[member].as_str());
        let mut mirrored = vec![(NAME.to_owned(), name.map(str::to_owned))];
        for param in request.mirrored_params() {
            mirrored.push((param.header(), param.text(&request.params()["arguments"])));
        }
        for (header, value) in mirrored {
            let (Some(value), Some(sent)) = (value, request.header(&header)) else { continue };
            // A tab inside a value may travel as it is.
            let without_tabs = value.replace('\t', " ");
            if headers::encode(&without_tabs) != without_tabs && !sent.contains(REDACTED) {
                found.require(sent == headers::encode_base64(&value), request, || format!("{header} is `{sent}`"));
            }
        }
    }
}

fn header_integer_range(view: View<'_>, found: &mut Findings) {
    for call in view.requests(Client) {
        for param in call.mirrored_params() {
            let number = param.path.iter().fold(&call.params()["arguments"], |value, step| &value[step]).as_f64();
            if let (Some(number), Some(sent)) = (number, call.header(&param.header())) {
                found.require(number.abs() <= LARGEST_SAFE_INTEGER, call, || format!("{} is {sent}", param.header()));
            }
        }
    }
}

fn drops_invalid_tool(view: View<'_>, found: &mut Findings) {
    let fault_of = |tool: &Value| ParamHeader::find(&tool["inputSchema"]).1.into_iter().next();
    let mut listed = view.results(method::TOOLS_LIST).flat_map(|(_, page)| List::TOOLS.entries(page));
    if listed.any(|tool| fault_of(tool).is_some()) {
        for (call, tool) in listed_calls(view) {
            let name = show(&tool["name"]);
            found.report(call, fault_of(tool).map(|fault| format!("{name} was called, though {fault}")));
        }
    }
}

fn relists_on_mismatch(view: View<'_>, found: &mut Findings) {
    for call in view.requests_for(Client, method::TOOLS_CALL).filter(|call| call.has_code(Code::HEADER_MISMATCH)) {
        let has_bad_param = call.has(ParamHeaderMissing) || call.has(ParamHeaderWrong);
        let is_about_params = has_bad_param || call.error_mentions(&[PARAM_PREFIX]);
        let Some(refusal) = call.response().filter(|_| is_about_params) else { continue };
        let is_repeat = |next: &Msg| next.method == call.method && next.params()["name"] == call.params()["name"];
        let mut later = sent_after(call.conversation(), refusal.at);
        if let Some(next) = later.find(|next| next.method == method::TOOLS_LIST || is_repeat(next)) {
            found.require(!is_repeat(&next), (call, next), || "the call was repeated without listing the tools");
        }
    }
}

pub fn require_header(found: &mut Findings, request: Msg<'_>, header: &str, missing: Obstacle, wrong: Obstacle) {
    // The headers of a request of the other era, or of a malformed one, are not compared.
    if !request.has(WrongEra) && !request.has(Malformed) {
        let problem = if request.has(missing) { "is missing from" } else { "disagrees with" };
        let is_right = !request.has(missing) && !request.has(wrong);
        found.require(is_right, request, || format!("{header} {problem} {request}"));
    }
}

/// Each call, with the definition that this client had last been given.
fn listed_calls(view: View<'_>) -> Vec<(Msg<'_>, &Value)> {
    let pages = view.responses(Server).filter(|response| response.method == method::TOOLS_LIST);
    let (mut known, mut calls) = (HashMap::new(), Vec::new());
    for message in in_order(pages, view.requests_for(Client, method::TOOLS_CALL)) {
        let conversation = message.conversation().number;
        if message.from == Server {
            let tools = List::TOOLS.entries(message.result().unwrap_or(&Value::Null));
            known.extend(tools.iter().map(|tool| ((conversation, &tool["name"]), tool)));
        } else if let Some(tool) = known.get(&(conversation, &message.params()["name"])) {
            calls.push((message, *tool));
        }
    }
    calls
}
