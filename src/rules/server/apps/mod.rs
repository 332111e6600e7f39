//! Rules for MCP Apps. They bind a server only in the tools and resources that it marks as part of an app.

mod calls;
mod contents;
mod html;
mod metadata;
pub mod offer;
pub mod pages;

use crate::rules::Rule;

pub const AREAS: &[&[Rule]] = &[metadata::RULES, contents::RULES, calls::RULES];
