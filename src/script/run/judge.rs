//! Compares a session's answers with its baseline, and keeps the snapshot up to date.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;

use super::Setup;
use crate::script::script::{Script, Step};
use crate::script::snapshot::{Snapshot, SnapshotError, Updating};
use crate::script::template::{RANDOM, Variables};
use crate::script::{Baseline, Outcome, Session, Verdict};
use crate::transcript::marker;
use crate::transcript::mask::{Comparison, Difference, Mask, Masker, view};
use crate::transport::Recorder;

const TO_WRITE: &str = "its answer was not written to the snapshot, since another step did not pass";

pub struct Judge<'a> {
    baseline: &'a Baseline,
    recorder: &'a Recorder,
    updating: Updating,
    expected: Cow<'a, Snapshot>,
    actual: Snapshot,
    masker: Masker,
    comparison: Comparison,
}

impl<'a> Judge<'a> {
    pub fn new(session: &'a Session, setup: &Setup<'a>, variables: &Variables) -> Result<Self, SnapshotError> {
        let &Setup { recorder, updating, .. } = setup;
        let expected = match &session.baseline {
            Baseline::File(path) => Cow::Owned(Snapshot::read(path, updating)?),
            Baseline::BuiltIn(snapshot) | Baseline::Recording(snapshot) => Cow::Borrowed(snapshot),
        };
        let mut masker = Masker::default();
        for (name, value) in RANDOM.into_iter().filter_map(|name| Some((name, variables.get(name)?))) {
            masker.add_value(&name.replace('.', "-"), &view::text_of(value));
        }
        session.script.variables.iter().for_each(|(_, template)| masker.keep(template));
        let (actual, comparison) = (Snapshot::default(), Comparison::of_answers(HashSet::new()));
        Ok(Self { baseline: &session.baseline, recorder, updating, expected, actual, masker, comparison })
    }

    /// `params` are those that were sent.
    pub fn compare(
        &mut self,
        step: &Step,
        answer: Value,
        params: &Value,
        masks: &[&Mask],
    ) -> (Verdict, &'static str, Vec<Difference>) {
        self.masker.keep(step.action.params());
        // Even with no snapshot of its own, a step may bring values that later ones repeat.
        let masked = self.masker.apply(answer, params, masks);
        if !step.has_snapshot {
            return (Verdict::Pass, "", Vec::new());
        }
        let expected = self.expected.steps.get(&step.name);
        let mut differences = expected.map(|expected| self.comparison.differences(expected, &masked, &self.masker));
        if let Some(differences) = &mut differences {
            differences.retain(|difference| !self.is_only_hidden_now(difference) && !self.was_rounded(difference));
        }
        self.actual.steps.insert(step.name.clone(), masked);
        let failure = match (self.baseline, self.updating, &differences) {
            (_, _, Some(differences)) if differences.is_empty() => return (Verdict::Pass, "", Vec::new()),
            (Baseline::Recording(_), ..) => "the answer differs from the recorded one",
            (Baseline::BuiltIn(_), ..) => "the answer differs from that of this release's server",
            (_, Updating::Everything, _) | (_, Updating::NewSteps, None) => {
                return (Verdict::Pass, TO_WRITE, Vec::new());
            }
            (_, Updating::NewSteps, Some(_)) => "the answer differs from the snapshot; --update accepts it",
            (_, Updating::Nothing, Some(_)) => {
                "the answer differs from the snapshot; --update accepts it, but not under CI"
            }
            (_, Updating::Nothing, None) => {
                "it has no snapshot, and none is written under CI; run it elsewhere and commit the file, or set `snapshot: false`"
            }
        };
        (Verdict::Fail, failure, differences.unwrap_or_default())
    }

    /// Whether the snapshot has in plain text the very value that this run has hidden.
    fn is_only_hidden_now(&self, difference: &Difference) -> bool {
        let (Some(expected), Some(actual)) = (&difference.expected, &difference.actual) else { return false };
        let [was_hidden, is_hidden] =
            [expected, actual].map(|side| marker::numbered_in(&view::text_of(side)).next().is_some());
        let hide = |member: &mut Value| self.recorder.redact_value(member);
        is_hidden && !was_hidden && without_secrets(&difference.path, expected.clone(), hide) == *actual
    }

    /// A snapshot may hold a long integer as the nearest float, which says nothing of the digits beyond.
    fn was_rounded(&self, difference: &Difference) -> bool {
        let (Some(expected), Some(actual)) = (&difference.expected, &difference.actual) else { return false };
        matches!(self.baseline, Baseline::File(_)) && expected.is_f64() && expected.as_f64() == actual.as_f64()
    }

    /// Only a run in which nothing failed is written, so that a snapshot never holds half of one.
    pub fn finish(self, script: &Script, outcomes: &mut [Outcome]) -> Result<(), SnapshotError> {
        let Baseline::File(path) = self.baseline else { return Ok(()) };
        let has_stale_steps =
            self.updating == Updating::Everything && !self.expected.steps.keys().eq(self.actual.steps.keys());
        let has_news = has_stale_steps || outcomes.iter().any(|outcome| outcome.message == TO_WRITE);
        if !has_news || outcomes.iter().any(|outcome| outcome.verdict == Verdict::Fail) {
            return Ok(());
        }
        let mut snapshot = self.actual;
        let steps = script.steps.iter().chain(&script.cleanup);
        let wanted: HashSet<_> = steps.filter(|step| step.has_snapshot).map(|step| &step.name).collect();
        for (name, answer) in &self.expected.steps {
            // A step that was not sent keeps the answer that it had.
            if wanted.contains(name) || self.updating != Updating::Everything {
                snapshot.steps.entry(name).or_insert_with(|| answer.clone());
            }
        }
        snapshot.write(path)?;
        for outcome in outcomes.iter_mut().filter(|outcome| outcome.message == TO_WRITE) {
            outcome.message = format!("its answer was written to {}", path.display());
        }
        Ok(())
    }
}

/// The value at a path, once `hide` has seen it under its name, on which it depends whether it is a secret.
pub fn without_secrets(path: &str, value: Value, hide: impl FnOnce(&mut Value)) -> Value {
    let mut member = Value::from_iter([(view::last_name(path), value)]);
    hide(&mut member);
    member.as_object_mut().and_then(|members| members.values_mut().next()).map(Value::take).unwrap_or_default()
}
