//! Formulas about one JSON value.

use std::collections::BTreeMap;
use std::ops::Not;
use std::rc::Rc;

use serde_json::Value;

use super::kinds::Kinds;

/// A [`Node`] or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(usize);

/// Values that are neither arrays nor objects, by their JSON, which is the same for `1` and `1.0`.
pub type Listing = BTreeMap<String, Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Least,
    Most,
}

/// The keyword that a [`Node::Members`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Which {
    Others,
    Matching,
    Misnamed,
}

/// As in JSON Schema, a node about one type holds for every value of another type.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Node {
    All(Vec<Term>),
    Any(Vec<Term>),
    One(Vec<Term>),
    /// Holds if `when` does not, or `then` does.
    Rule {
        when: Term,
        then: Term,
    },
    /// Stands for a term that was not yet made, as in a schema that refers to itself.
    Link(usize),
    /// An annotation, which always holds.
    Note {
        keyword: String,
        value: Value,
    },
    /// An empty `properties`, which always holds. It tells a record with no members from a free map.
    NoMembers,
    /// A demand of which only the text is known, such as a reference to another document.
    Opaque {
        kinds: Kinds,
        keyword: &'static str,
        text: String,
    },
    Type(Kinds),
    Among(Listing),
    Bound {
        side: Side,
        limit: Value,
        is_open: bool,
    },
    MultipleOf(Value),
    /// The number of characters, items or members.
    Count {
        kind: Kinds,
        side: Side,
        limit: u64,
    },
    Pattern(String),
    Format(String),
    Item(usize, Term),
    Items {
        from: usize,
        then: Term,
    },
    Contains {
        item: Term,
        least: u64,
    },
    Unique,
    Has(Rc<str>),
    /// Holds if the member is absent.
    Member(Rc<str>, Term),
    /// The members whose names fit `names` must fit `then`.
    Members {
        which: Which,
        names: Term,
        then: Term,
    },
}

impl Term {
    pub const ANYTHING: Self = Self(0);
    pub const NOTHING: Self = Self(1);

    pub(super) fn of_node(position: usize) -> Self {
        Self(position * 2)
    }

    pub(super) fn position(self) -> usize {
        self.0 / 2
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    /// The term itself, or its negation.
    pub fn signed(self, holds: bool) -> Self {
        if holds { self } else { !self }
    }
}

impl Not for Term {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl Node {
    /// The kinds of value that it can refuse.
    pub fn concerns(&self) -> Kinds {
        match self {
            Self::Note { .. } | Self::NoMembers => Kinds::NONE,
            Self::Opaque { kinds, .. } | Self::Count { kind: kinds, .. } => *kinds,
            Self::Bound { .. } | Self::MultipleOf(_) => Kinds::NUMBER,
            Self::Pattern(_) | Self::Format(_) => Kinds::STRING,
            Self::Item(..) | Self::Items { .. } | Self::Contains { .. } | Self::Unique => Kinds::ARRAY,
            Self::Has(_) | Self::Member(..) | Self::Members { .. } => Kinds::OBJECT,
            _ => Kinds::ALL,
        }
    }

    /// The terms in it, whether they are about the value or about a part of it.
    pub fn inner(&self) -> Vec<Term> {
        match *self {
            Self::All(ref terms) | Self::Any(ref terms) | Self::One(ref terms) => terms.clone(),
            Self::Rule { when: first, then } | Self::Members { names: first, then, .. } => vec![first, then],
            Self::Item(_, only) | Self::Items { then: only, .. } | Self::Member(_, only) => vec![only],
            Self::Contains { item, .. } => vec![item],
            _ => Vec::new(),
        }
    }
}
