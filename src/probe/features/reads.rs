//! Reads resources and gets prompts: those that are listed, and some that do not exist.

use std::cell::Cell;

use futures_util::future::join_all;
use futures_util::{StreamExt, join, stream};
use serde_json::{Map, Value, json};

use super::lists::Offer;
use super::rounds::{Asker, converse};
use super::{MOST_LEFT_OUT, completion, declares, observed, sample, send_all};
use crate::mcp::{List, method};
use crate::probe::session::Session;
use crate::rules::features::ABSENT;
use crate::schema::generate::{AWKWARD_TEXT, Clues};

const MOST_RESOURCES: usize = 100;
const MOST_TEMPLATES: usize = 25;
const MOST_PROMPTS: usize = 50;
/// A resource that says it is larger is left unread.
const LARGEST_RESOURCE: f64 = 5e6;
/// Once this much has come, so are the rest.
const MOST_BYTES_READ: usize = 20_000_000;

const READ: &str = method::RESOURCES_READ;
const GET: &str = method::PROMPTS_GET;

pub async fn resources(session: &Session, offer: &Offer) -> Vec<Asker> {
    let session = session.probe("resources");
    let (resources, templates) = (offer.entries(List::RESOURCES), offer.entries(List::TEMPLATES));
    if !declares(&session, "resources") && resources.is_empty() && templates.is_empty() {
        return Vec::new();
    }
    let is_small = |resource: &Value| resource["size"].as_f64().is_none_or(|size| size <= LARGEST_RESOURCE);
    let bytes_read = Cell::new(0);
    let chosen = sample(&session, resources, MOST_RESOURCES, "resources");
    let listed = chosen.into_iter().enumerate().map(async |(number, resource)| {
        if !is_small(resource) || bytes_read.get() >= MOST_BYTES_READ {
            session.run.note("some resources were not read, to keep within the limit on their size");
            return None;
        }
        let params = json!({"uri": resource["uri"]});
        let params = if number % 2 == 0 { params } else { observed(&session, params, "debug") };
        let (reply, asker) = converse(&session, READ, params).await;
        bytes_read.update(|bytes| bytes + reply.weight());
        asker
    });
    let listed = stream::iter(listed).buffered(4).collect::<Vec<_>>();
    let templated =
        sample(&session, templates, MOST_TEMPLATES, "templates").into_iter().map(|it| templated(&session, it));
    // A server may check the scheme before it looks anything up, so one of its own is used.
    let known = resources
        .iter()
        .map(|resource| &resource["uri"])
        .chain(templates.iter().map(|template| &template["uriTemplate"]));
    let mut schemes = known.filter_map(|uri| url::Url::parse(uri.as_str()?).ok()).map(|uri| uri.scheme().to_owned());
    let scheme = schemes.find(|scheme| !is_remote(scheme)).unwrap_or(ABSENT.into());
    let absent = format!("{scheme}://{}{ABSENT}/resource", if scheme == "file" { "/" } else { "" });
    let (listed, templated, _) = join!(listed, join_all(templated), session.ask(READ, json!({"uri": absent})));
    listed.into_iter().chain(templated).flatten().collect()
}

pub async fn prompts(session: &Session, offer: &Offer) -> Vec<Asker> {
    let session = session.probe("prompts");
    let listed = offer.entries(List::PROMPTS);
    let unknown =
        (declares(&session, "prompts") || !listed.is_empty()).then(|| session.request(GET, json!({"name": ABSENT})));
    let each =
        join_all(sample(&session, listed, MOST_PROMPTS, "prompts").into_iter().map(|listed| prompt(&session, listed)));
    join!(each, send_all(unknown), completion::edge_cases(&session, listed)).0.into_iter().flatten().collect()
}

