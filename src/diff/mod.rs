//! What changed in a server between two recordings.

mod tools;

use std::collections::{HashMap, HashSet, VecDeque};

pub use tools::ToolChange;

use crate::mcp::method;
use crate::script::{Action, Recorded, Step};
use crate::transcript::marker::{self, REDACTED};
use crate::transcript::mask::{Comparison, Difference, view};

#[derive(Debug, Default)]
pub struct Diff {
    /// `false` if one of the recordings holds no list of tools.
    pub tools_compared: bool,
    pub breaking: Vec<ToolChange>,
    pub additive: Vec<ToolChange>,
    pub changed_answers: Vec<ChangedAnswer>,
    pub same_answers: usize,
    /// Answers that are the same as far as can be seen: they, or their requests, hold a hidden value.
    pub same_but_hidden: usize,
    /// Whether any request other than an opening or a ping was compared.
    has_compared_a_call: bool,
    pub only_in_old: Vec<LoneCall>,
    pub only_in_new: Vec<LoneCall>,
}

#[derive(Debug)]
pub struct ChangedAnswer {
    pub call: String,
    pub old_line: Option<usize>,
    pub new_line: Option<usize>,
    pub differences: Vec<Difference>,
}

#[derive(Debug)]
pub struct LoneCall {
    pub call: String,
    pub line: Option<usize>,
}

impl Diff {
    /// Calls are paired by what they ask, apart from values that the server made up, and repeats by their order.
    /// `seen` holds the markers of the values that the files have in plain text.
    pub fn between(old: &Recorded, new: &Recorded, seen: HashSet<String>) -> Self {
        let mut diff = Self::default();
        if let Some((old, new)) = old.tools.as_deref().zip(new.tools.as_deref()) {
            diff.tools_compared = true;
            (diff.breaking, diff.additive) =
                tools::changes(old, new).into_iter().partition(|change| change.is_breaking);
        }
        let mut waiting: HashMap<_, VecDeque<_>> = HashMap::new();
        for (key, step) in calls(new, &seen) {
            waiting.entry(key).or_default().push_back(step);
        }
        let mut comparison = Comparison::of_answers(seen.clone());
        for (key, before) in calls(old, &seen) {
            let asks_the_same = |after: &mut &Step| {
                let asked = |step: &Step| view::essence(step.action.params());
                !key.contains(REDACTED) || comparison.accepts(&asked(before), &asked(after))
            };
            let Some(after) = waiting.get_mut(&key).and_then(|waiting| waiting.pop_front_if(asks_the_same)) else {
                diff.only_in_old.extend(LoneCall::of(before));
                continue;
            };
            let answers = old.answer(before).zip(new.answer(after));
            let is_hidden = [&*key, &*old.answer_text(before)].into_iter().any(|text| is_partly_unknown(text, &seen));
            diff.has_compared_a_call |=
                matches!(&before.action, Action::Request { method, .. } if method != method::PING);
            let differences =
                answers.map(|(was, is)| comparison.differences(&was, &is, &new.masker)).unwrap_or_default();
            if differences.is_empty() && is_hidden {
                diff.same_but_hidden += 1;
            } else if differences.is_empty() {
                diff.same_answers += 1;
            } else {
                let (call, old_line, new_line) = (before.name.clone(), before.line, after.line);
                diff.changed_answers.push(ChangedAnswer { call, old_line, new_line, differences });
            }
        }
        diff.only_in_new = waiting.into_values().flatten().filter_map(LoneCall::of).collect();
        diff.only_in_new.sort_by_key(|call| call.line);
        diff
    }

    /// Openings and pings do not count, since they say nothing of what a server does.
    pub fn has_compared_nothing(&self) -> bool {
        !self.tools_compared && !self.has_compared_a_call
    }

    pub fn has_findings(&self) -> bool {
        !self.breaking.is_empty() || !self.changed_answers.is_empty()
    }
}

fn is_partly_unknown(text: &str, seen: &HashSet<String>) -> bool {
    marker::find(text.as_bytes()).any(|span| !seen.contains(&text[span]))
}

impl LoneCall {
    /// `None` for an opening: it is alone when the recordings are of different eras, which is no change.
    fn of(step: &Step) -> Option<Self> {
        matches!(step.action, Action::Request { .. }).then(|| Self { call: step.name.clone(), line: step.line })
    }
}

/// The steps with an answer, each with what it asks. Lists of tools are compared as tools instead.
fn calls<'a>(recorded: &'a Recorded, seen: &HashSet<String>) -> impl Iterator<Item = (String, &'a Step)> {
    recorded.script.steps.iter().filter(|step| step.has_snapshot).filter_map(|step| {
        let key = match &step.action {
            Action::Connect { revision, .. } => format!("connect {revision:?}"),
            Action::Request { method, .. }
                if method == method::TOOLS_LIST && recorded.answer(step)?.get("result").is_some() =>
            {
                return None;
            }
            Action::Request { method, params, .. } => format!("{method} {}", view::essence(params)),
            _ => return None,
        };
        // Each recording numbers its hidden values for itself, so the numbers cannot be part of the key.
        Some((marker::replace(&key, |hidden| if seen.contains(hidden) { hidden } else { REDACTED }.to_owned()), step))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transcript::turns::sketch;

    #[test]
    fn fresh_ids_are_no_change_and_a_word_is() {
        let recording = |id: &str, word: &str, extra: &str| {
            let lines = r#"
                > {"id":1,"method":"tools/call","params":{"name":"create"}}
                < {"id":1,"result":{"id":"ID"}}
                > {"id":2,"method":"tools/call","params":{"name":"cancel","arguments":{"id":"ID"}}}
                < {"id":2,"result":{"text":"ID WORD"}}
                > {"id":3,"method":"EXTRA"}
                < {"id":3,"result":{}}
            "#;
            Recorded::new(&sketch(&lines.replace("ID", id).replace("WORD", word).replace("EXTRA", extra)))
        };
        let old = recording("RES-1", "cancelled", "a");
        let same = Diff::between(&old, &recording("RES-2", "cancelled", "b"), HashSet::new());
        assert_eq!((same.has_findings(), same.same_answers, same.tools_compared), (false, 2, false));
        assert_eq!((&*same.only_in_old[0].call, &*same.only_in_new[0].call), ("a", "b"));
        let changed = Diff::between(&old, &recording("RES-2", "removed", "a"), HashSet::new());
        assert_eq!(
            changed.changed_answers[0].differences[0].to_string(),
            r#"$.result.text: expected "<id:1> cancelled", got "<id:1> removed""#
        );
    }
}
