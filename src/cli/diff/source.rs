//! Where one side of a comparison comes from: a transcript, or a running server.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use tempfile::TempDir;

use crate::cli::flags::{SERVER, StartArgs, TOOLS, TranscriptArgs};
use crate::cli::seconds::parse_seconds;
use crate::cli::target::{Named, Server};
use crate::cli::tasks::TaskSpinner;
use crate::cli::transcripts::{Redaction, TranscriptFile};
use crate::cli::{Context, output};
use crate::client::Options;
use crate::diff::live::{self, Setup};
use crate::diff::{Resent, Side};
use crate::report::diff::Origin;
use crate::sys::text::excerpt;
use crate::transcript::Record;
use crate::transcript::mask::Mask;
use crate::transcript::select::{self, Selection};

const LEAST_TIMEOUT: Duration = Duration::from_secs(10);

/// How a running server is asked.
#[derive(clap::Args)]
pub struct LiveArgs {
    /// Write what the running server offers and answers to OLD, which accepts its changes
    #[arg(long)]
    pub update: bool,
    /// Allow calls of tools that are not marked read-only; a running server is sent those that were recorded
    #[arg(long, help_heading = TOOLS)]
    pub allow_writes: bool,
    /// How long to wait for each answer [default: 10, or three times the slowest recorded call]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, help_heading = SERVER)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub start: StartArgs,
    #[command(flatten)]
    pub transcript: TranscriptArgs,
}

pub enum Source {
    /// `prefix` is how the flags for narrowing it begin.
    File { path: PathBuf, selection: Selection, prefix: &'static str },
    /// The built-in server has a scratch folder.
    Live { server: Box<Named>, scratch: Option<TempDir> },
}

pub struct Traffic {
    pub records: Vec<Record>,
    pub resent: Option<Resent>,
}

impl Source {
    pub fn file(path: &Path, selection: Selection, prefix: &'static str, context: &Context) -> anyhow::Result<Self> {
        context.files().reads(path)?;
        Ok(Self::File { path: path.to_owned(), selection, prefix })
    }

    pub fn live(server: Server, context: &Context) -> anyhow::Result<Self> {
        let (server, scratch) = server.into_scratch(context)?;
        Ok(Self::Live { server: server.into(), scratch })
    }

    pub fn is_live(&self) -> bool {
        matches!(self, Self::Live { .. })
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File { path, .. } => Some(path),
            Self::Live { .. } => None,
        }
    }

    pub fn exists(&self) -> bool {
        self.path().is_none_or(Path::exists)
    }

    pub fn origin(&self, context: &Context) -> Origin {
        match self {
            Self::File { path, .. } => Origin::File(path.clone()),
            Self::Live { server, .. } => {
                Origin::Server(excerpt(&context.redactor().text(&server.target.to_string()), 300))
            }
        }
    }

    /// A running server is asked what `other` shows. A transcript `is_sent_again` if the other side is a server.
    pub async fn traffic(
        &self,
        other: Option<&Side<'_>>,
        is_sent_again: bool,
        args: &LiveArgs,
        masks: &[&Mask],
        context: &Context,
    ) -> anyhow::Result<Traffic> {
        let (server, is_scratch) = match self {
            Self::File { path, selection, prefix } => {
                let redaction = if is_sent_again { Redaction::OtherPrograms } else { Redaction::All };
                let records = TranscriptFile::open(path, context)?.redacting(redaction).one(selection, prefix)?;
                return Ok(Traffic { records, resent: None });
            }
            Self::Live { server, scratch } => (server, scratch.is_some()),
        };
        let recorder = context.recorder(args.transcript.path())?;
        recorder.keep_in_memory();
        let slowest = other.map(live::slowest_call).unwrap_or_default();
        let waits = args.start.waits(server.timeouts, args.timeout, LEAST_TIMEOUT.max(3 * slowest));
        let spinner = output::spinner();
        let setup = Setup {
            target: &server.target,
            server: &server.name,
            recorder: &recorder,
            options: Options { delegate: Arc::new(TaskSpinner::new(&spinner)), ..waits },
            tools: &server.tools,
            masks,
            allows_writes: args.allow_writes || is_scratch,
            is_for_keeping: args.update,
        };
        spinner.set_message("asking the server");
        let resent = live::ask(&setup, other).await.with_context(|| self.origin(context).to_string())?;
        ensure!(!recorder.is_full(), "the server sent more than can be held; compare fewer calls at a time");
        Ok(Traffic { records: select::without_wrong_paths(recorder.records()), resent: Some(resent) })
    }
}
