//! Runs the cases in each revision that the server speaks and the user wants.

use std::sync::Arc;

use futures_util::future::join;

use super::detect::{Detected, OLD_SSE_REVISION, Tried, detect, failure, finish_handshake, initialize};
use super::driver::{Processes, Run, Session};
use super::error::RunError;
use super::{Options, Revisions, cases};
use crate::mcp::authorization::parameter;
use crate::mcp::{Revision, Tool};
use crate::oauth::login_command;
use crate::transcript::TransportKind;
use crate::transport::{Recorder, Target};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Probed {
    /// The revisions to judge the transcript by, newest first.
    pub revisions: Vec<Revision>,
    /// Why some cases could not run, with the way out.
    pub incomplete: Option<String>,
    /// What went unchecked in a run that is complete all the same.
    pub notes: Vec<String>,
}

/// Probes the server, which is logged as `name`. `progress` hears what is being done, and `before_calls` which
/// tools are about to be called.
pub async fn run(
    target: &Target,
    name: &str,
    recorder: &Recorder,
    options: &Options,
    progress: impl Fn(&str) + Send + Sync + 'static,
    before_calls: impl Fn(&[Tool]) + Send + Sync + 'static,
) -> Result<Probed, RunError> {
    let (progress, before_calls) = (Arc::new(progress), Arc::new(before_calls));
    let probe = async |target: &Target| {
        let new_run = || Run::new(target, name, recorder, options, progress.clone(), before_calls.clone());
        let mut run = Arc::new(new_run());
        let mut probed = probe_and_close(&run).await;
        if run.processes.get_in_each_others_way() && !recorder.is_full() {
            run = Arc::new(new_run().with_processes(Processes::taking_turns()));
            probed = probe_and_close(&run).await;
        }
        let mut revisions = probed?;
        revisions.sort_unstable_by(|first, second| second.cmp(first));
        Ok(Probed { revisions, incomplete: run.gaps.incomplete(), notes: run.gaps.notes() })
    };
    let outcome = probe(target).await;
    if let (Err(RunError::NotMcp { .. }), Target::Http(endpoint)) = (&outcome, target)
        && let Some(usual) = endpoint.at_usual_path()
    {
        return probe(&Target::Http(usual)).await;
    }
    outcome
}

async fn probe_and_close(run: &Arc<Run>) -> Result<Vec<Revision>, RunError> {
    let interrupted = &run.options.interrupted;
    let probed = interrupted.run_until_cancelled(probe_what_is_spoken(run)).await;
    run.close_all().await;
    let probed = probed.ok_or(RunError::Interrupted)?;
    if probed.is_ok() {
        interrupted.run_until_cancelled(cases::survey_issuer(run)).await.ok_or(RunError::Interrupted)?;
    }
    match run.unmatched.get() {
        Some(unmatched) => Err(unmatched.clone().into()),
        None => probed,
    }
}

/// Returns the revisions that there is something to judge in.
async fn probe_what_is_spoken(run: &Arc<Run>) -> Result<Vec<Revision>, RunError> {
    match detect(run).await? {
        Detected::Stateless(session) => probe_both_eras(&session).await,
        Detected::StatelessWithoutDiscovery(session) => {
            join(probe_revision(&session), cases::run_for_older_clients(&session)).await;
            Ok(vec![session.revision])
        }
        Detected::Handshake(tried) => {
            if run.options.revisions.only().is_none() && run.options.only.is_empty() {
                let newest = Revision::NEWEST_STATELESS;
                run.gaps.note(format!(
                    "the server does not speak {newest}, so the rules of that revision were not checked"
                ));
            }
            probe_handshake_era(tried).await
        }
        Detected::WithoutHandshake(session) => {
            run.gaps.note("the server refuses `initialize`, so the rest was checked without a handshake");
            probe_revision(&session).await;
            Ok(vec![session.revision])
        }
        Detected::WantsCredentials(session) => Ok(vec![probe_from_outside(&session).await]),
        Detected::Broken { revision, reason } => {
            run.gaps.fall_short(reason);
            Ok(revision.into_iter().collect())
        }
    }
}

async fn probe_both_eras(stateless: &Session) -> Result<Vec<Revision>, RunError> {
    let run = &stateless.run;
    // What one era wrote would change what the other was reading.
    let handshake = if run.processes.take_turns || run.options.selection.may_write() {
        probe_revision(stateless).await;
        probe_handshake_if_spoken(stateless).await
    } else {
        if run.options.revisions.only().is_none() {
            run.start_spare_processes(cases::further_processes(stateless)).await;
        }
        join(probe_revision(stateless), probe_handshake_if_spoken(stateless)).await.1
    };
    let mut probed = handshake?;
    probed.push(stateless.revision);
    Ok(probed)
}

