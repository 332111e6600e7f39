//! The calls that a server has had, and which of them a later one rests on.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::Value;

use super::attendant::Attended;
use crate::schema::generate::{Draft, Effect, Form, Origin, Pick, has_mark};

/// How many of the latest calls that wrote are tried as the cause of a failure, before all of them are.
const LATEST_WRITES: usize = 4;

/// One call, in a form that can be sent again.
#[derive(Clone)]
pub struct Step {
    /// The number by which an [`Origin`] knows it.
    pub number: usize,
    /// Its place among the tools that are fuzzed.
    pub(super) subject: usize,
    pub tool: String,
    pub arguments: Value,
    /// The texts and numbers in the arguments, with where each came from.
    pub picks: Vec<Pick>,
    /// In a finding, each `env.NAME` that stands in the arguments in place of its value.
    pub variables: Vec<String>,
    pub may_write: bool,
    pub attended: Attended,
    pub(super) is_forbidden: bool,
    pub(super) has_succeeded: bool,
}

impl Step {
    pub(super) fn new(number: usize, subject: usize, form: &Form, draft: &Draft) -> Self {
        Self {
            number,
            subject,
            tool: form.tool.clone(),
            arguments: draft.arguments.clone(),
            picks: draft.picks().to_vec(),
            variables: Vec::new(),
            may_write: form.effect != Effect::Reads,
            attended: Attended::default(),
            is_forbidden: false,
            has_succeeded: false,
        }
    }

    /// With other arguments. A value that has changed no longer comes from anywhere.
    pub(super) fn with_arguments(&self, arguments: Value) -> Self {
        let mut picks = self.picks.clone();
        picks.retain(|pick| arguments.pointer(&pick.pointer) == Some(&pick.value));
        Self { arguments, picks, ..self.clone() }
    }

    /// The steps without which this one would work only on data that happens to be left from the run.
    ///
    /// A name that we made up is new at each replay, so for it a replay shows whether its step is needed.
    pub(super) fn needs(&self) -> impl Iterator<Item = usize> {
        let is_made_up = |pick: &Pick, origin: &Origin| origin.locator.is_none() && has_mark(&pick.value);
        self.picks
            .iter()
            .filter_map(move |pick| pick.origin.as_ref().filter(|origin| !is_made_up(pick, origin)))
            .map(|origin| origin.call)
    }

    fn origins(&self) -> impl Iterator<Item = usize> {
        self.picks.iter().filter_map(|pick| Some(pick.origin.as_ref()?.call))
    }
}

/// Sequences that may show again the failure of the history's last step, the shortest first.
pub fn likely_causes(history: &[Rc<Step>]) -> Vec<Vec<Step>> {
    let Some((last, earlier)) = history.split_last() else { return Vec::new() };
    let alone = with_origins(history, [last]);
    let things =
        alone.iter().flat_map(|step| &step.picks).filter(|pick| pick.origin.is_some() || has_mark(&pick.value));
    let things: Vec<&Value> = things.chain(&last.picks).map(|pick| &pick.value).collect();
    let writes = || earlier.iter().filter(|step| step.may_write && step.has_succeeded);
    let on_same_things = writes().filter(|step| {
        step.picks.iter().any(|pick| {
            things.contains(&&pick.value) && (pick.origin.is_some() || has_mark(&pick.value) || step.tool == last.tool)
        })
    });
    let mut all = vec![
        with_origins(history, on_same_things.clone().chain([last])),
        with_origins(
            history,
            on_same_things.chain(writes().rev().take(LATEST_WRITES)).chain(earlier.last()).chain([last]),
        ),
        with_origins(history, writes().chain([last])),
        with_origins(history, history),
    ];
    all.insert(0, alone);
    all.dedup_by_key(|steps| steps.len());
    all
}

/// The last step, after the writes since the same call last succeeded. `None` if it never did, or nothing wrote.
pub fn since_last_success(history: &[Rc<Step>]) -> Option<Vec<Step>> {
    let (last, earlier) = history.split_last()?;
    let is_same = |step: &Rc<Step>| step.has_succeeded && step.tool == last.tool && step.arguments == last.arguments;
    let since = &earlier[earlier.iter().rposition(is_same)?..];
    let writes = Vec::from_iter(since.iter().filter(|step| step.may_write && step.has_succeeded));
    (!writes.is_empty()).then(|| with_origins(history, writes.into_iter().chain([last])))
}

/// These steps and those that gave them their values, in their order.
pub fn with_origins<'a>(history: &[Rc<Step>], wanted: impl IntoIterator<Item = &'a Rc<Step>>) -> Vec<Step> {
    let mut numbers: BTreeSet<usize> = wanted.into_iter().map(|step| step.number).collect();
    let mut steps = Vec::new();
    for step in history.iter().rev() {
        if numbers.contains(&step.number) {
            numbers.extend(step.origins());
            steps.push(Step::clone(step));
        }
    }
    steps.reverse();
    steps
}
