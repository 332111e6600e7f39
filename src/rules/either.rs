//! Checks that bind both parties alike. Each judges the party of the rule that uses it.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::prelude::*;
use super::shape::{self, Part};
use crate::jsonrpc::{Flaw, Payload};
use crate::transcript::{Event, REDACTED};

/// Top-level domains that are rarely anything else, so that a prefix which ends in one is backwards.
const COMMON_DOMAINS: [&str; 8] = ["com", "org", "net", "io", "edu", "gov", "dev", "ai"];

pub fn version_field(view: View<'_>, found: &mut Findings) {
    for message in view.sent(view.party()) {
        found.require(message.json["jsonrpc"] == "2.0", message, || match message.json.get("jsonrpc") {
            Some(version) => format!("{} has {} as its `jsonrpc`", message.name(), show(version)),
            None => format!("{} has no `jsonrpc` member", message.name()),
        });
    }
}

pub fn method_and_params(view: View<'_>, found: &mut Findings) {
    for message in view.sent(view.party()).filter(|message| message.kind != Some(Kind::Response)) {
        let problem = match (&message.json["method"], message.json.get("params")) {
            (Value::String(_), None | Some(Value::Object(_))) => None,
            (Value::String(_), Some(params)) => Some(format!("{} has {} as its params", message.name(), show(params))),
            (method, _) => Some(format!("a message has {} as its method", show(method))),
        };
        found.report(message, problem);
    }
}

pub fn utf8(view: View<'_>, found: &mut Findings) {
    for message in view.sent(view.party()) {
        found.require(flaw(message) != Some(Flaw::NotUtf8), message, || format!("{} is not UTF-8", message.name()));
    }
}

pub fn request_id_type(view: View<'_>, found: &mut Findings) {
    for request in true_requests(view) {
        let problem = || format!("{} has the id {}", request.name(), show(&request.json["id"]));
        found.require(request.id().is_some(), request, problem);
    }
}

pub fn request_id_unique(view: View<'_>, found: &mut Findings) {
    let mut used = HashMap::new();
    let is_resent = |request: &Msg<'_>| request.from == Server && request.exchange().is_some_and(Exchange::is_resumed);
    for request in true_requests(view).filter(|request| !is_resent(request) && !request.has(Excuse::Unavailable)) {
        let (Some(id), conversation) = (request.id(), request.conversation()) else { continue };
        // With no session, a server cannot know that two requests go to one client.
        if request.from == Server && conversation.transport == Some(Http) && conversation.session.is_none() {
            continue;
        }
        let earlier = used.insert((conversation.number, id.clone()), request);
        found.require(earlier.is_none(), (earlier, request), || format!("{} uses the id {id} again", request.name()));
    }
}

pub fn notification_no_id(view: View<'_>, found: &mut Findings) {
    for message in view.sent(view.party()).filter(|message| is_notification(*message)) {
        let problem = message.json.get("id").map(|id| format!("{} has the id {}", message.name(), show(id)));
        found.report(message, problem);
    }
}

pub fn none_batched(view: View<'_>, found: &mut Findings) {
    let answers_batch = |message: &Msg<'_>| message.request().is_some_and(|request| request.in_batch);
    for message in view.sent(view.party()).filter(|message| !answers_batch(message)) {
        found.require(!message.in_batch, message, || format!("{} was sent in an array", message.name()));
    }
}

pub fn keeps_version(view: View<'_>, found: &mut Findings) {
    let revision = view.revision;
    for message in view.sent(view.party()).filter(|message| !message.has(Excuse::WrongEra)) {
        let faults = match (message.kind, message.result()) {
            (Some(Kind::Response), None) => continue,
            (Some(Kind::Response), Some(result)) => shape::result(revision, message.method, result),
            _ => shape::params(revision, message.method, message.params()),
        };
        let is_task = message.method.starts_with("tasks/") || message.method.starts_with(method::TASK_NOTIFICATIONS);
        let is_foreign = message.kind != Some(Kind::Response)
            && ((is_task && revision != V2025_11_25) || (faults.is_none() && is_core_method(message.method)));
        let too_new = faults.into_iter().flatten().find(|fault| fault.part == Part::TooNew);
        let problem = match too_new {
            Some(fault) => Some(format!("{} has content that {revision} lacks, at {}", message.name(), fault.path)),
            None => is_foreign.then(|| format!("{} is not a method of {revision}", message.name())),
        };
        found.report(message, problem);
    }
}

/// Whether any revision defines it.
pub fn is_core_method(method: &str) -> bool {
    Revision::ALL.into_iter().any(|revision| shape::params(revision, method, &Value::Null).is_some())
}

pub fn meta_key_format(view: View<'_>, found: &mut Findings) {
    for_each_meta_entry(view, |message, key, _| {
        found.require(is_meta_key(key), message, || format!("{} has the `_meta` key `{key}`", message.name()));
    });
}

pub fn reverse_dns(view: View<'_>, found: &mut Findings) {
    for_each_meta_entry(view, |message, key, _| {
        let Some((first, last)) = key.split_once('/').and_then(|(prefix, _)| ends_of(prefix)) else { return };
        let is_backwards = COMMON_DOMAINS.contains(&last) && !COMMON_DOMAINS.contains(&first) && first.len() > 2;
        found.require(!is_backwards, message, || format!("the `_meta` key `{key}` has its top-level domain last"));
    });
}

