//! How far one task has come through what was recorded of it.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::mcp::task::{Status, Task};
use crate::mcp::{Outcome, era};
use crate::replay::entry::Entry;
use crate::replay::miss::Miss;
use crate::transcript::turns::{Question, Stage};

/// Suggested in place of the recorded interval, unless delays are kept.
const SHORT_POLL_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Served {
    pub id: String,
    pub entry: usize,
    /// Of the call.
    pub params: Value,
    /// When the call came, if the recorded delays are kept.
    pub began: Option<Instant>,
    pub cancelled: CancellationToken,
    pub has_given_outcome: bool,
    /// Past the last one, the task is at its end.
    stage: usize,
    answered: HashSet<String>,
    created: Timestamp,
}

impl Served {
    pub fn new(id: String, entry: usize, params: Value, began: Option<Instant>) -> Self {
        let (cancelled, has_given_outcome, stage, answered) = Default::default();
        Self { id, entry, params, began, cancelled, has_given_outcome, stage, answered, created: Timestamp::now() }
    }

    pub fn is_core(&self) -> bool {
        !era::is_stateless_request(&self.params)
    }

    /// A poll moves it on by one recorded report or, where delays are kept, to the one that is due.
    pub fn advance(&mut self, entry: &Entry) -> Status {
        let stages = stages(entry);
        while self.stage < stages.len().max(1) && self.open_questions(entry).next().is_none() {
            let delay = stages.get(self.stage + 1).map_or(entry.delay, |next| entry.since_request(next.at));
            if self.began.is_some_and(|began| began.elapsed() < delay) {
                break;
            }
            self.stage += 1;
            // A report that only says that the task still waits for its answers is passed over.
            let is_idle = |stage: &Stage| stage.questions.is_empty() && stage.report["status"] != "working";
            if self.began.is_none() && !stages.get(self.stage).is_some_and(is_idle) {
                break;
            }
        }
        self.status(entry)
    }

    pub fn status(&self, entry: &Entry) -> Status {
        if self.cancelled.is_cancelled() {
            return Status::Cancelled;
        }
        if !self.has_given_outcome && self.stage < stages(entry).len().max(1) {
            return if self.open_questions(entry).next().is_some() { Status::InputRequired } else { Status::Working };
        }
        match entry.response().as_ref().map(Outcome::of_response) {
            Some(Outcome::Error) => Status::Failed,
            Some(Outcome::ToolError) if self.is_core() => Status::Failed,
            Some(_) => Status::Completed,
            None if entry.task.as_ref().is_some_and(|task| task.was_cancelled()) => Status::Cancelled,
            // The recorded client did not wait for its end.
            None => Status::Working,
        }
    }

    pub fn open_questions<'a>(&self, entry: &'a Entry) -> impl Iterator<Item = &'a Question> {
        let asked = stages(entry).get(self.stage).into_iter().flat_map(|stage| &stage.questions);
        asked.filter(|question| !self.answered.contains(&question.key))
    }

    pub fn take_answers(&mut self, entry: &Entry, answers: &Value) -> Result<(), Box<Miss>> {
        let open: Vec<_> = self.open_questions(entry).collect();
        for question in open {
            if let Some(answer) = answers.get(&question.key) {
                Miss::check_answer(entry, question.response.as_ref(), &json!({"result": answer}))?;
                self.answered.insert(question.key.clone());
            }
        }
        Ok(())
    }

    /// The recorded report, in the words of the client's era. It has no lifetime, since its times may be old.
    pub fn report(&self, entry: &Entry, status: Status) -> Value {
        let end = entry.task.as_ref().and_then(|task| task.end.as_ref()).filter(|_| !self.cancelled.is_cancelled());
        let stage = stages(entry).get(self.stage).or(stages(entry).last()).map(|stage| &*stage.report);
        let recorded = end.filter(|_| status.is_terminal()).or(stage).and_then(Task::new);
        let mut members = recorded.and_then(|task| task.json().as_object()).cloned().unwrap_or_default();
        members.retain(|key, _| !key.starts_with("ttl") && !key.starts_with("pollInterval"));
        if recorded.is_some_and(|task| task.is_terminal() != status.is_terminal()) {
            members.shift_remove("statusMessage");
        }
        for time in ["createdAt", "lastUpdatedAt"] {
            members.entry(time).or_insert_with(|| format!("{:.3}", self.created).into());
        }
        let interval = recorded.and_then(Task::poll_interval).filter(|_| self.began.is_some());
        let (lifetime, pause) = if self.is_core() { ("ttl", "pollInterval") } else { ("ttlMs", "pollIntervalMs") };
        let mut report = Value::from(members);
        report["taskId"] = self.id.as_str().into();
        report["status"] = status.as_str().into();
        report[lifetime] = Value::Null;
        report[pause] = (interval.unwrap_or(SHORT_POLL_INTERVAL).as_millis() as u64).into();
        report
    }
}

fn stages(entry: &Entry) -> &[Stage] {
    entry.task.as_ref().map_or(&[], |task| &task.stages)
}
