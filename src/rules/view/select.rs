//! Picks out the traffic that one rule judges.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::Value;

use super::index::{Conversation, Ending, Exchange, InForce, Index, Msg, Task};
use super::obstacle::Obstacle;
use crate::mcp::{Party, Revision};
use crate::rules::shape::{self, Fault};
use crate::transcript::{Record, TransportKind};

/// The traffic that one rule judges in one revision.
///
/// A server's rule goes by the revision that the server spoke, and a client's by the one that the
/// client meant; they differ when a client tries an era that the server lacks. A client's rule
/// never sees a conversation that a probe took part in.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub revision: Revision,
    /// Whom the rule binds.
    pub party: Party,
    transport: Option<TransportKind>,
    index: &'a Index<'a>,
    every_revision: bool,
}

impl<'a> View<'a> {
    /// `None` if the transcript cannot hold traffic of this party over this transport.
    pub fn new(index: &'a Index, revision: Revision, party: Party, transport: Option<TransportKind>) -> Option<Self> {
        let may_hold_traffic = index.conversations.iter().any(|conversation| {
            !conversation.is_failed_attempt
                && (party == Party::Server || !conversation.is_probed)
                && conversation.transport.zip(transport).is_none_or(|(used, wanted)| used == wanted)
        });
        may_hold_traffic.then_some(Self { revision, party, transport, index, every_revision: false })
    }

    /// The same view, with the traffic of all revisions.
    pub fn every_revision(self) -> Self {
        Self { every_revision: true, ..self }
    }

    /// The same view, with the traffic of this revision alone.
    pub fn only(self, revision: Revision) -> Self {
        Self { revision, every_revision: false, ..self }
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
        self.inputs(from).filter(|message| message.is_request())
    }

    pub fn requests_for(self, from: Party, method: &'a str) -> impl Iterator<Item = Msg<'a>> {
        self.requests(from).filter(move |request| request.method == method)
    }

    pub fn responses(self, from: Party) -> impl Iterator<Item = Msg<'a>> {
        self.inputs(from).filter(|message| message.is_response())
    }

    pub fn notifications(self, from: Party, method: &'a str) -> impl Iterator<Item = Msg<'a>> {
        self.inputs(from).filter(move |message| message.is_notification() && message.method == method)
    }

    /// The client's requests for a method that the server had no [`Obstacle`] to serving.
    pub fn calls(self, method: &'a str) -> impl Iterator<Item = Msg<'a>> {
        self.requests_for(Party::Client, method).filter(|call| call.is_servable())
    }

    /// The client's requests of which it is clear how they ended.
    pub fn concluded_calls(self) -> impl Iterator<Item = Msg<'a>> {
        self.requests(Party::Client)
            .filter(|call| call.ending != Ending::Unknown && !call.is_guess && !call.has_unreadable_code())
    }

    /// The concluded calls that the server had no [`Obstacle`] to serving.
    pub fn servable_calls(self) -> impl Iterator<Item = Msg<'a>> {
        self.concluded_calls().filter(|call| call.is_servable())
    }

    /// The client's requests for a method that got an object as their result, each with that object.
    pub fn results(self, method: &'a str) -> impl Iterator<Item = (Msg<'a>, &'a Value)> {
        self.requests_for(Party::Client, method)
            .filter(|call| call.is_in_revision() && !call.has(Obstacle::Early))
            .filter_map(|call| Some((call, call.result().filter(|result| result.is_object())?)))
    }

    /// As [`Self::results`], without the requests for input, and with the outcome of a task in place of its handle.
    pub fn final_results(self, method: &'a str) -> impl Iterator<Item = (Msg<'a>, &'a Value)> {
        let finals = self.results(method).filter_map(|(call, _)| Some((call, call.final_result()?)));
        finals.filter(move |(_, result)| {
            self.revision.has_handshake() || result["resultType"].as_str().is_none_or(|kind| kind == "complete")
        })
    }

