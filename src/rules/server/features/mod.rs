//! Rules for what a server offers: tools, resources, prompts and the utilities around them.

mod caching;
mod completion;
mod content;
mod elicitation;
pub(super) mod errors;
pub mod listing;
mod lists;
mod logging;
mod mrtr;
mod pagination;
mod progress;
mod prompts;
mod questions;
mod resources;
mod sampling;
mod shapes;
pub(super) mod subscriptions;
mod syntax;
pub(super) mod tool_calls;
pub(super) mod tools;

use crate::rules::Rule;

pub const AREAS: &[&[Rule]] = &[
    tools::RULES,
    tool_calls::RULES,
    content::RULES,
    resources::RULES,
    prompts::RULES,
    completion::RULES,
    logging::RULES,
    pagination::RULES,
    caching::RULES,
    progress::RULES,
    subscriptions::RULES,
    mrtr::RULES,
    elicitation::RULES,
    sampling::RULES,
];