async fn probe_handshake_if_spoken(stateless: &Session) -> Result<Vec<Revision>, RunError> {
    let tried = initialize(&stateless.run, Revision::NEWEST_HANDSHAKE).await?;
    if tried.is_open() && stateless.run.options.revisions.only().is_none() {
        return probe_handshake_era(tried).await;
    } else if tried.is_open() {
        // The session is not probed, but it must be known in order to be ended.
        tried.session.adopt(&tried.reply).await;
    } else {
        cases::run_for_older_clients(stateless).await;
    }
    Ok(Vec::new())
}

async fn probe_handshake_era(first: Tried) -> Result<Vec<Revision>, RunError> {
    let (run, asked) = (&first.session.run, first.session.revision);
    let Some(session) = first.session.adopt(&first.reply).await else {
        let offered = failure::offered(&first.reply).unwrap_or_default();
        run.gaps
            .fall_short(format!("the server offers revision {offered}, which mcp-lab does not know for a handshake"));
        return Ok(vec![asked]);
    };
    if run.options.revisions.only().is_some_and(|only| only != session.revision) {
        return Err(failure::not_spoken(asked, &first.reply));
    }
    let mut probed = vec![session.revision];
    finish_handshake_and_probe(&session).await;
    for older in further_revisions(run).filter(|older| *older != asked) {
        run.close_connections(|link| !link.is_stateless()).await;
        if probed.contains(&older) || run.gaps.is_abandoned() {
            continue;
        }
        let Ok(tried) = initialize(run, older).await else { break };
        let session = tried.session.adopt(&tried.reply).await;
        if let Some(session) = session.filter(|session| tried.is_open() && session.revision == older) {
            probed.push(older);
            finish_handshake_and_probe(&session).await;
        }
    }
    Ok(probed)
}

/// Those to ask for besides the newest handshake, newest first.
fn further_revisions(run: &Run) -> impl Iterator<Item = Revision> {
    Revision::ALL.into_iter().rev().filter(|revision| match run.options.revisions {
        Revisions::All => revision.has_handshake(),
        Revisions::Newest => *revision == OLD_SSE_REVISION && run.transport() == TransportKind::Sse,
        Revisions::Only(_) => false,
    })
}

async fn finish_handshake_and_probe(session: &Session) {
    finish_handshake(session).await;
    probe_revision(session).await;
}

async fn probe_revision(session: &Session) {
    cases::run(session).await;
    report_denial(&session.run, false);
}

/// No revision was settled, so the server is held to the one whose way of authorization it follows.
async fn probe_from_outside(session: &Session) -> Revision {
    let run = &session.run;
    cases::run_for_authorization(session).await;
    let followed = cases::survey_issuer(run).await;
    report_denial(run, followed.is_some());
    match (followed, run.options.revisions.only()) {
        (Some(followed), None) => {
            run.gaps.note(format!(
                "the server's revision shows only after a login, so it was judged by {followed}, which its metadata \
                 fits; --revision names another"
            ));
            followed
        }
        (_, only) => only.unwrap_or(session.revision),
    }
}

/// `has_metadata` says that the server is known to use OAuth, whatever its challenge says.
fn report_denial(run: &Run, has_metadata: bool) {
    let (Some(denial), Target::Http(endpoint)) = (run.denial.get(), &run.target) else { return };
    let method = &denial.method;
    let has_oauth =
        has_metadata || endpoint.login.is_some() || parameter(&denial.challenge, "resource_metadata").is_some();
    let way_in = if has_metadata && !endpoint.has_credentials() {
        Some(format!("it wants a login; run: {}", login_command(&endpoint.to_string(), &[])))
    } else {
        // A server that refuses an opening with 403 wants what it would with 401.
        run.way_in(denial.status, &denial.challenge).or_else(|| run.way_in(401, &denial.challenge))
    };
    run.gaps.fall_short(match way_in.filter(|_| has_oauth || endpoint.headers.is_empty()) {
        Some(way_in) => format!("the server refused `{method}`: {way_in} (then check again)"),
        None => format!("the server refused the credentials for `{method}`; check the token or header that was given"),
    });
}
