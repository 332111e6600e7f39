//! Event streams: what goes on which, how they end, and how they are resumed.

use std::collections::{HashMap, HashSet};

use super::http_posts::{posts, status};
use crate::mcp::{headers, meta};
use crate::rules::prelude::*;
use crate::transcript::{Event, Record};

/// A client that hangs up sooner after the response has not shown that the stream would have stayed.
const LINGER_SECONDS: f64 = 1.0;

const RELATED: &str = "What travels on a POST's stream concerns the request that was posted.";
const RELATED_FIX: &str = "Send each notification on the stream of the request that it is about.";

pub const RULES: &[Rule] = &[
    Rule::should("http/stream-has-response", "basic/transports#sending-messages-to-the-server")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says(
            "A POST's stream delivers the response, if need be once resumed.",
            "Send the response before ending the stream.",
        )
        .needs("a POST that is answered with a stream")
        .check(|view, found| {
            let given_up: HashSet<_> =
                view.exchanges().filter(|it| it.is_resumed()).map(|it| it.conversation().number).collect();
            for (exchange, call) in streams(view) {
                let is_lost = !has_event_id(exchange)
                    || (given_up.contains(&call.conversation().number) && call.method != method::TOOLS_CALL);
                match call.ending {
                    Ending::Answered(_) => found.pass(),
                    Ending::Dropped(_) if is_lost => {
                        found.fault(call, format!("the stream for {} never held its response", call.name()))
                    }
                    _ => {}
                }
            }
        })
        .trips(&["> 1 a ; < | sse ; < end", "> 1 a ; < | id=1 ; < end ; > GET | Last-Event-ID: 1 ; < | 405"])
        .passes(&["> 1 a ; < | id=1 ; < end ; > GET | Last-Event-ID: 1 ; < 1 {} | on GET | sse"]),
    Rule::should("http/stream-not-closed-early", "basic/transports#sending-messages-to-the-server")
        .since(V2025_03_26)
        .until(V2025_06_18)
        .over(Http)
        .says(
            "A POST's stream stays open until the response is out.",
            "Drop a connection early only from 2025-11-25 on.",
        )
        .needs("a POST that is answered with a stream")
        .yields_to(&["http/stream-has-response"])
        .check(|view, found| {
            for (exchange, call) in streams(view).filter(|(exchange, _)| exchange.ended_at().is_some()) {
                found.require(!was_cut(exchange, call), exchange, || {
                    format!("the stream for {} closed early", call.name())
                });
            }
        })
        .trips(&["> 1 a ; < | id=1 ; < end"])
        .passes(&["> 1 a ; < 1 {} | sse ; < end"]),
    Rule::should("http/stream-ends-after-response", "basic/transports/streamable-http#receiving-messages")
        .since(V2025_03_26)
        .over(Http)
        .says("A POST's stream ends once the response is out.", "End the HTTP reply after writing the response.")
        .needs("a response on a stream")
        .check(|view, found| {
            for (exchange, call) in streams(view).filter(|(exchange, call)| !was_cut(*exchange, *call)) {
                let answers = exchange
                    .inputs(Client)
                    .filter(|it| it.kind == Some(Kind::Request))
                    .map(|it| Some(it.response()?.at));
                let Some(last) = answers.collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().max()) else {
                    continue;
                };
                match exchange.abandoned_at.filter(|at| view.seconds_between(last, *at) >= LINGER_SECONDS) {
                    Some(at) => found
                        .fault((call, at), format!("the stream for {} stayed open after its response", call.name())),
                    None => exchange.ended_at().into_iter().for_each(|_| found.pass()),
                }
            }
        })
        .trips(&["> 1 a ; < 1 {} | sse ; + 2 ; > end"])
        .passes(&["> 1 a ; < 1 {} | sse ; < end ; > 2 a ; < 2 {} | sse ; > end"]),
    Rule::should("http/stream-related-should", "basic/transports#sending-messages-to-the-server")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says(RELATED, RELATED_FIX)
        .needs("progress on a POST's stream")
        .check(related)
        .trips(&["> 1 a {_meta:{progressToken:'t'}} ; > 2 a ; < notifications/progress {progressToken:'t'}"])
        .passes(&["> 1 a {_meta:{progressToken:'t'}} ; < notifications/progress {progressToken:'t'}"]),
    Rule::must("http/stream-related", "basic/transports/streamable-http#receiving-messages")
        .since(V2026_07_28)
        .over(Http)
        .says(RELATED, RELATED_FIX)
        .needs("progress or a subscription on a stream")
        .check(related)
        .trips(&[
            "> 1 subscriptions/listen ; > 2 a ; < notifications/a {_meta:{'io.modelcontextprotocol/subscriptionId':1}}",
        ])
        .passes(&["> 1 subscriptions/listen ; < notifications/a {_meta:{'io.modelcontextprotocol/subscriptionId':1}}"]),
    Rule::should("http/priming-event", "basic/transports#sending-messages-to-the-server")
        .since(V2025_11_25)
        .until(V2025_11_25)
        .over(Http)
        .says(
            "A POST's stream opens with an event that has an id and no data.",
            "Send one, so that a client can resume.",
        )
        .needs("a POST that is answered with a stream")
        .check(|view, found| {
            for (exchange, call) in streams(view).filter(|(_, call)| call.method != method::INITIALIZE) {
                // An event that only sets `retry` may come first.
                let first = exchange
                    .reply_records()
                    .find(|(_, record)| event_id(record).is_some() || record.payload().is_some());
                if let Some((at, first)) = first {
                    let is_priming =
                        event_id(first).is_some() && first.payload().is_none_or(|it| it.text().trim().is_empty());
                    found.require(is_priming, (exchange, at), || {
                        format!("the stream for {} has no priming event", call.name())
                    });
                }
            }
        })
        .trips(&["> 1 a ; < 1 {} | id=1"])
        .passes(&["> 1 a ; < | retry=5 ; < | id=1 ; < 1 {}"]),
    Rule::should("http/retry-before-close", "basic/transports#sending-messages-to-the-server")
        .since(V2025_11_25)
        .until(V2025_11_25)
        .over(Http)
        .says(
            "Before it drops an unfinished stream, the server sends a `retry` field.",
            "Tell the client when to come back.",
        )
        .needs("a stream that the server drops early")
        .yields_to(&["http/stream-has-response", "http/request-content-type"])
        .check(|view, found| {
            for (exchange, call) in streams(view).filter(|(it, call)| was_cut(*it, *call) && has_event_id(*it)) {
                let has_retry =
                    exchange.reply_records().any(|(_, it)| it.sse.as_ref().is_some_and(|it| it.retry.is_some()));
                found.require(has_retry, exchange, || {
                    format!("the stream for {} was dropped with no `retry`", call.name())
                });
            }
        })
        .trips(&["> 1 a ; < | id=1 ; < end"])
        .passes(&["> 1 a ; < | id=1 | retry=500 ; < end"]),
    Rule::should("http/disconnect-not-cancel", "basic/transports#sending-messages-to-the-server")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says(
            "A dropped connection does not cancel the request.",
            "Let the work go on, and keep its response for resumption.",
        )
        .needs("a stream that the client drops and resumes")
        .check(|view, found| {
            for (exchange, call) in streams(view) {
                if call.response().zip(exchange.abandoned_at).is_some_and(|(response, dropped)| response.at > dropped) {
                    let problem = || format!("{} was cancelled when its connection dropped", call.name());
                    found.require(!super::cancel::acknowledges(call), call, problem);
                }
            }
        })
        .trips(&["> 1 a ; < | id=1 ; > end ; > GET | Last-Event-ID: 1 ; < 1 error -32800 | on GET | sse"])
        .passes(&["> 1 a ; < | id=1 ; > end ; > GET | Last-Event-ID: 1 ; < 1 {} | on GET | sse"]),
    Rule::must("http/get-sse-or-405", "basic/transports#listening-for-messages-from-the-server")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says(
            "A GET of the endpoint gets an event stream or status 405.",
            "Answer with 405 if there is no stream to offer.",
        )
        .needs("a GET")
        .check(get_sse_or_405)
        .trips(&[
            "> GET ; < raw <html> | Content-Type: text/html",
            "@ | session s ; > GET ; < | 404 ; > 1 ping ; < 1 {}",
        ])
        .passes(&["> GET ; < | 405", "> GET ; < | sse ; > GET ; < | 409"]),
    Rule::must("http/get-no-responses", "basic/transports#listening-for-messages-from-the-server")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says(
            "A GET stream carries no response unless it resumes a POST's.",
            "Answer each request in the reply to its POST.",
        )
        .needs("a GET stream")
        .check(|view, found| {
            for exchange in fresh_gets(view) {
                let response = exchange.inputs(Server).find(|message| message.kind == Some(Kind::Response));
                found.report((exchange, response), response.map(|it| format!("{} came on a GET stream", it.name())));
            }
        })
        .trips(&["> GET ; < | sse ; > 1 a ; < ; < 1 {} | on GET"])
        .passes(&["> GET ; < 1 ping"]),
    Rule::should("http/get-unrelated", "basic/transports#listening-for-messages-from-the-server")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says(
            "A GET stream carries nothing that belongs to a running request.",
            "Send progress on the request's own stream.",
        )
        .needs("a message on a GET stream")
        .check(|view, found| {
            let owners = owners(view);
            for message in fresh_gets(view).flat_map(|exchange| exchange.inputs(Server)) {
                let owner =
                    owner(&owners, message).filter(|owner| owner.ending.record().is_none_or(|end| end > message.at));
                found.report(
                    (owner, message),
                    owner.map(|it| format!("progress for {} came on a GET stream", it.name())),
                );
            }
        })
        .trips(&["> GET ; > 1 a {_meta:{progressToken:1}} ; < notifications/progress {progressToken:1} | on GET"])
        .passes(&["> GET ; < notifications/tools/list_changed"]),
    Rule::must("http/no-broadcast", "basic/transports#multiple-connections")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says("Each message goes out on one stream only.", "Pick one of the client's streams rather than write to all.")
        .needs("a request or progress from the server")
        .check(no_broadcast)
        .trips(&["> GET | as a ; > GET | as b ; < 1 ping | on a ; < 1 ping | on b"])
        .passes(&[
            "> GET | as a ; > GET | as b ; < 1 ping | on a ; < notifications/a | on a ; < notifications/a | on b",
        ]),
    Rule::must("http/event-id-unique", "basic/transports#resumability-and-redelivery")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says(
            "No two events of a session share an id, even on different streams.",
            "Put the stream's own name in each id.",
        )
        .needs("an event with an id")
        .yields_to(&["http/no-broadcast"])
        .check(|view, found| {
            let mut seen = HashMap::new();
            for exchange in view.exchanges().filter(|exchange| !exchange.is_resumed()) {
                for (at, id) in exchange.reply_records().filter_map(|(at, record)| Some((at, event_id(record)?))) {
                    let earlier = seen.insert((exchange.conversation().number, id), at);
                    found.require(earlier.is_none(), (earlier, at), || format!("two events have the id `{id}`"));
                }
            }
        })
        .trips(&["> 1 a ; < 1 {} | id=1 ; > 2 a ; < 2 {} | id=1"])
        .passes(&["> 1 a ; < 1 {} | id=1 ; @ ; > 1 a ; < 1 {} | id=1"]),
    Rule::must("http/no-cross-stream-replay", "basic/transports#resumability-and-redelivery")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says("Resuming a stream replays nothing from another.", "Store events by stream, and replay that stream only.")
        .needs("a resumed stream")
        .yields_to(&["http/event-id-unique"])
        .check(no_cross_replay)
        .trips(&["> 1 a ; < 1 {} | id=1 ; > 2 a ; < 2 {} | id=2 ; > GET | Last-Event-ID: 1 ; < 2 {} | on GET | id=2"])
        .passes(&["> 1 a ; < | id=1 ; < 1 {} | id=2 ; > GET | Last-Event-ID: 1 ; < 1 {} | on GET | id=2"]),
    Rule::should("http/no-proxy-buffering", "basic/transports/streamable-http#receiving-messages")
        .since(V2026_07_28)
        .over(Http)
        .says("A stream has the header `X-Accel-Buffering: no`.", "Add it, or proxies may hold events back.")
        .needs("a stream")
        .check(|view, found| {
            for (exchange, call) in streams(view) {
                match exchange.reply_header("x-accel-buffering") {
                    Some(value) if value.trim().eq_ignore_ascii_case("no") => found.pass(),
                    None if !crate::rules::view::is_loopback_url(exchange.url()) => {
                        found.skip("a proxy may have removed the header")
                    }
                    _ => found.fault(exchange, format!("the stream for {} lacks `X-Accel-Buffering: no`", call.name())),
                }
            }
        })
        .trips(&["> 1 a ; < 1 {} | sse"])
        .passes(&["> 1 a ; < 1 {} | sse | X-Accel-Buffering: no"]),
];

