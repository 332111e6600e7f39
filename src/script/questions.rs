//! Answers the server's questions from the script, and notes what else it says during a step.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::mailbox::Mailbox;
use crate::client::{Delegate, TaskNews, TaskUse};
use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::List;
use crate::sys::lock;
use crate::sys::text::excerpt;
use crate::transcript::mask::view;

/// How many notifications or questions one step keeps.
const MOST_HEARD: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Elicitation,
    Sampling,
    Roots,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub topic: Topic,
    /// A result, or `{"error": …}` to refuse.
    pub result: Value,
}

/// Answers for the client.
#[derive(Clone, Default)]
pub struct ScriptedAnswers {
    pub capabilities: Value,
    /// For questions that no step answers. These are never used up.
    pub standing: Vec<Answer>,
    pub heard: Arc<Mutex<Heard>>,
    pub mailbox: Arc<Mutex<Mailbox>>,
    /// What the script's methods of these names say.
    pub listens: bool,
    pub watches: bool,
    pub has_own_filter: bool,
    pub task_use: TaskUse,
    /// The command, which shows what tasks are doing.
    pub audience: Option<Arc<dyn Delegate>>,
    /// The transcript shows the tools as they are now, on this connection.
    pub has_listed_tools: Arc<AtomicBool>,
}

/// What the server has said during the current step.
#[derive(Debug, Default)]
pub struct Heard {
    pub unused_answers: Vec<Answer>,
    pub questions: Vec<Value>,
    pub unanswered: Option<Topic>,
    pub notifications: Vec<Value>,
    /// The first output that was no message.
    pub noise: Option<String>,
}

impl Topic {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Elicitation, Self::Sampling, Self::Roots].into_iter().find(|topic| topic.name() == name)
    }

    pub fn of_method(method: &str) -> Option<Self> {
        Self::named(method.split('/').next()?)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Elicitation => "elicitation",
            Self::Sampling => "sampling",
            Self::Roots => "roots",
        }
    }

    pub fn capability(self) -> Value {
        if self == Self::Elicitation { json!({"form": {}, "url": {}}) } else { json!({}) }
    }
}

impl Heard {
    pub fn note(&mut self, method: &str, params: &Value) {
        if self.notifications.len() < MOST_HEARD {
            self.notifications.push(json!({"method": method, "params": params}));
        }
    }
}

impl ScriptedAnswers {
    fn choose(&self, method: &str, params: &Value) -> Option<Value> {
        let topic = Topic::of_method(method)?;
        let mut heard = lock(&self.heard);
        let own = heard.unused_answers.iter().position(|answer| answer.topic == topic);
        if own.is_none() {
            // Standing answers are for questions that come at no fixed moment, so those are not noted.
            match self.standing.iter().find(|answer| answer.topic == topic) {
                Some(standing) => return Some(standing.result.clone()),
                None if topic == Topic::Roots => return Some(json!({"roots": []})),
                None => heard.unanswered = heard.unanswered.or(Some(topic)),
            }
        }
        if heard.questions.len() < MOST_HEARD {
            heard.questions.push(question(method, params));
        }
        Some(heard.unused_answers.remove(own?).result)
    }
}

impl Delegate for ScriptedAnswers {
    fn capabilities(&self) -> Value {
        self.capabilities.clone()
    }

    fn answer<'a>(&'a self, method: &'a str, params: &'a Value) -> BoxFuture<'a, Result<Value, ErrorObject>> {
        Box::pin(std::future::ready(match self.choose(method, params) {
            Some(refusal) if refusal.get("error").is_some() => Err(ErrorObject::lenient(&refusal["error"])),
            Some(result) => Ok(result),
            None => Err(ErrorObject::new(Code::INTERNAL_ERROR, "The script has no answer to this")),
        }))
    }

    fn notified(&self, method: &str, params: &Value) {
        lock(&self.heard).note(method, params);
    }

    fn overheard(&self, method: &str, params: &Value) {
        if method == List::TOOLS.changed {
            self.has_listed_tools.store(false, Ordering::Relaxed);
        }
        if self.listens {
            lock(&self.mailbox).put(method, params);
        }
    }

    fn task_news(&self, tool: &str, news: TaskNews<'_>) {
        if let Some(audience) = &self.audience {
            audience.task_news(tool, news);
        }
    }

    fn must_miss_nothing(&self) -> bool {
        self.listens
    }

    fn stream_ended(&self, cause: &str) {
        lock(&self.mailbox).obstacle = Some(cause.to_owned());
    }

    fn heard_noise(&self, text: &str) {
        lock(&self.heard).noise.get_or_insert_with(|| excerpt(text, 120));
    }
}

/// A question in a form that is the same in both eras.
pub fn question(method: &str, params: &Value) -> Value {
    json!({"method": method, "params": if params.is_null() { json!({}) } else { view::without_caller(params) }})
}
