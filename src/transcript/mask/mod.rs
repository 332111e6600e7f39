//! Hides what changes from run to run, so that two answers can be compared.

mod compare;
mod masker;
pub mod view;
pub mod volatile;
pub mod walk;

pub use compare::{Comparison, Difference, differences, is_match};
pub use masker::{Mask, Masker};

#[cfg(test)]
mod tests;
