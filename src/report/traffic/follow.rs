//! Pairs a log that is still being written.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::{Exchange, Filter, Status, exchanges};
use crate::transcript::{Event, Record};

/// A request that has waited this long is shown, and shown again when its answer comes.
const PATIENCE: SignedDuration = SignedDuration::from_secs(2);
const MOST_WAITING: usize = 1000;

#[derive(Debug, Default)]
pub struct Follower {
    /// Open requests, one to a record.
    waiting: Vec<Record>,
    /// The lines of those that have been shown.
    shown: BTreeSet<Option<usize>>,
}

impl Follower {
    /// Takes the records that are new, if any, and passes on each exchange that is ready.
    pub fn push(&mut self, new: Vec<Record>, now: Timestamp, filter: &Filter, mut show: impl FnMut(&Exchange<'_>)) {
        let mut records = std::mem::take(&mut self.waiting);
        records.extend(new);
        let shown = std::mem::take(&mut self.shown);
        for exchange in exchanges(&records, &Filter::default()) {
            let mut is_ready = true;
            if let Some(request) = exchange.request().filter(|_| exchange.status() == Status::Unanswered) {
                let record = exchange.record;
                let is_late = now.duration_since(record.at) >= PATIENCE;
                is_ready = is_late && !shown.contains(&record.line);
                self.shown.extend(is_late.then_some(record.line));
                self.waiting.push(Record { event: Event::Message(request.into()), ..record.clone() });
            }
            if is_ready && filter.keeps(&exchange) {
                show(&exchange);
            }
        }
        self.waiting.drain(..self.waiting.len().saturating_sub(MOST_WAITING));
    }
}
