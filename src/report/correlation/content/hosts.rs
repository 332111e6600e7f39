//! The hosts that a report could be about, and the command for each.

use itertools::Itertools;

use super::advice::with_advice;
use super::facts::Facts;
use crate::capture::hosts::{self, Content, Host, Sign, Wanted};
use crate::capture::{Correlation, Survey};
use crate::dissect::Capture;
use crate::report::correlation::words::{code, plain, stream_filter};
use crate::report::kit::{Block, Section, Shape, Text};
use crate::sys::lang::{Lang, say};
use crate::sys::process::quote;
use crate::sys::text::closest;

const MOST_HOSTS: usize = 15;
/// A filter with more of them is of no use in a table.
const MOST_STREAMS: usize = 100;

pub fn section(facts: &Facts<'_>) -> Section {
    let (lang, survey) = (facts.lang, &facts.correlation.survey);
    let is_covered = |host: &Host| {
        host.content == Content::JsonRpc || facts.focus.is_some_and(|focus| focus.streams == host.streams)
    };
    let hosts = survey.hosts.iter().filter(|host| !is_covered(host)).collect_vec();
    let shown = &hosts[..hosts.len().min(MOST_HOSTS)];
    let columns = [
        ("#", "#", Shape::Number),
        ("Host", "Host", Shape::Prose),
        ("Port", "Puerto", Shape::Number),
        ("Turns", "Turnos", Shape::Number),
        ("Bytes C→S", "Bytes C→S", Shape::Number),
        ("Bytes S→C", "Bytes S→C", Shape::Number),
        ("Points", "Puntos", Shape::Number),
        ("Evidence", "Indicios", Shape::Prose),
        ("Wireshark filter", "Filtro de Wireshark", Shape::Filter),
    ];
    let table = facts.table(columns, (1..).zip(shown).map(|(rank, host)| row(rank, host, lang)));
    let mut blocks = table.without_empty_columns().with_legend(legend(&hosts, lang));
    if !blocks.is_empty() {
        blocks.push(Block::prose(lang.pick(
            "For the report by layer on one of them, run its command:",
            "Para obtener el informe por capas de uno de ellos, ejecute su comando:",
        )));
        blocks.push(Block::Evidence(shown.iter().map(|host| command(survey, host)).collect()));
    }
    if facts.example.is_some() {
        facts.section("Other hosts", "Otros hosts", blocks)
    } else {
        facts.section("Hosts in the capture", "Hosts de la captura", blocks)
    }
}

/// Which connections the report is about, and how sure that is.
pub fn notes(correlation: &Correlation, capture: &Capture, lang: Lang) -> Vec<String> {
    let survey = &correlation.survey;
    let mut notes = Vec::new();
    if capture.lacks_other_http && correlation.streams.is_empty() && survey.turns.is_empty() {
        notes.push(say!(
            lang,
            "The capture has more connections of HTTP without JSON-RPC than are kept, so some are left out.",
            "La captura tiene más conexiones de HTTP sin JSON-RPC de las que se conservan, así que se omiten algunas.",
        ));
    }
    let Some(focus) = &survey.focus else { return notes };
    let host = code(&focus.wanted);
    notes.push(if focus.is_asked {
        say!(
            lang,
            "Only the connections to {host} were searched, as `--server` asked.",
            "Solo se examinaron las conexiones a {host}, como se pidió con `--server`.",
        )
    } else if survey.turns.is_empty() {
        say!(
            lang,
            "This report is about {host}; no likelier host was found.",
            "Este informe trata de {host}; no se halló un host más probable."
        )
    } else {
        say!(
            lang,
            "This report is about {host}, the only likely host in the capture.",
            "Este informe trata de {host}, el único host probable de la captura.",
        )
    });
    if focus.names.len() > 1 {
        notes.push(say!(
            lang,
            "That address serves {}. Give one name to `--server` to keep them apart.",
            "Esa dirección sirve a {}. Indique un solo nombre en `--server` para separarlos.",
            lang.list(focus.names.iter().map(code)),
        ));
    }
    if focus.doubtful > 0 {
        notes.push(say!(
            lang,
            "No name was seen on {}, to an address that other names have too. That traffic may be another site's.",
            "No se vio ningún nombre en {} hacia una dirección que también tienen otros nombres. Ese tráfico puede ser de otro sitio.",
            lang.connections(focus.doubtful),
        ));
    }
    if let unread @ 1.. = survey.turns.iter().map(|turn| turn.stream).unique().count() {
        let keys = if capture.has_keys {
            lang.pick(", not even with the keys that were given", ", ni siquiera con las claves proporcionadas")
        } else {
            ""
        };
        let sentence = say!(
            lang,
            "The content of {connections} cannot be read{keys}, so it is given as turns.",
            "No se puede leer el contenido de {connections}{keys}, así que se presenta por turnos.",
            connections = lang.connections(unread),
        );
        notes.push(with_advice(sentence, correlation, capture, lang));
    }
    notes
}

