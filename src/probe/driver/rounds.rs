//! Sees a call through the server's questions.

use serde_json::{Value, json};

use super::stand_in::answer;
use super::{FormAnswer, Reply, Session};
use crate::jsonrpc::Code;
use crate::mcp::{method, outcome};

const MOST_ROUNDS: usize = 8;

/// A call during which the server asked the client for something.
#[derive(Clone, PartialEq)]
pub struct Asker {
    pub method: &'static str,
    pub params: Value,
}

/// The last reply, once whatever the server asks has been given, and the call itself if the server did ask.
pub async fn converse(session: &Session, method: &'static str, mut params: Value) -> (Reply, Option<Asker>) {
    let connection = session.connection().await;
    let earlier_questions = connection.stand_in.questions();
    let mut reply = session.ask(method, params.clone()).await;
    let had_meta = params.as_object_mut().and_then(|params| params.shift_remove("_meta")).is_some();
    // If it is `_meta` that the server refuses, a try without it shows that, and the result is still judged.
    if had_meta && matches!(reply.code(), Some(Code::INVALID_PARAMS | Code::INVALID_REQUEST)) {
        reply = session.ask(method, params.clone()).await;
    }
    // A question of the handshake era does not say which call it is for, so it is put down to a tool.
    let has_asked = input_required(session, &reply).is_some()
        || (method == method::TOOLS_CALL && connection.stand_in.questions() > earlier_questions);
    let asker = Asker { method, params };
    for _ in 0..MOST_ROUNDS {
        let Some(round) = input_required(session, &reply) else { break };
        reply = session.ask(method, asker.retry(round, FormAnswer::Accept)).await;
    }
    (reply, has_asked.then_some(asker))
}

impl Asker {
    /// The tool, prompt or resource that it uses.
    pub fn subject(&self) -> (&str, &Value) {
        (self.method, &self.params[method::subject_member(self.method).unwrap_or_default()])
    }

    /// Makes the call anew, and gives the result if that asks for input.
    pub async fn first_round(&self, session: &Session) -> Option<Value> {
        input_required(session, &session.ask(self.method, self.params.clone()).await).cloned()
    }

    /// The params of the call again, with the answers to this round and its state.
    pub fn retry(&self, round: &Value, form_answer: FormAnswer) -> Value {
        let mut params = self.params.clone();
        if let Some(questions) = round["inputRequests"].as_object() {
            params["inputResponses"] = json!({});
            for (key, question) in questions {
                let method = question["method"].as_str().unwrap_or_default();
                if let Some(answer) = answer(method, &question["params"], form_answer) {
                    params["inputResponses"][key] = answer;
                }
            }
        }
        if let Some(state) = round.get("requestState") {
            params["requestState"] = state.clone();
        }
        params
    }
}

fn input_required<'a>(session: &Session, reply: &'a Reply) -> Option<&'a Value> {
    reply.result().filter(|result| session.is_stateless() && outcome::needs_input(result))
}
