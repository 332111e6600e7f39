//! The recorded answers, and which of them a request gets.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use serde_json_path::JsonPath;

use super::miss::{Miss, without_secrets};
use crate::jsonrpc::{Code, ErrorObject, Payload};
use crate::mcp::{meta, method};
use crate::sys::text::excerpt;
use crate::transcript::marker;
use crate::transcript::mask::{self, Comparison, view};
use crate::transcript::turns::{Stream, Turn, turns};
use crate::transcript::{Located, REDACTED, Record, Redactor};

const BEYOND_LIMITS: &str = "mcp-lab replay: the recorded answer is beyond our limits on JSON";

pub struct Cassette {
    pub entries: Vec<Entry>,
    groups: Vec<Group>,
    /// The groups by their params, with each redacted value left out. First comes where those values are.
    index: BTreeMap<Vec<String>, HashMap<String, Vec<usize>>>,
    /// The groups by their params as they stand.
    exact: HashMap<String, Vec<usize>>,
    ignored: Vec<JsonPath>,
    /// What redacted the records. It knows the values that the file has in plain text, and `seen` their markers.
    redactor: Redactor,
    seen: Arc<HashSet<String>>,
}

/// One recorded request or notification, and all that it brought.
#[derive(Debug)]
pub struct Entry {
    pub method: String,
    pub line: Option<usize>,
    pub label: String,
    pub is_stateless: bool,
    pub cues: Vec<Cue>,
    /// `None` for a notification, and for a request that the server left open.
    response: Option<Payload>,
    pub delay: Duration,
    pub status: Option<u16>,
    /// Whether `--strict` expects a client to ask for it.
    pub is_expected: bool,
    /// The server turned down the client's era or revision, which says nothing to another client.
    pub is_refusal: bool,
}

/// A notification or request of the server's.
#[derive(Clone, Debug)]
pub struct Cue {
    pub message: Value,
    /// What the client said to a request.
    pub answer: Option<Value>,
    pub stream: Stream,
    /// From the entry's request.
    pub delay: Duration,
    pub follows_response: bool,
}

/// The entries that ask the same thing in the same revision, in recorded order.
#[derive(Debug)]
struct Group {
    method: String,
    params: Value,
    version: Option<String>,
    entries: Vec<usize>,
    /// Whether its params hold a hidden value that can be told from others.
    has_marker: bool,
}

/// How far one client has come.
#[derive(Debug, Default)]
pub struct Cursor {
    taken: HashMap<usize, usize>,
    first_group: Option<usize>,
    has_reached_end: bool,
    /// What this client sends in place of each hidden value.
    secrets: Option<Comparison>,
}

impl Cassette {
    /// What the `ignored` paths find in a request's params plays no part in matching.
    pub fn new(records: &[Record], ignored: Vec<JsonPath>, redactor: Redactor) -> Self {
        let seen = redactor.markers_of_seen_values().into();
        let turns = turns(records);
        let statuses: HashMap<_, _> = records
            .iter()
            .filter_map(|record| Some(((record.conversation(), record.exchange?), record.http.as_ref()?.status?)))
            .collect();
        let mut cassette = Self {
            entries: Vec::new(),
            groups: Vec::new(),
            index: BTreeMap::new(),
            exact: HashMap::new(),
            ignored,
            redactor,
            seen,
        };
        for (index, turn) in turns.iter().enumerate() {
            let record = turn.request.record;
            let status = record.exchange.and_then(|exchange| statuses.get(&(record.conversation(), exchange)));
            cassette.entries.push(Entry::new(turn, status.copied()));
            // Any other request with no answer was cut off, or refused by HTTP and sent again.
            let is_open = turn.is_abandoned || turn.is_subscription() || turn.method() == method::DISCOVER;
            if turn.response.is_some() || !turn.is_request() || is_open {
                cassette.file(index, turn);
            }
        }
        cassette
    }

    pub fn has_answers(&self) -> bool {
        self.entries.iter().any(|entry| entry.response.is_some())
    }

