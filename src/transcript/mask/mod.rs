//! Tells what changes from run to run apart from what has changed, so that two answers can be compared.
//!
//! Only the expected answer is masked, and only where there is evidence that a value varies. The new answer is matched
//! against it as it came, and each placeholder takes the value that stands in its place.

mod base64_text;
mod call;
mod compare;
mod difference;
mod hiding;
mod holes;
mod known;
mod masker;
mod minted;
mod naming;
mod pairs;
mod parts;
mod path;
pub mod placeholder;
mod rule;
mod search;
mod stale;
mod suggest;
mod time;
mod varying;
pub mod view;
pub mod walk;
pub mod words;

pub use call::{Call, Effect};
pub use compare::{Comparison, differences, is_match};
pub use difference::Difference;
pub use masker::{Hints, Masker};
pub use minted::Requests;
pub use naming::Site;
pub use path::{PathError, parse_path};
pub use rule::Mask;
pub use search::{Minted, Sequel};
pub use stale::Stale;
pub use suggest::{Suggestion, suggestions};
pub use time::Moment;
pub use varying::Varying;

#[cfg(test)]
mod tests;
