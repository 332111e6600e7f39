//! Schemas as formulas, and a search for a value that makes a formula true.
//!
//! [`read`] turns a schema into a [`Term`], in which the spellings of one meaning have become one. [`Search`] then
//! answers questions such as "is there a value that fits this term and not that one?".

mod index;
mod keywords;
mod kinds;
mod read;
mod search;
mod term;
mod terms;
mod unevaluated;

pub use index::Tags;
pub use keywords::integer_range;
pub use kinds::Kinds;
pub use read::{Closing, read};
pub use search::{Outcome, Search};
pub use term::{Listing, Node, Side, Term, Which};
pub use terms::Terms;
