//! Pairs a log that arrives in pieces: one that is long, or still being written.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::exchange::{Exchange, Filter, Status, exchanges};
use crate::transcript::{Event, Record};

/// A request that has waited this long is shown, and shown again when its answer comes.
const LATE_AFTER: SignedDuration = SignedDuration::from_secs(2);
const MOST_WAITING: usize = 1000;

#[derive(Debug, Default)]
pub struct Follower {
    /// Open requests, one to a record.
    waiting: Vec<Record>,
    /// The lines of those that have been shown.
    shown: BTreeSet<Option<usize>>,
}

/// Gives the exchanges in the order of a log that is read whole, and holds only what an open request keeps back.
pub struct InOrder<T> {
    waiting: Vec<Record>,
    /// By the line that each began on.
    ready: BTreeMap<Option<usize>, Vec<T>>,
}

impl Follower {
    /// Takes the records that are new, if any, and passes on each exchange that is ready.
    pub fn push(&mut self, new: Vec<Record>, now: Timestamp, filter: &Filter, mut show: impl FnMut(&Exchange<'_>)) {
        let mut records = std::mem::take(&mut self.waiting);
        records.extend(new);
        let shown = std::mem::take(&mut self.shown);
        for exchange in exchanges(&records, &Filter::default()) {
            let mut is_ready = true;
            if let Some(record) = open_request(&exchange) {
                let is_late = now.duration_since(record.at) >= LATE_AFTER;
                is_ready = is_late && !shown.contains(&record.line);
                if is_late {
                    self.shown.insert(record.line);
                }
                self.waiting.push(record);
            }
            if is_ready && filter.keeps(&exchange) {
                show(&exchange);
            }
        }
        self.waiting.drain(..self.waiting.len().saturating_sub(MOST_WAITING));
    }
}

impl<T> InOrder<T> {
    pub fn new() -> Self {
        Self { waiting: Vec::new(), ready: BTreeMap::new() }
    }

    /// How many records the next piece should have. Open requests are paired anew with each.
    pub fn piece_length(&self) -> usize {
        self.waiting.len().max(1000)
    }

    /// Takes the next records, and gives what `render` made of the exchanges that are now due.
    pub fn push(
        &mut self,
        new: Vec<Record>,
        is_last: bool,
        filter: &Filter,
        mut render: impl FnMut(&Exchange<'_>) -> Option<T>,
    ) -> Vec<T> {
        let mut records = std::mem::take(&mut self.waiting);
        records.extend(new);
        for exchange in exchanges(&records, &Filter::default()) {
            if let Some(open) = open_request(&exchange).filter(|_| !is_last) {
                self.waiting.push(open);
            } else if filter.keeps(&exchange)
                && let Some(rendered) = render(&exchange)
            {
                self.ready.entry(exchange.record.line).or_default().push(rendered);
            }
        }
        let later = self.waiting.first().map(|open| self.ready.split_off(&open.line)).unwrap_or_default();
        std::mem::replace(&mut self.ready, later).into_values().flatten().collect()
    }
}

/// A request with no answer yet, apart from any batch that it came in.
fn open_request(exchange: &Exchange<'_>) -> Option<Record> {
    let request = exchange.request().filter(|_| exchange.status() == Status::Unanswered)?;
    Some(Record { event: Event::Message(request.into()), ..exchange.record.clone() })
}