async fn templated(session: &Session, template: &Value) -> Option<Asker> {
    let text = template["uriTemplate"].as_str()?;
    let mut names = Vec::new();
    expand(text, |name| {
        names.push(name);
        String::new()
    })?;
    let suggested = completion::suggestions(session, json!({"type": "ref/resource", "uri": text}), &names).await;
    // A made-up value must not send the server to some host.
    text.split_once(':').filter(|(scheme, _)| !is_remote(scheme) && !scheme.contains('{'))?;
    let likely = expand(text, |name| suggested.get(name).and_then(Value::as_str).unwrap_or("1").to_owned())?;
    let absent = session.ask(READ, json!({"uri": expand(text, |_| ABSENT.into())?}));
    join!(converse(session, READ, json!({"uri": likely})), absent).0.1
}

async fn prompt(session: &Session, prompt: &Value) -> Option<Asker> {
    let arguments = prompt["arguments"].as_array().map_or(&[][..], Vec::as_slice);
    let named = |only_required: bool| -> Vec<&str> {
        let wanted = arguments.iter().filter(|argument| !only_required || argument["required"] == true);
        wanted.filter_map(|argument| argument["name"].as_str()).collect()
    };
    let (all, required) = (named(false), named(true));
    let suggested = completion::suggestions(session, json!({"type": "ref/prompt", "name": prompt["name"]}), &all).await;
    let likely = |name: &str| suggested.get(name).cloned().unwrap_or_else(|| Clues::default().text_for(name).into());
    let with = |names: &[&str], value: &dyn Fn(&str) -> Value| {
        let arguments: Map<_, _> = names.iter().map(|name| ((*name).to_owned(), value(name))).collect();
        json!({"name": prompt["name"], "arguments": arguments})
    };
    let mut variants = vec![json!({"name": prompt["name"]})];
    variants.extend((!all.is_empty()).then(|| with(&all, &|_| AWKWARD_TEXT.into())));
    variants.extend((!required.is_empty() && required != all).then(|| with(&required, &likely)));
    for left_out in required.iter().take(MOST_LEFT_OUT) {
        variants.push(with(&required.iter().copied().filter(|name| name != left_out).collect::<Vec<_>>(), &likely));
    }
    let variants = send_all(variants.into_iter().map(|params| session.request(GET, params)));
    join!(converse(session, GET, observed(session, with(&all, &likely), "debug")), variants).0.1
}

fn is_remote(scheme: &str) -> bool {
    ["http", "https", "ws", "wss", "ftp", "sftp", "ssh", "git", "smb"]
        .iter()
        .any(|remote| scheme.eq_ignore_ascii_case(remote))
}

/// RFC 6570, for variables that each have one text. `None` if a brace is never closed.
fn expand<'a>(template: &'a str, mut value: impl FnMut(&'a str) -> String) -> Option<String> {
    let mut pieces = template.split('{');
    let mut uri = pieces.next()?.to_owned();
    for piece in pieces {
        let (expression, literal) = piece.split_once('}')?;
        let variables = expression.trim_start_matches(['+', '#', '.', '/', ';', '?', '&']);
        let operator = &expression[..expression.len() - variables.len()];
        for (number, variable) in variables.split(',').enumerate() {
            let name = variable.split([':', '*']).next()?;
            uri += match (operator, number) {
                ("+", 0) => "",
                (_, 0) | ("." | "/" | ";" | "&", _) => operator,
                ("?", _) => "&",
                _ => ",",
            };
            if matches!(operator, ";" | "?" | "&") {
                uri += &format!("{name}=");
            }
            let kept: &[u8] = if matches!(operator, "+" | "#") { b"-._~:/?#[]@!$&'()*+,;=" } else { b"-._~" };
            for byte in value(name).bytes() {
                let is_kept = byte.is_ascii_alphanumeric() || kept.contains(&byte);
                uri += &if is_kept { char::from(byte).to_string() } else { format!("%{byte:02X}") };
            }
        }
        uri += literal;
    }
    Some(uri)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_are_filled_in_as_their_operators_say() {
        let filled = |template| expand(template, |name| format!("{name}/ñ"));
        assert_eq!(filled("a://{b}/{+c}{?d,e*}").unwrap(), "a://b%2F%C3%B1/c/%C3%B1?d=d%2F%C3%B1&e=e%2F%C3%B1");
        assert_eq!(filled("a://{b"), None);
    }
}
