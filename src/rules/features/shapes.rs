//! Hands each rule the shape faults that are its own.

use crate::rules::prelude::*;
use crate::rules::shape::{self, Fault, Part};

/// Judges the server's results for a method.
pub fn results(view: View<'_>, found: &mut Findings, method: &'static str, parts: &[Part]) {
    for (call, _) in finished(view, method) {
        report(found, call, &subject(call), of_result(view, call), parts);
    }
}

/// Judges the params of the server's notifications of one kind.
pub fn notifications(view: View<'_>, found: &mut Findings, method: &'static str) {
    for note in view.notifications(Server, method) {
        let faults = shape::params(view.revision, method, note.params()).unwrap_or_default();
        report(found, note, &subject(note), faults, &[Part::Own]);
    }
}

/// A pass, or one fault that names the first place and counts the rest.
pub fn report(found: &mut Findings, message: Msg<'_>, subject: &str, mut faults: Vec<Fault>, parts: &[Part]) {
    faults.retain(|fault| parts.contains(&fault.part));
    match &faults[..] {
        [] => found.pass(),
        [only] => found.fault(message, format!("{subject}: {only}")),
        [first, rest @ ..] => found.fault(message, format!("{subject}: {first} (and {} more)", rest.len())),
    }
}

/// The calls that got the method's own result: not a request for input, and not a task.
pub fn finished<'a>(view: View<'a>, method: &'a str) -> impl Iterator<Item = (Msg<'a>, &'a Value)> {
    view.results(method).filter(move |(call, result)| {
        let is_other_type =
            view.revision.is_stateless() && result["resultType"].as_str().is_some_and(|t| t != "complete");
        let is_task = call.params().get("task").is_some() && result.get("task").is_some();
        !is_other_type && !is_task
    })
}

pub fn of_result(view: View<'_>, call: Msg<'_>) -> Vec<Fault> {
    call.result().and_then(|result| shape::result(view.revision, call.method, result)).unwrap_or_default()
}

/// What is wrong with the params that a client sent.
pub fn of_params(view: View<'_>, call: Msg<'_>) -> Vec<Fault> {
    shape::params(view.revision, call.method, call.params()).unwrap_or_default()
}

/// The method, with the tool, prompt or resource that it names.
pub fn subject(message: Msg<'_>) -> String {
    let named = crate::mcp::method::subject_member(message.method).and_then(|member| message.params().get(member));
    let method = message.request().unwrap_or(message).name();
    named.map_or_else(|| method.clone(), |name| format!("{method} of {}", show(name)))
}

/// The elements of an array, or none for any other value.
pub fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