    /// Those that a party runs, and that can be told apart.
    pub fn tasks(self, receiver: Party) -> impl Iterator<Item = Task<'a>> {
        self.all_tasks(receiver).filter(|task| !task.is_ambiguous)
    }

    pub fn all_tasks(self, receiver: Party) -> impl Iterator<Item = Task<'a>> {
        let tasks = self.index.tasks.iter().filter(move |task| {
            let first = &self.index.messages[task.first];
            task.receiver == receiver && self.shows(first.conversation, first.in_force)
        });
        tasks.map(move |data| self.index.handle(data))
    }

    pub fn exchanges(self) -> impl Iterator<Item = Exchange<'a>> {
        let exchanges = self.index.exchanges.iter();
        exchanges
            .filter(move |exchange| self.shows(exchange.conversation, exchange.in_force))
            .map(move |data| self.index.handle(data))
    }

    /// Those of every revision, with the asides about authorization that no other method gives.
    pub fn exchanges_and_asides(self) -> impl Iterator<Item = Exchange<'a>> {
        let exchanges = self.index.exchanges.iter().map(move |data| self.index.handle(data));
        exchanges.filter(move |exchange| {
            let conversation = exchange.conversation();
            !conversation.is_failed_attempt
                && self.transport.is_none_or(|wanted| conversation.transport == Some(wanted))
        })
    }

    /// The exchanges whose reply has begun.
    pub fn answered_exchanges(self) -> impl Iterator<Item = Exchange<'a>> {
        self.exchanges().filter(|exchange| exchange.status().is_some())
    }

    /// Those that ended up in this revision.
    pub fn conversations(self) -> impl Iterator<Item = Conversation<'a>> {
        let conversations = self.index.conversations.iter();
        conversations
            .filter(move |conversation| self.shows(conversation.number, conversation.in_force))
            .map(move |data| self.index.handle(data))
    }

    /// Whether the revision has this method, and the params have the shape that it asks for.
    pub fn has_valid_params(self, message: Msg<'_>) -> bool {
        shape::params(self.revision, message.method, message.params()).is_some_and(|faults| faults.is_empty())
    }

    pub fn param_faults(self, message: Msg<'_>) -> Vec<Fault> {
        shape::params(self.revision, message.method, message.params()).unwrap_or_default()
    }

    pub fn result_faults(self, call: Msg<'_>) -> Vec<Fault> {
        call.final_result().and_then(|result| shape::result(self.revision, call.method, result)).unwrap_or_default()
    }

    fn shows(self, conversation: usize, in_force: InForce) -> bool {
        let conversation = &self.index.conversations[conversation];
        let revision = match self.party {
            Party::Server => in_force.server,
            Party::Client if conversation.is_probed => return false,
            Party::Client => in_force.client,
        };
        conversation.is_judged()
            && (self.every_revision || revision == Some(self.revision))
            && (self.transport.is_none() || self.transport == conversation.transport)
    }
}

impl Index<'_> {
    /// The revisions that either party is held to somewhere.
    pub fn revisions(&self) -> Vec<Revision> {
        let messages = self.messages.iter().map(|message| (message.conversation, message.in_force));
        let exchanges = self.exchanges.iter().map(|exchange| (exchange.conversation, exchange.in_force));
        let mut revisions = BTreeSet::new();
        for (number, in_force) in messages.chain(exchanges) {
            let conversation = &self.conversations[number];
            if conversation.is_judged() {
                revisions.extend(in_force.server);
                revisions.extend(in_force.client.filter(|_| !conversation.is_probed));
            }
        }
        revisions.into_iter().collect()
    }
}

/// Two runs of messages as one, in the order of their records.
pub fn in_order<'a>(one: impl Iterator<Item = Msg<'a>>, other: impl Iterator<Item = Msg<'a>>) -> Vec<Msg<'a>> {
    one.merge_by(other, |one, other| one.at <= other.at).collect()
}
