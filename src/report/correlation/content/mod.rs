//! Writes the report. Every figure in it comes from the capture or the log.

mod application;
mod calls;
mod diagrams;
mod layers;
mod messages;
mod notices;
mod transport;

use std::collections::HashSet;

pub use messages::comment;
pub use notices::{notes, warnings};

use super::document::{Block, Document, Section, Tone};
use super::words::{self, code, plain, say};
use super::{Lang, Timing, timings};
use crate::capture::{Confidence, Correlation, Entry};
use crate::dissect::{Capture, Head, Stream, Tls};
use crate::jsonrpc::Kind;

/// What the sections are written from.
struct Facts<'a> {
    lang: Lang,
    capture: &'a Capture,
    entries: &'a [Entry],
    /// The streams with a message, and the others between the same client and server. With no
    /// message found, every stream that may be MCP.
    streams: Vec<&'a Stream>,
    timings: Vec<Timing>,
}

pub fn document(correlation: &Correlation, capture: &Capture, name: &str, lang: Lang) -> Document {
    let (streams, timings) = (streams(correlation, capture), timings(correlation, capture));
    let facts = Facts { lang, capture, entries: &correlation.entries, streams, timings };
    let mut sections = vec![
        summary(&facts, correlation, name),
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

fn summary(facts: &Facts<'_>, correlation: &Correlation, name: &str) -> Section {
    let (lang, capture) = (facts.lang, facts.capture);
    let label = |english: &str, spanish: &str| lang.pick(english, spanish).to_owned();
    let mut file = vec![
        format!("{}{}", capture.file.format, if capture.file.gzipped { " (gzip)" } else { "" }),
        lang.frames(capture.frames),
        lang.count(capture.tcp_streams, "TCP stream/TCP streams", "flujo TCP/flujos TCP"),
    ];
    file.extend(capture.period.map(|(start, end)| words::duration(end.duration_since(start))));
    file.extend(capture.file.embedded_keys.then(|| label("TLS keys embedded", "claves TLS incrustadas")));
    let mut rows = vec![(label("Capture", "Captura"), format!("{}: {}", path(name), file.join(", ")))];
    if !correlation.logs.is_empty() {
        rows.push((label("Log", "Registro"), lang.list(correlation.logs.iter().map(|name| path(name)))));
    }
    if let Some(example) = facts.example() {
        let servers = distinct(facts.streams.iter().map(|stream| stream.server)).into_iter().map(code);
        let name = Some(server_name(example)).filter(|name| *name != example.server.ip().to_string());
        let name = name.map(|name| format!("`{name}`, ")).unwrap_or_default();
        rows.push((
            label("Client", "Cliente"),
            lang.list(distinct(facts.streams.iter().map(|stream| code(stream.client.ip())))),
        ));
        rows.push((label("Server", "Servidor"), format!("{name}{}", lang.list(servers))));
        rows.push((label("Protocols", "Protocolos"), stack(facts, example)));
    }
    let confidences = [Confidence::Exact, Confidence::Inferred, Confidence::Ambiguous, Confidence::Absent];
    let counts = confidences.into_iter().filter_map(|confidence| {
        let count = facts.entries.iter().filter(|entry| entry.confidence == confidence).count();
        (count > 0).then(|| match confidence {
            Confidence::Exact => lang.count(count, "read from the wire", "leído de la red/leídos de la red"),
            Confidence::Inferred => lang.count(count, "inferred", "inferido/inferidos"),
            Confidence::Ambiguous => lang.count(count, "ambiguous", "ambiguo/ambiguos"),
            Confidence::Absent => lang.count(count, "not in the capture", "fuera de la captura"),
        })
    });
    let counts = Some(lang.list(counts)).filter(|counts| !counts.is_empty());
    rows.push((label("Messages", "Mensajes"), counts.unwrap_or_else(|| label("none found", "no se encontró ninguno"))));
    let mut blocks = vec![Block::Facts(rows)];
    blocks.extend(warnings(correlation, capture, lang).into_iter().map(Block::Warning));
    blocks.extend(Some(notes(correlation, lang)).filter(|notes| !notes.is_empty()).map(Block::List));
    facts.section("Summary", "Resumen", blocks)
}

/// From the top layer down.
fn stack(facts: &Facts<'_>, stream: &Stream) -> String {
    let tls = stream.tls.as_ref().map(|tls| tls.version.map_or("TLS".to_owned(), |version| version.to_string()));
    let layers = [
        facts.placed().next().map(|_| "MCP (JSON-RPC 2.0)".to_owned()),
        stream.protocol.map(|protocol| protocol.name().to_owned()),
        tls,
        Some("TCP".to_owned()),
        Some(layers::ip_version(stream).to_owned()),
    ];
    layers.into_iter().flatten().collect::<Vec<_>>().join(" / ")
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
