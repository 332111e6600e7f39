//! Tool calls that run as tasks, in each command.

mod commands;
#[cfg(unix)]
mod interrupting;
mod mock;
mod peers;
mod recordings;
