//! Event streams: what goes on which, how they end, and how they are resumed.

use super::cancel::acknowledges;
use super::http_posts::posts;
use crate::rules::prelude::*;

/// A client that hangs up sooner after the response has not shown that the stream would have stayed.
const LINGER_SECONDS: f64 = 1.0;

const RELATED: &str = "What travels on a POST's stream concerns the request that was posted.";
const RELATED_FIX: &str = "Send each notification on the stream of the request that it is about.";
const SENDING_TO_SERVER: &str = "basic/transports#sending-messages-to-the-server";
const LISTENING: &str = "basic/transports#listening-for-messages-from-the-server";
const RECEIVING_MESSAGES: &str = "basic/transports/streamable-http#receiving-messages";

pub const RULES: &[Rule] = &[
    Rule::should("http/stream-has-response", HANDSHAKE_HTTP_SERVER, SENDING_TO_SERVER)
        .says(
            "A POST's stream delivers the response, if need be once resumed.",
            "Send the response before ending the stream.",
        )
        .needs("a POST that is answered with a stream")
        .check(stream_has_response)
        .trips(&["> 1 a ; < | sse ; < end", "> 1 a ; < | id=1 ; < end ; > GET | Last-Event-ID: 1 ; < | 405"])
        .passes(&["> 1 a ; < | id=1 ; < end ; > GET | Last-Event-ID: 1 ; < 1 {} | on GET | sse"]),
    Rule::should("http/stream-not-closed-early", HTTP_SERVER.until(V2025_06_18), SENDING_TO_SERVER)
        .says(
            "A POST's stream stays open until the response is out.",
            "Drop a connection early only from 2025-11-25 on.",
        )
        .needs("a POST that is answered with a stream")
        .yields_to(&["http/stream-has-response"])
        .check(stream_not_closed_early)
        .trips(&["> 1 a ; < | id=1 ; < end"])
        .passes(&["> 1 a ; < 1 {} | sse ; < end"]),
    Rule::should("http/stream-ends-after-response", HTTP_SERVER, RECEIVING_MESSAGES)
        .says("A POST's stream ends once the response is out.", "End the HTTP reply after writing the response.")
        .needs("a response on a stream")
        .check(stream_ends_after_response)
        .trips(&["> 1 a ; < 1 {} | sse ; + 2 ; > end"])
        .passes(&["> 1 a ; < 1 {} | sse ; < end ; > 2 a ; < 2 {} | sse ; > end"]),
    Rule::should("http/stream-related-should", HANDSHAKE_HTTP_SERVER, SENDING_TO_SERVER)
        .says(RELATED, RELATED_FIX)
        .needs("progress on a POST's stream")
        .check(related)
        .trips(&["> 1 a {_meta:{progressToken:'t'}} ; > 2 a ; < notifications/progress {progressToken:'t'}"])
        .passes(&["> 1 a {_meta:{progressToken:'t'}} ; < notifications/progress {progressToken:'t'}"]),
    Rule::must("http/stream-related", STATELESS_HTTP_SERVER, RECEIVING_MESSAGES)
        .says(RELATED, RELATED_FIX)
        .needs("progress or a subscription on a stream")
        .check(related)
        .trips(&[
            "> 1 subscriptions/listen ; > 2 a ; < notifications/a {_meta:{'io.modelcontextprotocol/subscriptionId':1}}",
        ])
        .passes(&["> 1 subscriptions/listen ; < notifications/a {_meta:{'io.modelcontextprotocol/subscriptionId':1}}"]),
    Rule::should("http/priming-event", HANDSHAKE_HTTP_SERVER.since(V2025_11_25), SENDING_TO_SERVER)
        .says(
            "A POST's stream opens with an event that has an id and no data.",
            "Send one, so that a client can resume.",
        )
        .needs("a POST that is answered with a stream")
        .about_form()
        .check(priming_event)
        .trips(&["> 1 a ; < 1 {} | id=1"])
        .passes(&["> 1 a ; < | retry=5 ; < | id=1 ; < 1 {}"]),
    Rule::should("http/retry-before-close", HANDSHAKE_HTTP_SERVER.since(V2025_11_25), SENDING_TO_SERVER)
        .says(
            "Before it drops an unfinished stream, the server sends a `retry` field.",
            "Tell the client when to come back.",
        )
        .needs("a stream that the server drops early")
        .yields_to(&["http/stream-has-response", "http/request-content-type"])
        .check(retry_before_close)
        .trips(&["> 1 a ; < | id=1 ; < end"])
        .passes(&["> 1 a ; < | id=1 | retry=500 ; < end"]),
    Rule::should("http/disconnect-not-cancel", HANDSHAKE_HTTP_SERVER, SENDING_TO_SERVER)
        .says(
            "A dropped connection does not cancel the request.",
            "Let the work go on, and keep its response for resumption.",
        )
        .needs("a stream that the client drops and resumes")
        .check(disconnect_not_cancel)
        .trips(&["> 1 a ; < | id=1 ; > end ; > GET | Last-Event-ID: 1 ; < 1 error -32800 | on GET | sse"])
        .passes(&["> 1 a ; < | id=1 ; > end ; > GET | Last-Event-ID: 1 ; < 1 {} | on GET | sse"]),
    Rule::must("http/get-sse-or-405", HANDSHAKE_HTTP_SERVER, LISTENING)
        .says(
            "A GET of the endpoint gets an event stream or status 405.",
            "Answer with 405 if there is no stream to offer.",
        )
        .needs("a GET")
        .check(get_sse_or_405)
        .trips(&[
            "> GET ; < raw <html> | Content-Type: text/html",
            "@ | session s ; > GET ; < | 404 ; > 1 ping ; < 1 {}",
            "> GET ; > 1 ping ; < 1 {} ; + 3 ; > end | on GET",
        ])
        .passes(&["> GET ; < | 405", "> GET ; < | sse ; > GET ; < | 409"]),
    Rule::must("http/get-no-responses", HANDSHAKE_HTTP_SERVER, LISTENING)
        .says(
            "A GET stream carries no response unless it resumes a POST's.",
            "Answer each request in the reply to its POST.",
        )
        .needs("a GET stream")
        .check(get_no_responses)
        .trips(&["> GET ; < | sse ; > 1 a ; < ; < 1 {} | on GET"])
        .passes(&["> GET ; < 1 ping"]),
    Rule::should("http/get-unrelated", HANDSHAKE_HTTP_SERVER, LISTENING)
        .says(
            "A GET stream carries nothing that belongs to a running request.",
            "Send progress on the request's own stream.",
        )
        .needs("a message on a GET stream")
        .check(get_unrelated)
        .trips(&["> GET ; > 1 a {_meta:{progressToken:1}} ; < notifications/progress {progressToken:1} | on GET"])
        .passes(&["> GET ; < notifications/tools/list_changed"]),
    Rule::must("http/no-broadcast", HANDSHAKE_HTTP_SERVER, "basic/transports#multiple-connections")
        .says("Each message goes out on one stream only.", "Pick one of the client's streams rather than write to all.")
        .needs("a request or progress from the server while a further stream is open")
        .check(no_broadcast)
        .trips(&["> GET | as a ; > GET | as b ; < 1 ping | on a ; < 1 ping | on b"])
        .passes(&[
            "> GET | as a ; > GET | as b ; < | sse ; < 1 ping | on a ; < notifications/a | on a ; < notifications/a | on b",
        ]),
    Rule::must("http/event-id-unique", HANDSHAKE_HTTP_SERVER, "basic/transports#resumability-and-redelivery")
        .says(
            "No two events of a session share an id, even on different streams.",
            "Put the stream's own name in each id.",
        )
        .needs("an event with an id")
        .yields_to(&["http/no-broadcast"])
        .about_form()
        .check(event_id_unique)
        .trips(&["> 1 a ; < 1 {} | id=1 ; > 2 a ; < 2 {} | id=1"])
        .passes(&["> 1 a ; < 1 {} | id=1 ; @ ; > 1 a ; < 1 {} | id=1"]),
    Rule::must("http/no-cross-stream-replay", HANDSHAKE_HTTP_SERVER, "basic/transports#resumability-and-redelivery")
        .says("Resuming a stream replays nothing from another.", "Store events by stream, and replay that stream only.")
        .needs("a resumed stream")
        .yields_to(&["http/event-id-unique"])
        .check(no_cross_replay)
        .trips(&["> 1 a ; < 1 {} | id=1 ; > 2 a ; < 2 {} | id=2 ; > GET | Last-Event-ID: 1 ; < 2 {} | on GET | id=2"])
        .passes(&["> 1 a ; < | id=1 ; < 1 {} | id=2 ; > GET | Last-Event-ID: 1 ; < 1 {} | on GET | id=2"]),
    Rule::should("http/no-proxy-buffering", STATELESS_HTTP_SERVER, RECEIVING_MESSAGES)
        .says("A stream has the header `X-Accel-Buffering: no`.", "Add it, or proxies may hold events back.")
        .needs("a stream")
        .about_form()
        .check(no_proxy_buffering)
        .trips(&["> 1 a ; < 1 {} | sse"])
        .passes(&["> 1 a ; < 1 {} | sse | X-Accel-Buffering: no"]),
];

