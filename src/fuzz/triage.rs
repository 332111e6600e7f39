//! Turns suspects into findings: confirms each, shrinks it, and merges those with one cause.

use std::collections::BTreeSet;
use std::rc::Rc;

use tokio::time::Instant;

use super::explore::Suspect;
use super::failure::{Failure, Kind};
use super::finding::Finding;
use super::history::{Step, likely_causes, since_last_success, with_origins};
use super::replay::{Manner, Replayer, Showing, may_come_late};
use super::shrink::Shrinker;
use crate::client::Error;
use crate::sys::text::excerpt;

const NOT_TRIED: &str = "the run ended before it could be tried again";
const NOT_REPEATED: &str = "it did not happen again when the same calls were sent";
const NOT_REACHED: &str = "the server could not be reached to try it again";

const FRESH: Manner = Manner { is_fresh: true, renames: true, is_patient: false };

pub struct Triage(Vec<Case>);

struct Case {
    suspect: Suspect,
    showing: Option<Showing>,
    manner: Manner,
    /// The server has kept its data, so a replay cannot tell which of the steps are needed.
    rests_on_kept_data: bool,
    doubt: &'static str,
}

impl Triage {
    pub fn new(mut suspects: Vec<Suspect>) -> Self {
        // Where time runs short it goes to the failures before the warnings, and to the hangs last, as they are slow.
        suspects.sort_by_key(|suspect| (suspect.failure.kind.is_warning(), suspect.failure.kind == Kind::Hang));
        Self(
            suspects
                .into_iter()
                .map(|suspect| Case {
                    suspect,
                    showing: None,
                    manner: FRESH,
                    rests_on_kept_data: false,
                    doubt: NOT_TRIED,
                })
                .collect(),
        )
    }

    /// It may be dropped at any point, and what it has reached by then holds.
    pub async fn run(
        &mut self,
        replayer: &mut Replayer<'_, '_>,
        until: Instant,
        show: &dyn Fn(String),
    ) -> Result<(), Error> {
        let first_warning = self.0.partition_point(|case| !case.suspect.failure.kind.is_warning());
        let (failures, warnings) = self.0.split_at_mut(first_warning);
        for case in &mut *failures {
            show(format!("confirming a failure of {}", excerpt(&case.suspect.failure.tool, 40)));
            case.confirm(replayer).await?;
        }
        let mut shares = failures.len() + usize::from(!warnings.is_empty());
        for Case { showing, manner, rests_on_kept_data, .. } in failures {
            let share = until.saturating_duration_since(Instant::now()) / shares as u32;
            shares -= 1;
            if let Some(best) = showing.as_mut().filter(|_| !*rests_on_kept_data) {
                show(format!("shrinking a failure of {}", excerpt(&best.failure.tool, 40)));
                Shrinker { replayer, best, manner: *manner, until: Instant::now() + share, tries: 0 }.run().await?;
            }
        }
        for case in warnings {
            show(format!("confirming a warning about {}", excerpt(&case.suspect.failure.tool, 40)));
            case.confirm(replayer).await?;
        }
        Ok(())
    }

    /// Such a tool may be merely slow, so it neither fails nor passes.
    pub fn has_untried_hang(&self) -> bool {
        self.0
            .iter()
            .any(|case| case.suspect.failure.kind == Kind::Hang && case.showing.is_none() && case.doubt == NOT_TRIED)
    }

    pub fn mark_unreachable(&mut self) {
        for case in self.0.iter_mut().filter(|case| case.doubt == NOT_TRIED) {
            case.doubt = NOT_REACHED;
        }
    }

