//! `mcp-lab script`.

use std::path::PathBuf;

use anyhow::{Context as _, ensure};

use super::transcripts::NarrowArgs;
use super::{Context, Signals, Status, output};
use crate::session::{Recorded, Script, Snapshot};
use crate::sys::files;

pub const SIGNALS: Signals = Signals::Default;

/// Turn a transcript into a script that you can edit and run with `conform --session`
///
/// Values that the server made up become variables. With --out, the recorded answers are written beside the
/// script as its snapshot.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  mcp-lab script session.ndjson --out tests/booking.yaml")]
pub struct Args {
    /// The transcript
    file: PathBuf,
    /// Write the script to this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace a script or snapshot that exists
    #[arg(long, requires = "out")]
    force: bool,
    #[command(flatten)]
    narrow: NarrowArgs,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    output::protect(&[Some(&args.file)], &[("--out", &args.out)])?;
    let recorded = Recorded::new(&args.narrow.read_one(&args.file, context)?);
    ensure!(!recorded.script.steps.is_empty(), "{} holds no request that was answered", args.file.display());
    let yaml = recorded.script.to_yaml().context("the script could not be put as YAML")?;
    let script = Script::parse(&yaml, "the new script", "").context("this transcript cannot be made into a script")?;
    for (name, line) in &script.environment {
        output::note(format!("Line {line} had a redacted value, and now takes it from ${{{name}}}."));
    }
    let Some(path) = &args.out else { return output::print(&yaml).map(|()| Status::Fine) };
    let snapshot = Snapshot::path_for(path);
    for file in [path, &snapshot] {
        ensure!(args.force || !file.exists(), "{} exists; add --force to replace it", file.display());
    }
    files::create_folder_of(path)
        .and_then(|()| files::write_atomically(path, yaml.as_bytes()))
        .with_context(|| format!("{} could not be written", path.display()))?;
    recorded.snapshot().write(&snapshot)?;
    output::note(format!("Wrote {} and {}.", path.display(), snapshot.display()));
    Ok(Status::Fine)
}
