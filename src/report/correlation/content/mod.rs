//! Writes the report. Every figure in it comes from the capture or the log.

mod application;
mod calls;
mod diagrams;
mod layers;
mod messages;
mod notices;
mod summary;
mod transport;

use std::collections::HashSet;

pub use messages::comment;
pub use notices::{notes, warnings};

use super::document::{Block, Document, Section, Tone};
use super::words::{self, code, plain, say};
use super::{Lang, Timing, timings};
use crate::capture::{Correlation, Entry};
use crate::dissect::{Capture, Head, Stream, Tls};
use crate::jsonrpc::Kind;

/// What the sections are written from.
struct Facts<'a> {
    lang: Lang,
    capture: &'a Capture,
    correlation: &'a Correlation,
    entries: &'a [Entry],
    /// The streams with a message, and the others between the same client and server. With no
    /// message found, every stream that may be MCP.
    streams: Vec<&'a Stream>,
    timings: Vec<Timing>,
}

pub fn document(correlation: &Correlation, capture: &Capture, name: &str, lang: Lang) -> Document {
    let (streams, timings) = (streams(correlation, capture), timings(correlation, capture));
    let facts = Facts { lang, capture, correlation, entries: &correlation.entries, streams, timings };
    let mut sections = vec![
        summary::section(&facts, name),
        messages::table(&facts),
        messages::kinds(&facts),
        diagrams::sequence(&facts),
        calls::timing(&facts),
        calls::remarks(&facts),
    ];
    match facts.example() {
        Some(stream) => sections.extend([
            layers::link(&facts, stream),
            layers::network(&facts, stream),
            transport::tcp(&facts, stream),
            transport::tls(&facts, stream),
            application::section(&facts, stream),
        ]),
        None => sections.push(transport::candidates(&facts)),
    }
    sections.push(messages::contents(&facts));
    sections.retain(|section| !section.blocks.is_empty());
    let title = say!(lang, "MCP traffic analysis", "Análisis de tráfico MCP");
    let subtitle = [facts.example().map(server_name), capture.period.map(|(start, _)| words::date(start))];
    Document { lang, title, subtitle: subtitle.into_iter().flatten().collect::<Vec<_>>().join(" · "), sections }
}

impl<'a> Facts<'a> {
    fn section(&self, english: &str, spanish: &str, blocks: Vec<Block>) -> Section {
        Section { heading: self.lang.pick(english, spanish).to_owned(), blocks }
    }

    fn placed(&self) -> impl Iterator<Item = (usize, &'a Entry)> + Clone {
        self.entries.iter().enumerate().filter(|(_, entry)| entry.place.is_some())
    }

    /// The connection that the layers are explained by: one with a message, seen from its start
    /// if possible. With no message there is one only if all the candidates are to one server.
    fn example(&self) -> Option<&'a Stream> {
        let carriers = self.placed().filter_map(|(_, entry)| self.capture.stream(entry.place.as_ref()?.stream));
        carriers.min_by_key(|stream| (stream.syn.is_none(), stream.number)).or_else(|| {
            let first = self.streams.iter().find(|stream| stream.from_server.bytes > 0)?;
            self.streams.iter().all(|stream| server_name(stream) == server_name(first)).then_some(*first)
        })
    }

    fn sessions(&self) -> impl Iterator<Item = &'a Tls> + Clone {
        self.streams.iter().filter_map(|stream| stream.tls.as_deref())
    }
}

fn streams<'a>(correlation: &Correlation, capture: &'a Capture) -> Vec<&'a Stream> {
    let parties = |stream: &'a Stream| {
        (stream.client.ip(), stream.server, stream.tls.as_ref().and_then(|tls| tls.server_name.as_deref()))
    };
    let carriers = correlation.streams.iter().filter_map(|&number| capture.stream(number));
    let known: HashSet<_> = carriers.map(parties).collect();
    let belongs = |stream: &&'a Stream| known.is_empty() || known.contains(&parties(stream));
    capture
        .streams
        .iter()
        .filter(|stream| stream.syn_ack.is_some() || stream.syn.is_none() || stream.from_client.bytes > 0)
        .filter(belongs)
        .collect()
}

/// By TLS, by HTTP, or else its address.
fn server_name(stream: &Stream) -> String {
    let host = || requests(stream).find_map(|head| head.header("host")).map(without_port);
    let name = stream.tls.as_ref().and_then(|tls| tls.server_name.as_deref()).or_else(host);
    name.map_or_else(|| stream.server.ip().to_string(), plain)
}

fn without_port(host: &str) -> &str {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    name.trim_matches(['[', ']'])
}

fn requests(stream: &Stream) -> impl Iterator<Item = &Head> {
    stream.exchanges.iter().filter_map(|exchange| exchange.request.as_ref())
}

/// A long path keeps its end, which tells most.
fn path(name: &str) -> String {
    match name.char_indices().nth_back(70) {
        Some((cut, _)) => code(format_args!("…{}", &name[cut..])),
        None => code(name),
    }
}

/// The method and what it names, as `tools/call list_rooms`.
fn title(entry: &Entry) -> String {
    let parts = [&entry.method, &entry.subject].map(|part| part.as_deref().map(plain));
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn tone(entry: &Entry) -> Tone {
    match entry.kind {
        _ if entry.synchronization => Tone::Synchronization,
        Kind::Request => Tone::Request,
        Kind::Response => Tone::Response,
        Kind::Notification => Tone::Notification,
    }
}

/// In the order of their first appearance.
fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

fn median<T: Copy + Ord>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable();
    values.get(values.len().saturating_sub(1) / 2).copied()
}
