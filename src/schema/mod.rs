//! JSON Schemas as peers publish them: resolving, validating, generating, comparing and flattening.
//!
//! A schema is the peer's text: nothing is fetched for it, and the work that it may cause is bounded.
//! `walk` knows which keywords hold subschemas, and `resolve` where a reference leads. The other files
//! ask those two, and no code outside this module follows a reference.

pub mod clients;
pub mod compare;
mod cost;
mod formats;
pub mod generate;
pub mod hosts;
mod logic;
mod merged;
mod resolve;
pub mod rewrite;
#[cfg(test)]
mod tests;
mod validate;
mod walk;

pub use merged::{Merged, type_name};
pub use resolve::Document;
pub use validate::{Compiled, Verdict, check_bounds, soundness};
pub use walk::{Position, Reader, edit_each, is_type_name, list, required, types};
