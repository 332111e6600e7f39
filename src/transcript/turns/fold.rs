//! Folds the requests about a task into the call that created it, so that it reads as a plain call.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::followed::{Followed, Question, bare};
use super::turn::{Aside, Stream, Turn};
use crate::mcp::task::{self, Status, Task};
use crate::mcp::{Outcome, Revision, era, meta, method};
use crate::transcript::{Located, Record};

/// The turn that created each task. An id may come again on another connection, and may be polled on another.
#[derive(Default)]
struct Creators<'a> {
    on_connection: HashMap<(Conversation<'a>, String), usize>,
    latest: HashMap<(&'a str, String), usize>,
}

type Conversation<'a> = (Option<&'a str>, &'a str, Option<u64>);

/// The response of such a call is then the message that had the outcome. If none had, the call is an abandoned one.
pub fn fold(turns: Vec<Turn<'_>>) -> Vec<Turn<'_>> {
    if !turns.iter().any(Turn::asks_for_task) {
        return turns;
    }
    let (mut folded, mut creators) = (Vec::<Turn<'_>>::new(), Creators::default());
    let mut last_polls = HashMap::new();
    let mut new_places = Vec::with_capacity(turns.len());
    for mut turn in turns {
        let asides = std::mem::take(&mut turn.asides);
        let about = turn.params()["taskId"].as_str().filter(|_| method::is_about_task(turn.method()));
        let place = match about.and_then(|id| creators.find(turn.request.record, id)) {
            Some(creator) => {
                absorb(&mut folded[creator], &turn);
                if turn.method() == method::TASKS_GET && turn.response.is_some() {
                    last_polls.insert(creator, turn);
                }
                creator
            }
            None => {
                if let Some(id) = begin_task(&mut turn) {
                    creators.add(turn.request.record, id, folded.len());
                }
                folded.push(turn);
                folded.len() - 1
            }
        };
        new_places.push(place);
        for aside in asides {
            let owner = task_named_in(aside.message.message).and_then(|id| creators.find(aside.message.record, id));
            add_aside(&mut folded[owner.unwrap_or(place)], aside, owner.is_some());
        }
    }
    // A task that the server lost has the last poll's error for its outcome.
    for (creator, poll) in last_polls {
        if let Some(seen) = poll.response.filter(|seen| seen.message["error"].is_object()) {
            end_with(&mut folded[creator], json!({"error": seen.message["error"]}), seen);
        }
    }
    for turn in &mut folded {
        for aside in &mut turn.asides {
            if let Stream::Subscription(listen) = &mut aside.stream {
                *listen = new_places[*listen];
            }
        }
        if let Some(task) = &mut turn.task {
            task.stages.sort_by_key(|stage| stage.index);
            turn.asides.sort_by_key(|aside| aside.message.index);
            turn.is_abandoned = turn.response.is_none();
        }
    }
    folded
}

impl<'a> Creators<'a> {
    fn add(&mut self, record: &'a Record, id: String, turn: usize) {
        self.on_connection.insert((record.conversation(), id.clone()), turn);
        self.latest.insert((&record.server, id), turn);
    }

    fn find(&self, record: &'a Record, id: &str) -> Option<usize> {
        let own = self.on_connection.get(&(record.conversation(), id.to_owned()));
        own.or_else(|| self.latest.get(&(&*record.server, id.to_owned()))).copied()
    }
}

/// Gives the task's id, if the turn created one.
fn begin_task(turn: &mut Turn<'_>) -> Option<String> {
    let response = turn.answer().filter(|_| turn.asks_for_task())?.parse().0?;
    let created = Task::created_by(&response["result"])?;
    let seen = turn.response.take()?;
    turn.task = Some(Box::new(Followed::new(created, seen)));
    if created.status() != Some(Status::Working) {
        note_report(turn, created, seen);
    }
    Some(created.id().to_owned())
}

fn absorb<'a>(creator: &mut Turn<'a>, turn: &Turn<'a>) {
    let Some((seen, response)) = turn.response.zip(turn.answer().and_then(|answer| answer.parse().0)) else { return };
    let Some(task) = &mut creator.task else { return };
    match turn.method() {
        method::TASKS_UPDATE if turn.has_result() => task.note_answers(&turn.params()["inputResponses"]),
        method::TASKS_CANCEL if turn.has_result() => task.is_given_up = true,
        method::TASKS_RESULT if !era::is_stateless_request(turn.params()) => end_with(creator, response, seen),
        method::TASKS_GET => {
            if let Some(report) = Task::new(&response["result"]) {
                note_report(creator, report, seen);
            }
        }
        _ => {}
    }
}

fn note_report<'a>(creator: &mut Turn<'a>, report: Task<'_>, seen: Located<'a>) {
    let Some(task) = &mut creator.task else { return };
    if !report.is_terminal() && task.end.is_none() {
        task.note_status(report, seen);
    } else if report.is_terminal() && (!task.is_given_up || report.status() == Some(Status::Completed)) {
        task.end.get_or_insert_with(|| bare(report));
        // A client may poll only once it has the result.
        let result = task.outcome.as_ref().and_then(|outcome| outcome.json()?.get("result"));
        if let Some(error) = result.and_then(|result| report.unspoken_failure(result)) {
            task.outcome = Some((&json!({"error": error})).into());
        }
    }
    match report.outcome() {
        Some(Ok(result)) => end_with(creator, json!({"result": result}), seen),
        Some(Err(error)) => end_with(creator, json!({"error": error}), seen),
        None => {}
    }
}

fn end_with<'a>(creator: &mut Turn<'a>, mut response: Value, seen: Located<'a>) {
    let is_stateless = era::is_stateless_request(creator.params());
    let Some(task) = creator.task.as_mut().filter(|task| task.outcome.is_none() && !task.was_cancelled()) else {
        return;
    };
    if task.is_given_up && Outcome::of_response(&response).is_failure() {
        return;
    }
    let end = task.end.as_ref().and_then(Task::new);
    if let Some(error) = end.zip(response.get("result")).and_then(|(end, result)| end.unspoken_failure(result)) {
        response = json!({"error": error});
    }
    if let Some(result) = response.get_mut("result") {
        task::make_plain(result, if is_stateless { Revision::NEWEST_STATELESS } else { Revision::NEWEST_HANDSHAKE });
    }
    (task.outcome, creator.response) = (Some((&response).into()), Some(seen));
}

