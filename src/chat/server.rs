//! One server of the chat: starting it, starting it again, and hearing from it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};

use super::form::Form;
use super::workspace::Workspace;
use crate::client::{self, Client, Delegate, OnProgress, Options};
use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::{Tool, method};
use crate::transport::{Recorder, Target};

pub struct ServerSpec {
    /// What its tools' names begin with.
    pub name: String,
    pub log_name: String,
    /// The error says why it cannot even be tried.
    pub target: Result<Target, String>,
    pub role: Role,
}

/// Decides which guards stand before a server.
pub enum Role {
    Filesystem(Workspace),
    Git(Workspace),
    Other,
}

#[derive(Clone)]
pub enum State {
    Starting,
    /// It did start. The client knows whether it has ended since.
    Started {
        client: Arc<Client>,
        tools: Arc<[Tool]>,
    },
    Failed(String),
}

pub struct Notice {
    pub server: String,
    pub news: News,
}

pub enum News {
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
    voice: Arc<Voice>,
    recorder: Recorder,
    timeout: Duration,
}

/// Passes on what the server says unasked.
struct Voice {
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
        timeout: Duration,
        notices: mpsc::Sender<Notice>,
        questions: mpsc::Sender<Question>,
    ) -> Arc<Self> {
        let is_remote = matches!(spec.target, Ok(Target::Http(_)));
        let voice = Voice { server: spec.name.clone(), is_remote, notices, questions, tools_changed: false.into() };
        let state = watch::Sender::new(State::Starting);
        let server = Arc::new(Self { spec, state, voice: voice.into(), recorder, timeout });
        server.open_in_background(None);
        server
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// Waits until it has started or failed.
    pub async fn settled(&self) -> State {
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
                self.voice.tell(News::Restarting);
                self.open_in_background(None);
            }
        }
        match self.settled().await {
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
        self.voice.tools_changed.load(Ordering::Relaxed)
    }

    pub fn on_progress(&self, tool: String) -> OnProgress {
        let voice = self.voice.clone();
        Arc::new(move |params| {
            let share = params["progress"].as_f64().zip(params["total"].as_f64().filter(|total| *total > 0.0));
            let share = share.map(|(done, total)| format!(" {:.0}%", done / total * 100.0)).unwrap_or_default();
            let message = params["message"].as_str().unwrap_or_default();
            voice.tell(News::Progress(format!("{tool}{share} {message}")));
        })
    }

    /// A task does it, so that Ctrl-C on the turn that waits for the server does not undo its start.
    fn open_in_background(self: &Arc<Self>, live: Option<Arc<Client>>) {
        self.state.send_replace(State::Starting);
        let server = self.clone();
        tokio::spawn(async move {
            let (state, news) = match server.open(live).await {
                Ok(state) => (state, News::Ready),
                Err(why) => (State::Failed(why.clone()), News::Failed(why)),
            };
            // Whoever wakes for the state finds the news there already, and the reverse.
            server.state.send_modify(|current| {
                *current = state;
                server.voice.tell(news);
            });
        });
    }

    async fn open(&self, live: Option<Arc<Client>>) -> Result<State, String> {
        let client = match live {
            Some(client) => client,
            None => self.connect().await?.into(),
        };
        self.voice.tools_changed.store(false, Ordering::Relaxed);
        let tools = match client.list_tools().await {
            Ok(tools) => tools,
            // It may offer only prompts or resources.
            Err(client::Error::Rpc(_)) if client.server().capabilities.get("tools").is_none() => Vec::new(),
            Err(error) => return Err(self.explain(&error)),
        };
        Ok(State::Started { client, tools: tools.into() })
    }

    async fn connect(&self) -> Result<Client, String> {
        let target = self.spec.target.as_ref()?;
        // Without `uvx` that is the first thing to install, and starting it says so.
        if let (Role::Git(workspace), Target::Stdio(process)) = (&self.spec.role, target)
            && which::which(&process.program).is_ok()
        {
            workspace.ensure_repository(process).await?;
        }
        let options =
            Options { timeout: self.timeout, listen: true, delegate: self.voice.clone(), ..Options::default() };
        Client::connect(target, &self.recorder, &self.spec.log_name, options)
            .await
            .map_err(|error| self.explain(&error))
    }

    /// An error can quote the server's stderr, and so its credentials.
    pub fn explain(&self, error: &client::Error) -> String {
        self.recorder.redact(&error.to_string())
    }
}

impl Voice {
    /// A server that floods us loses its news rather than filling memory.
    fn tell(&self, news: News) {
        drop(self.notices.try_send(Notice { server: self.server.clone(), news }));
    }
}

impl Delegate for Voice {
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
        let is_serious =
            matches!(params["level"].as_str(), Some("warning" | "error" | "critical" | "alert" | "emergency"));
        match method {
            method::TOOLS_CHANGED if !self.tools_changed.swap(true, Ordering::Relaxed) => {
                self.tell(News::ToolsChanged);
            }
            method::LOG_MESSAGE if is_serious => {
                let data = &params["data"];
                self.tell(News::Warning(data.as_str().map_or_else(|| data.to_string(), str::to_owned)));
            }
            _ => {}
        }
    }

    /// A local server takes seconds to start as a rule, which is no news.
    fn waiting(&self, reason: &str) {
        if self.is_remote {
            self.tell(News::Waiting(reason.to_owned()));
        }
    }
}
