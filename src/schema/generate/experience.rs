//! What one tool has accepted and refused.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::draft::{Draft, Focus};
use super::form::{Form, Slot, SlotId};
use super::guesses::{self, Weighted};
use super::recipe::{Recipe, Source};
use super::refusal::Refusal;

const MOST_TAUGHT: usize = 24;
const MOST_LISTED: usize = 40;
/// After this many refusals in a row, what once worked is no longer relied on.
const MOST_SETBACKS: u32 = 2;
/// After this many mends in a row, the next call starts from nothing.
const MOST_MENDS: u32 = 9;
const MOST_SCORES: usize = 20_000;

#[derive(Clone, Default)]
pub struct Experience {
    /// How the latest plain call that succeeded was made.
    pub working: Option<Recipe>,
    pub mend: Option<Mend>,
    pub scores: Scores<SlotId>,
    /// For each value that a refusal has listed, what it takes to send it. They are taken out to be tried.
    pub untried: Vec<Recipe>,
    listed: HashSet<(SlotId, Source)>,
    setbacks: u32,
    /// The values that refusals have listed.
    taught: HashMap<SlotId, Weighted>,
    /// For optional slots: above 0 if refusals ask for it, and below if they complain of it.
    demand: HashMap<SlotId, i32>,
    /// The slots in which a guess was refused as the name of nothing.
    need_existing: HashSet<SlotId>,
    /// For paths: the extensions that a refusal has asked for.
    extensions: HashMap<SlotId, Vec<String>>,
}

/// The last call, without what its refusal spoke of. The next one keeps the rest, and so gets one step further.
#[derive(Clone)]
pub struct Mend {
    pub recipe: Recipe,
    /// The very things that it worked on.
    pub focus: Focus,
    /// What that refusal proposed.
    pub advice: Vec<(SlotId, Source)>,
    blamed: Vec<SlotId>,
    count: u32,
}

/// How each source has fared in an argument.
#[derive(Clone, Default)]
pub struct Scores<Argument>(HashMap<(Argument, Source), Score>);

#[derive(Clone, Copy, Default)]
struct Score {
    successes: u32,
    blame: f64,
}

impl<Argument: Eq + Hash> Scores<Argument> {
    /// What to multiply a source's weight by.
    pub fn trust(&self, argument: Argument, source: &Source) -> f64 {
        let Score { successes, blame } = self.0.get(&(argument, source.clone())).copied().unwrap_or_default();
        f64::from(1 + 3 * successes.min(3)) / (1.0 + blame).powi(2)
    }

    pub fn credit(&mut self, argument: Argument, source: &Source) {
        if let Some(score) = self.entry(argument, source) {
            *score = Score { successes: score.successes.saturating_add(1), blame: score.blame / 2.0 };
        }
    }

    pub fn blame(&mut self, argument: Argument, source: &Source, share: f64) {
        if let Some(score) = self.entry(argument, source) {
            score.blame += share;
        }
    }

    fn entry(&mut self, argument: Argument, source: &Source) -> Option<&mut Score> {
        let key = (argument, source.clone());
        if self.0.len() < MOST_SCORES { Some(self.0.entry(key).or_default()) } else { self.0.get_mut(&key) }
    }
}

impl Experience {
    pub fn taught(&self, slot: &Slot) -> &[(Source, f64)] {
        self.taught.get(&slot.id).map_or(&[], Vec::as_slice)
    }

    pub fn demand(&self, slot: &Slot) -> i32 {
        self.demand.get(&slot.id).copied().unwrap_or_default()
    }

    pub fn needs_existing(&self, slot: &Slot) -> bool {
        self.need_existing.contains(&slot.id)
    }

    pub fn takes_ending(&self, slot: &Slot, path: &str) -> bool {
        self.extensions.get(&slot.id).is_none_or(|endings| endings.iter().any(|ending| path.ends_with(ending)))
    }

    pub fn succeeded(&mut self, draft: &Draft) {
        for (slot, source) in &draft.recipe.0 {
            self.scores.credit(*slot, source);
        }
        (self.working, self.mend, self.setbacks) = (Some(draft.recipe.clone()), None, 0);
    }

