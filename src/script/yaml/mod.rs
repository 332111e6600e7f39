//! A script as a file. `docs/scripts.md` describes the format.

mod document;
mod error;
mod fields;
mod numbers;
mod read;
mod stray;
mod write;

pub use error::ScriptError;

#[cfg(test)]
mod tests;
