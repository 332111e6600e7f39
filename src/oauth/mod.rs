//! OAuth for MCP servers: discovery, the flows, and the store of tokens.
//!
//! [`log_in`] goes through the steps once, and stores a [`Login`]. A [`Keeper`] then gives its token to every request
//! of a run, and renews it.

mod assertion;
mod authorization;
mod callback;
mod client;
mod discovery;
mod failure;
mod flow;
mod keeper;
mod login;
mod renewal;
mod setup;
mod store;
pub mod survey;
mod tokens;
mod waits;
mod web;
mod wishes;
mod zone;

pub use assertion::Key;
pub use client::{Given, is_ours_to_hear};
pub use discovery::Issuer;
pub use failure::Step;
pub use flow::{log_in, log_out};
pub use keeper::{Keeper, MOST_TRIES, login_command};
pub use login::{Grant, Login};
pub use setup::{Person, Setup};
pub use store::Store;
pub use tokens::Revoked;
pub use web::{Reply, Web, Witness};
pub use wishes::Wishes;
pub use zone::Zone;

/// The steps of a login that only read what came back.
#[cfg(fuzzing)]
pub mod reading {
    pub use super::authorization::{Answer, code_in, page_of, request, required_endpoint};
    pub use super::client::registered;
    pub use super::discovery::{Source, strings};
    pub use super::login::{Tokens, bare};
    pub use super::store::{from_text, to_text};
    pub use super::tokens::take_tokens;
}
