//! Passes a server's notifications and questions on to the chat.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::form::Form;
use crate::client::{Delegate, TaskNews};
use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::{meta, method};
use crate::sys::lang::tell;
use crate::sys::text::text_of;

pub struct Notice {
    pub server: String,
    pub kind: NoticeKind,
}

pub enum NoticeKind {
    Ready,
    Failed(String),
    Restarting,
    /// Why a remote server is slow.
    Waiting(String),
    Progress(String),
    /// The status of a tool's task.
    Task(String),
    Warning(String),
    ToolsChanged,
}

/// A server's request for input. `answer` takes the result of `elicitation/create`.
pub struct FormRequest {
    pub server: String,
    pub form: Form,
    pub answer: oneshot::Sender<Value>,
}

pub struct Relay {
    server: String,
    is_remote: bool,
    notices: mpsc::Sender<Notice>,
    forms: mpsc::Sender<FormRequest>,
    /// The server has said that its tools have changed, or we could have missed it saying so.
    pub is_list_stale: AtomicBool,
    pub is_subscribed: AtomicBool,
    /// It is a new connection, or its subscription has ended. A server that has granted none is not asked again.
    pub may_subscribe: AtomicBool,
}

impl Relay {
    pub fn new(
        server: String,
        is_remote: bool,
        notices: mpsc::Sender<Notice>,
        forms: mpsc::Sender<FormRequest>,
    ) -> Self {
        let (is_list_stale, is_subscribed, may_subscribe) = Default::default();
        Self { server, is_remote, notices, forms, is_list_stale, is_subscribed, may_subscribe }
    }

    /// A server that floods us loses its notices rather than filling memory.
    pub fn send(&self, kind: NoticeKind) {
        drop(self.notices.try_send(Notice { server: self.server.clone(), kind }));
    }
}

impl Delegate for Relay {
    /// Not `roots`: the Filesystem server would let the answer replace the folder it is confined to.
    fn capabilities(&self) -> Value {
        json!({"elicitation": {"form": {}}})
    }

    fn answer<'a>(&'a self, _method: &'a str, params: &'a Value) -> BoxFuture<'a, Result<Value, ErrorObject>> {
        Box::pin(async move {
            let form = Form::new(params).ok_or_else(|| ErrorObject::new(Code::INVALID_PARAMS, "That is not a form"))?;
            let (answer, answered) = oneshot::channel();
            drop(self.forms.send(FormRequest { server: self.server.clone(), form, answer }).await);
            Ok(answered.await.unwrap_or_else(|_| json!({"action": "cancel"})))
        })
    }

    fn notified(&self, method: &str, params: &Value) {
        let mut serious_levels = meta::LOG_LEVELS.into_iter().skip_while(|level| *level != "warning");
        match method {
            method::TOOLS_CHANGED if !self.is_list_stale.swap(true, Ordering::Relaxed) => {
                self.send(NoticeKind::ToolsChanged);
            }
            method::LISTEN_ACKNOWLEDGED => {
                self.is_subscribed.store(params["notifications"]["toolsListChanged"] == true, Ordering::Relaxed);
            }
            method::LOG_MESSAGE if serious_levels.any(|level| params["level"] == level) => {
                self.send(NoticeKind::Warning(text_of(&params["data"]).into()));
            }
            _ => {}
        }
    }

    fn task_news(&self, tool: &str, news: TaskNews<'_>) {
        let server = &self.server;
        self.send(match news {
            TaskNews::LeftRunning(_) => {
                NoticeKind::Warning(tell!("the task of {tool} {news}", "la tarea de {tool} {news}"))
            }
            _ => NoticeKind::Task(tell!("{server}.{tool}: task {news}", "{server}.{tool}: tarea {news}")),
        });
    }

    fn stream_ended(&self, _cause: &str) {
        self.is_list_stale.store(true, Ordering::Relaxed);
        if self.is_subscribed.swap(false, Ordering::Relaxed) {
            self.may_subscribe.store(true, Ordering::Relaxed);
        }
    }

    /// It is usual for a local server to take seconds to start, so only a remote one is reported.
    fn waiting(&self, reason: &str) {
        if self.is_remote {
            self.send(NoticeKind::Waiting(reason.to_owned()));
        }
    }
}
