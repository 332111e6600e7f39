//! The form of a client's JSON-RPC messages.

use super::timeline::{is_open_at, sent_after};
use crate::rules::prelude::*;

/// A client that is still sending this long after a ping or `roots/list` is not going to answer it. Other
/// requests wait for a person or a model.
const ANSWER_SECONDS: f64 = 30.0;

pub const RULES: &[Rule] = &[
    Rule::must("jsonrpc/client-version-field", CLIENT, "basic/index#messages")
        .says("Every message has \"jsonrpc\": \"2.0\".", "Add the member to notifications and responses too.")
        .check(either::version_field)
        .trips(&["> {id:1,method:'tools/list'}"])
        .passes(&["> 1 tools/list"]),
    Rule::must("jsonrpc/client-method-and-params", CLIENT, "basic/index#messages")
        .says(
            "A request or notification has a string method, and params that are an object.",
            "Leave params out rather than send null or an array.",
        )
        .check(either::method_and_params)
        .trips(&["@ 2025-11-25 ; > 1 tools/list []", "@ 2025-11-25 ; > {jsonrpc:'2.0',id:1,method:5}"])
        .passes(&["@ 2025-11-25 ; > 1 tools/list"]),
    Rule::must("jsonrpc/client-params-shape", CLIENT, "schema#clientrequest")
        .says(
            "Params have the members and types that the method requires.",
            "Leave an optional member out rather than send null.",
        )
        .check(params_shape)
        .trips(&[
            "> 1 tools/call {arguments:{}}",
            "> 1 prompts/get {name:'a',arguments:{n:1}}",
            "> 1 tools/list {cursor:null}",
        ])
        .passes(&["> 1 tools/call {name:'a',extra:1}"]),
    Rule::must("jsonrpc/client-utf8", CLIENT.since(V2025_03_26), "basic/transports/index#messages")
        .says("Messages are UTF-8.", "Set the pipe's encoding to UTF-8; on Windows it is not the default.")
        .check(either::utf8)
        .trips(&[r#"@ 2025-11-25 ; > raw {"jsonrpc":"2.0","method":"caf\xe9"}"#])
        .passes(&["> 1 tools/call {name:'café'}"]),
    Rule::must("jsonrpc/client-request-id-type", CLIENT, "basic/index#requests")
        .says("A request's id is a string or an integer.", "Count requests; leave the id out of notifications only.")
        .check(either::request_id_type)
        .trips(&["> null tools/list", "> 1.5 tools/list"])
        .passes(&["> 0 tools/list ; > '' tools/list"]),
    Rule::must("jsonrpc/client-id-unique-in-session", HANDSHAKE_CLIENT, "basic/index#requests")
        .says("No two requests of a session have the same id.", "Take ids from one counter for the whole session.")
        .check(either::request_id_unique)
        .trips(&[
            "> 1 ping ; < 1 {} ; > 1 ping",
            "@ http ; > 1 ping ; < 1 {} ; > 1 ping",
            "@ http ; > 1 ping ; < | 500 ; > 1 ping",
            "@ http ; > 1 ping ; < | 401 ; > 1 ping ; < 1 {} ; > 1 ping",
            "@ http ; @ http ; > 1 ping ; > 1 ping ; > 1 ping",
            "@ http | session a ; @ http | session b ; > 1 ping ; > 1 ping",
        ])
        .passes(&[
            "> 1 ping ; > '1' ping ; @ ; > 1 ping",
            "@ http ; @ http ; > 1 ping ; > 1 ping",
            "@ http ; > 1 ping ; < | 401 ; > 1 ping ; < | 403 ; > 1 ping ; < | 307 ; > 1 ping ; < broken ; > 1 ping",
        ]),
    Rule::must("jsonrpc/client-id-unique-in-flight", STATELESS_CLIENT, "basic/index#requests")
        .says("No two open requests have the same id.", "Take ids from a counter.")
        .across_requests()
        .check(id_unique_in_flight)
        .trips(&["> 1 tools/list ; > 1 prompts/list"])
        .passes(&["> 1 tools/list ; < 1 {} ; > 1 prompts/list"]),
    Rule::must("jsonrpc/client-notification-no-id", CLIENT, "basic/index#notifications")
        .says("A notification has no id.", "Leave the member out; null is not enough.")
        .needs("a notification")
        .check(either::notification_no_id)
        .trips(&["@ 2025-11-25 ; > 5 notifications/initialized"])
        .passes(&["> notifications/cancelled {requestId:1}"]),
    Rule::must("jsonrpc/client-notification-unanswered", CLIENT, "basic/index#notifications")
        .says("A notification gets no response.", "Answer only messages that have an id.")
        .needs("a notification from the server")
        .across_requests()
        .check(notification_unanswered)
        .trips(&["< notifications/message {} ; > null error -32601"])
        .passes(&["< notifications/message {} ; > 1 tools/list"]),
    Rule::must("jsonrpc/client-request-answered", HANDSHAKE_CLIENT, "basic/index#messages")
        .says(
            "Every request from the server gets a response.",
            "Answer a method that you do not have with error -32601.",
        )
        .needs("a request from the server")
        .across_requests()
        .check(request_answered)
        .trips(&["< 1 roots/list ; + 60 ; > 1 tools/list"])
        .passes(&["< 1 a/b ; > 1 error -32601 ; < 2 elicitation/create {} ; + 60 ; > 1 tools/list"]),
    Rule::must("jsonrpc/client-id-echoed", HANDSHAKE_CLIENT, "basic/index#responses")
        .says(
            "A response repeats the id of an open request, with its JSON type.",
            "Copy the id as it came, and answer once.",
        )
        .needs("a response from the client")
        .yields_to(&["jsonrpc/client-notification-unanswered"])
        .across_requests()
        .check(id_echoed)
        .trips(&["< 1 ping ; > '1' {}", "< 1 ping ; > 1 {} ; > 1 {}"])
        .passes(&["< 0 ping ; > 0 {}", "@ http ; > GET ; < 0 ping ; > 0 {} ; < | 401 ; > 0 {}"]),
    Rule::must("jsonrpc/client-response-shape", HANDSHAKE_CLIENT, "basic/index#responses")
        .says(
            "A response has an object as its result, or an error with an integer code and a message.",
            "Send one of the two, and leave the other out.",
        )
        .needs("a response from the client")
        .check(response_shape)
        .trips(&[
            "< 1 ping ; > 1 null",
            "< 1 ping ; > 1 error {code:'1',message:''}",
            "< 1 ping ; > {id:1,result:{},error:null}",
        ])
        .passes(&["< 1 ping ; > 1 {} ; < 2 a ; > 2 error -32601"]),
    Rule::must("batch/client-receives", CLIENT.only(V2025_03_26), "basic/index#batching")
        .says("The requests in an array from the server are answered.", "Handle each entry of an array as a message.")
        .needs("a request in a batch from the server")
        .across_requests()
        .check(batch_received)
        .trips(&[
            "< [{jsonrpc:'2.0',id:1,method:'ping'}] ; > null error -32600",
            "< [{jsonrpc:'2.0',id:1,method:'ping'}] ; + 60 ; > 1 ping",
        ])
        .passes(&["< [{jsonrpc:'2.0',id:1,method:'ping'}] ; > 1 {}"]),
    Rule::must("batch/client-initialize-alone", CLIENT.only(V2025_03_26), "basic/lifecycle#initialization")
        .says("`initialize` is not part of a batch.", "Send it alone, and wait for its result.")
        .needs("an initialize request")
        .check(initialize_alone)
        .trips(&["@ bare ; > [{jsonrpc:'2.0',id:1,method:'initialize',params:{protocolVersion:'2025-03-26'}}]"])
        .passes(&["> [{jsonrpc:'2.0',id:1,method:'ping'}]"]),
    Rule::must("batch/client-none-sent", CLIENT.since(V2025_06_18), "schema#jsonrpcmessage")
        .says("No array of messages is sent.", "Send each message by itself.")
        .check(either::none_batched)
        .trips(&["@ 2025-11-25 ; > [{jsonrpc:'2.0',id:1,method:'ping'}]"])
        .passes(&["> 1 tools/list"]),
    Rule::must("ping/client-empty-result", HANDSHAKE_CLIENT, "basic/utilities/ping#behavior-requirements")
        .says("A ping gets an empty result.", "Answer ping with {}.")
        .needs("an answer to the server's ping")
        .across_requests()
        .check(ping_result_is_empty)
        .trips(&["< 1 ping ; > 1 error -32601", "< 1 ping ; > 1 {pong:true}"])
        .passes(&["< 1 ping ; > 1 {_meta:{}}"]),
];

fn params_shape(view: View<'_>, found: &mut Findings) {
    let mut parts = vec![Part::Own, Part::InputResponses];
    // In the stateless era, a rule of its own covers `_meta`.
    if view.revision.has_handshake() {
        parts.push(Part::Meta);
    }
    for message in view.sent(Client).filter(|message| !message.is_response() && message.method != method::INITIALIZE) {
        if let Some(faults) = shape::params(view.revision, message.method, message.params()) {
            found.report_shape(message, message, faults, &parts);
        }
    }
}

fn id_unique_in_flight(view: View<'_>, found: &mut Findings) {
    let mut latest = HashMap::new();
    for request in view.requests(Client) {
        // A server's own log mixes the requests of all its stateless clients.
        let sender = request.exchange().and_then(|post| Some(post.request().http.as_ref()?.client_address?.ip()));
        let earlier = latest.insert((request.conversation().number, sender, request.id()), request);
        let clash = earlier.filter(|earlier| request.id().is_some() && is_open_at(*earlier, request.at));
        let problem = || format!("the id {} was still in use", show(&request.json["id"]));
        found.require(clash.is_none(), (clash, request), problem);
    }
}

fn notification_unanswered(view: View<'_>, found: &mut Findings) {
    for note in view.sent(Server).filter(|message| message.is_notification() && message.is_well_formed()) {
        // A response with a real id went astray for another reason.
        let answer = note.response().filter(|response| response.id().is_none());
        found.require(answer.is_none(), note, || format!("{note} was answered"));
    }
}

fn request_answered(view: View<'_>, found: &mut Findings) {
    for request in view.requests(Server) {
        require_answer(view, found, request);
    }
}

fn id_echoed(view: View<'_>, found: &mut Findings) {
    let mut turned_away = HashSet::new();
    for response in view.responses(Client) {
        let id = &response.json["id"];
        let is_resent = turned_away.remove(&(response.conversation().number, id));
        if response.was_turned_away() {
            turned_away.insert((response.conversation().number, id));
        }
        match response.request() {
            Some(request) if !request.is_well_formed() => {}
            Some(request) => found.require(request.json["id"] == *id, response, || {
                format!("the request {} was answered under the id {}", show(&request.json["id"]), show(id))
            }),
            None if response.conversation().has_start() && !is_resent => {
                found.fault(response, format!("no open request has the id {}", show(id)))
            }
            None => {}
        }
    }
}

fn response_shape(view: View<'_>, found: &mut Findings) {
    for response in view.responses(Client) {
        let problem = match (response.json.get("result"), response.json.get("error")) {
            (Some(result), None) => (!result.is_object()).then_some("the result is not an object"),
            (None, Some(error)) if error["code"].is_i64() && error["message"].is_string() => None,
            (None, Some(_)) => Some("the error lacks an integer code or a string message"),
            (Some(_), Some(_)) => Some("the response has both result and error"),
            (None, None) => Some("the response has neither result nor error"),
        };
        found.report(response, problem);
    }
}

fn batch_received(view: View<'_>, found: &mut Findings) {
    for request in view.requests(Server).filter(|request| request.in_batch) {
        if request.response().is_some_and(|response| response.id().is_none()) {
            found.fault(request, "the batch was refused as a whole");
        } else {
            require_answer(view, found, request);
        }
    }
}

fn initialize_alone(view: View<'_>, found: &mut Findings) {
    for request in view.requests_for(Client, method::INITIALIZE) {
        found.require(!request.in_batch, request, || "`initialize` was sent in an array");
    }
}

fn ping_result_is_empty(view: View<'_>, found: &mut Findings) {
    for ping in view.requests_for(Server, method::PING).filter(|ping| ping.response().is_some()) {
        let result = ping.result().and_then(Value::as_object);
        let is_empty = result.is_some_and(|result| result.keys().all(|key| key == "_meta"));
        let got = ping.result().or(ping.error()).map(show).unwrap_or_default();
        found.require(is_empty, ping, || format!("`ping` got {got}"));
    }
}

fn require_answer(view: View<'_>, found: &mut Findings, request: Msg<'_>) {
    if request.response().is_some() {
        return found.pass();
    }
    let may_take_long = matches!(request.method, method::ELICIT | method::SAMPLE | method::TASKS_RESULT);
    let last = request.conversation().messages().rfind(|message| message.from == Client);
    let went_on = last.filter(|last| view.seconds_between(request.at, last.at) > ANSWER_SECONDS);
    if request.is_well_formed() && request.cancelled_at.is_none() && !may_take_long && went_on.is_some() {
        let next = sent_after(request.conversation(), request.at).next();
        found.fault((request, next), format!("{request} was never answered, though the client went on"));
    }
}
