//! Goes through two schemas side by side, the shortest paths first, and lists how they differ.

use std::rc::Rc;

use itertools::Itertools;

use super::form::{Form, Forms, Rules};
use super::pair::{fixed_tags, pair};
use super::place::{NEW, OLD, Place, Role, Step, Weight};
use super::visit::{Visit, Walk};
use super::{facets, members, notes, sketch};
use crate::schema::logic::{Kinds, Node, Search, Side, Term};
use crate::sys::text::excerpt;

const GROUPS: [Kinds; 6] = [Kinds::STRING, Kinds::NUMBER, Kinds::BOOLEAN, Kinds::NULL, Kinds::ARRAY, Kinds::OBJECT];
const MOST_ALIKE_CONDITIONS: usize = 20;
const LONGEST_CONDITION: usize = 160;

pub fn walk(search: &mut Search, terms: [Term; 2], role: Role) -> Walk {
    search.terms.allow_work(0);
    let (from, condition) = ([Term::ANYTHING; 2], Rc::from(""));
    let top = Place { parent: None, from, step: Step::Stay, terms, condition, is_one_sided: false, is_direct: true };
    let (findings, added, visits) = Default::default();
    let mut walk = Walk { role, places: vec![top], findings, added, waiting: [0].into(), visits };
    while let Some(place) = walk.waiting.pop_front().filter(|_| !search.terms.is_exhausted()) {
        let (condition, is_direct) = (walk.places[place].condition.clone(), walk.places[place].is_direct);
        compare_place(&mut Visit { search, walk: &mut walk, place, forms: from, condition, is_direct });
    }
    walk
}

fn compare_place(visit: &mut Visit) {
    let sides = visit.here().terms.map(|term| Forms::of(&mut visit.search.terms, term));
    if visit.search.terms.is_exhausted() {
        return;
    }
    if sides.iter().all(|side| !side.forms.is_empty()) && !visit.here().is_one_sided {
        notes::compare(visit, &sides);
    }
    // The marks keep this key apart from that of a pair of forms.
    let key = sides.each_ref().map(|side| {
        let forms = side.forms.iter().map(|form| form.term);
        forms.chain([Term::NOTHING]).chain(side.exclusive.iter().copied()).collect_vec()
    });
    let is_recursive = key.iter().flatten().any(|term| visit.search.terms.is_recursive(*term));
    if is_recursive && !visit.is_fresh(key) {
        return;
    }
    let [was, is] = sides.each_ref().map(Forms::kinds);
    if was != is {
        let words = match (was, is) {
            (_, Kinds::NONE) => "is no longer allowed".into(),
            (Kinds::NONE, _) => "is now allowed".into(),
            _ => format!("was {was}, is now {is}"),
        };
        let only_in = [was - is, is - was].map(|kinds| visit.search.terms.of_type(kinds));
        visit.report(Weight::ByValues, words, only_in);
        // The type says it all, except at the top, whose members are the arguments.
        if visit.here().parent.is_some() && sides.iter().any(Forms::allows_anything) {
            return;
        }
    }
    compare_overlaps(visit, &sides);
    for kinds in GROUPS.into_iter().filter(|kinds| was.meets(*kinds) && is.meets(*kinds)) {
        compare_forms(visit, &sides, kinds & was & is);
    }
}

/// A `oneOf` refuses what fits two of its options, even if each option is as it was.
fn compare_overlaps(visit: &mut Visit, sides: &[Forms; 2]) {
    let words = ["may now fit more than one of its forms", "is now refused where it fits more than one of its forms"];
    for side in [NEW, OLD] {
        let unions = sides[side].exclusive.iter().unique().filter(|union| !visit.search.is_exclusive(**union));
        let unions = unions.copied().collect_vec();
        let terms = &mut visit.search.terms;
        let overlaps = unions.into_iter().map(|union| terms.several(&terms.node(union).inner())).collect_vec();
        if !overlaps.is_empty() {
            let mut only_in = [Term::NOTHING; 2];
            let overlap = terms.any(overlaps);
            let overlap = terms.imposed(overlap);
            only_in[1 - side] = overlap;
            visit.report(Weight::ByValues, words[side].into(), only_in);
        }
    }
}