fn stream_has_response(view: View<'_>, found: &mut Findings) {
    let resumed = view.exchanges().filter(|get| get.is_resumed());
    let resumed: HashSet<_> = resumed.map(|get| get.conversation().number).collect();
    for (exchange, call) in streams(view) {
        // After a try at resuming, only a tool may still be at work.
        let was_tried = resumed.contains(&call.conversation().number) && call.method != method::TOOLS_CALL;
        if matches!(call.ending, Ending::Answered(_)) {
            found.pass();
        } else if matches!(call.ending, Ending::Dropped(_)) && (was_tried || !has_event_id(exchange)) {
            found.fault(call, format!("the stream for {call} never held its response"));
        }
    }
}

fn stream_not_closed_early(view: View<'_>, found: &mut Findings) {
    for (exchange, call) in streams(view).filter(|(exchange, _)| exchange.ended_at().is_some()) {
        found.require(!ended_early(exchange, call), exchange, || format!("the stream for {call} closed early"));
    }
}

fn stream_ends_after_response(view: View<'_>, found: &mut Findings) {
    for (exchange, call) in streams(view).filter(|(exchange, call)| !ended_early(*exchange, *call)) {
        let requests = exchange.inputs(Client).filter(|input| input.is_request());
        let responses: Option<Vec<_>> = requests.map(Msg::response).collect();
        let Some(last) = responses.into_iter().flatten().map(|response| response.at).max() else { continue };
        if let Some(at) = exchange.abandoned_at.filter(|at| view.seconds_between(last, *at) >= LINGER_SECONDS) {
            found.fault((call, at), format!("the stream for {call} stayed open after its response"));
        } else if exchange.ended_at().is_some() {
            found.pass();
        }
    }
}

