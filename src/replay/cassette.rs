//! The recorded entries, and which of them a request gets.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use serde_json::{Value, json};
use serde_json_path::JsonPath;

use super::entry::{Entry, label};
use super::miss::{Miss, without_secrets};
use crate::mcp::{era, meta, method, task};
use crate::transcript::mask::{self, Comparison, view, walk};
use crate::transcript::turns::{Turn, turns};
use crate::transcript::{Record, Redactor, marker};

/// How many recorded requests are looked at one by one, where no index leads to the right one. They are those from
/// the client's place in the recording onwards.
const MOST_TRIED: usize = 100;

#[derive(Default)]
pub struct Cassette {
    pub entries: Vec<Entry>,
    /// The server let a client of 2025-11-25 ask for tasks.
    pub has_core_tasks: bool,
    /// Some call was answered with a task.
    pub has_tasks: bool,
    groups: Vec<Group>,
    /// The groups by their method and params.
    exact: HashMap<String, Vec<usize>>,
    /// The groups by the pointers to their hidden values, and then by their method and the rest of their params.
    by_visible_part: BTreeMap<Vec<String>, HashMap<String, Vec<usize>>>,
    /// The groups by their method, and again by their method with its tool, prompt or resource.
    by_label: HashMap<String, Vec<usize>>,
    ignored: Vec<JsonPath>,
    /// What redacted the records. It knows the secrets that the file has in plain text.
    redactor: Redactor,
    /// The markers of those secrets.
    seen: Arc<HashSet<String>>,
}

/// How far one client has come.
#[derive(Debug, Default)]
pub struct Cursor {
    /// How often it has asked for each group.
    taken: HashMap<usize, usize>,
    first_group: Option<usize>,
    latest_group: usize,
    has_reached_end: bool,
    /// By revision: how many groups, from the first on, have nothing more to give.
    done: HashMap<Option<String>, usize>,
    /// What this client sends in place of each hidden value.
    secrets: Option<Comparison>,
}

/// The entries that ask the same thing in the same revision, in recorded order.
#[derive(Debug)]
struct Group {
    params: Value,
    version: Option<String>,
    asks_for_task: bool,
    entries: Vec<usize>,
    /// Whether its params hold a numbered marker: a hidden value that can be told from others.
    has_marker: bool,
    /// A hash of what its requests were answered with, whichever hidden values the answers repeat.
    answers: OnceLock<u64>,
}

impl Cassette {
    /// What the `ignored` paths find in a request's params plays no part in matching.
    pub fn new(records: &[Record], ignored: Vec<JsonPath>, redactor: Redactor) -> Self {
        let exchange_of = |record| Some((Record::conversation(record), record.exchange?));
        let statuses: HashMap<_, _> =
            records.iter().filter_map(|record| exchange_of(record).zip(record.http.as_ref()?.status)).collect();
        let mut cassette =
            Self { seen: redactor.markers_of_seen_values().into(), ignored, redactor, ..Self::default() };
        for (index, turn) in turns(records).iter().enumerate() {
            let status = exchange_of(turn.request.record).and_then(|exchange| statuses.get(&exchange));
            cassette.entries.push(Entry::new(turn, status.copied()));
            // Any other request with no answer was cut off, or refused by HTTP and sent again.
            let is_left_open = turn.is_abandoned || turn.is_subscription() || turn.method() == method::DISCOVER;
            if turn.response.is_some() || !turn.is_request() || is_left_open {
                cassette.add_to_group(index, turn);
            }
        }
        let openings = cassette.entries.iter().filter(|entry| entry.method == method::INITIALIZE);
        let mut answers = openings.filter_map(Entry::response);
        cassette.has_core_tasks = answers.any(|answer| task::takes_tool_calls(&answer["result"]["capabilities"]));
        cassette.has_tasks = cassette.entries.iter().any(|entry| entry.task.is_some());
        cassette
    }

    pub fn has_answers(&self) -> bool {
        self.entries.iter().any(|entry| entry.payload.is_some())
    }

