//! What a server answers when it cannot serve a request.

use super::{fence, is_unknown_method, settled};
use crate::jsonrpc::Flaw;
use crate::rules::either::flaw;
use crate::rules::prelude::*;
use crate::rules::shape::{self, Part};

pub const RULES: &[Rule] = &[
    Rule::must("jsonrpc/unknown-method-error", "basic/index#messages")
        .says("A request for a method that does not exist gets an error.", "Answer it with -32601 and carry on.")
        .needs("a request for a method that cannot exist")
        .yields_to(&["jsonrpc/id-accepted"])
        .check(|view, found| {
            for call in unknown(view) {
                let is_error = call.error().is_some() || matches!(call.ending, Ending::Refused(_));
                found.require(is_error, call, || format!("{} got {}", call.name(), call.got()));
            }
        })
        .trips(&[
            "> 1 x | probe unknown-method ; < 1 {}",
            "> 1 x | probe unknown-method ; > timeout 1",
            "> 1 x | probe unknown-method ; < exit 1",
        ])
        .passes(&[
            "> 1 x | probe unknown-method ; < 1 error 5",
            "> 1 x ; < 1 error -32601 ; > 2 com.example/y ; < 2 {}",
        ]),
    Rule::should("jsonrpc/unknown-method-code", "schema#methodnotfounderror")
        .says("The error for a method that does not exist has code -32601.", "Use that code for unknown methods.")
        .needs("an error for a method that cannot exist")
        .yields_to(&["http/unknown-method-404", "jsonrpc/id-accepted"])
        .check(|view, found| {
            for call in unknown(view).filter(|call| call.result().is_none() && !call.ending.is_silence()) {
                let problem = || format!("{} got {}", call.name(), call.got());
                found.require(call.code() == Some(Code::METHOD_NOT_FOUND), call, problem);
            }
        })
        .trips(&["> 1 x | probe unknown-method ; < 1 error -32602"])
        .passes(&["> 1 x | probe unknown-method ; < 1 error -32601"]),
    Rule::should("jsonrpc/parse-error", "schema#parseerror")
        .says(
            "Input that is not JSON gets error -32700 or, over HTTP, a 4xx status.",
            "Catch the parser's failure, answer with a null id, and go on reading.",
        )
        .needs("input that is not JSON")
        .check(|view, found| {
            let is_not_json = |it: &Msg<'_>| flaw(*it) == Some(Flaw::NotJson) && !it.text().trim().is_empty();
            for input in view.inputs(Client).filter(|input| input.kind.is_none()).filter(is_not_json) {
                refused(input, Code::PARSE_ERROR, "input that is not JSON", found);
            }
        })
        .trips(&[
            "> raw junk ; > 1 a ; < 1 {} ; > timeout",
            "> raw junk ; > 1 a ; < exit 1",
            "> raw junk ; < null error -32603",
            "@ http ; > raw junk ; < | 500",
        ])
        .passes(&["> raw junk ; > 1 a ; < 1 {} ; < null error -32700", "@ http ; > raw junk ; < raw Bad | 400"]),
    Rule::should("jsonrpc/invalid-request", "schema#invalidrequesterror")
        .says(
            "JSON that is not a request gets error -32600 or, over HTTP, a 4xx status.",
            "Check `jsonrpc` and `method` before dispatching, and answer when they are wrong.",
        )
        .needs("JSON that is not a valid request")
        .check(|view, found| {
            for input in view.requests(Client).filter(|input| !input.in_batch && input.id().is_some()) {
                let what = match (&input.json["jsonrpc"], &input.json["method"]) {
                    (version, _) if version != "2.0" => format!("a request with {} as its `jsonrpc`", show(version)),
                    (_, Value::String(_)) => continue,
                    (_, method) => format!("a request with {} as its method", show(method)),
                };
                refused(input, Code::INVALID_REQUEST, &what, found);
            }
        })
        .trips(&["> {jsonrpc:'1.0',id:1,method:'a'} ; < 1 {}", "> {jsonrpc:'2.0',id:1,method:7} ; > timeout 1"])
        .passes(&["> {jsonrpc:'2.0',id:1,method:7} ; < null error -32600"]),
    Rule::should("jsonrpc/invalid-params", "schema#invalidparamserror")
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
        .check(|view, found| {
            for call in settled(view).filter(|call| call.is_fair() && call.response().is_some()) {
                let faults = shape::params(view.revision, call.method, call.params()).unwrap_or_default();
                // A server need not look at what is optional.
                let is_required = |path: &str| matches!(path, "name" | "uri" | "level" | "ref" | "argument");
                let fault = faults.iter().find(|fault| fault.part == Part::Own && is_required(&fault.path));
                if let Some(fault) = fault.filter(|_| call.code() != Some(Code::METHOD_NOT_FOUND)) {
                    let is_about_header = call.code() == Some(Code::HEADER_MISMATCH) && call.exchange().is_some();
                    found.require(call.code() == Some(Code::INVALID_PARAMS) || is_about_header, call, || {
                        format!("{} without a valid `{}` got {}", call.name(), fault.path, call.got())
                    });
                }
            }
        })
        .trips(&["> 1 resources/read {uri:5} ; < 1 error -32603"])
        .passes(&["> 1 prompts/get {} ; < 1 error -32602"]),
];

/// Requests for methods that surely do not exist, by our word or by the server's.
fn unknown(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    let is_unknown = |call: Msg<'_>| is_unknown_method(call) || call.code() == Some(Code::METHOD_NOT_FOUND);
    settled(view).filter(move |call| call.is_fair() && is_unknown(*call))
}

fn refused(input: Msg<'_>, code: Code, what: &str, found: &mut Findings) {
    let hung = fence(input).filter(|fence| {
        matches!(fence.ending, Ending::TimedOut(_) | Ending::Exited(_)) && input.record.probe == fence.record.probe
    });
    match (input.ending, hung) {
        _ if input.is_guess() || input.has_shapeless_error() || input.excuses() != [Excuse::Malformed] => {}
        (Ending::Exited(_), _) => found.fault((input, hung), format!("{what} got {}", input.got())),
        (_, Some(fence)) => found.fault((input, fence), format!("after {what}, the next request got {}", fence.got())),
        _ if input.code() == Some(code) || matches!(input.status(), Some(400..500)) => found.pass(),
        (Ending::Unknown, _) => {}
        _ => found.fault(input, format!("{what} got {}", input.got())),
    }
}
