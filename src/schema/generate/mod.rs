//! Makes arguments that a tool will accept, learns from its answers, and varies what has worked.
//!
//! A [`Form`] is a tool's schema as a tree of slots. Each slot is filled from a *source*: a value of the schema, a
//! guess from its name, or a *shelf* of values that some tool has shown. [`Clues`] holds the shelves, and which
//! sources each tool has accepted. The sources of one call are a [`Recipe`], and a [`Twist`] changes one of them.

mod affinity;
mod awkward;
mod bounds;
mod build;
mod choose;
mod clues;
mod draft;
mod experience;
mod form;
mod guesses;
mod harvest;
mod hints;
mod kind;
mod mark;
mod pattern;
mod read;
mod recipe;
mod refusal;
mod reserved;
mod shelf;
mod shrink;
mod style;
#[cfg(test)]
mod tests;
mod twist;
mod words;

pub use awkward::AWKWARD_TEXT;
pub use build::{Optionals, Order};
pub use clues::Clues;
pub use draft::{Draft, Focus, Pick};
pub use form::{Effect, Form};
pub use harvest::Locator;
pub use mark::{MARK, has_mark, mark_of_replay};
pub use recipe::Recipe;
pub use shelf::Origin;
pub use shrink::simpler;
pub use style::{Style, object, text_for};
pub use twist::Twist;