fn related(view: View<'_>, found: &mut Findings) {
    let owners = owners(view);
    for (exchange, call) in streams(view) {
        for note in exchange.inputs(Server) {
            let Some((tag, owner)) = tag_of(note).and_then(|tag| owners.get_key_value(&tag)) else { continue };
            let is_own = exchange.inputs(Client).any(|posted| tags_for(posted).contains(tag));
            found.require(is_own, (owner.at, note), || format!("{note} for {owner} came on the stream of {call}"));
        }
    }
}

fn priming_event(view: View<'_>, found: &mut Findings) {
    for (exchange, call) in streams(view).filter(|(_, call)| call.method != method::INITIALIZE) {
        // An event that only sets `retry` may come first.
        let counts = |event: &Record| event_id(event).is_some() || event.payload().is_some();
        let Some((at, first)) = exchange.reply_records().find(|(_, event)| counts(event)) else { continue };
        let is_priming = event_id(first).is_some() && first.payload().is_none_or(|data| data.text().trim().is_empty());
        found.require(is_priming, (exchange, at), || format!("the stream for {call} has no priming event"));
    }
}

fn retry_before_close(view: View<'_>, found: &mut Findings) {
    for (exchange, call) in streams(view).filter(|(post, call)| ended_early(*post, *call) && has_event_id(*post)) {
        let has_retry = exchange.events().any(|(_, fields)| fields.retry.is_some());
        found.require(has_retry, exchange, || format!("the stream for {call} was dropped with no `retry`"));
    }
}

fn disconnect_not_cancel(view: View<'_>, found: &mut Findings) {
    for (exchange, call) in streams(view) {
        if call.response().zip(exchange.abandoned_at).is_some_and(|(response, dropped)| response.at > dropped) {
            found.require(!acknowledges(call), call, || format!("{call} was cancelled when its connection dropped"));
        }
    }
}

