//! One message, and the way from it to its request or response.

use serde_json::Value;

use super::{Conversation, Exchange, Excuse, Handle, InForce};
use crate::jsonrpc::{Code, Id, Kind};
use crate::mcp::{Party, Revision, meta};
use crate::rules::findings::show;
use crate::sys::text::excerpt;
use crate::transcript::{Event, Record};

/// A request and its response answer alike to `method`, `params`, `result` and `error`.
pub type Msg<'a> = Handle<'a, MessageData<'a>>;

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
    pub(super) number: usize,
    pub(super) conversation: usize,
    pub(super) exchange: Option<usize>,
    /// Its response, or what it responds to.
    pub(super) partner: Option<usize>,
    /// The partner is one of several that fit.
    pub(super) is_guess: bool,
    pub(super) in_force: InForce,
    pub(super) excuses: Vec<Excuse>,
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

impl<'a> Msg<'a> {
    /// `None` unless it is a string or an integer.
    pub fn id(self) -> Option<Id> {
        Id::of(self.json)
    }

    /// Null if there are none.
    pub fn params(self) -> &'a Value {
        &self.request().unwrap_or(self).json["params"]
    }

    /// A key of `params._meta`, or null.
    pub fn meta(self, key: &str) -> &'a Value {
        &self.params()["_meta"][key]
    }

    /// What a response answers: a request as a rule, but it may be any input.
    pub fn request(self) -> Option<Self> {
        self.partner.filter(|_| self.kind == Some(Kind::Response)).map(|number| self.index.message(number))
    }

    /// The first response to this. Its id may be wrong or missing.
    pub fn response(self) -> Option<Self> {
        self.partner.filter(|_| self.kind != Some(Kind::Response)).map(|number| self.index.message(number))
    }

    /// `None` if there is a real error beside it.
    pub fn result(self) -> Option<&'a Value> {
        let response = self.outcome()?;
        response.get("result").filter(|_| response["error"].is_null())
    }

    pub fn error(self) -> Option<&'a Value> {
        self.outcome()?.get("error").filter(|error| !error.is_null())
    }

    /// The code that was meant, even if it was sent as a string.
    pub fn code(self) -> Option<Code> {
        let code = &self.error()?["code"];
        let whole = || code.as_f64().filter(|code| code.fract() == 0.0).map(|code| code as i64);
        code.as_i64().or_else(whole).or_else(|| code.as_str()?.parse().ok()).map(Code)
    }

    /// It got an error with no code that can be read, so no rule can ask for a certain one.
    pub fn has_shapeless_error(self) -> bool {
        self.error().is_some() && self.code().is_none()
    }

    /// Its response had no usable id, and may have been meant for another request.
    pub fn is_guess(self) -> bool {
        self.data.is_guess
    }

    /// The HTTP status of its exchange.
    pub fn status(self) -> Option<u16> {
        self.exchange()?.status()
    }

    pub fn exchange(self) -> Option<Exchange<'a>> {
        self.exchange.map(|number| self.index.handle(&self.index.exchanges[number]))
    }

    pub fn conversation(self) -> Conversation<'a> {
        self.index.handle(&self.index.conversations[self.conversation])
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

    /// The revision that its sender is held to.
    pub fn revision(self) -> Option<Revision> {
        if self.from == Party::Server { self.in_force.server } else { self.in_force.client }
    }

    /// Why the server may refuse this input of the client's, or the one that this responds to.
    pub fn excuses(self) -> &'a [Excuse] {
        &self.request().unwrap_or(self).data.excuses
    }

    pub fn has(self, excuse: Excuse) -> bool {
        self.excuses().contains(&excuse)
    }

    /// Nothing is wrong with how it was sent. Its method and params may still be anything.
    pub fn is_fair(self) -> bool {
        self.excuses().is_empty()
    }

    /// `None` if the transcript does not hold them.
    pub fn server_capabilities(self) -> Option<&'a Value> {
        let conversation = self.conversation();
        let declared =
            if self.is_stateless() { conversation.server().discovered } else { conversation.initialize()?.result() };
        declared?.get("capabilities").filter(|capabilities| capabilities.is_object())
    }

    /// Those of the handshake, or of the stateless request that this is, answers or is streamed for.
    pub fn client_capabilities(self) -> Option<&'a Value> {
        let declared = if self.is_stateless() {
            let request = if self.from == Party::Client { Some(self) } else { self.request() };
            request.or_else(|| self.exchange()?.posted())?.meta(meta::CLIENT_CAPABILITIES)
        } else {
            &self.conversation().initialize()?.params()["capabilities"]
        };
        declared.is_object().then_some(declared)
    }

    /// For a message: "`tools/list`", or what else it is.
    pub fn name(self) -> String {
        match self.kind {
            Some(Kind::Response) if self.method.is_empty() => "a response".into(),
            Some(Kind::Response) => format!("the response to `{}`", excerpt(self.method, 60)),
            _ if self.method.is_empty() => format!("`{}`", excerpt(&self.text(), 60)),
            _ => format!("`{}`", excerpt(self.method, 60)),
        }
    }

    /// For a message, after "got": "error -32601 with status 404", "no reply in time".
    pub fn got(self) -> String {
        let reply = match (self.error(), self.request().unwrap_or(self).ending) {
            (Some(error), _) => format!("error {}", show(&error["code"])),
            (_, Ending::Answered(_)) if self.result().is_some() => "a result".into(),
            (_, Ending::Answered(_)) => "a response".into(),
            (_, Ending::TimedOut(_)) => return "no reply in time".into(),
            (_, Ending::Exited(at)) => match &self.index.records[at].event {
                Event::Exit(exit) => return format!("no reply: the process {exit}"),
                _ => return "no reply: the process closed its output".into(),
            },
            (_, Ending::Dropped(_)) if self.status().is_none() => return "no reply: the connection broke".into(),
            _ => "no JSON-RPC response".into(),
        };
        self.status().map_or_else(|| reply.clone(), |status| format!("{reply} with status {status}"))
    }

    /// The bytes of its record.
    pub fn text(self) -> std::borrow::Cow<'a, str> {
        match &self.data.record.event {
            Event::Message(payload) | Event::Unfinished(payload) => payload.text(),
            _ => "".into(),
        }
    }

    fn is_stateless(self) -> bool {
        self.in_force.server.is_some_and(Revision::is_stateless)
    }

    fn outcome(self) -> Option<&'a Value> {
        if self.kind == Some(Kind::Response) {
            return Some(self.json);
        }
        self.response().filter(|_| !self.is_guess).map(|response| response.json)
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
}
