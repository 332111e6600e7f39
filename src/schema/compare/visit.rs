//! What the walk has at hand while it compares one place.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use super::place::{Finding, Place, Role, Step, Weight};
use crate::schema::logic::{Search, Term};

/// A definition that is used in many places is compared in this many. References can multiply them without end.
const MOST_VISITS: usize = 50;

pub struct Walk {
    pub role: Role,
    pub places: Vec<Place>,
    pub findings: Vec<Finding>,
    /// The names of the members that are new.
    pub added: HashSet<Rc<str>>,
    pub waiting: VecDeque<usize>,
    pub visits: HashMap<[Vec<Term>; 2], usize>,
}

pub struct Visit<'w> {
    pub search: &'w mut Search,
    pub walk: &'w mut Walk,
    pub place: usize,
    /// The old and the new form that are being compared.
    pub forms: [Term; 2],
    pub condition: Rc<str>,
    /// See [`Place::is_direct`].
    pub is_direct: bool,
}

impl Visit<'_> {
    pub fn here(&self) -> &Place {
        &self.walk.places[self.place]
    }

    /// Whether these old and new terms are still worth comparing. A recursive model is compared only once.
    pub fn is_fresh(&mut self, terms: [Vec<Term>; 2]) -> bool {
        let is_recursive = terms.iter().flatten().any(|term| self.search.terms.is_recursive(*term));
        let visits = self.walk.visits.entry(terms).or_default();
        *visits += 1;
        *visits <= if is_recursive { 1 } else { MOST_VISITS }
    }

    /// `only_in` is what sets apart, among the values of each form, those that the other form refuses.
    pub fn report(&mut self, weight: Weight, words: String, only_in: [Term; 2]) {
        self.report_member(None, weight, words, only_in);
    }

    /// For a finding that is about one member, and that values of the whole object show.
    pub fn report_member(&mut self, member: Option<Rc<str>>, weight: Weight, words: String, only_in: [Term; 2]) {
        self.search.terms.spend(words.len() / 8);
        let only_in = [0, 1].map(|side| self.search.terms.all([only_in[side], self.forms[side]]));
        let condition = self.condition.clone();
        self.walk.findings.push(Finding { place: self.place, member, words, condition, only_in, weight });
    }

    /// Puts a part of the value on the list of places to compare.
    pub fn descend(&mut self, step: Step, terms: [Term; 2], is_one_sided: bool) {
        if terms[0] == terms[1] || !self.search.terms.spend(20) {
            return;
        }
        if matches!(step, Step::Stay) {
            self.walk.waiting.push_front(self.walk.places.len());
        } else {
            self.walk.waiting.push_back(self.walk.places.len());
        }
        let (condition, is_one_sided) = (self.condition.clone(), is_one_sided || self.here().is_one_sided);
        self.walk.places.push(Place {
            parent: Some(self.place),
            from: self.forms,
            step,
            terms,
            condition,
            is_one_sided,
            is_direct: self.is_direct,
        });
    }
}
