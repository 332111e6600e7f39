//! Progress notifications.

use super::shapes;
use crate::mcp::meta::PROGRESS_TOKEN;
use crate::mcp::method::PROGRESS;
use crate::rules::prelude::*;

pub const RULES: &[Rule] = &[
    Rule::must("progress/notification-shape", SERVER, "schema#progressnotification")
        .says(
            "A progress notification has a string or integer progressToken and a numeric progress.",
            "Send progress only when the request has a token, and leave an unknown total out.",
        )
        .needs("a progress notification")
        .check(|view, found| shapes::notifications(view, found, PROGRESS))
        .trips(&["< notifications/progress {progressToken:null,progress:1}", "< notifications/progress {progressToken:1,progress:'50%'}"])
        .passes(&["< notifications/progress {progressToken:0,progress:2.5,total:1}"]),
    Rule::must("progress/known-token", SERVER, "basic/patterns/progress#behavior-requirements")
        .says(
            "Progress is reported only under a token that the client gave.",
            "Repeat the request's _meta.progressToken unchanged, and send nothing without one.",
        )
        .needs("a progress notification")
        .yields_to(&["jsonrpc/utf8"])
        .check(known_token)
        .trips(&[
            "> 1 tools/call ; < notifications/progress {progressToken:1,progress:1}",
            "> 1 tools/call {_meta:{progressToken:7}} ; < notifications/progress {progressToken:'7',progress:1}",
        ])
        .passes(&["> 1 tools/call {_meta:{progressToken:''}} ; < notifications/progress {progressToken:'',progress:1}"]),
    Rule::must("progress/increases", SERVER, "basic/patterns/progress#progress-flow")
        .says("Each progress value of a request is greater than the one before.", "Skip a notification when nothing has advanced.")
        .needs("two progress notifications for one request")
        .check(progress_increases)
        .trips(&["> 1 tools/call {_meta:{progressToken:7}} ; < notifications/progress {progressToken:7,progress:1} ; < notifications/progress {progressToken:7,progress:1}"])
        .passes(&["> 1 tools/call {_meta:{progressToken:7}} ; < notifications/progress {progressToken:7,progress:-1} ; < notifications/progress {progressToken:7,progress:0.5}
                   < 1 {} ; > 2 tools/call {_meta:{progressToken:7}} ; < notifications/progress {progressToken:7,progress:0}"]),
    Rule::must("progress/stops-at-completion", SERVER, "basic/patterns/progress#implementation-notes")
        .says("No progress is sent for a request after its response.", "Send the last notification first, and stop any timer.")
        .needs("progress for a request that was answered")
        .yields_to(&["ext-tasks/no-progress-or-log"])
        .check(stops_at_completion)
        .trips(&[
            "> 1 tools/call {_meta:{progressToken:7}} ; < 1 {} ; < notifications/progress {progressToken:7,progress:1}",
            "@ 2025-11-25 ; > 1 tools/call {task:{},_meta:{progressToken:7}} ; < 1 {task:{taskId:'t',status:'completed'}}
             < notifications/progress {progressToken:7,progress:1}",
        ])
        .passes(&["@ 2025-11-25 ; > 1 tools/call {task:{},_meta:{progressToken:7}} ; < 1 {task:{taskId:'t',status:'working'}}
                   < notifications/progress {progressToken:7,progress:1} ; < notifications/tasks/status {taskId:'t',status:'completed'}",
                  "@ 2025-11-25 http ; > GET ; < | sse ; > 1 tools/call {_meta:{progressToken:7}}
                   < notifications/progress {progressToken:7,progress:1} ; < 1 {} ; < notifications/progress {progressToken:7,progress:2} | on GET"]),
    Rule::must("progress/request-token", HANDSHAKE_SERVER, "basic/utilities/progress#progress-flow")
        .says(
            "The progressToken of a server's request is a string or integer that none of its open requests has.",
            "Use the request's id as its token.",
        )
        .needs("a request from the server that asks for progress")
        .check(request_token)
        .trips(&["< 1 roots/list {_meta:{progressToken:0.5}}", "< 1 roots/list {_meta:{progressToken:7}} ; < 2 ping {_meta:{progressToken:7}}"])
        .passes(&["< 1 roots/list {_meta:{progressToken:7}} ; > 1 {roots:[]} ; < 2 ping {_meta:{progressToken:7}}"]),
];

fn known_token(view: View<'_>, found: &mut Findings) {
    let requests = view.every_revision().requests(Client);
    let given: HashMap<_, _> =
        requests.filter_map(|call| Some(((call.server_number(), key(call.meta(PROGRESS_TOKEN))?), call))).collect();
    for note in view.notifications(Server, PROGRESS) {
        let token = &note.params()[PROGRESS_TOKEN];
        let Some(key) = key(token) else { continue };
        let conversation = note.conversation();
        // A log that begins midway may lack the request.
        let has_start = conversation.has_start()
            || conversation.messages().next().is_some_and(|first| first.method == method::DISCOVER)
            || note.carrier().is_some();
        let retyped = token.as_str().map_or_else(|| format!("\"{token}\""), str::to_owned);
        if given.contains_key(&(note.server_number(), key)) {
            found.pass();
        } else if let Some(call) = given.get(&(note.server_number(), retyped)) {
            let (asked, reported) = (show(call.meta(PROGRESS_TOKEN)), show(token));
            found.fault((call.at, note), format!("progress for the token {asked} came under {reported}"));
        } else if has_start {
            found.fault(note, format!("progress came under {}, which no request gave", show(token)));
        }
    }
}

fn progress_increases(view: View<'_>, found: &mut Findings) {
    let mut latest = HashMap::new();
    for (call, note) in reports(view) {
        let Some(value) = note.params().get("progress").filter(|value| value.is_number()) else { continue };
        let stream = note.exchange().map(|exchange| exchange.at);
        if let Some((earlier, before)) = latest.insert((call.at, call.id(), stream), (note, value)) {
            let problem = || format!("{}: progress {value} came after {before}", call.subject());
            found.require(number::compare(value, before).is_some_and(|order| order.is_gt()), (earlier, note), problem);
        }
    }
}

fn stops_at_completion(view: View<'_>, found: &mut Findings) {
    for (call, note) in reports(view) {
        // A task of 2025-11-25 keeps its token until it ends.
        if call.creates_task && view.revision.has_handshake() {
            let Some(end) = call.task().and_then(|task| task.end()) else { continue };
            if end.message.exchange() == note.exchange() {
                let problem = || format!("{}: progress came after its task had ended", call.subject());
                found.require(note.at <= end.at, (end, note), problem);
            }
        } else if let Some(response) = call.response().filter(|response| response.exchange() == note.exchange()) {
            let problem = || format!("{}: progress came after the response", call.subject());
            found.require(note.at <= response.at, (call, note), problem);
        }
    }
}

fn request_token(view: View<'_>, found: &mut Findings) {
    let mut holders = HashMap::new();
    for request in view.requests(Server) {
        let Some(token) = request.params()["_meta"].get(PROGRESS_TOKEN) else { continue };
        found.report_shape(request, request, view.param_faults(request), &[Part::ProgressToken]);
        let Some(key) = key(token) else { continue };
        let Some(earlier) = holders.insert((request.conversation().number, key), request) else { continue };
        if earlier.cancelled_at.or(earlier.ending.record()).is_none_or(|end| end > request.at) {
            found.fault((earlier, request), format!("two open requests have the token {}", show(token)));
        }
    }
}

/// Each progress notification with its request, where only one request can be meant.
fn reports(view: View<'_>) -> Vec<(Msg<'_>, Msg<'_>)> {
    // The request that has each token, or `None` once two open requests have had it.
    let mut holders: HashMap<_, Option<Msg>> = HashMap::new();
    let mut reports = Vec::new();
    for message in in_order(view.requests(Client), view.notifications(Server, PROGRESS)) {
        let token =
            if message.from == Client { message.meta(PROGRESS_TOKEN) } else { &message.params()[PROGRESS_TOKEN] };
        let Some(slot) = key(token).map(|token| (message.conversation().number, token)) else { continue };
        if message.from == Client {
            let is_over = |earlier: Msg<'_>| earlier.response().is_some_and(|response| response.at <= message.at);
            let is_free = holders.get(&slot).is_none_or(|earlier| earlier.is_some_and(is_over));
            holders.insert(slot, is_free.then_some(message));
        } else {
            let carrier = message.carrier().filter(|call| call.meta(PROGRESS_TOKEN) == token && !call.in_batch);
            if let Some(call) = carrier.or(holders.get(&slot).copied().flatten()) {
                reports.push((call, message));
            }
        }
    }
    reports
}

/// Equal for equal tokens: `7` is `7.0`, but not `"7"`.
fn key(token: &Value) -> Option<String> {
    match token {
        Value::Number(token) => Some(number::canonical(token).into_owned()),
        Value::String(_) if !holds_redaction(token) => Some(token.to_string()),
        _ => None,
    }
}
