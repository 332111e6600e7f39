//! One server of the chat: starting it, starting it again, and hearing from it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};

use super::form::Form;
use super::workspace::{GitError, Workspace};
use crate::client::{self, Client, Delegate, OnProgress, Options};
use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::{List, Tool, ToolFilter, meta, method};
use crate::sys::text::text_of;
use crate::transport::{Recorder, Target};

pub struct ServerSpec {
    /// The prefix of its tools' names.
    pub name: String,
    pub log_name: String,
    /// The error says why it cannot even be tried.
    pub target: Result<Target, String>,
    pub role: Role,
    /// The tools that it leaves out are offered to nobody.
    pub tools: ToolFilter,
    pub timeout: Duration,
    pub start_timeout: Duration,
}

/// Decides which guards check the calls to a server.
pub enum Role {
    Filesystem(Workspace),
    Git(Workspace),
    Other,
}

#[derive(Clone)]
pub enum State {
    Starting,
    /// It may have ended since, which the client knows.
    Started {
        client: Arc<Client>,
        tools: Arc<[Tool]>,
    },
    Failed(String),
}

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
    Warning(String),
    ToolsChanged,
}

/// A server's request for input. `answer` takes the result of `elicitation/create`.
pub struct Question {
    pub server: String,
    pub form: Form,
    pub answer: oneshot::Sender<Value>,
}

pub struct Server {
    pub spec: ServerSpec,
    state: watch::Sender<State>,
    relay: Arc<Relay>,
    recorder: Recorder,
}

