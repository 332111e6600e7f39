//! The table of messages, their kinds, and their JSON.

use super::{Facts, title, tone};
use crate::capture::{Confidence, Entry};
use crate::jsonrpc::Kind;
use crate::jsonrpc::Payload;
use crate::mcp::Party;
use crate::report::correlation::document::{Block, Cell, Section, Shape, Table, Tone};
use crate::report::correlation::words::{self, plain, say};
use crate::report::correlation::{Lang, filter};
use crate::sys::text::excerpt;

/// A log grows from run to run. Beyond this many, its absent messages would bury the others.
const MOST_ABSENT: usize = 20;
const MOST_RUNS: usize = 40;
const MOST_LISTINGS: usize = 60;
const LONGEST_LISTING: usize = 480;
/// A longer filter is of no use in a table.
const MOST_FILTERED_FRAMES: usize = 200;

pub fn table(facts: &Facts<'_>) -> Section {
    let lang = facts.lang;
    let absent = facts.entries.len() - facts.placed().count();
    let has_log = facts.entries.iter().any(|entry| entry.logged_at.is_some());
    let shown = facts.entries.iter().enumerate().filter(|(_, entry)| entry.place.is_some() || absent <= MOST_ABSENT);
    let rows: Vec<_> = shown.map(|(index, entry)| row(index, entry, has_log, lang)).collect();
    let time = if has_log { ("Log time", "Hora (registro)") } else { ("Time", "Hora") };
    let columns = [
        ("#", "#", Shape::Number),
        (time.0, time.1, Shape::Word),
        ("Way", "Sentido", Shape::Word),
        ("Kind", "Tipo", Shape::Word),
        ("Method", "Método", Shape::Prose),
        ("Id", "Id", Shape::Prose),
        ("Frames", "Tramas", Shape::Word),
        ("Bytes", "Bytes", Shape::Number),
        ("Confidence", "Confianza", Shape::Word),
        ("Wireshark filter", "Filtro de Wireshark", Shape::Filter),
    ];
    let mut blocks = Vec::new();
    if !rows.is_empty() {
        blocks.push(Block::Table(Table::new(lang, &columns, rows)));
        blocks.push(Block::Paragraph(legend(facts)));
    }
    if absent > MOST_ABSENT {
        blocks.push(Block::Paragraph(say!(
            lang,
            "The {absent} logged messages that are not in the capture are left out here; `--format json` lists them.",
            "Aquí se omiten los {absent} mensajes del registro que no están en la captura; `--format json` los incluye.",
        )));
    }
    facts.section("Messages", "Mensajes", blocks)
}

pub fn kinds(facts: &Facts<'_>) -> Section {
    let lang = facts.lang;
    let row = |(wanted, meaning): (Tone, String)| {
        let members: Vec<_> = facts.placed().filter(|(_, entry)| tone(entry) == wanted).collect();
        let name = wanted.cell(lang.kind(members.first()?.1));
        let mut frames: Vec<_> = members.iter().flat_map(|(_, entry)| entry.frames()).copied().collect();
        frames.sort_unstable();
        frames.dedup();
        let numbers: Vec<_> = members.iter().map(|(index, _)| *index as u32 + 1).collect();
        let runs = words::runs(&numbers, "–");
        let numbers = runs[..runs.len().min(MOST_RUNS)].join(", ") + if runs.len() > MOST_RUNS { "…" } else { "" };
        let filter =
            if frames.len() <= MOST_FILTERED_FRAMES { format!("`{}`", filter(&frames)) } else { String::new() };
        Some(vec![name, members.len().to_string().into(), meaning.into(), numbers.into(), filter.into()])
    };
    let meanings = [
        (
            Tone::Synchronization,
            say!(
                lang,
                "Opens the conversation: the sides learn each other's protocol version and capabilities.",
                "Abre la conversación: cada parte conoce la versión del protocolo y las capacidades de la otra.",
            ),
        ),
        (
            Tone::Request,
            say!(
                lang,
                "Has a `method` and an `id`, and expects one response.",
                "Tiene `method` e `id`, y espera una respuesta.",
            ),
        ),
        (
            Tone::Response,
            say!(
                lang,
                "Repeats its request's `id`, with a `result` or an `error`.",
                "Repite el `id` de su solicitud, con `result` o `error`.",
            ),
        ),
        (
            Tone::Notification,
            say!(
                lang,
                "Has a `method` and no `id`, and is never answered.",
                "Tiene `method` pero no `id`, y nunca se responde.",
            ),
        ),
    ];
    let rows: Vec<_> = meanings.into_iter().filter_map(row).collect();
    let columns = [
        ("Kind", "Tipo", Shape::Word),
        ("Count", "Total", Shape::Number),
        ("What it is", "Qué es", Shape::Prose),
        ("Messages (#)", "Mensajes (#)", Shape::Prose),
        ("Wireshark filter", "Filtro de Wireshark", Shape::Filter),
    ];
    let mut blocks = Vec::new();
    if !rows.is_empty() {
        blocks.push(Block::Table(Table::new(lang, &columns, rows).without_empty_columns()));
        blocks.push(Block::Paragraph(say!(
            lang,
            "JSON-RPC itself has only requests, responses and notifications. Synchronization here means `initialize`, its response and `notifications/initialized`, or `server/discover` and its response. The handshakes of TCP and TLS also synchronize the two ends, in lower layers, and carry no JSON-RPC.",
            "JSON-RPC solo define solicitudes, respuestas y notificaciones. Aquí, sincronización son `initialize`, su respuesta y `notifications/initialized`, o bien `server/discover` y su respuesta. Las negociaciones de TCP y TLS también sincronizan los dos extremos, en capas inferiores, y no llevan JSON-RPC.",
        )));
    }
    facts.section("Synchronization, requests and responses", "Sincronización, solicitudes y respuestas", blocks)
}

