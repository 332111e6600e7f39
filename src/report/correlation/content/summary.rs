//! The facts at a glance, with the warnings and notes.

use itertools::Itertools;

use super::facts::{Facts, server_name};
use super::layers::ip_version;
use super::notices::{notes, warnings};
use crate::capture::Confidence;
use crate::dissect::Stream;
use crate::report::correlation::words::{self, backticked, code, path};
use crate::report::kit::{Block, Section, Text};

pub fn section(facts: &Facts<'_>, name: &str) -> Section {
    let Facts { lang, capture, correlation, .. } = *facts;
    let mut rows = vec![(lang.pick("Capture", "Captura"), format!("{}: {}", path(name), file(facts)))];
    if !correlation.logs.is_empty() {
        rows.push((lang.pick("Log", "Registro"), lang.list(correlation.logs.iter().map(|name| path(name)))));
    }
    if let Some(example) = facts.example() {
        let clients = lang.list(facts.streams.iter().map(|stream| stream.client.ip()).unique().map(code));
        let mut servers = lang.list(facts.streams.iter().map(|stream| stream.server).unique().map(code));
        let name = server_name(example);
        if name != example.server.ip().to_string() {
            servers = format!("{}, {servers}", backticked(&name));
        }
        rows.push((lang.pick("Client", "Cliente"), clients));
        rows.push((lang.pick("Server", "Servidor"), servers));
        rows.push((lang.pick("Protocols", "Protocolos"), stack(facts, example)));
    }
    rows.push((lang.pick("Messages", "Mensajes"), messages(facts)));
    let mut blocks = vec![Block::Facts(rows.iter().map(|(name, value)| (name.into(), Text::marked(value))).collect())];
    for warning in warnings(correlation, capture, lang) {
        blocks.push(Block::Notice(lang.pick("Warning", "Aviso"), Text::marked(warning)));
    }
    let notes: Vec<_> = notes(correlation, lang).iter().map(Text::marked).collect();
    if !notes.is_empty() {
        blocks.push(Block::List(notes));
    }
    facts.section("Summary", "Resumen", blocks)
}

fn file(&Facts { lang, capture, .. }: &Facts<'_>) -> String {
    let parts = [
        Some(format!("{}{}", capture.file.format, if capture.file.gzipped { " (gzip)" } else { "" })),
        Some(lang.frames(capture.frames)),
        Some(lang.count(capture.tcp_streams, "TCP stream/TCP streams", "flujo TCP/flujos TCP")),
        capture.period.map(|(start, end)| words::duration(end.duration_since(start))),
        capture.file.embedded_keys.then(|| lang.pick("TLS keys embedded", "claves TLS incrustadas").to_owned()),
    ];
    parts.into_iter().flatten().join(", ")
}

fn messages(&Facts { lang, entries, .. }: &Facts<'_>) -> String {
    let mut counts = Vec::new();
    for (confidence, count) in entries.iter().counts_by(|entry| entry.confidence).into_iter().sorted() {
        counts.push(match confidence {
            Confidence::Exact => lang.count(count, "read from the wire", "leído de la red/leídos de la red"),
            Confidence::Inferred => lang.count(count, "inferred", "inferido/inferidos"),
            Confidence::Ambiguous => lang.count(count, "ambiguous", "ambiguo/ambiguos"),
            Confidence::Absent => lang.count(count, "not in the capture", "fuera de la captura"),
        });
    }
    if counts.is_empty() { lang.pick("none found", "no se encontró ninguno").to_owned() } else { lang.list(counts) }
}

/// From the top layer down.
fn stack(facts: &Facts<'_>, stream: &Stream) -> String {
    let tls = stream.tls.as_ref().map(|tls| tls.version.map_or("TLS".to_owned(), |version| version.to_string()));
    let layers = [
        facts.placed().next().map(|_| "MCP (JSON-RPC 2.0)".to_owned()),
        stream.protocol.map(|protocol| protocol.name().to_owned()),
        tls,
        Some("TCP".to_owned()),
        Some(ip_version(stream).to_owned()),
    ];
    layers.into_iter().flatten().join(" / ")
}
