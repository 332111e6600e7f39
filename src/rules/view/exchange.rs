//! One HTTP request and its reply.

use super::{Conversation, Excuse, Handle, InForce, Msg};
use crate::jsonrpc::Payload;
use crate::mcp::{Party, headers};
use crate::transcript::{Event, Http, Record};

pub type Exchange<'a> = Handle<'a, ExchangeData>;

#[derive(Default)]
pub struct ExchangeData {
    /// The record with the request's head.
    pub at: usize,
    /// The server's records, in order. The first has the reply's head, if one came.
    pub replies: Vec<usize>,
    /// The record in which the client closed it, or met a limit.
    pub abandoned_at: Option<usize>,
    /// Why the server may refuse it. Those that concern its body are on its messages.
    pub excuses: Vec<Excuse>,
    pub(super) conversation: usize,
    pub(super) messages: Vec<usize>,
    pub(super) in_force: InForce,
}

impl<'a> Exchange<'a> {
    pub fn verb(self) -> &'a str {
        self.request().http.as_ref().and_then(|head| head.verb.as_deref()).unwrap_or_default()
    }

    pub fn url(self) -> &'a str {
        self.request().http.as_ref().and_then(|head| head.url.as_deref()).unwrap_or_default()
    }

    pub fn request(self) -> &'a Record {
        &self.index.records[self.at]
    }

    /// A header of the request.
    pub fn header(self, name: &str) -> Option<&'a str> {
        self.request().http.as_ref()?.headers.get(name)
    }

    pub fn reply_head(self) -> Option<&'a Http> {
        self.reply_records().next()?.1.http.as_deref()
    }

    pub fn reply_header(self, name: &str) -> Option<&'a str> {
        self.reply_head()?.headers.get(name)
    }

    pub fn status(self) -> Option<u16> {
        self.reply_head()?.status
    }

    pub fn is_success(self) -> bool {
        matches!(self.status(), Some(200..300))
    }

    pub fn is_stream(self) -> bool {
        self.reply_head().is_some_and(|head| head.headers.has_content_type(headers::EVENT_STREAM))
    }

    /// It asks for a stream to be picked up where it broke off.
    pub fn is_resumed(self) -> bool {
        self.verb() == "GET" && self.header(headers::LAST_EVENT_ID).is_some()
    }

    /// The reply's body, unless it is a stream or empty.
    pub fn body(self) -> Option<&'a Payload> {
        self.reply_records().next()?.1.payload().filter(|_| !self.is_stream())
    }

    /// Each with its index.
    pub fn reply_records(self) -> impl DoubleEndedIterator<Item = (usize, &'a Record)> {
        self.data.replies.iter().map(move |at| (*at, &self.index.records[*at]))
    }

    /// The record in which the server ended its stream in good order.
    pub fn ended_at(self) -> Option<usize> {
        self.reply_records().next_back().filter(|(_, last)| last.event == Event::End { error: None }).map(|(at, _)| at)
    }

    /// The first thing in the request's body.
    pub fn posted(self) -> Option<Msg<'a>> {
        self.data.messages.first().map(|number| self.index.message(*number)).filter(|first| first.from == Party::Client)
    }

    /// What a party sent in it where a message belongs, readable or not.
    pub fn inputs(self, from: Party) -> impl Iterator<Item = Msg<'a>> {
        let messages = self.data.messages.iter().map(move |number| self.index.message(*number));
        messages.filter(move |message| message.from == from)
    }

    pub fn conversation(self) -> Conversation<'a> {
        self.index.handle(&self.index.conversations[self.conversation])
    }

    /// Nothing is wrong with its head or with the envelope of what it carried.
    pub fn is_fair(self) -> bool {
        self.excuses.is_empty() && self.inputs(Party::Client).all(Msg::is_fair)
    }

    /// The record with a party's head.
    pub fn head_at(self, of: Party) -> Option<usize> {
        if of == Party::Client { Some(self.at) } else { self.replies.first().copied() }
    }
}
