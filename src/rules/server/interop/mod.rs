//! Advice on behaviour that breaks a real client, but no sentence of the specification.

mod http;
mod liveness;
mod offer;
mod opening;
mod outcomes;
mod sessions;

use crate::rules::Rule;

/// `outcomes` is the widest net, so it comes last.
pub const AREAS: &[&[Rule]] =
    &[opening::RULES, offer::RULES, liveness::RULES, http::RULES, sessions::RULES, outcomes::RULES];

/// The official TypeScript client, which many hosts are built on.
const TYPESCRIPT_CLIENT: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/3924de99df834302d89f5997a1b64ca268282284/packages/client/src/client/client.ts";
const TYPESCRIPT_HTTP: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/3924de99df834302d89f5997a1b64ca268282284/packages/client/src/client/streamableHttp.ts";
const TYPESCRIPT_STDIO: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/3924de99df834302d89f5997a1b64ca268282284/packages/client/src/client/stdio.ts";
const TYPESCRIPT_REQUESTS: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/3924de99df834302d89f5997a1b64ca268282284/packages/core-internal/src/shared/protocol.ts";