fn get_sse_or_405(view: View<'_>, found: &mut Findings) {
    let mut listening = HashSet::new();
    let served = view.requests(Client).filter(|call| call.result().is_some());
    let last_served: HashMap<_, _> = served.map(|call| (call.conversation().number, call.at)).collect();
    for get in view.exchanges().filter(|get| get.verb() == "GET" && get.is_servable() && !get.is_resumed()) {
        let conversation = get.conversation();
        let is_second = !listening.insert(conversation.number);
        let is_live = last_served.get(&conversation.number).is_some_and(|served| *served > get.at);
        match get.status() {
            None if is_head_withheld(view, get) => {
                let problem = "a GET got no status or headers, though later requests were answered; flush them at once";
                found.fault((get, get.abandoned_at), problem);
            }
            None => found.skip("the reply to the GET had not begun when the run ended"),
            Some(405) => found.pass(),
            _ if get.is_success() && get.is_stream() => found.pass(),
            // A server may allow one stream, and end a session when it likes.
            Some(400..500) if is_second || conversation.initialized_at.is_none_or(|ready| ready > get.at) => {}
            Some(404) if conversation.session.is_some() && !is_live => {}
            _ => {
                let kind = get.reply_header("content-type").map(|kind| format!(" and {kind}")).unwrap_or_default();
                found.fault(get, format!("{}a GET got {}{kind}", get.manner(), get.got()));
            }
        }
    }
}

fn is_head_withheld(view: View<'_>, get: Exchange<'_>) -> bool {
    let later = get.conversation().messages_after(get.at).filter(|later| later.from == Client && later.is_request());
    let answered_at = later.filter_map(Msg::response).map(|response| response.at).next();
    let waited = answered_at.zip(get.abandoned_at).map(|(answered, hung_up)| view.seconds_between(answered, hung_up));
    waited.is_some_and(|seconds| seconds >= probes::HEAD_DELAY.as_secs_f64())
}

fn get_no_responses(view: View<'_>, found: &mut Findings) {
    for exchange in view.exchanges().filter(|get| get.is_fresh_stream()) {
        let response = exchange.inputs(Server).find(|message| message.is_response());
        found.report((exchange, response), response.map(|response| format!("{response} came on a GET stream")));
    }
}

fn get_unrelated(view: View<'_>, found: &mut Findings) {
    let owners = owners(view);
    for message in view.exchanges().filter(|get| get.is_fresh_stream()).flat_map(|exchange| exchange.inputs(Server)) {
        let owner = tag_of(message).and_then(|tag| owners.get(&tag).copied());
        let owner = owner.filter(|owner| owner.ending.is_after(message.at));
        found.report((owner, message), owner.map(|owner| format!("progress for {owner} came on a GET stream")));
    }
}

/// Only a request, progress, or an event with an id is surely one message when it is seen twice.
fn no_broadcast(view: View<'_>, found: &mut Findings) {
    let listeners = view.exchanges().filter(|get| get.is_fresh_stream());
    let listeners = listeners.into_group_map_by(|get| get.conversation().number);
    let mut seen = HashMap::new();
    for message in view.sent(Server).filter(|message| !message.is_response()) {
        let Some(exchange) = message.exchange().filter(|exchange| !exchange.is_resumed()) else { continue };
        let has_session = message.conversation().session.is_some();
        let is_unique = (message.is_request() && has_session) || message.method == method::PROGRESS;
        let id = event_id(message.record).filter(|_| !is_unique);
        if !is_unique && id.is_none() && !(message.is_request() && exchange.verb() == "GET") {
            continue;
        }
        let earlier = seen.insert((message.conversation().number, id, message.json.to_string()), message);
        let is_broadcast = earlier.and_then(Msg::exchange).is_some_and(|other| {
            let was_open = other.ended_at().or(other.abandoned_at).is_none_or(|end| end > exchange.at);
            // One request on the streams of two POSTs is more likely two requests with one id.
            let may_be_two = message.is_request() && other.verb() != "GET" && exchange.verb() != "GET";
            other != exchange && was_open && !may_be_two
        });
        if is_broadcast {
            found.fault((earlier, message), format!("{message} went out on two streams"));
        } else if listeners.get(&message.conversation().number).is_some_and(|streams| is_another_open(streams, message))
        {
            found.pass();
        }
    }
}

