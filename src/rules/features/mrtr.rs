//! Requests of several rounds: an `input_required` result, and the retry that answers it.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use super::asks::{Ask, Identity, Retry, identity, input_requests, waiting};
use super::listing::server;
use super::outcome::{failed, succeeded, wants_input};
use super::shapes::{self, subject};
use crate::rules::prelude::*;
use crate::rules::shape::{self, Part};
use crate::transcript::marker::holds_redaction;

const PAGE: &str = "basic/patterns/mrtr#server-requirements-basic-workflow";
const WAITING: &str = "an input_required result";
/// What a server may ask for, and the capability that each needs.
const KINDS: [(&str, &str); 3] =
    [(method::ELICIT, "elicitation"), (method::SAMPLE, "sampling"), (method::ROOTS_LIST, "roots")];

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
    Rule::must("mrtr/result-shape", PAGE)
        .since(V2026_07_28)
        .says(
            "An input_required result has an inputRequests object, a string requestState, or both.",
            "Send at least one of the two, with the requests keyed by name and the state as text.",
        )
        .needs(WAITING)
        .check(|view, found| {
            for call in waiting(view) {
                if call.result().is_some_and(|result| result.get("inputRequests").or(result.get("requestState")).is_none()) {
                    found.fault(call, format!("{} has neither inputRequests nor requestState", subject(call)));
                } else {
                    shapes::report(found, call, &subject(call), shapes::of_result(view, call), &[Part::Own]);
                }
            }
        })
        .trips(&["> 1 tools/call ; < 1 {resultType:'input_required'}", "> 1 tools/call ; < 1 {resultType:'input_required',inputRequests:[]}"])
        .passes(&["> 1 tools/call ; < 1 {resultType:'input_required',requestState:''}"]),
    Rule::must("mrtr/supported-methods-only", "basic/patterns/mrtr#supported-requests")
        .since(V2026_07_28)
        .says("Only tools/call, prompts/get and resources/read get input_required.", "Give every other request its result or an error.")
        .needs(WAITING)
        .check(|view, found| {
            for call in waiting(view).filter(|call| shape::params(view.revision, call.method, &Value::Null).is_some()) {
                let is_supported = matches!(call.method, method::TOOLS_CALL | method::PROMPTS_GET | method::RESOURCES_READ);
                found.require(is_supported, call, || format!("{} got input_required", call.name()));
            }
        })
        .trips(&["> 1 tools/list ; < 1 {resultType:'input_required',requestState:''}"])
        .passes(&[asked!("> 2 acme/extension ; < 2 {resultType:'input_required',requestState:''}")]),
    Rule::must("mrtr/request-kinds", PAGE)
        .since(V2026_07_28)
        .says(
            "Each input request is elicitation/create, sampling/createMessage or roots/list.",
            "Give each entry one of those as its method, with its params beside it.",
        )
        .needs("an input request")
        .check(|view, found| {
            for (call, (key, entry)) in waiting(view).flat_map(|call| input_requests(call).map(move |entry| (call, entry))) {
                let is_known = KINDS.iter().any(|(method, _)| entry["method"] == *method) || holds_redaction(&entry["method"]);
                found.require(is_known && (entry.get("params").is_none_or(Value::is_object)), call, || {
                    format!("{}: the input request {} is {}", subject(call), show(&key.as_str().into()), show(entry))
                });
            }
        })
        .trips(&["> 1 tools/call ; < 1 {resultType:'input_required',inputRequests:{k:{method:'ping'}}}"])
        .passes(&[asked!("")]),
    Rule::must("mrtr/keys-unique", PAGE)
        .since(V2026_07_28)
        .says("No key occurs twice in inputRequests.", "Give each input request its own key.")
        .needs("an input request")
        .check(|view, found| {
            for response in waiting(view).filter(|call| input_requests(*call).next().is_some()).filter_map(Msg::response) {
                let Ok(sent) = serde_json::from_str::<SentResponse>(&response.text()) else { continue };
                let mut seen = HashSet::new();
                let repeated = sent.result.input_requests.0.into_iter().map(Value::from).find(|key| !seen.insert(key.clone()));
                let repeated = repeated.filter(|key| !holds_redaction(key));
                found.report(response, repeated.map(|key| format!("{}: the key {} occurs twice", subject(response), show(&key))));
            }
        })
        .trips(&[r#"> 1 tools/call ; < raw {"jsonrpc":"2.0","id":1,"result":{"resultType":"input_required","inputRequests":{"k":{},"k":{}}}}"#])
        .passes(&[asked!("")]),
    Rule::must("mrtr/declared-capability-only", PAGE)
        .since(V2026_07_28)
        .says(
            "A server asks only for what that very request declared in its client capabilities.",
            "Check the request's capabilities, and answer with error -32021 if one is needed and absent.",
        )
        .needs("an input request")
        .yields_to(&["stateless/capabilities-per-request"])
        .check(|view, found| {
            for ask in Ask::all(view).filter(|ask| ask.message.client_capabilities().is_some()) {
                let Some((_, needed)) = KINDS.iter().find(|(method, _)| ask.method == *method) else { continue };
                found.require(ask.capability(needed).is_some(), ask.message, || {
                    format!("{}, though the request did not declare `{needed}`", ask.subject())
                });
            }
        })
        .trips(&["@ | client {sampling:{}} ; > 1 tools/call ; < 1 {resultType:'input_required',inputRequests:{k:{method:'roots/list'}}}"])
        .passes(&[asked!("")]),
    Rule::must("mrtr/altered-state-rejected", PAGE)
        .since(V2026_07_28)
        .says(
            "A server rejects an altered requestState, if that state bears on authorization, access or business logic.",
            "Sign or encrypt the state, and verify it on each retry.",
        )
        .unjudgeable("only the server's owner knows what its state bears on"),
    Rule::should("mrtr/state-bound-to-request", PAGE)
        .since(V2026_07_28)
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
    Rule::should("mrtr/invalid-responses-error", "basic/patterns/mrtr#error-handling")
        .since(V2026_07_28)
        .says("A retry with malformed inputResponses gets a JSON-RPC error.", "Validate inputResponses, and answer with -32602.")
        .needs("a retry with malformed inputResponses")
        .check(|view, found| {
            for Retry { call, .. } in Retry::all(view).into_iter().filter(|retry| is_malformed(view, *retry)) {
                if succeeded(call) || failed(call) {
                    found.require(call.error().is_some(), call, || format!("{} with malformed inputResponses got a result", subject(call)));
                }
            }
        })
        .trips(&[
            asked!("> 2 tools/call {name:'a',inputResponses:'x'} ; < 2 {content:[]}"),
            asked!("> 2 tools/call {name:'a',inputResponses:{k:5}} ; < 2 {content:[]}"),
        ])
        .passes(&[asked!("> 2 tools/call {name:'a',inputResponses:'x'} ; < 2 error -32602")]),
    Rule::should("mrtr/extra-responses-ignored", "basic/patterns/mrtr#error-handling")
        .since(V2026_07_28)
        .says("Answers that the server never asked for do not make a retry fail.", "Read the keys that were asked for, and ignore the rest.")
        .needs("a retry with an answer that was not asked for")
        .check(|view, found| {
            let (retries, working) = retries_and_working_calls(view);
            for retry in retries.into_iter().filter(|retry| retry.has_extra_answers() && is_complete(view, *retry)) {
                let call = retry.call;
                if succeeded(call) || wants_input(call) {
                    found.pass();
                } else if failed(call) && working.contains(&identity(call)) {
                    found.fault(call, format!("{} failed because of an answer that was not asked for", subject(call)));
                }
            }
        })
        .trips(&[asked!("> 2 tools/call {name:'a',inputResponses:{k:{roots:[]}}} ; < 2 {content:[]}
                         > 3 tools/call {name:'a'} ; < 3 {resultType:'input_required',inputRequests:{k:{method:'roots/list'}}}
                         > 4 tools/call {name:'a',inputResponses:{k:{roots:[]},x:{roots:[]}}} ; < 4 error -32602")])
        .passes(&[asked!("> 2 tools/call {name:'a',inputResponses:{k:{roots:[]},x:{roots:[]}}} ; < 2 {content:[]}")]),
    Rule::should("mrtr/missing-response-asked-again", "basic/patterns/mrtr#error-handling")
        .since(V2026_07_28)
        .says("A retry that lacks a needed answer gets input_required again, not an error.", "Ask again for what is missing.")
        .needs("a retry that lacks an answer")
        .check(|view, found| {
            let (retries, working) = retries_and_working_calls(view);
            for retry in retries.into_iter().filter(|retry| !is_malformed(view, *retry) && !is_complete(view, *retry)) {
                let call = retry.call;
                if wants_input(call) || (failed(call) && working.contains(&identity(call))) {
                    found.require(wants_input(call), call, || format!("{} without an answer failed, and was not asked again", subject(call)));
                }
            }
        })
        .trips(&[asked!("> 2 tools/call {name:'a',inputResponses:{}} ; < 2 error -32602
                         > 3 tools/call {name:'a',inputResponses:{k:{roots:[]}}} ; < 3 {content:[]}")])
        .passes(&[asked!("> 2 tools/call {name:'a',inputResponses:{}} ; < 2 {resultType:'input_required',requestState:''}")]),
];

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
    let working = exact.filter(|retry| succeeded(retry.call)).map(|retry| identity(retry.call)).collect();
    (retries, working)
}

fn state_is_bound(view: View<'_>, found: &mut Findings) {
    let mut issued: HashMap<_, HashSet<_>> = HashMap::new();
    for call in waiting(view) {
        let state = call.result().and_then(|result| result.get("requestState"));
        state.into_iter().for_each(|state| _ = issued.entry((server(call), state)).or_default().insert(identity(call)));
    }
    let with_state =
        || view.requests(Client).filter(|call| call.is_fair() && call.params()["requestState"].is_string());
    let checking: HashSet<_> = with_state()
        .filter(|call| failed(*call) && !issued.contains_key(&(server(*call), &call.params()["requestState"])))
        .map(identity)
        .collect();
    for call in with_state().filter(|call| checking.contains(&identity(*call)) && call.response().is_some()) {
        let state = &call.params()["requestState"];
        if !holds_redaction(state)
            && issued.get(&(server(call), state)).is_some_and(|own| !own.contains(&identity(call)))
        {
            found
                .require(!succeeded(call), call, || format!("{} accepted the state of another request", subject(call)));
        }
    }
}

/// A response read from its bytes, since a parsed object keeps only one of two equal keys.
#[derive(Deserialize)]
struct SentResponse {
    result: SentResult,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SentResult {
    input_requests: Keys,
}

struct Keys(Vec<String>);

impl<'de> Deserialize<'de> for Keys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Keys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, IgnoredAny)) = map.next_entry()? {
            self.0.push(key);
        }
        Ok(self)
    }
}
