//! What a file of rules needs.

pub use serde_json::Value;

pub use super::findings::show;
pub use super::{Conversation, Ending, Exchange, Excuse, Findings, Msg, Rule, View};
pub use crate::jsonrpc::{Code, Id, Kind};
pub use crate::mcp::Party::{Client, Server};
pub use crate::mcp::Revision::{self, V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28};
pub use crate::mcp::{List, era, method};
pub use crate::transcript::TransportKind::{Http, Sse, Stdio};
