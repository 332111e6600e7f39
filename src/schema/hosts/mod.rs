//! Input schemas on their way through a host to its model.

mod condition;
mod definitions;
mod gist;
mod merge;
mod meta;
mod references;

pub use condition::Condition;
pub use definitions::prune_definitions;
pub use gist::{first_difference, plain_words, without_labels};
pub use merge::merge_root;
pub use meta::MetaSchema;
pub use references::{external_reference, reaches_external_reference, recursive_reference};
