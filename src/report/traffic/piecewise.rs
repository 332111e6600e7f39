//! Pairs a log that arrives in pieces: one that is long, or still being written.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::exchange::{Exchange, Filter, Status, exchanges};
use crate::transcript::{Event, Record};

/// A request that has waited this long is shown, and shown again when its answer comes.
const LATE_AFTER: SignedDuration = SignedDuration::from_secs(2);
const MOST_WAITING: usize = 1000;

/// Open requests, one to a record, and then the records that are new. Each is numbered as it arrives, since the
/// messages of another program's log may share a line.
#[derive(Debug, Default)]
struct Queue {
    records: Vec<Record>,
    numbers: Vec<usize>,
    arrived: usize,
}

#[derive(Debug, Default)]
pub struct Follower {
    waiting: Queue,
    /// The numbers of those that have been shown.
    shown: BTreeSet<usize>,
}

/// Gives the exchanges in the order of a log that is read whole, and holds only what an open request keeps back.
pub struct InOrder<T> {
    waiting: Queue,
    /// By the number of the record that each began with.
    ready: BTreeMap<usize, Vec<T>>,
}

impl Queue {
    /// Takes out what is waiting, with the new records after it.
    fn take_with(&mut self, new: Vec<Record>) -> Self {
        let arrived = self.arrived + new.len();
        let mut all = std::mem::replace(self, Self { arrived, ..Self::default() });
        all.numbers.extend(all.arrived..arrived);
        all.records.extend(new);
        all
    }

    fn exchanges(&self) -> impl Iterator<Item = (usize, Exchange<'_>)> {
        exchanges(&self.records, &Filter::default()).into_iter().map(|exchange| {
            let place = self.records.element_offset(exchange.record).expect("it was made from these records");
            (self.numbers[place], exchange)
        })
    }

    fn add(&mut self, number: usize, record: Record) {
        self.numbers.push(number);
        self.records.push(record);
    }
}

impl Follower {
    /// Takes the records that are new, if any, and passes on each exchange that is ready.
    pub fn push(&mut self, new: Vec<Record>, now: Timestamp, filter: &Filter, mut show: impl FnMut(&Exchange<'_>)) {
        let shown = std::mem::take(&mut self.shown);
        for (number, exchange) in self.waiting.take_with(new).exchanges() {
            let mut is_ready = true;
            if let Some(record) = open_request(&exchange) {
                let is_late = now.duration_since(record.at) >= LATE_AFTER;
                is_ready = is_late && !shown.contains(&number);
                if is_late {
                    self.shown.insert(number);
                }
                self.waiting.add(number, record);
            }
            if is_ready && filter.keeps(&exchange) {
                show(&exchange);
            }
        }
        let oldest = ..self.waiting.records.len().saturating_sub(MOST_WAITING);
        self.waiting.records.drain(oldest);
        self.waiting.numbers.drain(oldest);
    }
}

impl<T> InOrder<T> {
    pub fn new() -> Self {
        Self { waiting: Queue::default(), ready: BTreeMap::new() }
    }

    /// How many records the next piece should have. Open requests are paired anew with each.
    pub fn piece_length(&self) -> usize {
        self.waiting.records.len().max(1000)
    }

    /// The memory that the open requests take. A smaller piece would cost less to read than they do to pair again.
    pub fn waiting_size(&self) -> usize {
        self.waiting.records.iter().map(Record::footprint).sum()
    }

    /// Takes the next records, and gives what `render` made of the exchanges that are now due.
    pub fn push(
        &mut self,
        new: Vec<Record>,
        is_last: bool,
        filter: &Filter,
        mut render: impl FnMut(&Exchange<'_>) -> Option<T>,
    ) -> Vec<T> {
        for (number, exchange) in self.waiting.take_with(new).exchanges() {
            if let Some(open) = open_request(&exchange).filter(|_| !is_last) {
                self.waiting.add(number, open);
            } else if filter.keeps(&exchange)
                && let Some(rendered) = render(&exchange)
            {
                // One record is nearly always one exchange, and a long log may have them all waiting.
                self.ready.entry(number).or_insert_with(|| Vec::with_capacity(1)).push(rendered);
            }
        }
        let later = self.waiting.numbers.first().map(|open| self.ready.split_off(open)).unwrap_or_default();
        std::mem::replace(&mut self.ready, later).into_values().flatten().collect()
    }
}

/// A request with no answer yet, apart from any batch that it came in.
fn open_request(exchange: &Exchange<'_>) -> Option<Record> {
    let request = exchange.request().filter(|_| exchange.status() == Status::Unanswered)?;
    Some(Record { event: Event::Message(request.into()), ..exchange.record.clone() })
}