/// POSTs of a request that were answered with a stream.
fn streams(view: View<'_>) -> impl Iterator<Item = (Exchange<'_>, Msg<'_>)> {
    let is_wanted = |call: Msg<'_>| call.kind == Some(Kind::Request) && call.is_fair() && call.cancelled_at.is_none();
    posts(view).filter(move |(exchange, call)| exchange.is_success() && exchange.is_stream() && is_wanted(*call))
}

fn fresh_gets(view: View<'_>) -> impl Iterator<Item = Exchange<'_>> {
    view.exchanges().filter(|exchange| exchange.verb() == "GET" && exchange.is_stream() && !exchange.is_resumed())
}

fn event_id(record: &Record) -> Option<&str> {
    record.sse.as_ref()?.id.as_deref().filter(|id| !id.is_empty())
}

fn has_event_id(exchange: Exchange<'_>) -> bool {
    exchange.reply_records().any(|(_, record)| event_id(record).is_some())
}

/// The server ended the stream with no response on it.
fn was_cut(exchange: Exchange<'_>, call: Msg<'_>) -> bool {
    let is_cut = exchange.reply_records().any(|(_, record)| matches!(record.event, Event::Unfinished(_)));
    exchange.ended_at().is_some() && !is_cut && call.response().and_then(Msg::exchange) != Some(exchange)
}

type Owners<'a> = HashMap<(usize, &'static str, String), Msg<'a>>;

