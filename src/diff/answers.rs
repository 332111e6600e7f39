//! Compares the answers that two versions of a server gave to the same calls.
//!
//! The old side is read as a script, which is then run against the new side's transcript as if that were a server. So
//! a call is found again though it now holds another id.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::Value;

use super::resent::{Fate, Obstacle};
use super::side::{Side, calls, is_repeat};
use super::silence;
use crate::mcp::method;
use crate::script::{Action, Carrier, Draft, RecordedStep, asks};
use crate::transcript::marker::{self, REDACTED};
use crate::transcript::mask::{self, Call, Comparison, Difference, Mask, Suggestion, view};

#[derive(Debug, Default)]
pub struct Answers {
    pub changed: Vec<ChangedAnswer>,
    pub same: usize,
    /// The same as far as can be seen: they, or their requests, hold a hidden value.
    pub same_but_hidden: usize,
    /// The paths that were left out of answers which count as the same, since the new side shows them to vary.
    pub varying: Vec<String>,
    pub only_in_old: Vec<LoneCall>,
    pub only_in_new: Vec<LoneCall>,
    /// Whether any request other than a ping was compared.
    pub(super) has_compared_a_call: bool,
}

#[derive(Debug)]
pub struct ChangedAnswer {
    pub call: String,
    pub old_line: Option<usize>,
    pub new_line: Option<usize>,
    pub differences: Vec<Difference>,
    /// The masks that would settle the differences that look volatile.
    pub suggestions: Vec<Suggestion>,
    /// Why the new side gave no answer at all.
    pub no_answer: Option<String>,
}

#[derive(Debug)]
pub struct LoneCall {
    pub call: String,
    pub line: Option<usize>,
    /// `None` if the other side simply does not have it.
    pub obstacle: Option<Obstacle>,
}

struct Pairing<'a> {
    old: &'a Side<'a>,
    new: &'a Side<'a>,
    masks: &'a [&'a Mask],
    seen: &'a HashSet<String>,
    /// The new side's calls that are not paired yet, by what they ask. An answered one is given by its index.
    answered: HashMap<String, VecDeque<usize>>,
    unanswered: HashMap<String, VecDeque<&'a Draft>>,
    comparison: Comparison,
    carrier: Carrier,
    answers: Answers,
}

impl Answers {
    pub fn between(old: &Side<'_>, new: &Side<'_>, masks: &[&Mask], seen: HashSet<String>) -> Self {
        let mut pairing = Pairing {
            old,
            new,
            masks,
            seen: &seen,
            answered: HashMap::new(),
            unanswered: HashMap::new(),
            comparison: Comparison::of_answers(seen.clone()),
            carrier: Carrier::default(),
            answers: Self::default(),
        };
        for (index, draft) in calls(&new.recording) {
            pairing.answered.entry(key(draft.asks(), &seen)).or_default().push_back(index);
        }
        for draft in &new.recording.unanswered {
            pairing.unanswered.entry(key(draft.asks(), &seen)).or_default().push_back(draft);
        }
        let mut compared = calls(&old.recording).map(|(index, _)| index).peekable();
        for (index, step) in old.recording.steps(masks).enumerate() {
            if compared.next_if_eq(&index).is_some() {
                pairing.pair(index, &step);
            }
        }
        pairing.finish()
    }
}

impl<'a> Pairing<'a> {
    fn pair(&mut self, index: usize, before: &RecordedStep<'_>) {
        let (step, fate) = (&before.step, self.new.resent.as_ref().and_then(|resent| resent.fates.get(&index)));
        match fate {
            Some(Fate::NotSent(obstacle)) => return self.add_lone(before, Some(*obstacle)),
            Some(Fate::Unanswered(cause)) => return self.add_silence(before, None, cause.clone()),
            None => {}
        }
        let Action::Request { method, params, .. } = &step.action else { return };
        let carried = (params != before.draft.action.params()).then(|| self.carrier.fill(params)).flatten();
        let keys = carried.map(|params| asks(method, &params)).into_iter().chain([before.draft.asks().to_owned()]);
        for key in keys.map(|asked| key(&asked, self.seen)) {
            if let Some(after) = self.take_answered(&key, before.draft) {
                let again = self.take_repeat(&key, index, after);
                return self.compare(index, before, &self.new.recording.calls[after], again);
            }
            if let Some(after) = self.unanswered.get_mut(&key).and_then(VecDeque::pop_front) {
                return self.add_silence(before, after.rounds.line, silence::cause(self.new.records, after.record));
            }
        }
        // A live server is asked once more than the other side only to see what varies.
        if !(self.old.resent.is_some() && is_repeat(&self.old.recording, index)) {
            self.add_lone(before, None);
        }
    }

    fn take_answered(&mut self, key: &str, before: &Draft) -> Option<usize> {
        let asked = |draft: &Draft| view::essence(draft.action.params());
        let asks_the_same = |after: &mut usize| {
            !key.contains(REDACTED)
                || self.comparison.accepts(&asked(before), &asked(&self.new.recording.calls[*after]))
        };
        self.answered.get_mut(key)?.pop_front_if(asks_the_same)
    }

