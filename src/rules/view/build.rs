//! Sorts records into servers, conversations, exchanges and messages.

use std::collections::HashMap;

use serde_json::Value;

use super::asides;
use super::index::{ConversationData, Ending, ExchangeData, InForce, Index, MessageData};
use super::salvage::Salvaged;
use crate::jsonrpc::{Kind, Payload};
use crate::mcp::{Party, Revision, era, headers, method};
use crate::transcript::{Event, Record, TransportKind};

impl<'a> Index<'a> {
    /// `assumed` is the revision of a log that begins after its handshake.
    pub fn new(records: &'a [Record], salvaged: &'a HashMap<usize, Salvaged>, assumed: Revision) -> Self {
        let mut builder = Builder { index: Self { records, ..Self::default() }, ..Builder::default() };
        for (at, (record, is_aside)) in records.iter().zip(asides::find(records)).enumerate() {
            builder.add(at, record, salvaged.get(&at), is_aside);
        }
        let mut index = builder.index;
        index.pair();
        index.mark_failed_attempts();
        index.find_crowds();
        index.settle_revisions(assumed);
        index.find_obstacles();
        index.find_tasks();
        index
    }
}

type Connection<'a> = (Option<&'a str>, &'a str, Option<u64>);

#[derive(Default)]
struct Builder<'a> {
    index: Index<'a>,
    servers: HashMap<(Option<&'a str>, &'a str), usize>,
    /// The latest conversation on each connection.
    current: HashMap<Connection<'a>, usize>,
    asides: HashMap<Connection<'a>, usize>,
    sessions: HashMap<(usize, &'a str), usize>,
    exchanges: HashMap<(Connection<'a>, u64), usize>,
}

impl<'a> Builder<'a> {
    /// `salvaged` is set for a line that does not stand by itself.
    fn add(&mut self, at: usize, record: &'a Record, salvaged: Option<&'a Salvaged>, is_aside: bool) {
        let key = record.exchange.map(|number| (record.conversation(), number));
        let mut exchange = key.and_then(|key| self.exchanges.get(&key).copied());
        let number = match exchange {
            Some(exchange) => self.index.exchanges[exchange].conversation,
            None if is_aside => self.aside_of(record),
            None => self.conversation_of(record),
        };
        let conversation = &mut self.index.conversations[number];
        conversation.records.push(at);
        let server = &mut self.index.servers[conversation.server_number];
        server.is_probed |= record.probe.is_some();
        let from = record.sender;
        match (&record.event, from) {
            (Event::Open { transport, target }, _) => {
                (conversation.transport, conversation.target) = (Some(*transport), Some(target.as_str()));
                conversation.is_extra_process = server.processes > 0;
                server.processes += usize::from(*transport == TransportKind::Stdio);
            }
            (Event::Exit(_), _) => server.processes = server.processes.saturating_sub(1),
            (Event::End { .. }, Party::Client) if key.is_none() => {
                conversation.closed_at = conversation.closed_at.or(Some(at))
            }
            _ => {}
        }
        if let Some(key) = key.filter(|_| exchange.is_none() && from == Party::Client && record.http.is_some()) {
            let next = self.index.exchanges.len();
            exchange = Some(next);
            conversation.transport.get_or_insert(TransportKind::Http);
            conversation.exchanges.push(next);
            self.exchanges.insert(key, next);
            self.index.exchanges.push(ExchangeData { at, conversation: number, ..ExchangeData::default() });
        } else if let Some(exchange) = exchange {
            self.continue_exchange(at, record, exchange);
        }
        self.add_messages(at, number, exchange, salvaged);
    }

    fn server_of(&mut self, (run, server, _): Connection<'a>) -> usize {
        *self.servers.entry((run, server)).or_insert_with(|| {
            self.index.servers.push(Default::default());
            self.index.servers.len() - 1
        })
    }

    fn aside_of(&mut self, record: &'a Record) -> usize {
        let connection = record.conversation();
        let (server_number, conversations) = (self.server_of(connection), &mut self.index.conversations);
        *self.asides.entry(connection).or_insert_with(|| {
            let current = self.current.get(&connection).map(|number| &conversations[*number]);
            let (transport, target) = current.map_or((None, None), |current| (current.transport, current.target));
            let (number, is_aside) = (conversations.len(), true);
            conversations.push(ConversationData {
                number,
                server_number,
                transport,
                target,
                is_aside,
                ..Default::default()
            });
            number
        })
    }

    fn conversation_of(&mut self, record: &'a Record) -> usize {
        let connection = record.conversation();
        let server_number = self.server_of(connection);
        let session = record.http.as_ref().and_then(|head| head.headers.get(headers::SESSION_ID));
        let current = self.current.get(&connection).map(|number| &self.index.conversations[*number]);
        // A server may hand out one id twice, so the connection's own session comes first.
        if let Some(session) = session.filter(|session| current.is_none_or(|own| own.session != Some(session)))
            && let Some(number) = self.sessions.get(&(server_number, session))
        {
            return *number;
        }
        if let Some(current) = current.filter(|current| !starts_anew(current, record)) {
            return current.number;
        }
        let number = self.index.conversations.len();
        let (transport, target) = current.map_or((None, None), |current| (current.transport, current.target));
        let conversation = ConversationData { number, server_number, transport, target, ..Default::default() };
        self.index.conversations.push(conversation);
        self.current.insert(connection, number);
        number
    }

    fn continue_exchange(&mut self, at: usize, record: &'a Record, number: usize) {
        let exchange = &mut self.index.exchanges[number];
        if record.sender == Party::Client {
            if matches!(record.event, Event::Limit(_) | Event::End { .. }) {
                exchange.abandoned_at.get_or_insert(at);
            }
            return;
        }
        exchange.replies.push(at);
        let conversation = &mut self.index.conversations[exchange.conversation];
        let opens =
            exchange.messages.first().is_some_and(|first| self.index.messages[*first].method == method::INITIALIZE);
        let head = record.http.as_ref().filter(|head| opens && matches!(head.status, Some(200..300)));
        if let Some(session) = head.and_then(|head| head.headers.get(headers::SESSION_ID)) {
            let session = headers::session_id_once(session);
            conversation.session = Some(session);
            self.sessions.insert((conversation.server_number, session), conversation.number);
        }
        let is_endpoint = record.sse.as_ref().is_some_and(|fields| fields.event.as_deref() == Some("endpoint"));
        if is_endpoint && conversation.target.is_none() {
            conversation.transport = Some(TransportKind::Sse);
        }
    }

    fn add_messages(&mut self, at: usize, number: usize, exchange: Option<usize>, salvaged: Option<&'a Salvaged>) {
        let record = &self.index.records[at];
        let mut found: Vec<(&'a Value, bool)> = Vec::new();
        match (salvaged, record.payload()) {
            (Some(salvaged), _) => {
                found.extend(salvaged.messages.iter().filter_map(Payload::json).map(|json| (json, true)));
                if salvaged.has_noise {
                    found.push((&Value::Null, false));
                }
            }
            (None, Some(payload)) if self.holds_messages(record, exchange) => match payload.messages() {
                [] => found.push((payload.json().unwrap_or(&Value::Null), false)),
                messages => found.extend(messages.iter().map(|json| (json, false))),
            },
            _ => {}
        }
        let is_array = salvaged.is_none() && record.payload().and_then(Payload::json).is_some_and(Value::is_array);
        for (json, is_salvaged) in found {
            let message = MessageData {
                number: self.index.messages.len(),
                at,
                record,
                from: record.sender,
                json,
                kind: kind_of(json),
                method: json["method"].as_str().unwrap_or_default(),
                in_batch: is_array,
                is_salvaged,
                ending: Ending::Unknown,
                cancelled_at: None,
                timed_out_at: None,
                conversation: number,
                exchange,
                partner: None,
                is_guess: false,
                creates_task: false,
                task: None,
                in_force: InForce::default(),
                obstacles: Vec::new(),
            };
            let (conversation, next) = (&mut self.index.conversations[number], self.index.messages.len());
            match (message.from, message.method) {
                (Party::Client, method::INITIALIZE) => conversation.initialize = Some(next),
                (Party::Client, method::INITIALIZED) if conversation.initialized_at.is_none() => {
                    conversation.initialized_at = Some(at)
                }
                _ => {}
            }
            conversation.messages.push(next);
            if let Some(exchange) = exchange {
                self.index.exchanges[exchange].messages.push(next);
            }
            self.index.messages.push(message);
        }
    }

    /// Error pages, metadata documents and events of other types are not the place for messages.
    fn holds_messages(&self, record: &Record, exchange: Option<usize>) -> bool {
        let Some(exchange) = exchange.filter(|_| record.sender == Party::Server) else {
            return true;
        };
        let exchange = self.index.exchange(exchange);
        if !exchange.is_success() && exchange.status().is_some() {
            let is_json_rpc = |body: &Value| {
                body.get("jsonrpc").is_some() || (body.get("id").is_some() && body["error"].get("code").is_some())
            };
            return record.messages().first().is_some_and(is_json_rpc);
        }
        match record.sse.as_ref().and_then(|fields| fields.event.as_deref()) {
            Some(name) if !matches!(name, "" | "message") => false,
            _ if exchange.is_stream() => record.payload().is_some_and(|data| !data.bytes().trim_ascii().is_empty()),
            _ => exchange.verb() == "POST" && exchange.conversation().transport != Some(TransportKind::Sse),
        }
    }
}

/// A process or an HTTP+SSE stream is one conversation. Elsewhere, a new opening after a handshake begins another.
fn starts_anew(current: &ConversationData<'_>, record: &Record) -> bool {
    if matches!(record.event, Event::Open { .. }) {
        return true;
    }
    let is_bounded = matches!(current.transport, Some(TransportKind::Stdio | TransportKind::Sse));
    let opens = |json: &Value| json["method"] == method::INITIALIZE || era::is_stateless_request(&json["params"]);
    let is_request = record.sender == Party::Client && record.messages().first().is_some_and(opens);
    !is_bounded && current.initialize.is_some() && is_request
}

/// As [`Kind::of`], but a bare `{"jsonrpc", "id"}` is a response that lacks its result, and so is
/// one that repeats the request's method beside its result. A line of a JSON log is nothing.
pub fn kind_of(json: &Value) -> Option<Kind> {
    let has = |member| json.get(member).is_some();
    let is_response = has("id") && (has("result") || !json["error"].is_null() || (has("jsonrpc") && !has("method")));
    let names_method = json["method"].as_str().is_some_and(|method| method.contains('/'));
    let is_meant = has("jsonrpc") || has("id") || names_method || json["error"]["code"].is_i64();
    if is_response { Some(Kind::Response) } else { Kind::of(json).filter(|_| is_meant) }
}
