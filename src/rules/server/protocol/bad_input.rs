//! What a server answers when it cannot serve a request.

use super::calls::{answered, follow_up, is_unknown_method};
use crate::rules::prelude::*;

pub const RULES: &[Rule] = &[
    Rule::must("jsonrpc/unknown-method-error", SERVER, "basic/index#messages")
        .says("A request for a method that does not exist gets an error.", "Answer it with -32601 and carry on.")
        .needs("a request for a method that cannot exist")
        .yields_to(&["jsonrpc/id-accepted"])
        .check(unknown_method_error)
        .trips(&[
            "> 1 x | probe unknown-method ; < 1 {}",
            "> 1 x | probe unknown-method ; > timeout 1",
            "> 1 x | probe unknown-method ; < exit 1",
            "@ http ; > 1 x | probe unknown-method ; < | 500",
        ])
        .passes(&[
            "> 1 x | probe unknown-method ; < 1 error 5",
            "> 1 x ; < 1 error -32601 ; > 2 com.example/y ; < 2 {}",
        ]),
    Rule::should("jsonrpc/unknown-method-code", SERVER, "schema#methodnotfounderror")
        .says("The error for a method that does not exist has code -32601.", "Use that code for unknown methods.")
        .needs("an error for a method that cannot exist")
        .yields_to(&["http/unknown-method-404", "jsonrpc/id-accepted", "jsonrpc/unknown-method-error"])
        .check(unknown_method_code)
        .trips(&["> 1 x | probe unknown-method ; < 1 error -32602"])
        .passes(&["> 1 x | probe unknown-method ; < 1 error -32601"]),
    Rule::should("jsonrpc/parse-error", SERVER, "schema#parseerror")
        .says(
            "Input that is not JSON gets error -32700 or, over HTTP, a 4xx status.",
            "Catch the parser's failure, answer with a null id, and go on reading.",
        )
        .needs("input that is not JSON")
        .check(parse_error)
        .trips(&[
            "> raw junk ; > 1 a ; < 1 {} ; > timeout",
            "> raw junk ; > 1 a ; < exit 1",
            "> raw junk ; < null error -32603",
            "@ http ; > raw junk ; < | 500",
        ])
        .passes(&["> raw junk ; > 1 a ; < 1 {} ; < null error -32700", "@ http ; > raw junk ; < raw Bad | 400"]),
    Rule::should("jsonrpc/invalid-request", SERVER, "schema#invalidrequesterror")
        .says(
            "JSON that is not a request gets error -32600 or, over HTTP, a 4xx status.",
            "Check `jsonrpc` and `method` before dispatching, and answer when they are wrong.",
        )
        .needs("JSON that is not a valid request")
        .check(invalid_request)
        .trips(&["> {jsonrpc:'1.0',id:1,method:'a'} ; < 1 {}", "> {jsonrpc:'2.0',id:1,method:7} ; > timeout 1"])
        .passes(&["> {jsonrpc:'2.0',id:1,method:7} ; < null error -32600"]),
    Rule::should("jsonrpc/invalid-params", SERVER, "schema#invalidparamserror")
        .says(
            "A request whose required params are missing or mistyped gets error -32602.",
            "Validate params before using them, and report a failure with that code.",
        )
        .needs("a request with bad params")
        .yields_to(&[
            "tools/malformed-call-error",
            "completion/missing-argument",
            "logging/set-level-invalid",
            "pagination/invalid-cursor",
        ])
        .check(invalid_params)
        .trips(&["> 1 resources/read {uri:5} ; < 1 error -32603"])
        .passes(&["> 1 prompts/get {} ; < 1 error -32602"]),
];

fn unknown_method_error(view: View<'_>, found: &mut Findings) {
    for call in unknown(view) {
        let is_error = call.error().is_some() || matches!(call.status(), Some(400..500));
        found.require_reply(is_error, call, call);
    }
}

fn unknown_method_code(view: View<'_>, found: &mut Findings) {
    for call in unknown(view).filter(|call| call.result().is_none() && !call.ending.is_silence()) {
        found.require_reply(call.has_code(Code::METHOD_NOT_FOUND), call, call);
    }
}

fn parse_error(view: View<'_>, found: &mut Findings) {
    for input in view.inputs(Client).filter(|input| input.kind.is_none()) {
        if input.flaw() == Some(Flaw::NotJson) && !input.text().trim().is_empty() {
            require_refusal(input, Code::PARSE_ERROR, "input that is not JSON", found);
        }
    }
}

fn invalid_request(view: View<'_>, found: &mut Findings) {
    for input in view.requests(Client).filter(|input| !input.in_batch && input.id().is_some()) {
        let what = match (&input.json["jsonrpc"], &input.json["method"]) {
            (version, _) if version != "2.0" => format!("a request with {} as its `jsonrpc`", show(version)),
            (_, Value::String(_)) => continue,
            (_, method) => format!("a request with {} as its method", show(method)),
        };
        require_refusal(input, Code::INVALID_REQUEST, &what, found);
    }
}

fn invalid_params(view: View<'_>, found: &mut Findings) {
    // A server need not look at what is optional.
    let is_required = |path: &str| matches!(path, "name" | "uri" | "level" | "ref" | "argument");
    for call in answered(view).filter(|call| !call.has_code(Code::METHOD_NOT_FOUND)) {
        let mut faults = view.param_faults(call).into_iter();
        let Some(fault) = faults.find(|fault| fault.part == Part::Own && is_required(&fault.path)) else { continue };
        let is_about_header = call.has_code(Code::HEADER_MISMATCH) && call.exchange().is_some();
        let is_refused = call.has_code(Code::INVALID_PARAMS) || is_about_header;
        found.require_reply(is_refused, call, format_args!("{call} without a valid `{}`", fault.path));
    }
}

/// Requests for methods that surely do not exist, by our word or by the server's.
fn unknown(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    view.servable_calls().filter(|call| is_unknown_method(*call) || call.has_code(Code::METHOD_NOT_FOUND))
}

fn require_refusal(input: Msg<'_>, code: Code, what: &str, found: &mut Findings) {
    let hung = follow_up(input).filter(|next| {
        matches!(next.ending, Ending::TimedOut(_) | Ending::Exited(_)) && input.record.probe == next.record.probe
    });
    match (input.ending, hung) {
        _ if input.is_guess || input.has_unreadable_code() || input.obstacles() != [Obstacle::Malformed] => {}
        (Ending::Exited(_), _) => found.fault((input, hung), format!("{what} got {}", input.got())),
        (_, Some(next)) => found.fault((input, next), format!("after {what}, the next request got {}", next.got())),
        _ if input.has_code(code) || matches!(input.status(), Some(400..500)) => found.pass(),
        (Ending::Unknown, _) => {}
        (Ending::TimedOut(_), None) if input.exchange().is_none() => found.fault(input, format!("{what} was ignored")),
        _ => found.fault(input, format!("{what} got {}", input.got())),
    }
}
