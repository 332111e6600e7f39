//! Arrays of messages, which only 2025-03-26 has.

use std::collections::BTreeMap;

use super::fence;
use crate::rules::either;
use crate::rules::prelude::*;

pub const RULES: &[Rule] = &[
    Rule::must("batch/received", "basic/index#batching")
        .since(V2025_03_26)
        .until(V2025_03_26)
        .says("The server takes an array of messages.", "Handle each entry of an array, or stop offering 2025-03-26.")
        .needs("a batch of requests")
        .check(|view, found| {
            for batch in batches(view) {
                let mut requests = batch.iter().filter(|entry| entry.kind == Some(Kind::Request));
                let failed =
                    batch.iter().find(|entry| entry.kind == Some(Kind::Request) && entry.ending != Ending::Unknown);
                let failed = failed.or_else(|| batch.iter().find(|entry| entry.response().is_some()));
                match failed {
                    _ if requests.any(|request| is_answered(*request)) => found.pass(),
                    Some(entry) => found.fault(batch.clone(), format!("a batch got {}", entry.got())),
                    None => {}
                }
            }
        })
        .trips(&[
            "> [{jsonrpc:'2.0',id:1,method:'ping'}] ; < null error -32600",
            "> [{jsonrpc:'2.0',id:1,method:'ping'}] ; > timeout 1",
            "@ http ; > [{jsonrpc:'2.0',id:1,method:'ping'}] ; < | 400",
        ])
        .passes(&["> [{jsonrpc:'2.0',id:1,method:'ping'}] ; < [{jsonrpc:'2.0',id:1,result:{}}]"]),
    Rule::should("batch/response-per-request", "basic/index#batching")
        .since(V2025_03_26)
        .until(V2025_03_26)
        .says("Each request in a batch gets its own response.", "Answer every entry that has an id.")
        .needs("a batch that was served")
        .check(|view, found| {
            for batch in batches(view).filter(|batch| batch.iter().any(|entry| is_answered(*entry))) {
                for request in
                    batch.into_iter().filter(|it| it.kind == Some(Kind::Request) && it.ending != Ending::Unknown)
                {
                    found.require(is_answered(request), request, || {
                        format!("the entry with the id {} got {}", show(&request.json["id"]), request.got())
                    });
                }
            }
        })
        .trips(&["> [{jsonrpc:'2.0',id:1,method:'a'},{jsonrpc:'2.0',id:2,method:'a'}] ; < 1 {} ; > timeout 2"])
        .passes(&["> [{jsonrpc:'2.0',id:1,method:'a'},{jsonrpc:'2.0',id:2,method:'a'}] ; < 2 {} ; < 1 {}"]),
    Rule::must("batch/empty-input", "basic/index#batching")
        .since(V2025_03_26)
        .until(V2025_03_26)
        .over(Stdio)
        .says("The input [] gets one error, not an array.", "Answer an empty array with a single error -32600.")
        .needs("the input []")
        .yields_to(&["batch/received"])
        .check(empty_input)
        .trips(&["> [] ; < []", "> [] ; < [{jsonrpc:'2.0',id:null,error:{code:-32600}}]"])
        .passes(&["> [] ; < null error -32600"]),
    Rule::must("batch/no-empty-array", "basic/index#batching")
        .since(V2025_03_26)
        .until(V2025_03_26)
        .says("A batch of notifications is never answered with [].", "Send nothing when there is nothing to send.")
        .needs("a batch of notifications")
        .check(|view, found| {
            for batch in batches(view).filter(|batch| batch.iter().all(|it| it.kind == Some(Kind::Notification))) {
                let Some(last) = batch.last().copied() else { continue };
                match empty_array_after(last) {
                    Some(reply) => found.fault((last, reply), "a batch of notifications got []"),
                    None if last.status().is_some() || fence(last).is_some_and(is_answered) => found.pass(),
                    None => {}
                }
            }
        })
        .trips(&[
            "> [{jsonrpc:'2.0',method:'a'}] ; > 1 ping ; < [] ; < 1 {}",
            "@ http ; > [{jsonrpc:'2.0',method:'a'}] ; < []",
        ])
        .passes(&["> [{jsonrpc:'2.0',method:'a'}] ; > 1 ping ; < 1 {} ; > [] ; < []"]),
    Rule::must("batch/none-sent", "schema#jsonrpcmessage")
        .since(V2025_06_18)
        .says("The server sends no arrays of messages.", "Send each message by itself.")
        .check(either::none_batched)
        .trips(&["> 1 a ; < [{jsonrpc:'2.0',id:1,result:{}}]"])
        .passes(&["> [{jsonrpc:'2.0',id:1,method:'a'}] ; < [{jsonrpc:'2.0',id:1,result:{}}]"]),
];

/// The client's batches in which every entry is fair.
fn batches(view: View<'_>) -> impl Iterator<Item = Vec<Msg<'_>>> {
    let mut batches: BTreeMap<_, Vec<_>> = BTreeMap::new();
    view.inputs(Client)
        .filter(|entry| entry.in_batch)
        .for_each(|entry| batches.entry(entry.at).or_default().push(entry));
    batches.into_values().filter(|batch| batch.iter().all(|entry| entry.is_fair()))
}

fn is_answered(request: Msg<'_>) -> bool {
    request.response().is_some_and(|response| !response.json["id"].is_null())
}

fn is_empty_array(input: &Msg<'_>) -> bool {
    input.json.as_array().is_some_and(Vec::is_empty)
}

/// Before the client's next batch.
fn empty_array_after(input: Msg<'_>) -> Option<Msg<'_>> {
    let until_next = input.later().take_while(|later| later.from == Server || !later.in_batch);
    until_next.filter(|later| later.from == Server).find(is_empty_array)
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
