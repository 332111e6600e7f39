//! How the requests about tasks are handled in 2025-11-25.

use std::collections::{HashMap, HashSet};

use super::course::{cancel_is_accepted, fetches};
use super::reports::{Source, shapes};
use super::requests::{
    asks_for_task, creations, names_no_task, received, receiver_declares, receiver_takes_task, require_error,
};
use crate::jsonrpc::Code;
use crate::mcp::method::{TASKS_CANCEL, TASKS_GET, TASKS_LIST, TASKS_RESULT};
use crate::mcp::task::{self, Status};
use crate::rules::findings::Findings;
use crate::rules::probes::is_made_up;
use crate::rules::view::{Ending, Msg, View, elements, show, show_text};

/// For the methods that this party can run as tasks.
pub fn capability_declared(view: View<'_>, found: &mut Findings, methods: &[&str]) {
    for request in creations(view).filter(|request| asks_for_task(*request) && methods.contains(&request.method)) {
        let Some(is_declared) = receiver_takes_task(request) else { continue };
        let capability = request.method.replace('/', ".");
        let problem =
            || format!("{} got a task, though tasks.requests.{capability} is not declared", request.subject());
        found.require(is_declared, request.alone(), problem);
    }
}

pub fn cancel_result(view: View<'_>, found: &mut Findings) {
    shapes(view, found, &[Source::Cancel]);
    for task in view.tasks(view.party) {
        for report in task.reports().filter(|report| report.message.method == TASKS_CANCEL) {
            if report.status().is_some_and(|status| status != Status::Cancelled) {
                found.fault(report, format!("`{TASKS_CANCEL}` left {task} {}", show(&report.json()["status"])));
            }
        }
    }
    cancel_is_accepted(view, found);
}

pub fn list_result(view: View<'_>, found: &mut Findings) {
    for (request, page) in received(view, TASKS_LIST).filter_map(|request| Some((request, request.result()?))) {
        let cursor = page.get("nextCursor").filter(|cursor| !cursor.is_string());
        let problem = match cursor {
            _ if !page["tasks"].is_array() => Some(format!("{request}: tasks is {}", show(&page["tasks"]))),
            cursor => cursor.map(|cursor| format!("{request}: nextCursor is {}", show(cursor))),
        };
        found.report(request, problem);
    }
    shapes(view, found, &[Source::List]);
}

/// A task must be listed if it was created before the listing began, and could be polled after it ended.
pub fn list_complete(view: View<'_>, found: &mut Findings) {
    let mut unlisted = HashMap::new();
    for task in view.tasks(view.party) {
        if let (Some(first), Some(last)) = (task.reports().next(), task.polls().last()) {
            unlisted.entry(last.message.conversation().number).or_insert_with(Vec::new).push((task, first, last));
        }
    }
    // Only the last listing of each conversation is judged, so that this takes linear time.
    for (conversation, listing) in last_listings(view) {
        let ended = listing.last.ending.record();
        for (task, first, last) in unlisted.remove(&conversation).unwrap_or_default() {
            if listing.ids.contains(task.id.as_str()) {
                found.pass();
            } else if first.at < listing.began && ended < Some(last.message.at) {
                let problem = format!(
                    "{task} can be polled, but {}",
                    match listing.last.error() {
                        Some(_) => format!("{} got {}", listing.last, listing.last.got()),
                        None => format!("{} lacks it", listing.last),
                    }
                );
                found.fault((listing.last, last), problem);
            }
        }
    }
}

pub fn cancel_terminal(view: View<'_>, found: &mut Findings) {
    for task in view.tasks(view.party) {
        let Some(end) = task.end() else { continue };
        for cancel in task.requests(TASKS_CANCEL).filter(|cancel| end.at < cancel.at) {
            if receiver_declares(cancel, "/cancel") {
                let what = format!("{cancel} of a task that is {}", show(&end.json()["status"]));
                require_error(found, cancel, Code::INVALID_PARAMS, what);
            }
        }
    }
}

