//! What a client had done by a given record, and what it did next.

use crate::rules::prelude::*;

/// What the client sent in the same conversation after this record.
pub fn sent_after(conversation: Conversation<'_>, at: usize) -> impl Iterator<Item = Msg<'_>> {
    conversation.messages_after(at).filter(|message| message.from == Client && message.kind.is_some())
}

pub fn next_request(conversation: Conversation<'_>, at: usize) -> Option<Msg<'_>> {
    sent_after(conversation, at).find(|message| message.is_request())
}

/// Whether a request had been neither answered nor given up by the time of this record.
pub fn is_open_at(request: Msg<'_>, at: usize) -> bool {
    let ends =
        [request.ending.record(), request.cancelled_at, request.exchange().and_then(|exchange| exchange.abandoned_at)];
    // With no end on record, the connection may have broken unseen.
    let is_known = ends.iter().any(Option::is_some) || request.conversation().transport == Some(Stdio);
    is_known && ends.into_iter().flatten().all(|end| end > at)
}
