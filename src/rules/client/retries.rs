//! How a stateless client retries after `input_required`.

use crate::rules::prelude::*;

const CLIENT_REQUIREMENTS: &str = "basic/patterns/mrtr#client-requirements-basic-workflow";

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
    Rule::must("mrtr/client-new-id", STATELESS_CLIENT, CLIENT_REQUIREMENTS)
        .says("A retry has another id than the request that drew `input_required`.", "Send it as a new request.")
        .needs("a retry")
        .across_requests()
        .check(new_id)
        .trips(&[asked!("", "> 1 tools/call {name:'t',inputResponses:{}}")])
        .passes(&[asked!("", "> 2 tools/call {name:'t',inputResponses:{}}")]),
    Rule::must("mrtr/client-state-echoed", STATELESS_CLIENT, CLIENT_REQUIREMENTS)
        .says(
            "A retry repeats requestState unchanged, and has none if the result had none.",
            "Copy the string; do not parse it.",
        )
        .needs("a retry")
        .across_requests()
        .check(state_echoed)
        .trips(&[
            asked!(",requestState:'s'", "> 2 tools/call {name:'t',inputResponses:{}}"),
            asked!("", "> 2 tools/call {name:'t',inputResponses:{},requestState:''}"),
        ])
        .passes(&[asked!(",requestState:'s'", "> 2 tools/call {name:'t',requestState:'s'}")]),
    Rule::must("mrtr/client-answers-requests", STATELESS_CLIENT, CLIENT_REQUIREMENTS)
        .says(
            "A retry has an answer of the right type under each key of inputRequests.",
            "Answer every entry; decline a form rather than leave it out.",
        )
        .needs("a retry after inputRequests")
        .yields_to(&["elicitation/client-result-shape", "sampling/client-result-shape"])
        .across_requests()
        .check(answers_requests)
        .trips(&[
            asked!("", "> 2 tools/call {name:'t',inputResponses:{other:{roots:[]}}}"),
            asked!("", "> 2 tools/call {name:'t',inputResponses:{k:{action:'accept'}}}"),
        ])
        .passes(&[asked!("", "> 2 tools/call {name:'t',inputResponses:{k:{roots:[]}}}")]),
    Rule::must("mrtr/client-state-not-shared", STATELESS_CLIENT, CLIENT_REQUIREMENTS)
        .says(
            "A requestState and its answers go only into the retry of the request that drew them.",
            "Keep them with that call, not with the connection.",
        )
        .needs("a request with a requestState or answers")
        .across_requests()
        .check(state_not_shared)
        .trips(&[
            asked!(",requestState:'s'", "> 2 tools/call {name:'other',requestState:'s'}"),
            asked!("", "> 2 prompts/get {name:'t',inputResponses:{k:{}}}"),
        ])
        .passes(&[asked!(
            ",requestState:'s'",
            "> 2 tools/call {name:'other'} ; > 3 tools/call {name:'t',requestState:'s'}"
        )]),
];

fn new_id(view: View<'_>, found: &mut Findings) {
    for (asking, retry) in retries(view) {
        let problem = || format!("{} was retried under the same id", retry.subject());
        found.require(asking.id() != retry.id(), (asking, retry), problem);
    }
}

fn state_echoed(view: View<'_>, found: &mut Findings) {
    for (asking, retry) in retries(view) {
        let (given, sent) = (asking.state_given(), &retry.params()["requestState"]);
        let problem = || format!("the state was {}, and the retry has {}", show(given), show(sent));
        found.require(given == sent, (asking, retry), problem);
    }
}

fn answers_requests(view: View<'_>, found: &mut Findings) {
    for (asking, retry) in retries(view) {
        for (key, entry) in asking.input_requests() {
            let Some(answer) = retry.params()["inputResponses"].get(key) else {
                found.fault((asking, retry), format!("there is no answer under `{key}`"));
                continue;
            };
            let method = entry["method"].as_str().unwrap_or_default();
            let faults = shape::result(view.revision, method, answer).unwrap_or_default();
            let fault = faults.iter().find(|fault| fault.found.is_none() || fault.path.is_empty());
            let problem = fault.map(|fault| format!("the answer under `{key}` is not one to {method}: {fault}"));
            found.report((asking, retry), problem);
        }
    }
}

fn state_not_shared(view: View<'_>, found: &mut Findings) {
    let mut owners: HashMap<_, Vec<Msg>> = HashMap::new();
    for request in view.requests(Client).filter(|request| !method::is_about_task(request.method)) {
        let (conversation, params) = (request.conversation().number, request.params());
        for carried in Carried::all(&params["requestState"], entries(&params["inputResponses"])) {
            let Some(askers) = owners.get(&(conversation, carried)) else { continue };
            // Arguments are left aside: a client may correct one in its retry.
            let is_own = askers.iter().rev().any(|asker| asker.subject() == request.subject());
            let problem = || format!("{} carries what another request drew", request.subject());
            found.require(is_own, (askers.last().copied(), request), problem);
        }
        for carried in Carried::all(request.state_given(), request.input_requests()) {
            owners.entry((conversation, carried)).or_default().push(request);
        }
    }
}

/// Each call that drew `input_required`, with its retry. Of like calls that wait side by side,
/// the one whose state the retry has is meant; with no such one, only a lone call is.
pub fn retries(view: View<'_>) -> Vec<(Msg<'_>, Msg<'_>)> {
    let mut waiting: HashMap<_, Vec<Msg<'_>>> = HashMap::new();
    let mut found = Vec::new();
    for call in view.requests(Client).filter(|_| view.revision.is_stateless()) {
        let askers = waiting.entry((call.conversation().number, call.identity())).or_default();
        if call.is_retry() {
            let own = askers.iter().rposition(|asking| *asking.state_given() == call.params()["requestState"]);
            if own.is_some() || askers.len() == 1 {
                found.push((askers.remove(own.unwrap_or(0)), call));
            }
        }
        if call.needs_input() {
            askers.push(call);
        }
    }
    found
}

/// What a retry takes over from the result that it answers.
#[derive(PartialEq, Eq, Hash)]
enum Carried<'a> {
    State(&'a str),
    Key(&'a str),
}

impl<'a> Carried<'a> {
    fn all(state: &'a Value, keyed: impl Iterator<Item = (&'a String, &'a Value)>) -> impl Iterator<Item = Self> {
        state.as_str().map(Self::State).into_iter().chain(keyed.map(|(key, _)| Self::Key(key)))
    }
}