    /// The new side's next call, if it reads the same again and the old side's does not.
    fn take_repeat(&mut self, key: &str, before: usize, after: usize) -> Option<&'a Draft> {
        let recording = &self.new.recording;
        if !is_repeat(recording, after + 1) || is_repeat(&self.old.recording, before + 1) {
            return None;
        }
        let again = self.answered.get_mut(key)?.pop_front_if(|next| *next == after + 1)?;
        Some(&recording.calls[again])
    }

    fn compare(&mut self, index: usize, before: &RecordedStep<'_>, after: &Draft, again: Option<&Draft>) {
        let RecordedStep { step, draft, answer: expected, is_repeated } = before;
        let Some((expected, actual)) = expected.as_ref().zip(after.answer()) else {
            return self.add_lone(before, Some(Obstacle::BeyondLimits));
        };
        self.carrier.capture(step, &actual);
        let call = self.new.recording.call(after);
        let mut differences = self.comparison.answers(expected, &actual, &call, self.masks);
        // It repeats a time from an answer that is not compared, such as the opening's.
        if !differences.is_empty() && draft.answer().as_ref() == Some(&actual) {
            differences.retain(|difference| !difference.is_about_the_clock());
        }
        let suggestions = mask::suggestions(&differences);
        // If the old side was asked twice and did not vary, it is a change that the new side does.
        if !is_repeated && !suggestions.is_empty() && self.only_varies(&differences, expected, &actual, again, &call) {
            self.answers.varying.extend(differences.drain(..).map(|difference| difference.path));
        }
        if !differences.is_empty() && self.follows_unsent_write(index, after) {
            return self.add_lone(before, Some(Obstacle::AfterUnsentWrite));
        }
        self.answers.has_compared_a_call |= call.subject != method::PING;
        if !differences.is_empty() {
            let (call, old_line, new_line) = (step.name.clone(), step.line, after.rounds.line);
            let changed = ChangedAnswer { call, old_line, new_line, differences, suggestions, no_answer: None };
            self.answers.changed.push(changed);
        } else if [draft.asks(), &draft.response_text()].iter().any(|text| is_partly_unknown(text, self.seen)) {
            self.answers.same_but_hidden += 1;
        } else {
            self.answers.same += 1;
        }
    }

    fn only_varies(
        &mut self,
        differences: &[Difference],
        expected: &Value,
        actual: &Value,
        again: Option<&Draft>,
        call: &Call<'_>,
    ) -> bool {
        let Some(second) = again.and_then(Draft::answer) else { return false };
        self.comparison.differs_only_in(differences, expected, [actual, &second], call, self.masks)
    }

    /// Each live side counts by the calls of the other.
    fn follows_unsent_write(&self, before: usize, after: &Draft) -> bool {
        let first_unsent = |side: &Side<'_>| side.resent.as_ref()?.first_unsent_write;
        first_unsent(self.new).is_some_and(|write| write < before)
            || first_unsent(self.old).is_some_and(|write| self.new.recording.calls[write].record < after.record)
    }

    fn add_lone(&mut self, RecordedStep { step, .. }: &RecordedStep<'_>, obstacle: Option<Obstacle>) {
        self.answers.only_in_old.push(LoneCall { call: step.name.clone(), line: step.line, obstacle });
    }

    fn add_silence(&mut self, before: &RecordedStep<'_>, new_line: Option<usize>, cause: String) {
        self.answers.changed.push(ChangedAnswer {
            call: before.step.name.clone(),
            old_line: before.step.line,
            new_line,
            differences: Vec::new(),
            suggestions: Vec::new(),
            no_answer: Some(cause),
        });
    }

    fn finish(mut self) -> Answers {
        let mut left: Vec<_> = self.answered.into_values().flatten().collect();
        left.sort_unstable();
        // A live server was asked nothing of its own.
        for index in left.into_iter().filter(|_| self.new.resent.is_none()) {
            let draft = &self.new.recording.calls[index];
            let fate = self.old.resent.as_ref().and_then(|resent| resent.fates.get(&index));
            let obstacle = fate.map(|fate| match fate {
                Fate::NotSent(obstacle) => *obstacle,
                Fate::Unanswered(_) => Obstacle::OldIsSilent,
            });
            self.answers.only_in_new.push(LoneCall { call: draft.action.label(), line: draft.rounds.line, obstacle });
        }
        self.answers.varying.sort();
        self.answers.varying.dedup();
        self.answers
    }
}

/// Each recording numbers its hidden values for itself, so the numbers cannot be part of the key.
fn key(asked: &str, seen: &HashSet<String>) -> String {
    marker::replace(asked, |hidden| if seen.contains(hidden) { hidden } else { REDACTED }.to_owned())
}

fn is_partly_unknown(text: &str, seen: &HashSet<String>) -> bool {
    marker::find(text.as_bytes()).any(|span| !seen.contains(&text[span]))
}
