//! Opens further connections to a server whose revision is known: for a second client, or after a breakdown.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::Session;
use super::connection::Connection;
use crate::mcp::{headers, method};

/// After this many crashes and hangs, more would say nothing new.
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
        let fresh = Self::connect_declaring(&self.run, self.revision, capabilities).await.ok()?;
        let session = Self { client: fresh.client, ..self.clone() };
        session.shake_hands(&session.connection().await).await.then_some(session)
    }

    /// The connection, or a fresh one if it has broken down. `None` if nothing more is to be sent.
    pub async fn live_connection(&self) -> Option<Arc<Connection>> {
        let (run, mut connection) = (&self.run, self.client.connection.lock().await);
        run.gaps.heed_limits(connection.ending());
        if connection.is_dead() && !run.gaps.is_abandoned() {
            connection.close(self.timeout()).await;
            let last_words = connection.ending().map(|ending| format!("; last, {ending}")).unwrap_or_default();
            if run.breakdowns.fetch_add(1, Relaxed) >= MOST_BREAKDOWNS {
                run.gaps.abandon(format!("the server crashed or hung {MOST_BREAKDOWNS} times{last_words}"));
                return None;
            }
            *connection = run.connect(self.revision).await.ok()?;
            if !Box::pin(self.shake_hands(&connection)).await {
                run.gaps.abandon(format!("the server broke down and could not be opened again{last_words}"));
            }
        }
        (!run.gaps.is_abandoned()).then(|| connection.clone())
    }

    /// Says whether the connection is open in this session's revision.
    async fn shake_hands(&self, connection: &Arc<Connection>) -> bool {
        if self.is_stateless() {
            return true;
        }
        let (session, version) = (Self { label: Self::OPENING, ..self.clone() }, self.revision.as_str());
        let opened = session.initialize(version).send_first(connection).await;
        connection.link.set_session_id(opened.headers.get(headers::SESSION_ID));
        let is_agreed = |result: &Value| result["protocolVersion"].as_str().is_none_or(|named| named == version);
        let is_open = opened.result().is_some_and(is_agreed);
        if is_open {
            session.notification(method::INITIALIZED, Value::Null).send_first(connection).await;
        }
        is_open
    }
}
