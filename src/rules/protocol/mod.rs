//! Rules for a server's JSON-RPC, lifecycle and transports.

mod jsonrpc;

use super::Rule;

pub const AREAS: &[&[Rule]] = &[jsonrpc::RULES];
