//! Decides what each difference does to a client, by searching for values that show it.

use std::mem;

use itertools::Itertools;
use serde_json::Value;

use super::judge::Judges;
use super::place::{self, Finding, Place, Role, Step, Weight};
use super::visit::Walk;
use crate::schema::logic::{Kinds, Outcome, Search, Term};

/// A whole value costs time with the size of the schema. Later changes are judged at their own place alone.
const MOST_WHOLE_SEARCHES: usize = 100;
const MOST_CLOSED_NAMED: usize = 8;
const UNDECIDED: &str = "mcp-lab could not tell whether any value is affected";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    pub is_breaking: bool,
    pub words: String,
    /// A whole value that shows the change, as the validator has confirmed: arguments that were accepted and are now
    /// refused, or a result that was ruled out and is now allowed.
    pub example: Option<Value>,
}

impl Change {
    pub fn breaking(words: impl Into<String>) -> Self {
        Self { is_breaking: true, words: words.into(), example: None }
    }

    pub fn additive(words: impl Into<String>) -> Self {
        Self { is_breaking: false, words: words.into(), example: None }
    }
}

struct Decider<'d> {
    search: &'d mut Search,
    walk: Walk,
    judges: Judges<'d>,
    /// For each schema, how many changes a whole value of it was sought for.
    whole_searches: [usize; 2],
}

/// Also says whether it came to an end within the limit on work.
///
/// `lenient_old` is the old schema as a client reads a result: with no objection to members that it does not know.
pub fn decide(search: &mut Search, mut walk: Walk, schemas: [&Value; 2], lenient_old: Term) -> (Vec<Change>, bool) {
    let is_walked = !search.terms.is_exhausted();
    // A caller sends no argument that it has not been told of, so a new one cannot refuse its calls.
    search.leave_out(if walk.role == Role::Input { mem::take(&mut walk.added) } else { Default::default() });
    search.terms.allow_work(0);
    let judges = Judges::new(schemas);
    let findings = mem::take(&mut walk.findings);
    let mut decider = Decider { search, walk, judges, whole_searches: [0; 2] };
    let (mut changes, mut closings) = (Vec::new(), Vec::new());
    for finding in &findings {
        let decided = decider.decide(finding);
        if decider.search.terms.is_exhausted() {
            break;
        }
        match decided {
            Some((path, change)) if finding.weight == Weight::Closing => closings.push((&finding.words, path, change)),
            decided => changes.extend(decided.map(|(_, change)| change)),
        }
    }
    let is_complete = is_walked && !decider.search.terms.is_exhausted();
    changes.extend(joined(closings));
    if !is_complete || changes.iter().any(|change| change.is_breaking) {
        return (changes, is_complete);
    }
    decider.search.terms.allow_work(0);
    changes.extend(decider.unnoticed(lenient_old, changes.is_empty()));
    (changes, true)
}

