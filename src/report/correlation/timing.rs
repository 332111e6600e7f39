//! Where each call's time went, by the capture's clock.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};

use super::Lang;
use crate::capture::{Correlation, Entry};
use crate::dissect::{Capture, Lookup, Stream};
use crate::jsonrpc::Kind;
use crate::mcp::Party;

/// A step that ended longer ago than this was not done for the sake of the next one.
const PROMPTLY: SignedDuration = SignedDuration::from_secs(1);
/// How many lookups before a connection are searched for its own.
const RECENT_LOOKUPS: usize = 64;

/// One request of the client, from the first frame sent on its behalf to the last of its response.
#[derive(Clone, Debug)]
pub struct Timing {
    /// The request's index in the correlation's entries.
    pub request: usize,
    /// In order, and not overlapping. Time between them is the client's own.
    pub phases: Vec<(Phase, Timestamp, Timestamp)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Dns,
    Tcp,
    Tls,
    Sending,
    Waiting,
    Receiving,
}

/// For the requests that are in the capture, in the order of the entries. A connection's set-up
/// counts towards the first message on it.
pub fn timings(correlation: &Correlation, capture: &Capture) -> Vec<Timing> {
    let mut openers = HashMap::new();
    for (index, entry) in correlation.entries.iter().enumerate() {
        if let Some(place) = &entry.place {
            let opener = openers.entry(place.stream).or_insert((place.span.first, index));
            *opener = (place.span.first, index).min(*opener);
        }
    }
    let lookups = lookups_by_stream(capture);
    let timing = |(request, entry): (usize, &Entry)| {
        let place = entry.place.as_ref()?;
        let stream = capture.stream(place.stream)?;
        let head = place.exchange.and_then(|exchange| stream.exchanges.get(exchange)?.request.as_ref());
        let sent = head.map_or(place.span.first, |head| head.first.at.min(place.span.first));
        let mut phases = Vec::new();
        if openers[&place.stream].1 == request && place.exchange.unwrap_or(0) == 0 {
            phases = set_up(stream, lookups.get(&stream.number).copied());
            if phases.last().is_some_and(|&(_, _, ready)| sent.duration_since(ready) > PROMPTLY) {
                phases.clear();
            }
        }
        phases.push((Phase::Sending, sent, place.span.last));
        if let Some(reply) = entry.partner.and_then(|partner| correlation.entries.get(partner)?.place.as_ref()) {
            phases.push((Phase::Waiting, place.span.last, reply.span.first));
            phases.push((Phase::Receiving, reply.span.first, reply.span.last));
        }
        let mut reached = Timestamp::MIN;
        for (_, start, end) in &mut phases {
            *start = reached.max(*start);
            *end = (*start).max(*end);
            reached = *end;
        }
        Some(Timing { request, phases })
    };
    let is_call = |entry: &Entry| entry.kind == Kind::Request && entry.sender == Party::Client;
    correlation.entries.iter().enumerate().filter(|(_, entry)| is_call(entry)).filter_map(timing).collect()
}

impl Timing {
    /// `None` if the call had no such phase, or it is not in the capture.
    pub fn of(&self, wanted: Phase) -> Option<SignedDuration> {
        self.phases.iter().find(|(phase, ..)| *phase == wanted).map(|(_, start, end)| end.duration_since(*start))
    }

    pub fn start(&self) -> Timestamp {
        self.phases.first().map(|(_, start, _)| *start).unwrap_or_default()
    }

    pub fn end(&self) -> Timestamp {
        self.phases.last().map(|(.., end)| *end).unwrap_or_default()
    }

    /// The client's own time.
    pub fn between_phases(&self) -> SignedDuration {
        self.phases.windows(2).map(|pair| pair[1].1.duration_since(pair[0].2)).sum()
    }

    /// `None` if the response is not in the capture.
    pub fn total(&self) -> Option<SignedDuration> {
        self.of(Phase::Receiving).map(|_| self.end().duration_since(self.start()))
    }
}

impl Phase {
    pub const ALL: [Self; 6] = [Self::Dns, Self::Tcp, Self::Tls, Self::Sending, Self::Waiting, Self::Receiving];

    pub fn name(self, lang: Lang) -> &'static str {
        match self {
            Self::Dns => "DNS",
            Self::Tcp => "TCP",
            Self::Tls => "TLS",
            Self::Sending => lang.pick("Sending", "Envío"),
            Self::Waiting => lang.pick("Waiting", "Espera"),
            Self::Receiving => lang.pick("Receiving", "Recepción"),
        }
    }
}

fn set_up(stream: &Stream, lookup: Option<(Timestamp, Timestamp)>) -> Vec<(Phase, Timestamp, Timestamp)> {
    let tcp = stream.syn.zip(stream.syn_ack).map(|(syn, answer)| (syn.at, answer.at));
    let tls = stream.tls.as_ref().and_then(|tls| Some((tls.client_hello?.at, tls.finished?.at)));
    let steps = [(Phase::Dns, lookup), (Phase::Tcp, tcp), (Phase::Tls, tls)];
    steps.into_iter().filter_map(|(phase, period)| period.map(|(start, end)| (phase, start, end))).collect()
}

/// From the first question to the last answer, for each stream that followed a lookup of its server.
fn lookups_by_stream(capture: &Capture) -> HashMap<u32, (Timestamp, Timestamp)> {
    let timed = capture.lookups.iter().filter_map(|lookup| Some((lookup.query?, lookup.answer?, lookup)));
    let mut lookups: Vec<(_, _, &Lookup)> = timed.collect();
    lookups.sort_by_key(|(_, answer, _)| answer.frame);
    let mut used = HashSet::new();
    let period = |stream: &Stream| {
        let syn = stream.syn?;
        let before = &lookups[..lookups.partition_point(|(_, answer, _)| answer.frame < syn.frame)];
        let recent = before
            .iter()
            .rev()
            .take(RECENT_LOOKUPS)
            .filter(|(_, answer, _)| syn.at.duration_since(answer.at) <= PROMPTLY && !used.contains(&answer.frame));
        let name = stream.tls.as_ref().and_then(|tls| tls.server_name.as_ref());
        let own = recent.clone().find(|(.., lookup)| {
            lookup.addresses.contains(&stream.server.ip()) && name.is_none_or(|name| *name == lookup.name)
        })?;
        // Clients ask for both kinds of address, and wait for both answers.
        let twin =
            recent.clone().find(|(.., lookup)| lookup.name == own.2.name && lookup.kind != own.2.kind).unwrap_or(own);
        used.extend([own.1.frame, twin.1.frame]);
        Some((stream.number, (own.0.at.min(twin.0.at), own.1.at.max(twin.1.at))))
    };
    capture.streams.iter().filter_map(period).collect()
}
