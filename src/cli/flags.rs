//! The small flags that several commands share, and the headings under which `--help` shows flags.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;

use super::{Context, output, parse_seconds};
use crate::client;
use crate::config::Timeouts;
use crate::mcp::Revision;

pub const OUTPUT: &str = "Output";
pub const SERVER: &str = "Server";
pub const TOOLS: &str = "Tools";

/// `F` holds the formats that the command writes.
#[derive(clap::Args)]
pub struct OutputArgs<F: ValueEnum + Default + Send + Sync + 'static> {
    #[arg(long, value_enum, help = format_help::<F>(), help_heading = OUTPUT)]
    format: Option<F>,

    /// Write to this file instead of stdout
    #[arg(long, short, value_name = "FILE", help_heading = OUTPUT)]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct TranscriptArgs {
    /// Append every exchange to this transcript
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    transcript: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct RevisionArgs {
    /// Speak this revision [default: the newest that the server has]
    #[arg(long, value_name = "DATE", help_heading = SERVER)]
    revision: Option<Revision>,
}

#[derive(clap::Args)]
pub struct StartArgs {
    /// How long the server may take to start or wake [default: 90, or the longer time in its configuration]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, help_heading = SERVER)]
    start_timeout: Option<Duration>,
}

impl<F: ValueEnum + Default + Send + Sync + 'static> OutputArgs<F> {
    /// Keeps the command's other files off `--out`, and gives the format to write.
    pub fn claim(&self, context: &Context) -> anyhow::Result<F> {
        let format = output::choose_format(self.format.clone(), self.path())?;
        context.files().replaces("--out", self.path())?;
        Ok(format)
    }

    /// `None` for stdout.
    pub fn path(&self) -> Option<&Path> {
        self.out.as_deref()
    }
}

fn format_help<F: ValueEnum + Default>() -> String {
    let usual = F::default().to_possible_value().unwrap_or_default();
    format!("The form of the output [default: by the extension of --out, or else {}]", usual.get_name())
}

impl TranscriptArgs {
    /// Keeps the command's other files off it.
    pub fn claim(&self, context: &Context) -> anyhow::Result<()> {
        context.files().adds_to("--transcript", self.path())
    }

    pub fn path(&self) -> Option<&Path> {
        self.transcript.as_deref()
    }
}

impl RevisionArgs {
    pub fn asked(&self) -> Option<Revision> {
        self.revision
    }
}

impl StartArgs {
    /// A client's waits. `timeout` is that of the command line, and `default` the command's own.
    pub fn waits(&self, configured: Timeouts, timeout: Option<Duration>, default: Duration) -> client::Options {
        let options = configured.options(timeout, default);
        client::Options { start_timeout: self.start_timeout.unwrap_or(options.start_timeout), ..options }
    }
}
