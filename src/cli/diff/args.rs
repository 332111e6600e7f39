//! The arguments of `mcp-lab diff`, and the two sides that they name.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use super::source::{LiveArgs, Source};
use crate::cli::Context;
use crate::cli::ci::SummaryArgs;
use crate::cli::flags::OutputArgs;
use crate::cli::masks::MaskArgs;
use crate::cli::target::{Server, TargetArgs};
use crate::net::url::looks_like_url;
use crate::report::diff::Format;
use crate::transcript::select::{Run, Selection};

/// Find the breaking changes between two versions of a server
///
/// It compares what they offer, and their answers to the same calls. Each side is a transcript or a running server.
/// A breaking change, a changed answer or a call that is no longer answered exits with 1; additive changes alone do
/// not. With nothing to compare, it exits with 2.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcp-lab diff contract.ndjson --update -- python server.py     write the contract, and commit it
  mcp-lab diff contract.ndjson -- python server.py              hold the server to it
  mcp-lab diff https://example.com/mcp http://localhost:8000/mcp
  mcp-lab diff v1.ndjson v2.ndjson
  mcp-lab diff all.log all.log --server git --old-run 1 --run last")]
#[command(mut_arg("server", |server| server.help(SERVER_HELP)))]
pub struct Args {
    /// The earlier version: a transcript or a URL
    old: PathBuf,
    /// The later version: a transcript or a URL, unless --server or `-- COMMAND` names it
    new: Option<PathBuf>,

    #[command(flatten)]
    pub live: LiveArgs,
    #[command(flatten)]
    pub masks: MaskArgs,

    /// Only this run of those in the transcript: its number from 1, `last` or `all`
    #[arg(long, value_name = "RUN")]
    run: Option<Run>,
    /// For OLD, in place of --server
    #[arg(long, value_name = "NAME")]
    old_server: Option<String>,
    /// For OLD, in place of --run
    #[arg(long, value_name = "RUN")]
    old_run: Option<Run>,
    /// For OLD, in place of --header and --bearer-env
    #[arg(long, value_name = "NAME")]
    old_bearer_env: Option<String>,

    #[command(flatten)]
    pub output: OutputArgs<Format>,
    #[command(flatten)]
    pub summary: SummaryArgs,

    #[command(flatten)]
    target: TargetArgs,
}

const SERVER_HELP: &str =
    "Only this server of those in a transcript; with no NEW, a server that `mcp-lab servers` lists";

impl Args {
    pub fn sources(&mut self, context: &Context) -> anyhow::Result<(Source, Source)> {
        let is_named_otherwise = self.new.is_some() || !self.target.command.is_empty();
        let server = self.target.server.take_if(|_| is_named_otherwise);
        let for_old = Selection { server: self.old_server.clone().or(server.clone()), run: self.old_run.or(self.run) };
        let is_narrowed = for_old.server.is_some() || for_old.run.is_some_and(|run| run != Run::All);
        let new = match &self.new {
            Some(path) if as_url(path).is_none() => {
                ensure!(self.target.command.is_empty(), "name one later version: a transcript, a URL or -- COMMAND");
                Source::file(path, Selection { server, run: self.run }, "--", context)?
            }
            new => match self.target.named(new.as_deref().and_then(as_url), context)? {
                Some(server) => Source::live(server, context)?,
                None => bail!("name the later version too: a transcript, a URL, --server NAME or -- COMMAND"),
            },
        };
        let old = match as_url(&self.old) {
            Some(url) => self.old_server_at(url, context)?,
            None => Source::file(&self.old, for_old, "--old-", context)?,
        };
        if self.live.update {
            ensure!(
                new.is_live() && !old.is_live(),
                "--update writes a file from a running server; name the file first"
            );
            ensure!(!is_narrowed, "--update would drop the servers and runs that are not chosen; write a new file");
        } else if new.is_live() && !old.exists() {
            bail!("{} does not exist; add --update to write it from this server", self.old.display());
        }
        Ok((old, new))
    }

    fn old_server_at(&self, url: &str, context: &Context) -> anyhow::Result<Source> {
        let mut connect = self.target.connect.clone();
        if self.old_bearer_env.is_some() {
            connect.headers.clear();
            connect.bearer_env.clone_from(&self.old_bearer_env);
        }
        Source::live(Server::Other(connect.at_url(url, context)?.into()), context)
    }
}

fn as_url(typed: &Path) -> Option<&str> {
    typed.to_str().filter(|text| (looks_like_url(text) || text.trim().is_empty()) && !typed.exists())
}
