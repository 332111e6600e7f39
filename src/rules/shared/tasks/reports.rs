//! The members of a task, wherever one is reported.

use std::collections::HashSet;

use serde_json::Value;

use super::requests::{creations, received};
use crate::jsonrpc::number;
use crate::mcp::method;
use crate::mcp::task::{self, Status};
use crate::rules::findings::Findings;
use crate::rules::shape::{Fault, Part};
use crate::rules::view::{Msg, View, elements, show};
use crate::transcript::marker::holds_redaction;

const TIMESTAMPS: [&str; 2] = ["createdAt", "lastUpdatedAt"];

/// Where a task is reported. One serializer usually writes them all, so a fault counts only in the first that has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Creation,
    Get,
    Cancel,
    List,
    Notification,
}

/// Its name, whether it is required, what it must be in words, and the test of that.
type Member<'a> = (&'a str, bool, &'a str, &'a dyn Fn(&Value) -> bool);

struct Body<'a> {
    source: Source,
    message: Msg<'a>,
    /// Where in the result it stands, with a final dot.
    path: String,
    json: &'a Value,
}

/// Judges the members of the tasks in these sources.
pub fn shapes(view: View<'_>, found: &mut Findings, sources: &[Source]) {
    let mut told = HashSet::new();
    for body in bodies(view) {
        let key = |fault: &Fault| (body.message.server_number(), fault.path.clone(), fault.found.is_some());
        let mut faults = faults(view, body.json);
        if !sources.contains(&body.source) {
            told.extend(faults.iter().map(key));
            continue;
        }
        // The first status of 2025-11-25 has a rule of its own.
        let has_first_status = body.source == Source::Creation && view.revision.has_handshake();
        faults.retain(|fault| !(has_first_status && fault.path == "status" && body.json["status"].is_string()));
        let is_faulty = !faults.is_empty();
        faults.retain(|fault| !told.contains(&key(fault)));
        match (faults.first(), other_id(&body)) {
            (Some(first), _) => {
                let path = format!("{}{}", body.path, first.path).trim_end_matches('.').to_owned();
                let more = if faults.len() > 1 { format!(" (and {} more)", faults.len() - 1) } else { String::new() };
                let fault = Fault { path, ..first.clone() };
                found.fault(body.message.alone(), format!("{}: {fault}{more}", body.message.subject()));
            }
            (None, Some(other)) => found.fault(body.message, format!("{} gave another task, {other}", body.message)),
            (None, None) if is_faulty => found.skip("its faults are reported where a task is created or polled"),
            (None, None) => found.pass(),
        }
    }
}

pub fn timestamps(view: View<'_>, found: &mut Findings) {
    for body in bodies(view) {
        for (member, value) in TIMESTAMPS.iter().filter_map(|member| Some((member, body.json.get(member)?))) {
            // ISO 8601 also has times without a zone.
            let is_time =
                |text: &str| text.parse::<jiff::Timestamp>().is_ok() || text.parse::<jiff::civil::DateTime>().is_ok();
            let problem = || format!("{}: {member} is {}", body.message.subject(), show(value));
            found.require(value.as_str().is_some_and(is_time) || holds_redaction(value), body.message.alone(), problem);
        }
    }
}

/// In the order of their sources.
fn bodies(view: View<'_>) -> Vec<Body<'_>> {
    let is_core = view.revision.has_handshake();
    let results = |method| received(view, method).filter_map(|request| Some((request, request.result()?)));
    let whole = |source| move |(message, json)| Body { source, message, path: String::new(), json };
    let mut all = Vec::new();
    // A task that nobody asked for is a fault by itself, whatever its form.
    for message in creations(view).filter(|request| !is_core || request.params().get("task").is_some()) {
        let result = message.result().unwrap_or(&Value::Null);
        let (path, json) = if is_core { ("task.", &result["task"]) } else { ("", result) };
        all.push(Body { source: Source::Creation, message, path: path.into(), json });
    }
    // What an unknown id gets has a rule of its own too.
    let is_real = |(request, _): &(Msg<'_>, _)| !crate::rules::probes::is_made_up(&request.params()["taskId"]);
    all.extend(results(method::TASKS_GET).filter(is_real).map(whole(Source::Get)));
    if is_core {
        all.extend(results(method::TASKS_CANCEL).filter(is_real).map(whole(Source::Cancel)));
        for (message, page) in results(method::TASKS_LIST) {
            for (place, json) in elements(&page["tasks"]).iter().enumerate() {
                all.push(Body { source: Source::List, message, path: format!("tasks[{place}]."), json });
            }
        }
    }
    let notes = view.notifications(view.party, if is_core { method::TASK_STATUS } else { method::TASK_CHANGED });
    all.extend(notes.map(|note| (note, note.params())).map(whole(Source::Notification)));
    all
}

fn faults(view: View<'_>, task: &Value) -> Vec<Fault> {
    let fault = |path: &str, expected: &str, found: Option<&Value>| Fault {
        part: Part::Own,
        path: path.into(),
        expected: expected.into(),
        found: found.map(show),
    };
    if !task.is_object() {
        return vec![fault("", "a task", Some(task).filter(|task| !task.is_null()))];
    }
    let (lifetime, interval, unit, is_time): (_, _, _, fn(&Value) -> bool) = if view.revision.has_handshake() {
        ("ttl", "pollInterval", "a number", Value::is_number)
    } else {
        ("ttlMs", "pollIntervalMs", "an integer", number::is_whole)
    };
    let is_status = |value: &Value| Status::ALL.iter().any(|status| value == status.as_str());
    let members: [Member<'_>; 7] = [
        ("taskId", true, "a string", &Value::is_string),
        ("status", true, "working, input_required, completed, failed or cancelled", &is_status),
        (TIMESTAMPS[0], true, "a timestamp", &|_| true),
        (TIMESTAMPS[1], true, "a timestamp", &|_| true),
        (lifetime, true, &format!("{unit} or null"), &|value| value.is_null() || is_time(value)),
        (interval, false, unit, &is_time),
        ("statusMessage", false, "a string", &Value::is_string),
    ];
    let wrong = members.into_iter().filter(|(name, is_required, _, fits)| {
        task.get(name).map_or(*is_required, |value| !fits(value) && !holds_redaction(value))
    });
    wrong.map(|(name, _, expected, _)| fault(name, expected, task.get(name))).collect()
}

/// The id in a reply, if it is not the one that was asked for. One that `_meta` named is another rule's.
fn other_id(body: &Body<'_>) -> Option<String> {
    let (params, given) = (body.message.params(), &body.json["taskId"]);
    let is_asked = matches!(body.source, Source::Get | Source::Cancel) && task::related_id(params).is_none();
    (is_asked && given.is_string() && *given != params["taskId"]).then(|| show(given))
}
