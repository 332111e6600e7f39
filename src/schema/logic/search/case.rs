//! Tries the options of a goal's unions and conditions, until only plain demands on one kind of value are left.

use std::collections::HashMap;
use std::mem;
use std::rc::Rc;

use itertools::Itertools;

use super::object::Object;
use super::{Outcome, Search, View};
use crate::schema::logic::kinds::Kinds;
use crate::schema::logic::term::{Node, Term};

/// How far into an option we look, to rule it out without trying it.
const LOOKAHEAD: usize = 4;
/// Each choice has all the others looked at again, which takes too long where there are more than this.
const FEW_CHOICES: usize = 16;
/// After this many cases that could not be decided, no proof is possible and a value is unlikely.
const MOST_DOUBTS: usize = 16;

/// What has been chosen so far.
#[derive(Clone)]
struct Case {
    kind: Kinds,
    /// Each with whether it is *own*: one that the goal asks for, and not the way in which a value misses another.
    held: HashMap<Term, bool>,
    plain: Vec<Term>,
    object: Object,
    choices: Vec<Choice>,
    /// Unions with a tag, of which the value must fit no option. They wait until its own tag is known.
    avoided: Vec<Term>,
}

#[derive(Clone)]
struct Choice {
    options: Vec<Term>,
    turn: Turn,
    is_own: bool,
}

/// The choices that decide most are made first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    OwnUnion,
    Fault,
    Condition,
}

impl Search {
    pub(super) fn find_of_kind(&mut self, terms: &[Term], kind: Kinds) -> Outcome {
        let (held, plain, object, choices, avoided) = Default::default();
        let start = Rc::new(Case { kind, held, plain, object, choices, avoided });
        let (mut untried, mut doubts) = (vec![(start, terms.to_vec(), true)], 0);
        let mut may_guess = true;
        while let Some((case, chosen, is_own)) = untried.pop() {
            if doubts == MOST_DOUBTS || !self.terms.spend(4 + case.held.len()) {
                return Outcome::Perhaps;
            }
            let mut case = Rc::unwrap_or_clone(case);
            if !chosen.into_iter().all(|term| self.hold(&mut case, term, is_own)) || !self.narrow(&mut case) {
                continue;
            }
            let outcome = self.value_of(&case, None);
            match case.choices.iter().position_min_by_key(|choice| (choice.turn, choice.options.len())) {
                _ if outcome.is_none() => {}
                Some(position) => {
                    if case.choices.len() > FEW_CHOICES
                        && case.object.is_settled
                        && mem::take(&mut may_guess)
                        && let Some(found) = self.first_guess(case.clone())
                    {
                        return found;
                    }
                    let Choice { mut options, is_own, .. } = case.choices.remove(position);
                    self.put_in_order(&case, &mut options);
                    let case = Rc::new(case);
                    untried.extend(options.into_iter().rev().map(|option| (case.clone(), vec![option], is_own)));
                }
                None if outcome.is_certain() => return outcome,
                None => doubts += 1,
            }
        }
        if doubts > 0 { Outcome::Perhaps } else { Outcome::None }
    }

    /// An option that holds already, or that leaves a member out, keeps the value small and shows no second fault.
    fn put_in_order(&mut self, case: &Case, options: &mut [Term]) {
        options.sort_by_cached_key(|&option| {
            let leaves_out = matches!(self.terms.plain(!option), Some(Node::Has(_)));
            (!self.is_ruled_out(case, !option, LOOKAHEAD), !leaves_out)
        });
    }

    /// Takes the likeliest option of each choice, and never goes back.
    fn first_guess(&mut self, mut case: Case) -> Option<Outcome> {
        while let Some(Choice { mut options, is_own, .. }) = case.choices.pop() {
            self.put_in_order(&case, &mut options);
            let option = options.into_iter().find(|option| !self.is_ruled_out(&case, *option, LOOKAHEAD))?;
            if self.terms.is_exhausted() || !self.hold(&mut case, option, is_own) {
                return None;
            }
        }
        Some(self.value_of(&case, None)).filter(|outcome| outcome.is_certain() && case.avoided.is_empty())
    }

    /// Adds a term to the case. False if that is a plain contradiction.
    fn hold(&mut self, case: &mut Case, term: Term, is_own: bool) -> bool {
        let mut waiting = vec![(term, is_own)];
        while let Some((term, is_own)) = waiting.pop() {
            let is_own = is_own && !term.is_negated();
            if case.held.contains_key(&!term) {
                return false;
            }
            if case.held.get(&term).is_some_and(|was_own| *was_own || !is_own) {
                continue;
            }
            case.held.insert(term, is_own);
            self.terms.spend(1);
            let node = self.terms.node(term);
            if is_own
                && case.kind == Kinds::OBJECT
                && matches!(*node, Node::Rule { .. } | Node::Has(_) | Node::Member(..))
            {
                case.object.declare(self.terms.mentions(term));
            }
            let is_avoided = term.is_negated() && matches!(*node, Node::Any(_));
            match self.view(term, case.kind) {
                _ if is_avoided && self.index(!term, case.kind).tag.is_some() => case.avoided.push(!term),
                View::And(parts) => waiting.extend(parts.iter().rev().map(|part| (*part, is_own))),
                View::Or(options) if options.is_empty() => return false,
                View::Or(options) => {
                    let turn = match *node {
                        Node::Rule { .. } => Turn::Condition,
                        _ if is_own => Turn::OwnUnion,
                        _ => Turn::Fault,
                    };
                    case.choices.push(Choice { options: options.to_vec(), turn, is_own });
                }
                View::Plain if case.object.add(term, &node) => {}
                View::Plain => case.plain.push(term),
            }
        }
        true
    }

