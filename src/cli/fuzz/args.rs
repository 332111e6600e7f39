//! The flags of `mcp-lab fuzz`.

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::ci::SummaryArgs;
use crate::cli::clues::ExampleArgs;
use crate::cli::flags::{OUTPUT, OutputArgs, RevisionArgs, SERVER, StartArgs, TranscriptArgs};
use crate::cli::parse_seconds;
use crate::cli::selection::SelectionArgs;
use crate::cli::target::TargetArgs;
use crate::cli::tasks::TaskArgs;
use crate::fuzz::Amount;
use crate::report::fuzz::Format;

/// The default of `--timeout`.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

/// Call a server's tools with varied input, to see what breaks
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcp-lab fuzz -- python server.py                      the tools that are read-only and closed-world
  mcp-lab fuzz --tools \"*\" --allow-writes --save bugs -- python server.py
  mcp-lab fuzz http://localhost:8000/mcp --tools \"search_*\" --examples session.ndjson
  mcp-lab fuzz --seed 7 --calls 2000 --out fuzz.xml -- node server.js

Exit status: 0 no failure, 1 a failure, 2 could not run, could not finish or no tool succeeded.")]
pub struct Args {
    /// The server's URL
    pub url: Option<String>,

    /// The same seed sends the same calls to a server that answers the same [default: a random one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,

    /// Make this many calls, and then confirm and shrink what they found [default: 300 for each tool, within 50 s]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub calls: Option<u64>,

    /// Run for at most this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, conflicts_with = "calls")]
    pub time: Option<Duration>,

    #[command(flatten)]
    pub revision: RevisionArgs,

    /// How long to wait for each answer; a call that takes twice as long is a hang
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = parse_seconds, help_heading = SERVER)]
    pub timeout: Duration,

    #[command(flatten)]
    pub start: StartArgs,

    #[command(flatten)]
    pub selection: SelectionArgs,

    #[command(flatten)]
    pub tasks: TaskArgs,

    #[command(flatten)]
    pub examples: ExampleArgs,

    /// Write each failure to this folder, as a script for `conform --session`
    #[arg(long, value_name = "DIR", help_heading = OUTPUT)]
    pub save: Option<PathBuf>,

    #[command(flatten)]
    pub output: OutputArgs<Format>,

    #[command(flatten)]
    pub summary: SummaryArgs,

    #[command(flatten)]
    pub transcript: TranscriptArgs,

    #[command(flatten)]
    pub target: TargetArgs,
}

impl Args {
    pub fn amount(&self) -> Amount {
        self.calls.map(Amount::Calls).or(self.time.map(Amount::Time)).unwrap_or_default()
    }

    /// The flags that `conform` shares, as they could be typed again.
    pub fn connection_words(&self) -> Vec<String> {
        let revision = self.revision.asked().map(|revision| format!("--revision {revision}"));
        let timeout = (self.timeout != DEFAULT_TIMEOUT).then(|| format!("--timeout {}", self.timeout.as_secs_f64()));
        revision.into_iter().chain(timeout).collect()
    }
}
