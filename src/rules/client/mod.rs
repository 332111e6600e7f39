//! Rules for clients. They are judged on recorded traffic, which may begin or end anywhere, so
//! something counts as left undone only once the client is seen to go on without it.

mod answers;
mod apps;
mod headers;
mod jsonrpc;
mod lifecycle;
mod requests;
mod retries;
mod stateless;
mod streams;
mod tasks;
mod timeline;
mod transport;

use super::Rule;

pub const AREAS: &[&[Rule]] = &[
    jsonrpc::RULES,
    lifecycle::RULES,
    stateless::RULES,
    transport::RULES,
    streams::RULES,
    headers::RULES,
    requests::RULES,
    retries::RULES,
    answers::RULES,
    tasks::RULES,
    apps::RULES,
];
