//! Finds a value that fits some terms, or proves that there is none.
//!
//! A *goal* is a set of terms for one value. The parts of an array or object are goals of their own, and recursive
//! schemas make goals depend on each other in circles. So each goal counts as having no value until one is found,
//! and those that relied on that are then searched again.

mod array;
mod automaton;
mod case;
mod formats;
mod number;
mod object;
mod outcome;
mod text;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

pub use outcome::Outcome;

use super::index::Index;
use super::kinds::Kinds;
use super::term::Term;
use super::terms::Terms;

/// Deeper goals wait their turn, which bounds the stack.
const MOST_DEPTH: usize = 8;

pub struct Search {
    pub terms: Terms,
    /// Members that a value has only where the goal's own terms speak of them.
    unsent: HashSet<Rc<str>>,
    /// The same, as a term for a name.
    unsent_names: Term,
    goals: Vec<Goal>,
    positions: HashMap<Rc<[Term]>, usize>,
    /// The goals that are being searched, the innermost last.
    open: Vec<usize>,
    /// Goals to search, the newest first, so that a goal is searched again only after its parts.
    waiting: BTreeSet<usize>,
    views: HashMap<(Term, Kinds), View>,
    indexes: HashMap<(Term, Kinds), Rc<Index>>,
    texts: text::Texts,
}

/// A term, for values of one kind.
#[derive(Clone)]
enum View {
    And(Rc<[Term]>),
    Or(Rc<[Term]>),
    Plain,
}

struct Goal {
    terms: Rc<[Term]>,
    outcome: Outcome,
    askers: HashSet<usize>,
}

impl Search {
    pub fn new(terms: Terms) -> Self {
        let (unsent, goals, positions, open, waiting, views, indexes, texts) = Default::default();
        Self { terms, unsent, unsent_names: Term::NOTHING, goals, positions, open, waiting, views, indexes, texts }
    }

    /// From now on, an object has none of these members unless a term that it must fit speaks of them.
    pub fn leave_out(&mut self, names: HashSet<Rc<str>>) {
        self.unsent_names = self.terms.among(&names.iter().map(|name| (**name).into()).collect_vec());
        self.unsent = names;
        self.goals.clear();
        self.positions.clear();
    }

    pub fn find(&mut self, terms: impl IntoIterator<Item = Term>) -> Outcome {
        let position = self.goal(terms);
        while let Some(next) = self.waiting.pop_last() {
            self.search(next);
        }
        self.goals[position].outcome.clone()
    }

    /// Whether two terms surely allow the same values, of those that fit a third.
    pub fn are_same(&mut self, one: Term, other: Term, within: Term) -> bool {
        self.find([within, one, !other]).is_none() && self.find([within, other, !one]).is_none()
    }

    /// What is known so far of a part of the value. The asker is searched again when that changes.
    fn ask(&mut self, terms: impl IntoIterator<Item = Term>) -> Outcome {
        let position = self.goal(terms);
        self.goals[position].askers.extend(self.open.last());
        self.goals[position].outcome.clone()
    }

    fn goal(&mut self, terms: impl IntoIterator<Item = Term>) -> usize {
        let terms: Rc<[Term]> = terms.into_iter().filter(|term| *term != Term::ANYTHING).sorted().dedup().collect();
        self.terms.spend(1 + terms.len());
        if let Some(&position) = self.positions.get(&terms) {
            return position;
        }
        let position = self.goals.len();
        self.positions.insert(terms.clone(), position);
        self.goals.push(Goal { terms, outcome: Outcome::None, askers: HashSet::new() });
        if self.open.len() < MOST_DEPTH {
            self.search(position);
        } else {
            self.waiting.insert(position);
        }
        position
    }

    fn search(&mut self, position: usize) {
        let terms = self.goals[position].terms.clone();
        let is_contradiction = terms.iter().tuple_windows().any(|(one, next)| *one == !*next);
        if is_contradiction || self.goals[position].outcome.is_certain() {
            return;
        }
        self.open.push(position);
        let kinds = terms.iter().fold(Kinds::ALL, |kinds, term| kinds & self.terms.kinds(*term));
        let outcome = Outcome::best(kinds.each().map(|kind| self.find_of_kind(&terms, kind)));
        self.open.pop();
        let goal = &mut self.goals[position];
        if outcome.is_better_than(&goal.outcome) {
            goal.outcome = outcome;
            self.waiting.extend(goal.askers.drain());
        }
    }

    /// Whether a member of this name is one of those that `names` stands for. `None` if we cannot tell.
    pub fn is_named(&mut self, names: Term, name: &str) -> Option<bool> {
        let key = (names, name.to_owned());
        self.terms.spend(1 + name.len() / 64);
        if let Some(known) = self.texts.named.get(&key) {
            return *known;
        }
        let only = self.terms.among([&name.into()]);
        let answer = match self.find_of_kind(&[only, names], Kinds::STRING) {
            Outcome::Perhaps => None,
            outcome => Some(outcome.is_certain()),
        };
        self.texts.named.insert(key, answer);
        answer
    }

    /// The options of a union, by the kind and the tag of the values that may fit them.
    fn index(&mut self, union: Term, kind: Kinds) -> Rc<Index> {
        let terms = &mut self.terms;
        let index = || Rc::new(terms.index(&terms.node(union).inner(), kind));
        self.indexes.entry((union, kind)).or_insert_with(index).clone()
    }

    /// Whether the types and tags of a union's options show that no value fits two.
    pub fn is_exclusive(&mut self, union: Term) -> bool {
        Kinds::ALL.each().all(|kind| self.index(union, kind).is_exclusive)
    }
}
