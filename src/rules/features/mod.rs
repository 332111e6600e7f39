//! Rules for what a server offers: tools, resources, prompts and the utilities around them.

use super::Rule;

pub const AREAS: &[&[Rule]] = &[];
