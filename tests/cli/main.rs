//! Tests of the real binary. Those marked ignored need other programs: `scripts/interop` runs them.

// Helpers outside `#[test]` functions may unwrap too.
#![allow(clippy::unwrap_used)]

mod any_input;
mod call;
mod chat;
mod ci;
mod config;
mod conform;
mod correlate;
mod fuzz;
mod gateway;
mod language;
mod load;
mod login;
mod manual;
#[cfg(unix)]
mod pty;
mod regress;
mod safety;
mod serve;
mod support;
mod tasks;
mod waiting;
