//! One process or one session, and what all of a server's conversations show about it.

use std::collections::HashMap;

use serde_json::Value;

use super::{Exchange, Handle, InForce, Msg};
use crate::mcp::Revision;
use crate::transcript::{Record, TransportKind};

pub type Conversation<'a> = Handle<'a, ConversationData<'a>>;

#[derive(Default)]
pub struct ConversationData<'a> {
    /// Tells it from the others, as a map's key.
    pub number: usize,
    /// The same for all conversations with one server in one run.
    pub server_number: usize,
    /// `None` when the log does not say.
    pub transport: Option<TransportKind>,
    /// The URL or command line. `None` unless the transcript holds the conversation's very start.
    pub target: Option<&'a str>,
    /// The `Mcp-Session-Id` that the server issued.
    pub session: Option<&'a str>,
    /// The record of the client's `notifications/initialized`.
    pub initialized_at: Option<usize>,
    /// The record in which the client closed the server's input.
    pub closed_at: Option<usize>,
    /// A probe took part in it, or in another with the same server.
    pub is_probed: bool,
    /// A try at a URL or transport that led nowhere, beside one that did.
    pub(super) is_wrong_door: bool,
    /// Its process started while another of the same server ran.
    pub(super) is_extra_process: bool,
    pub(super) initialize: Option<usize>,
    pub(super) in_force: InForce,
    pub(super) records: Vec<usize>,
    pub(super) messages: Vec<usize>,
    pub(super) exchanges: Vec<usize>,
}

#[derive(Default)]
pub struct ServerData<'a> {
    pub(super) is_probed: bool,
    pub(super) processes: usize,
    pub speaks_stateless: bool,
    /// It gave a result to some `initialize`.
    pub speaks_handshake: bool,
    /// It did not take a proper `initialize`.
    pub refused_handshake: bool,
    /// The newest revision that a handshake settled on.
    pub newest_handshake: Option<Revision>,
    /// Its first result to `server/discover`.
    pub discovered: Option<&'a Value>,
    /// What stateless listings defined, by name. `None` for a name with several definitions.
    pub tools: HashMap<&'a str, Option<&'a Value>>,
}

impl<'a> Conversation<'a> {
    /// The `initialize` request that got a result, or else the last one.
    pub fn initialize(self) -> Option<Msg<'a>> {
        self.data.initialize.map(|number| self.index.message(number))
    }

    /// Whether the transcript holds it from its first message.
    pub fn has_start(self) -> bool {
        self.target.is_some() || self.data.initialize.is_some()
    }

    /// The handshake revision that the server's result named, if we know it.
    pub fn negotiated(self) -> Option<Revision> {
        Revision::from_value(&self.initialize()?.result()?["protocolVersion"]).filter(|named| named.has_handshake())
    }

    /// Both parties' inputs in order, of any revision.
    pub fn messages(self) -> impl DoubleEndedIterator<Item = Msg<'a>> {
        self.data.messages.iter().map(move |number| self.index.message(*number))
    }

    /// Those in records after the one with this index.
    pub fn messages_after(self, at: usize) -> impl Iterator<Item = Msg<'a>> {
        let all = &self.data.messages;
        let later = &all[all.partition_point(|number| self.index.messages[*number].at <= at)..];
        later.iter().map(move |number| self.index.message(*number))
    }

    pub fn exchanges(self) -> impl DoubleEndedIterator<Item = Exchange<'a>> {
        self.data.exchanges.iter().map(move |number| self.index.handle(&self.index.exchanges[*number]))
    }

    /// Each with its index.
    pub fn records(self) -> impl DoubleEndedIterator<Item = (usize, &'a Record)> {
        self.data.records.iter().map(move |at| (*at, &self.index.records[*at]))
    }

    pub fn server(self) -> &'a ServerData<'a> {
        &self.index.servers[self.server_number]
    }
}

impl ServerData<'_> {
    /// It is known to have no handshake.
    pub fn is_stateless_only(&self) -> bool {
        self.speaks_stateless && self.refused_handshake && !self.speaks_handshake
    }
}
