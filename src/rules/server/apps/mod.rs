//! Rules for MCP Apps. They bind a server only in the tools and resources that it marks as part of an app.

mod calls;
mod contents;
mod html;
mod metadata;
mod offer;

pub use offer::Offer;

use crate::rules::Rule;

pub const AREAS: &[&[Rule]] = &[metadata::RULES, contents::RULES, calls::RULES];

const DISCOVERY: &str = "ext-apps:specification/2026-01-26/apps#resource-discovery";
const FORMAT: &str = "ext-apps:specification/2026-01-26/apps#ui-resource-format";
const CONTENT: &str = "ext-apps:specification/2026-01-26/apps#content-requirements";
const SERVER_BEHAVIOR: &str = "ext-apps:specification/2026-01-26/apps#server-behavior";
pub const BEHAVIOR: &str = "ext-apps:specification/2026-01-26/apps#behavior";
