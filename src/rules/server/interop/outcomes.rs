//! The last net: a legal request of a probe that failed, and that no narrower rule has claimed.

use super::sources::TYPESCRIPT_REQUESTS;
use crate::mcp::Tool;
use crate::rules::prelude::*;
use crate::rules::server::features::errors::admits_absence;
use crate::rules::server::features::listing::listed;
use crate::rules::server::features::subscriptions::offers_any;
use crate::rules::server::protocol::calls::{Served, is_legal, request_key};

pub const RULES: &[Rule] = &[Rule::advice("interop/request-served", SERVER, TYPESCRIPT_REQUESTS)
    .says(
        "A legal request for what the server offers gets a result every time, since clients do not try again.",
        "Find the cause in the server's log; --transcript keeps its stderr. Refuse a bad value with -32602, and a missing resource with its revision's error.",
    )
    .needs("a probe's request")
    .check(request_served)
    .trips(&[
        "> 1 completion/complete {ref:{type:'ref/prompt',name:'a'},argument:{name:'b',value:''}} | probe a ; < 1 error -32603",
        "@ 2025-11-25 ; > 1 logging/setLevel {level:'debug'} | probe a ; < 1 error -32602",
        "> 1 tools/call {name:'a'} ; < 1 {} ; > 2 tools/call {name:'a'} | probe a ; < 2 error -32603",
        concat!("@ 2025-11-25 ; ", core_started!("> 2 tasks/get {taskId:'t'} | probe a ; < 2 error -32602")),
        "@ http ; > 1 server/discover | probe quirk: large ; < | 413",
        "@ 2025-11-25 ; > 1 ping ; < 1 {} ; @ 2025-11-25 bare ; > 1 initialize ; < 1 {} ; > 2 ping | probe a ; > timeout 2",
    ])
    .passes(&[
        "> 1 tools/list ; < 1 {tools:[{name:'a'}]} ; > 2 tools/call {name:'a'} | probe a ; < 2 {}
         > 3 tools/call {name:'a'} | probe a ; < 3 error {code:-32602,message:'It exists already'}",
        "> 1 tools/list | probe a ; < 1 {} ; > 2 resources/read {uri:'a:1'} | probe a ; < 2 error {code:1,message:'No row at a:1'}",
        "> 1 tools/call {name:'a'} | probe a ; < 1 {resultType:'input_required'} ; @ | client {} ; > 1 tools/call {name:'a'} | probe a ; < 1 error -32603",
    ])];

fn request_served(view: View<'_>, found: &mut Findings) {
    let served = Served::of(view);
    // What the tools of a server that asks questions can do depends on what the client can.
    let asks = view.sent(Server).any(|message| method::is_question(message.method) || message.needs_input());
    let with_client =
        |call: Msg<'_>| (request_key(call), call.client_capabilities().filter(|_| asks).map(Value::to_string));
    let working: HashSet<_> = view.results(method::TOOLS_CALL).map(|(call, _)| with_client(call)).collect();
    let has_written = has_called_a_writer(view);
    for call in view.concluded_calls().filter(|call| is_judged(view, *call)) {
        let is_served_elsewhere = match call.method {
            // What is there to be found or read changes with each write, and so may the answer.
            method::TOOLS_CALL | method::RESOURCES_READ | method::PROMPTS_GET if has_written => false,
            method::TOOLS_CALL => working.contains(&with_client(call)),
            _ => served.includes_like(call),
        };
        let failure = format!("{} got {}", call.subject(), call.got());
        let message = match call.obstacles() {
            _ if call.result().is_some() => {
                found.pass();
                continue;
            }
            [Obstacle::Early] if is_served_elsewhere => format!("sent before `notifications/initialized`, {failure}"),
            [] if is_served_elsewhere => format!("{failure}, though it is served at other times"),
            [] if call.error().is_some() && is_promised(call) => failure,
            _ if is_served_elsewhere => format!("{}{failure}", call.manner()),
            _ => continue,
        };
        if call.has(Obstacle::Early) || !call.ending.is_silence() {
            found.fault_unless_claimed(call.at, call, message);
        }
    }
}

fn has_called_a_writer(view: View<'_>) -> bool {
    let tools = listed(view, List::TOOLS).filter_map(|(_, entry)| Tool::new(entry.clone()));
    let writers: HashSet<_> = tools.filter(|tool| !tool.is_read_only()).map(|tool| tool.name().to_owned()).collect();
    let mut calls = view.every_revision().calls(method::TOOLS_CALL);
    calls.any(|call| call.params()["name"].as_str().is_some_and(|name| writers.contains(name)))
}

fn is_judged(view: View<'_>, call: Msg<'_>) -> bool {
    let is_early_ping = call.method == method::PING
        && call.obstacles() == [Obstacle::Early]
        && call.conversation().handshake().is_some();
    call.probe().is_some_and(|label| label != probes::LARGE_REQUEST)
        && (is_legal(call) || is_early_ping)
        && call.method != method::INITIALIZE
        && (view.has_valid_params(call) || is_poll_of_held_task(call))
        && !is_excused(call)
}

fn is_poll_of_held_task(call: Msg<'_>) -> bool {
    let is_held = call.task().is_some_and(|task| !task.is_ambiguous && task.is_held_at(call.at));
    let is_proper = !call.names_version() || call.declares_task_extension();
    call.method == method::TASKS_GET && is_held && is_proper
}

/// Whether a declared capability promises it a result, as far as the error says nothing against what was asked.
fn is_promised(call: Msg<'_>) -> bool {
    let declares = |method| {
        let declared = call.server_capabilities().and_then(|declared| capability::find(declared, method));
        declared.is_some_and(|declared| declared.is_object() || declared == true)
    };
    match call.method {
        _ if probes::names_something_made_up(call.params()) => false,
        method::TASKS_GET => true,
        method::SET_LOG_LEVEL => declares(call.method),
        method::UNSUBSCRIBE => declares(method::SUBSCRIBE),
        method::COMPLETE | method::RESOURCES_READ | method::SUBSCRIBE => declares(call.method) && !blames_input(call),
        method::LISTEN => offers_any(call) && !blames_input(call),
        _ => false,
    }
}

/// The client has given the server a reason to fail it, or it is unclear what it got.
pub fn is_excused(call: Msg<'_>) -> bool {
    matches!(call.code(), Some(Code::MISSING_CAPABILITY | Code::URL_ELICITATION_REQUIRED))
        || matches!(call.probe(), Some(probes::INPUT_REQUESTS | probes::TASK_WITHOUT_TOKEN))
        || call.is_retry()
        || call.cancelled_at.is_some()
        || call.in_batch
}

/// Whether its error says that something in the request is wrong, as a value that we made up well may be.
pub fn blames_input(call: Msg<'_>) -> bool {
    let params = call.params();
    let arguments = entries(&params["arguments"]).flat_map(|(name, value)| [Some(name.as_str()), value.as_str()]);
    let named = arguments.chain([params["uri"].as_str(), params["argument"]["name"].as_str()]).flatten();
    // A letter or two is part of any sentence.
    let named: Vec<_> = named.filter(|text| text.len() > 2).map(str::to_lowercase).collect();
    matches!(call.code(), Some(Code::INVALID_PARAMS | Code::RESOURCE_NOT_FOUND))
        || admits_absence(call)
        || call.error_mentions(&["invalid", "unknown", "unsupported", "must be", "expected", "denied", "not allowed"])
        || call.error_mentions(&named.iter().map(String::as_str).collect::<Vec<_>>())
}
