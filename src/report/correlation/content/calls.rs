//! The table of where the time went, and remarks on what stands out.

use std::collections::{HashMap, HashSet};

use jiff::SignedDuration;

use super::{Facts, diagrams, median, title};
use crate::dissect::{Close, Flow};
use crate::mcp::Party;
use crate::report::correlation::document::{Block, Cell, Section, Shape, Table, Tone};
use crate::report::correlation::words::{self, duration, milliseconds, say};
use crate::report::correlation::{Lang, Phase, Timing};

/// A first wait is taken for a cold start if it is this long, and [`COLD_RATIO`] times the usual.
const COLD_START: SignedDuration = SignedDuration::from_secs(2);
const COLD_RATIO: i32 = 10;

pub fn timing(facts: &Facts<'_>) -> Section {
    let lang = facts.lang;
    let mut columns = vec![("#", "#", Shape::Number), ("Call", "Llamada", Shape::Prose)];
    columns.extend(Phase::ALL.map(|phase| (phase.name(Lang::En), phase.name(Lang::Es), Shape::Number)));
    columns.extend([("Client", "Cliente", Shape::Number), ("Total", "Total", Shape::Number)]);
    let rows: Vec<_> = facts.timings.iter().map(|timing| row(facts, timing)).collect();
    let mut blocks = Vec::new();
    if !rows.is_empty() {
        blocks.push(Block::Table(Table::new(lang, &columns, rows).without_empty_columns()));
        blocks.push(Block::Paragraph(say!(
            lang,
            "Milliseconds, by the capture's clock. A lookup or handshake counts towards the call that it was made for. Waiting runs from the request's last frame to the response's first: a round trip plus the server's work. Client is the client's own time between those steps.",
            "Milisegundos, según el reloj de la captura. Cada consulta DNS o negociación se suma a la llamada que la motivó. La espera va de la última trama de la solicitud a la primera de la respuesta: un viaje de ida y vuelta más el trabajo del servidor. Cliente es el tiempo propio del cliente entre esos pasos.",
        )));
        blocks.push(Block::Waterfall(diagrams::waterfall(facts)));
    }
    facts.section("Where the time went", "En qué se fue el tiempo", blocks)
}

pub fn remarks(facts: &Facts<'_>) -> Section {
    let remarks = [cold_start, slowest, connections, losses, resets, failed_attempts, unanswered];
    let remarks: Vec<_> = remarks.iter().filter_map(|remark| remark(facts)).collect();
    let has_any = facts.placed().next().is_some() && !remarks.is_empty();
    facts.section("Remarks", "Observaciones", has_any.then_some(Block::List(remarks)).into_iter().collect())
}

fn row(facts: &Facts<'_>, timing: &Timing) -> Vec<Cell> {
    let phases = Phase::ALL.map(|phase| timing.of(phase));
    let mut cells =
        vec![(timing.request + 1).to_string().into(), format!("`{}`", title(&facts.entries[timing.request])).into()];
    let spent = phases.into_iter().chain([Some(timing.between_phases()).filter(|own| !own.is_zero())]);
    cells.extend(spent.map(|time| Cell::from(time.map(milliseconds).unwrap_or_default())));
    let missing = || Tone::Faint.cell(facts.lang.pick("no response", "sin respuesta"));
    cells.push(timing.total().map_or_else(missing, |total| milliseconds(total).into()));
    cells
}

fn call(facts: &Facts<'_>, timing: &Timing) -> String {
    format!("#{} `{}`", timing.request + 1, title(&facts.entries[timing.request]))
}