pub fn command(survey: &Survey, host: &Host) -> String {
    format!("{} --server {}", survey.command, quote(&host.wanted.to_string()))
}

/// The error for a `--server` that matches nothing.
pub fn no_such_host(capture: &Capture, wanted: &Wanted, lang: Lang) -> String {
    const MOST_NAMED: usize = 50;
    let (hosts, asked) = (hosts::list(capture), plain(&wanted.to_string()));
    let mut text = say!(
        lang,
        "the capture has no connection to {asked} with TLS, HTTP or JSON-RPC",
        "la captura no tiene ninguna conexión a {asked} con TLS, HTTP o JSON-RPC",
    );
    if hosts.is_empty() {
        return text
            + lang.pick(
                ", and none to any other host; check the interface that it was taken on",
                ", ni a ningún otro host; revise la interfaz en la que se tomó",
            );
    }
    let names = hosts.iter().map(|host| host.wanted.host.as_str());
    if let Some(near) = closest(&wanted.host, names).filter(|near| *near != wanted.host && wanted.address().is_none()) {
        text += &say!(lang, "; did you mean {near}?", "; ¿quiso decir {near}?");
    }
    text += lang.pick("\nIts hosts, the likeliest first:", "\nSus hosts, empezando por el más probable:");
    for host in hosts.iter().take(MOST_NAMED) {
        let (port, addresses) = (host.port, lang.list(&host.addresses));
        text += &say!(lang, "\n  {}  ({addresses}, port {port})", "\n  {}  ({addresses}, puerto {port})", host.wanted);
    }
    if let more @ 1.. = hosts.len().saturating_sub(MOST_NAMED) {
        text += &say!(lang, "\n  and {more} more", "\n  y {more} más");
    }
    text
}

fn row(rank: usize, host: &Host, lang: Lang) -> [Text; 9] {
    let evidence = match host.content {
        Content::Unread | Content::JsonRpc => host.signs.iter().map(|&sign| name(sign, lang)).join(", "),
        Content::OtherHttp => say!(lang, "HTTP with no JSON-RPC", "HTTP sin JSON-RPC"),
        Content::Nothing => say!(lang, "no data beyond handshakes", "sin datos aparte de la negociación"),
    };
    let if_unread = |figure: String| if host.content == Content::Unread { figure.into() } else { Text::default() };
    [
        rank.to_string().into(),
        Text::code(&host.name.as_deref().map_or_else(|| host.wanted.host.clone(), plain)),
        host.port.to_string().into(),
        if_unread(host.turns.to_string()),
        host.bytes[0].to_string().into(),
        host.bytes[1].to_string().into(),
        if_unread(host.score().to_string()),
        evidence.into(),
        if host.streams.len() <= MOST_STREAMS { Text::code(&stream_filter(&host.streams)) } else { Text::default() },
    ]
}

fn name(sign: Sign, lang: Lang) -> &'static str {
    match sign {
        Sign::NamedMcp => lang.pick("name", "nombre"),
        Sign::SeveralTurns => lang.pick("several turns", "varios turnos"),
        Sign::NotBrowser => lang.pick("unlike a browser", "no parece navegador"),
        Sign::OpenedInCapture => lang.pick("new", "nueva"),
        Sign::SmallRequests => lang.pick("small", "pequeñas"),
        Sign::QuickAnswers => lang.pick("quick", "rápidas"),
    }
}

fn legend(hosts: &[&Host], lang: Lang) -> String {
    let mut text = Vec::new();
    if hosts.iter().any(|host| host.content == Content::Unread) {
        text.push(say!(
            lang,
            "Nothing here shows that a host speaks MCP: the order only says where to look first. A host gets two points each for `mcp` in its name, for several turns (three or more requests with an answer), and for a ClientHello unlike a browser's. It gets one each for a new connection during the capture, for small requests (under 2000 bytes on average), and for answers that are mostly quick (under a second).",
            "Nada de esto demuestra que un host hable MCP: el orden solo indica dónde mirar primero. Un host suma dos puntos por tener `mcp` en el nombre, dos por varios turnos (tres o más solicitudes con respuesta) y dos por un ClientHello que no parece de navegador. Suma uno por una conexión nueva durante la captura, uno por solicitudes pequeñas (menos de 2000 bytes en promedio) y uno por respuestas en su mayoría rápidas (menos de un segundo).",
        ));
    }
    text.push(say!(lang, "Bytes are those that TCP carried.", "Los bytes son los que transportó TCP."));
    if let more @ 1.. = hosts.len().saturating_sub(MOST_HOSTS) {
        text.push(say!(
            lang,
            "Hosts not listed: {more}; `--format json` has them all.",
            "Hosts no listados: {more}; `--format json` los incluye todos.",
        ));
    }
    text.join(" ")
}
