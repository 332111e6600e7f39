//! Requests of several rounds: an `input_required` result, and the retry that answers it.

use super::questions::{Question, Retry, waiting};
use crate::rules::prelude::*;

const PAGE: &str = "basic/patterns/mrtr#server-requirements-basic-workflow";
const WAITING: &str = "an input_required result";
/// An example in which a tool first asks for the client's roots.
macro_rules! asked {
    ($rest:literal) => {
        concat!(
            "> 1 tools/call {name:'a'} ; < 1 {resultType:'input_required',inputRequests:{k:{method:'roots/list'}}} ; ",
            $rest
        )
    };
}

pub const RULES: &[Rule] = &[
    Rule::must("mrtr/result-shape", STATELESS_SERVER, PAGE)
        .says(
            "An input_required result has an inputRequests object, a string requestState, or both.",
            "Send at least one of the two, with the requests keyed by name and the state as text.",
        )
        .needs(WAITING)
        .check(result_shape)
        .trips(&["> 1 tools/call ; < 1 {resultType:'input_required'}", "> 1 tools/call ; < 1 {resultType:'input_required',inputRequests:[]}"])
        .passes(&["> 1 tools/call ; < 1 {resultType:'input_required',requestState:''}"]),
    Rule::must("mrtr/supported-methods-only", STATELESS_SERVER, "basic/patterns/mrtr#supported-requests")
        .says("Only tools/call, prompts/get and resources/read get input_required.", "Give every other request its result or an error.")
        .needs(WAITING)
        .check(supported_methods_only)
        .trips(&["> 1 tools/list ; < 1 {resultType:'input_required',requestState:''}"])
        .passes(&[asked!("> 2 acme/extension ; < 2 {resultType:'input_required',requestState:''}")]),
    Rule::must("mrtr/request-kinds", STATELESS_SERVER, PAGE)
        .says(
            "Each input request is elicitation/create, sampling/createMessage or roots/list.",
            "Give each entry one of those as its method, with its params beside it.",
        )
        .needs("an input request")
        .check(request_kinds)
        .trips(&["> 1 tools/call ; < 1 {resultType:'input_required',inputRequests:{k:{method:'ping'}}}"])
        .passes(&[asked!("")]),
    Rule::must("mrtr/keys-unique", STATELESS_SERVER, PAGE)
        .says("No key occurs twice in inputRequests.", "Give each input request its own key.")
        .needs("an input request")
        .check(keys_unique)
        .trips(&[
            r#"> 1 tools/call ; < raw {"jsonrpc":"2.0","id":1,"result":{"resultType":"input_required","inputRequests":{"k":{},"k":{}}}}"#,
            r#"> 1 a ; < raw {"jsonrpc":"2.0","id":1,"result":{"resultType":"input_required","inputRequests":{"😀":-1E+2,"\ud83d\ude00":{}}}}"#,
        ])
        .passes(&[asked!("")]),
    Rule::must("mrtr/declared-capability-only", STATELESS_SERVER, PAGE)
        .says(
            "A server asks only for what that very request declared in its client capabilities.",
            "Check the request's capabilities, and answer with error -32021 if one is needed and absent.",
        )
        .needs("an input request")
        .yields_to(&["stateless/capabilities-per-request"])
        .check(declared_capability_only)
        .trips(&["@ | client {sampling:{}} ; > 1 tools/call ; < 1 {resultType:'input_required',inputRequests:{k:{method:'roots/list'}}}"])
        .passes(&[asked!("")]),
    Rule::must("mrtr/altered-state-rejected", STATELESS_SERVER, PAGE)
        .says(
            "A server rejects an altered requestState, if that state bears on authorization, access or business logic.",
            "Sign or encrypt the state, and verify it on each retry.",
        )
        .unjudgeable("only the server's owner knows what its state bears on"),
    Rule::should("mrtr/state-bound-to-request", STATELESS_SERVER, PAGE)
        .says(
            "A protected requestState is refused on a request other than its own.",
            "Put the method and a digest of the name and arguments into the signed state.",
        )
        .needs("a state on another request, on a server that refuses an altered one")
        .check(state_is_bound)
        .trips(&["> 1 tools/call {name:'a'} ; < 1 {resultType:'input_required',requestState:'s'}
                  > 2 tools/call {name:'b'} ; < 2 {resultType:'input_required',requestState:'t'}
                  > 3 tools/call {name:'b',requestState:'x'} ; < 3 error -32602 ; > 4 tools/call {name:'b',requestState:'s'} ; < 4 {content:[]}"])
        .passes(&["> 1 tools/call {name:'a'} ; < 1 {resultType:'input_required',requestState:'s'}
                   > 2 tools/call {name:'b'} ; < 2 {resultType:'input_required',requestState:'t'}
                   > 3 tools/call {name:'b',requestState:'x'} ; < 3 error -32602 ; > 4 tools/call {name:'b',requestState:'s'} ; < 4 error -32602"]),
    Rule::should("mrtr/invalid-responses-error", STATELESS_SERVER, "basic/patterns/mrtr#error-handling")
        .says("A retry with malformed inputResponses gets a JSON-RPC error.", "Validate inputResponses, and answer with -32602.")
        .needs("a retry with malformed inputResponses")
        .check(invalid_responses_error)
        .trips(&[
            asked!("> 2 tools/call {name:'a',inputResponses:'x'} ; < 2 {content:[]}"),
            asked!("> 2 tools/call {name:'a',inputResponses:{k:5}} ; < 2 {content:[]}"),
        ])
        .passes(&[asked!("> 2 tools/call {name:'a',inputResponses:'x'} ; < 2 error -32602")]),
    Rule::should("mrtr/extra-responses-ignored", STATELESS_SERVER, "basic/patterns/mrtr#error-handling")
        .says("Answers that the server never asked for do not make a retry fail.", "Read the keys that were asked for, and ignore the rest.")
        .needs("a retry with an answer that was not asked for")
        .check(extra_responses_ignored)
        .trips(&[asked!("> 2 tools/call {name:'a',inputResponses:{k:{roots:[]}}} ; < 2 {content:[]}
                         > 3 tools/call {name:'a'} ; < 3 {resultType:'input_required',inputRequests:{k:{method:'roots/list'}}}
                         > 4 tools/call {name:'a',inputResponses:{k:{roots:[]},x:{roots:[]}}} ; < 4 error -32602")])
        .passes(&[asked!("> 2 tools/call {name:'a',inputResponses:{k:{roots:[]},x:{roots:[]}}} ; < 2 {content:[]}")]),
    Rule::should("mrtr/missing-response-asked-again", STATELESS_SERVER, "basic/patterns/mrtr#error-handling")
        .says("A retry that lacks a needed answer gets input_required again, not an error.", "Ask again for what is missing.")
        .needs("a retry that lacks an answer")
        .check(missing_response_asked_again)
        .trips(&[asked!("> 2 tools/call {name:'a',inputResponses:{}} ; < 2 error -32602
                         > 3 tools/call {name:'a',inputResponses:{k:{roots:[]}}} ; < 3 {content:[]}")])
        .passes(&[asked!("> 2 tools/call {name:'a',inputResponses:{}} ; < 2 {resultType:'input_required',requestState:''}")]),
];

fn result_shape(view: View<'_>, found: &mut Findings) {
    for call in waiting(view) {
        if call.result().is_some_and(|result| result.get("inputRequests").or(result.get("requestState")).is_none()) {
            found.fault(call, format!("{} has neither inputRequests nor requestState", call.subject()));
        } else {
            found.report_shape(call, call.subject(), view.result_faults(call), &[Part::Own]);
        }
    }
}

fn supported_methods_only(view: View<'_>, found: &mut Findings) {
    for call in waiting(view).filter(|call| shape::params(view.revision, call.method, &Value::Null).is_some()) {
        found.require(method::subject_member(call.method).is_some(), call, || format!("{call} got input_required"));
    }
}

fn request_kinds(view: View<'_>, found: &mut Findings) {
    for (call, (key, entry)) in waiting(view).flat_map(|call| call.input_requests().map(move |entry| (call, entry))) {
        let is_known = entry["method"].as_str().is_some_and(method::is_question) || holds_redaction(&entry["method"]);
        let problem = || format!("{}: the input request {} is {}", call.subject(), show_text(key), show(entry));
        found.require(is_known && entry.get("params").is_none_or(Value::is_object), call, problem);
    }
}

fn keys_unique(view: View<'_>, found: &mut Findings) {
    for response in waiting(view).filter(|call| call.input_requests().next().is_some()).filter_map(Msg::response) {
        let Some(keys) = sent_keys(&response.text()) else { continue };
        let repeated = keys.iter().duplicates().next().filter(|key| !holds_redaction(key));
        let problem = repeated.map(|key| format!("{}: the key {} occurs twice", response.subject(), show(key)));
        found.report(response, problem);
    }
}

fn declared_capability_only(view: View<'_>, found: &mut Findings) {
    for question in Question::all(view).filter(|question| method::is_question(question.method)) {
        let Some(declared) = question.message.client_capabilities() else { continue };
        found.require(capability::find(declared, question.method).is_some(), question.message, || {
            format!("{question}, though the request did not declare `{}`", capability::name(question.method))
        });
    }
}

fn state_is_bound(view: View<'_>, found: &mut Findings) {
    let mut issued: HashMap<_, HashSet<_>> = HashMap::new();
    for call in waiting(view) {
        issued.entry((call.server_number(), call.state_given())).or_default().insert(call.identity());
    }
    let calls = view.requests(Client).filter(|call| call.is_servable() && call.params()["requestState"].is_string());
    let calls: Vec<_> = calls.map(|call| (call, &call.params()["requestState"])).collect();
    // Only a call that refuses a made-up state shows that its state is protected.
    let refusals =
        calls.iter().filter(|(call, state)| call.failed() && !issued.contains_key(&(call.server_number(), state)));
    let protected: HashSet<_> = refusals.map(|(call, _)| call.identity()).collect();
    for (call, state) in calls.into_iter().filter(|(call, _)| protected.contains(&call.identity())) {
        let is_foreign = issued.get(&(call.server_number(), state)).is_some_and(|own| !own.contains(&call.identity()));
        if is_foreign && call.response().is_some() && !holds_redaction(state) {
            let problem = || format!("{} accepted the state of another request", call.subject());
            found.require(!call.succeeded(), call, problem);
        }
    }
}

fn invalid_responses_error(view: View<'_>, found: &mut Findings) {
    for Retry { call, .. } in Retry::all(view).into_iter().filter(|retry| is_malformed(view, *retry)) {
        if call.succeeded() || call.failed() {
            let problem = || format!("{} with malformed inputResponses got a result", call.subject());
            found.require(call.error().is_some(), call, problem);
        }
    }
}

fn extra_responses_ignored(view: View<'_>, found: &mut Findings) {
    let (retries, working) = retries_and_working_calls(view);
    for retry in retries.into_iter().filter(|retry| retry.has_extra_answers() && is_complete(view, *retry)) {
        let call = retry.call;
        if call.succeeded() || call.needs_input() {
            found.pass();
        } else if call.failed() && working.contains(&call.identity()) {
            found.fault(call, format!("{} failed because of an answer that was not asked for", call.subject()));
        }
    }
}

fn missing_response_asked_again(view: View<'_>, found: &mut Findings) {
    let (retries, working) = retries_and_working_calls(view);
    for retry in retries.into_iter().filter(|retry| !is_malformed(view, *retry) && !is_complete(view, *retry)) {
        let call = retry.call;
        if call.needs_input() || (call.failed() && working.contains(&call.identity())) {
            let problem = || format!("{} without an answer failed, and was not asked again", call.subject());
            found.require(call.needs_input(), call, problem);
        }
    }
}

fn is_malformed(view: View<'_>, retry: Retry<'_>) -> bool {
    let is_misshapen = |(asked, answer): (&Value, Option<&Value>)| {
        let faults = answer.and_then(|answer| shape::result(view.revision, asked["method"].as_str()?, answer));
        faults.is_some_and(|faults| faults.iter().any(|fault| fault.part == Part::Envelope || fault.found.is_none()))
    };
    let responses = &retry.call.params()["inputResponses"];
    !(responses.is_object() || responses.is_null()) || retry.answers().any(is_misshapen)
}

fn is_complete(view: View<'_>, retry: Retry<'_>) -> bool {
    !is_malformed(view, retry) && retry.answers().all(|(_, answer)| answer.is_some())
}

/// A failure says something only about a call that works when it gets just what it asked for.
fn retries_and_working_calls(view: View<'_>) -> (Vec<Retry<'_>>, HashSet<Identity<'_>>) {
    let retries = Retry::all(view);
    let exact = retries.iter().filter(|retry| is_complete(view, **retry) && !retry.has_extra_answers());
    let working = exact.filter(|retry| retry.call.succeeded()).map(|retry| retry.call.identity()).collect();
    (retries, working)
}

/// The keys of `inputRequests` as they were sent, since a parsed object keeps only one of two equal keys.
fn sent_keys(response: &str) -> Option<Vec<Value>> {
    let tree = jsonc_parser::parse_to_ast(response, &Default::default(), &Default::default()).ok()?.value?;
    let requests = tree.as_object()?.get_object("result")?.get_object("inputRequests")?;
    Some(requests.properties.iter().map(|property| property.name.as_str().into()).collect())
}