    /// Holds the refusal against the arguments that it speaks of, or else a little against all.
    pub fn refused(&mut self, draft: &Draft, refusal: &Refusal, advice: Vec<(SlotId, Source)>) {
        for (slot, source) in draft.recipe.0.iter().filter(|(_, source)| **source != Source::LeftOut) {
            self.scores.blame(*slot, source, share_of_blame(*slot, draft, refusal));
            if refusal.blames(*slot) {
                let demand = self.demand.entry(*slot).or_default();
                *demand = (*demand - 1).max(-1);
                if refusal.misses_something && source.shelf().is_none() {
                    self.need_existing.insert(*slot);
                }
            }
        }
        for slot in &refusal.asked_for {
            let demand = self.demand.entry(*slot).or_default();
            *demand = (*demand + 1).clamp(1, 2);
        }
        self.setbacks += 1;
        if self.setbacks >= MOST_SETBACKS {
            self.working = None;
        }
        // Where the same arguments are blamed again and again, the cause is likely in one of the others.
        let cost = |mend: Mend| mend.count + if mend.blamed == refusal.blamed { 3 } else { 1 };
        let count = self.mend.take().map_or(1, cost);
        if count <= MOST_MENDS && !(refusal.blamed.is_empty() && refusal.asked_for.is_empty()) {
            let mut recipe = draft.recipe.clone();
            recipe.0.retain(|slot, _| !refusal.blames(*slot) && !refusal.asked_for.contains(slot));
            let kept = draft.taken.iter().filter(|(slot, ..)| !refusal.blames(*slot));
            let focus = Focus(kept.map(|(_, shelf, entry)| (*shelf, entry.clone())).collect());
            self.mend = Some(Mend { recipe, focus, advice, blamed: refusal.blamed.clone(), count });
        }
    }

    /// Keeps the values and file extensions that a refusal spells out. Gives those for the slots that it blames.
    pub fn read_advice(
        &mut self,
        form: &Form,
        draft: &Draft,
        refusal: &Refusal,
        folders: &[String],
    ) -> Vec<(SlotId, Source)> {
        let mut advice = Vec::new();
        for slot in form.slots() {
            let is_sent_text = slot.text_bounds().is_some() && draft.picks.iter().any(|pick| pick.slot == slot.id);
            let weight = match refusal.blames(slot.id) {
                true => 1.5,
                false if refusal.blamed.is_empty() && is_sent_text => 0.5,
                false => continue,
            };
            let mut sources = guesses::fading(guesses::spelled_out(slot, &refusal.values), weight, 0.9);
            if slot.kind.is_path() {
                // A path in a refusal is an example, and no file.
                sources = guesses::new_paths(folders, &refusal.extensions, weight / 2.0);
                if refusal.blames(slot.id) && !refusal.extensions.is_empty() && !refusal.misses_something {
                    self.extensions.insert(slot.id, refusal.extensions.clone());
                }
            } else if refusal.blames(slot.id) {
                advice.extend(sources.iter().map(|(source, _)| (slot.id, source.clone())));
            }
            let taught = self.taught.entry(slot.id).or_default();
            taught.retain(|(known, _)| sources.iter().all(|(source, _)| source != known));
            taught.splice(0..0, sources);
            taught.truncate(MOST_TAUGHT);
        }
        for (slot, source) in &advice {
            if self.listed.len() < MOST_LISTED && self.listed.insert((*slot, source.clone())) {
                let mut recipe = draft.recipe.clone();
                recipe.0.retain(|_, source| matches!(source, Source::Present | Source::Branch(_) | Source::Items(_)));
                recipe.0.insert(*slot, source.clone());
                self.untried.push(recipe);
            }
        }
        advice
    }
}

pub fn share_of_blame(slot: SlotId, draft: &Draft, refusal: &Refusal) -> f64 {
    // Where the names agree, it is the one thing that is gone or busy, and the shelf is still the right one.
    let is_likely = draft.picks.iter().any(|pick| pick.slot == slot && pick.is_likely);
    match (refusal.blames(slot), is_likely) {
        (true, true) => 0.3,
        (true, false) => 1.0,
        (false, false) if refusal.blamed.is_empty() => 0.4,
        // Even beside a clear culprit, another value may be what makes it wrong.
        (false, _) => 0.05,
    }
}
