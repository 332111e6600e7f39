//! Splits a term into the alternatives that it offers.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;

use crate::schema::logic::{Kinds, Node, Term, Terms};

/// Unions side by side multiply their alternatives. Past this many, a further union stays whole.
const MOST_PRODUCT: usize = 256;
const MOST_NESTING: usize = 16;

/// What must hold under each condition.
pub type Rules = BTreeMap<Term, Vec<Term>>;

/// One alternative, with all that stands beside the union which offers it.
pub struct Form {
    /// All of its demands.
    pub term: Term,
    pub kinds: Kinds,
    pub demands: Vec<Term>,
    /// The outermost first.
    pub notes: Vec<Term>,
}

#[derive(Default)]
pub struct Forms {
    pub forms: Vec<Form>,
    /// The unions that were split, of which a value may fit only one option.
    pub exclusive: Vec<Term>,
}

impl Forms {
    pub fn of(terms: &mut Terms, term: Term) -> Self {
        let mut found = Self::default();
        // Each entry is the parts so far, the unions that they have come from, and how many entries are like it.
        let mut waiting = vec![(terms.parts(term).to_vec(), Vec::new(), 1)];
        while let Some((mut parts, mut split, width)) = waiting.pop().filter(|_| !terms.is_exhausted()) {
            let Some(position) = parts.iter().position(|part| should_split(terms, *part, &parts, &split, width)) else {
                found.forms.extend(Some(Form::new(terms, parts)).filter(|form| form.kinds != Kinds::NONE));
                continue;
            };
            let union = parts.remove(position);
            split.push(union);
            found.exclusive.extend(matches!(terms.plain(union), Some(Node::One(_))).then_some(union));
            let options = terms.node(union).inner();
            for &option in options.iter().rev() {
                if terms.spend(parts.len()) {
                    let parts = parts.iter().chain(&*terms.parts(option)).copied().unique().collect();
                    waiting.push((parts, split.clone(), width * options.len()));
                }
            }
        }
        found
    }

    pub fn kinds(&self) -> Kinds {
        self.forms.iter().fold(Kinds::NONE, |kinds, form| kinds | form.kinds)
    }

    pub fn of_kinds(&self, kinds: Kinds) -> Vec<&Form> {
        self.forms.iter().filter(|form| form.kinds.meets(kinds)).unique_by(|form| form.term).collect()
    }

    pub fn allows_anything(&self) -> bool {
        self.forms.iter().any(|form| form.term == Term::ANYTHING)
    }
}

fn should_split(terms: &mut Terms, part: Term, parts: &[Term], split: &[Term], width: usize) -> bool {
    let Some(Node::Any(options) | Node::One(options)) = terms.plain(part) else { return false };
    if split.contains(&part) || split.len() == MOST_NESTING || (width > 1 && width * options.len() > MOST_PRODUCT) {
        return false;
    }
    // "Either `a` or `b` is required" is a rule about one object, and no choice between two.
    let options = options.clone();
    let is_member = |terms: &Terms, part: &Term| matches!(terms.plain(*part), Some(Node::Member(..)));
    terms.spend(parts.len());
    !parts.iter().any(|part| is_member(terms, part))
        || options.into_iter().any(|option| terms.parts(option).iter().any(|part| is_member(terms, part)))
}

impl Form {
    fn new(terms: &mut Terms, parts: Vec<Term>) -> Self {
        let (notes, demands): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|part| matches!(terms.plain(*part), Some(Node::Note { .. })));
        let term = terms.all(demands.iter().copied());
        Self { term, kinds: terms.kinds(term), demands, notes }
    }

    /// Its demands that are not negations.
    pub fn nodes<'t>(&self, terms: &'t Terms) -> impl Iterator<Item = &'t Node> {
        terms.spend(self.demands.len() / 8);
        self.demands.iter().filter_map(|demand| terms.plain(*demand))
    }

    pub fn rules(&self, terms: &Terms) -> Rules {
        let mut rules = Rules::new();
        for node in self.nodes(terms) {
            if let &Node::Rule { when, then } = node {
                rules.entry(when).or_default().push(then);
            }
        }
        rules
    }

    /// The members that it declares, under a condition too, in the order in which they are written.
    pub fn declared(&self, terms: &mut Terms) -> Vec<Rc<str>> {
        let mut parts = self.demands.clone();
        for then in self.rules(terms).into_values().flatten() {
            parts.extend(&*terms.parts(then));
        }
        let names = parts.into_iter().filter_map(|part| match terms.plain(part) {
            Some(Node::Member(name, _)) => Some(name.clone()),
            _ => None,
        });
        names.unique().collect()
    }
}
