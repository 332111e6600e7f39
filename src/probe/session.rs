//! What a probe holds: a connection in one revision that is opened afresh when it breaks.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{OnceCell, RwLock};

use super::RunError;
use super::request::Request;
use super::run::Run;
use super::wire::{Reply, Wire};
use crate::mcp::{Revision, Tool, headers, meta, method};
use crate::sys::lock;
use crate::transcript::TransportKind;
use crate::transport::Target;

/// After this many crashes and hangs, more would say nothing new.
const MOST_BREAKDOWNS: usize = 16;

/// Clones share the connection.
#[derive(Clone)]
pub struct Session {
    pub revision: Revision,
    pub(super) run: Arc<Run>,
    pub(super) line: Arc<Line>,
    pub(super) probe: Arc<str>,
    known: Arc<Known>,
}

pub(super) struct Line {
    pub client_capabilities: Value,
    /// Held for writing by whatever must be the only thing under way.
    pub turn: RwLock<()>,
    wire: tokio::sync::Mutex<Arc<Wire>>,
}

/// What the connections of one revision have learned.
#[derive(Default)]
struct Known {
    capabilities: OnceLock<Value>,
    tools: Mutex<Tools>,
    second: OnceCell<Option<Arc<Line>>>,
}

#[derive(Default)]
struct Tools {
    /// The first definition of each tool that says it is safe, in the order of the list.
    safe: Vec<Tool>,
    places: HashMap<String, usize>,
    /// The names of all others, in lower case.
    barred: HashSet<String>,
    quick: Option<String>,
}

impl Session {
    /// The same connection, with what is sent marked as this probe's.
    pub fn probe(&self, name: &str) -> Self {
        (self.run.progress)(&format!("{}: {name}", self.revision));
        Self { probe: name.into(), ..self.clone() }
    }

    /// A request that can still be altered. Null stands for no params.
    pub fn request(&self, method: &str, params: Value) -> Request {
        Request::new(self, Some(self.run.next_id()), method, params)
    }

    pub async fn ask(&self, method: &str, params: Value) -> Reply {
        self.request(method, params).send().await
    }

    pub fn notification(&self, method: &str, params: Value) -> Request {
        Request::new(self, None, method, params)
    }

    /// A cheap request that every server of the revision must answer.
    pub fn trivial(&self) -> Request {
        self.request(self.trivial_method(), Value::Null)
    }