    /// A doubtful failure that did not come again becomes a note.
    pub fn into_findings(self, notes: &mut BTreeSet<String>) -> Vec<Finding> {
        let mut merged: Vec<(Failure, Finding)> = Vec::new();
        for Case { suspect, showing, doubt, rests_on_kept_data, .. } in self.0 {
            let Suspect { failure, history, count, mut also_in, .. } = suspect;
            let (tool, message) = (excerpt(&failure.tool, 80), &failure.message);
            let note = match (&showing, failure.kind, doubt) {
                (None, Kind::Hang, NOT_REPEATED) => Some("it did not happen again with twice the --timeout"),
                (None, Kind::Hang, NOT_TRIED) => Some(NOT_TRIED),
                (None, _, NOT_REPEATED) if failure.is_doubtful => Some("it did not happen again"),
                _ => None,
            };
            if let Some(note) = note {
                notes.insert(format!("in a call of `{tool}`, {message}; {note}"));
                continue;
            }
            if rests_on_kept_data {
                notes.insert(format!(
                    "the server has kept the data that breaks `{tool}`, so its steps could not be cut down: they are \
                     the writes since that call last worked"
                ));
            }
            let doubt = showing.is_none().then_some(doubt);
            // Of several calls, the last may only have met what the one before it set off.
            let is_in_its_call = |showing: &Showing| !showing.came_late && showing.steps.len() == 1;
            let comes_late = may_come_late(&failure) && !showing.as_ref().is_some_and(is_in_its_call);
            let (mut failure, steps) = match showing {
                Some(showing) => (showing.failure, showing.sent),
                None => (failure, with_origins(&history, history.last())),
            };
            also_in.remove(&failure.tool);
            let finding = Finding {
                tool: failure.tool.clone(),
                kind: failure.kind,
                message: failure.summary(),
                steps,
                comes_late,
                place: failure.trace.place.clone(),
                stderr: std::mem::take(&mut failure.trace.lines),
                count,
                also_in,
                doubt,
            };
            let is_same = |(known, other): &&mut (Failure, Finding)| {
                known.has_cause_of(&failure) || has_same_steps(other, &finding)
            };
            match merged.iter_mut().find(is_same) {
                Some((_, known)) => known.count += finding.count,
                None => merged.push((failure, finding)),
            }
        }
        let mut findings: Vec<_> = merged.into_iter().map(|(_, finding)| finding).collect();
        findings.sort_by(|first, second| (first.kind, &first.tool).cmp(&(second.kind, &second.tool)));
        findings
    }
}

impl Case {
    async fn confirm(&mut self, replayer: &mut Replayer<'_, '_>) -> Result<(), Error> {
        self.confirm_with(&self.suspect.history.clone(), replayer).await?;
        // A server that keeps its data may refuse to make a thing a second time.
        if self.showing.is_none() && !self.suspect.latest.is_empty() && self.suspect.failure.kind != Kind::Hang {
            self.confirm_with(&self.suspect.latest.clone(), replayer).await?;
        }
        self.doubt = NOT_REPEATED;
        Ok(())
    }

    async fn confirm_with(&mut self, history: &[Rc<Step>], replayer: &mut Replayer<'_, '_>) -> Result<(), Error> {
        let failure = &self.suspect.failure;
        let mut sequences = likely_causes(history);
        if may_come_late(failure)
            && let [before @ .., _] = history
            && !before.is_empty()
        {
            sequences.insert(1, with_origins(before, before.last()));
        }
        // A call that is merely slow gets the chance to show it.
        let timeout = replayer.server.timeout();
        if failure.kind == Kind::Hang {
            replayer.server.set_timeout(2 * timeout);
            sequences.truncate(3);
        }
        if failure.kind.is_warning() {
            sequences.truncate(2);
        }
        let mut attempts = Vec::from_iter(sequences.iter().map(|steps| (steps, true)));
        // A new name is longer, which may be too long.
        attempts.insert(attempts.len().min(2), (&sequences[attempts.len().min(2) - 1], false));
        for (number, (steps, renames)) in attempts.into_iter().enumerate() {
            self.manner = Manner { renames, is_patient: number > 0 && failure.kind == Kind::Crash, ..FRESH };
            self.showing = replayer.replay(steps, failure, self.manner).await?;
            if self.showing.is_some() {
                break;
            }
        }
        // The same call has worked before and now fails with no write before it, so what broke it is still there.
        let has_no_write = |showing: &Showing| !showing.steps.iter().rev().skip(1).any(|step| step.may_write);
        if let Some(steps) = since_last_success(history).filter(|_| self.showing.as_ref().is_some_and(has_no_write))
            && let Some(showing) = replayer.replay(&steps, failure, self.manner).await?
        {
            (self.showing, self.rests_on_kept_data) = (Some(showing), true);
        }
        replayer.server.set_timeout(timeout);
        Ok(())
    }
}

fn has_same_steps(first: &Finding, second: &Finding) -> bool {
    let calls = |finding: &'_ Finding| {
        Vec::from_iter(finding.steps.iter().map(|step| (step.tool.clone(), step.arguments.clone())))
    };
    first.kind == second.kind && calls(first) == calls(second)
}
