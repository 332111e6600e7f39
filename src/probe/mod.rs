//! Provokes the traffic that the rules judge. No verdict is reached here.
//!
//! `detect` finds what a server speaks, `cases` says what to send it, and `driver` does the sending.

pub mod baseline;
mod case;
mod cases;
mod detect;
mod driver;
mod error;
mod options;
mod revisions;
#[cfg(test)]
#[cfg(unix)]
mod tests;

pub use driver::{FormAnswer, TOO_MUCH_TRAFFIC, stand_in_answer};
pub use error::RunError;
pub use options::{Options, Revisions};
pub use revisions::{Probed, run};
