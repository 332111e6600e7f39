//! `mcp-lab conform`.

mod live;
mod log;
mod reference;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, ensure};

use super::session::SessionArgs;
use super::signals::Interruption;
use super::target::TargetArgs;
use super::{Context, Signals, Status, output, parse_seconds};
use crate::probe::Revisions;
use crate::probe::baseline::Baseline;
use crate::report::conformance::{Format, Verdict};
use crate::rules::{self, Check};
use crate::script::Snapshot;
use crate::sys::{files, text};
use crate::transport::Target;

pub const SIGNALS: Signals = Signals::CommandTakesAll;

/// As the flag has it.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// Check a server, or a transcript, against the specification
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcp-lab conform --server builtin                      the built-in server, over stdio and HTTP
  mcp-lab conform https://example.com/mcp --bearer-env TOKEN
  mcp-lab conform --revision all -- python server.py
  mcp-lab conform --baseline known.yaml --out report.xml -- node server.js
  mcp-lab conform http://localhost:8000/mcp --session tests/booking.yaml
  mcp-lab conform --log logs/mcp_interactions.log       judges the client too
  mcp-lab conform --explain http/notification-202

Exit status: 0 no MUST broken, 1 findings, 2 could not run, could not finish or checked nothing.")]
pub struct Args {
    /// The server's URL
    url: Option<String>,

    /// The revision to check, or `all` [default: the newest of each era that the server speaks]
    #[arg(long, value_name = "DATE|all", value_parser = parse_revisions)]
    revision: Option<Revisions>,

    /// Check only these rules: an id, an area such as `http`, or a pattern with `*`; may be repeated
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    only: Vec<String>,

    /// Call no tool, not even a read-only one
    #[arg(long, conflicts_with = "sessions")]
    no_calls: bool,

    /// How long one request may take
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = parse_seconds)]
    timeout: Duration,

    /// How long the server may take to start or wake [default: 60 for a process, 90 for a host]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    start_timeout: Option<Duration>,

    /// Judge this transcript, the client's side too, in place of a live server; --server picks one server in it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "command", "transcript", "config", "sessions"])]
    log: Option<PathBuf>,

    /// List the rules
    #[arg(long, conflicts_with_all = ["url", "command", "log", "explain"])]
    list: bool,

    /// Say what a rule expects and how to keep it
    #[arg(long, value_name = "RULE", conflicts_with_all = ["url", "command", "log"])]
    explain: Option<String>,

    /// The form of the report [default: by the extension of --out, or else text]
    #[arg(long, value_enum, help_heading = "Report")]
    format: Option<Format>,

    /// Write the report to a file
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    out: Option<PathBuf>,

    /// List every check, with the reason for each skip
    #[arg(long, short, help_heading = "Report")]
    verbose: bool,

    /// Append every exchange to this transcript
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    transcript: Option<PathBuf>,

    /// Excuse the failures in this file, and fail on any of them that now passes
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    baseline: Option<PathBuf>,

    /// Write this run's failures to a baseline, keeping the reasons and comments already in it
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    write_baseline: Option<PathBuf>,

    #[command(flatten)]
    sessions: SessionArgs,

    /// Run the generic probes as well as the sessions
    #[arg(long, requires = "sessions", help_heading = "Sessions")]
    probes: bool,

    #[command(flatten)]
    target: TargetArgs,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    for pattern in &args.only {
        ensure!(rules::all().any(|rule| rule.matches(pattern)), "--only: {}", reference::no_such_rule(pattern));
    }
    let format = output::choose_format(args.format, args.out.as_deref())?;
    claim_files(&args, context)?;
    if args.list || args.explain.is_some() {
        return reference::show(&args, format);
    }
    let mut baseline = args.baseline.as_deref().map(read_baseline).transpose()?.unwrap_or_default();
    let rewritten = args.write_baseline.as_deref().filter(|path| path.is_file());
    let rewritten = rewritten.map(read_baseline).transpose()?.unwrap_or_default();
    let interruption = Interruption::default();
    let report = match &args.log {
        Some(path) => Some(log::judge(path, &args, context)),
        None => interruption.guard(live::check(&args, context, &interruption)).await?,
    };
    let Some(mut report) = report.transpose()? else { return Ok(interruption.status().unwrap_or(Status::CouldNotRun)) };

    let checks: Vec<&Check> = report.entries.iter().map(|entry| &entry.check).collect();
    if let Some(path) = args.write_baseline.as_ref().filter(|_| interruption.status().is_none()) {
        baseline = rewritten.updated(&baseline, &checks);
        files::write_private(path, baseline.to_yaml().as_bytes()).with_context(|| output::unwritable(path))?;
        output::note(format!("wrote {}; give each entry its reason", path.display()));
    }
    report.stale = baseline.stale(&checks).into_iter().cloned().collect();
    for entry in &mut report.entries {
        entry.excuse = baseline.excuse(&entry.check).map(|known| text::excerpt(&known.reason, 1000));
    }

    // Such as that a snapshot was written.
    for step in report.steps.iter().filter(|step| step.status == rules::Status::Pass && !step.message.is_empty()) {
        output::note(format!("{}: {}: {}", step.session, step.name, step.message));
    }
    output::deliver(&report.render(format, args.verbose), args.out.as_deref())?;
    if args.out.is_some() || (format != Format::Text && report.incomplete.is_some()) {
        output::note(report.conclusion());
    }
    Ok(interruption.status().unwrap_or(match report.verdict() {
        Verdict::Clean => Status::Fine,
        Verdict::Findings => Status::Findings,
        Verdict::Incomplete => Status::CouldNotRun,
    }))
}

