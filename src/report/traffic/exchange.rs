//! The items of a log, and the filter that chooses among them.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::jsonrpc::Kind;
use crate::mcp::task::{self, Task};
use crate::mcp::{Outcome, Party, method};
use crate::sys::lang::tell;
use crate::transcript::{Call, Event, Record, pair};

/// One item of the log: a call, or something else that happened.
#[derive(Clone, Copy, Debug)]
pub struct Exchange<'a> {
    /// The record that it began with.
    pub record: &'a Record,
    pub call: Option<Call<'a>>,
    /// Another program's log has only the start of the answer.
    is_answer_cut: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Answered(Outcome),
    Unanswered,
    /// It was answered, and the logger cut the answer short.
    Cut,
    /// HTTP turned the request away with this status, so no answer is due.
    Refused(u16),
    Notification,
    /// Something that is no message and no fault, such as a line of stderr.
    Note,
    /// Bytes that are no message, a broken stream, a refusal by HTTP, a crash.
    Fault,
}

/// An empty filter keeps everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub server: Option<String>,
    /// Whole methods, or what comes before a `/`, as in `tools`.
    pub methods: Vec<String>,
    pub tools: Vec<String>,
    pub errors_only: bool,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// The exchanges that pass the filter, in the order in which they began.
pub fn exchanges<'a>(records: &'a [Record], filter: &Filter) -> Vec<Exchange<'a>> {
    let calls = pair(records).into_iter().filter_map(|call| {
        let first = call.request.or(call.response)?;
        Some((first.index, Exchange::new(first.record, Some(call))))
    });
    let events = records.iter().enumerate().filter(|(_, record)| is_event(record));
    let mut all: Vec<_> = calls.chain(events.map(|(index, record)| (index, Exchange::new(record, None)))).collect();
    all.sort_by_key(|(index, _)| *index);
    mark_cut_answers(all.iter_mut().rev().map(|(_, exchange)| exchange));
    all.into_iter().map(|(_, exchange)| exchange).filter(|exchange| filter.keeps(exchange)).collect()
}

/// A cut answer belongs to the latest open request of its method.
fn mark_cut_answers<'a: 'b, 'b>(latest_first: impl Iterator<Item = &'b mut Exchange<'a>>) {
    let mut cut: HashMap<_, usize> = HashMap::new();
    for exchange in latest_first {
        let record = exchange.record;
        if let Some(method) = method_cut_short(record) {
            *cut.entry((&record.server, method, record.sender.other())).or_default() += 1;
        } else if !cut.is_empty()
            && exchange.status() == Status::Unanswered
            && let Some(left @ 1..) =
                exchange.method().and_then(|method| cut.get_mut(&(&record.server, method, record.sender)))
        {
            *left -= 1;
            exchange.is_answer_cut = true;
        }
    }
}

fn method_cut_short(record: &Record) -> Option<&str> {
    record.logged_method.as_deref().filter(|_| matches!(record.event, Event::Limit(_)) && record.run.is_none())
}

impl<'a> Exchange<'a> {
    pub fn new(record: &'a Record, call: Option<Call<'a>>) -> Self {
        Self { record, call, is_answer_cut: false }
    }

    pub fn method(&self) -> Option<&'a str> {
        self.call?.method()
    }

    pub fn request(&self) -> Option<&'a Value> {
        Some(self.call?.request?.message)
    }

    pub fn response(&self) -> Option<&'a Value> {
        Some(self.call?.response?.message)
    }

    /// The tool, prompt or resource that is asked for.
    pub fn subject(&self) -> Option<&'a str> {
        self.request()?["params"][method::subject_member(self.method()?)?].as_str()
    }

    pub fn tool(&self) -> Option<&'a str> {
        self.subject().filter(|_| self.method() == Some(method::TOOLS_CALL))
    }

    pub fn latency(&self) -> Option<SignedDuration> {
        let call = self.call?;
        let latency = call.response?.record.time()?.duration_since(call.request?.record.time()?);
        // Another program's log may give a call one time, or round its two to the same.
        Some(latency).filter(|latency| !latency.is_zero() || self.record.run.is_some())
    }

    pub fn status(&self) -> Status {
        match (self.request(), self.response()) {
            (_, Some(response)) => Status::Answered(self.outcome(response)),
            (Some(_), None) if self.is_answer_cut => Status::Cut,
            (Some(request), None) if Kind::of(request) == Some(Kind::Request) => {
                self.call.and_then(|call| call.refusal).map_or(Status::Unanswered, Status::Refused)
            }
            (Some(_), None) => Status::Notification,
            (None, None) => match &self.record.event {
                Event::Open { .. } | Event::Stderr(_) => Status::Note,
                Event::Limit(_) if method_cut_short(self.record).is_some() => Status::Note,
                Event::Exit(exit) if exit.killed || exit.code == Some(0) => Status::Note,
                _ => Status::Fault,
            },
        }
    }

    /// A poll that finds its task failed counts as that failure.
    fn outcome(&self, response: &Value) -> Outcome {
        let polled = Task::new(&response["result"]).filter(|_| self.method() == Some(method::TASKS_GET));
        match polled.map(|task| (task.outcome(), task.status())) {
            Some((Some(Ok(result)), _)) => Outcome::of_result(result),
            Some((_, Some(task::Status::Failed))) => Outcome::Error,
            Some((_, Some(task::Status::InputRequired))) => Outcome::InputRequired,
            _ => Outcome::of_response(response),
        }
    }

    /// A subscription is meant to stay open, so having no answer is no failure for it.
    pub fn has_failed(&self) -> bool {
        match self.status() {
            Status::Unanswered => self.method() != Some(method::LISTEN),
            Status::Answered(outcome) => outcome.is_failure(),
            status => status == Status::Fault,
        }
    }

    pub fn to_json(self) -> Value {
        json!({
            "line": self.record.line,
            "timestamp": self.record.time().map(|at| format!("{at:.6}")),
            "server": &*self.record.server,
            "direction": self.record.sender,
            "method": self.method(),
            "tool": self.tool(),
            "status": self.status().as_str(),
            "latency_ms": self.latency().map(milliseconds),
            "request": self.request(),
            "response": self.response(),
            "event": self.call.is_none().then(|| describe(self.record)),
        })
    }
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Answered(Outcome::Success) => "ok",
            Self::Answered(Outcome::InputRequired) => "input_required",
            Self::Answered(Outcome::ToolError) => "tool_error",
            Self::Answered(Outcome::Error) => "error",
            Self::Unanswered => "unanswered",
            Self::Cut => "cut",
            Self::Refused(_) => "refused",
            Self::Notification => "notification",
            Self::Note => "note",
            Self::Fault => "fault",
        }
    }
}

