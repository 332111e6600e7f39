//! Checks that bind both parties alike. Each judges the party of the rule that uses it.

use std::sync::LazyLock;

use regex::Regex;

use crate::rules::prelude::*;

/// Top-level domains that are rarely anything else, so that a prefix which ends in one is backwards.
const COMMON_DOMAINS: [&str; 8] = ["com", "org", "net", "io", "edu", "gov", "dev", "ai"];

pub fn version_field(view: View<'_>, found: &mut Findings) {
    for message in view.sent(view.party) {
        found.require(message.json["jsonrpc"] == "2.0", message, || match message.json.get("jsonrpc") {
            Some(version) => format!("{message} has {} as its `jsonrpc`", show(version)),
            None => format!("{message} has no `jsonrpc` member"),
        });
    }
}

pub fn method_and_params(view: View<'_>, found: &mut Findings) {
    for message in view.sent(view.party).filter(|message| !message.is_response()) {
        let problem = match (&message.json["method"], message.json.get("params")) {
            (Value::String(_), None | Some(Value::Object(_))) => None,
            (Value::String(_), Some(params)) => Some(format!("{message} has {} as its params", show(params))),
            (method, _) => Some(format!("a message has {} as its method", show(method))),
        };
        found.report(message, problem);
    }
}

pub fn utf8(view: View<'_>, found: &mut Findings) {
    for message in view.sent(view.party) {
        found.require(message.flaw() != Some(Flaw::NotUtf8), message, || format!("{message} is not UTF-8"));
    }
}

pub fn request_id_type(view: View<'_>, found: &mut Findings) {
    for request in genuine_requests(view) {
        let problem = || format!("{request} has the id {}", show(&request.json["id"]));
        found.require(request.id().is_some(), request, problem);
    }
}

/// Of clients that look alike, each may use an id once, so only a use beyond their number is certainly a repeat.
pub fn request_id_unique(view: View<'_>, found: &mut Findings) {
    let mut used = HashMap::new();
    let is_resent = |request: &Msg<'_>| request.from == Server && request.exchange().is_some_and(Exchange::is_resumed);
    let may_come_again = |request: &Msg<'_>| request.was_turned_away() || request.has(Obstacle::Unavailable);
    for request in genuine_requests(view).filter(|request| !is_resent(request) && !may_come_again(request)) {
        let (Some(id), conversation) = (request.id(), request.conversation()) else { continue };
        // With no session, a server cannot know that two requests go to one client. And we can count the
        // clients only by their handshakes.
        let is_unknown = match request.from {
            Server => conversation.session.is_none(),
            Client => conversation.initialize().is_none() && request.header(headers::SESSION_ID).is_none(),
        };
        if is_unknown && conversation.transport == Some(Http) {
            continue;
        }
        let (count, latest) = used.entry((conversation.crowd_number(), id.clone())).or_insert((0, None));
        let earlier = latest.replace(request);
        *count += 1;
        let is_free = *count <= conversation.lookalikes_by(request.at);
        found.require(is_free, (earlier, request), || format!("{request} uses the id {id} again"));
    }
}

pub fn notification_no_id(view: View<'_>, found: &mut Findings) {
    for message in view.sent(view.party).filter(|message| message.is_meant_as_notification()) {
        let problem = message.json.get("id").map(|id| format!("{message} has the id {}", show(id)));
        found.report(message, problem);
    }
}

pub fn none_batched(view: View<'_>, found: &mut Findings) {
    let answers_batch = |message: &Msg<'_>| message.request().is_some_and(|request| request.in_batch);
    for message in view.sent(view.party).filter(|message| !answers_batch(message)) {
        found.require(!message.in_batch, message, || format!("{message} was sent in an array"));
    }
}

pub fn keeps_version(view: View<'_>, found: &mut Findings) {
    let revision = view.revision;
    for message in view.sent(view.party).filter(|message| !message.has(Obstacle::WrongEra)) {
        let faults = match (message.kind, message.result()) {
            (Some(Kind::Response), None) => continue,
            (Some(Kind::Response), Some(result)) => shape::result(revision, message.method, result),
            _ => shape::params(revision, message.method, message.params()),
        };
        let is_task = message.method.starts_with("tasks/") || method::reports_task(message.method);
        let is_foreign = !message.is_response()
            && ((is_task && revision != V2025_11_25) || (faults.is_none() && is_core_method(message.method)));
        let too_new = faults.into_iter().flatten().find(|fault| fault.part == Part::TooNew);
        let problem = match too_new {
            Some(fault) => Some(format!("{message} has content that {revision} lacks, at {}", fault.path)),
            None => is_foreign.then(|| format!("{message} is not a method of {revision}")),
        };
        found.report(message, problem);
    }
}

/// Whether any revision defines it.
pub fn is_core_method(method: &str) -> bool {
    Revision::ALL.into_iter().any(|revision| shape::params(revision, method, &Value::Null).is_some())
}

pub fn meta_key_format(view: View<'_>, found: &mut Findings) {
    for (message, key, _) in meta_entries(view) {
        found.require(is_meta_key(key), message, || format!("{message} has the `_meta` key `{key}`"));
    }
}

