//! What a server asks of its client, in either era, and the retries that bring the answers.

use std::fmt;

use crate::rules::prelude::*;

/// A request from the server, or an entry of `inputRequests`.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    /// The request, or the client's call whose result or task holds the entry.
    pub message: Msg<'a>,
    pub method: &'a str,
    pub params: &'a Value,
}

impl<'a> Question<'a> {
    pub fn all(view: View<'a>) -> impl Iterator<Item = Self> {
        let requests = view.requests(Server).filter(move |_| view.revision.has_handshake());
        let entries = waiting(view).flat_map(|call| call.input_requests().map(move |(_, entry)| (call, entry)));
        let tasks = view.tasks(Server).filter_map(|task| Some((task.creation()?, task)));
        let of_tasks = tasks.flat_map(|(call, task)| {
            let asked = task.asked_keys().into_iter().sorted_by_key(|(key, (report, _))| (report.at, *key));
            asked.map(move |(_, (_, entry))| (call, entry))
        });
        requests.map(|request| (request, request.json)).chain(entries).chain(of_tasks).map(|(message, json)| Self {
            message,
            method: json["method"].as_str().unwrap_or_default(),
            params: &json["params"],
        })
    }

    pub fn of(view: View<'a>, method: &'a str) -> impl Iterator<Item = Self> {
        Self::all(view).filter(move |question| question.method == method)
    }

    /// What the client declared under a capability. `None` if it did not, or if that is not known.
    pub fn capability(self, name: &str) -> Option<&'a Value> {
        self.message.client_capabilities()?.get(name)
    }

    pub fn faults(self, view: View<'_>) -> Vec<shape::Fault> {
        shape::params(view.revision, self.method, self.params).unwrap_or_default()
    }
}

impl fmt::Display for Question<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message.from {
            Server => self.message.fmt(f),
            Client => write!(f, "{} within {}", show_text(self.method), self.message.subject()),
        }
    }
}

/// The calls that got an `input_required` result.
pub fn waiting(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    view.requests(Client).filter(move |call| view.revision.is_stateless() && call.needs_input())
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
        for call in view.requests(Client).filter(|call| view.revision.is_stateless() && call.is_servable()) {
            if call.is_retry()
                && let Some(&asking) = asked.get(&(call.identity(), &call.params()["requestState"]))
            {
                retries.push(Self { call, asking });
            }
            if call.needs_input() {
                asked.insert((call.identity(), call.state_given()), call);
            }
        }
        retries
    }

    /// Each thing asked, with the client's answer to it.
    pub fn answers(self) -> impl Iterator<Item = (&'a Value, Option<&'a Value>)> {
        self.asking.input_requests().map(move |(key, entry)| (entry, self.call.params()["inputResponses"].get(key)))
    }

    pub fn has_extra_answers(self) -> bool {
        entries(&self.call.params()["inputResponses"]).count() > self.answers().filter_map(|(_, answer)| answer).count()
    }
}