impl Decider<'_> {
    /// The change and its path, unless the finding is no change.
    fn decide(&mut self, finding: &Finding) -> Option<(String, Change)> {
        let (role, side) = (self.walk.role, self.walk.role.relied_on());
        let outcome = self.values_only_in(finding, side);
        // Clients must ignore members that they do not know.
        let is_forgiven = finding.weight == Weight::Closing && role == Role::Output;
        let is_breaking = finding.weight == Weight::Breaking || !(outcome.is_none() || is_forgiven);
        let is_change = is_breaking || finding.weight == Weight::AtLeastAdditive || !outcome.is_none();
        if !is_change && self.values_only_in(finding, 1 - side).is_none() {
            return None;
        }
        let mut path = place::path(&self.walk.places, finding.place);
        if let Some(name) = &finding.member {
            Step::Member(name.clone()).extend(&mut path);
        }
        self.search.terms.spend(path.len() / 4);
        let mut words = format!("{} {}", role.subject(&path), finding.words);
        if !finding.condition.is_empty() {
            words += &format!(", when {}", finding.condition);
        }
        let (example, refused_at) = self.confirmed(&outcome).filter(|_| is_breaking).unzip();
        if let Some(deeper) = refused_at.filter(|at| finding.weight == Weight::Vague && at.len() > path.len()) {
            words += &format!(", which bears on `{deeper}`");
        }
        if is_breaking && finding.weight != Weight::Breaking && !outcome.is_certain() {
            words += &format!(" ({UNDECIDED})");
        }
        Some((path, Change { is_breaking, words, example }))
    }

    fn values_only_in(&mut self, finding: &Finding, side: usize) -> Outcome {
        let (values, Place { terms: here, is_direct, .. }) =
            (finding.only_in[side], self.walk.places[finding.place].clone());
        if values == Term::NOTHING || self.search.find([values]).is_none() {
            return Outcome::None;
        }
        if self.whole_searches[side] < MOST_WHOLE_SEARCHES && self.search.terms.has_steps_to_spare() {
            let whole = place::whole(&mut self.search.terms, &self.walk.places, finding.place, side, values);
            let outcome = self.find_whole([whole]);
            self.whole_searches[side] += usize::from(!outcome.is_none());
            if !is_direct || !matches!(outcome, Outcome::Perhaps) {
                return outcome;
            }
        } else if !is_direct {
            // The last search decides it, unless something else is breaking.
            return Outcome::None;
        }
        // The change is no less sure where only the rest of an example is hard to make.
        let local = self.search.find([values, here[side], !here[1 - side]]);
        if local.is_certain() { Outcome::Unbuilt } else { local }
    }

    /// Arguments are always an object, and a result usually is.
    fn find_whole<const N: usize>(&mut self, terms: [Term; N]) -> Outcome {
        let object = self.search.terms.of_type(Kinds::OBJECT);
        let as_object = self.search.find(terms.into_iter().chain([object]));
        if as_object.is_certain() || self.walk.role == Role::Input { as_object } else { self.search.find(terms) }
    }

    /// The value if the validator agrees, and the path at which it is refused.
    fn confirmed(&self, outcome: &Outcome) -> Option<(Value, String)> {
        let value = outcome.value()?;
        Some((value.clone(), self.judges.confirm(value, self.walk.role.relied_on())?))
    }

    /// A change that the walk had no words for.
    fn unnoticed(&mut self, lenient_old: Term, is_first: bool) -> Option<Change> {
        let (role, [old, new]) = (self.walk.role, self.walk.places[0].terms);
        let ([lost, gained], [harm, benefit]) = match role {
            Role::Input => ([[old, !new], [new, !old]], ["no longer accepts all that it did", "accepts more"]),
            Role::Output => ([[new, !lenient_old], [old, !new]], ["may now be what it could not be", "promises more"]),
        };
        match self.find_whole(lost) {
            Outcome::None => {
                let has_gained = is_first && self.find_whole(gained).is_certain();
                has_gained.then(|| Change::additive(format!("{} {benefit}", role.subject(""))))
            }
            Outcome::Perhaps => Some(Change::breaking(format!("{} has changed ({UNDECIDED})", role.subject("")))),
            outcome => {
                let (example, path) = self.confirmed(&outcome).unzip();
                let words = format!("{} {harm}", role.subject(&path.unwrap_or_default()));
                Some(Change { is_breaking: true, words, example })
            }
        }
    }
}

/// One change for all the objects that were closed, and one for those that were opened.
fn joined(closings: Vec<(&String, String, Change)>) -> Vec<Change> {
    let mut changes = Vec::new();
    let sorted = closings.into_iter().sorted_by_key(|(words, ..)| *words);
    for (_, alike) in &sorted.chunk_by(|(words, ..)| *words) {
        let mut alike = alike.unique_by(|(_, path, _)| path.clone());
        let Some((_, _, mut change)) = alike.next() else { continue };
        let others = alike.map(|(_, path, _)| format!("`{path}`")).collect_vec();
        if !others.is_empty() {
            let verb = if others.len() == 1 { "is" } else { "are" };
            change.words += &format!(", as {verb} {}", others.iter().take(MOST_CLOSED_NAMED).join(", "));
        }
        if others.len() > MOST_CLOSED_NAMED {
            change.words += &format!(" and {} more", others.len() - MOST_CLOSED_NAMED);
        }
        changes.push(change);
    }
    changes
}