#[derive(Debug, thiserror::Error)]
enum StartError {
    #[error("{0}")]
    NoTarget(String),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Client(#[from] client::Error),
}

/// Passes the server's notifications and questions on to the chat.
struct Relay {
    server: String,
    is_remote: bool,
    notices: mpsc::Sender<Notice>,
    questions: mpsc::Sender<Question>,
    tools_changed: AtomicBool,
}

impl Server {
    /// Returns at once; the server starts in the background.
    pub fn start(
        spec: ServerSpec,
        recorder: Recorder,
        notices: mpsc::Sender<Notice>,
        questions: mpsc::Sender<Question>,
    ) -> Arc<Self> {
        let is_remote = matches!(spec.target, Ok(Target::Http(_)));
        let relay = Relay { server: spec.name.clone(), is_remote, notices, questions, tools_changed: false.into() };
        let state = watch::Sender::new(State::Starting);
        let server = Arc::new(Self { spec, state, relay: relay.into(), recorder });
        server.open_in_background(None);
        server
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// Waits until it has started or failed.
    pub async fn wait_for_start(&self) -> State {
        drop(self.state.subscribe().wait_for(|state| !matches!(state, State::Starting)).await);
        self.state()
    }

    /// A live connection. A server that has ended gets one new start for each call that needs it,
    /// so one that keeps crashing cannot spin.
    pub async fn client(self: &Arc<Self>) -> Result<Arc<Client>, String> {
        match self.state() {
            State::Started { client, .. } if !client.is_closed() => return Ok(client),
            State::Starting => {}
            _ => {
                self.relay.send(NoticeKind::Restarting);
                self.open_in_background(None);
            }
        }
        match self.wait_for_start().await {
            State::Started { client, .. } => Ok(client),
            State::Failed(why) => Err(why),
            State::Starting => Err("it is starting again".into()),
        }
    }

    /// Tries a failed server again, or lists the tools anew.
    pub fn refresh(self: &Arc<Self>) {
        match self.state() {
            State::Starting => {}
            State::Started { client, .. } => self.open_in_background(Some(client).filter(|client| !client.is_closed())),
            State::Failed(_) => self.open_in_background(None),
        }
    }

    pub fn has_changed_tools(&self) -> bool {
        self.relay.tools_changed.load(Ordering::Relaxed)
    }

    pub fn on_progress(&self, tool: String) -> OnProgress {
        let relay = self.relay.clone();
        Arc::new(move |params| {
            let share = match (params["progress"].as_f64(), params["total"].as_f64()) {
                (Some(done), Some(total)) if total > 0.0 => format!(" {:.0}%", done / total * 100.0),
                _ => String::new(),
            };
            let message = params["message"].as_str().unwrap_or_default();
            relay.send(NoticeKind::Progress(format!("{tool}{share} {message}")));
        })
    }

    /// An error can quote the server's stderr, and so its credentials.
    pub fn explain(&self, error: &impl std::error::Error) -> String {
        self.recorder.redact(&error.to_string())
    }

    /// A task does it, so that Ctrl-C on the turn that waits for the server does not undo its start.
    fn open_in_background(self: &Arc<Self>, live: Option<Arc<Client>>) {
        self.state.send_replace(State::Starting);
        let server = self.clone();
        tokio::spawn(async move {
            let opened = server.open(live).await.map_err(|error| server.explain(&error));
            let (state, kind) = match opened {
                Ok(state) => (state, NoticeKind::Ready),
                Err(why) => (State::Failed(why.clone()), NoticeKind::Failed(why)),
            };
            // Sent under the lock, so that nobody sees the state without the notice, or the notice without the state.
            server.state.send_modify(|current| {
                *current = state;
                server.relay.send(kind);
            });
        });
    }

    async fn open(&self, live: Option<Arc<Client>>) -> Result<State, StartError> {
        let client = match live {
            Some(client) => client,
            None => self.connect().await?.into(),
        };
        self.relay.tools_changed.store(false, Ordering::Relaxed);
        let mut tools = match client.list_tools().await {
            Ok(tools) => tools,
            // It may offer only prompts or resources.
            Err(client::Error::Rpc(_)) if client.server().capabilities.get(List::TOOLS.capability).is_none() => {
                Vec::new()
            }
            Err(error) => return Err(error.into()),
        };
        tools.retain(|tool| !self.spec.tools.leaves_out(tool.name()));
        Ok(State::Started { client, tools: tools.into() })
    }

    async fn connect(&self) -> Result<Client, StartError> {
        let target = self.spec.target.as_ref().map_err(|why| StartError::NoTarget(why.clone()))?;
        // If `uvx` is missing, report that rather than any trouble with Git.
        if let (Role::Git(workspace), Target::Stdio(process)) = (&self.spec.role, target)
            && which::which(&process.program).is_ok()
        {
            workspace.ensure_repository(process).await?;
        }
        let ServerSpec { timeout, start_timeout, .. } = self.spec;
        let options =
            Options { timeout, start_timeout, listen: true, delegate: self.relay.clone(), ..Options::default() };
        Ok(Client::connect(target, &self.recorder, &self.spec.log_name, options).await?)
    }
}

impl Relay {
    /// A server that floods us loses its notices rather than filling memory.
    fn send(&self, kind: NoticeKind) {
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
            drop(self.questions.send(Question { server: self.server.clone(), form, answer }).await);
            Ok(answered.await.unwrap_or_else(|_| json!({"action": "cancel"})))
        })
    }

    fn notified(&self, method: &str, params: &Value) {
        let mut serious_levels = meta::LOG_LEVELS.into_iter().skip_while(|level| *level != "warning");
        match method {
            method::TOOLS_CHANGED if !self.tools_changed.swap(true, Ordering::Relaxed) => {
                self.send(NoticeKind::ToolsChanged);
            }
            method::LOG_MESSAGE if serious_levels.any(|level| params["level"] == level) => {
                self.send(NoticeKind::Warning(text_of(&params["data"]).into()));
            }
            _ => {}
        }
    }

    /// It is usual for a local server to take seconds to start, so only a remote one is reported.
    fn waiting(&self, reason: &str) {
        if self.is_remote {
            self.send(NoticeKind::Waiting(reason.to_owned()));
        }
    }
}
