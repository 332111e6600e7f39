//! Finds which new form each old one has become. A wrong guess costs plain words, and never hides a refused value.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::Hash;

use itertools::Itertools;

use super::form::Form;
use super::place::{NEW, OLD};
use crate::schema::logic::{Kinds, Node, Search, Tags, Term, Terms};

/// Forms that no key tells apart are tried each against each, if that makes no more pairs than this.
const MOST_TRIALS: usize = 1000;

pub struct Pairing<'f> {
    pub pairs: Vec<[&'f Form; 2]>,
    /// The old and the new forms that have no partner.
    pub left: [Vec<&'f Form>; 2],
}

/// Closer matches are made first.
pub fn pair<'f>(search: &mut Search, forms: [Vec<&'f Form>; 2], kinds: Kinds) -> Pairing<'f> {
    if let ([old], [new]) = (&forms[OLD][..], &forms[NEW][..]) {
        return Pairing { pairs: vec![[old, new]], left: Default::default() };
    }
    let mut pairing = Pairing { pairs: Vec::new(), left: forms };
    let terms = &mut search.terms;
    pairing.by_key(|form| Some(form.term));
    pairing.by_key(|form| Some(fixed_tags(terms, form.term)).filter(|tags| !tags.is_empty()));
    let kind = terms.of_type(kinds);
    pairing
        .by_score(|old, new| search.are_same(old.term, new.term, kind).then(|| likeness(&mut search.terms, old, new)));
    let terms = &mut search.terms;
    pairing.by_key(|form| {
        let names = BTreeSet::from_iter(form.declared(terms));
        (!names.is_empty()).then(|| (names, fixed_tags(terms, form.term)))
    });
    pairing.by_score(|old, new| (!are_strangers(terms, old, new)).then(|| likeness(terms, old, new)));
    pairing
}

impl Pairing<'_> {
    /// Pairs the forms that are alone on their side in having a key.
    fn by_key<K: Hash + Eq + Clone>(&mut self, mut key: impl FnMut(&Form) -> Option<K>) {
        let keys = self.left.each_ref().map(|forms| forms.iter().map(|form| key(form)).collect_vec());
        let [olds, news] = keys.each_ref().map(|keys| keys.iter().zip(0..).into_group_map());
        let matches = keys[OLD].iter().filter(|key| key.is_some()).filter_map(|key| {
            let (&[old], &[new]) = (&olds[key][..], &news.get(key)?[..]) else { return None };
            Some([old, new])
        });
        self.take(matches.collect());
    }

    fn by_score(&mut self, mut score: impl FnMut(&Form, &Form) -> Option<usize>) {
        let [olds, news] = &self.left;
        if olds.len() * news.len() <= MOST_TRIALS {
            let all = (0..olds.len()).cartesian_product(0..news.len());
            let scored = all.filter_map(|(old, new)| Some((Reverse(score(olds[old], news[new])?), [old, new])));
            let best_first = scored.sorted().map(|(_, positions)| positions).collect();
            self.take(best_first);
        }
    }

    fn take(&mut self, matches: Vec<[usize; 2]>) {
        let mut left = self.left.each_ref().map(|forms| forms.iter().copied().map(Some).collect_vec());
        for [old, new] in matches {
            if let (Some(one), Some(other)) = (left[OLD][old], left[NEW][new]) {
                self.pairs.push([one, other]);
                (left[OLD][old], left[NEW][new]) = (None, None);
            }
        }
        self.left = left.map(|forms| forms.into_iter().flatten().collect());
    }
}

/// The members that have just one value.
pub fn fixed_tags(terms: &mut Terms, term: Term) -> Tags {
    let mut tags = terms.tags(term);
    tags.retain(|_, listing| matches!(terms.plain(*listing), Some(Node::Among(values)) if values.len() == 1));
    tags
}

/// Whether two objects have different tags, or no member in common.
fn are_strangers(terms: &mut Terms, old: &Form, new: &Form) -> bool {
    let [was, is] = [old, new].map(|form| fixed_tags(terms, form.term));
    let [olds, news] = [old, new].map(|form| BTreeSet::from_iter(form.declared(terms)));
    was.iter().any(|(name, tag)| is.get(name).is_some_and(|other| other != tag))
        || (!olds.is_empty() && !news.is_empty() && olds.is_disjoint(&news))
}

/// How many demands and names of members they share, at the top and in their items.
fn likeness(terms: &mut Terms, old: &Form, new: &Form) -> usize {
    let [(old_parts, old_names), (new_parts, new_names)] = [old, new].map(|form| {
        let items = form.nodes(terms).filter(|node| matches!(node, Node::Items { .. })).flat_map(Node::inner);
        let (mut parts, mut names) = (BTreeSet::new(), BTreeSet::new());
        for term in items.chain([form.term]).collect_vec() {
            parts.extend(terms.parts(term).iter().copied());
            names.extend(terms.mentions(term));
        }
        (parts, names)
    });
    old_parts.intersection(&new_parts).count() + old_names.intersection(&new_names).count()
}
