//! Cuts the steps of a failure down to the fewest, with the simplest values.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use itertools::Itertools;
use serde_json::Value;
use tokio::time::Instant;

use super::history::Step;
use super::replay::{Manner, Replayer, Showing};
use crate::client::Error;
use crate::schema::generate::{Pick, has_mark, simpler};
use crate::schema::{Document, Merged};
use crate::transcript::mask::walk;

const MOST_TRIES: usize = 250;

pub struct Shrinker<'r, 'a, 's> {
    pub replayer: &'r mut Replayer<'a, 's>,
    /// It always holds steps that have failed on a fresh server, so the work can be dropped at any time.
    pub best: &'r mut Showing,
    pub manner: Manner,
    pub until: Instant,
    pub tries: usize,
}

impl Shrinker<'_, '_, '_> {
    pub async fn run(&mut self) -> Result<(), Error> {
        self.drop_steps().await?;
        // The last call may only have met a server that an earlier one had doomed.
        while self.manner.is_patient && self.best.steps.len() > 1 && self.has_time() {
            let earlier = self.best.steps[..self.best.steps.len() - 1].to_vec();
            if !self.adopt(&earlier).await? {
                break;
            }
        }
        // A start is slow, so values are tried on the process that runs, and only the outcome on a fresh one.
        let simplest = self.simplify(false).await?;
        if arguments(&simplest) != arguments(&self.best.steps) && !self.adopt(&simplest).await? {
            self.simplify(true).await?;
        }
        self.drop_steps().await?;
        self.simplify_names().await
    }

    /// Puts letters in place of the names that we made up, if the steps then fail twice in a row.
    ///
    /// A server that keeps its data may refuse a name the second time, and then the steps need a new one each time.
    async fn simplify_names(&mut self) -> Result<(), Error> {
        let picks = self.best.steps.iter().flat_map(|step| &step.picks);
        let guarded = Vec::from_iter(picks.clone().filter(|pick| pick.is_guarded).map(|pick| &pick.value));
        let names = picks.map(|pick| &pick.value).filter(|value| has_mark(value) && !guarded.contains(value));
        let letters = Vec::from_iter(names.unique().cloned().zip('a'..='z'));
        let rename = |step: &Step| {
            let mut arguments = step.arguments.clone();
            walk::each_mut(&mut arguments, |_, part| {
                if let Some((_, letter)) = letters.iter().find(|(name, _)| name == part) {
                    *part = letter.to_string().into();
                }
            });
            step.with_arguments(arguments)
        };
        let plain = Vec::from_iter(self.best.steps.iter().map(rename));
        let stays_valid = |(plain, step): (&Step, &Step)| {
            let subject = &self.replayer.subjects[step.subject];
            subject.objection_to(&plain.arguments).is_none() || subject.objection_to(&step.arguments).is_some()
        };
        let is_worth_trying =
            !letters.is_empty() && self.has_time() && plain.iter().zip(&self.best.steps).all(stays_valid);
        if is_worth_trying && self.replay(&plain, true).await?.is_some() {
            self.adopt(&plain).await?;
        }
        Ok(())
    }

    fn has_time(&self) -> bool {
        self.tries < MOST_TRIES && Instant::now() < self.until
    }

    /// Tries without half of the earlier steps, then without a quarter, and so on down to one.
    async fn drop_steps(&mut self) -> Result<(), Error> {
        let mut size = self.best.steps.len() / 2;
        while size > 0 {
            let mut end = self.best.steps.len() - 1;
            while end > 0 && self.has_time() {
                let start = end.saturating_sub(size);
                let fewer = without(&self.best.steps, start..end);
                if fewer.len() < self.best.steps.len() {
                    self.adopt(&fewer).await?;
                }
                end = start.min(self.best.steps.len() - 1);
            }
            size = if size == 1 { 0 } else { size.div_ceil(2) };
        }
        Ok(())
    }

    /// From the last step back, since a value that goes may leave an earlier step with no use.
    async fn simplify(&mut self, is_fresh: bool) -> Result<Vec<Step>, Error> {
        let mut steps = self.best.steps.clone();
        for index in (0..steps.len()).rev() {
            let mut refused: Vec<Value> = Vec::new();
            let required = self.required_members(&steps[index]);
            while let Some(arguments) = self.next_simpler(&steps[index], &required, &refused) {
                let mut changed = steps.clone();
                changed[index] = steps[index].with_arguments(arguments.clone());
                let showing = self.replay(&changed, is_fresh).await?;
                match showing.filter(|showing| showing.steps.len() == steps.len()) {
                    Some(showing) if is_fresh => (steps, *self.best) = (changed, showing),
                    Some(_) => steps = changed,
                    None => {}
                }
                refused.push(arguments);
            }
        }
        Ok(steps)
    }

    /// The pointers of the arguments that the schema demands. Found once, they spare each try a copy for every one.
    fn required_members(&self, step: &Step) -> HashSet<String> {
        let subject = &self.replayer.subjects[step.subject];
        if subject.objection_to(&step.arguments).is_some() {
            return HashSet::new();
        }
        let document = Document::new(subject.tool.input_schema());
        Merged::root(&document).required().into_iter().map(|name| walk::member_pointer("", name)).collect()
    }

    fn next_simpler(&self, step: &Step, required: &HashSet<String>, tried: &[Value]) -> Option<Value> {
        let subject = &self.replayer.subjects[step.subject];
        let stays = |pointer: &str, value: &Value| {
            // An id is as simple as it gets, and so is a name that we made up.
            let is_fixed = |pick: &Pick| pick.is_guarded || (pick.is_reference && pick.pointer == pointer);
            // Cut short, a URL could name another host, and a secret would no longer be known for one.
            let must_be_whole = |text: &str| text.contains("://") || self.replayer.secrets.are_in(text);
            value.as_str().is_some_and(must_be_whole)
                || has_mark(value)
                || step.picks.iter().any(|pick| pick.value == *value && is_fixed(pick))
        };
        let was_valid = subject.objection_to(&step.arguments).is_none();
        let is_required = |pointer: &str| required.contains(pointer);
        let in_time = simpler(&step.arguments, &stays, &is_required).take_while(|_| self.has_time());
        let mut candidates = in_time.filter(|simpler| !tried.contains(simpler));
        candidates.find(|simpler| !was_valid || subject.objection_to(simpler).is_none())
    }

    /// Says whether they failed on a fresh server.
    async fn adopt(&mut self, steps: &[Step]) -> Result<bool, Error> {
        let Some(showing) = self.replay(steps, true).await? else { return Ok(false) };
        *self.best = showing;
        Ok(true)
    }

    async fn replay(&mut self, steps: &[Step], is_fresh: bool) -> Result<Option<Showing>, Error> {
        self.tries += 1;
        self.replayer.replay(steps, &self.best.failure, Manner { is_fresh, ..self.manner }).await
    }
}

fn arguments(steps: &[Step]) -> Vec<&Value> {
    steps.iter().map(|step| &step.arguments).collect()
}

/// A step in the range stays if one that stays needs it.
fn without(steps: &[Step], range: Range<usize>) -> Vec<Step> {
    let (mut needed, mut kept) = (BTreeSet::new(), Vec::new());
    for (index, step) in steps.iter().enumerate().rev() {
        if !range.contains(&index) || needed.contains(&step.number) {
            needed.extend(step.needs());
            kept.push(step.clone());
        }
    }
    kept.reverse();
    kept
}
