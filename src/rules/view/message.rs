//! What a message says, and how a finding names it.

use std::fmt;

use serde_json::Value;

use super::index::{Conversation, Ending, Msg};
use super::json::show;
use super::obstacle::Obstacle;
use crate::jsonrpc::{Code, Flaw, Id, Kind};
use crate::mcp::headers::ParamHeader;
use crate::mcp::{Party, Revision, apps, era, meta, method};
use crate::rules::probes;
use crate::sys::text::excerpt;
use crate::transcript::Event;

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

    /// It is a request of the stateless era by its own word.
    pub fn names_version(self) -> bool {
        era::is_stateless_request(self.params())
    }

    /// It asks for the revision that the server is held to. If another is served, that is the fault, and not its form.
    pub fn is_in_revision(self) -> bool {
        ![Obstacle::WrongEra, Obstacle::MetaVersionUnknown, Obstacle::MetaVersionMissing]
            .iter()
            .any(|one| self.has(*one))
    }

    /// A process that speaks both eras cannot know which one binds it until it has read a request.
    pub fn is_before_any_era(self) -> bool {
        // The search is bounded, so that a flood of early notifications takes linear time.
        let mut opening = self.conversation().messages().take(256);
        let first = opening.find(|message| message.from == Party::Server && message.is_response());
        self.exchange.is_none() && !self.server().is_stateless_only() && first.is_none_or(|first| self.at < first.at)
    }

    /// For a stateless `tools/call`, the arguments that the listed tool wants mirrored in headers.
    pub fn mirrored_params(self) -> Vec<ParamHeader> {
        let name = self.params()["name"].as_str().filter(|_| self.method == method::TOOLS_CALL);
        let tool = name.and_then(|name| *self.server().tools.get(name)?);
        tool.map(|tool| ParamHeader::find(&tool["inputSchema"]).0).unwrap_or_default()
    }

    /// The label of the probe that sent it.
    pub fn probe(self) -> Option<&'a str> {
        self.data.record.probe.as_deref()
    }

    /// For the start of a message: "sent with its body in chunks, ". Empty if it was sent as usual.
    pub fn manner(self) -> String {
        probes::lead_in(self.probe())
    }

    /// What is wrong with the bytes of its record.
    pub fn flaw(self) -> Option<Flaw> {
        self.record.payload()?.flaw()
    }

    /// `None` if there is a real error beside it.
    pub fn result(self) -> Option<&'a Value> {
        let response = self.response_json()?;
        response.get("result").filter(|_| response["error"].is_null())
    }

    pub fn error(self) -> Option<&'a Value> {
        self.response_json()?.get("error").filter(|error| !error.is_null())
    }

    /// It got a result or an error.
    pub fn is_answered(self) -> bool {
        self.result().is_some() || self.error().is_some()
    }

    /// The code that was meant, even if it was sent as a string.
    pub fn code(self) -> Option<Code> {
        let code = &self.error()?["code"];
        let whole = || code.as_f64().filter(|code| code.fract() == 0.0).map(|code| code as i64);
        code.as_i64().or_else(whole).or_else(|| code.as_str()?.parse().ok()).map(Code)
    }

    pub fn has_code(self, code: Code) -> bool {
        self.code() == Some(code)
    }

    /// The `data` of its error, or null.
    pub fn error_data(self) -> &'a Value {
        self.error().map_or(&Value::Null, |error| &error["data"])
    }

    /// It got an error with no code that can be read, so no rule can ask for a certain one.
    pub fn has_unreadable_code(self) -> bool {
        self.error().is_some() && self.code().is_none()
    }

    /// The HTTP status of its exchange.
    pub fn status(self) -> Option<u16> {
        self.exchange()?.status()
    }

    /// The client posted it, and HTTP said that the server had not acted on it, or gave no reply at all.
    /// So it may be sent again as it is.
    pub fn was_turned_away(self) -> bool {
        let Some(exchange) = self.exchange().filter(|_| self.from == Party::Client) else { return false };
        match exchange.status() {
            Some(status) => crate::mcp::outcome::is_turned_away(status, self.code()),
            None => exchange.broke_at().is_some(),
        }
    }

    /// A header of the HTTP request in its exchange.
    pub fn header(self, name: &str) -> Option<&'a str> {
        self.exchange()?.header(name)
    }

    /// The revision that its sender is held to.
    pub fn revision(self) -> Option<Revision> {
        if self.from == Party::Server { self.in_force.server } else { self.in_force.client }
    }

    /// `None` if the transcript does not hold them.
    pub fn server_capabilities(self) -> Option<&'a Value> {
        let conversation = self.conversation();
        let declared =
            if self.is_stateless() { conversation.server().discovered } else { conversation.initialize()?.result() };
        declared?.get("capabilities").filter(|capabilities| capabilities.is_object())
    }

    /// Whether the server declared a capability. `None` if the transcript cannot tell.
    pub fn server_declares(self, capability: &str) -> Option<bool> {
        Some(self.server_capabilities()?.get(capability).is_some())
    }

    /// Those of the handshake, or of the stateless request that this is, answers or is streamed for.
    pub fn client_capabilities(self) -> Option<&'a Value> {
        let declared = if self.is_stateless() {
            let request = if self.from == Party::Client { Some(self) } else { self.request() };
            request.or_else(|| self.carrier())?.meta(meta::CLIENT_CAPABILITIES)
        } else if self.conversation().may_be_mixed && self.method != method::INITIALIZE {
            return None;
        } else {
            &self.conversation().initialize()?.params()["capabilities"]
        };
        declared.is_object().then_some(declared)
    }

    /// Whether its client is known to have declared MCP Apps. A server may offer such a client other things.
    pub fn is_from_app_host(self) -> bool {
        self.client_capabilities().and_then(apps::settings).is_some()
    }

    /// For a message: the method, with the tool, prompt or resource that it names.
    pub fn subject(self) -> String {
        let call = self.request().unwrap_or(self);
        match method::subject_member(self.method).and_then(|member| self.params().get(member)) {
            Some(name) => format!("{call} of {}", show(name)),
            None => call.to_string(),
        }
    }

    /// For a message, after "got": "error -32601 with status 404", "no reply in time".
    pub fn got(self) -> String {
        let reply = match (self.error(), self.request().unwrap_or(self).ending) {
            (_, Ending::TimedOut(_)) => return "no reply in time".into(),
            (Some(error), _) => format!("error {}", show(&error["code"])),
            (_, Ending::Answered(_)) if self.result().is_some() => "a result".into(),
            (_, Ending::Answered(_)) => "a response".into(),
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

    pub(super) fn is_stateless(self) -> bool {
        self.in_force.server.is_some_and(Revision::is_stateless)
    }

    pub(super) fn response_json(self) -> Option<&'a Value> {
        if self.is_response() {
            return Some(self.json);
        }
        self.response().filter(|_| !self.is_guess).map(|response| response.json)
    }
}

/// "`tools/list`", or what else it is.
impl fmt::Display for Msg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Some(Kind::Response) if self.method.is_empty() => f.write_str("a response"),
            Some(Kind::Response) => write!(f, "the response to `{}`", excerpt(self.method, 60)),
            _ if self.method.is_empty() => write!(f, "`{}`", excerpt(&self.text(), 60)),
            _ => write!(f, "`{}`", excerpt(self.method, 60)),
        }
    }
}

impl<'a> Conversation<'a> {
    /// The `initialize` request, if it got a result.
    pub fn handshake(self) -> Option<Msg<'a>> {
        self.initialize().filter(|call| call.result().is_some())
    }

    /// The handshake revision that the server's result named, if we know it.
    pub fn negotiated(self) -> Option<Revision> {
        era::handshake_revision(self.initialize()?.result()?)
    }
}