    /// Drops the options that cannot hold, and takes those that are the last of their choice.
    fn narrow(&mut self, case: &mut Case) -> bool {
        loop {
            case.object.is_settled = case.choices.iter().all(|choice| choice.turn != Turn::OwnUnion);
            let mut forced = Vec::new();
            if case.object.is_settled {
                for union in mem::take(&mut case.avoided) {
                    forced.extend(self.rivals(case, union).into_iter().map(|rival| (!rival, false)));
                }
            }
            for mut choice in mem::take(&mut case.choices) {
                if choice.options.iter().any(|option| case.held.get(option).is_some_and(|own| *own >= choice.is_own)) {
                    continue;
                }
                choice.options.retain(|option| !self.is_ruled_out(case, *option, LOOKAHEAD));
                match choice.options[..] {
                    [] => return false,
                    [only] => forced.push((only, choice.is_own)),
                    _ => case.choices.push(choice),
                }
            }
            let is_settled = case.choices.iter().all(|choice| choice.turn != Turn::OwnUnion);
            if forced.is_empty() && is_settled == case.object.is_settled {
                return true;
            }
            if !forced.into_iter().all(|(term, is_own)| self.hold(case, term, is_own)) {
                return false;
            }
        }
    }

    /// The options of a union that the case's tag does not rule out.
    fn rivals(&mut self, case: &Case, union: Term) -> Vec<Term> {
        let index = self.index(union, case.kind);
        let demands = index.tag.as_ref().map_or(&[][..], |tag| case.object.demands_if_present(tag));
        let listing = demands.iter().find_map(|demand| self.terms.listing(*demand));
        match listing.map(|listing| self.terms.node(listing)).as_deref() {
            Some(Node::Among(listing)) => {
                let tagged = listing.keys().filter_map(|key| index.by_tag.get(key)).flatten();
                tagged.chain(&index.untagged).copied().collect()
            }
            _ => index.options.clone(),
        }
    }

    fn is_ruled_out(&mut self, case: &Case, term: Term, depth: usize) -> bool {
        if case.held.contains_key(&!term) {
            return true;
        }
        if case.held.contains_key(&term) || !self.terms.spend(1) {
            return false;
        }
        match self.view(term, case.kind) {
            View::And(parts) => depth > 0 && parts.iter().any(|part| self.is_ruled_out(case, *part, depth - 1)),
            View::Or(options) => options.iter().all(|one| depth > 0 && self.is_ruled_out(case, *one, depth - 1)),
            View::Plain => match self.rules_out_member(&case.object, term) {
                Some(answer) => answer,
                None => self.value_of(case, Some(term)).is_none(),
            },
        }
    }

    /// A value for the plain demands of the case, and one more.
    fn value_of(&mut self, case: &Case, further: Option<Term>) -> Outcome {
        self.terms.spend(1 + case.plain.len());
        let terms = case.plain.iter().copied().chain(further);
        let demands = terms.map(|term| (self.terms.node(term), !term.is_negated())).collect_vec();
        let outcome = match case.kind {
            Kinds::OBJECT => self.object(&case.object, &demands),
            Kinds::ARRAY => self.array(&demands),
            Kinds::STRING => self.texts.find(&self.terms, &demands),
            kind => super::number::scalar(&self.terms, kind, &demands),
        };
        self.terms.spend(outcome.size() / 8);
        // The validator lets every value through a demand that it cannot follow.
        outcome.doubted_if(demands.iter().any(|(node, holds)| !holds && matches!(**node, Node::Opaque { .. })))
    }

    fn view(&mut self, term: Term, kind: Kinds) -> View {
        if let Some(view) = self.views.get(&(term, kind)) {
            return view.clone();
        }
        let plain = term.signed(!term.is_negated());
        let (is_and, terms) = match *self.terms.node(term) {
            Node::All(_) | Node::Link(_) => (true, self.terms.parts(plain).to_vec()),
            Node::Any(_) => (false, self.index(plain, kind).options.clone()),
            Node::One(_) => {
                let index = self.index(plain, kind);
                let several = if index.is_exclusive { Term::NOTHING } else { self.terms.several(&index.options) };
                let some = self.terms.any(index.options.iter().copied());
                (true, if several == Term::NOTHING { vec![some] } else { vec![some, !several] })
            }
            Node::Rule { when, then } => (false, vec![!when, then]),
            Node::Type(kinds) => (kinds.meets(kind), Vec::new()),
            Node::Among(_) if kind.meets(Kinds::ARRAY | Kinds::OBJECT) => (false, Vec::new()),
            ref node if !node.concerns().meets(kind) => (true, Vec::new()),
            _ => return View::Plain,
        };
        let terms: Rc<[Term]> = terms.into_iter().map(|inner| inner.signed(!term.is_negated())).collect();
        let view = if is_and != term.is_negated() || terms.len() == 1 { View::And(terms) } else { View::Or(terms) };
        self.views.insert((term, kind), view.clone());
        view
    }
}
