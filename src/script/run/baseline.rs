//! Compares a run's answers with their baseline, and writes the snapshot.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::again::Again;
use super::result::{Detail, Remedy, RunError};
use super::sender::{Setup, StepSender};
use crate::script::effect::subject_of;
use crate::script::model::{Action, Step};
use crate::script::renumber::Renumbering;
use crate::script::scenario::{Baseline, Scenario};
use crate::script::snapshot::{Snapshot, SnapshotError, Updating};
use crate::script::template::{RANDOM, Variables};
use crate::sys::text::text_of;
use crate::transcript::marker;
use crate::transcript::mask::{
    self, Call, Comparison, Difference, Effect, Hints, Mask, Masker, Moment, Stale, Varying, view, walk, words,
};

const NO_SNAPSHOT: &str =
    "it has no snapshot, and none is written under CI; run it elsewhere and commit the file, or set `snapshot: false`";

pub struct BaselineCheck<'a> {
    scenario: &'a Scenario,
    setup: &'a Setup<'a>,
    expected: Cow<'a, Snapshot>,
    comparison: Comparison,
    /// `None` if this run cannot write to the snapshot.
    masker: Option<Masker>,
    to_write: Map<String, Value>,
    run_began: Timestamp,
    again: Again,
    stale: Stale,
}

/// A step's answer, redacted, and how it came about.
pub struct Answered<'a> {
    pub step: &'a Step,
    /// With its variables filled in.
    pub sent: &'a Action,
    pub took: Duration,
    pub answer: Value,
    /// The masks of the step's captures.
    pub captures: &'a [Mask],
}

/// An answer, with all that it is compared by.
struct Subject<'a> {
    step: &'a Step,
    sent: &'a Action,
    answer: &'a Value,
    call: Call<'a>,
    masks: &'a [&'a Mask],
}

