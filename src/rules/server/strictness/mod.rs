//! Advice on output that the specification allows, and that an official client refuses.

use crate::rules::Rule;

pub const AREAS: &[&[Rule]] = &[];