fn cold_start(facts: &Facts<'_>) -> Option<String> {
    // A tool may be slow by nature, and the opening of a conversation is not.
    let (first, later) =
        facts.timings.split_first().filter(|(first, _)| facts.entries[first.request].subject.is_none())?;
    let usual = median(later.iter().filter_map(|timing| timing.of(Phase::Waiting)))?;
    let wait =
        first.of(Phase::Waiting).filter(|&wait| wait >= COLD_START && wait >= usual.saturating_mul(COLD_RATIO))?;
    let (call, wait, usual) = (call(facts, first), duration(wait), duration(usual));
    Some(say!(
        facts.lang,
        "The first call, {call}, waited {wait}, where the later ones waited {usual} at the median. That looks like a cold start: free hosting plans stop an idle server, and start it on the next request.",
        "La primera llamada, {call}, esperó {wait}, frente a una mediana de {usual} en las siguientes. Parece un arranque en frío: los planes gratuitos de alojamiento detienen el servidor inactivo y lo inician con la siguiente solicitud.",
    ))
}

fn slowest(facts: &Facts<'_>) -> Option<String> {
    let timing = facts.timings.iter().max_by_key(|timing| timing.total())?;
    let phases = Phase::ALL.into_iter().filter_map(|phase| Some((Some(phase), timing.of(phase)?)));
    let (phase, longest) = phases.chain([(None, timing.between_phases())]).max_by_key(|(_, time)| *time)?;
    let total = timing.total().filter(SignedDuration::is_positive)?;
    let share = (100.0 * longest.div_duration_f64(total)).round();
    let cause = match phase {
        Some(Phase::Dns) => facts.lang.pick("the DNS lookup", "la consulta DNS"),
        Some(Phase::Tcp) => facts.lang.pick("the TCP handshake", "la negociación TCP"),
        Some(Phase::Tls) => facts.lang.pick("the TLS handshake", "la negociación TLS"),
        Some(Phase::Sending) => facts.lang.pick("sending the request", "el envío de la solicitud"),
        Some(Phase::Waiting) => facts.lang.pick("waiting for the response", "la espera de la respuesta"),
        Some(Phase::Receiving) => facts.lang.pick("receiving the response", "la recepción de la respuesta"),
        None => facts.lang.pick("the client's own work between the steps", "el trabajo del cliente entre los pasos"),
    };
    let (call, total) = (call(facts, timing), duration(total));
    Some(say!(
        facts.lang,
        "The slowest call was {call}, at {total}. The largest part, {share}%, went to {cause}.",
        "La llamada más lenta fue {call}, con {total}. La mayor parte, un {share} %, se fue en {cause}.",
    ))
}

fn connections(facts: &Facts<'_>) -> Option<String> {
    let lang = facts.lang;
    let mut sent = HashMap::<u32, usize>::new();
    for (_, entry) in facts.placed().filter(|(_, entry)| entry.sender == Party::Client) {
        *sent.entry(entry.place.as_ref()?.stream).or_default() += 1;
    }
    let (messages, connections) = (sent.values().sum::<usize>(), lang.connections(sent.len()));
    if messages < 3 {
        return None;
    }
    if messages > sent.len() {
        return Some(say!(
            lang,
            "The client sent its {messages} messages over {connections}, so not every message paid for a handshake.",
            "El cliente envió sus {messages} mensajes por {connections}, de modo que no todos necesitaron una negociación previa.",
        ));
    }
    let phases =
        facts.timings.iter().flat_map(|timing| [Phase::Dns, Phase::Tcp, Phase::Tls].map(|phase| timing.of(phase)));
    let cost = duration(phases.flatten().sum());
    let total = duration(facts.timings.iter().map(|timing| timing.end().duration_since(timing.start())).sum());
    Some(say!(
        lang,
        "The client opened a new connection for every request ({connections}). Lookups and handshakes took {cost} of the calls' {total}; keeping one connection open would save most of that.",
        "El cliente abrió una conexión nueva para cada solicitud ({connections}). Las consultas DNS y las negociaciones ocuparon {cost} de los {total} de las llamadas; mantener abierta una conexión ahorraría la mayor parte.",
    ))
}

