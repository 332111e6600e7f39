//! Gathers what was said about each task, and finds its outcome.

use std::collections::HashMap;

use serde_json::Value;

use super::index::{Index, Msg, ReportData, Task, TaskData};
use super::json::elements;
use super::report::{Report, is_result_of};
use crate::mcp::task::{self, Status};
use crate::mcp::{Party, meta, method};
use crate::transcript::{REDACTED, TransportKind};

/// Who runs a task, where its id holds, and that id.
type Key<'a> = (Party, Place, &'a str);

#[derive(PartialEq, Eq, Hash)]
enum Place {
    Conversation(usize),
    Server(usize),
}

impl Index<'_> {
    pub(super) fn find_tasks(&mut self) {
        for number in 0..self.messages.len() {
            self.messages[number].creates_task = created_in(self.message(number)).is_some();
        }
        self.tasks = gather(self);
        for number in 0..self.tasks.len() {
            let task = &mut self.tasks[number];
            task.reports.sort_by_key(|report| report.at);
            for message in task.creation.iter().chain(&task.messages) {
                self.messages[*message].task = Some(number);
            }
            self.sum_up(number);
        }
    }

    /// Works out once what would otherwise take a search of the task's messages for each of them.
    fn sum_up(&mut self, number: usize) {
        let task = self.task(number);
        let cancelled_at =
            task.requests(method::TASKS_CANCEL).find(|cancel| cancel.error().is_none()).map(|cancel| cancel.at);
        let shortest_life = task.reports().filter_map(|report| report.task.lifetime()).min();
        let end = task.reports().position(Report::is_terminal);
        let first_question = task.reports().find(|report| report.questions().next().is_some()).map(|report| report.at);
        let last_seen_running = task.polls().filter(|poll| poll.is_running()).map(|poll| poll.message.at).max();
        let data = &mut self.tasks[number];
        (data.cancelled_at, data.shortest_life, data.end) = (cancelled_at, shortest_life, end);
        (data.first_question_at, data.last_seen_running) = (first_question, last_seen_running);
        self.tasks[number].outcome = outcome_of(self.task(number)).map(|message| message.number);
    }
}

fn gather<'a>(index: &'a Index<'a>) -> Vec<TaskData> {
    let (mut tasks, mut latest) = (Vec::<TaskData>::new(), HashMap::<Key<'a>, usize>::new());
    for message in (0..index.messages.len()).map(|number| index.message(number)) {
        let answered_at = message.response().map(|response| response.at);
        let report = |entry| ReportData { message: message.number, at: answered_at.unwrap_or(message.at), entry };
        if message.is_request() && message.method == method::TASKS_LIST {
            let listed = elements(message.result().map_or(&Value::Null, |page| &page["tasks"]));
            for (entry, listed) in listed.iter().enumerate() {
                if let Some(number) = key(message, listed).and_then(|key| latest.get(&key)) {
                    tasks[*number].reports.push(report(Some(entry)));
                }
            }
        }
        let Some(key) = naming_part(message).and_then(|part| key(message, part)) else { continue };
        let known = latest.get(&key).copied();
        let number = known.filter(|_| !message.creates_task).unwrap_or_else(|| {
            let creation = message.creates_task.then_some(message.number);
            let namesake = known.filter(|known| tasks[*known].creation.is_some());
            tasks.push(TaskData::new(key.2, key.0, message.number, creation, namesake));
            if let Some(namesake) = namesake {
                for number in [namesake, tasks.len() - 1] {
                    tasks[number].is_ambiguous = true;
                }
            }
            tasks.len() - 1
        });
        if !message.creates_task {
            tasks[number].messages.push(message.number);
        }
        if index.report(&report(None)).is_some_and(|report| report.task.id() == key.2) {
            tasks[number].reports.push(report(None));
        }
        latest.insert(key, number);
    }
    tasks
}

