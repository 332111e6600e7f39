//! Compares the members of two objects.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use serde_json::Value;

use super::form::Form;
use super::place::{NEW, OLD, Role, Step, Weight, outwards};
use super::visit::Visit;
use crate::schema::logic::{Node, Search, Term, Which};

type Names = BTreeSet<Rc<str>>;

#[derive(Default)]
struct Object {
    own: HashMap<Rc<str>, Vec<Term>>,
    /// With those that are declared under a condition.
    declared: HashSet<Rc<str>>,
    required: Names,
    mentioned: Names,
    /// Each pattern, and what the members that match it must fit.
    matching: Vec<(Term, Term)>,
    /// The same for `additionalProperties`.
    others: Vec<(Term, Term)>,
    /// It lists its members, even if there are none. One that does not is a map, which any member may be put into.
    is_record: bool,
}

impl Object {
    fn new(search: &mut Search, form: &Form) -> Self {
        let terms = &mut search.terms;
        let declared = HashSet::from_iter(form.declared(terms));
        let is_record = !declared.is_empty();
        let mut object = Self { declared, mentioned: terms.mentions(form.term), is_record, ..Self::default() };
        for node in form.nodes(terms) {
            match node {
                Node::Member(name, value) => object.own.entry(name.clone()).or_default().push(*value),
                Node::Has(name) => object.required.extend([name.clone()]),
                Node::Members { which: Which::Matching, names, then } => object.matching.push((*names, *then)),
                Node::Members { which: Which::Others, names, then } => object.others.push((*names, *then)),
                Node::NoMembers => object.is_record = true,
                _ => {}
            }
        }
        object
    }

    fn value(&self, search: &mut Search, name: &str) -> Term {
        let rules = self.matching.iter().chain(&self.others);
        let general = rules.filter(|(names, _)| search.is_named(*names, name) == Some(true)).map(|(_, then)| *then);
        let demands = self.own.get(name).into_iter().flatten().copied().chain(general).collect_vec();
        search.terms.all(demands)
    }
}

/// `in_any_form` gives the names that other forms of each side speak of, where those count too.
pub fn compare(visit: &mut Visit, forms: [&Form; 2], in_any_form: [Option<&Names>; 2]) {
    let objects = forms.map(|form| Object::new(visit.search, form));
    let here = visit.here();
    // Under a condition, the object around it has already told which members came and went.
    let tells_of_members = !here.is_one_sided && (here.parent.is_none() || !matches!(here.step, Step::Stay));
    let is_top = outwards(&visit.walk.places, visit.place).all(|place| matches!(place.step, Step::Stay));
    let written = forms.map(|form| form.declared(&mut visit.search.terms)).concat();
    let names = written.into_iter().chain(objects.iter().flat_map(|object| object.required.iter().cloned()));
    let names = names.unique().collect_vec();
    for name in &names {
        if !visit.search.terms.spend(4) {
            return;
        }
        let values = objects.each_ref().map(|object| object.value(visit.search, name));
        // Whether one side knows nothing of a member that the other declares.
        let is_unknown_to = |side: usize| {
            let object = &objects[side];
            let is_map =
                visit.walk.role == Role::Input && !is_top && !object.is_record && values[side] != Term::NOTHING;
            let is_mentioned = in_any_form[side].unwrap_or(&object.mentioned).contains(name);
            let is_declared = objects[1 - side].declared.contains(name) && values[1 - side] != Term::NOTHING;
            tells_of_members && is_declared && !is_mentioned && !is_map
        };
        let required = objects.each_ref().map(|object| object.required.contains(name));
        if is_unknown_to(NEW) {
            removed(visit, name, values, required[OLD]);
        } else if is_unknown_to(OLD) {
            added(visit, name, values, required[NEW]);
        } else {
            let is_one_sided = objects.iter().any(|object| !object.own.contains_key(name));
            kept(visit, name, values, required, is_one_sided);
        }
    }
    compare_unnamed(visit, &objects, &names);
}

