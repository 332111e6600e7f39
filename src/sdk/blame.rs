//! Says of each fault of a check whether it is the SDK's.

use itertools::Itertools;

use super::answer;
use super::recognise::Recognised;
use super::rows::Row;
use crate::mcp::Party;
use crate::rules::{Check, Fault};
use crate::transcript::Record;

#[derive(Debug)]
pub struct Blamed {
    pub fault: Fault,
    /// The label of the probe that drew it.
    pub probe: Option<String>,
    /// What the server answered, in one printable line.
    pub answer: String,
    origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    /// Nothing shows that it is the SDK's.
    Author,
    Sdk {
        mended_in: Option<&'static str>,
    },
}

/// The faults that differ, the author's first. `records` are those that the check judged.
pub fn blame(check: &Check, records: &[Record], recognised: Option<&Recognised>) -> Vec<Blamed> {
    let rows = recognised.iter().flat_map(|recognised| &recognised.rows);
    let rows: Vec<_> = rows.filter(|row| row.is_about(check)).collect();
    let all = check.faults.iter().map(|fault| blame_one(fault, records, &rows));
    let mut distinct: Vec<_> =
        all.unique_by(|it| (it.fault.message.clone(), it.probe.clone(), it.answer.clone())).collect();
    distinct.sort_by_key(Blamed::is_from_sdk);
    distinct
}

fn blame_one(fault: &Fault, records: &[Record], rows: &[&Row]) -> Blamed {
    let cited: Vec<_> = fault.evidence.iter().filter_map(|at| records.get(*at)).collect();
    let probe = cited.iter().rev().filter(|record| record.sender == Party::Client).find_map(|it| it.probe.as_deref());
    let answer = answer::in_records(&cited);
    let origin = match rows.iter().find(|row| row.matches(probe, &fault.message, &answer)) {
        Some(row) => Origin::Sdk { mended_in: row.mended_in },
        None => Origin::Author,
    };
    Blamed { fault: fault.clone(), probe: probe.map(str::to_owned), answer, origin }
}

impl Blamed {
    pub fn is_from_sdk(&self) -> bool {
        self.origin != Origin::Author
    }

    pub fn mended_in(&self) -> Option<&'static str> {
        match self.origin {
            Origin::Author => None,
            Origin::Sdk { mended_in } => mended_in,
        }
    }
}
