//! Output schemas as the official clients read them, where that is stricter than JSON Schema.
//!
//! Each check is at most as strict as the client that it stands for, so a doubtful case passes.

mod compile;
mod engine;
mod patterns;
mod timestamp;
mod values;

pub use compile::{compiles_in_ajv, compiles_in_python};
pub use engine::Engine;
pub use timestamp::is_timestamp;
pub use values::{Outcome, Validators};
