//! Rules for a server's tasks: those in the core of 2025-11-25, and those of the extension.

mod core_negotiation;
mod core_questions;
mod core_running;
mod ext_input;
mod ext_negotiation;
mod ext_running;
mod ext_security;

use crate::rules::Rule;

pub const AREAS: &[&[Rule]] = &[
    core_negotiation::RULES,
    core_running::RULES,
    core_questions::RULES,
    ext_negotiation::RULES,
    ext_running::RULES,
    ext_input::RULES,
    ext_security::RULES,
];
