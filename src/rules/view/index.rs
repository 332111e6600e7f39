//! The tables into which a transcript is sorted, and the links between their entries.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::time::Duration;

use serde_json::Value;

use super::obstacle::Obstacle;
use crate::jsonrpc::{Id, Kind};
use crate::mcp::{Party, Revision};
use crate::transcript::{Record, TransportKind};

/// A request and its response answer alike to `method`, `params`, `result` and `error`.
pub type Msg<'a> = Handle<'a, MessageData<'a>>;
/// One HTTP request and its reply.
pub type Exchange<'a> = Handle<'a, ExchangeData>;
/// One process or one session.
pub type Conversation<'a> = Handle<'a, ConversationData<'a>>;
/// What was said about one task.
pub type Task<'a> = Handle<'a, TaskData>;

/// An item of the index that can lead to the others. It derefs to the item's plain facts.
pub struct Handle<'a, T> {
    pub(super) index: &'a Index<'a>,
    pub(super) data: &'a T,
}

#[derive(Default)]
pub struct Index<'a> {
    pub(super) records: &'a [Record],
    pub(super) servers: Vec<ServerData<'a>>,
    pub(super) conversations: Vec<ConversationData<'a>>,
    pub(super) exchanges: Vec<ExchangeData>,
    pub(super) messages: Vec<MessageData<'a>>,
    pub(super) tasks: Vec<TaskData>,
    /// By the first of some conversations whose clients look alike, the record in which each of them begins.
    pub(super) crowds: HashMap<usize, Vec<usize>>,
    /// The records of the conversations that may be mixed.
    pub(super) mixed_records: HashSet<usize>,
}

pub struct MessageData<'a> {
    /// The index of its record.
    pub at: usize,
    pub record: &'a Record,
    pub from: Party,
    /// Null for bytes that are not JSON.
    pub json: &'a Value,
    /// `None` for anything that is no request, notification or response.
    pub kind: Option<Kind>,
    /// On a response, that of what it answers. Empty if there is none.
    pub method: &'a str,
    pub in_batch: bool,
    /// It was dug out of badly framed output. `at` is where it ended.
    pub is_salvaged: bool,
    /// What became of a request, or of any other input that could draw a reply.
    pub ending: Ending,
    /// The record in which its sender cancelled this request.
    pub cancelled_at: Option<usize>,
    /// The record in which its sender stopped waiting, even if a response came later.
    pub timed_out_at: Option<usize>,
    /// Its response had no usable id, and may have been meant for another request.
    pub is_guess: bool,
    /// It is a request whose result is a task, in place of the outcome.
    pub creates_task: bool,
    /// The one that it creates, asks about or reports.
    pub(super) task: Option<usize>,
    pub(super) number: usize,
    pub(super) conversation: usize,
    pub(super) exchange: Option<usize>,
    /// Its response, or what it responds to.
    pub(super) partner: Option<usize>,
    pub(super) in_force: InForce,
    pub(super) obstacles: Vec<Obstacle>,
}

#[derive(Default)]
pub struct ExchangeData {
    /// The record with the request's head.
    pub at: usize,
    /// The server's records, in order. The first has the reply's head, if one came.
    pub replies: Vec<usize>,
    /// The record in which the client closed it, or met a limit.
    pub abandoned_at: Option<usize>,
    /// Why the server may refuse it. Those that concern its body are on its messages.
    pub obstacles: Vec<Obstacle>,
    pub(super) conversation: usize,
    pub(super) messages: Vec<usize>,
    pub(super) in_force: InForce,
}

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
    /// Some of its requests may be another client's; `crowds.rs` says when.
    pub may_be_mixed: bool,
    pub(super) first_lookalike: Option<usize>,
    /// A later try has taken its place; `attempts.rs` says when.
    pub(super) is_failed_attempt: bool,
    /// It holds a connection's traffic about authorization; `asides.rs` says which that is.
    pub(super) is_aside: bool,
    /// Its process started while another of the same server ran.
    pub(super) is_extra_process: bool,
    pub(super) initialize: Option<usize>,
    pub(super) in_force: InForce,
    pub(super) records: Vec<usize>,
    pub(super) messages: Vec<usize>,
    pub(super) exchanges: Vec<usize>,
}

