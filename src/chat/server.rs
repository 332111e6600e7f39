//! One server of the chat: starting it, starting it again, and listing its tools.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::json;
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

use super::relay::{FormRequest, Notice, NoticeKind, Relay};
use super::supplied::{self, Supplied};
use super::workspace::{GitError, Workspace, ensure_repository};
use crate::client::{self, Client, OnProgress, Options, ProtocolError, TaskUse};
use crate::mcp::{List, Revision, Tool, ToolFilter};
use crate::sys::lang::tell;
use crate::transport::{Recorder, Target};

/// How long a start waits for an answer that the tools work without.
const OPTIONAL_WAIT: Duration = Duration::from_secs(5);

pub struct ServerSpec {
    /// The prefix of its tools' names.
    pub name: String,
    pub log_name: String,
    /// The error says why it cannot even be tried.
    pub target: Result<Target, String>,
    pub role: Role,
    /// The tools that it leaves out are offered to nobody.
    pub tools: ToolFilter,
    pub revision: Option<Revision>,
    pub timeout: Duration,
    pub start_timeout: Duration,
    pub tasks: TaskUse,
    pub task_timeout: Duration,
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
        /// Its own, and those that the chat supplies.
        tools: Arc<[Tool]>,
    },
    Failed(String),
}

pub struct Server {
    pub spec: ServerSpec,
    state: watch::Sender<State>,
    relay: Arc<Relay>,
    recorder: Recorder,
    listings: AtomicU64,
}

#[derive(Debug, thiserror::Error)]
enum StartError {
    #[error("{0}")]
    Explained(String),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Client(#[from] client::Error),
}

impl Server {
    /// Returns at once; the server starts in the background.
    pub fn start(
        spec: ServerSpec,
        recorder: Recorder,
        notices: mpsc::Sender<Notice>,
        forms: mpsc::Sender<FormRequest>,
    ) -> Arc<Self> {
        let is_remote = matches!(spec.target, Ok(Target::Http(_)));
        let relay = Relay::new(spec.name.clone(), is_remote, notices, forms);
        let state = watch::Sender::new(State::Starting);
        let server = Arc::new(Self { spec, state, relay: relay.into(), recorder, listings: 0.into() });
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
            State::Starting => Err(tell!("it is starting again", "se está iniciando de nuevo")),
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

    pub fn may_have_other_tools(&self) -> bool {
        self.relay.is_list_stale.load(Ordering::Relaxed)
    }

    /// How often it has listed its tools.
    pub fn listings(&self) -> u64 {
        self.listings.load(Ordering::Relaxed)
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
            None => {
                self.relay.is_subscribed.store(false, Ordering::Relaxed);
                self.relay.may_subscribe.store(true, Ordering::Relaxed);
                self.connect().await?.into()
            }
        };
        self.relay.is_list_stale.store(false, Ordering::Relaxed);
        self.listen_for_changes(&client).await;
        let mut tools = match client.list_tools().await {
            Ok(tools) => tools,
            // It may offer only prompts or resources.
            Err(client::Error::Rpc(_)) if !client.declares(List::TOOLS) => Vec::new(),
            Err(error) => return Err(error.into()),
        };
        let has_resources = timeout(OPTIONAL_WAIT, supplied::has_resources(&client)).await.unwrap_or(false);
        let is_git = matches!(self.spec.role, Role::Git(_));
        for supplied in Supplied::for_server(is_git, has_resources) {
            if tools.iter().all(|own| own.name() != supplied.name()) {
                tools.push(supplied.tool());
            }
        }
        tools.retain(|tool| !self.spec.tools.leaves_out(tool.name()));
        self.listings.fetch_add(1, Ordering::Relaxed);
        Ok(State::Started { client, tools: tools.into() })
    }

    /// A stateless server tells of a change only on a subscription. If it grants none, it is asked for its tools before
    /// each message instead.
    async fn listen_for_changes(&self, client: &Client) {
        let server = client.server();
        if server.revision.has_handshake() || server.capabilities["tools"]["listChanged"] != true {
            return;
        }
        if self.relay.may_subscribe.swap(false, Ordering::Relaxed) {
            let subscribing = client.subscribe("tools", json!({"notifications": {"toolsListChanged": true}}));
            // The relay hears how it went.
            drop(timeout(OPTIONAL_WAIT, subscribing).await);
        }
        if !self.relay.is_subscribed.load(Ordering::Relaxed) {
            self.relay.is_list_stale.store(true, Ordering::Relaxed);
        }
    }

    async fn connect(&self) -> Result<Client, StartError> {
        let target = self.spec.target.as_ref().map_err(|why| StartError::Explained(why.clone()))?;
        // If `uvx` is missing, report that rather than any trouble with Git.
        if let (Role::Git(workspace), Target::Stdio(process)) = (&self.spec.role, target)
            && which::which(&process.program).is_ok()
        {
            ensure_repository(workspace.root(), process).await?;
        }
        let ServerSpec { revision, timeout, start_timeout, tasks, task_timeout, .. } = self.spec;
        let options = Options {
            revision,
            timeout,
            start_timeout,
            tasks,
            task_timeout,
            polls_eagerly: false,
            listen: true,
            delegate: self.relay.clone(),
        };
        Client::connect(target, &self.recorder, &self.spec.log_name, options).await.map_err(|error| match error {
            client::Error::Protocol(ProtocolError::RevisionNotSpoken(_)) => StartError::Explained(tell!(
                "{error}; leave --revision out to let it choose",
                "{error}; omita --revision para que el servidor elija"
            )),
            other => other.into(),
        })
    }
}
