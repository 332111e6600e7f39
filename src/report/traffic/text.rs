//! Exchanges as terminal text.

use itertools::Itertools;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::exchange::{Exchange, Status, describe, milliseconds};
use crate::jsonrpc::ErrorObject;
use crate::mcp::task::Task;
use crate::mcp::{List, Outcome, Party, method};
use crate::report::kit::style::{BOLD, CYAN, DIM, GREEN, RED, YELLOW};
use crate::sys::lang::tell;
use crate::sys::text::{excerpt, printable, text_of};
use crate::transcript::Record;
use crate::transcript::mask::view;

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
        if at == Record::NO_TIME {
            return String::new();
        }
        let at = at.to_zoned_datetime(self.zone.clone());
        let is_new_day = self.day.replace(at.date()) != Some(at.date());
        if is_new_day { format!("{BOLD}{}{BOLD:#}\n", at.strftime("%Y-%m-%d (UTC%:z)")) } else { String::new() }
    }

    /// The lines of one exchange, each ended by a newline.
    pub fn lines(&self, exchange: &Exchange<'_>) -> String {
        let record = exchange.record;
        let at = record.time().map(|at| at.to_zoned_datetime(self.zone.clone()).strftime("%H:%M:%S%.3f").to_string());
        let server = if record.server.is_empty() { String::new() } else { excerpt(&record.server, 24) + " " };
        let mut out = format!("{DIM}{}{DIM:#} {CYAN}{server}{CYAN:#}", at.as_deref().unwrap_or("--:--:--.---"));
        let Some(call) = exchange.call else {
            let style = if exchange.has_failed() { RED } else { DIM };
            let most = if self.detail == Detail::Full { usize::MAX } else { 2 * BRIEF };
            return format!("{out}{style}· {}{style:#}\n", excerpt(&describe(record), most));
        };
        let method = excerpt(exchange.method().unwrap_or("?"), 60);
        let id = exchange.request().or(exchange.response()).and_then(|message| message.get("id"));
        let id = id.map(|id| format!(" #{}", excerpt(&id.to_string(), 40))).unwrap_or_default();
        if let Some(request) = exchange.request() {
            let subject = exchange.subject().map(|name| format!(" {}", excerpt(name, 80))).unwrap_or_default();
            out += &format!("{} {BOLD}{method}{subject}{BOLD:#}{DIM}{id}{DIM:#}", arrow(record.sender));
            out += &self.body(request, || gist_of_request(&method, &request["params"]));
        } else {
            out += &tell!(
                "{DIM}{method}{id} (the request is not in the log){DIM:#}\n",
                "{DIM}{method}{id} (la solicitud no está en el registro){DIM:#}\n"
            );
        }
        let indent = " ".repeat(13 + server.chars().count());
        let (style, word) = match exchange.status() {
            Status::Answered(Outcome::Success) => (GREEN, tell!("ok", "bien")),
            Status::Answered(Outcome::InputRequired) => (YELLOW, tell!("input required", "pide datos")),
            Status::Answered(Outcome::ToolError) => (RED, tell!("tool error", "error de la herramienta")),
            Status::Answered(Outcome::Error) => (RED, "error".into()),
            Status::Unanswered => (YELLOW, tell!("no answer", "sin respuesta")),
            Status::Cut => (DIM, tell!("answer cut short in the log", "respuesta recortada en el registro")),
            Status::Refused(status) => {
                return tell!(
                    "{out}{indent}  {YELLOW}refused with HTTP {status}{YELLOW:#}\n",
                    "{out}{indent}  {YELLOW}rechazada con HTTP {status}{YELLOW:#}\n"
                );
            }
            Status::Notification | Status::Note | Status::Fault => return out,
        };
        let Some(response) = call.response else {
            return format!("{out}{indent}  {style}{word}{style:#}\n");
        };
        let latency = exchange.latency().map(|latency| format!(" {}", duration(latency))).unwrap_or_default();
        out += &format!("{indent}{} {style}{word}{style:#}{latency}", arrow(response.record.sender));
        out + &self.body(response.message, || gist_of_response(response.message))
    }

    /// What follows a message's heading, up to the end of its last line.
    fn body(&self, message: &Value, gist: impl FnOnce() -> String) -> String {
        if self.detail == Detail::Full {
            return format!("\n    {}\n", printable(&format!("{message:#}")).replace('\n', "\n    "));
        }
        match excerpt(&gist(), BRIEF).as_str() {
            "" | "{}" | "null" => "\n".to_owned(),
            gist => format!("  {DIM}{gist}{DIM:#}\n"),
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
    if Outcome::of_response(response) == Outcome::Error {
        return ErrorObject::lenient(&response["error"]).to_string();
    }
    let result = &response["result"];
    if let Some(task) = Task::created_by(result).or(Task::new(result)) {
        let outcome = task.outcome().map(|outcome| match outcome {
            Ok(result) => gist_of_response(&json!({"result": result})),
            Err(error) => gist_of_response(&json!({"error": error})),
        });
        let said = outcome.or(task.status_message().map(str::to_owned)).map(|said| format!(": {said}"));
        let (status, said) = (text_of(&task.json()["status"]), said.unwrap_or_default());
        return tell!("task {status}{said}", "tarea {status}{said}");
    }
    if let Some(tools) = result[List::TOOLS.member].as_array() {
        return tell!("{} listed: {}", "{} en la lista: {}", tools.len(), List::TOOLS.names(result).join(", "));
    }
    if let Some(text) = result["content"][0]["text"].as_str() {
        return text.split_whitespace().take(BRIEF).join(" ");
    }
    let mut result = result.clone();
    view::remove_envelope(&mut result);
    result.to_string()
}
