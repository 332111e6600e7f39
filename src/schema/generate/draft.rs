//! The arguments of one call, and where each value in them came from.

use serde_json::Value;

use super::form::SlotId;
use super::recipe::Recipe;
use super::shelf::{Entry, Origin, ShelfId};

#[derive(Clone, Default)]
pub struct Draft {
    pub arguments: Value,
    pub(super) recipe: Recipe,
    pub(super) picks: Vec<Pick>,
    pub(super) taken: Vec<(SlotId, ShelfId, Entry)>,
    /// It was made awkward on purpose, or from a thing that may be gone, so a refusal teaches little.
    pub(super) is_trial: bool,
    /// The tools that yield what it lacked.
    pub suppliers: Vec<String>,
    /// It asks for a long wait or, where no maximum is declared, for a great amount.
    pub asks_for_much: bool,
}

/// One text or number in the arguments.
#[derive(Clone)]
pub struct Pick {
    pub(super) slot: SlotId,
    /// Its JSON pointer.
    pub pointer: String,
    pub value: Value,
    pub origin: Option<Origin>,
    /// An address, or a path that a tool writes to. Cut short, it could name something real.
    pub is_guarded: bool,
    /// The server or the user gave it.
    pub is_from_shelf: bool,
    /// It names a thing that must exist, so no other value would do.
    pub is_reference: bool,
    /// Its shelf and its argument speak of the same thing.
    pub(super) is_likely: bool,
}

/// The values that one call used and gave. Later calls can be made to work on the same things.
#[derive(Clone, Default)]
pub struct Focus(pub(super) Vec<(ShelfId, Entry)>);

impl Draft {
    pub fn picks(&self) -> &[Pick] {
        &self.picks
    }

    /// The same arguments, which the tool may well refuse the second time.
    pub fn again(&self) -> Self {
        Self { is_trial: true, ..self.clone() }
    }
}

impl Focus {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}
