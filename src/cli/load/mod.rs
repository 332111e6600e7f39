//! `mcp-lab load`.

mod args;
mod display;
mod work;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, ensure};
use tokio_util::sync::CancellationToken;

pub use args::Args;

use super::connect::with_way_out;
use super::output::Format;
use super::signals::Listener;
use super::target::{BUILT_IN_TITLE, Named};
use super::{Context, Signals, Status, output};
use crate::client::Options;
use crate::load::{self, Controls, Plan, Server, Thresholds, Verdict, Work};
use crate::report::kit::{html, markdown, terminal};
use crate::report::load::{Report, document, headline, json};
use crate::sys::open_files;
use crate::transport::Target;
use args::DEFAULT_TIMEOUT;
use display::Display;
use work::Asked;

pub const SIGNALS: Signals = Signals::CommandTakesAll;

/// A script that cannot share a stdio server starts one for each client, and a slip must not fill the computer.
const MOST_PROCESSES: usize = 64;
/// A connection for its call, and one for a stream.
const FILES_OF_A_CLIENT: usize = 2;
const FILES_OF_A_PROCESS: usize = 8;
const SPARE_FILES: usize = 256;

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let format = args.output.claim(context)?;
    args.summary.claim(context)?;
    let (url, asked) = Asked::read(&args, context)?;
    // Thousands of bookings do not belong in the user's own data.
    let (named, scratch) = args.target.resolve(url, context)?.into_scratch(context)?;

    named.refuse_left_out(asked.tools_named())?;

    let display = Arc::new(Display::new(args.forms.read(context)?));
    let (stop, abandon) = (CancellationToken::new(), CancellationToken::new());
    let (mut signals, mut signal) = (Listener::new()?, None);
    let listen = async {
        signal = Some(signals.next().await);
        stop.cancel();
        // A script has its clean-up to run.
        if display.tasks() > 0 && args.session.is_none() {
            display.note("Interrupted; the tasks in flight are cancelled.");
        } else {
            display.note("Interrupted; the calls in flight are waited for. Ctrl-C again reports at once.");
            signals.next().await;
        }
        abandon.cancel();
        std::future::pending().await
    };
    let controls =
        Controls { stop: &stop, abandon: &abandon, on_progress: &|progress| display.show(progress, args.duration) };
    let measured = tokio::select! {
        measured = measure(&args, asked, named, &display, &controls, context) => measured,
        never = listen => never,
    };
    display.clear();

    let interrupted = signal.map(|signal| Status::Code(128 + signal));
    let Some(mut report) = measured? else { return Ok(interrupted.unwrap_or(Status::CouldNotRun)) };
    if scratch.is_some() {
        report.target = BUILT_IN_TITLE.into();
    }
    deliver(&report, format, args.output.path())?;
    args.summary.add(|| markdown::render(&document(&report)))?;
    Ok(interrupted.unwrap_or(match report.verdict() {
        Verdict::Passed => Status::Fine,
        Verdict::Failed(_) => Status::Findings,
        Verdict::NothingSucceeded => Status::CouldNotRun,
    }))
}

/// `None` if it was interrupted before the load began.
async fn measure(
    args: &Args,
    asked: Asked<'_>,
    Named { name, mut target, tools: filter, timeouts, .. }: Named,
    display: &Arc<Display>,
    controls: &Controls<'_>,
    context: &Context,
) -> anyhow::Result<Option<Report>> {
    if let Target::Http(endpoint) = &mut target {
        endpoint.connect_directly();
    }
    let waits = args.start.waits(timeouts, args.timeout, DEFAULT_TIMEOUT);
    let options = Options {
        revision: args.revision.asked(),
        tasks: args.tasks.task_use(),
        task_timeout: waits.timeout,
        listen: display.forms.are_taken(),
        delegate: display.clone(),
        ..waits
    };
    let server = Server { target, name, recorder: context.recorder(None)?, options, scenario: asked.scenario() };
    let Some(first) = controls.stop.run_until_cancelled(server.open_first()).await else { return Ok(None) };
    let first = first.map_err(with_way_out).with_context(|| server.target.to_string())?;
    let planning = async {
        let tools = asked.list_tools(&first.client).await?;
        let work = asked.into_work(&tools, args.allow_writes, filter)?;
        anyhow::Ok((plan(args, &work, &server.target)?, work, tools))
    };
    let (plan, work, tools) = match controls.stop.run_until_cancelled(planning).await.transpose() {
        Ok(Some(planned)) => planned,
        not_planned => {
            first.client.close().await;
            return not_planned.map(|_| None);
        }
    };

    let files = match server.target {
        Target::Http(_) => FILES_OF_A_CLIENT * plan.lanes,
        Target::Stdio(_) => FILES_OF_A_PROCESS * plan.lanes.min(MOST_PROCESSES),
    };
    open_files::allow(files + SPARE_FILES);
    let (subject, is_script) = match &work {
        Work::Call { tool, .. } => (tool, false),
        Work::Script { scenario, .. } => (&scenario.script.name, true),
    };
    let (subject, target) = (server.recorder.redact(subject), server.recorder.redact(&server.target.to_string()));
    let (revision, transport) = (first.client.server().revision, first.client.transport());
    let thresholds = Thresholds { p99: args.max_p99, error_percent: args.max_errors };
    let login = if let Target::Http(endpoint) = &server.target { endpoint.login.clone() } else { None };
    let waited = || login.as_ref().map(|login| login.time_spent()).unwrap_or_default();
    let waited_before = waited();
    let figures = load::run(server, first, &tools, work, plan, controls).await;
    if let milliseconds @ 1.. = (waited() - waited_before).as_millis() {
        display.clear();
        output::warn(format!(
            "calls waited {milliseconds} ms in all for a new token. The figures include that time, which is not the server's"
        ));
    }
    let tasks = display.tasks();
    Ok(figures.map(|figures| Report { target, subject, is_script, revision, transport, thresholds, figures, tasks }))
}

fn plan(args: &Args, work: &Work, target: &Target) -> anyhow::Result<Plan> {
    let is_stdio = matches!(target, Target::Stdio(_));
    let plan = Plan::new(work, is_stdio, args.concurrency, args.rate, args.duration);
    ensure!(
        !is_stdio || work.can_share_a_session() || plan.lanes <= MOST_PROCESSES,
        "this script needs a process of its own for each client, so --concurrency can be at most {MOST_PROCESSES}"
    );
    Ok(plan)
}

fn deliver(report: &Report, format: Format, out: Option<&Path>) -> anyhow::Result<()> {
    let rendered = match format {
        Format::Text => terminal::render(&document(report)),
        Format::Json => output::json(&json(report)),
        Format::Markdown => markdown::render(&document(report)),
        Format::Html => html::render(&document(report)),
    };
    if let Err(error) = output::deliver(&rendered, out) {
        // A long run must not be lost to a slip in the report's path.
        if out.is_some() {
            output::print(&terminal::render(&document(report)))?;
        }
        return Err(error);
    }
    if out.is_some() {
        output::note(headline(report));
    }
    if out.is_some() || (format != Format::Text && report.verdict() != Verdict::Passed) {
        output::note(report.conclusion().0);
    }
    Ok(())
}
