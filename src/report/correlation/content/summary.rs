//! The facts at a glance, with the warnings and notes.

use super::{Facts, distinct, layers, notes, path, server_name, warnings};
use crate::capture::Confidence;
use crate::dissect::Stream;
use crate::report::correlation::document::{Block, Section};
use crate::report::correlation::words::{self, code};

pub fn section(facts: &Facts<'_>, name: &str) -> Section {
    let Facts { lang, capture, correlation, .. } = *facts;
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
