//! Compares a run's answers with their baseline, and writes the snapshot.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use serde_json::{Map, Value};

use super::result::{Detail, Remedy};
use super::sender::Setup;
use crate::script::model::Step;
use crate::script::scenario::{Baseline, Scenario};
use crate::script::snapshot::{Snapshot, SnapshotError, Updating};
use crate::script::template::{RANDOM, Variables};
use crate::sys::text::text_of;
use crate::transcript::marker;
use crate::transcript::mask::{Comparison, Difference, Mask, Masker, walk};

const NO_SNAPSHOT: &str =
    "it has no snapshot, and none is written under CI; run it elsewhere and commit the file, or set `snapshot: false`";

pub struct BaselineCheck<'a> {
    scenario: &'a Scenario,
    setup: &'a Setup<'a>,
    expected: Cow<'a, Snapshot>,
    actual: Snapshot,
    masker: Masker,
    comparison: Comparison,
}

pub enum Compared {
    Same,
    /// The answer is new or has changed, and may go into the snapshot.
    ToWrite,
    Differs(Detail),
}

impl<'a> BaselineCheck<'a> {
    pub fn new(scenario: &'a Scenario, setup: &'a Setup<'a>, variables: &Variables) -> Result<Self, SnapshotError> {
        let expected = match &scenario.baseline {
            Baseline::File(path) => Cow::Owned(Snapshot::read(path, setup.updating)?),
            Baseline::BuiltIn(snapshot) | Baseline::Recording(snapshot) => Cow::Borrowed(snapshot),
        };
        let mut masker = Masker::default();
        for name in RANDOM {
            if let Ok(value) = variables.get(name) {
                masker.add_value(&name.replace('.', "-"), &text_of(value));
            }
        }
        for (_, template) in &scenario.script.variables {
            masker.keep(template);
        }
        let comparison = Comparison::of_answers(HashSet::new());
        Ok(Self { scenario, setup, expected, actual: Snapshot::new(Map::new()), masker, comparison })
    }

    pub fn compare(&mut self, step: &Step, answer: Value, sent_params: &Value, captures: &[Mask]) -> Compared {
        let masks: Vec<_> = captures.iter().chain(&step.masks).chain(&self.scenario.script.masks).collect();
        self.masker.keep(step.action.params());
        // Even with no snapshot of its own, a step may bring values that later ones repeat.
        let masked = self.masker.apply(answer, sent_params, &masks);
        if !step.has_snapshot {
            return Compared::Same;
        }
        let expected = self.expected.steps.get(&step.name);
        let is_new = expected.is_none();
        let mut differences =
            expected.map_or_else(Vec::new, |expected| self.comparison.differences(expected, &masked, &self.masker));
        differences.retain(|difference| !self.is_due_to_storage(difference));
        self.actual.steps.insert(step.name.clone(), masked);
        let (message, remedy) = match (&self.scenario.baseline, self.setup.updating, is_new) {
            (_, _, false) if differences.is_empty() => return Compared::Same,
            (Baseline::Recording(_), ..) => ("the answer differs from the recorded one", None),
            (Baseline::BuiltIn(_), ..) => ("the answer differs from that of this release's server", None),
            (_, Updating::Everything, _) | (_, Updating::NewSteps, true) => return Compared::ToWrite,
            (_, _, false) => ("the answer differs from the snapshot", Some(Remedy::UpdateSnapshot)),
            (_, Updating::Nothing, true) => (NO_SNAPSHOT, None),
        };
        Compared::Differs(Detail { remedy, differences, ..Detail::new(message) })
    }

    /// Writes the snapshot if there are answers to write or steps to drop. Gives the file that it wrote.
    pub fn save(self, has_answers_to_write: bool) -> Result<Option<&'a Path>, SnapshotError> {
        let Baseline::File(path) = &self.scenario.baseline else { return Ok(None) };
        let drops_old_steps = self.setup.updating == Updating::Everything;
        let has_other_steps = !self.expected.steps.keys().eq(self.actual.steps.keys());
        if !(has_answers_to_write || (drops_old_steps && has_other_steps)) {
            return Ok(None);
        }
        let mut snapshot = self.actual;
        let in_script = self.scenario.script.all_steps().filter(|step| step.has_snapshot);
        let in_script: HashSet<_> = in_script.map(|step| &step.name).collect();
        for (name, answer) in &self.expected.steps {
            // A step that was not sent keeps the answer that it had.
            if in_script.contains(name) || !drops_old_steps {
                snapshot.steps.entry(name).or_insert_with(|| answer.clone());
            }
        }
        snapshot.write(path)?;
        Ok(Some(path))
    }

    /// Whether the value is the same, and only the form in which the baseline holds it differs.
    fn is_due_to_storage(&self, difference: &Difference) -> bool {
        let (Some(expected), Some(actual)) = (&difference.expected, &difference.actual) else { return false };
        // A snapshot may hold a long integer as the nearest float, which says nothing of the digits beyond.
        if expected.is_f64() && expected.as_f64() == actual.as_f64() {
            return matches!(self.scenario.baseline, Baseline::File(_));
        }
        // It may also hold in plain text a value that this run has hidden.
        let is_hidden = |side| marker::has_numbered(&text_of(side));
        let redact = |member: &mut Value| self.setup.recorder.redact_value(member);
        is_hidden(actual)
            && !is_hidden(expected)
            && redact_as_member(&difference.path, expected.clone(), redact) == *actual
    }
}

/// Redacts the value at a path as a member of an object, because its name decides whether it is a secret.
pub fn redact_as_member(path: &str, value: Value, redact: impl FnOnce(&mut Value)) -> Value {
    let mut object = Value::from_iter([(walk::last_name(path), value)]);
    redact(&mut object);
    object.as_object_mut().and_then(|members| members.values_mut().next()).map(Value::take).unwrap_or_default()
}