pub fn trace_context(view: View<'_>, found: &mut Findings) {
    static SYNTAX: LazyLock<[(&str, Regex); 3]> = LazyLock::new(|| {
        let parent = "^(00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}|([1-9a-f][0-9a-f]|0[1-9a-f])-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-.*)?)$";
        let state = r"[ \t]*([a-z0-9][a-z0-9_*/@-]*=[ -+\--<>-~]+)?[ \t]*";
        let (token, value) = (r"[ \t]*[!#$%&'*+.^_`|~0-9A-Za-z-]+[ \t]*", r"=[ \t]*[!#-+\--:<-\[\]-~]*[ \t]*");
        let baggage = format!("{token}{value}(;{token}({value})?)*");
        let list = |member: &str| format!("^{member}(,{member})*$");
        [("traceparent", parent.to_owned()), ("tracestate", list(state)), ("baggage", list(&baggage))]
            .map(|(key, pattern)| (key, Regex::new(&pattern).expect("a valid pattern")))
    });
    for_each_meta_entry(view, |message, key, value| {
        if !matches!(key, "traceparent" | "tracestate" | "baggage") {
            return;
        }
        let is_valid = value.as_str().is_some_and(|text| {
            let has_null_part = text.split('-').any(|part| part.len() >= 16 && part.bytes().all(|byte| byte == b'0'));
            let is_void = key == "traceparent" && (text.starts_with("ff") || has_null_part);
            let matches = SYNTAX.iter().any(|(name, syntax)| *name == key && syntax.is_match(text));
            (matches && !is_void) || text.contains(REDACTED) || (key == "baggage" && text.is_empty())
        });
        found.require(is_valid, message, || format!("`{key}` is {}, which is not in W3C's syntax", show(value)));
    });
}

pub fn extension_ids(view: View<'_>, found: &mut Findings) {
    for message in view.sent(view.party()) {
        let capabilities = match view.party() {
            Server if message.method == method::DISCOVER => &message.json["result"]["capabilities"],
            Server => continue,
            Client => &message.json["params"]["_meta"][crate::mcp::meta::CLIENT_CAPABILITIES],
        };
        for id in capabilities["extensions"].as_object().into_iter().flat_map(|extensions| extensions.keys()) {
            let problem = || format!("the extension id `{id}` is not a `_meta` key with a prefix");
            found.require(id.contains('/') && is_meta_key(id), message, problem);
        }
    }
}

pub fn only_messages(view: View<'_>, found: &mut Findings) {
    for input in view.inputs(view.party()) {
        let problem = match (input.kind, flaw(input)) {
            (_, Some(Flaw::BeyondLimits)) => continue,
            // The rules on batches deal with `[]`.
            (None, _) if input.json.as_array().is_some_and(Vec::is_empty) && view.revision.has_batches() => continue,
            (None, _) if input.text().trim().is_empty() => Some("an empty line is not a message".into()),
            (None, _) => Some(format!("{} is not a message", input.name())),
            (_, Some(Flaw::NotJson)) if !input.is_salvaged => Some("a byte order mark precedes a message".into()),
            _ => None,
        };
        found.report(input.at, problem);
    }
}

pub fn one_line(view: View<'_>, found: &mut Findings) {
    // A message with other text around it is for the rule on what a line may hold.
    let is_in_noise = |it: &Msg<'_>| it.later().take_while(|next| next.at == it.at).any(|next| next.kind.is_none());
    for message in view.sent(view.party()).filter(|message| !message.is_salvaged || !is_in_noise(message)) {
        found.require(!message.is_salvaged, message, || match &message.record.event {
            Event::Unfinished(_) => format!("no newline follows {}", message.name()),
            _ => format!("{} does not have exactly one line to itself", message.name()),
        });
    }
}

/// Requests, without the notifications that only look like one for having an id.
pub fn true_requests(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    view.requests(view.party()).filter(|request| !is_notification(*request))
}

pub fn is_notification(message: Msg<'_>) -> bool {
    message.kind == Some(Kind::Notification)
        || (message.kind == Some(Kind::Request) && message.method.starts_with("notifications/"))
}

pub fn flaw(message: Msg<'_>) -> Option<Flaw> {
    message.record.payload().and_then(Payload::flaw)
}

/// Visits `_meta` wherever MCP defines one, and not within the data that tools take and give.
fn for_each_meta_entry<'a>(view: View<'a>, mut visit: impl FnMut(Msg<'a>, &str, &Value)) {
    const HOLDERS: [&str; 11] = [
        "params",
        "result",
        "tools",
        "resources",
        "resourceTemplates",
        "prompts",
        "contents",
        "content",
        "messages",
        "resource",
        "roots",
    ];
    for message in view.sent(view.party()) {
        let members = |value: &'a Value| HOLDERS.iter().filter_map(move |name| value.get(name));
        let mut holders: Vec<_> = members(message.json).collect();
        while let Some(holder) = holders.pop() {
            holders.extend(holder.as_array().into_iter().flatten());
            // The content of an elicitation's answer is the user's data.
            holders.extend(members(holder).filter(|_| holder.get("action").is_none()));
            holder["_meta"].as_object().into_iter().flatten().for_each(|(key, value)| visit(message, key, value));
        }
    }
}

fn is_meta_key(key: &str) -> bool {
    let is_word = |word: &str, first: fn(&char) -> bool, inner: &str| {
        word.starts_with(|c| first(&c))
            && word.ends_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || inner.contains(c))
    };
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(|prefix| prefix.split('.').all(|label| is_word(label, char::is_ascii_alphabetic, "-")))
        && (name.is_empty() || is_word(name, char::is_ascii_alphanumeric, "-_."))
}

fn ends_of(prefix: &str) -> Option<(&str, &str)> {
    Some((prefix.split_once('.')?.0, prefix.rsplit_once('.')?.1))
}
