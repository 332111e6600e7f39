//! The requests that a party gets about its tasks, and what it has declared about them.

use std::fmt::Display;

use serde_json::Value;

use crate::jsonrpc::Code;
use crate::mcp::{Party, task};
use crate::rules::findings::Findings;
use crate::rules::probes::is_made_up;
use crate::rules::view::{Ending, Msg, View};

/// The requests for a method that the view's party had no reason to refuse unread.
pub fn received<'a>(view: View<'a>, method: &'a str) -> impl Iterator<Item = Msg<'a>> {
    view.requests_for(view.party.other(), method).filter(|request| request.is_servable())
}

/// The requests of any method that the view's party answered with a task.
pub fn creations(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    view.requests(view.party.other()).filter(|request| request.creates_task && request.is_in_revision())
}

/// Those of the party that got this request. `None` if the transcript does not hold them.
pub fn receivers_capabilities(request: Msg<'_>) -> Option<&Value> {
    if request.from == Party::Client { request.server_capabilities() } else { request.client_capabilities() }
}

/// Whether the party that got this request has declared this part of `tasks`, as a JSON pointer.
pub fn receiver_declares(request: Msg<'_>, part: &str) -> bool {
    receivers_capabilities(request).is_some_and(|declared| is_on(declared["tasks"].pointer(part)))
}

/// Whether the party that got this request takes its method as a task. `None` if the transcript cannot tell.
pub fn receiver_takes_task(request: Msg<'_>) -> Option<bool> {
    Some(is_on(receivers_capabilities(request)?["tasks"]["requests"].pointer(&format!("/{}", request.method))))
}

pub fn server_has_extension(request: Msg<'_>) -> bool {
    request.server_capabilities().is_some_and(task::declares_extension)
}

pub fn asks_for_task(request: Msg<'_>) -> bool {
    request.params()["task"].is_object()
}

/// We made its task's id up, or its receiver says in words that there is no such task.
pub fn names_no_task(request: Msg<'_>) -> bool {
    let is_unseen = || request.task().is_some_and(|task| task.creation().is_none() && task.reports().next().is_none());
    let is_denied = || request.error_mentions(&["task not found", "unknown task", "no such task"]);
    is_made_up(&request.params()["taskId"]) || (is_denied() && is_unseen())
}

/// Demands an error with this code. Silence and a server's breakdown belong to other rules.
pub fn require_error(found: &mut Findings, request: Msg<'_>, code: Code, what: impl Display) {
    let is_refused = matches!(request.ending, Ending::Refused(_)) && request.status() < Some(500);
    if (request.is_answered() || is_refused) && !request.has_unreadable_code() {
        let got =
            if request.failed() && request.error().is_none() { "a result with isError".into() } else { request.got() };
        found.require(request.has_code(code), request.alone(), || format!("{what} got {got}, not error {code}"));
    }
}

fn is_on(capability: Option<&Value>) -> bool {
    capability.is_some_and(|capability| capability.is_object() || capability == true)
}