fn compare_forms(visit: &mut Visit, sides: &[Forms; 2], kinds: Kinds) {
    let forms = sides.each_ref().map(|side| side.of_kinds(kinds));
    let counts = forms.each_ref().map(Vec::len);
    let (kind, whole, outer) = (visit.search.terms.of_type(kinds), visit.here().terms, visit.condition.clone());
    let pairing = pair(visit.search, forms, kinds);
    for (side, verb) in [(OLD, "has lost one of its forms"), (NEW, "has gained another form")] {
        for form in &pairing.left[side] {
            let mut only_in = [Term::NOTHING; 2];
            only_in[side] = visit.search.terms.all([kind, form.term, !whole[1 - side]]);
            let words = format!("{verb}: {}", sketch::of(&mut visit.search.terms, form.term));
            visit.report(Weight::ByValues, words, only_in);
        }
    }
    // When forms were split or joined, a member may only have moved from one to another.
    let in_any_form = whole.map(|term| (counts[OLD] != counts[NEW]).then(|| visit.search.terms.mentions(term)));
    for forms in pairing.pairs.into_iter().filter(|[old, new]| old.term != new.term) {
        let terms = &mut visit.search.terms;
        visit.forms = forms.map(|form| terms.all([kind, form.term]));
        let [was, is] = forms.map(|form| fixed_tags(terms, form.term));
        let tag = was.into_iter().find(|(name, tag)| counts != [1, 1] && is.get(name) == Some(tag));
        if let Some((name, tag)) = &tag {
            visit.condition = both(&outer, &sketch::tag(terms, name, *tag));
        }
        visit.is_direct = visit.here().is_direct && (counts == [1, 1] || tag.is_some());
        facets::compare(visit, forms, kinds);
        let has_parts = kinds.meets(Kinds::ARRAY | Kinds::OBJECT);
        if !has_parts || visit.is_fresh(visit.forms.map(|form| vec![form])) {
            match kinds {
                Kinds::OBJECT => members::compare(
                    visit,
                    forms,
                    in_any_form.each_ref().map(|names| names.as_ref().filter(|_| tag.is_none())),
                ),
                Kinds::ARRAY => compare_items(visit, forms),
                _ => {}
            }
            compare_rules(visit, forms, kinds);
        }
        (visit.forms, visit.condition) = ([Term::ANYTHING; 2], outer.clone());
    }
}

fn compare_items(visit: &mut Visit, forms: [&Form; 2]) {
    let terms = &visit.search.terms;
    let (mut length, mut most) = (0, u64::MAX);
    for node in forms.iter().flat_map(|form| form.nodes(terms)) {
        match *node {
            Node::Item(position, _) => length = length.max(position + 1),
            Node::Count { kind: Kinds::ARRAY, side: Side::Most, limit } => most = most.min(limit),
            _ => {}
        }
    }
    for position in (0..=length).take_while(|position| (*position as u64) < most) {
        let terms = &mut visit.search.terms;
        let items = forms.map(|form| {
            let demands = form.nodes(terms).filter_map(|node| match *node {
                Node::Item(at, item) if at == position => Some(item),
                Node::Items { from, then } if from <= position => Some(then),
                _ => None,
            });
            let demands = demands.collect_vec();
            terms.all(demands)
        });
        if terms.is_exhausted() {
            return;
        }
        let step = if position < length { Step::Item(position) } else { Step::Items(position) };
        visit.descend(step, items, items.contains(&Term::ANYTHING));
    }
}

/// Compares what must hold under each condition, as if it were a schema of its own.
fn compare_rules(visit: &mut Visit, forms: [&Form; 2], kinds: Kinds) {
    let is_direct = visit.is_direct;
    let (mut rules, outer) = (forms.map(|form| form.rules(&visit.search.terms)), visit.condition.clone());
    share_conditions(visit.search, &mut rules);
    let kind = visit.search.terms.of_type(kinds);
    for &when in rules.iter().flat_map(|rules| rules.keys()).unique() {
        let terms = &mut visit.search.terms;
        if !terms.kinds(when).meets(kinds) {
            continue;
        }
        let holds = terms.imposed(when);
        let thens = rules.each_ref().map(|rules| rules.get(&when));
        let under = thens.map(|then| terms.all([kind, holds].iter().chain(then.into_iter().flatten()).copied()));
        visit.condition = both(&outer, &sketch::condition(terms, when));
        visit.is_direct = is_direct && !thens.contains(&None);
        if visit.is_fresh(under.map(|term| vec![term, term])) {
            visit.descend(Step::Stay, under, thens.contains(&None));
        }
    }
    visit.condition = outer;
}

/// Files each new rule under the old spelling of its condition, if there is one.
fn share_conditions(search: &mut Search, [old, new]: &mut [Rules; 2]) {
    let unshared =
        |one: &Rules, other: &Rules| one.keys().copied().filter(|when| !other.contains_key(when)).collect_vec();
    let gone = unshared(old, new).into_iter().into_group_map_by(|when| sketch::condition(&mut search.terms, *when));
    for when in unshared(new, old) {
        let alike = gone.get(&sketch::condition(&mut search.terms, when)).into_iter().flatten();
        if let Some(&former) =
            alike.take(MOST_ALIKE_CONDITIONS).find(|former| search.are_same(**former, when, Term::ANYTHING))
        {
            let thens = new.remove(&when).unwrap_or_default();
            new.entry(former).or_default().extend(thens);
        }
    }
}

fn both(outer: &str, inner: &str) -> Rc<str> {
    excerpt(&[outer, inner].iter().filter(|words| !words.is_empty()).join(" and "), LONGEST_CONDITION).into()
}