pub struct TaskData {
    pub id: String,
    /// Who runs it.
    pub receiver: Party,
    /// Another task has its id, so it is unclear which of them a message means.
    pub is_ambiguous: bool,
    /// The record of the first `tasks/cancel` that was not refused.
    pub cancelled_at: Option<usize>,
    /// The first message about it.
    pub(super) first: usize,
    pub(super) creation: Option<usize>,
    pub(super) namesake: Option<usize>,
    pub(super) messages: Vec<usize>,
    pub(super) reports: Vec<ReportData>,
    /// The place of its first terminal report.
    pub(super) end: Option<usize>,
    /// The message that brought its outcome.
    pub(super) outcome: Option<usize>,
    pub(super) shortest_life: Option<Duration>,
    pub(super) first_question_at: Option<usize>,
    /// The record of the last poll that found it running.
    pub(super) last_seen_running: Option<usize>,
}

pub(super) struct ReportData {
    pub message: usize,
    pub at: usize,
    /// Its place in a page of `tasks/list`.
    pub entry: Option<usize>,
}

/// What all of a server's conversations show about it.
#[derive(Default)]
pub struct ServerData<'a> {
    pub(super) is_probed: bool,
    pub(super) processes: usize,
    pub speaks_stateless: bool,
    /// It gave a result to some `initialize`.
    pub speaks_handshake: bool,
    /// It did not take a proper `initialize`.
    pub refused_handshake: bool,
    /// It gave a list to a request that was not stateless.
    pub(super) has_listed_in_old_form: bool,
    /// The newest revision that a handshake settled on.
    pub newest_handshake: Option<Revision>,
    /// Its first result to `server/discover`.
    pub discovered: Option<&'a Value>,
    /// What stateless listings defined, by name. `None` for a name with several input schemas.
    pub tools: HashMap<&'a str, Option<&'a Value>>,
}

/// Each holds the index of the record that shows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    Answered(usize),
    /// An HTTP status outside 2xx, with no JSON-RPC response.
    Refused(usize),
    /// The HTTP reply came to its end without the response.
    Dropped(usize),
    TimedOut(usize),
    /// The server's process ended by itself while its input was open.
    Exited(usize),
    /// The transcript cannot tell: it stops, the sender gave up, or the connection broke.
    #[default]
    Unknown,
}

/// The revision that each party is held to. `None` when the transcript cannot tell.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct InForce {
    pub(super) server: Option<Revision>,
    pub(super) client: Option<Revision>,
}

impl<'a> Index<'a> {
    pub(super) fn handle<T>(&'a self, data: &'a T) -> Handle<'a, T> {
        Handle { index: self, data }
    }

    pub(super) fn message(&'a self, number: usize) -> Msg<'a> {
        self.handle(&self.messages[number])
    }

    pub(super) fn exchange(&'a self, number: usize) -> Exchange<'a> {
        self.handle(&self.exchanges[number])
    }

    pub(super) fn task(&'a self, number: usize) -> Task<'a> {
        self.handle(&self.tasks[number])
    }

    pub(super) fn conversation(&'a self, number: usize) -> Conversation<'a> {
        self.handle(&self.conversations[number])
    }
}

impl<'a> Msg<'a> {
    /// What a response answers: a request as a rule, but it may be any input.
    pub fn request(self) -> Option<Self> {
        self.partner.filter(|_| self.is_response()).map(|number| self.index.message(number))
    }

    /// The first response to this. Its id may be wrong or missing.
    pub fn response(self) -> Option<Self> {
        self.partner.filter(|_| !self.is_response()).map(|number| self.index.message(number))
    }

    pub fn exchange(self) -> Option<Exchange<'a>> {
        self.exchange.map(|number| self.index.exchange(number))
    }

    /// The one that it, or the request that it answers, creates, asks about or reports.
    pub fn task(self) -> Option<Task<'a>> {
        self.request().unwrap_or(self).data.task.map(|number| self.index.task(number))
    }

    /// The first thing that the client posted in its exchange.
    pub fn carrier(self) -> Option<Self> {
        self.exchange()?.posted()
    }

    pub fn conversation(self) -> Conversation<'a> {
        self.index.conversation(self.conversation)
    }

    pub fn server_number(self) -> usize {
        self.conversation().server_number
    }

    pub fn server(self) -> &'a ServerData<'a> {
        self.conversation().server()
    }

    /// What came after it in its conversation.
    pub fn later(self) -> impl Iterator<Item = Self> {
        let all = &self.conversation().data.messages;
        all[all.partition_point(|other| *other <= self.number)..].iter().map(move |other| self.index.message(*other))
    }

    /// What came before it in its conversation, latest first.
    pub fn earlier(self) -> impl Iterator<Item = Self> {
        let all = &self.conversation().data.messages;
        let earlier = &all[..all.partition_point(|other| *other < self.number)];
        earlier.iter().rev().map(move |other| self.index.message(*other))
    }

    /// Why the server may refuse this input of the client's, or the one that this responds to.
    pub fn obstacles(self) -> &'a [Obstacle] {
        &self.request().unwrap_or(self).data.obstacles
    }

    pub fn has(self, obstacle: Obstacle) -> bool {
        self.obstacles().contains(&obstacle)
    }

    /// Nothing is wrong with how it was sent. Its method and params may still be anything.
    pub fn is_servable(self) -> bool {
        self.obstacles().is_empty()
    }
}

