//! Probes a running server and judges the traffic.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, ensure};
use indicatif::ProgressBar;
use jiff::Timestamp;

use super::scenarios::{Ran, Scenarios};
use super::{Args, coverage, hosts, repeat, source};
use crate::cli::connect::ConnectArgs;
use crate::cli::selection::{left_out_note, writes_warning};
use crate::cli::signals::Interruption;
use crate::cli::target::{self, BUILT_IN_TITLE, Named, Server};
use crate::cli::tasks::TaskSpinner;
use crate::cli::{Context, output, serve};
use crate::client;
use crate::config::Timeouts;
use crate::mcp::{Party, Tool, ToolFilter, meta};
use crate::oauth;
use crate::probe::baseline::Baseline;
use crate::probe::{self, Options, Probed, Revisions};
use crate::report::conformance::{Entry, Grounds, Report, Step, timing};
use crate::report::kit::Place;
use crate::rules::{self, Assessment, Check, Scope, Status, probes};
use crate::script::Setup;
use crate::sdk;
use crate::sys::lock;
use crate::sys::process::quote;
use crate::sys::text::excerpt;
use crate::transcript::tools::ToolsSeen;
use crate::transcript::{Event, Record, TransportKind, select};
use crate::transport::{Recorder, Target};

const NO_SCHEMAS: &str = "`tools/list` was refused, so no result was checked against an `outputSchema`";

struct Checker<'a> {
    args: &'a Args,
    baseline: &'a Baseline,
    /// The report gives each check a time.
    is_timed: bool,
    context: &'a Context,
    interruption: &'a Interruption,
    scenarios: Scenarios,
    tools: ToolsSeen,
    /// The tools that the user has been told will be called.
    announced: Arc<Mutex<HashSet<String>>>,
    report: Report,
}

pub async fn check(
    args: &Args,
    baseline: &Baseline,
    is_timed: bool,
    context: &Context,
    interruption: &Interruption,
) -> anyhow::Result<Report> {
    ensure!(
        args.runs_probes() || args.revision != Some(Revisions::All),
        "--revision all is for the probes, and a session runs in one revision; name that one, or add --probes"
    );
    ensure!(
        args.runs_probes() || args.tools.patterns.is_empty(),
        "--tools is for the probes, and a session calls the tools that it names; leave it out, or add --probes"
    );
    ensure!(
        args.probes_tools() || args.examples.files.is_empty(),
        "--examples is for the calls that the probes make; to run a script as it stands, give it to --session"
    );
    let server = args.target.resolve(args.url.as_deref(), context)?;
    let scenarios = args.sessions.load(context)?;
    let mut checker = Checker {
        args,
        baseline,
        is_timed,
        context,
        interruption,
        scenarios,
        tools: ToolsSeen::default(),
        announced: Arc::default(),
        report: Report::default(),
    };
    let is_built_in = matches!(server, Server::BuiltIn);
    let mut selection = args.tools.selection(&ToolFilter::default());
    match server {
        Server::Other(server) => {
            server.refuse_left_out(checker.scenarios.tools_named())?;
            selection.filter = server.tools.clone();
            checker.report.target = excerpt(&context.redactor().text(&server.target.to_string()), 300);
            checker.report.source = source::of_server(&server);
            checker.check(&server, false).await?;
        }
        Server::BuiltIn => checker.check_built_in().await?,
    }
    checker.report.tools = coverage::of(
        &checker.tools,
        args,
        &selection,
        &args.target.shown_words(args.url.as_deref(), is_built_in, context).join(" "),
    );
    checker.report.notes.extend(coverage::lacking_permission(&checker.tools, &selection));
    checker.report.notes.extend(checker.tools.listed().and_then(|listed| left_out_note(listed, &selection.filter)));
    if interruption.token.is_cancelled() {
        checker.report.incomplete = Some("the run was interrupted".into());
    }
    Ok(checker.report)
}