pub fn reverse_dns(view: View<'_>, found: &mut Findings) {
    for (message, key, _) in meta_entries(view) {
        let Some((first, last)) = outer_labels(key) else { continue };
        let is_backwards = COMMON_DOMAINS.contains(&last) && !COMMON_DOMAINS.contains(&first) && first.len() > 2;
        found.require(!is_backwards, message, || format!("the `_meta` key `{key}` has its top-level domain last"));
    }
}

pub fn trace_context(view: View<'_>, found: &mut Findings) {
    for (message, key, value) in meta_entries(view) {
        if matches!(key, "traceparent" | "tracestate" | "baggage") {
            let is_valid = value.as_str().is_some_and(|text| text.contains(REDACTED) || is_trace_context(key, text));
            found.require(is_valid, message, || format!("`{key}` is {}, which is not in W3C's syntax", show(value)));
        }
    }
}

pub fn extension_ids(view: View<'_>, found: &mut Findings) {
    for message in view.sent(view.party) {
        let capabilities = match view.party {
            Server if message.method == method::DISCOVER => &message.json["result"]["capabilities"],
            Server => continue,
            Client => &message.json["params"]["_meta"][meta::CLIENT_CAPABILITIES],
        };
        for (id, _) in entries(&capabilities["extensions"]) {
            let problem = || format!("the extension id `{id}` is not a `_meta` key with a prefix");
            found.require(id.contains('/') && is_meta_key(id), message, problem);
        }
    }
}

pub fn only_messages(view: View<'_>, found: &mut Findings) {
    for input in view.inputs(view.party) {
        let problem = match (input.kind, input.flaw()) {
            (_, Some(Flaw::BeyondLimits)) => continue,
            // The rules on batches deal with `[]`.
            (None, _) if input.json.as_array().is_some_and(Vec::is_empty) && view.revision.has_batches() => continue,
            (None, _) if input.text().trim().is_empty() => Some("an empty line is not a message".into()),
            (None, _) => Some(format!("{input} is not a message")),
            (_, Some(Flaw::NotJson)) if !input.is_salvaged => Some("a byte order mark precedes a message".into()),
            _ => None,
        };
        found.report((input.at, input.cause().map(|cause| cause.at)), problem);
    }
}

pub fn one_line(view: View<'_>, found: &mut Findings) {
    for message in view.sent(view.party) {
        let mut same_line = message.later().take_while(|next| next.at == message.at);
        // A message with other text around it is for the rule on what a line may hold.
        if message.is_salvaged && same_line.any(|next| next.kind.is_none()) {
            continue;
        }
        found.require(!message.is_salvaged, message, || match &message.record.event {
            Event::Unfinished(_) => format!("no newline follows {message}"),
            _ => format!("{message} does not have exactly one line to itself"),
        });
    }
}

/// Requests, without the notifications that only look like one for having an id.
pub fn genuine_requests(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    view.requests(view.party).filter(|request| !request.is_meant_as_notification())
}

/// Each key and value of `_meta` wherever MCP defines one, and not within the data that tools take and give.
fn meta_entries<'a>(view: View<'a>) -> Vec<(Msg<'a>, &'a str, &'a Value)> {
    const CONTENT: [&str; 5] = ["contents", "content", "messages", "resource", "roots"];
    const LISTS: [&str; 4] = ["tools", "resources", "resourceTemplates", "prompts"];
    let names = || ["params", "result"].into_iter().chain(LISTS).chain(CONTENT);
    let members = |value: &'a Value| names().filter_map(move |name| value.get(name));
    let mut found = Vec::new();
    for message in view.sent(view.party) {
        let mut holders: Vec<_> = members(message.json).collect();
        while let Some(holder) = holders.pop() {
            holders.extend(elements(holder));
            // The content of an elicitation's answer is the user's data.
            if holder.get("action").is_none() {
                holders.extend(members(holder));
            }
            found.extend(entries(&holder["_meta"]).map(|(key, value)| (message, key.as_str(), value)));
        }
    }
    found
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

/// The first and last label of a key's prefix, if it has two or more.
fn outer_labels(key: &str) -> Option<(&str, &str)> {
    let (prefix, _) = key.split_once('/')?;
    Some((prefix.split_once('.')?.0, prefix.rsplit_once('.')?.1))
}

fn is_trace_context(key: &str, text: &str) -> bool {
    static SYNTAX: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let ids = "[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}";
        let parent = format!("^(00-{ids}|([1-9a-f][0-9a-f]|0[1-9a-f])-{ids}(-.*)?)$");
        let state = r"[ \t]*([a-z0-9][a-z0-9_*/@-]*=[ -+\--<>-~]+)?[ \t]*";
        let (token, value) = (r"[ \t]*[!#$%&'*+.^_`|~0-9A-Za-z-]+[ \t]*", r"=[ \t]*[!#-+\--:<-\[\]-~]*[ \t]*");
        let baggage = format!("{token}{value}(;{token}({value})?)*");
        let list = |member: &str| format!("^{member}(,{member})*$");
        [parent, list(state), list(&baggage)].map(|pattern| Regex::new(&pattern).expect("a valid pattern"))
    });
    let [parent, state, baggage] = &*SYNTAX;
    let is_null_id = |part: &str| part.len() >= 16 && part.bytes().all(|byte| byte == b'0');
    match key {
        "traceparent" => parent.is_match(text) && !text.starts_with("ff") && !text.split('-').any(is_null_id),
        "tracestate" => state.is_match(text),
        _ => text.is_empty() || baggage.is_match(text),
    }
}
