//! Finds an array for plain demands.

use std::collections::{HashSet, VecDeque};

use itertools::Itertools;
use serde_json::Value;

use super::number::{Demand, counts};
use super::{Outcome, Search};
use crate::schema::logic::term::{Node, Term};

/// Each counter doubles the ways to fill a position.
const MOST_COUNTERS: usize = 6;
/// Items past this many are not built.
const MOST_ITEMS: u64 = 2000;
/// Telling items apart takes time with the square of their number.
const MOST_DISTINCT_ITEMS: usize = 300;

#[derive(Default)]
struct Array {
    /// The first and last position, and what the items there must fit.
    spans: Vec<(usize, usize, Term)>,
    counters: Vec<Counter>,
    least: u64,
    most: u64,
}

/// How many items from a position on must fit a term.
struct Counter {
    from: usize,
    item: Term,
    least: u64,
    most: Option<u64>,
}

/// For each position, what its item must fit.
type Plan = Vec<Vec<Term>>;

impl Array {
    fn new(demands: &[Demand]) -> Option<Self> {
        let (least, most) = counts(demands)?;
        let mut array = Self { least, most, ..Self::default() };
        for (node, holds) in demands {
            match (&**node, *holds) {
                (&Node::Item(position, item), _) => {
                    array.spans.push((position, position, item.signed(*holds)));
                    array.least = array.least.max(if *holds { 0 } else { position as u64 + 1 });
                }
                (&Node::Items { from, then }, true) => array.spans.push((from, usize::MAX, then)),
                (&Node::Items { from, then }, false) => array.count(from, !then, 1, None),
                (&Node::Contains { item, least }, true) => array.count(0, item, least, None),
                (&Node::Contains { item, least }, false) => array.count(0, item, 0, Some(least - 1)),
                (Node::Unique, false) => array.least = array.least.max(2),
                _ => {}
            }
        }
        (array.least <= array.most).then_some(array)
    }

    fn count(&mut self, from: usize, item: Term, least: u64, most: Option<u64>) {
        self.counters.push(Counter { from, item, least, most });
    }

    /// From here on, one position is like another.
    fn end_of_tuple(&self) -> usize {
        let starts = self.spans.iter().map(|&(first, last, _)| first + usize::from(first == last));
        starts.chain(self.counters.iter().map(|counter| counter.from)).max().unwrap_or(0)
    }

    /// What an item must fit if it counts for just the chosen counters, and the counts after it.
    fn step(&self, position: usize, counts: &[u64], chosen: usize) -> Option<(Vec<Term>, Vec<u64>)> {
        let spans = self.spans.iter().filter(|(first, last, _)| (*first..=*last).contains(&position));
        let (mut demands, mut counts) = (spans.map(|(.., item)| *item).collect_vec(), counts.to_vec());
        for (bit, (counter, count)) in self.counters.iter().zip(&mut counts).enumerate() {
            if chosen >> bit & 1 == 0 {
                demands.extend(counter.most.map(|_| !counter.item));
            } else if position >= counter.from && *count < counter.most.unwrap_or(counter.least) {
                demands.push(counter.item);
                *count += 1;
            } else {
                return None;
            }
        }
        Some((demands, counts))
    }
}

impl Search {
    pub(super) fn array(&mut self, demands: &[Demand]) -> Outcome {
        let Some(mut array) = Array::new(demands) else { return Outcome::None };
        let (has_doubt, is_large) = (array.counters.len() > MOST_COUNTERS, array.least > MOST_ITEMS);
        // The newest is the one that a lookahead asks about.
        array.counters.drain(..array.counters.len().saturating_sub(MOST_COUNTERS));
        array.least = array.least.min(MOST_ITEMS);
        let plan = match self.plan(&array) {
            Ok(plan) => plan,
            Err(outcome) => return outcome,
        };
        let outcome = match demands.iter().find(|(node, _)| **node == Node::Unique) {
            Some((_, true)) => self.distinct(&plan, array.counters.is_empty()),
            Some((_, false)) => self.repeating(&array, plan),
            None => self.built(&plan),
        };
        if is_large && outcome.is_certain() { Outcome::Unbuilt } else { outcome }.doubted_if(has_doubt)
    }

