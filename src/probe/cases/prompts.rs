//! Gets each listed prompt with all its arguments, with awkward ones and with some left out, and one that does not exist.

use serde_json::Map;

use super::completion::suggestions;
use crate::probe::case::*;
use crate::schema::generate::{AWKWARD_TEXT, text_for};

pub const CASE: Case = Case::new("prompts", |session, context| Box::pin(send(session, context)));

const MOST_PROMPTS: usize = 50;

async fn send(session: &Session, context: &Context) {
    let offer = context.offer();
    let listed = offer.entries(List::PROMPTS);
    if session.declares("prompts") || !listed.is_empty() {
        let each =
            sample(session, listed, MOST_PROMPTS, "prompts").into_iter().map(|prompt| get(session, context, prompt));
        join!(join_all(each), session.ask(method::PROMPTS_GET, json!({"name": ABSENT})));
    }
}

async fn get(session: &Session, context: &Context, prompt: &Value) {
    let (mut all, mut required) = (Vec::new(), Vec::new());
    for argument in prompt["arguments"].as_array().into_iter().flatten() {
        let Some(name) = argument["name"].as_str() else { continue };
        all.push(name);
        if argument["required"] == true {
            required.push(name);
        }
    }
    let suggested = suggestions(session, json!({"type": "ref/prompt", "name": prompt["name"]}), &all).await;
    let described = |name: &str| {
        let argument = prompt["arguments"].as_array()?.iter().find(|argument| argument["name"] == name)?;
        argument["description"].as_str()
    };
    let guess = |name: &str| text_for(name, described(name).unwrap_or_default());
    let likely = |name: &str| suggested.get(name).cloned().unwrap_or_else(|| guess(name));
    let mut variants = vec![json!({"name": prompt["name"]})];
    if required.is_empty() {
        variants.push(params(prompt, &[], likely));
    }
    if !all.is_empty() {
        variants.push(params(prompt, &all, |_| AWKWARD_TEXT.into()));
    }
    if !required.is_empty() && required != all {
        variants.push(params(prompt, &required, likely));
    }
    for left_out in required.iter().take(MOST_LEFT_OUT) {
        let others: Vec<_> = required.iter().copied().filter(|name| name != left_out).collect();
        variants.push(params(prompt, &others, likely));
    }
    let proper = with_progress_and_logs(session, params(prompt, &all, likely), "debug");
    let variants = variants.into_iter().map(|params| session.request(method::PROMPTS_GET, params));
    join!(context.converse(session, method::PROMPTS_GET, proper), send_all(variants));
}

fn params(prompt: &Value, names: &[&str], value_for: impl Fn(&str) -> Value) -> Value {
    let arguments: Map<_, _> = names.iter().map(|name| ((*name).to_owned(), value_for(name))).collect();
    json!({"name": prompt["name"], "arguments": arguments})
}
