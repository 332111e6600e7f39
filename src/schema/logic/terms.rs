//! Makes terms. Each is stored once, so what two schemas share is known to be equal at no cost.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use serde_json::Value;

use super::kinds::Kinds;
use super::term::{Listing, Node, Side, Term};
use crate::jsonrpc::number;

/// Large schemas earn more steps, since comparing them is linear work.
const STEPS_PER_TERM: usize = 200;

pub struct Terms {
    /// Each with whether it leads to a link.
    nodes: Vec<(Rc<Node>, bool)>,
    known: HashMap<Rc<Node>, Term>,
    links: Vec<Term>,
    parts: HashMap<Term, Rc<[Term]>>,
    /// What one task may take, whatever the size of its schemas.
    least_steps: usize,
    steps_allowed: usize,
    steps_left: Cell<usize>,
}

impl Terms {
    pub fn new(least_steps: usize) -> Self {
        let (nodes, known, links, parts, steps_left) = Default::default();
        let mut terms = Self { nodes, known, links, parts, least_steps, steps_allowed: 0, steps_left };
        terms.make(Node::All(Vec::new()));
        terms
    }

    /// The same for a term and its negation.
    pub fn node(&self, term: Term) -> Rc<Node> {
        self.nodes[term.position()].0.clone()
    }

    /// `None` for a negation.
    pub fn plain(&self, term: Term) -> Option<&Node> {
        (!term.is_negated()).then(|| &*self.nodes[term.position()].0)
    }

    pub fn is_recursive(&self, term: Term) -> bool {
        self.nodes[term.position()].1
    }

    pub fn make(&mut self, node: Node) -> Term {
        if let Some(&term) = self.known.get(&node) {
            return term;
        }
        let is_recursive = matches!(node, Node::Link(_)) || node.inner().iter().any(|term| self.is_recursive(*term));
        let (term, node) = (Term::of_node(self.nodes.len()), Rc::new(node));
        self.nodes.push((node.clone(), is_recursive));
        self.known.insert(node, term);
        term
    }

    pub fn all(&mut self, parts: impl IntoIterator<Item = Term>) -> Term {
        self.join(parts, Term::ANYTHING, Node::All)
    }

    pub fn any(&mut self, options: impl IntoIterator<Item = Term>) -> Term {
        self.join(options, Term::NOTHING, Node::Any)
    }

    fn join(&mut self, terms: impl IntoIterator<Item = Term>, neutral: Term, node: fn(Vec<Term>) -> Node) -> Term {
        let terms = terms.into_iter().filter(|term| *term != neutral).unique().collect_vec();
        self.spend(terms.len());
        match terms[..] {
            [] => neutral,
            [only] => only,
            _ if terms.contains(&!neutral) => !neutral,
            _ => self.make(node(terms)),
        }
    }

    pub fn rule(&mut self, when: Term, then: Term) -> Term {
        match (when, then) {
            (Term::NOTHING, _) | (_, Term::ANYTHING) => Term::ANYTHING,
            (Term::ANYTHING, _) => then,
            _ => self.make(Node::Rule { when, then }),
        }
    }

    /// The same meaning, as a demand from outside: the members that it names do not count as declared.
    pub fn imposed(&mut self, term: Term) -> Term {
        !self.make(Node::Any(vec![!term]))
    }

    /// Holds if two or more of the options do. Halving keeps it far smaller than a list of all pairs.
    pub fn several(&mut self, options: &[Term]) -> Term {
        if options.len() < 2 {
            return Term::NOTHING;
        }
        let (left, right) = options.split_at(options.len() / 2);
        let one_of_each = [left, right].map(|half| self.any(half.iter().copied()));
        let ways = [self.all(one_of_each), self.several(left), self.several(right)];
        self.any(ways)
    }

    pub fn of_type(&mut self, kinds: Kinds) -> Term {
        match kinds {
            Kinds::ALL => Term::ANYTHING,
            Kinds::NONE => Term::NOTHING,
            _ => self.make(Node::Type(kinds)),
        }
    }

