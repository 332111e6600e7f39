//! What changed between two versions of a server: in what it offers, and in its answers to the same calls.

mod answers;
mod change;
mod contract;
mod entries;
pub mod live;
mod openings;
mod resent;
mod side;
mod silence;
mod tools;

use std::collections::HashSet;

pub use answers::{Answers, ChangedAnswer, LoneCall};
pub use change::{ContractChange, Coverage, Example, Part};
pub use resent::{Obstacle, Resent};
pub use side::Side;

use crate::transcript::mask::Mask;

#[derive(Debug, Default)]
pub struct Diff {
    pub breaking: Vec<ContractChange>,
    pub additive: Vec<ContractChange>,
    pub coverage: Coverage,
    pub answers: Answers,
}

impl Diff {
    /// `seen` holds the markers of the values that the files have in plain text.
    pub fn between(old: &Side<'_>, new: &Side<'_>, masks: &[&Mask], seen: HashSet<String>) -> Self {
        let mut diff = Self { answers: Answers::between(old, new, masks, seen), ..Self::default() };
        let mut changes = entries::changes(&old.contract, &new.contract, &mut diff.coverage);
        changes.extend(openings::changes(&old.contract, &new.contract, &mut diff.coverage));
        if old.probe_calls + new.probe_calls > 0 {
            diff.coverage
                .unchecked
                .push("the calls that the probes of `conform` made; record real ones instead".into());
        }
        (diff.breaking, diff.additive) = changes.into_iter().partition(|change| change.is_breaking);
        diff
    }

    pub fn has_compared(&self, part: Part) -> bool {
        self.coverage.compared.iter().any(|(compared, _)| *compared == part)
    }

    /// Openings, pings and empty lists do not count, since they say nothing of what a server does.
    pub fn has_compared_nothing(&self) -> bool {
        !self.answers.has_compared_a_call
            && self.coverage.compared.iter().all(|(part, count)| !part.is_listed() || *count == 0)
    }

    /// The first call that could not be sent whatever the user allows. With one, no pass can be claimed.
    pub fn withheld_call(&self) -> Option<&LoneCall> {
        let mut calls = self.answers.only_in_old.iter().chain(&self.answers.only_in_new);
        calls.find(|call| call.obstacle == Some(Obstacle::HiddenValue))
    }

    pub fn has_findings(&self) -> bool {
        !self.breaking.is_empty() || !self.answers.changed.is_empty()
    }
}

#[cfg(test)]
mod tests;
