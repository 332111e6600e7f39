//! Advice on behaviour that breaks a real client, but no sentence of the specification.

use crate::rules::Rule;

pub const AREAS: &[&[Rule]] = &[];
