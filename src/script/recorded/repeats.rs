//! Finds what varies in a recording by itself: a request that only reads was made again, and got another answer.

use std::collections::HashMap;

use super::drafts::Draft;
use crate::script::model::Action;
use crate::transcript::mask::{Effect, Varying};

/// How many later answers are compared with the first. More would show little that is new.
const MOST_COMPARED: usize = 16;

/// Requests that ask the same, with no call that writes between them.
#[derive(Default)]
pub struct Repeats {
    /// By the index of a draft.
    group_of: HashMap<usize, usize>,
    groups: Vec<Varying>,
}

impl Repeats {
    pub fn find(drafts: &[Draft], effect_of: impl Fn(&Action) -> Effect) -> Self {
        let mut repeats = Self::default();
        let mut askers: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, draft) in drafts.iter().enumerate() {
            match &draft.action {
                Action::Connect { .. } => {}
                Action::Request { .. } if !effect_of(&draft.action).can_mint() => {
                    askers.entry(draft.asks()).or_default().push(index);
                }
                // Draining would cost the map's capacity at each call.
                _ if !askers.is_empty() => repeats.add(drafts, std::mem::take(&mut askers).into_values()),
                _ => {}
            }
        }
        repeats.add(drafts, askers.into_values());
        repeats
    }

    /// `None` if the request was made only once.
    pub fn varying(&self, draft: usize) -> Option<&Varying> {
        self.groups.get(*self.group_of.get(&draft)?)
    }

    fn add(&mut self, drafts: &[Draft], groups: impl Iterator<Item = Vec<usize>>) {
        for group in groups {
            let [first, others @ ..] = &group[..] else { continue };
            let Some(answer) = others.first().and_then(|_| drafts[*first].answer()) else { continue };
            let mut varying = Varying::default();
            for other in others.iter().step_by(others.len().div_ceil(MOST_COMPARED)) {
                varying.add(&answer, &drafts[*other].answer().unwrap_or_default());
            }
            self.group_of.extend(group.iter().map(|index| (*index, self.groups.len())));
            self.groups.push(varying);
        }
    }
}
