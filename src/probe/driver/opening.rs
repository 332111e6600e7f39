//! Opens further connections to a server whose revision is known: for a second client, or after a breakdown.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::connection::Connection;
use super::{Request, Session};
use crate::mcp::{headers, method};
use crate::rules::probes::is_invented_version;

/// After this many crashes, hangs or lost sessions, more would say nothing new.
const MOST_BREAKDOWNS: usize = 16;

impl Session {
    /// One more client, which the cases share. It declares no capabilities, and in the stateless era
    /// nothing is sent to open it. `None` if the server takes no second client.
    pub async fn second(&self) -> Option<Self> {
        let open = async || Some(self.another(json!({})).await?.client);
        Some(Self { client: self.known.second_client.get_or_init(open).await.clone()?, ..self.clone() })
    }

    /// A client of the case's own. Over stdio that costs a process.
    pub async fn another(&self, capabilities: Value) -> Option<Self> {
        let session = self.another_unopened(capabilities).await?;
        session.shake_hands(&session.connection().await).await.then_some(session)
    }

    /// As [`Self::another`], with the handshake left to the case.
    pub async fn another_unopened(&self, capabilities: Value) -> Option<Self> {
        if self.run.gaps.is_abandoned() {
            return None;
        }
        let fresh = Self::connect_declaring(&self.run, self.revision, capabilities).await.ok()?;
        Some(Self { client: fresh.client, ..self.clone() })
    }

    /// Ends this client's session, since a server may allow only a few. A process stays, as that would take time.
    pub async fn end_session(&self) {
        if !self.is_stdio() {
            self.connection().await.close(self.timeout()).await;
        }
    }

    /// For an `initialize` of which only the reply matters. The session that it may open is ended.
    pub async fn send_and_leave(&self, initialize: Request) {
        self.adopt(&initialize.send_once().await).await;
        self.end_session().await;
    }

    /// The connection, or a fresh one if it has broken down. `None` if nothing more is to be sent.
    pub async fn live_connection(&self) -> Option<Arc<Connection>> {
        let (run, mut connection) = (&self.run, self.client.connection.lock().await);
        run.gaps.heed_limits(connection.ending());
        if connection.is_dead() && !run.gaps.is_abandoned() {
            connection.close(self.timeout()).await;
            let last_time = self.what_became_of(&connection);
            if !connection.has_made_way.load(Relaxed) && run.breakdowns.fetch_add(1, Relaxed) >= MOST_BREAKDOWNS {
                run.gaps
                    .abandon(format!("the server had to be opened anew {MOST_BREAKDOWNS} times; last, {last_time}"));
                return None;
            }
            *connection = run.connect(self.revision).await.ok()?;
            if !Box::pin(self.shake_hands(&connection)).await {
                run.gaps.abandon(format!("the server could not be opened again after {last_time}"));
            }
        }
        (!run.gaps.is_abandoned()).then(|| connection.clone())
    }

    fn what_became_of(&self, dead: &Connection) -> String {
        match dead.ending() {
            _ if dead.has_made_way.load(Relaxed) => "its process was closed for another to start".into(),
            Some(ending) if ending.exit.killed => "it stopped answering".into(),
            Some(ending) => ending.to_string(),
            None if self.is_http() => "it ended the session".into(),
            None => "it ended the event stream".into(),
        }
    }

    /// Says whether the connection is open in this session's revision.
    async fn shake_hands(&self, connection: &Arc<Connection>) -> bool {
        if self.is_stateless() {
            return true;
        }
        let (session, version) =
            (Self { label: self.run.processes.opening_label().into(), ..self.clone() }, self.revision.as_str());
        let opened = session.initialize(version).send_first(connection).await;
        connection.link.set_session_id(opened.headers.get(headers::SESSION_ID));
        let is_agreed = |result: &Value| {
            result["protocolVersion"].as_str().is_none_or(|named| named == version || is_invented_version(named))
        };
        let is_open = opened.result().is_some_and(is_agreed) || self.run.lacks_handshake.load(Relaxed);
        if is_open {
            session.notification(method::INITIALIZED, Value::Null).send_first(connection).await;
        }
        is_open
    }
}
