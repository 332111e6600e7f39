//! A transcript as rules see it: conversations, HTTP exchanges, and messages paired with their replies.
//!
//! It is built once, in linear time, and needs no more of a record than its direction and message.

mod build;
mod conversation;
mod endings;
mod exchange;
mod excuse;
mod message;
mod pairing;
mod revisions;
mod salvage;

use std::ops::Deref;

use serde_json::Value;

pub use self::build::kind_of;
pub use self::conversation::Conversation;
use self::conversation::{ConversationData, ServerData};
pub use self::exchange::Exchange;
use self::exchange::ExchangeData;
pub use self::excuse::{Excuse, is_loopback_url};
use self::message::MessageData;
pub use self::message::{Ending, Msg};
pub use self::pairing::loose_id;
use self::salvage::Salvaged;
pub use self::salvage::{Salvage, salvage};
use super::Rule;
use crate::jsonrpc::Kind;
use crate::mcp::{Party, Revision};
use crate::transcript::{Record, TransportKind};

/// The traffic that one rule judges in one revision.
///
/// A server's rule goes by the revision that the server spoke, and a client's by the one that the
/// client meant; they differ when a client tries an era that the server lacks. A client's rule
/// never sees a conversation that a probe took part in.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub revision: Revision,
    index: &'a Index<'a>,
    rule: &'a Rule,
    every_revision: bool,
}

/// An item of the index that can lead to the others. It derefs to the item's plain facts.
pub struct Handle<'a, T> {
    index: &'a Index<'a>,
    data: &'a T,
}

#[derive(Default)]
pub struct Index<'a> {
    records: &'a [Record],
    servers: Vec<ServerData<'a>>,
    conversations: Vec<ConversationData<'a>>,
    exchanges: Vec<ExchangeData>,
    messages: Vec<MessageData<'a>>,
}

/// The revision that each party is held to. `None` when the transcript cannot tell.
#[derive(Clone, Copy, Debug, Default)]
struct InForce {
    server: Option<Revision>,
    client: Option<Revision>,
}

impl<'a> View<'a> {
    /// The same view, with the traffic of all revisions.
    pub fn every_revision(self) -> Self {
        Self { every_revision: true, ..self }
    }

    /// Whom the rule binds.
    pub fn party(self) -> Party {
        self.rule.party
    }

    /// The record with this index.
    pub fn record(self, at: usize) -> &'a Record {
        &self.index.records[at]
    }

    pub fn seconds_between(self, earlier: usize, later: usize) -> f64 {
        self.record(later).at.duration_since(self.record(earlier).at).as_secs_f64()
    }

    /// Whatever a party sent where a message belongs, readable or not, in order.
    pub fn inputs(self, from: Party) -> impl Iterator<Item = Msg<'a>> {
        let messages = self.index.messages.iter();
        messages
            .filter(move |message| message.from == from && self.shows(message.conversation, message.in_force))
            .map(move |data| self.index.handle(data))
    }

    /// A party's requests, notifications and responses, however ill-formed.
    pub fn sent(self, from: Party) -> impl Iterator<Item = Msg<'a>> {
        self.inputs(from).filter(|message| message.kind.is_some())
    }

    pub fn requests(self, from: Party) -> impl Iterator<Item = Msg<'a>> {
        self.inputs(from).filter(|message| message.kind == Some(Kind::Request))
    }

    pub fn responses(self, from: Party) -> impl Iterator<Item = Msg<'a>> {
        self.inputs(from).filter(|message| message.kind == Some(Kind::Response))
    }

    pub fn notifications(self, from: Party, method: &'a str) -> impl Iterator<Item = Msg<'a>> {
        self.inputs(from).filter(move |message| message.kind == Some(Kind::Notification) && message.method == method)
    }

    /// The client's requests for a method that the server had no [`Excuse`] to refuse.
    pub fn calls(self, method: &'a str) -> impl Iterator<Item = Msg<'a>> {
        self.requests(Party::Client).filter(move |call| call.method == method && call.is_fair())
    }

    /// The client's requests for a method that got an object as their result, each with that object.
    pub fn results(self, method: &'a str) -> impl Iterator<Item = (Msg<'a>, &'a Value)> {
        self.requests(Party::Client)
            .filter(move |call| call.method == method && !call.has(Excuse::WrongEra) && !call.has(Excuse::Early))
            .filter_map(|call| Some((call, call.result().filter(|result| result.is_object())?)))
    }

    pub fn exchanges(self) -> impl Iterator<Item = Exchange<'a>> {
        let exchanges = self.index.exchanges.iter();
        exchanges
            .filter(move |exchange| self.shows(exchange.conversation, exchange.in_force))
            .map(move |data| self.index.handle(data))
    }

    /// Those that ended up in this revision.
    pub fn conversations(self) -> impl Iterator<Item = Conversation<'a>> {
        let conversations = self.index.conversations.iter();
        conversations
            .filter(move |conversation| self.shows(conversation.number, conversation.in_force))
            .map(move |data| self.index.handle(data))
    }

    fn shows(self, conversation: usize, in_force: InForce) -> bool {
        let conversation = &self.index.conversations[conversation];
        let revision = match self.rule.party {
            Party::Server => in_force.server,
            Party::Client if conversation.is_probed => return false,
            Party::Client => in_force.client,
        };
        !conversation.is_wrong_door
            && (self.every_revision || revision == Some(self.revision))
            && (self.rule.transport.is_none() || self.rule.transport == conversation.transport)
    }
}

impl<'a> Index<'a> {
    pub fn view(&'a self, rule: &'a Rule, revision: Revision) -> View<'a> {
        View { revision, index: self, rule, every_revision: false }
    }

    /// The revisions that either party is held to somewhere.
    pub fn revisions(&self) -> Vec<Revision> {
        let messages = self.messages.iter().map(|message| (message.conversation, message.in_force));
        let exchanges = self.exchanges.iter().map(|exchange| (exchange.conversation, exchange.in_force));
        let mut revisions = Vec::new();
        for (conversation, InForce { server, client }) in
            messages.chain(exchanges).filter(|(number, _)| !self.conversations[*number].is_wrong_door)
        {
            let client = client.filter(|_| !self.conversations[conversation].is_probed);
            for revision in [server, client].into_iter().flatten() {
                if !revisions.contains(&revision) {
                    revisions.push(revision);
                }
            }
        }
        revisions
    }

    /// Whether the rule's party and transport may occur here at all.
    pub fn bears_on(&self, rule: &Rule) -> bool {
        let may_use =
            |used: Option<TransportKind>| used.is_none() || rule.transport.is_none() || used == rule.transport;
        let binds = |is_probed: bool| rule.party == Party::Server || !is_probed;
        let mut conversations = self.conversations.iter().filter(|conversation| !conversation.is_wrong_door);
        conversations.any(|conversation| may_use(conversation.transport) && binds(conversation.is_probed))
    }

    fn handle<T>(&'a self, data: &'a T) -> Handle<'a, T> {
        Handle { index: self, data }
    }

    fn message(&'a self, number: usize) -> Msg<'a> {
        self.handle(&self.messages[number])
    }
}

impl<T> Clone for Handle<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<'_, T> {}

impl<T> PartialEq for Handle<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.data, other.data)
    }
}

impl<T> Deref for Handle<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.data
    }
}
