//! Exchanges as terminal text.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{Exchange, Status, describe, milliseconds};
use crate::jsonrpc::ErrorObject;
use crate::mcp::{Party, method};
use crate::sys::text::{excerpt, printable};
use crate::transcript::mask::view;

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const RED: Style = AnsiColor::Red.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

/// How much of a message a brief line shows.
const BRIEF: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// A line for the request and a line for its answer.
    Brief,
    /// Whole messages, indented.
    Full,
}

/// Remembers the day, to name it only when it changes.
#[derive(Debug)]
pub struct Printer {
    zone: TimeZone,
    detail: Detail,
    day: Option<Date>,
}

impl Printer {
    pub fn new(zone: TimeZone, detail: Detail) -> Self {
        Self { zone, detail, day: None }
    }

    pub fn exchange(&mut self, exchange: &Exchange<'_>) -> String {
        self.heading(exchange.record.at) + &self.lines(exchange)
    }

    /// A line that names the day, unless the last one did.
    pub fn heading(&mut self, at: Timestamp) -> String {
        let at = at.to_zoned_datetime(self.zone.clone());
        match self.day.replace(at.date()) == Some(at.date()) {
            true => String::new(),
            false => format!("{BOLD}{}{BOLD:#}\n", at.strftime("%Y-%m-%d (UTC%:z)")),
        }
    }

    /// The lines of one exchange, each ended by a newline.
    pub fn lines(&self, exchange: &Exchange<'_>) -> String {
        let mut out = String::new();
        let record = exchange.record;
        let at = record.at.to_zoned_datetime(self.zone.clone());
        let server = if record.server.is_empty() { String::new() } else { excerpt(&record.server, 24) + " " };
        let _ = write!(out, "{DIM}{}{DIM:#} {CYAN}{server}{CYAN:#}", at.strftime("%H:%M:%S%.3f"));
        let Some(call) = exchange.call else {
            let style = if exchange.has_failed() { RED } else { DIM };
            let most = if self.detail == Detail::Full { usize::MAX } else { 2 * BRIEF };
            let _ = writeln!(out, "{style}· {}{style:#}", excerpt(&describe(record), most));
            return out;
        };
        let method = excerpt(exchange.method().unwrap_or("?"), 60);
        let id = exchange.request().or(exchange.response()).and_then(|message| message.get("id"));
        let id = id.map(|id| format!(" #{}", excerpt(&id.to_string(), 40))).unwrap_or_default();
        if let Some(request) = exchange.request() {
            let subject = exchange.subject().map(|name| format!(" {}", excerpt(name, 80))).unwrap_or_default();
            let _ = write!(out, "{} {BOLD}{method}{subject}{BOLD:#}{DIM}{id}{DIM:#}", arrow(record.sender));
            self.body(&mut out, request, || gist_of_request(&method, &request["params"]));
        } else {
            let _ = writeln!(out, "{DIM}{method}{id} (the request is not in the log){DIM:#}");
        }
        let indent = " ".repeat(13 + server.chars().count());
        let (style, word) = match exchange.status() {
            Status::Notification => return out,
            Status::Unanswered => (YELLOW, "no answer"),
            Status::InputRequired => (YELLOW, "input required"),
            Status::ToolError => (RED, "tool error"),
            Status::Error => (RED, "error"),
            _ => (GREEN, "ok"),
        };
        let Some(response) = call.response else {
            let _ = writeln!(out, "{indent}  {style}{word}{style:#}");
            return out;
        };
        let latency = exchange.latency().map(|latency| format!(" {}", duration(latency))).unwrap_or_default();
        let _ = write!(out, "{indent}{} {style}{word}{style:#}{latency}", arrow(response.record.sender));
        self.body(&mut out, response.message, || gist_of_response(response.message));
        out
    }

    fn body(&self, out: &mut String, message: &Value, gist: impl FnOnce() -> String) {
        if self.detail == Detail::Full {
            out.push('\n');
            for line in printable(&format!("{message:#}")).lines() {
                let _ = writeln!(out, "    {line}");
            }
            return;
        }
        match excerpt(&gist(), BRIEF).as_str() {
            "" | "{}" | "null" => out.push('\n'),
            gist => {
                let _ = writeln!(out, "  {DIM}{gist}{DIM:#}");
            }
        }
    }
}

pub(super) fn duration(duration: SignedDuration) -> String {
    match milliseconds(duration) {
        ms if ms.abs() < 100.0 => format!("{ms:.1} ms"),
        ms if ms.abs() < 1e3 => format!("{ms:.0} ms"),
        ms => format!("{:.2} s", ms / 1e3),
    }
}

fn arrow(sender: Party) -> char {
    if sender == Party::Client { '→' } else { '←' }
}

fn gist_of_request(method: &str, params: &Value) -> String {
    match method::subject_member(method) {
        Some(_) => params["arguments"].to_string(),
        None => view::without_caller(params).to_string(),
    }
}

fn gist_of_response(response: &Value) -> String {
    if !response["error"].is_null() {
        return ErrorObject::lenient(&response["error"]).to_string();
    }
    let result = &response["result"];
    if let Some(tools) = result["tools"].as_array() {
        let names: Vec<_> = tools.iter().filter_map(|tool| tool["name"].as_str()).collect();
        return format!("{} listed: {}", tools.len(), names.join(", "));
    }
    if let Some(text) = result["content"][0]["text"].as_str() {
        return text.split_whitespace().take(BRIEF).collect::<Vec<_>>().join(" ");
    }
    let mut result = result.clone();
    view::remove_envelope(&mut result);
    result.to_string()
}