impl<'a> Exchange<'a> {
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
        self.index.conversation(self.conversation)
    }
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

    /// Whether it holds all that the client said to this server: it was recorded from its
    /// handshake on, and the server can tell this client from others.
    pub fn is_complete(self) -> bool {
        let is_told_apart = self.transport != Some(TransportKind::Http) || self.session.is_some();
        self.data.initialize.is_some() && is_told_apart && !self.may_be_mixed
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
        self.data.exchanges.iter().map(move |number| self.index.exchange(*number))
    }

    /// Each with its index.
    pub fn records(self) -> impl DoubleEndedIterator<Item = (usize, &'a Record)> {
        self.data.records.iter().map(move |at| (*at, &self.index.records[*at]))
    }

    pub fn last_record(self) -> Option<usize> {
        self.records.last().copied()
    }

    pub fn server(self) -> &'a ServerData<'a> {
        &self.index.servers[self.server_number]
    }
}

impl ConversationData<'_> {
    /// Whether rules see it in the usual way.
    pub(super) fn is_judged(&self) -> bool {
        !self.is_failed_attempt && !self.is_aside
    }
}

impl MessageData<'_> {
    pub fn is_request(&self) -> bool {
        self.kind == Some(Kind::Request)
    }

    pub fn is_response(&self) -> bool {
        self.kind == Some(Kind::Response)
    }

    pub fn is_notification(&self) -> bool {
        self.kind == Some(Kind::Notification)
    }

    /// A notification, or one that only looks like a request for having an id.
    pub fn is_meant_as_notification(&self) -> bool {
        self.is_notification() || (self.is_request() && self.method.starts_with("notifications/"))
    }

    /// A request or notification with nothing wrong in its JSON-RPC envelope.
    pub fn is_well_formed(&self) -> bool {
        self.json["jsonrpc"] == "2.0"
            && self.json["method"].is_string()
            && self.json.get("params").is_none_or(Value::is_object)
            && self.json.get("id").is_none_or(|id| Id::from_value(id).is_some())
    }
}

impl ServerData<'_> {
    /// It refuses `initialize`, and serves that era's requests all the same.
    pub fn serves_without_handshake(&self) -> bool {
        self.has_listed_in_old_form && self.refused_handshake && !self.speaks_handshake && !self.speaks_stateless
    }

    /// It is known to have no handshake.
    pub fn is_stateless_only(&self) -> bool {
        self.speaks_stateless && self.refused_handshake && !self.speaks_handshake
    }
}

impl Ending {
    pub fn record(self) -> Option<usize> {
        match self {
            Self::Answered(at) | Self::Refused(at) | Self::Dropped(at) | Self::TimedOut(at) | Self::Exited(at) => {
                Some(at)
            }
            Self::Unknown => None,
        }
    }

    /// It is known that no response came, and no HTTP status refused the request either.
    pub fn is_silence(self) -> bool {
        matches!(self, Self::Dropped(_) | Self::TimedOut(_) | Self::Exited(_))
    }

    /// Whether it came after this record, or never.
    pub fn is_after(self, at: usize) -> bool {
        self.record().is_none_or(|end| end > at)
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