impl<'a> Index<'a> {
    pub(super) fn report(&'a self, data: &ReportData) -> Option<Report<'a>> {
        let message = self.message(data.message);
        let json = match (message.method, data.entry) {
            (_, Some(entry)) => &message.result()?["tasks"][entry],
            _ if message.creates_task => created_in(message)?,
            (method::TASKS_GET, _) => message.result()?,
            (method::TASKS_CANCEL, _) if !message.is_stateless() => message.result()?,
            _ if method::reports_task(message.method) => message.params(),
            _ => return None,
        };
        Some(Report { message, at: data.at, task: task::Task::new(json)? })
    }
}

/// The part of a request, its result or a notification whose `taskId` says which task it is about.
fn naming_part(message: Msg<'_>) -> Option<&Value> {
    if message.creates_task {
        return created_in(message);
    }
    let is_about_one = (message.is_request() && method::is_about_task(message.method))
        || (message.is_notification() && method::reports_task(message.method));
    is_about_one.then(|| message.params())
}

fn key<'a>(message: Msg<'a>, part: &'a Value) -> Option<Key<'a>> {
    let id = part["taskId"].as_str().filter(|id| !id.contains(REDACTED))?;
    let receiver = if message.is_request() { message.from.other() } else { message.from };
    let conversation = message.conversation();
    let place = if message.is_stateless() && conversation.transport != Some(TransportKind::Stdio) {
        Place::Server(conversation.server_number)
    } else {
        Place::Conversation(conversation.number)
    };
    Some((receiver, place, id))
}

/// What was meant as a new task in a request's result, even if it has the other revision's form or lacks its type.
fn created_in(request: Msg<'_>) -> Option<&Value> {
    let result = request.result().filter(|_| request.is_request() && !request.method.starts_with("tasks/"))?;
    let with_id = [result, &result["task"]].into_iter().find(|part| part["taskId"].is_string());
    let is_call = request.method == method::TOOLS_CALL;
    let stands_for_outcome = is_call && elements(&result["content"]).is_empty() && !request.needs_input();
    if !request.is_stateless() && request.params().get("task").is_some() {
        with_id.or(result.get("task"))
    } else if !request.is_stateless() {
        with_id.filter(|_| stands_for_outcome && request.declares_task_extension())
    } else if result["resultType"] == task::RESULT_TYPE {
        with_id.or((is_call && result.get("content").is_none()).then_some(result))
    } else {
        with_id.filter(|_| stands_for_outcome)
    }
}

/// The first message that brought a well-formed outcome. The rules of tasks judge any other.
fn outcome_of(task: Task<'_>) -> Option<Msg<'_>> {
    let creation = task.creation().filter(|_| !task.is_ambiguous)?;
    let is_result = |result: &Value| is_result_of(creation.method, result);
    let status = task.end().and_then(Report::status);
    let is_own_failure = status != Some(Status::Completed) && task.cancelled_at.is_none();
    if creation.is_stateless() {
        let has_outcome = |report: &Report<'_>| match report.status() {
            Some(Status::Completed) => is_result(&report.json()["result"]) && report.json()["error"].is_null(),
            Some(Status::Failed) => is_own_failure && report.json()["error"].is_object(),
            _ => false,
        };
        return task.reports().find(has_outcome).map(|report| report.message);
    }
    let has_outcome = |fetch: &Msg<'_>| match fetch.result() {
        Some(result) => is_result(result) && (status != Some(Status::Failed) || result["isError"] == true),
        None => is_own_failure && fetch.error().is_some() && task.is_held_at(fetch.at),
    };
    let fetches = task.requests(method::TASKS_RESULT).filter(|_| status != Some(Status::Cancelled));
    fetches.filter(|fetch| !task.runs_on_after(*fetch)).find(has_outcome)
}

impl Msg<'_> {
    /// Whether the client declared the extension in this request, or in its session.
    pub fn declares_task_extension(self) -> bool {
        task::declares_extension(self.meta(meta::CLIENT_CAPABILITIES))
            || self.client_capabilities().is_some_and(task::declares_extension)
    }
}

impl TaskData {
    fn new(id: &str, receiver: Party, first: usize, creation: Option<usize>, namesake: Option<usize>) -> Self {
        Self {
            id: id.to_owned(),
            receiver,
            is_ambiguous: false,
            cancelled_at: None,
            first,
            creation,
            namesake,
            messages: Vec::new(),
            reports: Vec::new(),
            end: None,
            outcome: None,
            shortest_life: None,
            first_question_at: None,
            last_seen_running: None,
        }
    }
}