    pub fn trivial_method(&self) -> &'static str {
        if self.revision.is_stateless() { method::DISCOVER } else { method::PING }
    }

    /// What the server declared. Null if it did not.
    pub fn capabilities(&self) -> &Value {
        self.known.capabilities.get().unwrap_or(&Value::Null)
    }

    pub fn transport(&self) -> TransportKind {
        match self.run.target {
            Target::Stdio(_) => TransportKind::Stdio,
            Target::Http(_) if self.run.is_old_sse.load(Relaxed) => TransportKind::Sse,
            Target::Http(_) => TransportKind::Http,
        }
    }

    pub fn timeout(&self) -> Duration {
        self.run.options.timeout
    }

    /// Of the tools that this revision's listings have shown so far, those that may be called.
    pub fn safe_tools(&self) -> Vec<Tool> {
        let mut tools = lock(&self.known.tools).safe.clone();
        tools.retain(|tool| self.may_call(tool.name()));
        tools
    }

    /// A `tools/call` that fails this test is never sent. A server may ignore case in a name,
    /// and of two tools with one name it may run either.
    pub fn may_call(&self, name: &str) -> bool {
        !self.run.options.no_calls && !lock(&self.known.tools).barred.contains(&name.to_lowercase())
    }

    /// A tool that needs no argument, and has been seen to answer quickly and briefly.
    pub fn quick_tool(&self) -> Option<String> {
        lock(&self.known.tools).quick.clone()
    }

    pub(super) fn learn_quick_tool(&self, tool: &Tool) {
        lock(&self.known.tools).quick = Some(tool.name().to_owned());
    }

    /// One more connection, which probes share. It declares no client capabilities, and in the
    /// stateless era nothing is sent to open it. `None` if the server takes no second client.
    pub async fn second(&self) -> Option<Self> {
        let open = async || Some(self.another(json!({})).await?.line);
        Some(Self { line: self.known.second.get_or_init(open).await.clone()?, ..self.clone() })
    }

    /// A connection of the probe's own. Over stdio that costs a process.
    pub async fn another(&self, client_capabilities: Value) -> Option<Self> {
        let fresh = Self::connect(&self.run, self.revision, client_capabilities).await.ok()?;
        let session = Self { line: fresh.line, ..self.clone() };
        session.open(&session.current_wire().await).await.then_some(session)
    }

    /// A connection on which nothing has been said.
    pub(super) async fn connect(run: &Arc<Run>, revision: Revision, capabilities: Value) -> Result<Self, RunError> {
        let wire = Wire::connect(run, revision).await?.into();
        let line = Arc::new(Line { client_capabilities: capabilities, turn: RwLock::default(), wire });
        Ok(Self { revision, run: run.clone(), line, probe: "opening".into(), known: Arc::default() })
    }

    /// The same connection, for a try at another era.
    pub(super) async fn in_revision(&self, revision: Revision, client_capabilities: Value) -> Self {
        let wire = self.current_wire().await;
        wire.settle(revision, None);
        let line = Arc::new(Line { client_capabilities, turn: RwLock::default(), wire: wire.into() });
        Self { revision, line, known: Arc::default(), ..self.clone() }
    }

    pub(super) fn initialize(&self, version: &str) -> Request {
        self.request(method::INITIALIZE, meta::initialize_params(version, &self.line.client_capabilities))
    }

    /// Takes on what the result to `initialize` or `server/discover` says. `None` for a revision
    /// that we do not know.
    pub(super) async fn adopt(&self, opened: &Reply) -> Option<Self> {
        let result = opened.result().unwrap_or(&Value::Null);
        let (revision, session) = match result["protocolVersion"].as_str() {
            _ if self.revision.is_stateless() => (Some(self.revision), None),
            Some(named) => (
                named.parse().ok().filter(|named: &Revision| named.has_handshake()),
                opened.headers.get(headers::SESSION_ID),
            ),
            None => (Some(self.revision), opened.headers.get(headers::SESSION_ID)),
        };
        self.current_wire().await.settle(revision.unwrap_or(self.revision), session.map(str::to_owned));
        self.known.capabilities.get_or_init(|| result["capabilities"].clone());
        Some(Self { revision: revision?, ..self.clone() })
    }

    pub(super) async fn current_wire(&self) -> Arc<Wire> {
        self.line.wire.lock().await.clone()
    }

    /// The connection, or a fresh one if it has broken down.
    pub(super) async fn live_wire(&self) -> Option<Arc<Wire>> {
        let mut wire = self.line.wire.lock().await;
        self.run.heed_limits(&wire);
        if wire.is_dead() && !self.run.is_abandoned() {
            wire.close(self.timeout()).await;
            let last_words = wire.ending().map(|ending| format!("; last, {ending}")).unwrap_or_default();
            if self.run.breakdowns.fetch_add(1, Relaxed) >= MOST_BREAKDOWNS {
                self.run.abandon(format!("the server crashed or hung {MOST_BREAKDOWNS} times{last_words}"));
                return None;
            }
            *wire = Wire::connect(&self.run, self.revision).await.ok()?;
            if !Box::pin(self.open(&wire)).await {
                self.run.abandon(format!("the server broke down and could not be opened again{last_words}"));
            }
        }
        (!self.run.is_abandoned()).then(|| wire.clone())
    }

    pub(super) fn learn_tools(&self, listing: &Value) {
        let tools = &mut *lock(&self.known.tools);
        for tool in listing["tools"].as_array().into_iter().flatten().cloned().filter_map(Tool::new) {
            if !tool.is_safe_to_probe() {
                tools.barred.insert(tool.name().to_lowercase());
            } else if !tools.places.contains_key(tool.name()) {
                tools.places.insert(tool.name().to_owned(), tools.safe.len());
                tools.safe.push(tool);
            }
        }
    }

    pub(super) fn tool(&self, name: &str) -> Option<Tool> {
        let tools = lock(&self.known.tools);
        tools.safe.get(*tools.places.get(name)?).cloned()
    }

    /// The handshake, if the revision has one.
    async fn open(&self, wire: &Arc<Wire>) -> bool {
        if self.revision.is_stateless() {
            return true;
        }
        let session = Self { probe: "opening".into(), ..self.clone() };
        let opened = session.initialize(self.revision.as_str()).send_on(wire).await;
        let named = opened.result().map(|result| result["protocolVersion"].as_str());
        wire.settle(self.revision, opened.headers.get(headers::SESSION_ID).map(str::to_owned));
        let is_open = named.is_some_and(|named| named.is_none_or(|named| named == self.revision.as_str()));
        if is_open {
            session.notification(method::INITIALIZED, Value::Null).send_on(wire).await;
        }
        is_open
    }
}
