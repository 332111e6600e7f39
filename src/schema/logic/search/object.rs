//! Finds an object for plain demands.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::Itertools;
use serde_json::Value;

use super::number::{Demand, counts};
use super::{Outcome, Search};
use crate::schema::logic::kinds::Kinds;
use crate::schema::logic::term::{Node, Term};

/// Each is met by a call inside that for the one before.
const MOST_WANTED: usize = 12;
/// Names fall into one class for each set of patterns that they match.
const MOST_NAME_CLASSES: usize = 64;

#[derive(Clone, Default)]
pub struct Object {
    slots: BTreeMap<Rc<str>, Slot>,
    /// Which names, and what the values under them must fit.
    rules: Vec<(Term, Term)>,
    declared: BTreeSet<Rc<str>>,
    /// No choice is left that could declare another member.
    pub is_settled: bool,
}

#[derive(Clone, Default)]
struct Slot {
    demands: Vec<Term>,
    is_present: bool,
}

/// Some member must have a name that fits the first term, and a value that fits the second.
type Wanted = (Term, Term);

impl Object {
    /// Takes the demands that bear on a member by its name, and says whether this is one.
    pub fn add(&mut self, term: Term, node: &Node) -> bool {
        if let Some((name, demand, is_present)) = on_member(term, node) {
            self.demand(name.clone(), demand, is_present);
        } else if let (Node::Members { names, then, .. }, false) = (node, term.is_negated()) {
            self.rules.push((*names, *then));
        } else {
            return false;
        }
        true
    }

    pub fn declare(&mut self, names: BTreeSet<Rc<str>>) {
        self.declared.extend(names);
    }

    pub fn demands_if_present(&self, name: &str) -> &[Term] {
        self.slots.get(name).filter(|slot| slot.is_present).map_or(&[], |slot| &slot.demands)
    }

    fn demand(&mut self, name: Rc<str>, demand: Term, is_present: bool) {
        let slot = self.slots.entry(name).or_default();
        slot.demands.push(demand);
        slot.is_present |= is_present;
    }

    fn has(&self, name: &str) -> bool {
        self.slots.get(name).is_some_and(|slot| slot.is_present)
    }
}

/// The member that a term is about, what its value must fit, and whether it must be there.
fn on_member(term: Term, node: &Node) -> Option<(&Rc<str>, Term, bool)> {
    let holds = !term.is_negated();
    match node {
        Node::Has(name) => Some((name, Term::ANYTHING.signed(holds), holds)),
        Node::Member(name, value) => Some((name, value.signed(holds), !holds)),
        _ => None,
    }
}

impl Search {
    /// `None` unless the term is about one member, which can be judged without the others.
    pub(super) fn rules_out_member(&mut self, object: &Object, term: Term) -> Option<bool> {
        let node = self.terms.node(term);
        let (name, demand, is_present) = on_member(term, &node)?;
        Some((is_present || object.has(name)) && self.member(object, name, demand).is_none())
    }

    pub(super) fn object(&mut self, object: &Object, demands: &[Demand]) -> Outcome {
        let (mut object, mut wanted) = (object.clone(), Vec::new());
        for (node, holds) in demands {
            match **node {
                Node::Members { names, then, .. } if *holds => object.rules.push((names, then)),
                Node::Members { names, then, .. } => wanted.push((names, !then)),
                _ => {}
            }
        }
        let Some(sizes) = counts(demands) else { return Outcome::None };
        let kept = &wanted[..wanted.len().min(MOST_WANTED)];
        self.object_with(object, kept, sizes).doubted_if(kept.len() < wanted.len())
    }

