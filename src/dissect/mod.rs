//! Reads packets layer by layer, and says which frames each byte came from.

mod model;

pub use model::*;
