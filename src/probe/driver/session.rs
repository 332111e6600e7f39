//! What a case holds: a client in one revision, and what has been learned of the server.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{OnceCell, RwLock};

use super::connection::Connection;
use super::tools::KnownTools;
use super::{Reply, Run, client_capabilities};
use crate::mcp::{List, Revision, Tool, Unmatched, era, headers, method, task};
use crate::probe::error::RunError;
use crate::rules::probes::{self, is_invented_version};
use crate::sys::lock;
use crate::transcript::TransportKind;

/// Clones share the client.
#[derive(Clone)]
pub struct Session {
    pub revision: Revision,
    pub run: Arc<Run>,
    /// The label in the transcript of what it sends.
    pub label: Cow<'static, str>,
    /// Its calls ask for a task or, in the stateless era, its requests declare the extension.
    pub(super) takes_tasks: bool,
    pub(super) client: Arc<Client>,
    pub(super) known: Arc<Known>,
}

/// One client of the server.
pub struct Client {
    pub capabilities: Value,
    /// Held for writing by whatever must be the only thing under way.
    pub turn: RwLock<()>,
    /// It is replaced when it breaks.
    pub connection: tokio::sync::Mutex<Arc<Connection>>,
}

/// What the clients of one revision share.
#[derive(Default)]
pub struct Known {
    pub tools: Mutex<KnownTools>,
    pub second_client: OnceCell<Option<Arc<Client>>>,
    capabilities: OnceLock<Value>,
    plain_method: OnceLock<&'static str>,
}

impl Session {
    /// A connection on which nothing has been said, for a client that declares all that the revision has.
    pub async fn connect(run: &Arc<Run>, revision: Revision) -> Result<Self, RunError> {
        Self::connect_declaring(run, revision, client_capabilities(revision)).await
    }

    pub async fn connect_declaring(run: &Arc<Run>, revision: Revision, capabilities: Value) -> Result<Self, RunError> {
        let client = Client::new(run.connect(revision).await?, capabilities);
        Ok(Self {
            revision,
            run: run.clone(),
            label: run.processes.opening_label().into(),
            takes_tasks: false,
            client,
            known: Arc::default(),
        })
    }

    /// The same connection, for a try at another era.
    pub async fn in_revision(&self, revision: Revision) -> Self {
        let connection = self.connection().await;
        connection.link.set_revision(revision);
        let client = Client::new(connection, client_capabilities(revision));
        Self { revision, client, known: Arc::default(), ..self.clone() }
    }

    /// The same connection, for other capabilities. Only the stateless era allows that.
    pub async fn declaring(&self, capabilities: Value) -> Option<Self> {
        Some(Self { client: Client::new(self.live_connection().await?, capabilities), ..self.clone() })
    }

    /// Takes on what the result to `initialize` or `server/discover` says. `None` for a revision
    /// that we do not know. One that cannot exist is taken for the one that was asked for.
    pub async fn adopt(&self, opened: &Reply) -> Option<Self> {
        let result = opened.result().unwrap_or(&Value::Null);
        let named = result["protocolVersion"].as_str().filter(|named| !is_invented_version(named));
        let is_named = self.has_handshake() && named.is_some();
        let revision = if is_named { era::handshake_revision(result) } else { Some(self.revision) };
        let link = &self.connection().await.link;
        link.set_revision(revision.unwrap_or(self.revision));
        link.set_session_id(opened.headers.get(headers::SESSION_ID));
        self.known.capabilities.get_or_init(|| result["capabilities"].clone());
        self.run.has_task_extension.fetch_or(task::declares_extension(self.capabilities()), Relaxed);
        Some(Self { revision: revision?, ..self.clone() })
    }

    /// The same client, with another label on what it sends.
    pub fn labelled(&self, label: impl Into<Cow<'static, str>>) -> Self {
        let label = label.into();
        (self.run.progress)(&format!("{}: {label}", self.revision));
        Self { label, ..self.clone() }
    }

    /// The same client, ready to be answered with a task.
    pub fn taking_tasks(&self) -> Self {
        Self { takes_tasks: true, ..self.clone() }
    }

