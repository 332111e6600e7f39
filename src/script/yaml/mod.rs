//! A script as a file. `docs/regression.md` describes the format.

mod error;
mod fields;
mod numbers;
mod read;
mod write;

pub use error::ScriptError;

#[cfg(test)]
mod tests;
