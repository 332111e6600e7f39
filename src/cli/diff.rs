//! `mcp-lab diff`.

use std::path::PathBuf;

use anyhow::ensure;

use super::output::Format;
use super::transcripts::{NarrowArgs, read_one};
use super::{Context, Signals, Status, output};
use crate::diff::Diff;
use crate::report::kit::{html, markdown};
use crate::report::traffic;
use crate::script::Recorded;
use crate::transcript::select::{Run, Selection};

pub const SIGNALS: Signals = Signals::Default;

/// Compare two transcripts: the server's tools, and its answers to the same calls
///
/// A breaking change or a changed answer exits with 1; additive changes alone do not. With nothing to
/// compare, it exits with 2.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcp-lab diff v1.ndjson v2.ndjson
  mcp-lab diff all.log all.log --server git --old-run 1 --run last")]
pub struct Args {
    /// The earlier transcript
    old: PathBuf,
    /// The later transcript
    new: PathBuf,
    #[command(flatten)]
    narrow: NarrowArgs,
    /// For OLD, in place of --server
    #[arg(long, value_name = "NAME")]
    old_server: Option<String>,
    /// For OLD, in place of --run
    #[arg(long, value_name = "RUN")]
    old_run: Option<Run>,
    /// The form of the report [default: by the extension of --out, or else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to this file instead of stdout
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let format = output::choose_format(args.format, args.out.as_deref())?;
    context.files().replaces("--out", args.out.as_deref())?;
    context.files().reads(&args.new)?;
    let both = args.narrow.selection();
    let for_old = Selection { server: args.old_server.or(both.server), run: args.old_run.or(both.run) };
    let old = Recorded::new(&read_one(&args.old, &for_old, "--old-", context)?);
    let new = Recorded::new(&args.narrow.read_one(&args.new, context)?);
    let diff = Diff::between(&old, &new, context.redactor().markers_of_seen_values());
    ensure!(
        diff.has_findings() || !diff.has_compared_nothing(),
        "nothing was compared: no call is answered in both transcripts, and they do not both list the tools; \
         record the same calls against each server"
    );
    let report = match format {
        Format::Json => output::json(&traffic::diff::to_json(&diff)),
        Format::Text => traffic::diff::to_text(&diff),
        Format::Markdown => markdown::render(&traffic::diff::to_document(&diff)),
        Format::Html => html::render(&traffic::diff::to_document(&diff)),
    };
    output::deliver(&report, args.out.as_deref())?;
    Ok(if diff.has_findings() { Status::Findings } else { Status::Fine })
}
