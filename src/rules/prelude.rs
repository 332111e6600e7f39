//! What a file of rules needs.

pub use std::collections::{HashMap, HashSet};

pub use itertools::Itertools;
pub use serde_json::Value;

pub use super::audience::*;
pub use super::findings::Findings;
pub use super::probes::{self, is_invented_version, is_made_up};
pub use super::rule::Rule;
pub use super::shape::{self, Part};
pub use super::shared::{capability, either};
pub use super::view::{Conversation, Ending, Exchange, Identity, Msg, Obstacle, View};
pub use super::view::{elements, entries, in_order, is_loopback_url, is_string_list, show, show_text};
pub use crate::jsonrpc::{Code, Flaw, Id, Kind, number};
pub use crate::mcp::Party::{self, Client, Server};
pub use crate::mcp::Revision::{self, V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25};
pub use crate::mcp::{List, era, headers, meta, method};
pub use crate::transcript::TransportKind::{Http, Sse, Stdio};
pub use crate::transcript::marker::holds_redaction;
pub use crate::transcript::{Event, REDACTED, Record};