fn removed(visit: &mut Visit, name: &Rc<str>, values: [Term; 2], was_required: bool) {
    let terms = &mut visit.search.terms;
    let [refused, unexpected] = [NEW, OLD].map(|side| Step::Member(name.clone()).to(terms, !values[side]));
    let missing = !terms.make(Node::Has(name.clone()));
    let only_in = [refused, if was_required { missing } else { unexpected }];
    visit.report_member(Some(name.clone()), Weight::Breaking, "was removed".into(), only_in);
}

fn added(visit: &mut Visit, name: &Rc<str>, values: [Term; 2], is_required: bool) {
    let missing = if is_required { !visit.search.terms.make(Node::Has(name.clone())) } else { Term::NOTHING };
    let words = if is_required { "was added, and is required" } else { "was added" };
    visit.report_member(Some(name.clone()), Weight::AtLeastAdditive, words.into(), [missing, Term::NOTHING]);
    if [Term::ANYTHING, Term::NOTHING].contains(&values[OLD]) {
        visit.walk.added.insert(name.clone());
    } else {
        // The old schema said what such a member may be, so a client may have relied on it.
        visit.descend(Step::Member(name.clone()), values, true);
    }
}

fn kept(visit: &mut Visit, name: &Rc<str>, values: [Term; 2], required: [bool; 2], is_one_sided: bool) {
    if required[OLD] != required[NEW] {
        let missing = !visit.search.terms.make(Node::Has(name.clone()));
        let only_in = required.map(|is_required| if is_required { Term::NOTHING } else { missing });
        let words = if required[NEW] { "is now required" } else { "is no longer required" };
        visit.report_member(Some(name.clone()), Weight::ByValues, words.into(), only_in);
    }
    visit.descend(Step::Member(name.clone()), values, is_one_sided);
}

/// The members that match a pattern, and all the rest.
fn compare_unnamed(visit: &mut Visit, objects: &[Object; 2], names: &[Rc<str>]) {
    if objects.iter().all(|object| object.matching.is_empty() && object.others.is_empty()) {
        return;
    }
    let terms = &mut visit.search.terms;
    let unnamed = !terms.among(&names.iter().map(|name| Value::from(&**name)).collect_vec());
    let rest = objects.each_ref().map(|object| terms.all(object.others.iter().map(|(_, then)| *then)));
    let matching = objects.each_ref().map(|object| object.matching.iter().copied().into_group_map());
    let patterns = objects.iter().flat_map(|object| &object.matching).map(|(names, _)| *names).unique().collect_vec();
    for &pattern in &patterns {
        let terms = &mut visit.search.terms;
        let Some(Node::Pattern(text)) = terms.plain(pattern) else { continue };
        let shown = format!("/{text}/");
        let own = matching.each_ref().map(|matching| matching.get(&pattern));
        let values = [OLD, NEW].map(|side| own[side].map_or(rest[side], |thens| terms.all(thens.iter().copied())));
        let step = Step::Members(terms.all([unnamed, pattern]), shown);
        if visit.walk.role == Role::Output && own[OLD].is_none() && values[OLD] == Term::NOTHING {
            visit.report(Weight::AtLeastAdditive, "may have further members".into(), [Term::NOTHING; 2]);
        } else {
            visit.descend(step, values, own.contains(&None));
        }
    }
    let terms = &mut visit.search.terms;
    let unmatched = !terms.any(patterns);
    let step = Step::Members(terms.all([unnamed, unmatched]), "*".into());
    let has_one = step.to(terms, Term::ANYTHING);
    match rest.map(|rest| rest == Term::NOTHING) {
        [false, true] => {
            visit.report(Weight::Closing, "is now closed to other members".into(), [has_one, Term::NOTHING])
        }
        [true, false] => visit.report(Weight::Closing, "is now open to other members".into(), [Term::NOTHING, has_one]),
        _ => visit.descend(step, rest, rest.contains(&Term::ANYTHING)),
    }
}
