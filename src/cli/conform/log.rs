//! Judges a transcript in place of a live server.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context as _, ensure};

use super::{Args, coverage, hosts, repeat};
use crate::cli::Context;
use crate::cli::log_file::LogFile;
use crate::cli::transcripts::{Growth, TranscriptFile};
use crate::probe::baseline::Baseline;
use crate::report::conformance::{Entry, Grounds, Report, timing};
use crate::report::kit::Place;
use crate::rules::{self, Assessment};
use crate::sdk;
use crate::sys::lang::Lang;
use crate::sys::process::quote;
use crate::sys::text;
use crate::transcript::Record;
use crate::transcript::foreign::Account;
use crate::transcript::select::Selection;
use crate::transcript::tools::ToolsSeen;
use crate::transcript::turns::turns;

const TOO_THIN: &str = "answers no request in it but the opening";

pub fn judge(
    path: &Path,
    args: &Args,
    baseline: &Baseline,
    is_timed: bool,
    context: &Context,
) -> anyhow::Result<Report> {
    let name = path.display().to_string();
    let selection = Selection { server: args.target.server.clone(), run: None };
    let file = TranscriptFile::new(LogFile::open(path, &name)?, &name, context)?.only_evidence()?;
    let account = file.account().cloned();
    let records = file.hold(Growth::PARSED)?;
    let records = selection.filter(records).with_context(|| name.clone())?;
    ensure!(records.iter().any(|record| record.payload().is_some()), "{name} holds no message");
    let revisions = args.only_revision().into_iter().collect();
    let Assessment { checks, forecasts } = rules::assess(&records, &args.scope(revisions, is_timed));
    // Each server counts its own ids, so mixed they break rules that none of them does.
    let has_failure = checks.iter().any(|check| check.status == rules::Status::Fail);
    ensure!(
        !(has_failure && account.as_ref().is_some_and(|account| account.has_mixed_servers)),
        "{name} cannot be judged: it has several servers, and does not say which one each message is of; log the \
         server's name beside each message, or keep one log for each"
    );
    let server = args.target.server.as_ref().map(|server| format!(" --server {}", quote(server)));
    let source = format!("--log {}{}", quote(&name), server.unwrap_or_default());
    let recognised = sdk::recognise(&records);
    let sdk = recognised.as_ref().map(|recognised| recognised.sdk);
    let mut report =
        Report { target: text::excerpt(&name, 300), sdk, source: Some(Place::new(path, None)), ..Report::default() };
    report.notes = account.as_ref().map(notes).unwrap_or_default();
    let grounds = Grounds { records: &records, recognised: recognised.as_ref(), transport: None, baseline };
    let times = timing::of_checks(&checks, &records);
    for (check, elapsed) in checks.into_iter().zip(times) {
        let command = repeat(&check, args.fail_on, &source);
        report.entries.push(Entry { elapsed, ..Entry::new(check, grounds, command) });
    }
    hosts::add(&mut report, forecasts, grounds, args, &source);
    let mut seen = ToolsSeen::default();
    seen.add(&rules::without_asides(&records));
    // A log may come from anyone, so no command is taken from it.
    report.tools = coverage::of(&seen, args, &args.tools.selection(&Default::default()), "SERVER");
    // With --only, the rules that were asked for may well be those of the opening.
    let servers = has_answers(&records, !args.only.is_empty());
    if servers.values().any(|has_answers| *has_answers) {
        let silent = servers.iter().filter(|(_, has_answers)| !**has_answers);
        report.notes.extend(silent.map(|(server, _)| format!("`{}` {TOO_THIN}", text::excerpt(server, 80))));
    } else {
        report.incomplete =
            Some(format!("the log is too thin to judge: the server {TOO_THIN}; record a longer conversation"));
    }
    Ok(report)
}

/// On another program's log.
fn notes(account: &Account) -> Vec<String> {
    let mut notes = vec![format!("the log is another program's: {}", account.say(Lang::En))];
    if account.cut > 0 {
        notes.push("a call was not judged if the log lacks a part of it".into());
    }
    if !account.has_exact_times() {
        notes.push("the log's times do not show how long each answer took, so no delay was judged".into());
    }
    notes
}

/// For each server, whether it answered any request, with or without the opening one.
fn has_answers(records: &[Record], counts_openings: bool) -> BTreeMap<&str, bool> {
    let mut servers = BTreeMap::new();
    for turn in turns(records) {
        let counts = counts_openings || !turn.is_opening();
        *servers.entry(&*turn.request.record.server).or_default() |= counts && turn.response.is_some();
    }
    servers
}