pub fn unknown_id(view: View<'_>, found: &mut Findings) {
    for (method, capability) in [(TASKS_GET, "/requests"), (TASKS_RESULT, "/requests"), (TASKS_CANCEL, "/cancel")] {
        for request in received(view, method).filter(|request| names_no_task(*request)) {
            if receiver_declares(request, capability) {
                require_error(found, request, Code::INVALID_PARAMS, format_args!("{request} of an unknown task"));
            }
        }
    }
}

pub fn invalid_cursor(view: View<'_>, found: &mut Findings) {
    for request in received(view, TASKS_LIST).filter(|request| is_made_up(&request.params()["cursor"])) {
        if receiver_declares(request, "/list") {
            require_error(found, request, Code::INVALID_PARAMS, format_args!("{request} with a made-up cursor"));
        }
    }
}

pub fn results_name_their_task(view: View<'_>, found: &mut Findings) {
    for (task, fetch) in fetches(view).filter(|(_, fetch)| !names_no_task(*fetch) && !is_misleading(*fetch)) {
        let Some(result) = fetch.result() else { continue };
        found.report(fetch, misnamed(result, &task.id).map(|problem| format!("the result of {fetch} {problem}")));
    }
}

/// What is wrong with the task that params or a result say they belong to.
pub fn misnamed(body: &serde_json::Value, id: &str) -> Option<String> {
    match task::related_id(body) {
        Some(named) if named == id => None,
        Some(named) => Some(format!("names the task {} in its `_meta`, not {}", show_text(named), show_text(id))),
        None => Some("names no related task in its `_meta`".into()),
    }
}

pub fn param_beats_meta(view: View<'_>, found: &mut Findings) {
    let requests = [TASKS_GET, TASKS_RESULT, TASKS_CANCEL].into_iter().flat_map(|method| received(view, method));
    for request in requests.filter(|request| is_misleading(*request)) {
        let Some(task) = request.task() else { continue };
        let is_let_down = request.error().is_some() || matches!(request.ending, Ending::TimedOut(_));
        let what = format!("{request} with another task in its `_meta`");
        if let Some(result) = request.result() {
            let given = result["taskId"].as_str().or(task::related_id(result));
            found.require(given != task::related_id(request.params()), request, || format!("{what} gave that task"));
        } else if request.method == TASKS_GET && is_let_down && task.is_held_at(request.at) {
            found.fault(request, format!("{what} got {}", request.got()));
        }
    }
}

fn is_misleading(request: Msg<'_>) -> bool {
    task::related_id(request.params()).is_some_and(|named| request.params()["taskId"] != named)
}

struct Listing<'a> {
    began: usize,
    last: Msg<'a>,
    ids: HashSet<&'a str>,
}

/// By conversation, the last listing that went to its end, or to an error.
fn last_listings(view: View<'_>) -> Vec<(usize, Listing<'_>)> {
    let (mut open, mut ended) = (HashMap::new(), std::collections::BTreeMap::new());
    for request in
        received(view, TASKS_LIST).filter(|request| request.is_answered() && receiver_declares(*request, "/list"))
    {
        let (conversation, cursor) = (request.conversation().number, &request.params()["cursor"]);
        let fresh = || Listing { began: request.at, last: request, ids: HashSet::new() };
        let listing = if cursor.is_null() { Some(fresh()) } else { open.remove(&(conversation, cursor)) };
        let Some(mut listing) = listing else { continue };
        let page = request.result().unwrap_or(&serde_json::Value::Null);
        listing.last = request;
        listing.ids.extend(elements(&page["tasks"]).iter().filter_map(|task| task["taskId"].as_str()));
        if page["nextCursor"].is_string() {
            open.insert((conversation, &page["nextCursor"]), listing);
        } else if page["tasks"].is_array() || request.error().is_some() {
            ended.insert(conversation, listing);
        }
    }
    ended.into_iter().collect()
}
