//! Fills each resource template with likely values and with absent ones, and reads both.

use super::completion::suggestions;
use crate::mcp::uri_template::expand;
use crate::probe::case::*;

pub const CASE: Case = Case::new("resources", |session, context| Box::pin(send(session, context)));

const MOST_TEMPLATES: usize = 25;

async fn send(session: &Session, context: &Context) {
    let offer = context.offer();
    let chosen = sample(session, offer.entries(List::TEMPLATES), MOST_TEMPLATES, "templates");
    join_all(chosen.into_iter().map(|template| read(session, context, template))).await;
}

/// A made-up URI with such a scheme could send the server to some other host.
pub fn is_remote(scheme: &str) -> bool {
    ["http", "https", "ws", "wss", "ftp", "sftp", "ssh", "git", "smb"].contains(&&*scheme.to_ascii_lowercase())
}

async fn read(session: &Session, context: &Context, template: &Value) -> Option<()> {
    let text = template["uriTemplate"].as_str()?;
    let mut names = Vec::new();
    let absent = expand(text, |variable| {
        names.push(variable.name);
        Some(ABSENT.into())
    })?;
    let suggested = suggestions(session, json!({"type": "ref/resource", "uri": text}), &names).await;
    let (scheme, _) = text.split_once(':')?;
    if !is_remote(scheme) && !scheme.contains('{') {
        let likely_value = |name: &str| suggested.get(name).and_then(Value::as_str).unwrap_or("1").to_owned();
        let likely = expand(text, |variable| Some(likely_value(variable.name)))?;
        let likely = context.converse(session, method::RESOURCES_READ, json!({"uri": likely}));
        join!(likely, session.ask(method::RESOURCES_READ, json!({"uri": absent})));
    }
    Some(())
}