    /// The shortest, found by breadth over positions and counts.
    fn plan(&mut self, array: &Array) -> Result<Plan, Outcome> {
        let horizon = array.end_of_tuple().max(array.least as usize);
        // Each step is an item's demands, and the step before it.
        let mut steps: Vec<(Vec<Term>, Option<usize>)> = Vec::new();
        let mut waiting = VecDeque::from([(0, vec![0; array.counters.len()], None)]);
        let mut seen = HashSet::new();
        while let Some((length, counts, last)) = waiting.pop_front() {
            let are_met = array.counters.iter().zip(&counts).all(|(counter, count)| *count >= counter.least);
            if are_met && length as u64 >= array.least {
                let backwards = std::iter::successors(last, |step: &usize| steps[*step].1).collect_vec();
                return Ok(backwards.into_iter().rev().map(|step| steps[step].0.clone()).collect());
            }
            for chosen in (0..1 << array.counters.len()).filter(|_| (length as u64) < array.most) {
                if !self.terms.spend(1 + array.spans.len() / 16) {
                    return Err(Outcome::Perhaps);
                }
                let Some((demands, counts)) = array.step(length, &counts, chosen) else { continue };
                let state = (horizon.min(length + 1), counts.clone());
                if !seen.contains(&state) && !self.ask(demands.clone()).is_none() {
                    seen.insert(state);
                    steps.push((demands, last));
                    waiting.push_back((length + 1, counts, Some(steps.len() - 1)));
                }
            }
        }
        Err(Outcome::None)
    }

    fn built(&mut self, plan: &Plan) -> Outcome {
        let items = plan.iter().map(|demands| self.ask(demands.clone())).collect_vec();
        Outcome::whole(&items, 0, Value::from)
    }

    fn distinct(&mut self, plan: &Plan, is_only_plan: bool) -> Outcome {
        let mut items: Vec<Outcome> = Vec::new();
        for demands in plan {
            let taken = self.terms.among(items.iter().filter_map(Outcome::value));
            match self.ask(demands.iter().copied().chain([!taken])) {
                // Where all items are alike, no other order of choosing would have left one more.
                Outcome::None if is_only_plan && plan.iter().all_equal() => return Outcome::None,
                item if item.value().is_some() && items.len() < MOST_DISTINCT_ITEMS => items.push(item),
                _ => return Outcome::Perhaps,
            }
        }
        Outcome::whole(&items, 0, Value::from)
    }

    /// Makes two items equal, with up to two more items than the plan has.
    fn repeating(&mut self, array: &Array, mut plan: Plan) -> Outcome {
        let counts = vec![0; array.counters.len()];
        let (shortest, longest) = (plan.len(), array.most.min(plan.len().max(array.end_of_tuple()) as u64 + 2));
        plan.extend((shortest..longest as usize).filter_map(|position| Some(array.step(position, &counts, 0)?.0)));
        let mut has_doubt = !array.counters.is_empty();
        for (one, other) in (0..plan.len()).flat_map(|other| (0..other).map(move |one| (one, other))) {
            if !self.terms.spend(plan.len()) {
                return Outcome::Perhaps;
            }
            let both = [&plan[one][..], &plan[other]].concat();
            let mut attempt = plan[..shortest.max(other + 1)].to_vec();
            (attempt[one], attempt[other]) = (both.clone(), both);
            match self.built(&attempt) {
                outcome if outcome.is_certain() => return outcome,
                outcome => has_doubt |= !outcome.is_none(),
            }
        }
        if has_doubt { Outcome::Perhaps } else { Outcome::None }
    }
}
