//! Rules for clients. They are judged on recorded traffic, which may begin or end anywhere, so
//! something counts as left undone only once the client is seen to go on without it.

mod answers;
mod headers;
mod jsonrpc;
mod lifecycle;
mod requests;
mod retries;
mod stateless;
mod streams;
mod transport;

use super::prelude::*;

pub const AREAS: &[&[Rule]] = &[
    jsonrpc::RULES,
    lifecycle::RULES,
    stateless::RULES,
    transport::RULES,
    streams::RULES,
    headers::RULES,
    requests::RULES,
    retries::RULES,
    answers::RULES,
];

/// What the client sent in the same conversation after this record.
fn sent_after(conversation: Conversation<'_>, at: usize) -> impl Iterator<Item = Msg<'_>> {
    conversation.messages_after(at).filter(|message| message.from == Client && message.kind.is_some())
}

fn next_request(conversation: Conversation<'_>, at: usize) -> Option<Msg<'_>> {
    sent_after(conversation, at).find(|message| message.kind == Some(Kind::Request))
}

/// Whether a request had been neither answered nor given up by the time of this record.
fn is_open_at(request: Msg<'_>, at: usize) -> bool {
    let ends =
        [request.ending.record(), request.cancelled_at, request.exchange().and_then(|exchange| exchange.abandoned_at)];
    // With no end on record, the connection may have broken unseen.
    let is_known = ends.iter().any(Option::is_some) || request.conversation().transport == Some(Stdio);
    is_known && ends.into_iter().flatten().all(|end| end > at)
}