    /// The entry that answers this request now. Once a request's answers are used up it gets
    /// the last one again, unless the client is stateless and is starting over.
    pub fn take(&self, method: &str, params: &Value, cursor: &mut Cursor) -> Option<usize> {
        let (mut wanted, version) = (self.essence(method, params), version_of(method, params));
        if !self.seen.is_empty() {
            wanted = self.redactor.mark_seen_values(&wanted);
        }
        let mut ranked = Vec::new();
        for index in self.fitting(method, &wanted, self.secrets(cursor)) {
            let group = &self.groups[index];
            let is_foreign = group.version.as_deref() != version;
            let is_other_era = group.version.is_some() != version.is_some();
            if !(is_foreign && group.entries.iter().all(|entry| self.entries[*entry].is_refusal)) {
                ranked.push(((is_foreign, is_other_era), self.is_used_up(index, cursor), index));
            }
        }
        let (distance, is_used_up, index) = *ranked.iter().min()?;
        // Nothing says which of several hidden values this one is, and a guess would give another request's answer.
        let rivals = ranked.iter().filter(|(other, _, rival)| *other == distance && self.are_told_apart(index, *rival));
        let rivals: Vec<_> = rivals.map(|(.., rival)| *rival).collect();
        let outcomes = LazyCell::new(|| self.outcomes(index));
        if rivals.iter().any(|rival| self.outcomes(*rival) != *outcomes) {
            return None;
        }
        let group = &self.groups[index];
        if is_used_up && is_stateless(params) && self.is_starting_over(index, cursor) {
            *cursor = Cursor::default();
        }
        if group.has_marker && rivals.is_empty() {
            self.secrets(cursor).accepts(&group.params, &wanted);
        }
        let taken = cursor.taken.entry(index).or_default();
        let entry = *group.entries.get(*taken).or(group.entries.last())?;
        *taken += 1;
        if self.entries[entry].is_expected {
            cursor.first_group.get_or_insert(index);
            cursor.has_reached_end |= !self.entries[entry + 1..].iter().any(|later| later.is_expected);
        }
        Some(entry)
    }

    pub fn miss(&self, method: &str, params: &Value) -> Miss {
        let wanted = without_secrets(&self.essence(method, params));
        let subject = |params: &Value| method::subject_member(method).map(|member| params[member].clone());
        let rivals = self.groups.iter().filter(|group| group.method == method);
        let compared = rivals.map(|group| (group, mask::differences(&group.params, &wanted)));
        let nearest = compared.min_by_key(|(group, found)| (subject(&group.params) != subject(&wanted), found.len()));
        let entry = nearest.as_ref().and_then(|(group, _)| self.entries.get(*group.entries.first()?));
        let hidden = nearest.as_ref().filter(|(group, found)| group.has_marker && found.is_empty());
        Miss {
            label: label(method, &wanted),
            hidden_at: hidden.and_then(|(group, _)| path_of_marker("$", &group.params)),
            nearest: entry.map(|entry| (entry.label.clone(), entry.line)),
            differences: nearest.map(|(_, found)| found).unwrap_or_default(),
        }
    }

    fn file(&mut self, entry: usize, turn: &Turn<'_>) {
        let (method, params) = (turn.method(), self.essence(turn.method(), turn.params()));
        let version = version_of(method, turn.params());
        let whole = key(method, &params, &[]);
        let has_marker = marker::numbered_in(&whole).next().is_some();
        let alike = self.exact.entry(whole).or_default();
        if let Some(group) = alike.iter().find(|group| self.groups[**group].version.as_deref() == version) {
            return self.groups[*group].entries.push(entry);
        }
        alike.push(self.groups.len());
        let mut secrets = Vec::new();
        find_secrets(String::new(), &params, &mut secrets);
        let key = key(method, &params, &secrets);
        self.index.entry(secrets).or_default().entry(key).or_default().push(self.groups.len());
        let (method, version) = (method.to_owned(), version.map(str::to_owned));
        self.groups.push(Group { method, params, version, entries: vec![entry], has_marker });
    }

    /// The groups that ask this, given what the client has sent so far in place of hidden values.
    fn fitting(&self, method: &str, wanted: &Value, secrets: &mut Comparison) -> Vec<usize> {
        // A client sends back the markers that our answers gave it, and those stand for themselves.
        let whole = key(method, wanted, &[]);
        for echoed in marker::numbered_in(&whole) {
            if let Some(groups) = self.exact.get(&whole) {
                return groups.clone();
            }
            secrets.pair_off(echoed, echoed);
        }
        let found = self.index.iter().filter_map(|(hidden, groups)| groups.get(&key(method, wanted, hidden)));
        let fits = |index: &usize| match &self.groups[*index] {
            Group { has_marker: true, params, .. } => secrets.attempt(params, wanted).is_some(),
            Group { params, .. } => mask::is_match(params, wanted),
        };
        found.flatten().copied().filter(fits).collect()
    }