pub fn contents(facts: &Facts<'_>) -> Section {
    let lang = facts.lang;
    let listing = |((index, entry), payload): ((usize, &Entry), Payload)| {
        let source = match entry.confidence {
            Confidence::Exact => "",
            _ => lang.pick(" · from the log", " · tomado del registro"),
        };
        let caption = format!("#{} {} · {} · {}{source}", index + 1, way(entry), lang.kind(entry), title(entry));
        let bytes = payload.bytes();
        Block::Listing(
            caption,
            excerpt(&String::from_utf8_lossy(&bytes[..bytes.len().min(8 * LONGEST_LISTING)]), LONGEST_LISTING),
        )
    };
    let shown: Vec<_> = facts.placed().take(MOST_LISTINGS).map(|(_, entry)| entry).collect();
    let blocks = facts.placed().zip(facts.correlation.payloads(&shown, facts.capture)).map(listing).collect();
    match facts.placed().nth(MOST_LISTINGS) {
        None => facts.section("Appendix: the JSON of the messages", "Anexo: el JSON de los mensajes", blocks),
        Some(_) => {
            facts.section("Appendix: the JSON of the first messages", "Anexo: el JSON de los primeros mensajes", blocks)
        }
    }
}

/// For the frame at `part` among the message's frames.
pub fn comment(index: usize, entry: &Entry, part: usize, lang: Lang) -> String {
    let mut details = vec![lang.confidence(entry.confidence).to_owned()];
    if let parts @ 2.. = entry.frames().len() {
        let part = part + 1;
        details.push(say!(lang, "part {part} of {parts}", "parte {part} de {parts}"));
    }
    let id = if entry.id.is_null() { String::new() } else { format!(" id={}", id(entry)) };
    format!(
        "MCP #{} {} {}: {}{id} ({})",
        index + 1,
        way(entry),
        lang.kind(entry),
        outcome(entry, lang),
        details.join(", ")
    )
}

/// Its title, and for a response whether it is a result or an error.
pub fn outcome(entry: &Entry, lang: Lang) -> String {
    let title = title(entry);
    let outcome = match entry.kind {
        Kind::Response if entry.is_error => "error",
        Kind::Response => lang.pick("result", "resultado"),
        _ => return title,
    };
    if title.is_empty() { outcome.to_owned() } else { format!("{title}: {outcome}") }
}

fn row(index: usize, entry: &Entry, has_log: bool, lang: Lang) -> Vec<Cell> {
    let base = if entry.place.is_some() { Tone::Plain } else { Tone::Faint };
    let time = if has_log { entry.logged_at } else { entry.place.as_ref().map(|place| place.span.last) };
    let mut method =
        Some(title(entry)).filter(|title| !title.is_empty()).map(|title| format!("`{title}`")).unwrap_or_default();
    if entry.is_error {
        method.push_str(" (error)");
    }
    let doubt = if entry.confidence == Confidence::Ambiguous { Tone::Doubt } else { base };
    vec![
        base.cell((index + 1).to_string()),
        base.cell(time.map(words::clock).unwrap_or_default()),
        base.cell(way(entry)),
        if entry.place.is_some() { tone(entry) } else { base }.cell(lang.kind(entry)),
        base.cell(method),
        base.cell(if entry.id.is_null() { String::new() } else { id(entry) }),
        base.cell(words::frame_list(entry.frames())),
        base.cell(entry.size.to_string()),
        doubt.cell(lang.confidence(entry.confidence)),
        base.cell(if entry.place.is_some() { format!("`{}`", filter(entry.frames())) } else { String::new() }),
    ]
}

fn legend(facts: &Facts<'_>) -> String {
    let lang = facts.lang;
    let meanings = [
        (Confidence::Exact, lang.pick("the bytes were read", "se leyeron los bytes")),
        (
            Confidence::Inferred,
            lang.pick(
                "time, size and direction leave one good answer",
                "el tiempo, el tamaño y el sentido dejan una sola opción",
            ),
        ),
        (Confidence::Ambiguous, lang.pick("the best of several answers", "la mejor de varias opciones")),
        (Confidence::Absent, lang.pick("not in the capture", "no está en la captura")),
    ];
    let used =
        meanings.iter().filter(|(confidence, _)| facts.entries.iter().any(|entry| entry.confidence == *confidence));
    let used: Vec<_> =
        used.map(|(confidence, meaning)| format!("{} = {meaning}", lang.confidence(*confidence))).collect();
    let used = used.join("; ");
    say!(
        lang,
        "C is the client and S the server. Times are UTC. The frames are those that carry bytes of the JSON, and Bytes is its size. Confidence: {used}.",
        "C es el cliente y S el servidor. Las horas son UTC. Las tramas son las que llevan bytes del JSON, y Bytes es su tamaño. Confianza: {used}.",
    )
}

fn id(entry: &Entry) -> String {
    plain(&excerpt(&entry.id.to_string(), 24))
}

fn way(entry: &Entry) -> &'static str {
    if entry.sender == Party::Client { "C→S" } else { "S→C" }
}