    /// The entry that answers this request now. Once a request's answers are used up it gets
    /// the last one again, unless the client is stateless and is starting over.
    pub fn take(&self, method: &str, params: &Value, cursor: &mut Cursor) -> Option<usize> {
        let mut wanted = self.essence(method, params);
        if !self.seen.is_empty() {
            wanted = self.redactor.mark_seen_values(&wanted);
        }
        let fitting = self.fitting_groups(method, &wanted, cursor);
        let (index, is_only_fit) =
            self.choose(fitting, version_of(method, params), task::is_asked_for(method, params), cursor)?;
        let group = &self.groups[index];
        if self.is_used_up(index, cursor) && era::is_stateless_request(params) && self.is_starting_over(index, cursor) {
            *cursor = Cursor::default();
        }
        if group.has_marker && is_only_fit {
            // From here on, its markers stand for what this client sent.
            self.secrets(cursor).accepts(&group.params, &wanted);
        }
        let taken = cursor.taken.entry(index).or_default();
        let entry = *group.entries.get(*taken).or(group.entries.last())?;
        *taken += 1;
        cursor.latest_group = index;
        self.entries[entry].is_used.store(true, Relaxed);
        if self.entries[entry].is_expected {
            cursor.first_group.get_or_insert(index);
            cursor.has_reached_end |= !self.entries[entry + 1..].iter().any(|later| later.is_expected);
        }
        Some(entry)
    }

    /// Says how a request that got no entry differs from the nearest one.
    pub fn miss(&self, method: &str, params: &Value, cursor: &Cursor) -> Miss {
        let wanted = without_secrets(&self.essence(method, params));
        let mut miss = Miss { label: label(method, &wanted), ..Miss::default() };
        let alike = self.by_label.get(&miss.label).or(self.by_label.get(method)).map_or(&[][..], Vec::as_slice);
        let nearest = from_the_place_of(cursor, alike)
            .map(|index| (&self.groups[index], mask::differences(&self.groups[index].params, &wanted)))
            .min_by_key(|(_, differences)| differences.len());
        let Some((group, differences)) = nearest else { return miss };
        if differences.is_empty() {
            walk::each_scalar(&group.params, |place, value| {
                if value.as_str().is_some_and(marker::has_numbered) {
                    miss.hidden_at.get_or_insert_with(|| place.path("$"));
                }
            });
        }
        let nearest = self.entries_of(group).next().map(|entry| (entry.label.clone(), entry.line));
        Miss { nearest, differences, ..miss }
    }

    fn add_to_group(&mut self, entry: usize, turn: &Turn<'_>) {
        let (method, params) = (turn.method(), self.essence(turn.method(), turn.params()));
        let version = version_of(method, turn.params());
        let whole = key(method, &params, &[]);
        let has_marker = marker::has_numbered(&whole);
        let alike = self.exact.entry(whole).or_default();
        let asks_for_task = turn.asks_for_task();
        let is_same = |group: &Group| group.version.as_deref() == version && group.asks_for_task == asks_for_task;
        if let Some(group) = alike.iter().find(|group| is_same(&self.groups[**group])) {
            return self.groups[*group].entries.push(entry);
        }
        alike.push(self.groups.len());
        let mut hidden = Vec::new();
        walk::each_scalar(&params, |place, value| {
            if marker::holds_redaction(value) {
                hidden.push(place.pointer());
            }
        });
        let visible = key(method, &params, &hidden);
        self.by_visible_part.entry(hidden).or_default().entry(visible).or_default().push(self.groups.len());
        for label in [method.to_owned(), label(method, &params)].into_iter().dedup() {
            self.by_label.entry(label).or_default().push(self.groups.len());
        }
        let version = version.map(str::to_owned);
        self.groups.push(Group {
            params,
            version,
            asks_for_task,
            entries: vec![entry],
            has_marker,
            answers: OnceLock::new(),
        });
    }

    /// The groups that ask this, given what the client has sent so far in place of hidden values.
    fn fitting_groups(&self, method: &str, wanted: &Value, cursor: &mut Cursor) -> Vec<usize> {
        // A client sends back the markers that our answers gave it, and those stand for themselves.
        let whole = key(method, wanted, &[]);
        if let Some(groups) = self.exact.get(&whole).filter(|_| marker::has_numbered(&whole)) {
            return groups.clone();
        }
        let found = self.by_visible_part.iter().filter_map(|(hidden, groups)| groups.get(&key(method, wanted, hidden)));
        let mut candidates: Vec<_> = found.flat_map(|groups| from_the_place_of(cursor, groups)).collect();
        let secrets = self.secrets(cursor);
        for echoed in marker::numbered_in(&whole) {
            secrets.pair_off(echoed, echoed);
        }
        if secrets.mark() > 0 {
            let mut marked = wanted.clone();
            walk::each_mut(&mut marked, |_, part| {
                if let Some(marker) = part.as_str().and_then(|text| secrets.marker_of(text)) {
                    *part = marker.into();
                }
            });
            candidates.extend(self.exact.get(&key(method, &marked, &[])).into_iter().flatten());
        }
        let fits = |index: &usize| match &self.groups[*index] {
            Group { has_marker: true, params, .. } => secrets.would_accept(params, wanted),
            Group { params, .. } => mask::is_match(params, wanted),
        };
        candidates.into_iter().unique().filter(fits).collect()
    }

