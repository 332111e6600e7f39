//! The places in a value at which two schemas are compared, and what is found there.

use std::rc::Rc;

use crate::schema::logic::{Kinds, Node, Side, Term, Terms, Which};
use crate::sys::text::excerpt;

pub const OLD: usize = 0;
pub const NEW: usize = 1;
const LONGEST_NAME: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
}

#[derive(Clone)]
pub enum Step {
    /// The same value: at the top, or under a condition.
    Stay,
    Member(Rc<str>),
    /// Any member whose name fits the term, and how the path shows it.
    Members(Term, String),
    Item(usize),
    /// Any item from this position on.
    Items(usize),
}

#[derive(Clone)]
pub struct Place {
    pub parent: Option<usize>,
    /// The parent's old and new form, from which the step is taken.
    pub from: [Term; 2],
    pub step: Step,
    pub terms: [Term; 2],
    /// Such as "`kind` is 1". Empty if the place is there in any case.
    pub condition: Rc<str>,
    /// Only one schema speaks of this place, so nothing in it was added, removed or reworded.
    pub is_one_sided: bool,
    /// No other form or condition on the way can take a value that this place refuses.
    pub is_direct: bool,
}

/// A difference, of which it is not yet known whether any value shows it.
pub struct Finding {
    pub place: usize,
    /// The member of that place which it is about.
    pub member: Option<Rc<str>>,
    /// They read on from the name of the place.
    pub words: String,
    pub condition: Rc<str>,
    /// For each schema, the values of the place that it allows and the other one refuses over this difference.
    pub only_in: [Term; 2],
    pub weight: Weight,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Weight {
    /// It depends on the values, and is no change if there are none.
    ByValues,
    /// The same, and the words do not say where in the value the difference lies.
    Vague,
    /// An object was closed or opened. A generator does that to all of them at once.
    Closing,
    /// Additive, unless a value shows it to be breaking.
    AtLeastAdditive,
    Breaking,
}

impl Role {
    /// The schema of which the other must allow every value.
    pub fn relied_on(self) -> usize {
        if self == Self::Input { OLD } else { NEW }
    }

    pub fn subject(self, path: &str) -> String {
        match (self, path) {
            (Self::Input, "") => "the input".into(),
            (Self::Input, _) => format!("argument `{path}`"),
            (Self::Output, "") => "the output".into(),
            (Self::Output, _) => format!("output `{path}`"),
        }
    }
}

impl Step {
    /// The values that have a part at this step which fits `inner`.
    pub fn to(&self, terms: &mut Terms, inner: Term) -> Term {
        let (kind, parts) = match self {
            Self::Stay => return inner,
            Self::Member(name) => {
                let nodes = [Node::Has(name.clone()), Node::Member(name.clone(), inner)];
                (Kinds::OBJECT, nodes.map(|node| terms.make(node)).to_vec())
            }
            &Self::Members(names, _) => {
                (Kinds::OBJECT, vec![!terms.make(Node::Members { which: Which::Others, names, then: !inner })])
            }
            &Self::Item(position) => {
                let is_there = terms.count(Kinds::ARRAY, Side::Least, position as u64 + 1);
                (Kinds::ARRAY, vec![is_there, terms.make(Node::Item(position, inner))])
            }
            &Self::Items(from) => (Kinds::ARRAY, vec![!terms.make(Node::Items { from, then: !inner })]),
        };
        let kind = terms.of_type(kind);
        terms.all([kind].into_iter().chain(parts))
    }

    pub fn extend(&self, path: &mut String) {
        let dot = if path.is_empty() { "" } else { "." };
        *path += &match self {
            Self::Stay => String::new(),
            Self::Member(name) => format!("{dot}{}", excerpt(name, LONGEST_NAME)),
            Self::Members(_, shown) => format!("{dot}{}", excerpt(shown, LONGEST_NAME)),
            Self::Item(position) => format!("[{position}]"),
            Self::Items(_) => "[]".into(),
        };
    }
}

/// The place and those around it, the innermost first.
pub fn outwards(places: &[Place], place: usize) -> impl Iterator<Item = &Place> {
    std::iter::successors(Some(&places[place]), |place| Some(&places[place.parent?]))
}

/// As a caller would write it.
pub fn path(places: &[Place], place: usize) -> String {
    let mut path = String::new();
    for place in Vec::from_iter(outwards(places, place)).into_iter().rev() {
        place.step.extend(&mut path);
    }
    path
}

/// The whole values that one schema allows and the other refuses, and that have one of these values at the place.
pub fn whole(terms: &mut Terms, places: &[Place], place: usize, side: usize, mut values: Term) -> Term {
    for place in outwards(places, place) {
        let here = terms.all([values, place.terms[side], !place.terms[1 - side]]);
        let around = place.step.to(terms, here);
        values = terms.all([around, place.from[side]]);
    }
    values
}
