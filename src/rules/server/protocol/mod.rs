//! Rules for a server's JSON-RPC, lifecycle and transports.

mod auth;
mod bad_input;
mod batch;
mod calls;
mod cancel;
mod capabilities;
mod errors;
mod http_headers;
mod http_posts;
mod http_sessions;
mod http_streams;
mod jsonrpc;
mod lifecycle;
mod meta;
mod old_sse;
mod replies;
mod stateless;
mod stdio;

use crate::rules::Rule;

pub const AREAS: &[&[Rule]] = &[
    jsonrpc::RULES,
    replies::RULES,
    bad_input::RULES,
    batch::RULES,
    errors::RULES,
    lifecycle::RULES,
    capabilities::RULES,
    stateless::RULES,
    meta::RULES,
    stdio::RULES,
    http_posts::RULES,
    http_streams::RULES,
    http_sessions::RULES,
    http_headers::RULES,
    old_sse::RULES,
    auth::RULES,
    cancel::RULES,
];
