//! Writes the report. Every figure in it comes from the capture or the log.

mod advice;
mod application;
mod calls;
mod comments;
mod diagrams;
mod facts;
mod hosts;
mod layers;
mod messages;
mod notices;
mod remarks;
mod rpc;
mod summary;
mod tls;
mod transport;
mod turns;

use itertools::Itertools;

pub use comments::comments;
pub use hosts::{command, no_such_host};
pub use notices::{notes, warnings};

use super::words;
use crate::capture::Correlation;
use crate::dissect::Capture;
use crate::report::kit::Document;
use crate::sys::lang::Lang;
use facts::Facts;

/// `name` is the capture file's.
pub fn document(correlation: &Correlation, capture: &Capture, name: &str, lang: Lang) -> Document {
    let facts = Facts::new(correlation, capture, lang);
    let mut sections = vec![
        summary::section(&facts, name),
        messages::table(&facts),
        messages::kinds(&facts),
        hosts::section(&facts),
        turns::table(&facts),
        turns::kinds(&facts),
        diagrams::sequence(&facts),
        calls::timing(&facts),
        remarks::section(&facts),
    ];
    if let Some(stream) = facts.example {
        sections.extend([
            layers::link(&facts, stream),
            layers::network(&facts, stream),
            transport::tcp(&facts, stream),
            tls::section(&facts, stream),
            application::section(&facts, stream),
        ]);
    }
    sections.push(messages::contents(&facts));
    sections.retain(|section| !section.blocks.is_empty());
    let title = match facts.placed().map(|(_, entry)| entry.is_mcp).max() {
        Some(true) => lang.pick("MCP traffic analysis", "Análisis de tráfico MCP"),
        Some(false) => lang.pick("JSON-RPC traffic analysis", "Análisis de tráfico JSON-RPC"),
        None => lang.pick("Traffic analysis", "Análisis de tráfico"),
    };
    let subtitle =
        [facts.example.map(|stream| facts.server_name(stream)), capture.period.map(|(start, _)| words::date(start))];
    Document { lang, subtitle: subtitle.into_iter().flatten().join(" · ").into(), sections, ..Document::new(title) }
}
