//! Turns suspects into findings: confirms each, shrinks it, and merges those with one cause.

use std::collections::BTreeSet;

use tokio::time::Instant;

use super::explore::Suspect;
use super::failure::{Failure, Kind};
use super::finding::Finding;
use super::history::{likely_causes, with_origins};
use super::replay::{Manner, Replayer, Showing, may_come_late};
use super::shrink::Shrinker;
use crate::client::Error;
use crate::sys::text::excerpt;

const NOT_TRIED: &str = "the run ended before it could be tried again";
const NOT_REPEATED: &str = "it did not happen again when the same calls were sent";
const NOT_REACHED: &str = "the server could not be reached to try it again";

pub struct Triage(Vec<Case>);

struct Case {
    suspect: Suspect,
    showing: Option<Showing>,
    renames: bool,
    doubt: &'static str,
}

impl Triage {
    pub fn new(mut suspects: Vec<Suspect>) -> Self {
        // Where time runs short it goes to the failures before the warnings, and to the hangs last, as they are slow.
        suspects.sort_by_key(|suspect| (suspect.failure.kind.is_warning(), suspect.failure.kind == Kind::Hang));
        Self(
            suspects
                .into_iter()
                .map(|suspect| Case { suspect, showing: None, renames: true, doubt: NOT_TRIED })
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
        for Case { showing, renames, .. } in failures {
            let share = until.saturating_duration_since(Instant::now()) / shares as u32;
            shares -= 1;
            if let Some(best) = showing {
                show(format!("shrinking a failure of {}", excerpt(&best.failure.tool, 40)));
                Shrinker { replayer, best, renames: *renames, until: Instant::now() + share, tries: 0 }.run().await?;
            }
        }
        for case in warnings {
            show(format!("confirming a warning about {}", excerpt(&case.suspect.failure.tool, 40)));
            case.confirm(replayer).await?;
        }
        Ok(())
    }

    pub fn mark_unreachable(&mut self) {
        for case in self.0.iter_mut().filter(|case| case.doubt == NOT_TRIED) {
            case.doubt = NOT_REACHED;
        }
    }

    /// A doubtful failure that did not come again becomes a note.
    pub fn into_findings(self, notes: &mut BTreeSet<String>) -> Vec<Finding> {
        let mut merged: Vec<(Failure, Finding)> = Vec::new();
        for Case { suspect, showing, doubt, .. } in self.0 {
            let Suspect { failure, history, count, mut also_in } = suspect;
            if showing.is_none() && failure.is_doubtful && doubt == NOT_REPEATED {
                let tool = excerpt(&failure.tool, 80);
                notes.insert(format!("once, in a call of `{tool}`, {}; it did not happen again", failure.message));
                continue;
            }
            let doubt = showing.is_none().then_some(doubt);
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
        let Suspect { failure, history, .. } = &self.suspect;
        let mut sequences = likely_causes(history);
        if may_come_late(failure)
            && let [before @ .., _] = &history[..]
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
        for (steps, renames) in attempts {
            self.showing = replayer.replay(steps, failure, Manner { is_fresh: true, renames }).await?;
            self.renames = renames;
            if self.showing.is_some() {
                break;
            }
        }
        replayer.server.set_timeout(timeout);
        self.doubt = NOT_REPEATED;
        Ok(())
    }
}

fn has_same_steps(first: &Finding, second: &Finding) -> bool {
    let calls = |finding: &'_ Finding| {
        Vec::from_iter(finding.steps.iter().map(|step| (step.tool.clone(), step.arguments.clone())))
    };
    first.kind == second.kind && calls(first) == calls(second)
}
