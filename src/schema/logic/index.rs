//! What a term shows at a glance. It lets a large union be searched without trying each option against each other.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use super::kinds::Kinds;
use super::term::{Listing, Node, Term};
use super::terms::Terms;

/// The members that are limited to a list of values, each with the [`Node::Among`] that lists them.
pub type Tags = BTreeMap<Rc<str>, Term>;

/// The options of a union that a value of one kind may fit.
#[derive(Default)]
pub struct Index {
    pub options: Vec<Term>,
    /// The member that best tells the options apart.
    pub tag: Option<Rc<str>>,
    pub by_tag: HashMap<String, Vec<Term>>,
    pub untagged: Vec<Term>,
    /// No value can fit two options.
    pub is_exclusive: bool,
}

impl Terms {
    /// The kinds that its own `type` and `enum` leave open.
    pub fn kinds(&mut self, term: Term) -> Kinds {
        let parts = self.parts(term);
        parts.iter().fold(Kinds::ALL, |kinds, &part| match (&*self.node(part), part.is_negated()) {
            _ if part == Term::NOTHING => Kinds::NONE,
            (Node::Type(named), false) => kinds & *named,
            (Node::Type(named), true) => kinds - *named,
            (Node::Among(listing), false) => {
                self.spend(listing.len() / 8);
                kinds & listing.values().fold(Kinds::NONE, |all, value| all | Kinds::of(value))
            }
            _ => kinds,
        })
    }

    /// The first of its parts that lists values.
    pub fn listing(&mut self, term: Term) -> Option<Term> {
        self.parts(term).iter().copied().find(|part| matches!(self.plain(*part), Some(Node::Among(_))))
    }

    pub fn tags(&mut self, term: Term) -> Tags {
        let mut tags = BTreeMap::new();
        for &part in self.parts(term).iter().filter(|part| !part.is_negated()) {
            if let Node::Member(name, value) = &*self.node(part) {
                tags.extend(self.listing(*value).map(|listing| (name.clone(), listing)));
            }
        }
        tags
    }

    /// The names of the members that it speaks of, in any option or condition.
    pub fn mentions(&self, term: Term) -> BTreeSet<Rc<str>> {
        let (mut names, mut seen, mut waiting) = (BTreeSet::new(), HashSet::new(), vec![term]);
        while let Some(next) = waiting.pop().filter(|_| self.spend(1)) {
            match &*self.node(next) {
                _ if !seen.insert(next) => {}
                Node::Has(name) | Node::Member(name, _) => names.extend([name.clone()]),
                Node::Link(_) => waiting.push(self.followed(next)),
                node @ (Node::All(_) | Node::Any(_) | Node::One(_) | Node::Rule { .. }) => waiting.extend(node.inner()),
                _ => {}
            }
        }
        names
    }

    /// Makes one option of those that only list values, as a `oneOf` of `const`s does.
    pub(super) fn with_listings_joined(&mut self, options: Vec<Term>, is_exclusive: bool) -> Vec<Term> {
        let (mut others, mut joined, mut notes) = (Vec::new(), Listing::new(), Vec::new());
        for &option in &options {
            let Some((listing, own_notes)) = self.bare_listing(option) else {
                others.push(option);
                continue;
            };
            if is_exclusive && listing.keys().any(|key| joined.contains_key(key)) {
                return options;
            }
            for note in own_notes {
                notes.push(match (&*self.node(note), listing.keys().exactly_one()) {
                    (Node::Note { keyword, value }, Ok(key)) if keyword == "description" => {
                        self.make(Node::Note { keyword: format!("the description of {key}"), value: value.clone() })
                    }
                    (Node::Note { keyword, .. }, _) if keyword == "title" => continue,
                    _ => note,
                });
            }
            joined.extend(listing);
        }
        if others.len() + 1 >= options.len() {
            return options;
        }
        notes.push(self.among(joined.values()));
        others.push(self.all(notes));
        others
    }

    /// The values and the notes of a term that has nothing else but a type.
    fn bare_listing(&self, term: Term) -> Option<(Listing, Vec<Term>)> {
        let (mut listing, mut kinds, mut notes, mut waiting) = (None, Kinds::ALL, Vec::new(), vec![term]);
        while let Some(part) = waiting.pop() {
            match self.plain(part).filter(|_| self.spend(1))? {
                Node::All(parts) => waiting.extend(parts),
                Node::Type(named) => kinds = kinds & *named,
                Node::Note { .. } => notes.push(part),
                Node::Among(values) if listing.is_none_or(|known| known == values) => listing = Some(values),
                _ => return None,
            }
        }
        let values = listing?.iter().filter(|(_, value)| kinds.meets(Kinds::of(value)) && self.spend(1));
        Some((values.map(|(key, value)| (key.clone(), value.clone())).collect(), notes))
    }

    pub(super) fn index(&mut self, options: &[Term], kind: Kinds) -> Index {
        let options: Vec<_> = options.iter().copied().filter(|option| self.kinds(*option).meets(kind)).collect();
        if kind != Kinds::OBJECT || options.len() < 2 {
            return Index { is_exclusive: options.len() < 2, options, ..Index::default() };
        }
        let tags: Vec<_> = options.iter().map(|option| self.tags(*option)).collect();
        let mut listings: BTreeMap<&Rc<str>, HashSet<Term>> = BTreeMap::new();
        for (name, listing) in tags.iter().flatten() {
            listings.entry(name).or_default().insert(*listing);
        }
        let Some((&tag, _)) = listings.iter().max_by_key(|(_, listings)| listings.len()) else {
            return Index { options, ..Index::default() };
        };
        let has_tag = self.make(Node::Has(tag.clone()));
        let mut index = Index { tag: Some(tag.clone()), is_exclusive: true, ..Index::default() };
        for (&option, tags) in options.iter().zip(&tags) {
            match tags.get(tag).map(|listing| self.node(*listing)).as_deref() {
                Some(Node::Among(listing)) if self.spend(listing.len()) => {
                    for key in listing.keys() {
                        index.by_tag.entry(key.clone()).or_default().push(option);
                    }
                }
                _ => index.untagged.push(option),
            }
            index.is_exclusive &= self.parts(option).contains(&has_tag);
        }
        index.is_exclusive &= index.untagged.is_empty() && index.by_tag.values().all(|options| options.len() == 1);
        Index { options, ..index }
    }
}