impl Checker<'_> {
    async fn check_built_in(&mut self) -> anyhow::Result<()> {
        self.report.target = BUILT_IN_TITLE.into();
        let scratch = || tempfile::tempdir().context("a scratch folder could not be made");
        let (for_stdio, for_http) = (scratch()?, scratch()?);
        self.check(&target::built_in(Some(for_stdio.path()), self.context)?, true).await?;
        // The oldest revision has another HTTP transport, which the built-in server lacks.
        if self.args.only_revision().is_none_or(|revision| revision.has_streamable_http()) {
            let listening = serve::start_built_in(for_http.path(), false).await?;
            let endpoint = ConnectArgs::default().endpoint(listening.url.clone(), Default::default(), self.context)?;
            self.check(&Named::new("reservations", Target::Http(endpoint)), true).await?;
        }
        Ok(())
    }

    async fn check(&mut self, server: &Named, is_scratch: bool) -> anyhow::Result<()> {
        let args = self.args;
        let recorder = self.context.recorder(args.transcript.path())?;
        recorder.keep_in_memory();
        let spinner = output::spinner();
        let is_probed = args.runs_probes();
        // A process of ours takes its tasks and its sessions with it.
        self.interruption.has_clean_up.set(!is_scratch && matches!(server.target, Target::Http(_)));
        let probed = if is_probed { self.probe(server, &recorder, &spinner).await? } else { Probed::default() };
        let probes_ended = Timestamp::now();

        // The built-in scripts call the tools that they name, excluded or not.
        let spares_tools = args.no_calls || args.tools.selection(&server.tools).has_exclusions();
        let is_whole_run = args.only.is_empty() && !spares_tools && probed.incomplete.is_none();
        let mut ran = Ran::default();
        if self.scenarios.are_named() || (is_whole_run && (is_scratch || has_our_name(&recorder.records()))) {
            spinner.set_message("running sessions");
            let options = client::Options {
                revision: args.only_revision(),
                start_timeout: args.start_timeout(server),
                delegate: Arc::new(TaskSpinner::new(&spinner)),
                ..Timeouts::default().options(args.timeout, args.timeout())
            };
            let setup = Setup {
                target: &server.target,
                server: &server.name,
                recorder: &recorder,
                options,
                allows_writes: args.tools.allow_writes || is_scratch,
                tools: &server.tools,
                updating: self.scenarios.updating,
                interrupted: self.interruption.token.clone(),
            };
            // The built-in server's data is thrown away.
            self.interruption.has_clean_up.set(!is_scratch);
            ran = self.scenarios.run(&setup, is_scratch).await?;
        }
        spinner.finish_and_clear();

        let records = select::without_wrong_paths(self.numbered(recorder.records()));
        let transport = transport_of(&records);
        self.tools.add(&rules::without_asides(&records));
        self.report.steps.extend(ran.results.into_iter().map(|result| Step::new(result, transport)));
        let source = repeat_words(args, is_scratch, self.context);
        let recognised = sdk::recognise(&records);
        self.report.sdk = recognised.as_ref().map(|recognised| recognised.sdk);
        let scope = args.scope(probed.revisions, self.is_timed);
        let Assessment { checks, forecasts } = rules::assess(&records, &scope);
        let checks = of_the_server(checks, &scope);
        let grounds =
            Grounds { records: &records, recognised: recognised.as_ref(), transport, baseline: self.baseline };
        // The time of a session belongs to its steps.
        let times = timing::of_checks(&checks, &records[..records.partition_point(|record| record.at < probes_ended)]);
        for (check, elapsed) in checks.into_iter().zip(times) {
            // A mock may have no list on record, and the session did not ask for one.
            let is_refused_list = check.rule.id == probes::TOOL_LIST_RULE && check.status == Status::Fail;
            if is_refused_list && !is_probed && !self.scenarios.list_tools() {
                self.report.notes.push(NO_SCHEMAS.to_owned());
                continue;
            }
            let command = repeat(&check, args.fail_on, &source);
            self.report.entries.push(Entry { elapsed, ..Entry::new(check, grounds, command) });
        }
        self.report.notes.extend(probed.notes.iter().chain(&ran.notes).map(|note| excerpt(note, 400)));
        let overflow = recorder.is_full().then(|| probe::TOO_MUCH_TRAFFIC.to_owned());
        let incomplete =
            probed.incomplete.or(overflow).or(ran.incomplete).map(|reason| excerpt(&recorder.redact(&reason), 1000));
        self.report.incomplete = self.report.incomplete.take().or(incomplete);
        // The built-in server is checked over two transports, and gives hosts the same over both.
        if self.report.hosts.forecasts.is_empty() {
            hosts::add(&mut self.report, forecasts, grounds, args, &source);
        }
        Ok(())
    }

    /// With no file of the server's own to point at, a finding points at its line of the transcript.
    fn numbered(&mut self, mut records: Vec<Record>) -> Vec<Record> {
        if let Some(path) = self.args.transcript.path().filter(|path| path.is_file())
            && self.report.source.get_or_insert_with(|| Place::new(path, None)).file == path
        {
            source::number_lines(&mut records, path);
        }
        records
    }

    async fn probe(&self, server: &Named, recorder: &Recorder, spinner: &ProgressBar) -> anyhow::Result<Probed> {
        let trust = match server.target {
            Target::Http(_) => self.args.target.connect.trust(self.context)?,
            Target::Stdio(_) => Default::default(),
        };
        let options = Options {
            revisions: self.args.revision.unwrap_or_default(),
            only: self.args.only.clone(),
            no_calls: self.args.no_calls,
            selection: self.args.tools.selection(&server.tools),
            clues: self.args.examples.clues(&server.target, self.context)?,
            timeout: self.args.timeout(),
            start_timeout: self.args.start_timeout(server),
            oauth: oauth::Setup::for_survey(trust, output::REDACTOR.clone()),
            interrupted: self.interruption.token.clone(),
        };
        let (announced, line) = (self.announced.clone(), spinner.downgrade());
        let before_calls = move |tools: &[Tool]| {
            let mut announced = lock(&announced);
            let new = tools.iter().filter(|tool| announced.insert(tool.name().to_owned()));
            if let (Some(warning), Some(spinner)) = (writes_warning(new), line.upgrade()) {
                spinner.suspend(|| output::warn(warning));
            }
        };
        let spinner = spinner.downgrade();
        let progress = move |doing: &str| {
            if let Some(spinner) = spinner.upgrade() {
                spinner.set_message(excerpt(doing, 70));
            }
        };
        let outcome = probe::run(&server.target, &server.name, recorder, &options, progress, before_calls).await;
        outcome.with_context(|| self.report.target.clone())
    }
}