fn claim_files(args: &Args, context: &Context) -> anyhow::Result<()> {
    let mut guard = context.files();
    guard.replaces("--out", args.out.as_deref())?;
    guard.adds_to("--transcript", args.transcript.as_deref())?;
    guard.replaces("--write-baseline", args.write_baseline.as_deref())?;
    // A shell's `*` takes in the snapshots too, and each is claimed with its script.
    let sessions = args.sessions.sessions.iter().filter(|path| !Snapshot::is_one(path));
    args.log.iter().chain(sessions).try_for_each(|input| guard.reads(input))?;
    match (&args.baseline, &args.write_baseline) {
        // Writing a baseline brings it up to date, and loses nothing that still holds.
        (Some(read), Some(written)) if same_file::is_same_file(read, written).unwrap_or(false) => Ok(()),
        (Some(read), _) => guard.reads(read),
        (None, _) => Ok(()),
    }
}

/// The command for this one check. `source` holds the arguments that name the server or the log.
fn repeat(check: &Check, source: &str) -> String {
    let command = format!("mcp-lab conform --only {} --revision {} {source}", check.rule.id, check.revision);
    text::printable(command.trim_end()).into_owned()
}

fn read_baseline(path: &Path) -> anyhow::Result<Baseline> {
    let name = path.display();
    let yaml =
        files::read_text(path).with_context(|| format!("{name} could not be read (--write-baseline makes one)"))?;
    Baseline::parse(&yaml).with_context(|| name.to_string())
}

fn parse_revisions(typed: &str) -> Result<Revisions, String> {
    if typed.eq_ignore_ascii_case("all") {
        return Ok(Revisions::All);
    }
    typed.parse().map(Revisions::Only).map_err(|error| format!("{error}, or all"))
}

impl Args {
    fn start_timeout(&self, target: &Target) -> Duration {
        self.start_timeout.unwrap_or(Duration::from_secs(if matches!(target, Target::Stdio(_)) { 60 } else { 90 }))
    }

    fn only_revision(&self) -> Option<crate::mcp::Revision> {
        match self.revision {
            Some(Revisions::Only(revision)) => Some(revision),
            _ => None,
        }
    }
}
