//! What a transcript shows of one task.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::jsonrpc::Payload;
use crate::mcp::task::{Status, Task};
use crate::transcript::Located;

#[derive(Clone, Debug, Default)]
pub struct Followed {
    pub id: String,
    /// What the server said of it before its end, in order. The first is from its creation.
    pub stages: Vec<Stage>,
    /// The report of its end, without the outcome.
    pub end: Option<Value>,
    /// The response that a plain call would have had.
    pub outcome: Option<Payload>,
    /// The stage of each question, and its place there.
    keys: HashMap<String, (usize, usize)>,
    /// The client cancelled it, so what followed says nothing about the tool.
    pub(super) is_given_up: bool,
}

#[derive(Clone, Debug)]
pub struct Stage {
    /// The task, without its questions.
    pub report: Arc<Value>,
    /// Those that first showed here.
    pub questions: Vec<Question>,
    pub at: jiff::Timestamp,
    pub(super) index: usize,
}

#[derive(Clone, Debug)]
pub struct Question {
    pub key: String,
    /// Its `method` and `params`.
    pub request: Value,
    /// With a `result` or an `error`.
    pub response: Option<Value>,
}

impl Followed {
    pub(super) fn new(created: Task<'_>, seen: Located<'_>) -> Self {
        let mut task = Self { id: created.id().to_owned(), ..Self::default() };
        task.add_stage(bare(created).into(), Vec::new(), seen);
        task
    }

    pub fn questions(&self) -> impl Iterator<Item = (&Stage, &Question)> {
        self.stages.iter().flat_map(|stage| stage.questions.iter().map(move |question| (stage, question)))
    }

    pub fn was_cancelled(&self) -> bool {
        self.end.as_ref().and_then(Task::new).and_then(Task::status) == Some(Status::Cancelled)
    }

    pub(super) fn add_stage(&mut self, report: Arc<Value>, questions: Vec<Question>, seen: Located<'_>) {
        self.stages.push(Stage { report, questions, at: seen.record.at, index: seen.index });
    }

    pub(super) fn note_status(&mut self, report: Task<'_>, seen: Located<'_>) {
        let mut questions = Vec::new();
        for (key, request) in report.questions().into_iter().flatten() {
            if !self.keys.contains_key(key) {
                self.keys.insert(key.clone(), (self.stages.len(), questions.len()));
                questions.push(Question { key: key.clone(), request: request.clone(), response: None });
            }
        }
        let is_same =
            |stage: &Stage| ["status", "statusMessage"].iter().all(|key| stage.report[key] == report.json()[key]);
        // The first poll is kept even if it has no news, so that the task is seen to run.
        if !questions.is_empty() || self.stages.len() == 1 || !self.stages.last().is_some_and(is_same) {
            self.add_stage(bare(report).into(), questions, seen);
        }
    }

    pub(super) fn note_answers(&mut self, responses: &Value) {
        for (key, result) in responses.as_object().into_iter().flatten() {
            if let Some(&(stage, place)) = self.keys.get(key) {
                self.stages[stage].questions[place].response.get_or_insert_with(|| json!({"result": result}));
            }
        }
    }
}

/// Without what a report carries besides the task.
pub(super) fn bare(report: Task<'_>) -> Value {
    let members = report.json().as_object().into_iter().flatten();
    let is_carried = |key: &str| matches!(key, "result" | "error" | "inputRequests" | "resultType" | "_meta");
    members.filter(|(key, _)| !is_carried(key)).map(|(key, member)| (key.clone(), member.clone())).collect()
}
