//! Works out which eras each server speaks, and the revision in force for each message.

use super::index::{Conversation, Ending, InForce, Index, Msg};
use crate::mcp::{List, Party, Revision, era, headers, method};
use crate::transcript::TransportKind;

const STATELESS: Option<Revision> = Some(Revision::NEWEST_STATELESS);

impl Index<'_> {
    pub(super) fn settle_revisions(&mut self, assumed: Revision) {
        self.learn_eras();
        self.learn_offers();
        for number in 0..self.conversations.len() {
            let defaults = Defaults::of(self.conversation(number), assumed);
            let mut latest = defaults.otherwise;
            for message in self.conversations[number].messages.clone() {
                let in_force = defaults.of_message(self.message(message), latest);
                if self.messages[message].from == Party::Client && in_force.server.is_some() {
                    latest = in_force;
                }
                self.messages[message].in_force = in_force;
            }
            for exchange in self.conversations[number].exchanges.clone() {
                let posted = self.exchange(exchange).posted();
                self.exchanges[exchange].in_force = posted.map_or(defaults.otherwise, |posted| posted.in_force);
            }
            self.conversations[number].in_force = defaults.otherwise;
        }
    }

    fn learn_eras(&mut self) {
        let mut tried_handshake = vec![false; self.servers.len()];
        let mut served_stateless = tried_handshake.clone();
        for number in 0..self.messages.len() {
            let call = self.message(number);
            if call.from != Party::Client || !call.is_request() || !call.conversation().is_judged() {
                continue;
            }
            let server = call.server_number();
            if call.method == method::INITIALIZE {
                let accepted = call.result().is_some();
                let named = call.result().and_then(era::handshake_revision);
                let proper = Revision::from_value(&call.params()["protocolVersion"]).is_some();
                let turned_away = matches!(call.status(), Some(401 | 403 | 429 | 502..=504));
                let refused = proper && !accepted && !turned_away && call.ending != Ending::Unknown;
                tried_handshake[server] = true;
                let server = &mut self.servers[server];
                server.speaks_handshake |= accepted;
                server.refused_handshake |= refused;
                server.newest_handshake = server.newest_handshake.max(named);
            } else if call.names_version() {
                let is_stateless = got_stateless_response(call);
                served_stateless[server] |= call.result().is_some() || call.status() == Some(401);
                self.servers[server].speaks_stateless |= is_stateless;
            } else if List::of(call.method).is_some() && call.result().is_some() {
                self.servers[server].has_listed_in_old_form = true;
            }
        }
        for (number, server) in self.servers.iter_mut().enumerate() {
            // With no handshake to be had, whatever served a stateless request did so as one.
            server.speaks_stateless |= served_stateless[number] && !tried_handshake[number];
        }
    }

    fn learn_offers(&mut self) {
        for response in self.messages.iter().filter(|message| message.from == Party::Server) {
            let Some(request) = response.partner.map(|request| self.messages[request].json) else { continue };
            let result = &response.json["result"];
            if !era::is_stateless_request(&request["params"]) || !result.is_object() {
                continue;
            }
            let server = &mut self.servers[self.conversations[response.conversation].server_number];
            if response.method == method::DISCOVER {
                server.discovered.get_or_insert(result);
            } else if response.method == method::TOOLS_LIST {
                for tool in List::TOOLS.entries(result) {
                    let known = server.tools.entry(tool["name"].as_str().unwrap_or_default()).or_insert(Some(tool));
                    *known = known.filter(|known| known["inputSchema"] == tool["inputSchema"]);
                }
            }
        }
    }
}

/// Whether its response is one that only a stateless server gives.
fn got_stateless_response(call: Msg<'_>) -> bool {
    call.response().is_some_and(|response| era::is_stateless_response(response.json))
}

/// What holds for a whole conversation.
#[derive(Clone, Copy)]
struct Defaults {
    /// For its traffic of the handshake era.
    handshake: InForce,
    /// For traffic that says nothing of its era.
    otherwise: InForce,
    /// The record of the result to `initialize`.
    opened_at: Option<usize>,
}

impl Defaults {
    fn of(conversation: Conversation<'_>, assumed: Revision) -> Self {
        let (server, initialize) = (conversation.server(), conversation.initialize());
        let asked = initialize.and_then(|call| era::handshake_revision(call.params()));
        let in_header = || {
            let named = conversation.exchanges().find_map(|exchange| exchange.header(headers::PROTOCOL_VERSION));
            named?.parse().ok().filter(|named: &Revision| initialize.is_none() && named.has_handshake())
        };
        let oldest = (conversation.transport == Some(TransportKind::Sse)).then_some(Revision::V2024_11_05);
        let unsettled = || server.newest_handshake.or(asked).or(oldest).or(Some(assumed));
        let revision = conversation.negotiated().or_else(in_header).or_else(unsettled);
        let handshake = InForce { server: revision, client: revision };
        let opened_at = conversation.handshake().and_then(|call| call.ending.record());
        let is_stateless = opened_at.is_none()
            && conversation.messages().any(|message| message.from == Party::Client && message.names_version());
        let otherwise = match (server.is_stateless_only(), is_stateless) {
            (true, _) => InForce { server: STATELESS, client: if is_stateless { STATELESS } else { revision } },
            (_, true) if server.speaks_stateless => InForce { server: STATELESS, client: STATELESS },
            (_, true) if initialize.is_none() => InForce { client: STATELESS, ..handshake },
            _ => handshake,
        };
        Self { handshake, otherwise, opened_at }
    }

    fn of_message(self, message: Msg<'_>, latest: InForce) -> InForce {
        let carrier = || message.carrier().filter(|_| message.from == Party::Server);
        if let Some(cause) = message.request().or_else(carrier) {
            return cause.in_force;
        }
        if message.from == Party::Server || !message.is_request() || !message.is_well_formed() {
            return if self.opened_at.is_some() && !message.names_version() { self.handshake } else { latest };
        }
        let server = message.server();
        if message.names_version() && message.method != method::INITIALIZE {
            let after_handshake = self.opened_at.is_some_and(|opened| opened < message.at);
            let as_stateless = server.speaks_stateless && (!after_handshake || got_stateless_response(message));
            // A server with both eras may go by the version header instead.
            let header = message.exchange().map(|exchange| exchange.header(headers::PROTOCOL_VERSION));
            let is_older = |header: &str| header.parse().is_ok_and(Revision::has_handshake);
            let is_unclear = header.is_some_and(|header| header.is_none_or(is_older)) && !server.is_stateless_only();
            if as_stateless && is_unclear && !got_stateless_response(message) {
                return InForce { server: None, client: STATELESS };
            }
            return InForce { server: if as_stateless { STATELESS } else { self.handshake.server }, client: STATELESS };
        }
        let client = if message.method == method::INITIALIZE { self.handshake.client } else { self.otherwise.client };
        if server.is_stateless_only() {
            return InForce { server: STATELESS, client };
        }
        // A server with both eras may read a request without the stateless envelope either way.
        let is_unclear = self.otherwise.server == STATELESS && message.method != method::INITIALIZE;
        InForce { server: if is_unclear { None } else { self.handshake.server }, client }
    }
}
