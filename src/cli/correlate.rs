//! `mcp-lab correlate`.

use super::{Context, Signals, Status};

pub const SIGNALS: Signals = Signals::EndCommand;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _context: &Context) -> anyhow::Result<Status> {
    anyhow::bail!("this command is not built yet")
}
