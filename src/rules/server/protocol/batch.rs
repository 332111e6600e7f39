//! Arrays of messages, which only 2025-03-26 has.

use super::calls::follow_up;
use crate::rules::prelude::*;
use crate::rules::view::loose_id;

pub const RULES: &[Rule] = &[
    Rule::must("batch/received", SERVER.only(V2025_03_26), "basic/index#batching")
        .says("The server takes an array of messages.", "Handle each entry of an array, or stop offering 2025-03-26.")
        .needs("a batch of requests")
        .check(batch_received)
        .trips(&[
            "> [{jsonrpc:'2.0',id:1,method:'ping'}] ; < null error -32600",
            "> [{jsonrpc:'2.0',id:1,method:'ping'}] ; > timeout 1",
            "@ http ; > [{jsonrpc:'2.0',id:1,method:'ping'}] ; < | 400",
        ])
        .passes(&["> [{jsonrpc:'2.0',id:1,method:'ping'}] ; < [{jsonrpc:'2.0',id:1,result:{}}]"]),
    Rule::should("batch/response-per-request", SERVER.only(V2025_03_26), "basic/index#batching")
        .says("Each request in a batch gets its own response.", "Answer every entry that has an id.")
        .needs("a batch that was served")
        .check(response_per_request)
        .trips(&["> [{jsonrpc:'2.0',id:1,method:'a'},{jsonrpc:'2.0',id:2,method:'a'}] ; < 1 {} ; > timeout 2"])
        .passes(&["> [{jsonrpc:'2.0',id:1,method:'a'},{jsonrpc:'2.0',id:2,method:'a'}] ; < 2 {} ; < 1 {}"]),
    Rule::must("batch/empty-input", SERVER.only(V2025_03_26).over(Stdio), "basic/index#batching")
        .says("The input [] gets one error, not an array.", "Answer an empty array with a single error -32600.")
        .needs("the input []")
        .yields_to(&["batch/received"])
        .check(empty_input)
        .trips(&["> [] ; < []", "> [] ; < [{jsonrpc:'2.0',id:null,error:{code:-32600}}]"])
        .passes(&["> [] ; < null error -32600"]),
    Rule::must("batch/no-empty-array", SERVER.only(V2025_03_26), "basic/index#batching")
        .says("A batch of notifications is never answered with [].", "Send nothing when there is nothing to send.")
        .needs("a batch of notifications")
        .check(no_empty_array)
        .trips(&[
            "> [{jsonrpc:'2.0',method:'a'}] ; > 1 ping ; < [] ; < 1 {}",
            "@ http ; > [{jsonrpc:'2.0',method:'a'}] ; < []",
        ])
        .passes(&["> [{jsonrpc:'2.0',method:'a'}] ; > 1 ping ; < 1 {} ; > [] ; < []"]),
    Rule::must("batch/none-sent", SERVER.since(V2025_06_18), "schema#jsonrpcmessage")
        .says("The server sends no arrays of messages.", "Send each message by itself.")
        .check(either::none_batched)
        .trips(&["> 1 a ; < [{jsonrpc:'2.0',id:1,result:{}}]"])
        .passes(&["> [{jsonrpc:'2.0',id:1,method:'a'}] ; < [{jsonrpc:'2.0',id:1,result:{}}]"]),
];

fn batch_received(view: View<'_>, found: &mut Findings) {
    for batch in batches(view) {
        let failed = batch.iter().find(|entry| entry.is_request() && entry.ending != Ending::Unknown);
        if batch.iter().any(|entry| entry.is_request() && got_own_response(*entry)) {
            found.pass();
        } else if let Some(entry) = batch.iter().find(|entry| entry.response().is_some()) {
            found.fault(*entry, format!("a batch was refused as a whole, with {}", entry.got()));
        } else if let Some(entry) = failed {
            found.fault(batch.clone(), format!("a batch got {}", entry.got()));
        }
    }
}

fn response_per_request(view: View<'_>, found: &mut Findings) {
    let served = batches(view).filter(|batch| batch.iter().any(|entry| got_own_response(*entry)));
    for request in served.flatten().filter(|entry| entry.is_request() && entry.ending != Ending::Unknown) {
        let id = show(&request.json["id"]);
        found.require_reply(got_own_response(request), request, format_args!("the entry with the id {id}"));
    }
}

fn empty_input(view: View<'_>, found: &mut Findings) {
    for input in view.inputs(Client).filter(is_empty_array) {
        match (empty_array_after(input).or(input.response()), input.ending) {
            (Some(reply), _) => found.require(!reply.in_batch, (input, reply), || "[] got an array in reply"),
            (None, Ending::Exited(_)) => found.fault(input, format!("[] got {}", input.got())),
            (None, _) => found.skip("[] drew no reply, like other input that is no request"),
        }
    }
}

fn no_empty_array(view: View<'_>, found: &mut Findings) {
    for batch in batches(view).filter(|batch| batch.iter().all(|entry| entry.is_notification())) {
        let Some(last) = batch.last().copied() else { continue };
        match empty_array_after(last) {
            Some(reply) => found.fault((last, reply), "a batch of notifications got []"),
            None if last.status().is_some() || follow_up(last).is_some_and(got_own_response) => found.pass(),
            None => {}
        }
    }
}

/// The client's batches in which every entry is servable.
fn batches(view: View<'_>) -> impl Iterator<Item = Vec<Msg<'_>>> {
    let by_record = view.inputs(Client).filter(|entry| entry.in_batch).into_group_map_by(|entry| entry.at);
    let batches = by_record.into_values().sorted_by_key(|batch| batch[0].at);
    batches.filter(|batch| batch.iter().all(|entry| entry.is_servable()))
}

fn got_own_response(request: Msg<'_>) -> bool {
    let is_own = |id: &Value| {
        *id == request.json["id"] || loose_id(id).is_some_and(|id| Some(id) == loose_id(&request.json["id"]))
    };
    request.response().is_some_and(|response| !response.json["id"].is_null() && is_own(&response.json["id"]))
}

fn is_empty_array(input: &Msg<'_>) -> bool {
    input.json.as_array().is_some_and(Vec::is_empty)
}

/// Before the client's next batch.
fn empty_array_after(input: Msg<'_>) -> Option<Msg<'_>> {
    let until_next = input.later().take_while(|later| later.from == Server || !later.in_batch);
    until_next.filter(|later| later.from == Server).find(is_empty_array)
}
