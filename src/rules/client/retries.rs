//! How a stateless client retries after `input_required`.

use std::collections::HashMap;

use crate::rules::features::asks::{identity, input_requests};
use crate::rules::features::outcome::wants_input;
use crate::rules::features::shapes::subject;
use crate::rules::prelude::*;
use crate::rules::shape;

/// An example in which the server has answered a call of `t` by asking for roots under the key `k`.
macro_rules! asked {
    ($state:literal, $steps:literal) => {
        concat!(
            "> 1 tools/call {name:'t'} ; < 1 {resultType:'input_required',inputRequests:{k:{method:'roots/list'}}",
            $state,
            "} ; ",
            $steps
        )
    };
}

pub const RULES: &[Rule] = &[
    Rule::must("mrtr/client-new-id", "basic/patterns/mrtr#client-requirements-basic-workflow")
        .client()
        .since(V2026_07_28)
        .says("A retry has another id than the request that drew `input_required`.", "Send it as a new request.")
        .needs("a retry")
        .check(|view, found| {
            for (asking, retry) in retries(view) {
                found.require(asking.id() != retry.id(), (asking, retry), || {
                    format!("{} was retried under the same id", subject(retry))
                });
            }
        })
        .trips(&[asked!("", "> 1 tools/call {name:'t',inputResponses:{}}")])
        .passes(&[asked!("", "> 2 tools/call {name:'t',inputResponses:{}}")]),
    Rule::must("mrtr/client-state-echoed", "basic/patterns/mrtr#client-requirements-basic-workflow")
        .client()
        .since(V2026_07_28)
        .says(
            "A retry repeats requestState unchanged, and has none if the result had none.",
            "Copy the string; do not parse it.",
        )
        .needs("a retry")
        .check(|view, found| {
            for (asking, retry) in retries(view) {
                let (given, sent) = (state_given(asking), &retry.params()["requestState"]);
                found.require(given == sent, (asking, retry), || {
                    format!("the state was {}, and the retry has {}", show(given), show(sent))
                });
            }
        })
        .trips(&[
            asked!(",requestState:'s'", "> 2 tools/call {name:'t',inputResponses:{}}"),
            asked!("", "> 2 tools/call {name:'t',inputResponses:{},requestState:''}"),
        ])
        .passes(&[asked!(",requestState:'s'", "> 2 tools/call {name:'t',requestState:'s'}")]),
    Rule::must("mrtr/client-answers-requests", "basic/patterns/mrtr#client-requirements-basic-workflow")
        .client()
        .since(V2026_07_28)
        .says(
            "A retry has an answer of the right type under each key of inputRequests.",
            "Answer every entry; decline a form rather than leave it out.",
        )
        .needs("a retry after inputRequests")
        .yields_to(&["elicitation/client-result-shape", "sampling/client-result-shape"])
        .check(|view, found| {
            for (asking, retry) in retries(view) {
                for (key, entry) in input_requests(asking) {
                    let method = entry["method"].as_str().unwrap_or_default();
                    found.report(
                        (asking, retry),
                        match retry.params()["inputResponses"].get(key) {
                            None => Some(format!("there is no answer under `{key}`")),
                            Some(answer) => shape::result(view.revision, method, answer)
                                .and_then(|faults| {
                                    faults.into_iter().find(|fault| fault.found.is_none() || fault.path.is_empty())
                                })
                                .map(|fault| format!("the answer under `{key}` is not one to {method}: {fault}")),
                        },
                    );
                }
            }
        })
        .trips(&[
            asked!("", "> 2 tools/call {name:'t',inputResponses:{other:{roots:[]}}}"),
            asked!("", "> 2 tools/call {name:'t',inputResponses:{k:{action:'accept'}}}"),
        ])
        .passes(&[asked!("", "> 2 tools/call {name:'t',inputResponses:{k:{roots:[]}}}")]),
    Rule::must("mrtr/client-state-not-shared", "basic/patterns/mrtr#client-requirements-basic-workflow")
        .client()
        .since(V2026_07_28)
        .says(
            "A requestState and its answers go only into the retry of the request that drew them.",
            "Keep them with that call, not with the connection.",
        )
        .needs("a request with a requestState or answers")
        .check(|view, found| {
            let mut owners: HashMap<_, Vec<Msg>> = HashMap::new();
            for request in view.requests(Client) {
                let conversation = request.conversation().number;
                let sent = request.params()["inputResponses"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(key, _)| (false, key.as_str()));
                for (is_state, text) in
                    request.params()["requestState"].as_str().map(|state| (true, state)).into_iter().chain(sent)
                {
                    let Some(askers) = owners.get(&(conversation, is_state, text)) else { continue };
                    // Arguments are left aside: a client may correct one in its retry.
                    let is_own = askers.iter().rev().any(|asker| subject(*asker) == subject(request));
                    found.require(is_own, (askers.last().copied(), request), || {
                        format!("{} carries what another request drew", subject(request))
                    });
                }
                let given = input_requests(request).map(|(key, _)| (false, key.as_str()));
                for (is_state, text) in
                    state_given(request).as_str().map(|state| (true, state)).into_iter().chain(given)
                {
                    owners.entry((conversation, is_state, text)).or_default().push(request);
                }
            }
        })
        .trips(&[
            asked!(",requestState:'s'", "> 2 tools/call {name:'other',requestState:'s'}"),
            asked!("", "> 2 prompts/get {name:'t',inputResponses:{k:{}}}"),
        ])
        .passes(&[asked!(
            ",requestState:'s'",
            "> 2 tools/call {name:'other'} ; > 3 tools/call {name:'t',requestState:'s'}"
        )]),
];

/// Each call that drew `input_required`, with its retry. Of like calls that wait side by side,
/// the one whose state the retry has is meant; with no such one, only a lone call is.
pub fn retries(view: View<'_>) -> Vec<(Msg<'_>, Msg<'_>)> {
    let mut waiting: HashMap<_, Vec<Msg<'_>>> = HashMap::new();
    let mut found = Vec::new();
    for call in view.requests(Client).filter(|_| view.revision.is_stateless()) {
        let params = call.params();
        let askers = waiting.entry((call.conversation().number, identity(call))).or_default();
        if params.get("inputResponses").is_some() || params.get("requestState").is_some() {
            let own = askers.iter().rposition(|asking| *state_given(*asking) == params["requestState"]);
            found.extend(own.or((askers.len() == 1).then_some(0)).map(|index| (askers.remove(index), call)));
        }
        if wants_input(call) {
            askers.push(call);
        }
    }
    found
}

fn state_given(call: Msg<'_>) -> &Value {
    call.result().map_or(&Value::Null, |result| &result["requestState"])
}