/// Only the latest streams are looked at, so that a client which keeps reconnecting takes linear time.
fn is_another_open(streams: &[Exchange<'_>], message: Msg<'_>) -> bool {
    let opened = &streams[..streams.partition_point(|stream| stream.at < message.at)];
    let is_open = |stream: &Exchange<'_>| stream.ended_at().or(stream.abandoned_at).is_none_or(|end| end > message.at);
    opened.iter().rev().take(4).any(|stream| Some(*stream) != message.exchange() && is_open(stream))
}

fn event_id_unique(view: View<'_>, found: &mut Findings) {
    let mut seen = HashMap::new();
    for exchange in view.exchanges().filter(|exchange| !exchange.is_resumed()) {
        for (at, id) in event_ids(exchange) {
            let event = (exchange.at, at);
            let earlier = seen.insert((exchange.conversation().number, id), event);
            found.require(earlier.is_none(), (earlier, event), || format!("two events have the id `{id}`"));
        }
    }
}

fn no_cross_replay(view: View<'_>, found: &mut Findings) {
    // Each event's id leads to its record and to the exchange that began its stream.
    let mut homes = HashMap::new();
    for exchange in view.exchanges().filter(|exchange| exchange.is_stream()) {
        let conversation = exchange.conversation().number;
        let resumed = exchange.header(headers::LAST_EVENT_ID).and_then(|id| homes.get(&(conversation, id))).copied();
        let stream = resumed.map_or(exchange.at, |(_, stream)| stream);
        let mut stray = None;
        for (at, id) in event_ids(exchange) {
            let (first, home) = *homes.entry((conversation, id)).or_insert((at, stream));
            if home != stream && view.record(at).payload().is_some() {
                stray.get_or_insert((first, at));
            }
        }
        let Some((from, _)) = resumed else { continue };
        let mut answers = exchange.inputs(Server).filter_map(|response| Some((response.request()?.at, response.at)));
        let stray = stray.or(answers.find(|(asked_at, _)| *asked_at != stream));
        let problem = || "a resumed stream carried a message of another stream";
        found.require(stray.is_none(), ((exchange, from), stray), problem);
    }
}

fn no_proxy_buffering(view: View<'_>, found: &mut Findings) {
    for (exchange, call) in streams(view) {
        match exchange.reply_header("x-accel-buffering") {
            Some(value) if value.trim().eq_ignore_ascii_case("no") => found.pass(),
            None if !is_loopback_url(exchange.url()) => found.skip("a proxy may have removed the header"),
            _ => found.fault(exchange, format!("the stream for {call} lacks `X-Accel-Buffering: no`")),
        }
    }
}

/// POSTs of a request that were answered with a stream.
fn streams(view: View<'_>) -> impl Iterator<Item = (Exchange<'_>, Msg<'_>)> {
    let is_wanted = |call: Msg<'_>| call.is_request() && call.is_servable() && call.cancelled_at.is_none();
    posts(view).filter(move |(exchange, call)| exchange.is_success() && exchange.is_stream() && is_wanted(*call))
}

fn event_id(record: &Record) -> Option<&str> {
    record.sse.as_ref()?.id.as_deref().filter(|id| !id.is_empty())
}

fn has_event_id(exchange: Exchange<'_>) -> bool {
    event_ids(exchange).next().is_some()
}

/// Each with the index of its record.
fn event_ids(exchange: Exchange<'_>) -> impl Iterator<Item = (usize, &str)> {
    exchange.reply_records().filter_map(|(at, record)| Some((at, event_id(record)?)))
}

/// The server ended the stream with no response on it.
fn ended_early(exchange: Exchange<'_>, call: Msg<'_>) -> bool {
    let holds_response = call.response().and_then(Msg::exchange) == Some(exchange);
    exchange.ended_at().is_some() && !exchange.is_cut_short() && !holds_response
}

/// What ties a notification to a request: the conversation, and a progress token or a subscription id.
#[derive(PartialEq, Eq, Hash)]
enum Tag {
    Progress(usize, String),
    Subscription(usize, String),
}

/// The client's requests, by the tags that their notifications may bear.
fn owners(view: View<'_>) -> HashMap<Tag, Msg<'_>> {
    let mut owners = HashMap::new();
    for call in view.requests(Client) {
        let [progress, subscription] = tags_for(call);
        if !call.meta(meta::PROGRESS_TOKEN).is_null() {
            owners.insert(progress, call);
        }
        if call.method == method::LISTEN && !call.json["id"].is_null() {
            owners.insert(subscription, call);
        }
    }
    owners
}

fn tags_for(call: Msg<'_>) -> [Tag; 2] {
    let (conversation, token) = (call.conversation().number, call.meta(meta::PROGRESS_TOKEN));
    [Tag::Progress(conversation, token.to_string()), Tag::Subscription(conversation, call.json["id"].to_string())]
}

fn tag_of(note: Msg<'_>) -> Option<Tag> {
    let conversation = note.conversation().number;
    match note.method {
        _ if !note.is_notification() => None,
        method::PROGRESS => Some(Tag::Progress(conversation, note.params()[meta::PROGRESS_TOKEN].to_string())),
        _ => Some(Tag::Subscription(conversation, note.meta(meta::SUBSCRIPTION_ID).to_string())),
    }
}
