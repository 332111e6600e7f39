//! What one tool has accepted and refused.

use std::collections::HashMap;

use serde_json::Value;

use super::draft::{Draft, Pick};
use super::form::{Form, Slot, SlotId};
use super::guesses::{self, Weighted};
use super::recipe::{Recipe, Source};
use super::{hints, words};
use crate::sys::text::text_of;

const MOST_TAUGHT: usize = 24;
/// After this many refusals in a row, what once worked is no longer relied on.
const MOST_SETBACKS: u32 = 2;

#[derive(Clone, Default)]
pub struct Experience {
    /// How the latest plain call that succeeded was made.
    pub working: Option<Recipe>,
    setbacks: u32,
    scores: HashMap<(SlotId, Source), Score>,
    /// The values that refusals have listed.
    taught: HashMap<SlotId, Weighted>,
    /// For optional slots: above 0 if refusals ask for it, and below if they complain of it.
    demand: HashMap<SlotId, i32>,
}

#[derive(Clone, Copy, Default)]
struct Score {
    successes: u32,
    blame: f64,
}

impl Experience {
    /// What to multiply a source's weight by.
    pub fn trust(&self, slot: &Slot, source: &Source) -> f64 {
        let Score { successes, blame } = self.scores.get(&(slot.id, source.clone())).copied().unwrap_or_default();
        f64::from(1 + 3 * successes.min(3)) / (1.0 + blame).powi(2)
    }

    pub fn taught(&self, slot: &Slot) -> &[(Source, f64)] {
        self.taught.get(&slot.id).map_or(&[], Vec::as_slice)
    }

    pub fn demand(&self, slot: &Slot) -> i32 {
        self.demand.get(&slot.id).copied().unwrap_or_default()
    }

    pub fn succeeded(&mut self, draft: &Draft) {
        for (slot, source) in &draft.recipe.0 {
            let score = self.scores.entry((*slot, source.clone())).or_default();
            *score = Score { successes: score.successes.saturating_add(1), blame: score.blame / 2.0 };
        }
        (self.working, self.setbacks) = (Some(draft.recipe.clone()), 0);
    }

    /// Holds the refusal against the arguments that it speaks of, or else a little against all.
    pub fn refused(&mut self, form: &Form, draft: &Draft, refusal: &str) {
        let slots = form.slots();
        let said = words::split(&refusal.replace(&form.tool, " "));
        let blamed = blamed(&slots, draft, refusal, &said);
        for slot in &slots {
            let is_blamed = blamed.contains(&slot.id);
            match draft.recipe.get(slot) {
                Some(Source::LeftOut) if is_named(slot, &said) => *self.demand.entry(slot.id).or_default() += 1,
                Some(Source::LeftOut) | None => {}
                Some(source) => {
                    // Even beside a clear culprit, another value may be what makes it wrong.
                    let share = if is_blamed {
                        1.0
                    } else if blamed.is_empty() {
                        0.4
                    } else {
                        0.05
                    };
                    self.scores.entry((slot.id, source.clone())).or_default().blame += share;
                    if is_blamed && slot.is_optional && self.demand(slot) <= 0 {
                        self.demand.insert(slot.id, -1);
                    }
                }
            }
        }
        self.setbacks += 1;
        if self.setbacks >= MOST_SETBACKS {
            self.working = None;
        }
    }

    /// Keeps the values and file extensions that a refusal spells out, for the arguments that it speaks of.
    pub fn read_advice(&mut self, form: &Form, draft: &Draft, refusal: &str, folders: &[String]) {
        let (slots, sent) = (form.slots(), draft.arguments.to_string());
        let mut values = hints::values_in(refusal);
        values.retain(|value| !sent.contains(value.as_str()) && slots.iter().all(|slot| slot.name != *value));
        let extensions = hints::extensions_in(refusal);
        if values.is_empty() && extensions.is_empty() {
            return;
        }
        let blamed = blamed(&slots, draft, refusal, &words::split(&refusal.replace(&form.tool, " ")));
        for slot in slots.iter().filter(|slot| slot.text_bounds().is_some() || blamed.contains(&slot.id)) {
            let weight = match blamed.contains(&slot.id) {
                true => 1.5,
                false if blamed.is_empty() && draft.picks.iter().any(|pick| pick.slot == slot.id) => 0.5,
                false => continue,
            };
            let mut sources = guesses::fading(guesses::spelled_out(slot, &values), weight, 0.9);
            if slot.kind.is_path() && !extensions.is_empty() {
                sources.extend(guesses::paths(form, slot, folders, &extensions));
            }
            let taught = self.taught.entry(slot.id).or_default();
            sources.retain(|(source, _)| taught.iter().all(|(known, _)| known != source));
            taught.extend(sources);
            taught.truncate(MOST_TAUGHT);
        }
    }
}

/// Whether a refusal repeats the value. A short one could be there by chance.
pub fn quotes(refusal: &str, value: &Value) -> bool {
    let text = text_of(value);
    text.len() > 3 && refusal.contains(&*text)
}

/// The slots whose value or name a refusal has, or else a word of whose name.
fn blamed(slots: &[&Slot], draft: &Draft, refusal: &str, said: &[String]) -> Vec<SlotId> {
    let is_quoted =
        |slot: &Slot| draft.picks.iter().any(|pick: &Pick| pick.slot == slot.id && quotes(refusal, &pick.value));
    let is_hinted = |slot: &Slot| slot.words.iter().any(|word| word.len() > 2 && said.contains(word));
    let sent = || slots.iter().filter(|slot| draft.recipe.get(slot).is_some_and(|source| *source != Source::LeftOut));
    let clear: Vec<_> = sent().filter(|slot| is_quoted(slot) || is_named(slot, said)).map(|slot| slot.id).collect();
    if clear.is_empty() { sent().filter(|slot| is_hinted(slot)).map(|slot| slot.id).collect() } else { clear }
}

fn is_named(slot: &Slot, said: &[String]) -> bool {
    !slot.words.is_empty() && said.windows(slot.words.len()).any(|run| run == slot.words)
}
