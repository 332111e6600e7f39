//! Asks for suggestions where there are none, and with params that are wrong, to see the answers and the errors.

use serde_json::Map;

use crate::probe::case::*;
use crate::schema::generate::AWKWARD_TEXT;

pub const CASE: Case = Case::new("completion", |session, context| Box::pin(send(session, context)));

const MOST_ARGUMENTS: usize = 10;

async fn send(session: &Session, context: &Context) {
    let offer = context.offer();
    let (prompt, argument) =
        match offer.entries(List::PROMPTS).iter().find(|prompt| prompt["arguments"][0]["name"].is_string()) {
            Some(prompt) => (prompt["name"].clone(), prompt["arguments"][0]["name"].clone()),
            None => (json!(ABSENT), json!("name")),
        };
    let (reference, empty) = (json!({"type": "ref/prompt", "name": prompt}), json!({"name": argument, "value": ""}));
    let mut all = vec![json!({"ref": reference, "argument": {"name": argument, "value": AWKWARD_TEXT}})];
    if session.declares("completions") {
        all.push(json!({"ref": {"type": "ref/prompt", "name": ABSENT}, "argument": empty}));
        all.push(json!({"ref": reference}));
        all.push(json!({"argument": empty}));
    }
    send_all(all.into_iter().map(|params| session.request(method::COMPLETE, params))).await;
}

/// The first suggestion for each of these arguments of a prompt or template, where there is one.
/// That gives other cases values that the server accepts.
pub async fn suggestions(session: &Session, reference: Value, names: &[&str]) -> Map<String, Value> {
    let session = session.labelled("completion");
    let mut chosen = Map::new();
    for name in names.iter().take(MOST_ARGUMENTS) {
        // An empty value draws the longest answer.
        let mut params = json!({"ref": reference, "argument": {"name": name, "value": ""}});
        if session.revision.has_structured_content() && !chosen.is_empty() {
            params["context"] = json!({"arguments": chosen});
        }
        let reply = session.ask(method::COMPLETE, params).await;
        let Some(result) = reply.result() else { break };
        if let Some(first) = result["completion"]["values"][0].as_str() {
            chosen.insert((*name).to_owned(), first.into());
        }
    }
    chosen
}
