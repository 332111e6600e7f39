//! Compares the demands of two forms that lead to no other place, keyword by keyword.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::form::Form;
use super::place::{NEW, OLD, Weight};
use super::sketch;
use super::visit::Visit;
use crate::schema::logic::{Kinds, Listing, Node, Term, Terms};

pub fn compare(visit: &mut Visit, forms: [&Form; 2], kinds: Kinds) {
    compare_listings(visit, forms, kinds);
    let demands = forms.map(|form| BTreeSet::from_iter(form.demands.iter().copied()));
    // For each keyword, the demands that only the old form has and those that only the new one has.
    let mut changed = BTreeMap::<_, [Vec<_>; 2]>::new();
    for side in [OLD, NEW] {
        for &demand in demands[side].difference(&demands[1 - side]) {
            let terms = &mut visit.search.terms;
            if terms.node(demand).concerns().meets(kinds) || demand.is_negated() {
                let Some((keyword, shown)) = sketch::demand(terms, demand) else { continue };
                let facet = keyword.to_lowercase().replace("exclusive", "");
                changed.entry(facet).or_default()[side].push((demand, keyword, shown));
            }
        }
    }
    for sides in changed.into_values() {
        let terms = &mut visit.search.terms;
        let only_in = [NEW, OLD].map(|side| {
            let demands = terms.all(sides[side].iter().map(|(demand, ..)| *demand));
            terms.imposed(!demands)
        });
        let is_vague = sides.iter().flatten().any(|(demand, ..)| !terms.node(*demand).inner().is_empty());
        let [was, is] = sides.each_ref().map(|side| {
            let mut shown = side.iter().take(3).map(|(_, keyword, shown)| format!("{keyword} {shown}"));
            shown.join(" and ")
        });
        let words = match (&sides[OLD][..], &sides[NEW][..]) {
            ([], _) => format!("now has {is}"),
            (_, []) => format!("no longer has {was}"),
            ([(_, keyword, _), ..], _) if was == is => format!("has a changed {keyword}"),
            ([(_, old, _)], [(_, new, shown)]) if old == new => format!("had {was}, now has {shown}"),
            _ => format!("had {was}, now has {is}"),
        };
        visit.report(if is_vague { Weight::Vague } else { Weight::ByValues }, words, only_in);
    }
}

fn compare_listings(visit: &mut Visit, forms: [&Form; 2], kinds: Kinds) {
    let terms = &mut visit.search.terms;
    let mut found = Vec::new();
    match forms.map(|form| listed(terms, form, kinds)) {
        [None, None] => {}
        [None, Some(is)] => {
            let words = format!("is now limited to {}", sketch::values(is.values()));
            found.push((words, [!terms.among(is.values()), Term::NOTHING]));
        }
        [Some(was), None] => {
            found
                .push(("is no longer limited to a list of values".into(), [Term::NOTHING, !terms.among(was.values())]));
        }
        [Some(was), Some(is)] => {
            let [gone, come] = [(&was, &is), (&is, &was)].map(|(one, other)| {
                one.iter().filter(|(key, _)| !other.contains_key(*key)).map(|(_, value)| value).collect_vec()
            });
            let words = format!("may no longer be {}", sketch::values(gone.iter().copied()));
            found.push((words, [terms.among(gone), Term::NOTHING]));
            let words = format!("may also be {}", sketch::values(come.iter().copied()));
            found.push((words, [Term::NOTHING, terms.among(come)]));
        }
    }
    for (words, only_in) in found.into_iter().filter(|(_, only_in)| *only_in != [Term::NOTHING; 2]) {
        visit.report(Weight::ByValues, words, only_in);
    }
}

/// The values of these kinds that all of its lists have. `None` if it has no list.
fn listed(terms: &Terms, form: &Form, kinds: Kinds) -> Option<Listing> {
    let mut listings =
        form.nodes(terms).filter_map(|node| if let Node::Among(listing) = node { Some(listing) } else { None });
    let mut common = listings.next()?.clone();
    terms.spend(common.len());
    common.retain(|_, value| kinds.meets(Kinds::of(value)));
    for listing in listings {
        common.retain(|key, _| listing.contains_key(key));
    }
    Some(common)
}
