//! Advice on output that the specification allows, and that an official client refuses.

mod content;
mod http;
mod messages;
mod schemas;
mod structured;
mod surrogates;

use crate::rules::Rule;

pub const AREAS: &[&[Rule]] =
    &[schemas::RULES, structured::RULES, content::RULES, messages::RULES, surrogates::RULES, http::RULES];