    fn secrets<'a>(&self, cursor: &'a mut Cursor) -> &'a mut Comparison {
        cursor.secrets.get_or_insert_with(|| Comparison::of_requests(self.seen.clone()))
    }

    /// Whether two groups that fit one request are known to have asked with different hidden values.
    fn are_told_apart(&self, one: usize, other: usize) -> bool {
        let (one, other) = (&self.groups[one], &self.groups[other]);
        one.has_marker && other.has_marker && one.params != other.params
    }

    /// What a group's requests were answered with, whichever hidden values the answers repeat.
    fn outcomes(&self, group: usize) -> Vec<String> {
        let responses = self.groups[group].entries.iter().filter_map(|entry| self.entries[*entry].response());
        responses
            .map(|response| marker::without_numbers(&format!("{} {}", response["result"], response["error"])))
            .collect()
    }

    fn essence(&self, method: &str, params: &Value) -> Value {
        // All of its params describe the caller.
        if method == method::INITIALIZE {
            return view::essence(&Value::Null);
        }
        let mut params = params.clone();
        for path in &self.ignored {
            let pointers: Vec<_> = path.query_located(&params).locations().map(|at| at.to_json_pointer()).collect();
            for pointer in pointers {
                params.pointer_mut(&pointer).into_iter().for_each(|value| *value = serde_json::json!({}));
            }
        }
        view::essence(&params)
    }

    fn is_used_up(&self, group: usize, cursor: &Cursor) -> bool {
        cursor.taken.get(&group).is_some_and(|taken| *taken >= self.groups[group].entries.len())
    }

    /// Either all of the sequence has been used, or the client has reached its end and is back at its own start.
    fn is_starting_over(&self, group: usize, cursor: &Cursor) -> bool {
        let is_done = |(index, other): (usize, &Group)| {
            self.is_used_up(index, cursor)
                || other.version != self.groups[group].version
                || !other.entries.iter().any(|entry| self.entries[*entry].is_expected)
        };
        (cursor.has_reached_end && cursor.first_group == Some(group)) || self.groups.iter().enumerate().all(is_done)
    }
}

impl Entry {
    /// It is parsed when it is asked for, so that a long recording costs little more than its size.
    pub fn response(&self) -> Option<Value> {
        let unreadable = || serde_json::json!({"error": ErrorObject::new(Code::INTERNAL_ERROR, BEYOND_LIMITS)});
        self.response.as_ref().map(|response| response.parse().0.unwrap_or_else(unreadable))
    }

    fn new(turn: &Turn<'_>, status: Option<u16>) -> Self {
        let since_request = |later: Located<'_>| {
            Duration::try_from(later.record.at.duration_since(turn.request.record.at)).unwrap_or_default()
        };
        let cues = turn.asides.iter().map(|aside| Cue {
            message: aside.message.message.clone(),
            answer: aside.answer.cloned(),
            stream: aside.stream,
            delay: since_request(aside.message),
            follows_response: aside.stream != Stream::Reply
                && turn.response.is_some_and(|response| response.index < aside.message.index || turn.is_opening()),
        });
        let response = turn.answer();
        let is_refusal = (turn.is_opening() && !turn.has_result())
            || turn.response.is_some_and(|response| response.message["error"]["code"] == Code::UNSUPPORTED_VERSION.0);
        Self {
            method: turn.method().to_owned(),
            line: turn.request.record.line,
            label: label(turn.method(), turn.params()),
            is_stateless: is_stateless(turn.params()),
            cues: cues.collect(),
            is_expected: response.is_some() && !is_refusal && !turn.is_opening() && turn.method() != method::PING,
            response,
            delay: turn.response.map(since_request).unwrap_or_default(),
            status,
            is_refusal,
        }
    }
}

pub fn is_stateless(params: &Value) -> bool {
    params["_meta"][meta::PROTOCOL_VERSION].is_string()
}

fn version_of<'a>(method: &str, params: &'a Value) -> Option<&'a str> {
    if method == method::INITIALIZE { &params["protocolVersion"] } else { &params["_meta"][meta::PROTOCOL_VERSION] }
        .as_str()
}

fn key(method: &str, params: &Value, secrets: &[String]) -> String {
    let mut params = params.clone();
    for pointer in secrets {
        params.pointer_mut(pointer).map(Value::take);
    }
    format!("{method} {params}")
}

/// The JSON pointer of each string with a redacted part.
fn find_secrets(pointer: String, value: &Value, found: &mut Vec<String>) {
    let mut visit = |step: String, inner| find_secrets(format!("{pointer}/{step}"), inner, found);
    match value {
        Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| visit(at.to_string(), item)),
        Value::Object(members) => {
            members.iter().for_each(|(name, member)| visit(name.replace('~', "~0").replace('/', "~1"), member));
        }
        Value::String(text) if text.contains(REDACTED) => found.push(pointer),
        _ => {}
    }
}

fn path_of_marker(path: &str, value: &Value) -> Option<String> {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(at, item)| path_of_marker(&format!("{path}[{at}]"), item))
        }
        Value::Object(members) => {
            members.iter().find_map(|(name, member)| path_of_marker(&view::member_path(path, name), member))
        }
        Value::String(text) => marker::numbered_in(text).next().map(|_| path.to_owned()),
        _ => None,
    }
}

fn label(method: &str, params: &Value) -> String {
    let subject = method::subject_member(method).and_then(|member| params[member].as_str());
    excerpt(&format!("{method} {}", subject.unwrap_or_default()), 120)
}
