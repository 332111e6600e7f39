//! Advice on behaviour that breaks a real client, but no sentence of the specification.

mod exceptions;
mod http;
mod liveness;
mod offer;
mod opening;
pub(super) mod outcomes;
mod sessions;
mod sources;

use crate::rules::Rule;

/// `outcomes` and `exceptions` take what no other rule has claimed, so they come last.
pub const AREAS: &[&[Rule]] =
    &[opening::RULES, offer::RULES, liveness::RULES, http::RULES, sessions::RULES, outcomes::RULES, exceptions::RULES];
