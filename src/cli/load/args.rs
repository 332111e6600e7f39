//! The flags of `mcp-lab load`.

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::ci::SummaryArgs;
use crate::cli::flags::{OUTPUT, OutputArgs, RevisionArgs, SERVER, StartArgs, TOOLS};
use crate::cli::forms::FormArgs;
use crate::cli::output::Format;
use crate::cli::seconds::{parse_milliseconds, parse_seconds};
use crate::cli::target::TargetArgs;
use crate::cli::tasks::TaskArgs;

const MOST_CLIENTS: usize = 10_000;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// Measure a server under calls from many clients
#[derive(clap::Args)]
#[command(
    override_usage = "mcp-lab load [OPTIONS] [URL] (TOOL [key=text | key:=json]... | --session FILE) [-- COMMAND...]",
    after_help = "\
Examples:
  mcp-lab load --server builtin list_rooms
  mcp-lab load http://localhost:3001/mcp get-sum a=1 b=2 --concurrency 32 --out load.html
  mcp-lab load http://localhost:3001/mcp echo 'message=${random.id}'
  mcp-lab load search query=cats --rate 200 --max-p99 50 --max-errors 0 -- python server.py
  mcp-lab load http://localhost:8000/mcp --session booking.yaml --allow-writes

Load only a server that is yours to load.

Exit status: 0 fine, 1 a threshold broken, an answer misdirected or the server gone, 2 could not run or no call succeeded."
)]
pub struct Args {
    /// The server's URL, the tool, and its arguments, as for `call`; `${random.id}` is a new word in each call
    #[arg(value_name = "WORD")]
    pub words: Vec<String>,

    /// Run this script again and again, in place of one call
    #[arg(long, value_name = "FILE", conflicts_with_all = ["answers", "yes", "no_tasks"])]
    pub session: Option<PathBuf>,

    /// How many clients, each with one call in flight [default: 8; with --rate, up to 256 calls in flight]
    #[arg(long, short, value_name = "N", value_parser = parse_concurrency)]
    pub concurrency: Option<usize>,

    /// Begin this many calls, or runs of the script, a second, however slow the server is [default: back to back]
    #[arg(long, value_name = "N", value_parser = parse_rate)]
    pub rate: Option<f64>,

    /// How long the load lasts
    #[arg(long, short, value_name = "SECONDS", default_value = "10", value_parser = parse_seconds)]
    pub duration: Duration,

    /// How long to wait for each answer [default: 10, or the longer time in the server's configuration]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, help_heading = SERVER)]
    pub timeout: Option<Duration>,

    #[command(flatten)]
    pub start: StartArgs,

    /// Allow calls of tools that are not marked read-only
    #[arg(long, help_heading = TOOLS)]
    pub allow_writes: bool,

    #[command(flatten)]
    pub forms: FormArgs,

    #[command(flatten)]
    pub tasks: TaskArgs,

    #[command(flatten)]
    pub revision: RevisionArgs,

    /// Exit with 1 if the 99th percentile of latency is above this
    #[arg(long, value_name = "MILLISECONDS", value_parser = parse_milliseconds, help_heading = OUTPUT)]
    pub max_p99: Option<Duration>,

    /// Exit with 1 if more than this share of the calls fail
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, help_heading = OUTPUT)]
    pub max_errors: Option<f64>,

    #[command(flatten)]
    pub output: OutputArgs<Format>,

    #[command(flatten)]
    pub summary: SummaryArgs,

    #[command(flatten)]
    pub target: TargetArgs,
}

fn parse_concurrency(typed: &str) -> Result<usize, String> {
    match typed.parse() {
        Ok(clients @ 1..=MOST_CLIENTS) => Ok(clients),
        _ => Err(format!("expected a whole number from 1 to {MOST_CLIENTS}")),
    }
}

// Unlike in seconds, a comma is refused in these: `1,000` is as likely to be a thousand as one.

fn parse_rate(typed: &str) -> Result<f64, &'static str> {
    match typed.trim_end_matches("/s").parse() {
        Ok(rate @ 0.001..=1e6) => Ok(rate),
        _ => Err("expected calls a second from 0.001 to 1000000, such as 200 or 0.5"),
    }
}

fn parse_percent(typed: &str) -> Result<f64, &'static str> {
    match typed.trim_end_matches('%').parse() {
        Ok(percent @ 0.0..=100.0) => Ok(percent),
        _ => Err("expected a percentage from 0 to 100, such as 0 or 0.5"),
    }
}