impl Filter {
    pub fn keeps(&self, exchange: &Exchange<'_>) -> bool {
        let is_under = |wanted: &String| {
            let rest = exchange.method().and_then(|method| method.strip_prefix(wanted.trim_end_matches(['/', '*'])));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.server.as_ref().is_none_or(|server| **server == *exchange.record.server)
            && (self.methods.is_empty() || self.methods.iter().any(is_under))
            && (self.tools.is_empty() || self.tools.iter().any(|tool| Some(tool.as_str()) == exchange.tool()))
            && (!self.errors_only || exchange.has_failed())
            && self.since.is_none_or(|since| exchange.record.at >= since)
            && self.until.is_none_or(|until| exchange.record.at <= until)
    }
}

/// Whether a record says something that its messages do not.
pub(super) fn is_event(record: &Record) -> bool {
    match &record.event {
        Event::Message(_) if record.messages().is_empty() => !is_transport_text(record),
        Event::Message(_) => record.messages().iter().any(|message| Kind::of(message).is_none()),
        // 405 is how a server says that it has no stream to offer, or no session to end.
        Event::NoBody => http_status(record).is_some_and(|status| status >= 400 && status != 405),
        Event::End { error } => error.is_some(),
        _ => true,
    }
}

/// HTTP+SSE names its endpoint in an event, and may answer a POST with a text such as `Accepted`.
fn is_transport_text(record: &Record) -> bool {
    let name = record.sse.as_ref().and_then(|sse| sse.event.as_deref());
    http_status(record) == Some(202) || name.is_some_and(|name| name != "message")
}

pub fn describe(record: &Record) -> String {
    let sender = match record.sender {
        Party::Client => tell!("client", "cliente"),
        Party::Server => tell!("server", "servidor"),
    };
    match (&record.event, http_status(record).filter(|status| *status >= 300)) {
        (Event::Open { target, .. }, _) => tell!("connected to {target}", "conectado a {target}"),
        (Event::Message(payload), Some(status)) => format!("HTTP {status}: {}", payload.text()),
        (Event::Message(payload), None) => {
            tell!("not JSON-RPC, from the {sender}: {}", "no es JSON-RPC, del {sender}: {}", payload.text())
        }
        (Event::NoBody, status) => format!("HTTP {}", status.unwrap_or_default()),
        (Event::Unfinished(payload), _) => {
            tell!("cut off, from the {sender}: {}", "incompleto, del {sender}: {}", payload.text())
        }
        (Event::End { error }, _) => {
            tell!("the stream broke: {}", "el flujo se interrumpió: {}", error.as_deref().unwrap_or_default())
        }
        (Event::Timeout { id }, _) => tell!("the client stopped waiting for #{id}", "el cliente dejó de esperar #{id}"),
        (Event::Limit(text), _) => tell!("a limit was met: {text}", "se alcanzó un límite: {text}"),
        (Event::Stderr(text), _) => format!("stderr: {text}"),
        (Event::Exit(exit), _) => tell!("the server {exit}", "el servidor {exit}"),
    }
}

fn http_status(record: &Record) -> Option<u16> {
    record.http.as_ref()?.status
}

pub fn milliseconds(duration: SignedDuration) -> f64 {
    duration.as_micros() as f64 / 1e3
}
