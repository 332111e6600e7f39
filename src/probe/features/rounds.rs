//! Sees a call through the server's questions, and then answers them badly.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::respondent::{Manner, answer};
use crate::jsonrpc::Code;
use crate::mcp::{meta, method};
use crate::probe::session::Session;
use crate::probe::wire::Reply;
use crate::rules::features::ABSENT;

const MOST_ROUNDS: usize = 8;
const MOST_ASKERS: usize = 8;

/// A call during which the server asked the client for something.
#[derive(Clone, PartialEq)]
pub struct Asker {
    method: &'static str,
    params: Value,
}

/// The last reply, once whatever the server asks has been given.
pub async fn converse(session: &Session, method: &'static str, mut params: Value) -> (Reply, Option<Asker>) {
    let wire = session.current_wire().await;
    let asked = wire.respondent.asked();
    let mut reply = session.ask(method, params.clone()).await;
    let had_meta = params.as_object_mut().and_then(|params| params.shift_remove("_meta")).is_some();
    // If it is `_meta` that the server refuses, this shows it, and the result is still judged.
    if had_meta && matches!(reply.code(), Some(Code::INVALID_PARAMS | Code::INVALID_REQUEST)) {
        reply = session.ask(method, params.clone()).await;
    }
    // A request of the handshake era does not say which call it is for, and it is tools that ask.
    let has_asked =
        waiting(session, &reply).is_some() || (method == method::TOOLS_CALL && wire.respondent.asked() > asked);
    let asker = Asker { method, params };
    (asker.finish(session, reply, Manner::Accept).await, has_asked.then_some(asker))
}

pub async fn probe(session: &Session, all: &[Asker]) {
    let mut names = HashSet::new();
    let askers: Vec<_> = all.iter().filter(|asker| names.insert(asker.name())).take(MOST_ASKERS).collect();
    if askers.is_empty() {
        return;
    }
    let session = session.probe("input-requests");
    for asker in &askers {
        if session.revision.is_stateless() {
            let others = || all.iter().filter(|other| other != asker);
            asker.retry_badly(&session, others().find(|other| other.name() != asker.name()).or(others().next())).await;
        } else {
            asker.answer_badly(&session).await;
        }
    }
    let (nothing, bare) = (json!({}), json!({"roots": {}, "sampling": {}, "elicitation": {}}));
    if session.revision.is_stateless() {
        for (asker, capabilities) in askers.iter().flat_map(|asker| [(asker, &nothing), (asker, &bare)]) {
            let mut params = asker.params.clone();
            meta::add(&mut params, meta::CLIENT_CAPABILITIES, capabilities.clone());
            session.ask(asker.method, params).await;
        }
        return;
    }
    // With a handshake, other capabilities take another connection, which may cost a process.
    let has_used_options = session.current_wire().await.respondent.has_used_options();
    let limited = [session.second().await, if has_used_options { session.another(bare).await } else { None }];
    for (limited, asker) in
        limited.iter().flatten().flat_map(|limited| askers.iter().map(move |asker| (limited, asker)))
    {
        limited.ask(asker.method, asker.params.clone()).await;
    }
}

impl Asker {
    fn name(&self) -> (&str, &Value) {
        (self.method, self.params.get("name").unwrap_or(&self.params["uri"]))
    }

    async fn finish(&self, session: &Session, mut reply: Reply, manner: Manner) -> Reply {
        for _ in 0..MOST_ROUNDS {
            let Some(asking) = waiting(session, &reply) else { break };
            reply = session.ask(self.method, self.retry(asking, manner)).await;
        }
        reply
    }

    fn retry(&self, asking: &Value, manner: Manner) -> Value {
        let mut params = self.params.clone();
        if let Some(requests) = asking["inputRequests"].as_object() {
            let answered = |(key, request): (&String, &Value)| {
                Some((key.clone(), answer(request["method"].as_str()?, &request["params"], manner)?))
            };
            params["inputResponses"] = requests.iter().filter_map(answered).collect::<Map<_, _>>().into();
        }
        if let Some(state) = asking.get("requestState") {
            params["requestState"] = state.clone();
        }
        params
    }

    /// The result of a fresh first round. A state may be good for one retry only.
    async fn ask(&self, session: &Session) -> Option<Value> {
        waiting(session, &session.ask(self.method, self.params.clone()).await).cloned()
    }

    async fn retry_with(&self, session: &Session, manner: Manner, change: impl FnOnce(&mut Value)) -> Option<Reply> {
        let mut params = self.retry(&self.ask(session).await?, manner);
        change(&mut params);
        Some(session.ask(self.method, params).await).filter(|reply| reply.response.is_some())
    }

    /// Stops at the first retry that gets no response.
    async fn retry_badly(&self, session: &Session, other: Option<&Self>) -> Option<()> {
        let asking = self.ask(session).await?;
        let requests = asking["inputRequests"].as_object().cloned().unwrap_or_default();
        if requests.values().any(|request| request["method"] == method::ELICIT) {
            for manner in [Manner::Decline, Manner::Cancel, Manner::Botch] {
                self.retry_with(session, manner, |_| {}).await?;
            }
        }
        let with = async |change: &dyn Fn(&mut Value)| self.retry_with(session, Manner::Accept, change).await;
        if let Some(key) = requests.keys().next_back() {
            let edit = |params: &mut Value, key: &str, answer: Option<Value>| {
                let Some(answers) = params.get_mut("inputResponses").and_then(Value::as_object_mut) else { return };
                answers.shift_remove(key);
                answers.extend(answer.map(|answer| (key.to_owned(), answer)));
            };
            with(&|params| edit(params, ABSENT, Some(json!({"action": "decline"})))).await?;
            with(&|params| edit(params, key, None)).await?;
            with(&|params| edit(params, key, Some(json!("not an answer")))).await?;
            with(&|params| params["inputResponses"] = json!("not an object")).await?;
        }
        // Only a server that refuses a state of our making has one worth trying on another call.
        asking.get("requestState")?;
        with(&|params| params["requestState"] = ABSENT.into()).await?;
        let foreign = other?.ask(session).await?.get("requestState")?.clone();
        with(&|params| params["requestState"] = foreign.clone()).await.map(drop)
    }

    async fn answer_badly(&self, session: &Session) {
        for manner in [Manner::Decline, Manner::Botch] {
            let wire = session.current_wire().await;
            wire.respondent.set_manner(manner);
            session.ask(self.method, self.params.clone()).await;
            wire.respondent.set_manner(Manner::Accept);
        }
    }
}

fn waiting<'a>(session: &Session, reply: &'a Reply) -> Option<&'a Value> {
    reply.result().filter(|result| session.revision.is_stateless() && result["resultType"] == "input_required")
}