    pub fn count(&mut self, kind: Kinds, side: Side, limit: u64) -> Term {
        if (side, limit) == (Side::Least, 0) { Term::ANYTHING } else { self.make(Node::Count { kind, side, limit }) }
    }

    /// Holds for these values and no others.
    pub fn among<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) -> Term {
        let (mut listing, mut options) = (Listing::new(), Vec::new());
        for value in values {
            match value {
                Value::Array(items) => {
                    let items = items.iter().enumerate().map(|(n, item)| Node::Item(n, self.among([item]))).collect();
                    options.push(self.exactly(Kinds::ARRAY, items, Vec::new()));
                }
                Value::Object(members) => {
                    let has = members.keys().map(|name| Node::Has(name.as_str().into())).collect();
                    let values =
                        members.iter().map(|(name, one)| Node::Member(name.as_str().into(), self.among([one])));
                    let values = values.collect();
                    options.push(self.exactly(Kinds::OBJECT, values, has));
                }
                _ => listing.extend([(Self::key(value), value.clone())]),
            }
        }
        self.spend(listing.len());
        if !listing.is_empty() {
            options.push(self.make(Node::Among(listing)));
        }
        self.any(options)
    }

    fn exactly(&mut self, kind: Kinds, entries: Vec<Node>, further: Vec<Node>) -> Term {
        let mut parts = vec![self.of_type(kind)];
        parts.extend([Side::Least, Side::Most].map(|side| self.count(kind, side, entries.len() as u64)));
        parts.extend(entries.into_iter().chain(further).map(|node| self.make(node)));
        self.all(parts)
    }

    /// What a value is known by in a [`Listing`].
    pub fn key(value: &Value) -> String {
        value.as_number().map_or_else(|| value.to_string(), |written| number::canonical(written).into())
    }

    /// A term whose meaning is given later.
    pub fn link(&mut self) -> Term {
        self.links.push(Term::ANYTHING);
        self.make(Node::Link(self.links.len() - 1))
    }

    pub fn define(&mut self, link: Term, meaning: Term) {
        if let Node::Link(slot) = *self.node(link) {
            self.links[slot] = meaning;
        }
    }

    /// The term that a link stands for. Any other stays as it is.
    pub fn followed(&self, term: Term) -> Term {
        match *self.node(term) {
            Node::Link(slot) => self.links[slot].signed(!term.is_negated()),
            _ => term,
        }
    }

    /// What must all hold for the term to hold, the outermost first. Every link must have been defined.
    pub fn parts(&mut self, term: Term) -> Rc<[Term]> {
        if let Some(parts) = self.parts.get(&term) {
            self.spend(parts.len());
            return parts.clone();
        }
        let (mut parts, mut seen, mut waiting) = (Vec::new(), HashSet::new(), vec![term]);
        while let Some(next) = waiting.pop() {
            self.spend(1);
            match self.plain(next) {
                _ if !seen.insert(next) => {}
                Some(Node::All(inner)) => waiting.extend(inner.iter().rev()),
                _ if matches!(*self.node(next), Node::Link(_)) => waiting.push(self.followed(next)),
                _ => parts.push(next),
            }
        }
        self.parts.entry(term).or_insert(parts.into()).clone()
    }

    /// Starts a task, with a fresh allowance of steps.
    pub fn allow_work(&mut self, terms_to_come: usize) {
        self.steps_allowed = self.least_steps + (self.nodes.len() + terms_to_come) * STEPS_PER_TERM;
        self.steps_left.set(self.steps_allowed);
    }

    /// Whether the task can still afford work that it could do without.
    pub fn has_steps_to_spare(&self) -> bool {
        self.steps_left.get() > self.steps_allowed / 4 * 3
    }

    /// Whether the task may go on.
    pub fn spend(&self, steps: usize) -> bool {
        self.steps_left.set(self.steps_left.get().saturating_sub(steps));
        !self.is_exhausted()
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps_left.get() == 0
    }
}