    /// The connection as it is, even if it has broken down.
    pub async fn connection(&self) -> Arc<Connection> {
        self.client.connection.lock().await.clone()
    }

    pub fn is_stateless(&self) -> bool {
        self.revision.is_stateless()
    }

    pub fn has_handshake(&self) -> bool {
        self.revision.has_handshake()
    }

    pub fn is_stdio(&self) -> bool {
        self.run.transport() == TransportKind::Stdio
    }

    /// Streamable HTTP, and not the old HTTP+SSE transport.
    pub fn is_http(&self) -> bool {
        self.run.transport() == TransportKind::Http
    }

    pub fn timeout(&self) -> Duration {
        self.run.options.timeout
    }

    /// How long a request may take, which is longer on a process that may still be starting.
    pub fn timeout_on(&self, connection: &Connection) -> Duration {
        if self.is_stdio() && !connection.inbox.has_delivered() { self.run.start_timeout() } else { self.timeout() }
    }

    /// What the server declared. Null if it did not.
    pub fn capabilities(&self) -> &Value {
        self.known.capabilities.get().unwrap_or(&Value::Null)
    }

    /// What this client declares.
    pub fn own_capabilities(&self) -> &Value {
        &self.client.capabilities
    }

    pub fn declares(&self, capability: &str) -> bool {
        self.capabilities().get(capability).is_some()
    }

    /// In 2025-11-25, whether the server lets a call ask for a task.
    pub fn can_ask_for_tasks(&self) -> bool {
        task::can_be_asked_for(self.revision, self.capabilities())
    }

    pub fn can_cancel_tasks(&self) -> bool {
        task::can_be_cancelled(self.revision, self.capabilities())
    }

    pub fn announces_changes(&self, list: List) -> bool {
        self.capabilities()[list.capability]["listChanged"] == true
    }

    /// A cheap request that every server of the revision must answer.
    pub fn trivial_method(&self) -> &'static str {
        if self.is_stateless() { method::DISCOVER } else { method::PING }
    }

    /// A request with no params that this server is known to serve, so that a variant of it has one fault only.
    pub fn plain_method(&self) -> &'static str {
        self.known.plain_method.get().copied().unwrap_or(self.trivial_method())
    }

    pub fn set_plain_method(&self, method: &'static str) {
        self.known.plain_method.get_or_init(|| method);
    }

    /// Of the tools that this revision's listings have shown so far, those that may be called. The user is told.
    pub fn tools_to_call(&self) -> Vec<Tool> {
        let (run, known) = (&self.run, lock(&self.known.tools));
        if run.options.no_calls || run.gaps.is_abandoned() {
            return Vec::new();
        }
        let tools: Vec<_> = run.options.selection.admitted(known.listed()).into_iter().cloned().collect();
        (run.before_calls)(&tools);
        tools
    }

    /// The first pattern that matches neither a tool listed so far nor one of these.
    pub fn unmatched_pattern(&self, further: &[Tool]) -> Option<Unmatched> {
        let tools = [lock(&self.known.tools).listed(), further].concat();
        self.run.options.selection.unmatched(&tools).into_iter().next()
    }

    /// Ends the run if there is such a pattern. It may be an exclusion with a slip in it.
    pub fn check_selection(&self, further: &[Tool]) {
        if let Some(first) = self.unmatched_pattern(further) {
            self.run.gaps.abandon(first.to_string());
            self.run.unmatched.get_or_init(|| first);
        }
    }

    pub fn may_write(&self, tool: &str) -> bool {
        lock(&self.known.tools).may_write(tool)
    }

    /// A `tools/call` that fails this test is never sent.
    pub(super) fn may_call(&self, name: &str) -> bool {
        let known = lock(&self.known.tools);
        let is_in_its_place = self.label == probes::TOOL_CALLS || !known.may_write(name);
        !self.run.options.no_calls && !known.is_barred(name) && is_in_its_place
    }
}

impl Client {
    fn new(connection: Arc<Connection>, capabilities: Value) -> Arc<Self> {
        Arc::new(Self { capabilities, turn: RwLock::default(), connection: connection.into() })
    }
}