    /// Prefers the client's own revision, then its era, then its way with tasks, then a group with answers left, then
    /// the earliest. Also says whether no group with other hidden values fits as well.
    fn choose(
        &self,
        mut fitting: Vec<usize>,
        version: Option<&str>,
        asks_for_task: bool,
        cursor: &Cursor,
    ) -> Option<(usize, bool)> {
        fitting.retain(|index| {
            let group = &self.groups[*index];
            group.version.as_deref() == version || !self.entries_of(group).all(|entry| entry.is_refusal)
        });
        let distance = |index: usize| {
            let recorded = self.groups[index].version.as_deref();
            (
                recorded != version,
                recorded.is_some() != version.is_some(),
                self.groups[index].asks_for_task != asks_for_task,
            )
        };
        let best =
            *fitting.iter().min_by_key(|index| (distance(**index), self.is_used_up(**index, cursor), **index))?;
        let group = &self.groups[best];
        let as_near =
            fitting.iter().filter(|index| distance(**index) == distance(best)).map(|index| &self.groups[*index]);
        let rivals: Vec<_> =
            as_near.filter(|other| group.has_marker && other.has_marker && other.params != group.params).collect();
        // Nothing says which of their hidden values the client means, and a guess may give another request's answer.
        rivals.iter().all(|rival| self.answers_of(rival) == self.answers_of(group)).then_some((best, rivals.is_empty()))
    }

    fn secrets<'a>(&self, cursor: &'a mut Cursor) -> &'a mut Comparison {
        cursor.secrets.get_or_insert_with(|| Comparison::of_requests(self.seen.clone()))
    }

    fn entries_of(&self, group: &Group) -> impl Iterator<Item = &Entry> {
        group.entries.iter().map(|entry| &self.entries[*entry])
    }

    fn answers_of(&self, group: &Group) -> u64 {
        let text = |response: Value| marker::without_numbers(&format!("{} {}", response["result"], response["error"]));
        let texts = || self.entries_of(group).filter_map(Entry::response).map(text).collect::<Vec<_>>();
        *group.answers.get_or_init(|| BuildHasherDefault::<DefaultHasher>::default().hash_one(texts()))
    }

    /// The part of the params that is matched.
    fn essence(&self, method: &str, params: &Value) -> Value {
        // All of its params describe the caller.
        if method == method::INITIALIZE {
            return json!({});
        }
        let mut params = params.clone();
        if let Some(members) = params.as_object_mut().filter(|_| method == method::TOOLS_CALL) {
            members.shift_remove("task");
        }
        for path in &self.ignored {
            for pointer in walk::pointers(path, &params) {
                if let Some(ignored) = params.pointer_mut(&pointer) {
                    *ignored = json!({});
                }
            }
        }
        view::essence(&params)
    }

    fn is_used_up(&self, group: usize, cursor: &Cursor) -> bool {
        cursor.taken.get(&group).is_some_and(|taken| *taken >= self.groups[group].entries.len())
    }

    /// Either the client has reached the end and is back at its own start, or it has used all of the recording.
    fn is_starting_over(&self, group: usize, cursor: &mut Cursor) -> bool {
        let version = &self.groups[group].version;
        let is_done = |index: &usize| {
            let other = &self.groups[*index];
            self.is_used_up(*index, cursor)
                || other.version != *version
                || !self.entries_of(other).any(|entry| entry.is_expected)
        };
        let known = cursor.done.get(version).copied().unwrap_or(0);
        let done = known + (known..self.groups.len()).take_while(is_done).count();
        cursor.done.insert(version.clone(), done);
        (cursor.has_reached_end && cursor.first_group == Some(group)) || done == self.groups.len()
    }
}

/// All of these groups in their order, or if they are too many, those that the client is coming to.
fn from_the_place_of(cursor: &Cursor, groups: &[usize]) -> impl Iterator<Item = usize> {
    let place = groups.partition_point(|group| *group < cursor.latest_group);
    groups[place.min(groups.len().saturating_sub(MOST_TRIED))..].iter().take(MOST_TRIED).copied()
}

fn version_of<'a>(method: &str, params: &'a Value) -> Option<&'a str> {
    match method {
        method::INITIALIZE => params["protocolVersion"].as_str(),
        _ => params["_meta"][meta::PROTOCOL_VERSION].as_str(),
    }
}

/// The request as text, with null at each of these pointers.
fn key(method: &str, params: &Value, left_out: &[String]) -> String {
    let mut params = params.clone();
    for pointer in left_out {
        if let Some(value) = params.pointer_mut(pointer) {
            *value = Value::Null;
        }
    }
    format!("{method} {params}")
}
