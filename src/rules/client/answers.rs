//! A client's answers to elicitation, sampling and roots, in either era.

use std::collections::HashMap;

use super::retries::retries;
use super::sent_after;
use crate::rules::features::asks::input_requests;
use crate::rules::features::outcome::says_any;
use crate::rules::features::shapes::{self, elements};
use crate::rules::prelude::*;
use crate::rules::shape::{self, Part};
use crate::schema::{Compiled, Verdict};

const ELICIT: &str = method::ELICIT;
const SAMPLE: &str = method::SAMPLE;
const ROOTS: &str = method::ROOTS_LIST;

pub const RULES: &[Rule] = &[
    Rule::must("elicitation/client-capability-declared", "client/elicitation#capabilities")
        .client()
        .since(V2025_06_18)
        .says("A client that answers elicitation has declared it.", "Add elicitation to the client's capabilities.")
        .needs("an answer to an elicitation")
        .check(|view, found| require_declared(view, found, ELICIT, "elicitation"))
        .trips(&["@ 2025-11-25 | client {} ; < 1 elicitation/create {} ; > 1 {action:'cancel'}"])
        .passes(&["@ 2025-11-25 ; < 1 elicitation/create {} ; > 1 {action:'cancel'}"]),
    Rule::must("elicitation/client-result-shape", "schema#elicitresult")
        .client()
        .since(V2025_06_18)
        .says("An answer's action is accept, decline or cancel, and its content is flat.", "Send strings, numbers and booleans, and leave empty fields out.")
        .needs("an answer to an elicitation")
        .check(|view, found| require_shape(view, found, ELICIT))
        .trips(&[
            "@ 2025-06-18 ; < 1 elicitation/create {} ; > 1 {action:'accept',content:{a:['b']}}",
            "> 1 tools/call ; < 1 {resultType:'input_required',inputRequests:{k:{method:'elicitation/create'}}}
             > 2 tools/call {inputResponses:{k:{action:'reject'}}}",
        ])
        .passes(&["@ 2025-11-25 ; < 1 elicitation/create {} ; > 1 {action:'accept',content:{a:['b'],c:1.5}}"]),
    Rule::should("elicitation/client-content-valid", "client/elicitation#form-mode-security")
        .client()
        .since(V2025_06_18)
        .says("Accepted content is valid under the requestedSchema.", "Validate the form before sending it.")
        .needs("an accepted form")
        .yields_to(&["elicitation/client-result-shape"])
        .check(|view, found| {
            for answer in answers(view, ELICIT).filter(|answer| answer.result["action"] == "accept" && answer.params["requestedSchema"].is_object()) {
                let empty = Value::Object(Default::default());
                match Compiled::new(&answer.params["requestedSchema"], false).judge(answer.result.get("content").unwrap_or(&empty)) {
                    Verdict::Valid => found.pass(),
                    Verdict::Invalid(why) => found.fault(answer.evidence(), why),
                    Verdict::Unknown(why) => found.skip(why),
                }
            }
        })
        .trips(&["@ 2025-11-25 ; < 1 elicitation/create {requestedSchema:{required:['a']}} ; > 1 {action:'accept'}"])
        .passes(&["@ 2025-11-25 ; < 1 elicitation/create {requestedSchema:{required:['a']}} ; > 1 {action:'accept',content:{a:1}}"]),
    Rule::must("elicitation/client-undeclared-mode", "client/elicitation#error-handling")
        .client()
        .since(V2025_11_25)
        .until(V2025_11_25)
        .says("An elicitation in a mode that was not declared gets error -32602.", "Compare the mode with your capabilities first.")
        .needs("an elicitation in an undeclared mode")
        .check(|view, found| {
            for request in answered(view, ELICIT) {
                let Some(modes) = request.client_capabilities().and_then(|declared| declared["elicitation"].as_object()) else { continue };
                let mode = request.params()["mode"].as_str().unwrap_or("form");
                if !(modes.contains_key(mode) || (mode == "form" && !modes.contains_key("url"))) {
                    require_code(found, request, Code::INVALID_PARAMS);
                }
            }
        })
        .trips(&["@ | client {elicitation:{}} ; < 1 elicitation/create {mode:'url'} ; > 1 {action:'decline'}"])
        .passes(&["@ | client {elicitation:{url:{}}} ; < 1 elicitation/create {} ; > 1 error -32602"]),
    Rule::must("sampling/client-capability-declared", "client/sampling#capabilities")
        .client()
        .says("A client that answers sampling has declared it.", "Add sampling to the client's capabilities.")
        .needs("an answer to a sampling request")
        .check(|view, found| require_declared(view, found, SAMPLE, "sampling"))
        .trips(&["@ | client {} ; > 1 tools/call ; < 1 {resultType:'input_required',inputRequests:{k:{method:'sampling/createMessage'}}}
                  > 2 tools/call {inputResponses:{k:{}}}"])
        .passes(&["@ 2024-11-05 ; < 1 sampling/createMessage {} ; > 1 {}"]),
    Rule::must("sampling/client-result-shape", "schema#createmessageresult")
        .client()
        .says("A sampling result has a model, a role and well-formed content.", "Name the model, and send content as a block, not a string.")
        .needs("an answer to a sampling request")
        .check(|view, found| require_shape(view, found, SAMPLE))
        .trips(&["@ 2025-11-25 ; < 1 sampling/createMessage {} ; > 1 {model:'m',role:'assistant',content:'hi'}"])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {} ; > 1 {model:'m',role:'assistant',content:{type:'text',text:'hi'}}"]),
    Rule::must("sampling/client-undeclared-tools", "schema#createmessagerequestparams")
        .client()
        .since(V2025_11_25)
        .until(V2025_11_25)
        .says("Without sampling.tools, a request with tools or toolChoice gets an error.", "Refuse it rather than drop the tools.")
        .needs("a sampling request with tools that the client did not declare")
        .check(|view, found| {
            for request in answered(view, SAMPLE).filter(|request| !request.params()["tools"].is_null() || !request.params()["toolChoice"].is_null()) {
                if request.client_capabilities().is_some_and(|declared| declared["sampling"].get("tools").is_none()) {
                    found.require(request.error().is_some(), request, || "the request got a result");
                }
            }
        })
        .trips(&["@ | client {sampling:{}} ; < 1 sampling/createMessage {tools:[]} ; > 1 {}"])
        .passes(&["@ | client {sampling:{}} ; < 1 sampling/createMessage {toolChoice:{}} ; > 1 error -32600"]),
    Rule::must("sampling/client-tool-choice", "client/sampling#tool-choice-modes")
        .client()
        .since(V2025_11_25)
        .says("A result uses no tool under the mode none, and some tool under required.", "Pass toolChoice on to the model.")
        .needs("an answer to a sampling request with toolChoice")
        .check(|view, found| {
            for answer in answers(view, SAMPLE) {
                let uses_tool = blocks(answer.result).iter().any(|block| block["type"] == "tool_use");
                let ran_to_its_end = matches!(answer.result["stopReason"].as_str(), None | Some("endTurn" | "toolUse"));
                match answer.params["toolChoice"]["mode"].as_str() {
                    Some("none") => found.require(!uses_tool, answer.evidence(), || "a tool was used under the mode none"),
                    Some("required") if ran_to_its_end => found.require(uses_tool, answer.evidence(), || "no tool was used under the mode required"),
                    _ => {}
                }
            }
        })
        .trips(&[
            "@ 2025-11-25 ; < 1 sampling/createMessage {toolChoice:{mode:'none'}} ; > 1 {content:[{type:'tool_use'}]}",
            "@ 2025-11-25 ; < 1 sampling/createMessage {toolChoice:{mode:'required'}} ; > 1 {content:{type:'text'},stopReason:'endTurn'}",
        ])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {toolChoice:{mode:'required'}} ; > 1 {content:{type:'tool_use'}}
                   < 2 sampling/createMessage {toolChoice:{mode:'required'}} ; > 2 {content:{type:'text'},stopReason:'maxTokens'}"]),
    Rule::should("sampling/client-bad-tool-history", "client/sampling#error-handling")
        .client()
        .since(V2025_11_25)
        .until(V2025_11_25)
        .says("A request whose tool results are missing, or mixed with other blocks, gets error -32602.", "Check the messages before calling the model.")
        .needs("a sampling request with a broken tool history")
        .check(|view, found| {
            let is_able = |request: &Msg| request.client_capabilities().is_some_and(|declared| declared["sampling"].get("tools").is_some());
            for request in answered(view, SAMPLE).filter(is_able).filter(|request| is_broken(elements(&request.params()["messages"]))) {
                require_code(found, request, Code::INVALID_PARAMS);
            }
        })
        .trips(&[
            "< 1 sampling/createMessage {messages:[{content:{type:'tool_use',id:'a'}},{content:{type:'text'}}]} ; > 1 {}",
            "< 1 sampling/createMessage {messages:[{content:[{type:'tool_result'},{type:'text'}]}]} ; > 1 error -32603",
        ])
        .passes(&["< 1 sampling/createMessage {messages:[{content:{type:'tool_use',id:'a'}}]} ; > 1 error -32602
                   < 2 sampling/createMessage {messages:[{content:{type:'tool_use',id:'a'}},{content:{type:'tool_result',toolUseId:'a'}}]} ; > 2 {}"]),
    Rule::should("sampling/client-rejection-code", "client/sampling#error-handling")
        .client()
        .since(V2025_11_25)
        .until(V2025_11_25)
        .says("A sampling request that the user turns down gets error -1.", "Use -1, so that the server can tell a refusal from a failure.")
        .needs("an error that says the user turned sampling down")
        .check(|view, found| {
            for request in answered(view, SAMPLE).filter(|request| says_any(*request, &["user"]) && says_any(*request, &["reject", "declin", "denied", "refus"])) {
                require_code(found, request, Code(-1));
            }
        })
        .trips(&["< 1 sampling/createMessage {} ; > 1 error {code:-32603,message:'Declined by the user'}"])
        .passes(&["< 1 sampling/createMessage {} ; > 1 error {code:-1,message:'The user refused'}"]),
    Rule::must("roots/client-capability-declared", "client/roots#capabilities")
        .client()
        .says("A client that lists roots has declared them.", "Add roots to the client's capabilities.")
        .needs("an answer to roots/list")
        .check(|view, found| require_declared(view, found, ROOTS, "roots"))
        .trips(&["@ 2025-11-25 | client {} ; < 1 roots/list ; > 1 {roots:[]}"])
        .passes(&["@ 2025-11-25 ; < 1 roots/list ; > 1 {roots:[]}"]),
    Rule::must("roots/client-result-shape", "client/roots#root")
        .client()
        .says("Each root's uri begins with file://.", "Turn paths into file URIs.")
        .needs("an answer to roots/list")
        .check(|view, found| {
            require_shape(view, found, ROOTS);
            for answer in answers(view, ROOTS) {
                let mut uris = elements(&answer.result["roots"]).iter().filter_map(|root| root["uri"].as_str());
                uris.find(|uri| !uri.starts_with("file://")).inspect(|uri| found.fault(answer.evidence(), format!("a root is `{uri}`")));
            }
        })
        .trips(&["@ 2025-11-25 ; < 1 roots/list ; > 1 {roots:[{uri:'/home'}]}", "@ 2025-11-25 ; < 1 roots/list ; > 1 {}"])
        .passes(&["@ 2025-11-25 ; < 1 roots/list ; > 1 {roots:[{uri:'file:///home'}]}"]),
    Rule::should("roots/client-unsupported-32601", "client/roots#error-handling")
        .client()
        .until(V2025_11_25)
        .says("A client without roots answers roots/list with error -32601.", "Treat it as any unknown method.")
        .needs("roots/list to a client without roots")
        .yields_to(&["roots/client-capability-declared"])
        .check(|view, found| {
            let lacks_roots = |request: &Msg| request.client_capabilities().is_some_and(|declared| declared.get("roots").is_none());
            answered(view, ROOTS).filter(lacks_roots).for_each(|request| require_code(found, request, Code::METHOD_NOT_FOUND));
        })
        .trips(&["@ | client {} ; < 1 roots/list ; > 1 error -32600"])
        .passes(&["@ | client {} ; < 1 roots/list ; > 1 error -32601"]),
    Rule::must("roots/client-change-announced", "client/roots#root-list-changes")
        .client()
        .until(V2025_11_25)
        .says("With roots.listChanged declared, a change of roots is announced.", "Send notifications/roots/list_changed when they change.")
        .needs("two different lists of roots")
        .check(|view, found| {
            let mut latest = HashMap::new();
            for request in answered(view, ROOTS).filter(|request| request.client_capabilities().is_some_and(|declared| declared["roots"]["listChanged"] == true)) {
                let Some(result) = request.result() else { continue };
                let uris: std::collections::HashSet<_> = elements(&result["roots"]).iter().map(|root| &root["uri"]).collect();
                let conversation = request.conversation();
                if let Some((earlier, _)) = latest.insert(conversation.number, (request, uris.clone())).filter(|(_, before)| *before != uris) {
                    // The notification may trail the answer that showed the change.
                    let announced = sent_after(conversation, earlier.at).any(|next| next.method == method::ROOTS_CHANGED);
                    found.require(announced, (earlier, request), || "the roots changed with no notification");
                }
            }
        })
        .trips(&["< 1 roots/list ; > 1 {roots:[]} ; < 2 roots/list ; > 2 {roots:[{uri:'file:///a'}]}"])
        .passes(&["< 1 roots/list ; > 1 {roots:[]} ; > notifications/roots/list_changed ; < 2 roots/list ; > 2 {roots:[{uri:'file:///a'}]}"]),
];

/// A result that the client gave: in a response, or among the inputResponses of a retry.
struct Answer<'a> {
    asked_in: Msg<'a>,
    given_in: Msg<'a>,
    params: &'a Value,
    result: &'a Value,
}

impl<'a> Answer<'a> {
    fn evidence(&self) -> (Msg<'a>, Msg<'a>) {
        (self.asked_in, self.given_in)
    }
}

fn answers<'a>(view: View<'a>, method: &'a str) -> impl Iterator<Item = Answer<'a>> {
    // A task's result comes later, by another method.
    let responses =
        answered(view, method).filter(|request| request.params().get("task").is_none()).filter_map(|request| {
            Some(Answer {
                asked_in: request,
                given_in: request.response()?,
                params: request.params(),
                result: request.result()?,
            })
        });
    let in_retries = retries(view).into_iter().flat_map(move |(asked_in, given_in)| {
        input_requests(asked_in).filter(move |(_, entry)| entry["method"] == method).filter_map(move |(key, entry)| {
            Some(Answer {
                asked_in,
                given_in,
                params: &entry["params"],
                result: given_in.params()["inputResponses"].get(key)?,
            })
        })
    });
    responses.chain(in_retries)
}

/// The server's requests for a method that got a response.
fn answered<'a>(view: View<'a>, method: &'a str) -> impl Iterator<Item = Msg<'a>> {
    view.requests(Server)
        .filter(move |request| request.method == method && (request.result().is_some() || request.error().is_some()))
}

fn require_declared(view: View<'_>, found: &mut Findings, method: &'static str, capability: &str) {
    for answer in answers(view, method) {
        if let Some(declared) = answer.given_in.client_capabilities() {
            found.require(declared.get(capability).is_some(), answer.evidence(), || {
                format!("it answered {method} without declaring {capability}")
            });
        }
    }
}

fn require_shape(view: View<'_>, found: &mut Findings, method: &'static str) {
    for answer in answers(view, method) {
        if let Some(faults) = shape::result(view.revision, method, answer.result) {
            let parts = [Part::Own, Part::Block, Part::Base64, Part::Annotations];
            shapes::report(found, answer.given_in, &format!("the answer to {method}"), faults, &parts);
        }
    }
}

fn require_code(found: &mut Findings, request: Msg<'_>, code: Code) {
    found.require(request.code() == Some(code), request, || {
        format!(
            "{} got {}, not error {code}",
            request.name(),
            request.code().map_or("a result".into(), |got| format!("error {got}"))
        )
    });
}

/// A sampling message's content is one block or several.
fn blocks(message: &Value) -> &[Value] {
    message["content"].as_array().map_or(std::slice::from_ref(&message["content"]), Vec::as_slice)
}

fn is_broken(history: &[Value]) -> bool {
    fn members<'a>(message: &'a Value, kind: &'a str, member: &'a str) -> impl Iterator<Item = &'a Value> {
        blocks(message).iter().filter(move |block| block["type"] == kind).map(move |block| &block[member])
    }
    history.iter().enumerate().any(|(index, message)| {
        let results = members(message, "tool_result", "toolUseId").count();
        let next = history.get(index + 1).unwrap_or(&Value::Null);
        let answered: std::collections::HashSet<_> = members(next, "tool_result", "toolUseId").collect();
        (results > 0 && results < blocks(message).len())
            || members(message, "tool_use", "id").any(|id| !answered.contains(id))
    })
}
