//! A transcript as a script, with its answers as the snapshot.

mod carry;
mod drafts;
mod repeats;
mod task_use;

use serde_json::{Map, Value};

use super::effect::{Effects, subject_of};
use super::model::{Action, Fails, Names, Script, Step};
use super::questions::Answer;
use super::snapshot::Snapshot;
use crate::mcp::{List, Outcome, Tool, method};
use crate::transcript::mask::{Call, Hints, Mask, Masker, Minted, Requests, Sequel, Site, view};
use crate::transcript::turns::Turn;
use carry::Captures;
pub use carry::MOST_PATTERNS_KEPT;
use drafts::Drafts;
pub use drafts::{Draft, asks};
use repeats::Repeats;
use task_use::RecordedTaskUse;

/// The calls of a transcript, as they were made.
pub struct Recording {
    pub calls: Vec<Draft>,
    /// The requests that got no answer.
    pub unanswered: Vec<Draft>,
    effects: Effects,
    /// The answers to questions that belong to no call.
    standing: Vec<Answer>,
    /// As [`Script::uses_tasks`].
    pub(super) uses_tasks: Option<bool>,
    /// How many requests are no step: subscriptions, and those with no answer or malformed params.
    pub left_out: usize,
}

/// A call as a step, with a variable wherever the client sent a value that the server made up.
pub struct RecordedStep<'a> {
    pub step: Step,
    pub draft: &'a Draft,
    /// Masked.
    pub answer: Option<Value>,
    /// It was asked more than once, so the recording shows what varies in its answer.
    pub is_repeated: bool,
}

#[derive(Debug)]
pub struct Recorded {
    pub script: Script,
    pub snapshot: Snapshot,
    pub left_out: usize,
}

impl Recording {
    /// Requests with malformed params are left out, as are subscriptions and the probes of `conform`.
    pub fn new(turns: &[Turn<'_>]) -> Self {
        let mut tools = Vec::new();
        for turn in turns.iter().filter(|turn| turn.method() == method::TOOLS_LIST) {
            let response = turn.answer().and_then(|answer| answer.parse().0).unwrap_or_default();
            tools.extend(List::TOOLS.entries(&response["result"]).iter().cloned().filter_map(Tool::new));
        }
        let task_use = RecordedTaskUse::of(turns, &tools);
        let mut effects = Effects::default();
        effects.add(tools);

        let (mut drafts, mut left_out) = (Drafts::default(), 0);
        for turn in turns.iter().filter(|turn| turn.request.record.probe.is_none() && !task_use.passes_over(turn)) {
            let is_well_formed = turn.params().is_object() || turn.params().is_null();
            if is_well_formed {
                drafts.read(turn);
            }
            let can_be_step = is_well_formed && turn.response.is_some() && !turn.is_subscription();
            if turn.is_request() && !turn.is_opening() && !can_be_step {
                left_out += 1;
            }
        }
        let Drafts { steps: calls, unanswered, standing, .. } = drafts;
        Self { calls, unanswered, effects, standing, uses_tasks: task_use.uses_tasks, left_out }
    }

    pub fn call<'a>(&self, draft: &'a Draft) -> Call<'a> {
        self.effects.call(&draft.action, draft.moment)
    }

    /// Each step is made as it is asked for, so that a long recording need not be held twice.
    pub fn steps<'a>(&'a self, masks: &'a [&'a Mask]) -> impl Iterator<Item = RecordedStep<'a>> {
        let mut requests = Requests::default();
        for (number, draft) in self.calls.iter().enumerate() {
            let given = draft.rounds.answers.iter().map(|given| &given.result);
            for sent in given.chain([draft.action.params()]) {
                requests.add(number, subject_of(&draft.action), sent);
            }
        }
        let repeats = Repeats::find(&self.calls, |action| self.effects.of(action));
        let (mut masker, mut captures, mut names) = (Masker::default(), Captures::default(), Names::default());
        self.calls.iter().enumerate().map(move |(number, draft)| {
            let mut step = templated(draft, &mut masker, &mut names);
            let varying = repeats.varying(number);
            let answer = draft.answer().map(|answer| {
                (step.fails, step.has_snapshot) = (fails_as(&answer), true);
                let capture = &mut |minted: Minted<'_>| {
                    step.captures.push(captures.capture(minted)?);
                    step.captures.last().map(|capture| capture.name.clone())
                };
                let sequel = Some(Sequel { requests: &requests, number, capture });
                masker.apply(answer, &self.call(draft), Hints { masks, varying, sequel })
            });
            RecordedStep { step, draft, answer, is_repeated: varying.is_some() }
        })
    }

    pub fn to_script(&self, masks: Vec<Mask>) -> Recorded {
        let (mut steps, mut answers) = (Vec::new(), Map::new());
        for RecordedStep { step, answer, .. } in self.steps(&Vec::from_iter(&masks)) {
            if let Some(mut answer) = answer {
                view::sort_members(&mut answer);
                answers.insert(step.name.clone(), answer);
            }
            steps.push(step);
        }
        let script =
            Script { steps, masks, answers: self.standing_answers(), uses_tasks: self.uses_tasks, ..Script::default() };
        Recorded { script, snapshot: Snapshot::new(answers), left_out: self.left_out }
    }

    pub(super) fn standing_answers(&self) -> Vec<Answer> {
        let escaped = |result| carry::template(result, Site::default(), &mut Masker::default());
        self.standing.iter().map(|given| Answer { result: escaped(&given.result), ..*given }).collect()
    }
}

impl Recorded {
    /// Whether there is more to it than an opening.
    pub fn has_requests(&self) -> bool {
        self.script.steps.iter().any(|step| matches!(step.action, Action::Request { .. }))
    }
}

fn templated(draft: &Draft, masker: &mut Masker, names: &mut Names) -> Step {
    let site = Site { subject: subject_of(&draft.action), ..Site::default() };
    let action = match &draft.action {
        Action::Request { method, params, wants_progress } => {
            let params = carry::template(params, site, masker);
            Action::Request { method: method.clone(), params, wants_progress: *wants_progress }
        }
        Action::Notify { method, params } => {
            Action::Notify { method: method.clone(), params: carry::template(params, site, masker) }
        }
        other => other.clone(),
    };
    let mut step = Step::new(names.for_step(&action), draft.rounds.line, action);
    for given in &draft.rounds.answers {
        step.answers.push(Answer { result: carry::template(&given.result, site, masker), ..*given });
    }
    step.has_snapshot = false;
    step
}

fn fails_as(answer: &Value) -> Fails {
    match answer["error"]["code"].as_i64() {
        Some(code) => Fails::WithCode(code),
        None if Outcome::of_response(answer).is_failure() => Fails::Yes,
        None => Fails::No,
    }
}

#[cfg(test)]
mod tests;
