//! How a request turned out.

use serde_json::Value;

use super::index::Msg;
use super::json::entries;
use crate::mcp::{Outcome, method, outcome};

/// What stays the same through all the rounds of one call: the server, the method and what it names.
pub type Identity<'a> = (usize, &'a str, [&'a Value; 3]);

impl<'a> Msg<'a> {
    /// An object with its `result` or `error`: its response or, if that is a task, what brought the task's outcome.
    pub fn outcome(self) -> Option<&'a Value> {
        if self.request().unwrap_or(self).creates_task { self.task()?.outcome() } else { self.response_json() }
    }

    /// As [`Self::result`], through its task if it has one.
    pub fn final_result(self) -> Option<&'a Value> {
        self.outcome()?.get("result").filter(|_| self.final_error().is_none())
    }

    pub fn final_error(self) -> Option<&'a Value> {
        self.outcome()?.get("error").filter(|error| !error.is_null())
    }

    /// As evidence, its record and that of its response, without what its task came to.
    pub fn alone(self) -> (usize, Option<usize>) {
        (self.at, self.ending.record())
    }

    /// It got a final result that does not call itself an error.
    pub fn succeeded(self) -> bool {
        let Some(result) = self.final_result().filter(|result| result.is_object()) else { return false };
        let is_final = result["resultType"].as_str().is_none_or(|kind| kind == "complete") && result["task"].is_null();
        is_final && matches!(result["isError"], Value::Null | Value::Bool(false))
    }

    /// It got an error, in either form.
    pub fn failed(self) -> bool {
        self.final_error().is_some()
            || self.final_result().is_some_and(|result| Outcome::of_result(result).is_failure())
    }

    /// Whether the message of its error, or the text of its error result, has one of these phrases.
    pub fn error_mentions(self, phrases: &[&str]) -> bool {
        let text = match (self.final_error(), self.final_result()) {
            (Some(error), _) => &error["message"],
            (_, Some(result)) if self.failed() => &result["content"][0]["text"],
            _ => return false,
        };
        let text = text.as_str().unwrap_or_default().to_lowercase();
        phrases.iter().any(|phrase| text.contains(phrase))
    }

    pub fn needs_input(self) -> bool {
        !method::is_about_task(self.method) && self.result().is_some_and(outcome::needs_input)
    }

    /// The questions in its result, each with its key.
    pub fn input_requests(self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        let result = self.result().filter(|_| self.task().is_none());
        entries(result.map_or(&Value::Null, |result| &result["inputRequests"]))
    }

    /// The `requestState` in its result, or null.
    pub fn state_given(self) -> &'a Value {
        self.result().map_or(&Value::Null, |result| &result["requestState"])
    }

    /// It is a later round of a call that needed input.
    pub fn is_retry(self) -> bool {
        let has_answers = self.params().get("inputResponses").is_some() && self.method != method::TASKS_UPDATE;
        has_answers || self.params().get("requestState").is_some()
    }

    pub fn identity(self) -> Identity<'a> {
        (self.server_number(), self.method, ["name", "uri", "arguments"].map(|member| &self.params()[member]))
    }
}
