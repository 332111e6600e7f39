//! `mcp-lab script`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};

use super::flags::{OUTPUT, OutputArgs};
use super::masks::MaskArgs;
use super::transcripts::NarrowArgs;
use super::{Context, Signals, Status, output};
use crate::script::{Recorded, Recording, Script, Snapshot};
use crate::sys::files;
use crate::transcript::Record;
use crate::transcript::mask::Mask;
use crate::transcript::turns::turns;

pub const SIGNALS: Signals = Signals::Default;

const HEADING: &str = "\
# Run with: mcp-lab conform --session FILE TARGET
# Each answer is compared with the snapshot beside this file; --update accepts a change.
# A step can also say what must hold:
#   expect:
#     $.result.content[0].text: {contains: some words}
# Steps under a top-level `cleanup:` run last, after a failure too.
";

/// Turn a transcript into a test for `conform --session`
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
    #[command(flatten)]
    output: OutputArgs<Format>,
    /// Replace a script or snapshot that exists
    #[arg(long, requires = "out", help_heading = OUTPUT)]
    force: bool,
    #[command(flatten)]
    masks: MaskArgs,
    #[command(flatten)]
    narrow: NarrowArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Yaml,
    Json,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let format = args.output.claim(context)?;
    context.files().replaces("the snapshot", args.output.path().map(Snapshot::path_for).as_deref())?;
    let mut recorded = to_script(&args.file, &args.narrow.read_one(&args.file, context)?, args.masks.masks())?;
    recorded.script.written_masks = args.masks.written();
    let text = match format {
        Format::Yaml => {
            HEADING.to_owned() + &recorded.script.to_yaml().context("the script could not be put as YAML")?
        }
        Format::Json => output::json(&recorded.script.to_json()),
    };
    let script = Script::parse(&text, "the new script", "").context("this transcript cannot be made into a script")?;
    for (name, line) in &script.environment {
        output::note(format!("Line {line} had a redacted value, and now takes it from ${{{name}}}."));
    }
    let Some(path) = args.output.path() else { return output::print(&text).map(|()| Status::Fine) };
    let snapshot = Snapshot::path_for(path);
    for file in [path, &snapshot] {
        ensure!(args.force || !file.exists(), "{} exists; add --force to replace it", file.display());
    }
    files::write_private(path, text.as_bytes()).with_context(|| output::unwritable(path))?;
    recorded.snapshot.write(&snapshot)?;
    output::note(format!("Wrote {} and {}.", path.display(), snapshot.display()));
    Ok(Status::Fine)
}

/// Fails for a transcript that would test nothing.
pub fn to_script(file: &Path, records: &[Record], masks: Vec<Mask>) -> anyhow::Result<Recorded> {
    let recorded = Recording::new(&turns(records)).to_script(masks);
    ensure!(
        recorded.has_requests(),
        "{} holds no request that was answered, other than an opening and the probes of `conform`",
        file.display()
    );
    Ok(recorded)
}
