//! Asks for suggestions, which also gives the other probes values that the server accepts.

use serde_json::{Map, Value, json};

use super::{declares, send_all};
use crate::mcp::method;
use crate::probe::session::Session;
use crate::rules::features::ABSENT;
use crate::schema::generate::AWKWARD_TEXT;

const COMPLETE: &str = method::COMPLETE;
const MOST_ARGUMENTS: usize = 10;

/// The first suggestion for each of these arguments of a prompt or template, where there is one.
pub async fn suggestions(session: &Session, reference: Value, names: &[&str]) -> Map<String, Value> {
    let session = session.probe("completion");
    let mut chosen = Map::new();
    for name in names.iter().take(MOST_ARGUMENTS) {
        // Nothing typed draws the longest answer.
        let mut params = json!({"ref": reference, "argument": {"name": name, "value": ""}});
        if session.revision.has_structured_content() && !chosen.is_empty() {
            params["context"] = json!({"arguments": chosen});
        }
        let reply = session.ask(COMPLETE, params).await;
        let Some(result) = reply.result() else { break };
        let first = result["completion"]["values"][0].as_str();
        chosen.extend(first.map(|first| ((*name).to_owned(), first.into())));
    }
    chosen
}

/// What the errors, and an answer with nothing to suggest, look like.
pub async fn edge_cases(session: &Session, prompts: &[Value]) {
    let session = session.probe("completion");
    let argument = |name: &Value, value: &str| json!({"name": name, "value": value});
    let reference = |name: &Value| json!({"type": "ref/prompt", "name": name});
    let real = prompts.iter().find(|prompt| prompt["arguments"][0]["name"].is_string());
    let (prompt, name) = real
        .map_or((json!(ABSENT), json!("name")), |real| (real["name"].clone(), real["arguments"][0]["name"].clone()));
    let mut all = vec![json!({"ref": reference(&prompt), "argument": argument(&name, AWKWARD_TEXT)})];
    if declares(&session, "completions") {
        all.extend([
            json!({"ref": reference(&ABSENT.into()), "argument": argument(&name, "")}),
            json!({"ref": reference(&prompt)}),
            json!({"argument": argument(&name, "")}),
        ]);
    }
    send_all(all.into_iter().map(|params| session.request(COMPLETE, params))).await;
}
