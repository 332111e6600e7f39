//! `mcp-lab fuzz`.

mod args;
mod save;

use std::sync::Arc;

use anyhow::{Context as _, bail};
use itertools::Itertools;
use jiff::Timestamp;

pub use self::args::Args;
use super::connect::with_way_out;
use super::selection::{left_out_note, writes_warning};
use super::signals::Interruption;
use super::target::{BUILT_IN_TITLE, Named};
use super::tasks::TaskSpinner;
use super::{Context, Signals, Status, output};
use crate::fuzz::{Finding, Fuzzer, Options, Outcome};
use crate::mcp::{Selection, Tool};
use crate::report::fuzz::{self, Entry, Format, Report, Verdict};
use crate::report::tools::{Coverage, command_for_rest};
use crate::sys::process::quote;
use crate::sys::text::{counted, excerpt};

pub const SIGNALS: Signals = Signals::CommandTakesAll;

/// Short enough to type.
const RANDOM_SEEDS: u64 = 100_000;

struct Run<'a> {
    args: &'a Args,
    context: &'a Context,
    server: Named,
    /// The built-in server, on data that is thrown away.
    is_scratch: bool,
    seed: u64,
    began: Timestamp,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let format = args.output.claim(context)?;
    args.summary.claim(context)?;
    args.transcript.claim(context)?;
    let (server, scratch) = args.target.resolve(args.url.as_deref(), context)?.into_scratch(context)?;
    if let Some(folder) = &args.save {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("--save: the folder {} could not be made", folder.display()))?;
    }
    let seed = args.seed.unwrap_or_else(|| fastrand::u64(..RANDOM_SEEDS));
    let run = Run { args: &args, context, server, is_scratch: scratch.is_some(), seed, began: Timestamp::now() };
    let interruption = Interruption::default();
    let Some(report) = interruption.guard(run.fuzz(&interruption)).await?.transpose()? else {
        return Ok(interruption.status().unwrap_or(Status::CouldNotRun));
    };

    output::deliver(&fuzz::render(&report, format), args.output.path())?;
    args.summary.add(|| fuzz::render(&report, Format::Markdown))?;
    if args.output.path().is_some() || (format != Format::Text && report.verdict() == Verdict::Incomplete) {
        output::note(report.conclusion());
    }
    Ok(interruption.status().unwrap_or(match report.verdict() {
        Verdict::Passed => Status::Fine,
        Verdict::Failed => Status::Findings,
        Verdict::Incomplete => Status::CouldNotRun,
    }))
}

impl Run<'_> {
    async fn fuzz(&self, interruption: &Interruption) -> anyhow::Result<Report> {
        let Self { args, context, server, .. } = self;
        let clues = args.examples.clues(&server.target, context)?;
        let recorder = context.recorder(args.transcript.path())?;
        let spinner = output::spinner();
        let shown = spinner.clone();
        let options = Options {
            seed: self.seed,
            amount: args.amount(),
            revision: args.revision.asked(),
            tasks: args.tasks.task_use(),
            timeout: args.timeout,
            start_timeout: args.start.waits(server.timeouts, None, args.timeout).start_timeout,
            interrupted: interruption.token.clone(),
            audience: Arc::new(TaskSpinner::new(&spinner)),
            on_progress: Box::new(move |doing| shown.set_message(doing)),
        };
        let connected = Fuzzer::connect(&server.target, &server.name, &recorder, clues, options).await;
        let fuzzer = connected.map_err(with_way_out).with_context(|| self.target())?;

        let selection = args.selection.selection(&server.tools);
        let rest = command_for_rest("fuzz", &self.command(args.examples.to_words()), &selection, fuzzer.listed());
        check_selection(&selection, fuzzer.listed(), rest.as_deref())?;
        if let Some(warning) = writes_warning(selection.admitted(fuzzer.listed())).filter(|_| !self.is_scratch) {
            spinner.suspend(|| output::warn(warning));
        }
        interruption.has_clean_up.set(true);
        let left_out = left_out_note(fuzzer.listed(), &server.tools);
        let mut outcome = fuzzer.run(&selection).await;
        spinner.finish_and_clear();
        outcome.notes.extend(left_out);
        Ok(self.report(outcome, rest))
    }

    fn report(&self, outcome: Outcome, rest: Option<String>) -> Report {
        let hide = |text: &String| excerpt(&self.context.redactor().text(text), 1000);
        let calls = outcome.tools.iter().map(|tool| tool.calls).sum::<u64>().max(1);
        let mut flags = vec![format!("--seed {} --calls {calls}", self.seed)];
        flags.extend(self.args.selection.to_words().into_iter().chain(self.args.examples.to_words()));
        flags.extend(self.args.tasks.to_word());
        Report {
            target: self.target(),
            seed: self.seed,
            notes: outcome.notes.iter().map(hide).collect(),
            cut_short: outcome.cut_short.as_ref().map(hide),
            began: self.began,
            elapsed: outcome.elapsed,
            repeat: format!("mcp-lab fuzz {}", self.command(flags)),
            coverage: Coverage { tools: outcome.tools, rest, is_unlisted: false, has_guessed: true },
            entries: outcome.findings.into_iter().map(|finding| self.entry(finding)).collect(),
        }
    }

    /// A script that cannot be written must not cost the user the report.
    fn entry(&self, finding: Finding) -> Entry {
        let folder = self.args.save.as_ref().filter(|_| !finding.kind.is_warning());
        let saved = folder.and_then(|folder| {
            save::write(&finding, folder).inspect_err(|error| output::warn(format!("{error:#}"))).ok()
        });
        let script = saved.map(|path| {
            let file = path.display().to_string();
            let writes = finding.steps.iter().any(|step| step.may_write).then(|| "--allow-writes".to_owned());
            let flags = [format!("--session={}", quote(&file))].into_iter().chain(writes).collect();
            (file, format!("mcp-lab conform {}", self.command(flags)))
        });
        Entry { finding, script }
    }

    fn target(&self) -> String {
        if self.is_scratch {
            return BUILT_IN_TITLE.into();
        }
        excerpt(&self.context.redactor().text(&self.server.target.to_string()), 300)
    }

    /// The flags, and after them the arguments that name the server.
    fn command(&self, flags: Vec<String>) -> String {
        let Self { args, context, .. } = self;
        let target = args.target.shown_words(args.url.as_deref(), self.is_scratch, context);
        flags.into_iter().chain(args.connection_words()).chain(target).join(" ")
    }
}

fn check_selection(selection: &Selection, listed: &[Tool], rest: Option<&str>) -> anyhow::Result<()> {
    if let Some(unmatched) = selection.unmatched(listed).into_iter().next() {
        bail!(unmatched);
    }
    match rest {
        _ if !selection.admitted(listed).is_empty() => Ok(()),
        _ if listed.is_empty() => bail!("the server lists no tools, so there is nothing to fuzz"),
        Some(command) => bail!(
            "of the server's {}, none may be called: unasked, mcp-lab calls only those marked `readOnlyHint: true` \
             and `openWorldHint: false`. To call them all, on data that you can lose:\n  {command}",
            counted(listed.len(), "tool")
        ),
        None if listed.iter().all(|tool| selection.filter.leaves_out(tool.name())) => {
            bail!("the server's configuration leaves out every tool, so there is nothing to fuzz")
        }
        None => bail!("--tools excludes every tool of the server"),
    }
}
