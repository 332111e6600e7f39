//! A transcript as a script, with its answers as the snapshot.

mod drafts;
mod minted;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::model::{Action, Script, Step};
use super::questions::Answer;
use super::snapshot::Snapshot;
use super::template::Variables;
use crate::jsonrpc::Payload;
use crate::mcp::{Tool, method};
use crate::transcript::Record;
use crate::transcript::mask::Masker;
use crate::transcript::turns::{Turn, turns};
use drafts::Drafts;

#[derive(Debug)]
pub struct Recorded {
    pub script: Script,
    /// Masked, by the step's name. As text they take a tenth of the memory.
    answers: HashMap<String, Payload>,
    /// What masked the answers.
    pub masker: Masker,
    /// The latest definition of each tool that was listed. `None` if there was no list.
    pub tools: Option<Vec<Tool>>,
    /// How many requests are no step: subscriptions, and those with no answer or malformed params.
    pub left_out: usize,
}

impl Recorded {
    /// Requests with no answer or malformed params are left out, as are subscriptions and the probes of `conform`.
    pub fn new(records: &[Record]) -> Self {
        let turns = turns(records);
        let (mut drafts, mut left_out) = (Drafts::default(), 0);
        for turn in turns.iter().filter(|turn| turn.request.record.probe.is_none()) {
            let is_well_formed = turn.params().is_object() || turn.params().is_null();
            if is_well_formed {
                drafts.read(turn);
            }
            let can_be_step = is_well_formed && turn.response.is_some() && !turn.is_subscription();
            if turn.is_request() && !turn.is_opening() && !can_be_step {
                left_out += 1;
            }
        }
        let tools = listed_tools(&turns);
        let steps = minted::steps_from(&drafts.steps, tools.as_deref().unwrap_or_default());

        // A later step may add a capture to an earlier one, so masking waits until all are known.
        let (mut masker, mut answers) = (Masker::default(), HashMap::new());
        for (step, draft) in steps.iter().zip(&drafts.steps) {
            let Some(answer) = draft.answer() else { continue };
            let masks: Vec<_> = step.captures.iter().flat_map(|capture| capture.mask(&Variables::default())).collect();
            masker.keep(step.action.params());
            let masked = masker.apply(answer, draft.action.params(), &Vec::from_iter(&masks));
            answers.insert(step.name.clone(), Payload::from(&masked));
        }
        let standing = drafts.standing.iter().map(|given| Answer { result: minted::escaped(&given.result), ..*given });
        let script = Script { steps, answers: standing.collect(), ..Script::default() };
        Self { script, answers, masker, tools, left_out }
    }

    /// Whether there is more to it than an opening.
    pub fn has_requests(&self) -> bool {
        self.script.steps.iter().any(|step| matches!(step.action, Action::Request { .. }))
    }

    /// The masked answer to one of the script's steps.
    pub fn answer(&self, step: &Step) -> Option<Value> {
        self.answers.get(&step.name)?.parse().0
    }

    /// As [`Self::answer`], unparsed.
    pub fn answer_text(&self, step: &Step) -> Cow<'_, str> {
        self.answers.get(&step.name).map(Payload::text).unwrap_or_default()
    }

    pub fn snapshot(&self) -> Snapshot {
        let answers = self.script.steps.iter().filter_map(|step| Some((step.name.clone(), self.answer(step)?)));
        Snapshot::new(answers.collect())
    }
}

fn listed_tools(turns: &[Turn<'_>]) -> Option<Vec<Tool>> {
    let mut by_name: Option<BTreeMap<String, Tool>> = None;
    for turn in turns.iter().filter(|turn| turn.method() == method::TOOLS_LIST) {
        let Some((Some(mut response), _)) = turn.answer().map(|answer| answer.parse()) else { continue };
        if let Some(Value::Array(definitions)) = response.pointer_mut("/result/tools") {
            let tools = definitions.drain(..).filter_map(Tool::new);
            by_name.get_or_insert_default().extend(tools.map(|tool| (tool.name().to_owned(), tool)));
        }
    }
    Some(by_name?.into_values().collect())
}

#[cfg(test)]
mod tests;
