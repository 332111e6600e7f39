//! Gathers a connection's exchanges and messages, and forgets those that are not MCP.

use std::collections::BTreeMap;

use super::Inflation;
use crate::dissect::reader::{Outcome, Relevance};
use crate::dissect::{Exchange, Head, Moment, Protocol, Warning, WireMessage};
use crate::mcp::Party;

pub struct Conversation {
    pub protocol: Option<Protocol>,
    pub inflation: Inflation,
    pub missed_bytes: bool,
    pub too_large: bool,
    pub undecodable: bool,
    exchanges: BTreeMap<ExchangeId, (Exchange, Relevance)>,
    opened: usize,
    relevance: Relevance,
    /// Until the end, their `exchange` is an id and not an index.
    messages: Vec<WireMessage>,
}

pub type ExchangeId = usize;

impl Conversation {
    pub fn new(inflation: &Inflation) -> Self {
        Self {
            protocol: None,
            inflation: inflation.clone(),
            missed_bytes: false,
            too_large: false,
            undecodable: false,
            exchanges: BTreeMap::new(),
            opened: 0,
            relevance: Relevance::None,
            messages: Vec::new(),
        }
    }

    pub fn relevance(&self) -> Relevance {
        self.relevance
    }

    pub fn open(&mut self) -> ExchangeId {
        self.opened += 1;
        self.exchanges.insert(self.opened, (Exchange::default(), Relevance::None));
        self.opened
    }

    pub fn request(&self, id: ExchangeId) -> Option<&Head> {
        self.exchanges.get(&id)?.0.request.as_ref()
    }

    pub fn is_mcp(&self, id: ExchangeId) -> bool {
        self.exchanges.get(&id).is_some_and(|(_, relevance)| *relevance == Relevance::Mcp)
    }

    pub fn head(&mut self, id: ExchangeId, sender: Party, head: Head) {
        if head.fields().any(|(name, _)| name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b"mcp-"))) {
            self.mark(id, Relevance::Mcp);
        } else if &*head.verb == "GET" && head.header("accept").is_some_and(|types| types.contains("text/event-stream"))
        {
            self.mark(id, Relevance::IfSameServer);
        }
        let (exchange, _) = self.exchanges.entry(id).or_default();
        match sender {
            Party::Client => exchange.request = Some(head),
            Party::Server => exchange.response = Some(head),
        }
    }

    pub fn mark(&mut self, id: ExchangeId, at_least: Relevance) {
        let (_, relevance) = self.exchanges.entry(id).or_default();
        *relevance = at_least.max(*relevance);
        self.relevance = at_least.max(self.relevance);
    }

    pub fn message(&mut self, message: WireMessage) {
        self.mark(message.exchange, Relevance::Mcp);
        self.messages.push(message);
    }

    /// The reply is over, at `end` if that was seen.
    pub fn close(&mut self, id: ExchangeId, end: Option<Moment>) {
        match self.exchanges.get_mut(&id) {
            Some((_, Relevance::None)) => drop(self.exchanges.remove(&id)),
            Some((exchange, _)) => exchange.end = exchange.end.or(end),
            None => {}
        }
    }

    pub fn finish(mut self, Outcome { stream, messages, warnings, relevance }: &mut Outcome) {
        *relevance = self.relevance.max(*relevance);
        self.exchanges.retain(|_, (_, relevance)| *relevance != Relevance::None);
        let ids: Vec<_> = self.exchanges.keys().copied().collect();
        for message in &mut self.messages {
            (message.stream, message.exchange) = (stream.number, ids.partition_point(|&id| id < message.exchange));
        }
        *messages = self.messages;
        messages.shrink_to_fit();
        stream.protocol = self.protocol;
        stream.exchanges = self.exchanges.into_values().map(|(exchange, _)| exchange).collect();
        stream.exchanges.shrink_to_fit();
        let stream = stream.number;
        warnings.extend(self.missed_bytes.then_some(Warning::MissingBytes { stream }));
        warnings.extend(self.too_large.then_some(Warning::TooLarge { stream }));
        warnings.extend(self.undecodable.then_some(Warning::Undecodable { stream }));
    }
}
