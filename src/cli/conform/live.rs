//! Probes a running server and judges the traffic.

use std::time::Duration;

use anyhow::Context as _;
use indicatif::{ProgressBar, ProgressFinish};

use super::{Args, repeat};
use crate::cli::target::{self, ConnectArgs, Named};
use crate::cli::{Context, serve};
use crate::conformance::{self, Options};
use crate::report::conformance::{Entry, Report};
use crate::rules::{self, Party, Scope};
use crate::sys::text::excerpt;
use crate::transcript::{Event, Record, TransportKind};
use crate::transport::Target;

pub async fn check(args: &Args, context: &Context) -> anyhow::Result<Report> {
    let mut report = Report::default();
    if let Some(server) = args.target.resolve(args.url.as_deref(), context)? {
        report.target = excerpt(&context.redact(&server.target.to_string()), 300);
        check_one(&server, args, context, &mut report).await?;
        return Ok(report);
    }
    report.target = "the built-in reservation server".into();
    let scratch = || tempfile::tempdir().context("a scratch folder could not be made");
    let (for_stdio, for_http) = (scratch()?, scratch()?);
    check_one(&target::built_in(Some(for_stdio.path()), context)?, args, context, &mut report).await?;
    // The oldest revision has another HTTP transport, which the built-in server lacks.
    if args.only_revision().is_none_or(|revision| revision.has_streamable_http()) {
        let listening = serve::start_built_in(for_http.path(), false).await?;
        let endpoint = ConnectArgs::default().endpoint(listening.url.clone(), Default::default(), context)?;
        check_one(&Named { name: "reservations".into(), target: Target::Http(endpoint) }, args, context, &mut report)
            .await?;
    }
    Ok(report)
}

async fn check_one(server: &Named, args: &Args, context: &Context, report: &mut Report) -> anyhow::Result<()> {
    let recorder = context.recorder(args.transcript.as_deref())?;
    recorder.keep_in_memory();
    let options = Options {
        revisions: args.revision.unwrap_or_default(),
        only: args.only.clone(),
        no_calls: args.no_calls,
        timeout: args.timeout,
        start_timeout: args.start_timeout,
    };
    let spinner = spinner();
    let shown = spinner.clone();
    let progress = move |doing: &str| shown.set_message(excerpt(doing, 70));
    let outcome = conformance::run(&server.target, &server.name, &recorder, &options, progress).await;
    spinner.finish_and_clear();
    let outcome = outcome.with_context(|| report.target.clone())?;

    let records = recorder.records();
    let checks = rules::judge(&records, &Scope { revisions: outcome.revisions, only: args.only.clone() }).checks;
    let source = context.redact_command_line(&source(args));
    let transport = transport_of(&records);
    // The client here is us, so its rules say nothing of the server.
    for check in checks.into_iter().filter(|check| check.rule.party == Party::Server) {
        let command = repeat(&check, &source);
        report.entries.push(Entry::new(check, &records, transport, command));
    }
    let incomplete = outcome.incomplete.map(|reason| excerpt(&recorder.redact(&reason), 1000));
    report.incomplete = report.incomplete.take().or(incomplete);
    Ok(())
}

/// It draws on stderr, and only if that is a terminal.
fn spinner() -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear).with_message("starting");
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
    spinner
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
fn source(args: &Args) -> String {
    let no_calls = args.no_calls.then(|| "--no-calls".to_owned());
    let timeout =
        (args.timeout != Options::default().timeout).then(|| format!("--timeout {}", args.timeout.as_secs_f64()));
    no_calls.into_iter().chain(timeout).chain(args.target.to_words(args.url.as_deref())).collect::<Vec<_>>().join(" ")
}