    fn object_with(&mut self, object: Object, wanted: &[Wanted], sizes: (u64, u64)) -> Outcome {
        if !self.terms.spend(1 + object.slots.len()) {
            return Outcome::Perhaps;
        }
        let present = object.slots.keys().filter(|name| object.has(name)).cloned().collect_vec();
        let values = present.iter().map(|name| self.member(&object, name, Term::ANYTHING)).collect_vec();
        if present.len() as u64 > sizes.1 || values.iter().any(Outcome::is_none) {
            return Outcome::None;
        }
        let Some((&(names, demand), rest)) = wanted.split_first() else {
            return self.filled(object, present.into_iter().zip(values).collect(), sizes.0);
        };
        let (new_names, is_complete) = self.new_names(&object, names, rest);
        let absent = object.slots.keys().filter(|name| !object.has(name)).cloned();
        let attempts = present.into_iter().chain(new_names).chain(absent).map(|name| {
            let is_named = self.is_named(names, &name);
            if is_named == Some(false) || self.member(&object, &name, demand).is_none() {
                return Outcome::None;
            }
            let mut object = object.clone();
            object.demand(name, demand, true);
            self.object_with(object, rest, sizes).doubted_if(is_named.is_none())
        });
        Outcome::best(attempts.chain((!is_complete).then_some(Outcome::Perhaps)))
    }

    /// Adds members until there are enough.
    fn filled(&mut self, mut object: Object, mut members: Vec<(Rc<str>, Outcome)>, least: u64) -> Outcome {
        let mut untried = object.slots.keys().rev().filter(|name| !object.has(name)).cloned().collect_vec();
        let mut has_doubt = false;
        while (members.len() as u64) < least {
            if untried.is_empty() {
                let (mut names, is_complete) = self.new_names(&object, Term::ANYTHING, &[]);
                names.retain(|name| !self.member(&object, name, Term::ANYTHING).is_none());
                has_doubt |= !is_complete;
                untried = names;
            }
            let Some(name) = untried.pop() else { return if has_doubt { Outcome::Perhaps } else { Outcome::None } };
            let value = self.member(&object, &name, Term::ANYTHING);
            if !value.is_none() {
                object.demand(name.clone(), Term::ANYTHING, true);
                members.push((name, value));
            }
        }
        let (names, values): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        let size_of_names = names.iter().map(|name| name.len()).sum();
        Outcome::whole(&values, size_of_names, |values| names.iter().map(|name| name.to_string()).zip(values).collect())
    }

    /// A value for a member, if it were there and had to fit one more term.
    fn member(&mut self, object: &Object, name: &str, further: Term) -> Outcome {
        if object.is_settled && self.unsent.contains(name) && !object.declared.contains(name) {
            return Outcome::None;
        }
        let mut demands = object.slots.get(name).map_or(Vec::new(), |slot| slot.demands.clone());
        let mut has_doubt = false;
        for &(names, then) in &object.rules {
            match self.is_named(names, name) {
                Some(is_named) => demands.extend(is_named.then_some(then)),
                None => has_doubt = true,
            }
        }
        demands.push(further);
        self.ask(demands).doubted_if(has_doubt)
    }

    /// One name that nothing speaks of from each class that the rules tell apart, and whether no class is missing.
    fn new_names(&mut self, object: &Object, names: Term, wanted: &[Wanted]) -> (Vec<Rc<str>>, bool) {
        let known = object.slots.keys().map(|name| Value::from(&**name)).collect_vec();
        let unknown = !self.terms.among(&known);
        let mut classes = vec![vec![names, unknown, !self.unsent_names]];
        for &(names, _) in object.rules.iter().chain(wanted) {
            let halves =
                classes.into_iter().flat_map(|class| [names, !names].map(|half| [&class[..], &[half]].concat()));
            classes = halves.filter(|class| !self.find_of_kind(class, Kinds::STRING).is_none()).collect();
            if classes.len() > MOST_NAME_CLASSES {
                return (Vec::new(), false);
            }
        }
        let outcomes = classes.iter().map(|class| self.find_of_kind(class, Kinds::STRING)).collect_vec();
        let names = outcomes.iter().filter_map(|outcome| outcome.value()?.as_str()).map(Rc::from).collect();
        (names, outcomes.iter().all(|outcome| outcome.is_none() || outcome.value().is_some()))
    }
}
