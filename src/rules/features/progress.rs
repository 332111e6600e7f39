//! Progress notifications.

use std::collections::{HashMap, HashSet};

use super::listing::server;
use super::shapes::{self, subject};
use crate::jsonrpc::number;
use crate::mcp::meta::PROGRESS_TOKEN;
use crate::rules::prelude::*;
use crate::rules::shape::Part;
use crate::transcript::marker::holds_redaction;

const PROGRESS: &str = method::PROGRESS;

pub const RULES: &[Rule] = &[
    Rule::must("progress/notification-shape", "schema#progressnotification")
        .says(
            "A progress notification has a string or integer progressToken and a numeric progress.",
            "Send progress only when the request has a token, and leave an unknown total out.",
        )
        .needs("a progress notification")
        .check(|view, found| shapes::notifications(view, found, PROGRESS))
        .trips(&["< notifications/progress {progressToken:null,progress:1}", "< notifications/progress {progressToken:1,progress:'50%'}"])
        .passes(&["< notifications/progress {progressToken:0,progress:2.5,total:1}"]),
    Rule::must("progress/known-token", "basic/patterns/progress#behavior-requirements")
        .says(
            "Progress is reported only under a token that the client gave.",
            "Repeat the request's _meta.progressToken unchanged, and send nothing without one.",
        )
        .needs("a progress notification")
        .yields_to(&["jsonrpc/utf8"])
        .check(|view, found| {
            let requests = view.every_revision().requests(Client);
            let given: HashSet<_> = requests.filter_map(|call| Some((server(call), key(call.meta(PROGRESS_TOKEN))?))).collect();
            for note in view.notifications(Server, PROGRESS) {
                let Some(token) = key(&note.params()[PROGRESS_TOKEN]) else { continue };
                let conversation = note.conversation();
                // A log that begins midway may lack the request.
                let has_start = conversation.has_start()
                    || conversation.messages().next().is_some_and(|first| first.method == method::DISCOVER)
                    || note.exchange().is_some_and(|exchange| exchange.posted().is_some());
                if given.contains(&(server(note), token)) {
                    found.pass();
                } else if has_start {
                    found.fault(note, format!("progress came under {}, which no request gave", show(&note.params()[PROGRESS_TOKEN])));
                }
            }
        })
        .trips(&[
            "> 1 tools/call ; < notifications/progress {progressToken:1,progress:1}",
            "> 1 tools/call {_meta:{progressToken:7}} ; < notifications/progress {progressToken:'7',progress:1}",
        ])
        .passes(&["> 1 tools/call {_meta:{progressToken:''}} ; < notifications/progress {progressToken:'',progress:1}"]),
    Rule::must("progress/increases", "basic/patterns/progress#progress-flow")
        .says("Each progress value of a request is greater than the one before.", "Skip a notification when nothing has advanced.")
        .needs("two progress notifications for one request")
        .check(|view, found| {
            let mut latest = HashMap::new();
            for (call, note) in reports(view) {
                let Some(value) = note.params().get("progress").filter(|value| value.is_number()) else { continue };
                let stream = note.exchange().map(|exchange| exchange.at);
                if let Some((earlier, before)) = latest.insert((call.at, call.id(), stream), (note, value)) {
                    found.require(number::compare(value, before).is_some_and(|order| order.is_gt()), (earlier, note), || format!("{}: progress {value} came after {before}", subject(call)));
                }
            }
        })
        .trips(&["> 1 tools/call {_meta:{progressToken:7}} ; < notifications/progress {progressToken:7,progress:1} ; < notifications/progress {progressToken:7,progress:1}"])
        .passes(&["> 1 tools/call {_meta:{progressToken:7}} ; < notifications/progress {progressToken:7,progress:-1} ; < notifications/progress {progressToken:7,progress:0.5}
                   < 1 {} ; > 2 tools/call {_meta:{progressToken:7}} ; < notifications/progress {progressToken:7,progress:0}"]),
    Rule::must("progress/stops-at-completion", "basic/patterns/progress#implementation-notes")
        .says("No progress is sent for a request after its response.", "Send the last notification first, and stop any timer.")
        .needs("progress for a request that was answered")
        .check(|view, found| {
            // A task goes on after its response.
            for (call, note) in reports(view).into_iter().filter(|(call, _)| call.params().get("task").is_none()) {
                if let Some(response) = call.response().filter(|response| response.exchange() == note.exchange()) {
                    found.require(note.at <= response.at, (call, note), || format!("{}: progress came after the response", subject(call)));
                }
            }
        })
        .trips(&["> 1 tools/call {_meta:{progressToken:7}} ; < 1 {} ; < notifications/progress {progressToken:7,progress:1}"])
        .passes(&["@ 2025-11-25 http ; > GET ; < | sse ; > 1 tools/call {_meta:{progressToken:7}}
                   < notifications/progress {progressToken:7,progress:1} ; < 1 {} ; < notifications/progress {progressToken:7,progress:2} | on GET"]),
    Rule::must("progress/request-token", "basic/utilities/progress#progress-flow")
        .until(V2025_11_25)
        .says(
            "The progressToken of a server's request is a string or integer that none of its open requests has.",
            "Use the request's id as its token.",
        )
        .needs("a request from the server that asks for progress")
        .check(|view, found| {
            let mut holders: HashMap<_, Msg> = HashMap::new();
            for request in view.requests(Server).filter(|request| request.params()["_meta"].get(PROGRESS_TOKEN).is_some()) {
                shapes::report(found, request, &request.name(), shapes::of_params(view, request), &[Part::ProgressToken]);
                let Some(token) = key(request.meta(PROGRESS_TOKEN)) else { continue };
                let earlier = holders.insert((request.conversation().number, token), request);
                if let Some(earlier) = earlier.filter(|earlier| is_open_at(*earlier, request.at)) {
                    found.fault((earlier, request), format!("two open requests have the token {}", show(request.meta(PROGRESS_TOKEN))));
                }
            }
        })
        .trips(&["< 1 roots/list {_meta:{progressToken:0.5}}", "< 1 roots/list {_meta:{progressToken:7}} ; < 2 ping {_meta:{progressToken:7}}"])
        .passes(&["< 1 roots/list {_meta:{progressToken:7}} ; > 1 {roots:[]} ; < 2 ping {_meta:{progressToken:7}}"]),
];

/// Each progress notification with its request, where only one request can be meant.
fn reports(view: View<'_>) -> Vec<(Msg<'_>, Msg<'_>)> {
    let notes = view.notifications(Server, PROGRESS);
    let mut messages: Vec<_> = view.requests(Client).chain(notes).collect();
    messages.sort_by_key(|message| message.at);
    let mut holders: HashMap<_, (Msg, bool)> = HashMap::new();
    let mut reports = Vec::new();
    for message in messages {
        let token =
            if message.from == Client { message.meta(PROGRESS_TOKEN) } else { &message.params()[PROGRESS_TOKEN] };
        let Some(slot) = key(token).map(|token| (message.conversation().number, token)) else { continue };
        if message.from == Client {
            let is_unanswered = |earlier: &Msg<'_>| earlier.response().is_none_or(|response| response.at > message.at);
            let is_shared =
                holders.get(&slot).is_some_and(|(earlier, was_shared)| *was_shared || is_unanswered(earlier));
            holders.insert(slot, (message, is_shared));
        } else {
            let carrier =
                message.exchange().and_then(Exchange::posted).filter(|call| call.meta(PROGRESS_TOKEN) == token);
            let holder = holders.get(&slot).filter(|(_, is_shared)| !is_shared).map(|(call, _)| *call);
            reports.extend(carrier.filter(|call| !call.in_batch).or(holder).map(|call| (call, message)));
        }
    }
    reports
}

fn is_open_at(request: Msg<'_>, at: usize) -> bool {
    request.cancelled_at.or(request.ending.record()).is_none_or(|end| end > at)
}

/// Equal for equal tokens: `7` is `7.0`, but not `"7"`.
fn key(token: &Value) -> Option<String> {
    match token {
        Value::Number(token) => Some(number::canonical(token).into_owned()),
        Value::String(_) if !holds_redaction(token) => Some(token.to_string()),
        _ => None,
    }
}