fn losses(facts: &Facts<'_>) -> Option<String> {
    let lang = facts.lang;
    let frames = |pick: fn(&Flow) -> &[u32]| {
        let flows = facts.streams.iter().flat_map(|stream| [&stream.from_client, &stream.from_server]);
        let mut frames: Vec<_> = flows.flat_map(pick).copied().collect();
        frames.sort_unstable();
        (!frames.is_empty()).then(|| (lang.frames(frames.len()), lang.list(words::runs(&frames, "–"))))
    };
    let repeated = frames(|flow| &flow.retransmissions).map(|(count, list)| {
        say!(
            lang,
            "Retransmissions: {count} repeated bytes that the capture already had ({list}).",
            "Retransmisiones: hay {count} con bytes que la captura ya tenía ({list}).",
        )
    });
    let late = frames(|flow| &flow.late).map(|(count, list)| {
        say!(
            lang,
            "Out of order: {count} filled a hole, having been overtaken, or lost and sent again ({list}). TCP holds back what follows a hole until it is filled.",
            "Fuera de orden: hay {count} que llenaron un hueco, por llegar tarde o por reenviarse tras una pérdida ({list}). TCP retiene lo que sigue a un hueco hasta llenarlo.",
        )
    });
    let found = [repeated, late].into_iter().flatten().reduce(|one, other| format!("{one} {other}"));
    Some(found.unwrap_or_else(|| {
        say!(
            lang,
            "No data was retransmitted or arrived out of order.",
            "No hubo datos retransmitidos ni fuera de orden."
        )
    }))
}

fn resets(facts: &Facts<'_>) -> Option<String> {
    let lang = facts.lang;
    let open_calls = facts.timings.iter().filter(|timing| timing.total().is_none());
    let waiting: HashSet<_> =
        open_calls.filter_map(|timing| Some(facts.entries[timing.request].place.as_ref()?.stream)).collect();
    let by_side = |(sender, side): (Party, &str)| {
        let resets = facts.streams.iter().filter_map(|stream| match stream.flow(sender).close? {
            Close::Reset(moment) => Some((moment.frame, stream.number)),
            Close::Fin(_) => None,
        });
        resets.clone().next()?;
        let (connections, frames) =
            (lang.connections(resets.clone().count()), lang.list(resets.clone().map(|(frame, _)| frame)));
        let effect = if resets.clone().any(|(_, stream)| waiting.contains(&stream)) {
            lang.pick("A call was left without its response.", "Una llamada se quedó sin respuesta.")
        } else {
            lang.pick(
                "No call was cut off: a program that closes a socket with unread data sends one.",
                "No se interrumpió ninguna llamada: lo envía un programa que cierra un socket con datos sin leer.",
            )
        };
        Some(say!(
            lang,
            "The {side} ended {connections} with a reset (RST: {frames}). {effect}",
            "El {side} terminó {connections} con un reinicio (RST: {frames}). {effect}",
        ))
    };
    let sides = [(Party::Client, lang.pick("client", "cliente")), (Party::Server, lang.pick("server", "servidor"))];
    sides.into_iter().filter_map(by_side).reduce(|one, other| format!("{one} {other}"))
}

fn failed_attempts(facts: &Facts<'_>) -> Option<String> {
    let server = facts.example()?.server;
    let is_server =
        |address: std::net::IpAddr| address == server.ip() || (address.is_loopback() && server.ip().is_loopback());
    let failed = facts.capture.streams.iter().filter(|stream| {
        stream.syn_ack.is_none()
            && stream.from_client.bytes == 0
            && stream.server.port() == server.port()
            && is_server(stream.server.ip())
    });
    let frames: Vec<_> = failed.filter_map(|stream| Some(stream.syn?.frame)).collect();
    let frames = Some(facts.lang.list(frames)).filter(|frames| !frames.is_empty())?;
    Some(say!(
        facts.lang,
        "The server's port refused or ignored an attempt to connect (SYN in frame {frames}).",
        "El puerto del servidor rechazó o ignoró un intento de conexión (SYN en la trama {frames}).",
    ))
}

fn unanswered(facts: &Facts<'_>) -> Option<String> {
    let calls = facts.timings.iter().filter(|timing| timing.total().is_none()).map(|timing| call(facts, timing));
    let calls = Some(facts.lang.list(calls)).filter(|calls| !calls.is_empty())?;
    Some(say!(facts.lang, "The capture holds no response to {calls}.", "La captura no contiene respuesta a {calls}."))
}