pub enum Compared {
    Same,
    /// It differs only in values that the server changes from one call to the next. The text names them.
    SameButVarying(String),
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
        let is_new = |step: &Step| step.has_snapshot && !expected.steps.contains_key(&step.name);
        let may_write = match (&scenario.baseline, setup.updating) {
            (Baseline::File(_), Updating::Everything) => true,
            (Baseline::File(_), Updating::NewSteps) => scenario.script.all_steps().any(is_new),
            _ => false,
        };
        let (mut comparison, mut masker) = (Comparison::of_answers(HashSet::new()), Masker::default());
        for name in RANDOM {
            if let Ok(value) = variables.get(name) {
                comparison.add_value(&name.replace('.', "-"), &text_of(value));
                masker.add_value(&name.replace('.', "-"), &text_of(value));
            }
        }
        let (masker, run_began) = (may_write.then_some(masker), Timestamp::now());
        Ok(Self {
            scenario,
            setup,
            expected,
            comparison,
            masker,
            to_write: Map::new(),
            run_began,
            again: Again::default(),
            stale: Stale::default(),
        })
    }

    /// Only a run that may write to the snapshot needs to know what varies from run to run.
    pub async fn rehearse(&mut self, variables: &Variables) -> Result<(), RunError> {
        if self.masker.is_some() {
            self.again.rehearse(self.scenario, self.setup, variables).await?;
        }
        Ok(())
    }

    /// Whether the step would write with a value that the recording has and this run has not.
    pub async fn would_write_stale_value(&mut self, step: &Step, sender: &StepSender<'_>) -> bool {
        self.stale.is_in(step.action.params()) && self.again.effect_of(&step.action, sender).await.can_mint()
    }

    /// A step that only reads may be sent once more, to see what varies in its answer.
    pub async fn compare(&mut self, answered: Answered<'_>, sender: &StepSender<'_>) -> Compared {
        let Answered { step, sent, took, ref answer, captures } = answered;
        let scenario = self.scenario;
        let masks: Vec<_> = captures.iter().chain(&step.masks).chain(&scenario.script.masks).collect();
        let now = Timestamp::now();
        let moment = Moment { run_began: self.run_began, asked: now.checked_sub(took).unwrap_or(now), answered: now };
        // The effect plays no part in a comparison, and may take a request to find out.
        let call = Call { subject: subject_of(sent), params: sent.params(), effect: Effect::Reads, moment };
        self.comparison.add_values(answer, &masks);

        let mark = self.comparison.mark();
        let differences = self.differences(step, answer, &call, &masks);
        let is_same = !step.has_snapshot || differences.as_ref().is_some_and(Vec::is_empty);
        let is_to_write = !is_same && (differences.is_none() || self.setup.updating == Updating::Everything);
        let subject = Subject { step, sent, answer, call, masks: &masks };
        if let Some(masked) = self.mask(&subject, mark, is_to_write, sender).await
            && is_to_write
        {
            self.to_write.insert(step.name.clone(), masked);
            return Compared::ToWrite;
        }
        match differences {
            _ if is_same => Compared::Same,
            None => Compared::Differs(Detail::new(NO_SNAPSHOT)),
            Some(differences) => self.judge(differences, &subject, sender).await,
        }
    }

    /// `None` if this run cannot write. Even with no snapshot of its own, a step may bring values that later ones repeat.
    ///
    /// `mark` is that of the comparison before this step.
    async fn mask(
        &mut self,
        subject: &Subject<'_>,
        mark: usize,
        is_to_write: bool,
        sender: &StepSender<'_>,
    ) -> Option<Value> {
        let (masker, &Subject { step, sent, masks, .. }) = (self.masker.as_mut()?, subject);
        // What the snapshot has masked so far stays masked in the answers that join it.
        for (identity, value) in self.comparison.pairs_from(mark).filter(|(_, value)| !words::is_short(value)) {
            if let Some((kind, _)) = identity.split_once(':').filter(|(kind, _)| !is_named(kind, masks)) {
                masker.add_value(kind, value);
            }
        }
        let (mut answer, mut varying) = (subject.answer.clone(), Varying::default());
        view::sort_members(&mut answer);
        if is_to_write {
            for other in self.again.rehearsed(step).into_iter().chain(self.again.ask(step, sent, sender).await) {
                varying.add(&answer, &other);
            }
        }
        let call = Call { effect: self.again.effect_of(sent, sender).await, ..subject.call };
        Some(masker.apply(answer, &call, Hints { masks, varying: Some(&varying), sequel: None }))
    }

    async fn judge(
        &mut self,
        differences: Vec<Difference>,
        subject: &Subject<'_>,
        sender: &StepSender<'_>,
    ) -> Compared {
        let &Subject { step, sent, answer, ref call, masks } = subject;
        let (message, remedy) = match &self.scenario.baseline {
            Baseline::BuiltIn(_) => ("the answer differs from that of this release's server", None),
            Baseline::File(_) => ("the answer differs from the snapshot", Some(Remedy::UpdateSnapshot)),
            // A snapshot has had its second answer, as it was written. A recording has not.
            Baseline::Recording(recorded) => {
                if !mask::suggestions(&differences).is_empty()
                    && let Some(second) = self.again.ask(step, sent, sender).await
                    && let Some(expected) = recorded.steps.get(&step.name)
                    && self.comparison.differs_only_in(&differences, expected, [answer, &second], call, masks)
                {
                    let paths = differences.iter().map(|difference| &difference.path).take(3).join(", ");
                    return Compared::SameButVarying(format!(
                        "left out a value that differs from call to call, in {paths}"
                    ));
                }
                if self.again.effect_of(sent, sender).await.can_mint() {
                    self.stale.add(&differences);
                }
                ("the answer differs from the recorded one", Some(Remedy::Mask))
            }
        };
        Compared::Differs(Detail { remedy, differences, ..Detail::new(message) })
    }

    /// Writes the snapshot if there are answers to write or steps to drop. Gives the file that it wrote.
    pub fn save(self) -> Result<Option<&'a Path>, SnapshotError> {
        let (Baseline::File(path), Some(masker)) = (&self.scenario.baseline, &self.masker) else { return Ok(None) };
        let in_script = || self.scenario.script.all_steps().filter(|step| step.has_snapshot).map(|step| &step.name);
        let (mut kept, mut to_write) = (self.expected.into_owned().steps, self.to_write);
        let count = kept.len();
        let names: HashSet<_> = in_script().collect();
        let drops_old_steps = self.setup.updating == Updating::Everything;
        kept.retain(|name, _| !to_write.contains_key(name) && (names.contains(name) || !drops_old_steps));
        if to_write.is_empty() && kept.len() == count {
            return Ok(None);
        }
        let mut renumbering = Renumbering::new(&kept, masker, &self.comparison);
        for answer in to_write.values_mut() {
            renumbering.apply(answer);
        }
        let mut steps: Map<_, _> = in_script().map(|name| (name.clone(), Value::Null)).collect();
        steps.extend(kept.into_iter().chain(to_write));
        steps.retain(|_, answer| !answer.is_null());
        Snapshot::new(steps).write(path)?;
        Ok(Some(path))
    }

    /// `None` if the baseline has no answer for the step.
    fn differences(
        &mut self,
        step: &Step,
        answer: &Value,
        call: &Call<'_>,
        masks: &[&Mask],
    ) -> Option<Vec<Difference>> {
        let expected = self.expected.steps.get(&step.name).filter(|_| step.has_snapshot)?;
        let mut differences = self.comparison.answers(expected, answer, call, masks);
        differences.retain(|difference| !self.is_due_to_storage(difference));
        Some(differences)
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

fn is_named(kind: &str, masks: &[&Mask]) -> bool {
    masks.iter().any(|mask| mask.name.as_deref() == Some(kind))
}

/// Redacts the value at a path as a member of an object, because its name decides whether it is a secret.
pub fn redact_as_member(path: &str, value: Value, redact: impl FnOnce(&mut Value)) -> Value {
    let mut object = Value::from_iter([(walk::last_name(path), value)]);
    redact(&mut object);
    object.as_object_mut().and_then(|members| members.values_mut().next()).map(Value::take).unwrap_or_default()
}
