//! Rules for clients.

use super::Rule;

pub const AREAS: &[&[Rule]] = &[];
