//! The sections of the extension's text that the rules cite.

pub const DISCOVERY: &str = "ext-apps:specification/2026-01-26/apps#resource-discovery";
pub const FORMAT: &str = "ext-apps:specification/2026-01-26/apps#ui-resource-format";
pub const CONTENT: &str = "ext-apps:specification/2026-01-26/apps#content-requirements";
pub const SERVER_BEHAVIOR: &str = "ext-apps:specification/2026-01-26/apps#server-behavior";
pub const BEHAVIOR: &str = "ext-apps:specification/2026-01-26/apps#behavior";
