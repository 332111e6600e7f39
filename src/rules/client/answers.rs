//! A client's answers to elicitation, sampling and roots, in either era.

use super::retries::retries;
use super::timeline::sent_after;
use crate::mcp::method::{ELICIT, ROOTS_LIST, SAMPLE};
use crate::rules::prelude::*;
use crate::rules::shared::sampling::{mixes_results, offers_tools, tool_results, tool_uses};
use crate::schema::{Compiled, Verdict};

const ELICITATION_ERRORS: &str = "client/elicitation#error-handling";
const SAMPLING_PARAMS: &str = "schema#createmessagerequestparams";
const SAMPLING_ERRORS: &str = "client/sampling#error-handling";

pub const RULES: &[Rule] = &[
    Rule::must("elicitation/client-capability-declared", CLIENT.since(V2025_06_18), "client/elicitation#capabilities")
        .says("A client that answers elicitation has declared it.", "Add elicitation to the client's capabilities.")
        .needs("an answer to an elicitation")
        .across_requests()
        .check(|view, found| require_declared(view, found, ELICIT))
        .trips(&["@ 2025-11-25 | client {} ; < 1 elicitation/create {} ; > 1 {action:'cancel'}"])
        .passes(&["@ 2025-11-25 ; < 1 elicitation/create {} ; > 1 {action:'cancel'}"]),
    Rule::must("elicitation/client-result-shape", CLIENT.since(V2025_06_18), "schema#elicitresult")
        .says("An answer's action is accept, decline or cancel, and its content is flat.", "Send strings, numbers and booleans, and leave empty fields out.")
        .needs("an answer to an elicitation")
        .across_requests()
        .check(|view, found| require_shape(view, found, ELICIT))
        .trips(&[
            "@ 2025-06-18 ; < 1 elicitation/create {} ; > 1 {action:'accept',content:{a:['b']}}",
            "> 1 tools/call ; < 1 {resultType:'input_required',inputRequests:{k:{method:'elicitation/create'}}}
             > 2 tools/call {inputResponses:{k:{action:'reject'}}}",
        ])
        .passes(&["@ 2025-11-25 ; < 1 elicitation/create {} ; > 1 {action:'accept',content:{a:['b'],c:1.5}}"]),
    Rule::should("elicitation/client-content-valid", CLIENT.since(V2025_06_18), "client/elicitation#form-mode-security")
        .says("Accepted content is valid under the requestedSchema.", "Validate the form before sending it.")
        .needs("an accepted form")
        .yields_to(&["elicitation/client-result-shape"])
        .across_requests()
        .check(form_content_valid)
        .trips(&["@ 2025-11-25 ; < 1 elicitation/create {requestedSchema:{required:['a']}} ; > 1 {action:'accept'}"])
        .passes(&["@ 2025-11-25 ; < 1 elicitation/create {requestedSchema:{required:['a']}} ; > 1 {action:'accept',content:{a:1}}"]),
    Rule::must("elicitation/client-undeclared-mode", HANDSHAKE_CLIENT.since(V2025_11_25), ELICITATION_ERRORS)
        .says("An elicitation in a mode that was not declared gets error -32602.", "Compare the mode with your capabilities first.")
        .needs("an elicitation in an undeclared mode")
        .across_requests()
        .check(undeclared_mode)
        .trips(&["@ | client {elicitation:{}} ; < 1 elicitation/create {mode:'url'} ; > 1 {action:'decline'}"])
        .passes(&["@ | client {elicitation:{url:{}}} ; < 1 elicitation/create {} ; > 1 error -32602"]),
    Rule::must("sampling/client-capability-declared", CLIENT, "client/sampling#capabilities")
        .says("A client that answers sampling has declared it.", "Add sampling to the client's capabilities.")
        .needs("an answer to a sampling request")
        .across_requests()
        .check(|view, found| require_declared(view, found, SAMPLE))
        .trips(&["@ | client {} ; > 1 tools/call ; < 1 {resultType:'input_required',inputRequests:{k:{method:'sampling/createMessage'}}}
                  > 2 tools/call {inputResponses:{k:{}}}"])
        .passes(&["@ 2024-11-05 ; < 1 sampling/createMessage {} ; > 1 {}"]),
    Rule::must("sampling/client-result-shape", CLIENT, "schema#createmessageresult")
        .says("A sampling result has a model, a role and well-formed content.", "Name the model, and send content as a block, not a string.")
        .needs("an answer to a sampling request")
        .across_requests()
        .check(|view, found| require_shape(view, found, SAMPLE))
        .trips(&["@ 2025-11-25 ; < 1 sampling/createMessage {} ; > 1 {model:'m',role:'assistant',content:'hi'}"])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {} ; > 1 {model:'m',role:'assistant',content:{type:'text',text:'hi'}}"]),
    Rule::must("sampling/client-undeclared-tools", HANDSHAKE_CLIENT.since(V2025_11_25), SAMPLING_PARAMS)
        .says("Without sampling.tools, a request with tools or toolChoice gets an error.", "Refuse it rather than drop the tools.")
        .needs("a sampling request with tools that the client did not declare")
        .across_requests()
        .check(undeclared_tools)
        .trips(&["@ | client {sampling:{}} ; < 1 sampling/createMessage {tools:[]} ; > 1 {}"])
        .passes(&["@ | client {sampling:{}} ; < 1 sampling/createMessage {toolChoice:{}} ; > 1 error -32600"]),
    Rule::must("sampling/client-tool-choice", CLIENT.since(V2025_11_25), "client/sampling#tool-choice-modes")
        .says("A result uses no tool under the mode none, and some tool under required.", "Pass toolChoice on to the model.")
        .needs("an answer to a sampling request with toolChoice")
        .across_requests()
        .check(tool_choice)
        .trips(&[
            "@ 2025-11-25 ; < 1 sampling/createMessage {toolChoice:{mode:'none'}} ; > 1 {content:[{type:'tool_use'}]}",
            "@ 2025-11-25 ; < 1 sampling/createMessage {toolChoice:{mode:'required'}} ; > 1 {content:{type:'text'},stopReason:'endTurn'}",
        ])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {toolChoice:{mode:'required'}} ; > 1 {content:{type:'tool_use'}}
                   < 2 sampling/createMessage {toolChoice:{mode:'required'}} ; > 2 {content:{type:'text'},stopReason:'maxTokens'}"]),
    Rule::should("sampling/client-bad-tool-history", HANDSHAKE_CLIENT.since(V2025_11_25), SAMPLING_ERRORS)
        .says("A request whose tool results are missing, or mixed with other blocks, gets error -32602.", "Check the messages before calling the model.")
        .needs("a sampling request with a broken tool history")
        .across_requests()
        .check(bad_tool_history)
        .trips(&[
            "< 1 sampling/createMessage {messages:[{content:{type:'tool_use',id:'a'}},{content:{type:'text'}}]} ; > 1 {}",
            "< 1 sampling/createMessage {messages:[{content:[{type:'tool_result'},{type:'text'}]}]} ; > 1 error -32603",
        ])
        .passes(&["< 1 sampling/createMessage {messages:[{content:{type:'tool_use',id:'a'}}]} ; > 1 error -32602
                   < 2 sampling/createMessage {messages:[{content:{type:'tool_use',id:'a'}},{content:{type:'tool_result',toolUseId:'a'}}]} ; > 2 {}"]),
    Rule::should("sampling/client-rejection-code", HANDSHAKE_CLIENT.since(V2025_11_25), SAMPLING_ERRORS)
        .says("A sampling request that the user turns down gets error -1.", "Use -1, so that the server can tell a refusal from a failure.")
        .needs("an error that says the user turned sampling down")
        .across_requests()
        .check(rejection_code)
        .trips(&["< 1 sampling/createMessage {} ; > 1 error {code:-32603,message:'Declined by the user'}"])
        .passes(&["< 1 sampling/createMessage {} ; > 1 error {code:-1,message:'The user refused'}"]),
    Rule::must("roots/client-capability-declared", CLIENT, "client/roots#capabilities")
        .says("A client that lists roots has declared them.", "Add roots to the client's capabilities.")
        .needs("an answer to roots/list")
        .across_requests()
        .check(|view, found| require_declared(view, found, ROOTS_LIST))
        .trips(&["@ 2025-11-25 | client {} ; < 1 roots/list ; > 1 {roots:[]}"])
        .passes(&["@ 2025-11-25 ; < 1 roots/list ; > 1 {roots:[]}"]),
    Rule::must("roots/client-result-shape", CLIENT, "client/roots#root")
        .says("Each root's uri begins with file://.", "Turn paths into file URIs.")
        .needs("an answer to roots/list")
        .across_requests()
        .check(roots_are_file_uris)
        .trips(&["@ 2025-11-25 ; < 1 roots/list ; > 1 {roots:[{uri:'/home'}]}", "@ 2025-11-25 ; < 1 roots/list ; > 1 {}"])
        .passes(&["@ 2025-11-25 ; < 1 roots/list ; > 1 {roots:[{uri:'file:///home'}]}"]),
    Rule::should("roots/client-unsupported-32601", HANDSHAKE_CLIENT, "client/roots#error-handling")
        .says("A client without roots answers roots/list with error -32601.", "Treat it as any unknown method.")
        .needs("roots/list to a client without roots")
        .yields_to(&["roots/client-capability-declared"])
        .across_requests()
        .check(undeclared_roots_refused)
        .trips(&["@ | client {} ; < 1 roots/list ; > 1 error -32600"])
        .passes(&["@ | client {} ; < 1 roots/list ; > 1 error -32601"]),
    Rule::must("roots/client-change-announced", HANDSHAKE_CLIENT, "client/roots#root-list-changes")
        .says("With roots.listChanged declared, a change of roots is announced.", "Send notifications/roots/list_changed when they change.")
        .needs("two different lists of roots")
        .across_requests()
        .check(roots_change_announced)
        .trips(&["< 1 roots/list ; > 1 {roots:[]} ; < 2 roots/list ; > 2 {roots:[{uri:'file:///a'}]}"])
        .passes(&["< 1 roots/list ; > 1 {roots:[]} ; > notifications/roots/list_changed ; < 2 roots/list ; > 2 {roots:[{uri:'file:///a'}]}"]),
];

fn form_content_valid(view: View<'_>, found: &mut Findings) {
    let empty = Value::Object(Default::default());
    for answer in answers(view, ELICIT) {
        let schema = &answer.params["requestedSchema"];
        if answer.result["action"] == "accept" && schema.is_object() {
            match Compiled::new(schema, false).judge(answer.result.get("content").unwrap_or(&empty)) {
                Verdict::Valid => found.pass(),
                Verdict::Invalid(why) => found.fault(answer.evidence(), why),
                Verdict::Unknown(why) => found.skip(why),
            }
        }
    }
}

fn undeclared_mode(view: View<'_>, found: &mut Findings) {
    for (request, declared) in with_capabilities(view, ELICIT) {
        let mode = request.params()["mode"].as_str().unwrap_or("form");
        if declared["elicitation"].as_object().is_some_and(|modes| !capability::allows_mode(modes, mode)) {
            require_code(found, request, Code::INVALID_PARAMS);
        }
    }
}

fn undeclared_tools(view: View<'_>, found: &mut Findings) {
    for (request, declared) in with_capabilities(view, SAMPLE) {
        if offers_tools(request.params()) && declared["sampling"].get("tools").is_none() {
            found.require(request.error().is_some(), request, || "the request got a result");
        }
    }
}

fn tool_choice(view: View<'_>, found: &mut Findings) {
    for answer in answers(view, SAMPLE) {
        let uses_tool = tool_uses(answer.result).next().is_some();
        let ran_to_its_end = matches!(answer.result["stopReason"].as_str(), None | Some("endTurn" | "toolUse"));
        match answer.params["toolChoice"]["mode"].as_str() {
            Some("none") => found.require(!uses_tool, answer.evidence(), || "a tool was used under the mode none"),
            Some("required") if ran_to_its_end => {
                found.require(uses_tool, answer.evidence(), || "no tool was used under the mode required")
            }
            _ => {}
        }
    }
}

fn bad_tool_history(view: View<'_>, found: &mut Findings) {
    for (request, declared) in with_capabilities(view, SAMPLE) {
        if declared["sampling"].get("tools").is_some() && is_broken(elements(&request.params()["messages"])) {
            require_code(found, request, Code::INVALID_PARAMS);
        }
    }
}

fn rejection_code(view: View<'_>, found: &mut Findings) {
    for request in answered(view, SAMPLE) {
        if request.error_mentions(&["user"]) && request.error_mentions(&["reject", "declin", "denied", "refus"]) {
            require_code(found, request, Code(-1));
        }
    }
}

fn roots_are_file_uris(view: View<'_>, found: &mut Findings) {
    require_shape(view, found, ROOTS_LIST);
    for answer in answers(view, ROOTS_LIST) {
        let mut uris = elements(&answer.result["roots"]).iter().filter_map(|root| root["uri"].as_str());
        if let Some(uri) = uris.find(|uri| !uri.starts_with("file://")) {
            found.fault(answer.evidence(), format!("a root is `{uri}`"));
        }
    }
}

fn undeclared_roots_refused(view: View<'_>, found: &mut Findings) {
    for (request, _) in with_capabilities(view, ROOTS_LIST).filter(|(_, declared)| declared.get("roots").is_none()) {
        require_code(found, request, Code::METHOD_NOT_FOUND);
    }
}

fn roots_change_announced(view: View<'_>, found: &mut Findings) {
    let mut latest = HashMap::new();
    for (request, declared) in with_capabilities(view, ROOTS_LIST) {
        let Some(result) = request.result().filter(|_| declared["roots"]["listChanged"] == true) else { continue };
        let uris: HashSet<_> = elements(&result["roots"]).iter().map(|root| &root["uri"]).collect();
        let conversation = request.conversation();
        let Some((earlier, before)) = latest.insert(conversation.number, (request, uris.clone())) else { continue };
        if before != uris {
            // The notification may trail the answer that showed the change.
            let announced = sent_after(conversation, earlier.at).any(|next| next.method == method::ROOTS_CHANGED);
            found.require(announced, (earlier, request), || "the roots changed with no notification");
        }
    }
}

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

fn answers<'a>(view: View<'a>, method: &'a str) -> Vec<Answer<'a>> {
    let mut answers = Vec::new();
    for asked_in in answered(view, method) {
        if let (Some(given_in), Some(result)) = (asked_in.response(), asked_in.final_result()) {
            answers.push(Answer { asked_in, given_in, params: asked_in.params(), result });
        }
    }
    for (asked_in, given_in) in retries(view) {
        for (key, entry) in asked_in.input_requests().filter(|(_, entry)| entry["method"] == method) {
            if let Some(result) = given_in.params()["inputResponses"].get(key) {
                answers.push(Answer { asked_in, given_in, params: &entry["params"], result });
            }
        }
    }
    for task in view.tasks(Server) {
        let asked = task.asked_keys();
        for given_in in task.requests(method::TASKS_UPDATE) {
            for (key, result) in entries(&given_in.params()["inputResponses"]) {
                if let Some((report, entry)) = asked.get(key).filter(|(_, entry)| entry["method"] == method) {
                    answers.push(Answer { asked_in: report.message, given_in, params: &entry["params"], result });
                }
            }
        }
    }
    answers
}

/// The server's requests for a method that got a response.
fn answered<'a>(view: View<'a>, method: &'a str) -> impl Iterator<Item = Msg<'a>> {
    view.requests_for(Server, method).filter(|request| request.is_answered())
}

/// Those for which the transcript holds the client's capabilities, each with them.
fn with_capabilities<'a>(view: View<'a>, method: &'a str) -> impl Iterator<Item = (Msg<'a>, &'a Value)> {
    answered(view, method).filter_map(|request| Some((request, request.client_capabilities()?)))
}

fn require_declared(view: View<'_>, found: &mut Findings, method: &'static str) {
    for answer in answers(view, method) {
        let Some(declared) = answer.given_in.client_capabilities() else { continue };
        let problem = || format!("it answered {method} without declaring {}", capability::name(method));
        found.require(capability::find(declared, method).is_some(), answer.evidence(), problem);
    }
}

fn require_shape(view: View<'_>, found: &mut Findings, method: &'static str) {
    for answer in answers(view, method) {
        if let Some(faults) = shape::result(view.revision, method, answer.result) {
            let parts = [Part::Own, Part::Block, Part::Base64, Part::Annotations];
            found.report_shape(answer.given_in, format!("the answer to {method}"), faults, &parts);
        }
    }
}

fn require_code(found: &mut Findings, request: Msg<'_>, code: Code) {
    let got = request.code().map_or("a result".into(), |got| format!("error {got}"));
    found.require(request.has_code(code), request, || format!("{request} got {got}, not error {code}"));
}

fn is_broken(history: &[Value]) -> bool {
    history.iter().enumerate().any(|(index, message)| {
        let answered: HashSet<_> = history.get(index + 1).into_iter().flat_map(tool_results).collect();
        mixes_results(message) || tool_uses(message).any(|id| !answered.contains(id))
    })
}