/// `is_named` says that the message names this turn's task.
fn add_aside<'a>(turn: &mut Turn<'a>, mut aside: Aside<'a>, is_named: bool) {
    let message = aside.message.message;
    let name = message["method"].as_str().unwrap_or_default();
    let Some(task) = turn.task.as_mut().filter(|_| is_named || aside.stream == Stream::Reply) else {
        return turn.asides.push(aside);
    };
    if let Some(report) = Task::new(&message["params"]).filter(|_| method::reports_task(name)) {
        note_report(turn, report, aside.message);
    } else if method::is_question(name) {
        let mut request = json!({"method": name, "params": message["params"].as_object().cloned().unwrap_or_default()});
        meta::remove(&mut request["params"], &[meta::RELATED_TASK]);
        let mut response = aside.answer.cloned();
        if let Some(result) = response.as_mut().and_then(|response| response.get_mut("result")) {
            meta::remove(result, &[meta::RELATED_TASK]);
        }
        let question = Question { key: format!("question-{}", task.stages.len()), request, response };
        let report = task.stages.last().map(|stage| stage.report.clone()).unwrap_or_default();
        task.add_stage(report, vec![question], aside.message);
    } else {
        aside.stream = Stream::Reply;
        turn.asides.push(aside);
    }
}

fn task_named_in(message: &Value) -> Option<&str> {
    let params = &message["params"];
    let is_report = message["method"].as_str().is_some_and(method::reports_task);
    if is_report { params["taskId"].as_str() } else { task::related_id(params) }
}