/// The client's requests, by conversation and by their progress token or subscription id.
fn owners(view: View<'_>) -> Owners<'_> {
    let mut owners = Owners::new();
    for call in view.requests(Client) {
        let subscription = if call.method == method::LISTEN { &call.json["id"] } else { &Value::Null };
        for (kind, tag) in
            [(meta::PROGRESS_TOKEN, call.meta(meta::PROGRESS_TOKEN)), (meta::SUBSCRIPTION_ID, subscription)]
        {
            owners.extend((!tag.is_null()).then(|| ((call.conversation().number, kind, tag.to_string()), call)));
        }
    }
    owners
}

/// The progress token or subscription id that a notification bears.
fn tag(note: Msg<'_>) -> (&'static str, &Value) {
    match note.method {
        _ if note.kind != Some(Kind::Notification) => ("", &Value::Null),
        method::PROGRESS => (meta::PROGRESS_TOKEN, &note.params()[meta::PROGRESS_TOKEN]),
        _ => (meta::SUBSCRIPTION_ID, note.meta(meta::SUBSCRIPTION_ID)),
    }
}

fn owner<'a>(owners: &Owners<'a>, note: Msg<'_>) -> Option<Msg<'a>> {
    let (kind, tag) = tag(note);
    owners.get(&(note.conversation().number, kind, tag.to_string())).copied()
}

fn related(view: View<'_>, found: &mut Findings) {
    let owners = owners(view);
    for (exchange, call) in streams(view) {
        for (note, owner) in exchange.inputs(Server).filter_map(|note| Some((note, owner(&owners, note)?))) {
            let (kind, tag) = tag(note);
            let is_own = exchange
                .inputs(Client)
                .any(|it| tag == if kind == meta::PROGRESS_TOKEN { it.meta(kind) } else { &it.json["id"] });
            found.require(is_own, (owner.at, note), || {
                format!("{} for {} came on the stream of {}", note.name(), owner.name(), call.name())
            });
        }
    }
}

fn get_sse_or_405(view: View<'_>, found: &mut Findings) {
    let mut listening = HashSet::new();
    let served = view.requests(Client).filter(|call| call.result().is_some());
    let last_served: HashMap<_, _> = served.map(|call| (call.conversation().number, call.at)).collect();
    for get in view.exchanges().filter(|it| it.verb() == "GET" && it.is_fair() && !it.is_resumed()) {
        let conversation = get.conversation();
        let is_second = !listening.insert(conversation.number);
        let is_live = last_served.get(&conversation.number).is_some_and(|served| *served > get.at);
        match get.status() {
            None => found.skip("the reply to the GET had not begun when the run ended"),
            Some(405) => found.pass(),
            _ if get.is_success() && get.is_stream() => found.pass(),
            // A server may allow one stream, and end a session when it likes.
            _ if is_second || conversation.initialized_at.is_none_or(|ready| ready > get.at) => {}
            Some(404) if conversation.session.is_some() && !is_live => {}
            _ => {
                let kind = get.reply_header("content-type").map(|kind| format!(" and {kind}")).unwrap_or_default();
                found.fault(get, format!("a GET got {}{kind}", status(get)));
            }
        }
    }
}

/// Only a request, progress, or an event with an id is surely one message when it is seen twice.
fn no_broadcast(view: View<'_>, found: &mut Findings) {
    let mut seen = HashMap::new();
    for message in view.sent(Server).filter(|message| message.kind != Some(Kind::Response)) {
        let Some(exchange) = message.exchange().filter(|exchange| !exchange.is_resumed()) else { continue };
        let has_session = message.conversation().session.is_some();
        let is_unique = (message.kind == Some(Kind::Request) && has_session) || message.method == method::PROGRESS;
        let id = event_id(message.record).filter(|_| !is_unique);
        if !is_unique && id.is_none() && !(message.kind == Some(Kind::Request) && exchange.verb() == "GET") {
            continue;
        }
        let earlier = seen.insert((message.conversation().number, id, message.json.to_string()), message);
        let was_open =
            |other: Exchange<'_>| other.ended_at().or(other.abandoned_at).is_none_or(|end| end > exchange.at);
        // One request on the streams of two POSTs is more likely two requests with one id.
        let is_telling = |other: Exchange<'_>| {
            message.kind != Some(Kind::Request) || [other, exchange].iter().any(|it| it.verb() == "GET")
        };
        let twin = earlier.filter(|earlier| {
            earlier.exchange().is_some_and(|other| other != exchange && was_open(other) && is_telling(other))
        });
        found.report((twin, message), twin.map(|_| format!("{} went out on two streams", message.name())));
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
        for (at, id) in exchange.reply_records().filter_map(|(at, record)| Some((at, event_id(record)?))) {
            let (first, home) = *homes.entry((conversation, id)).or_insert((at, stream));
            stray = stray.or((home != stream && view.record(at).payload().is_some()).then_some((first, at)));
        }
        if let Some((from, _)) = resumed {
            let foreign =
                exchange.inputs(Server).find_map(|it| Some((it.request().filter(|it| it.at != stream)?.at, it.at)));
            let stray = stray.or(foreign);
            found.report(
                ((exchange, from), stray),
                stray.map(|_| "a resumed stream carried a message of another stream"),
            );
        }
    }
}
