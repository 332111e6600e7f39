//! How much of a run's time went to each rule.
//!
//! Probes run side by side, and dozens of rules judge one answer. So that the times add up to no more than the run
//! took, each moment of waiting counts once: for a rule that the answer broke, or else for the narrowest that judged it.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use itertools::Itertools;

use crate::mcp::{Party, method};
use crate::rules::Check;
use crate::transcript::{Event, Record, pair};

/// A time for each check. `records` are those that they judged, or the first part of them.
pub fn of_checks(checks: &[Check], records: &[Record]) -> Vec<Duration> {
    let mut times = vec![Duration::ZERO; checks.len()];
    if checks.iter().all(|check| check.judged.is_empty()) {
        return times;
    }
    let starts = starts_of_waits(records);
    // Each stands for the time between that record and the one before it.
    let mut uncounted: BTreeSet<usize> = (1..records.len()).collect();
    let by_claim =
        checks.iter().zip(&mut times).sorted_by_key(|(check, _)| (check.faults.is_empty(), check.judged.len()));
    for (check, time) in by_claim {
        for (start, end) in check.judged.iter().filter_map(|end| Some((*starts.get(end)?, *end))) {
            for at in uncounted.extract_if(start + 1..=end, |_| true) {
                *time += records[at].at.duration_since(records[at - 1].at).try_into().unwrap_or(Duration::ZERO);
            }
        }
    }
    times
}

/// For each record that ends a wait (an answer, the head of a reply or a timeout), the record that began it.
fn starts_of_waits(records: &[Record]) -> HashMap<usize, usize> {
    let (mut starts, mut exchanges, mut requests) = (HashMap::new(), HashMap::new(), HashMap::new());
    for (at, record) in records.iter().enumerate() {
        let exchange = (record.conversation(), record.exchange);
        let start = match (&record.event, &record.http, record.sender) {
            (Event::Timeout { id }, ..) => requests.get(&(record.conversation(), id.to_string())).copied(),
            (_, Some(_), Party::Server) => exchanges.remove(&exchange),
            _ => None,
        };
        starts.extend(start.map(|start| (at, start)));
        if record.sender == Party::Client {
            exchanges.extend(record.http.is_some().then_some((exchange, at)));
            requests.extend(record.messages().iter().map(|sent| ((record.conversation(), sent["id"].to_string()), at)));
        }
    }
    // A subscription stays open while everything else runs.
    let calls = pair(records).into_iter().filter(|call| call.method() != Some(method::LISTEN));
    starts.extend(calls.filter_map(|call| Some((call.response?.index, call.request?.index))));
    starts
}
