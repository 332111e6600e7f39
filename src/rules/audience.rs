//! Whom a rule binds: one party, in a span of revisions, over one transport or all.

use crate::mcp::{Party, Revision};
use crate::transcript::TransportKind;

pub const SERVER: Audience = Audience::every(Party::Server);
pub const HANDSHAKE_SERVER: Audience = SERVER.until(Revision::NEWEST_HANDSHAKE);
pub const STATELESS_SERVER: Audience = SERVER.since(Revision::V2026_07_28);
pub const HTTP_SERVER: Audience = SERVER.since(Revision::V2025_03_26).over(TransportKind::Http);
pub const HANDSHAKE_HTTP_SERVER: Audience = HTTP_SERVER.until(Revision::NEWEST_HANDSHAKE);
pub const STATELESS_HTTP_SERVER: Audience = STATELESS_SERVER.over(TransportKind::Http);
pub const CORE_TASKS_SERVER: Audience = SERVER.only(Revision::V2025_11_25);

pub const CLIENT: Audience = Audience::every(Party::Client);
pub const HANDSHAKE_CLIENT: Audience = CLIENT.until(Revision::NEWEST_HANDSHAKE);
pub const STATELESS_CLIENT: Audience = CLIENT.since(Revision::V2026_07_28);
pub const HTTP_CLIENT: Audience = CLIENT.since(Revision::V2025_03_26).over(TransportKind::Http);
pub const HANDSHAKE_HTTP_CLIENT: Audience = HTTP_CLIENT.until(Revision::NEWEST_HANDSHAKE);
pub const STATELESS_HTTP_CLIENT: Audience = STATELESS_CLIENT.over(TransportKind::Http);
pub const CORE_TASKS_CLIENT: Audience = CLIENT.only(Revision::V2025_11_25);

#[derive(Clone, Copy)]
pub struct Audience {
    pub party: Party,
    pub since: Revision,
    pub until: Option<Revision>,
    pub transport: Option<TransportKind>,
}

impl Audience {
    pub const fn since(self, since: Revision) -> Self {
        Self { since, ..self }
    }

    pub const fn until(self, until: Revision) -> Self {
        Self { until: Some(until), ..self }
    }

    pub const fn only(self, revision: Revision) -> Self {
        self.since(revision).until(revision)
    }

    pub const fn over(self, transport: TransportKind) -> Self {
        Self { transport: Some(transport), ..self }
    }

    const fn every(party: Party) -> Self {
        Self { party, since: Revision::V2024_11_05, until: None, transport: None }
    }
}
