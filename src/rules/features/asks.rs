//! What a server asks of its client, in either era, and the retries that bring the answers.

use std::collections::HashMap;

use serde_json::Map;

use super::listing::server;
use super::outcome::wants_input;
use super::shapes;
use crate::rules::prelude::*;

/// A request from the server, or an entry of `inputRequests`.
#[derive(Clone, Copy)]
pub struct Ask<'a> {
    /// The request, or the client's call whose result holds the entry.
    pub message: Msg<'a>,
    pub method: &'a str,
    pub params: &'a Value,
}

impl<'a> Ask<'a> {
    pub fn all(view: View<'a>) -> impl Iterator<Item = Self> {
        let requests = view.requests(Server).filter(move |_| view.revision.has_handshake());
        let entries = waiting(view).flat_map(|call| input_requests(call).map(move |(_, entry)| (call, entry)));
        requests.map(|request| (request, request.json)).chain(entries).map(|(message, json)| Self {
            message,
            method: json["method"].as_str().unwrap_or_default(),
            params: &json["params"],
        })
    }

    pub fn of(view: View<'a>, method: &'a str) -> impl Iterator<Item = Self> {
        Self::all(view).filter(move |ask| ask.method == method)
    }

    /// What the client declared under a capability. `None` if it did not, or if that is not known.
    pub fn capability(self, name: &str) -> Option<&'a Value> {
        self.message.client_capabilities()?.get(name)
    }

    pub fn subject(self) -> String {
        match self.message.from {
            Server => self.message.name(),
            Client => format!("{} within {}", show(&self.method.into()), shapes::subject(self.message)),
        }
    }
}

/// The calls that got an `input_required` result.
pub fn waiting(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    view.requests(Client).filter(move |call| view.revision.is_stateless() && wants_input(*call))
}

pub fn input_requests(call: Msg<'_>) -> impl Iterator<Item = (&String, &Value)> {
    call.result().and_then(|result| result["inputRequests"].as_object()).into_iter().flatten()
}

/// What stays the same through all the rounds of one call.
pub type Identity<'a> = (usize, &'a str, [&'a Value; 3]);

pub fn identity(call: Msg<'_>) -> Identity<'_> {
    (server(call), call.method, ["name", "uri", "arguments"].map(|member| &call.params()[member]))
}

/// A call sent again, with the state that it was given.
#[derive(Clone, Copy)]
pub struct Retry<'a> {
    pub call: Msg<'a>,
    /// The earlier round, whose result asked for input.
    pub asking: Msg<'a>,
}

impl<'a> Retry<'a> {
    pub fn all(view: View<'a>) -> Vec<Self> {
        let mut asked = HashMap::new();
        let mut retries = Vec::new();
        for call in view.requests(Client).filter(|call| view.revision.is_stateless() && call.is_fair()) {
            let params = call.params();
            if params.get("inputResponses").is_some() || params.get("requestState").is_some() {
                let asking = asked.get(&(identity(call), &params["requestState"]));
                retries.extend(asking.map(|asking| Self { call, asking: *asking }));
            }
            if let Some(result) = call.result().filter(|_| wants_input(call)) {
                asked.insert((identity(call), &result["requestState"]), call);
            }
        }
        retries
    }

    /// Each thing asked, with the client's answer to it.
    pub fn answers(self) -> impl Iterator<Item = (&'a Value, Option<&'a Value>)> {
        input_requests(self.asking).map(move |(key, entry)| (entry, self.call.params()["inputResponses"].get(key)))
    }

    pub fn has_extra_answers(self) -> bool {
        let keys = self.call.params()["inputResponses"].as_object().into_iter().flat_map(Map::keys);
        keys.count() > self.answers().filter(|(_, answer)| answer.is_some()).count()
    }
}
