//! `fuzz`: calls a server's tools with varied input and in sequences, and says what breaks them.
//!
//! A run has two halves. `explore` makes calls and keeps each new failure with the calls that led to it. `triage`
//! then sends those again to a fresh server, and shrinks them.

mod attendant;
mod budget;
mod cost;
mod explore;
mod failure;
mod finding;
mod history;
mod judge;
mod options;
mod replay;
mod run;
mod schedule;
mod secrets;
mod server;
mod shrink;
mod subject;
mod trace;
mod triage;
mod witness;

pub use attendant::client_capabilities;
pub use finding::Finding;
pub use history::Step;
pub use options::{Amount, Options};
pub use run::{Fuzzer, Outcome};
