//! `mcp-lab conform`.

mod args;
mod coverage;
mod hosts;
mod live;
mod log;
mod reference;
mod scenarios;
mod source;

use std::path::Path;
use std::time::Instant;

use anyhow::{Context as _, ensure};
use jiff::Timestamp;

pub use args::Args;
use args::repeat;

use super::signals::Interruption;
use super::{Context, Signals, Status, ci, output};
use crate::probe::RunError;
use crate::probe::baseline::Baseline;
use crate::report::conformance::{self, Format, Stale, Verdict};
use crate::report::kit::Place;
use crate::rules;
use crate::script::Snapshot;
use crate::sys::{files, text};

pub const SIGNALS: Signals = Signals::CommandTakesAll;

pub async fn run(mut args: Args, context: &Context) -> anyhow::Result<Status> {
    hosts::settle(&mut args)?;
    for pattern in args.only.iter().filter(|pattern| *pattern != rules::HOSTS) {
        ensure!(rules::all().any(|rule| rule.matches(pattern)), "--only: {}", reference::no_such_rule(pattern));
    }
    let format = args.output.claim(context)?;
    claim_files(&args, context)?;
    if args.list || args.explain.is_some() {
        return reference::show(&args, format);
    }
    let mut baseline = args.baseline.as_deref().map(read_baseline).transpose()?.unwrap_or_default();
    let rewritten = args.write_baseline.as_deref().filter(|path| path.is_file());
    let rewritten = rewritten.map(read_baseline).transpose()?.unwrap_or_default();
    let interruption = Interruption::default();
    let (began, stopwatch) = (Timestamp::now(), Instant::now());
    let is_timed = format == Format::Junit;
    let report = match &args.log {
        Some(path) => Some(log::judge(path, &args, &baseline, is_timed, context)),
        None => interruption.guard(live::check(&args, &baseline, is_timed, context, &interruption)).await?,
    };
    let was_cut_off = |error: &anyhow::Error| matches!(error.downcast_ref(), Some(RunError::Interrupted));
    let report = report.filter(|report| !report.as_ref().is_err_and(was_cut_off));
    let Some(mut report) = report.transpose()? else { return Ok(interruption.status().unwrap_or(Status::CouldNotRun)) };
    report.fail_on = args.fail_on;
    (report.began, report.elapsed) = (began, args.log.is_none().then(|| stopwatch.elapsed()));

    let tools = report.tools.iter().flat_map(|coverage| &coverage.tools).map(|tool| tool.name.as_str()).collect();
    let outcomes: Vec<_> = report.entries.iter().map(|entry| entry.outcome(&tools)).collect();
    if let Some(path) = args.write_baseline.as_ref().filter(|_| interruption.status().is_none()) {
        baseline = rewritten.updated(&baseline, &outcomes, |status| args.fail_on.covers(status));
        files::write_private(path, baseline.to_yaml().as_bytes()).with_context(|| output::unwritable(path))?;
        output::note(format!("wrote {}; give each entry its reason", path.display()));
    }
    let place = |known| Some(Place::new(args.baseline.as_ref()?, baseline.line_of(known)));
    report.stale = baseline
        .stale(&outcomes)
        .into_iter()
        .map(|known| Stale { known: known.clone(), place: place(known) })
        .collect();
    let excuses: Vec<_> = outcomes.iter().map(|outcome| baseline.entry_for(outcome)).collect();
    for (entry, excuse) in report.entries.iter_mut().zip(excuses) {
        entry.known = excuse.map(|known| text::excerpt(&known.reason, 1000));
    }

    // A step that passed may still have news, such as that its snapshot was written.
    for step in report.steps.iter().filter(|step| step.status == rules::Status::Pass && !step.message.is_empty()) {
        output::note(format!("{}: {}: {}", step.session, step.name, step.message));
    }
    output::deliver(&conformance::render(&report, format, args.verbose, &ci::repository()), args.output.path())?;
    args.summary.add(|| conformance::render(&report, Format::Markdown, args.verbose, &ci::repository()))?;
    ci::annotate(&conformance::diagnostics::of(&report));
    if args.output.path().is_some() || (format != Format::Text && report.incomplete.is_some()) {
        output::note(report.conclusion());
    }
    Ok(interruption.status().unwrap_or(match report.verdict() {
        Verdict::Clean => Status::Fine,
        Verdict::Findings => Status::Findings,
        Verdict::Incomplete => Status::CouldNotRun,
    }))
}

fn claim_files(args: &Args, context: &Context) -> anyhow::Result<()> {
    args.transcript.claim(context)?;
    args.summary.claim(context)?;
    let mut guard = context.files();
    guard.replaces("--write-baseline", args.write_baseline.as_deref())?;
    // A shell's `*` takes in the snapshots too, and each is claimed with its script.
    let sessions = args.sessions.sessions.iter().filter(|path| !Snapshot::is_one(path));
    for input in args.log.iter().chain(sessions) {
        guard.reads(input)?;
    }
    match (&args.baseline, &args.write_baseline) {
        // One file may be both, since writing a baseline keeps every entry that still holds.
        (Some(read), Some(written)) if same_file::is_same_file(read, written).unwrap_or(false) => Ok(()),
        (Some(read), _) => guard.reads(read),
        (None, _) => Ok(()),
    }
}

fn read_baseline(path: &Path) -> anyhow::Result<Baseline> {
    let name = path.display();
    let yaml =
        files::read_text(path).with_context(|| format!("{name} could not be read (--write-baseline makes one)"))?;
    Baseline::parse(&yaml).with_context(|| name.to_string())
}
