//! What a transcript says of one task, and what one report of it says.

use std::collections::HashMap;
use std::fmt;

use serde_json::Value;

use super::index::{Msg, Task};
use super::json::{entries, show_text};
use crate::mcp::task::{self, Status};
use crate::mcp::{Revision, method};
use crate::rules::shape::{self, Part};

/// A receiver may count a task's lifetime by a coarse clock.
const EXPIRY_MARGIN_SECONDS: f64 = 1.0;

/// The state of a task, as its receiver gave it once.
#[derive(Clone, Copy)]
pub struct Report<'a> {
    /// The request whose result holds it, or the notification.
    pub message: Msg<'a>,
    /// The record that holds it.
    pub at: usize,
    pub task: task::Task<'a>,
}

impl<'a> Report<'a> {
    pub fn json(self) -> &'a Value {
        self.task.json()
    }

    pub fn status(self) -> Option<Status> {
        self.task.status()
    }

    pub fn is_terminal(self) -> bool {
        self.task.is_terminal()
    }

    pub fn is_running(self) -> bool {
        self.status().is_some_and(|status| !status.is_terminal())
    }

    /// Each with its key, in the extension.
    pub fn questions(self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        entries(&self.json()["inputRequests"]).filter(move |_| self.message.is_stateless())
    }

    /// Whether it shows a later moment. Replies to requests that overlap may come in any order.
    pub fn is_surely_after(self, earlier: Self) -> bool {
        let is_in_order = self.message.is_request()
            || (earlier.message.is_notification() && earlier.message.exchange() == self.message.exchange());
        is_in_order && self.message.at > earlier.at
    }
}

impl<'a> Task<'a> {
    /// The request whose result began it, if the transcript holds that.
    pub fn creation(self) -> Option<Msg<'a>> {
        self.data.creation.map(|number| self.index.message(number))
    }

    /// The task that had its id before.
    pub fn namesake(self) -> Option<Self> {
        self.data.namesake.map(|number| self.index.task(number))
    }

    /// The requests and notifications that name it, in order.
    pub fn messages(self) -> impl DoubleEndedIterator<Item = Msg<'a>> {
        self.data.messages.iter().map(move |number| self.index.message(*number))
    }

    /// Those of one method that its receiver had no reason to refuse.
    pub fn requests(self, method: &'a str) -> impl Iterator<Item = Msg<'a>> {
        self.messages().filter(move |request| {
            let is_declared = !request.is_stateless() || request.declares_task_extension();
            request.method == method && request.is_servable() && is_declared
        })
    }

    /// In the order in which they came.
    pub fn reports(self) -> impl DoubleEndedIterator<Item = Report<'a>> {
        self.data.reports.iter().filter_map(move |report| self.index.report(report))
    }

    /// The reports that `tasks/get` drew.
    pub fn polls(self) -> impl Iterator<Item = Report<'a>> {
        self.reports().filter(|report| report.message.method == method::TASKS_GET)
    }

    /// The latest report before this record.
    pub fn report_before(self, at: usize) -> Option<Report<'a>> {
        let reports = &self.data.reports;
        self.index.report(reports[..reports.partition_point(|report| report.at < at)].last()?)
    }

    /// Its first report with a terminal status.
    pub fn end(self) -> Option<Report<'a>> {
        self.index.report(&self.data.reports[self.data.end?])
    }

    /// In the extension, each key with the first report that had it, and its question there.
    pub fn asked_keys(self) -> HashMap<&'a String, (Report<'a>, &'a Value)> {
        let reports = self.reports().rev();
        reports.flat_map(|report| report.questions().map(move |(key, question)| (key, (report, question)))).collect()
    }

    /// In the extension, each key with the first `tasks/update` that answered it and was accepted.
    pub fn answered_keys(self) -> HashMap<&'a String, Msg<'a>> {
        let updates = self.messages().rev().filter(|one| one.method == method::TASKS_UPDATE && one.result().is_some());
        updates
            .flat_map(|update| entries(&update.params()["inputResponses"]).map(move |(key, _)| (key, update)))
            .collect()
    }

    /// Whether a poll that was sent after the response to this request showed it still running.
    pub fn runs_on_after(self, request: Msg<'a>) -> bool {
        request.response().is_some_and(|response| self.last_seen_running > Some(response.at))
    }

    /// Whether its lifetime surely reaches to this record.
    pub fn is_alive_at(self, at: usize) -> bool {
        let Some(creation) = self.creation() else { return false };
        let age = self.index.records[at].at.duration_since(creation.record.at).as_secs_f64();
        self.shortest_life.is_none_or(|life| age + EXPIRY_MARGIN_SECONDS < life.as_secs_f64())
    }

    /// Whether its receiver must still know it at this record. One that was cancelled may be dropped at once.
    pub fn is_held_at(self, at: usize) -> bool {
        self.is_alive_at(at) && self.cancelled_at.is_none_or(|cancelled| cancelled >= at)
    }

    /// An object with the `result` or the `error` that a plain request would have got.
    pub(super) fn outcome(self) -> Option<&'a Value> {
        let carrier = self.index.message(self.data.outcome?);
        match carrier.method {
            method::TASKS_RESULT => Some(carrier.response()?.json),
            _ if carrier.is_notification() => Some(carrier.params()),
            _ => carrier.result(),
        }
    }

    /// The records with its first question and its outcome, which other rules judge as its creation's.
    pub fn landmarks(self) -> impl Iterator<Item = usize> {
        let carrier = self.data.outcome.map(|number| self.index.message(number));
        self.first_question_at.into_iter().chain(carrier.map(|carrier| carrier.response().unwrap_or(carrier).at))
    }
}

/// `the task of "search"`, or its id where its creation is not known.
impl fmt::Display for Task<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.creation().map(|creation| (creation, creation.params()["name"].as_str())) {
            Some((_, Some(tool))) => write!(f, "the task of {}", show_text(tool)),
            Some((creation, None)) => write!(f, "the task of {creation}"),
            None => write!(f, "the task {}", show_text(&self.id)),
        }
    }
}

/// Whether a value is meant as the final result of such a request, however faulty it is in its details.
pub fn is_result_of(method: &str, value: &Value) -> bool {
    let is_final = value["resultType"].as_str().is_none_or(|kind| kind == "complete");
    if method == method::TOOLS_CALL {
        return is_final
            && ["content", "structuredContent", "isError"].iter().any(|member| value.get(member).is_some());
    }
    let faults = shape::result(Revision::NEWEST_HANDSHAKE, method, value).unwrap_or_default();
    is_final && !faults.iter().any(|fault| fault.part == Part::Envelope || fault.found.is_none())
}
