//! Answers the server's questions during a call, and watches its task.

use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use crate::client::{Delegate, TaskNews};
use crate::jsonrpc::ErrorObject;
use crate::mcp::task::Status;
use crate::probe::{FormAnswer, stand_in_answer};
use crate::sys::lock;

/// For one call. Further questions are refused.
const MOST_ANSWERS: usize = 100;

pub struct Attendant {
    attended: Mutex<Attended>,
    audience: Arc<dyn Delegate>,
}

/// What a call brought about besides its answer.
#[derive(Clone, Default)]
pub struct Attended {
    /// The method of each question, with its answer.
    pub answers: Vec<(String, Value)>,
    pub was_task: bool,
    /// How many new messages its task showed while it worked.
    working_messages: usize,
}

/// Not `roots`: a server may let the answer replace the folders that it is confined to.
pub fn client_capabilities() -> Value {
    json!({"elicitation": {"form": {}}, "sampling": {}})
}

impl Attendant {
    pub fn new(audience: Arc<dyn Delegate>) -> Self {
        Self { attended: Mutex::default(), audience }
    }

    /// What has happened since the last look.
    pub fn take(&self) -> Attended {
        std::mem::take(&mut lock(&self.attended))
    }
}

impl Attended {
    /// The first message only says that the work has begun.
    pub fn has_progressed(&self) -> bool {
        self.working_messages > 1
    }
}

impl Delegate for Attendant {
    fn capabilities(&self) -> Value {
        client_capabilities()
    }

    fn answer<'a>(&'a self, method: &'a str, params: &'a Value) -> BoxFuture<'a, Result<Value, ErrorObject>> {
        let answers = &mut lock(&self.attended).answers;
        let answer = stand_in_answer(method, params, FormAnswer::Accept).filter(|_| answers.len() < MOST_ANSWERS);
        answers.extend(answer.clone().map(|answer| (method.to_owned(), answer)));
        Box::pin(std::future::ready(answer.ok_or_else(|| ErrorObject::method_not_found(method))))
    }

    fn task_news(&self, tool: &str, news: TaskNews<'_>) {
        self.audience.task_news(tool, news);
        let mut attended = lock(&self.attended);
        match news {
            TaskNews::Created(_) => attended.was_task = true,
            TaskNews::Changed(task) if task.status() == Some(Status::Working) => attended.working_messages += 1,
            _ => {}
        }
    }
}
