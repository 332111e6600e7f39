//! What each placeholder, and each marker of a hidden value, has turned out to stand for. Both are *holes* here.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use foldhash::fast::RandomState;

#[derive(Debug, Default)]
pub struct Pairs {
    value_of: HashMap<String, String, RandomState>,
    /// The values that are spoken for, each with its hole. Two holes never stand for one value.
    taken: HashMap<String, String, RandomState>,
    /// The keys of both, in the order of their making, so that an attempt can be taken back.
    journal: Vec<(String, Option<String>)>,
    /// The values that a script has captured or made up, by their kind.
    named: HashMap<String, HashSet<String>>,
    /// The markers of values that were read in plain text.
    pub seen: Arc<HashSet<String>>,
    /// Both sides were redacted alike, so what is hidden in one should look like a credential in the other.
    pub compares_answers: bool,
}

impl Pairs {
    pub fn new(seen: Arc<HashSet<String>>, compares_answers: bool) -> Self {
        Self { seen, compares_answers, ..Self::default() }
    }

    pub fn add_value(&mut self, kind: &str, text: &str) {
        self.named.entry(kind.to_owned()).or_default().insert(text.to_owned());
    }

    pub fn since(&self, mark: usize) -> impl Iterator<Item = (&str, &str)> {
        self.journal[mark..].iter().filter_map(|(hole, _)| Some((hole.as_str(), self.value_of.get(hole)?.as_str())))
    }

    pub fn is_named(&self, kind: &str, text: &str) -> bool {
        self.named.get(kind).is_some_and(|values| values.contains(text))
    }

    pub fn value_of(&self, hole: &str) -> Option<&str> {
        self.value_of.get(hole).map(String::as_str)
    }

    pub fn hole_of(&self, value: &str) -> Option<&str> {
        self.taken.get(value).map(String::as_str)
    }

    pub fn are_free_to_pair(&self, hole: &str, value: &str) -> bool {
        self.value_of.get(hole).map_or(!self.taken.contains_key(value), |earlier| earlier == value)
    }

    /// `claim` is what no other hole may take after this.
    pub fn pair(&mut self, hole: &str, value: &str, claim: &str) {
        if !self.value_of.contains_key(hole) {
            self.value_of.insert(hole.to_owned(), value.to_owned());
            let is_free = !self.taken.contains_key(claim);
            if is_free {
                self.taken.insert(claim.to_owned(), hole.to_owned());
            }
            self.journal.push((hole.to_owned(), is_free.then(|| claim.to_owned())));
        }
    }

    pub fn mark(&self) -> usize {
        self.journal.len()
    }

    pub fn undo(&mut self, mark: usize) {
        for (hole, claim) in self.journal.drain(mark..) {
            self.value_of.remove(&hole);
            if let Some(claim) = claim {
                self.taken.remove(&claim);
            }
        }
    }
}