/// The client here is us, so its rules say nothing of the server. Nor does a revision that only
/// a session's client tried.
fn of_the_server(mut checks: Vec<Check>, scope: &Scope) -> Vec<Check> {
    checks.retain(|check| check.rule.party == Party::Server);
    if scope.revisions.is_empty() {
        let judged: HashSet<_> =
            checks.iter().filter(|check| check.status != Status::Skip).map(|check| check.revision).collect();
        checks.retain(|check| judged.contains(&check.revision));
    }
    checks
}

/// Spares other people's servers the connection that would tell a deployment of ours for sure.
fn has_our_name(records: &[Record]) -> bool {
    let mut results = records.iter().flat_map(Record::messages).map(|message| &message["result"]);
    results.any(|result| meta::server_info(result)["name"] == "meeting-room-reservations")
}

/// A URL may turn out to speak the old transport, which is tried last.
fn transport_of(records: &[Record]) -> Option<TransportKind> {
    let speaks_old = |record: &Record| record.sse.as_ref().is_some_and(|sse| sse.event.as_deref() == Some("endpoint"));
    let first = records.iter().find_map(|record| match record.event {
        Event::Open { transport, .. } => Some(transport),
        _ => None,
    });
    if records.iter().any(speaks_old) { Some(TransportKind::Sse) } else { first }
}

/// The arguments that a repeat of one check needs.
fn repeat_words(args: &Args, is_built_in: bool, context: &Context) -> String {
    let no_calls = args.no_calls.then(|| "--no-calls".to_owned());
    let timeout = args.timeout.map(|wait| format!("--timeout {}", wait.as_secs_f64()));
    let start_timeout = args.start_timeout.map(|wait| format!("--start-timeout {}", wait.as_secs_f64()));
    let probes = args.probes.then(|| "--probes".to_owned());
    // With `=`, a file cannot take the URL after it for another.
    let sessions = args.sessions.sessions.iter().map(|path| format!("--session={}", quote(&path.to_string_lossy())));
    let flags = [no_calls, timeout, start_timeout, probes]
        .into_iter()
        .flatten()
        .chain(args.tools.to_words())
        .chain(args.examples.to_words());
    flags
        .chain(sessions)
        .chain(args.target.shown_words(args.url.as_deref(), is_built_in, context))
        .collect::<Vec<_>>()
        .join(" ")
}
