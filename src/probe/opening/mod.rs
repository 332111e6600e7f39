//! Finds out which transport, eras and revisions a server speaks, and has each one probed.

mod failure;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::join;
use serde_json::{Value, json};
use tokio::time::Instant;

use self::failure::{
    broken, has_opened_stream, has_said_anything, looks_like_mcp, not_mcp, not_spoken, offered, silent,
    wants_credentials,
};
use super::run::Run;
use super::session::Session;
use super::wire::{Reply, Wire};
use super::{Revisions, RunError, features, protocol};
use crate::jsonrpc::Code;
use crate::mcp::outcome::is_unavailable;
use crate::mcp::{Revision, era, meta, method};
use crate::sys::lock;
use crate::transcript::TransportKind;
use crate::transport::HttpError;

const STATELESS: Revision = Revision::NEWEST_STATELESS;
const OLDEST: Revision = Revision::V2024_11_05;

/// A connection, and the reply to the request that was to open it.
struct Tried {
    session: Session,
    reply: Reply,
}

/// Returns the revisions that there is something to judge in.
pub async fn check_each_revision(run: &Arc<Run>) -> Result<Vec<Revision>, RunError> {
    let only = match run.options.revisions {
        Revisions::Only(revision) => Some(revision),
        _ => None,
    };
    let asked = only.filter(|only| only.has_handshake()).unwrap_or(Revision::NEWEST_HANDSHAKE);
    (run.progress)("waiting for the server");
    let mut tried = None;
    if only.is_none_or(Revision::is_stateless) {
        let discovered;
        (discovered, tried) = discover(run, asked).await?;
        run.heed_limits(&*discovered.session.current_wire().await);
        end_if_abandoned(run)?;
        if marks_era(&discovered.reply) {
            return check_both_eras(run, discovered, only).await;
        }
        if let Some(failure @ HttpError::Unreachable(_)) = &discovered.reply.failure {
            return Err(RunError::Unreachable(format!("it cannot be reached: {failure}")));
        }
        if let Some(status) = discovered.reply.status.filter(|status| is_unavailable(*status) || *status == 429) {
            return Err(RunError::Unreachable(format!("it keeps answering with status {status}")));
        }
    }
    let mut tried = match tried {
        Some(tried) => tried,
        None => initialize(run, asked).await?,
    };
    if tried.reply.result().is_none() {
        tried = match try_other_ways(run, tried, only).await? {
            Ok(opened) => opened,
            Err(checked) => return Ok(checked),
        };
    }
    if only == Some(STATELESS) {
        return Err(not_spoken(STATELESS, &tried.reply));
    }
    check_handshake_era(run, tried, only).await
}

/// Over stdio, a server that turns out not to be stateless is asked to `initialize` in the same
/// process, which is also how a silent server is told from a slow one.
async fn discover(run: &Arc<Run>, asked: Revision) -> Result<(Tried, Option<Tried>), RunError> {
    let session = Session::connect(run, STATELESS, features::client_capabilities(STATELESS)).await?;
    let (wire, options) = (session.current_wire().await, &run.options);
    if session.transport() != TransportKind::Stdio {
        return Ok((Tried { reply: discover_over_http(&session, &wire).await, session }, None));
    }
    let (began, mut discovery) = (Instant::now(), session.trivial().dispatch(&wire));
    if discovery.settle(options.timeout).await && discovery.reply.response.is_some() {
        run.has_started(Some(began.elapsed()));
    }
    if marks_era(&discovery.reply) || wire.is_dead() {
        return Ok((Tried { reply: discovery.reply.clone(), session }, None));
    }
    let older = session.in_revision(asked, features::client_capabilities(asked)).await;
    let mut handshake = older.initialize(asked.as_str()).dispatch(&wire);
    let patience = if wire.has_garbled() { options.timeout } else { options.start_timeout };
    let is_settled = tokio::select! {
        is_settled = handshake.settle(patience) => is_settled,
        () = discovery.settled() => handshake.settle(run.opening_timeout()).await,
    };
    run.has_started(wire.has_answered().then(|| began.elapsed()));
    if handshake.reply.result().is_none() && is_settled {
        discovery.settle(options.timeout).await;
    }
    discovery.settle(std::time::Duration::ZERO).await;
    let is_stateless = marks_era(&discovery.reply);
    if !is_settled && !is_stateless {
        handshake.time_out();
    }
    // After a refusal it is unclear which opening the process has settled on, so it is not used.
    if is_stateless || (is_settled && handshake.reply.result().is_none()) {
        wire.give_up();
        wire.close(options.timeout).await;
        let session = session.in_revision(STATELESS, features::client_capabilities(STATELESS)).await;
        return Ok((Tried { reply: discovery.reply.clone(), session }, None));
    }
    let handshake = Tried { session: older, reply: handshake.reply.clone() };
    Ok((Tried { reply: discovery.reply.clone(), session }, Some(handshake)))
}

/// A server that knows its headers in one spelling only is spoken to in that one, so that the rest is still checked.
async fn discover_over_http(session: &Session, wire: &Arc<Wire>) -> Reply {
    let reply = session.trivial().send_on(wire).await;
    if reply.code() != Some(Code::HEADER_MISMATCH) {
        return reply;
    }
    let reply = session.trivial().respelled().send_on(wire).await;
    if reply.result().is_some() {
        session.run.capitalize();
    }
    reply
}

async fn initialize(run: &Arc<Run>, asked: Revision) -> Result<Tried, RunError> {
    let session = Session::connect(run, asked, features::client_capabilities(asked)).await?;
    let reply = session.initialize(asked.as_str()).send_on(&session.current_wire().await).await;
    Ok(Tried { session, reply })
}

async fn check_both_eras(run: &Arc<Run>, discovered: Tried, only: Option<Revision>) -> Result<Vec<Revision>, RunError> {
    let session = discovered.session.adopt(&discovered.reply).await.unwrap_or(discovered.session);
    let older = async {
        let tried = initialize(run, Revision::NEWEST_HANDSHAKE).await?;
        match tried.reply.result() {
            Some(_) if only.is_none() => return check_handshake_era(run, tried, None).await.map(Some),
            Some(_) => _ = tried.session.adopt(&tried.reply).await,
            None if tried.reply.response.is_none() && tried.session.current_wire().await.is_dead() => return Ok(None),
            None => protocol::stateless_only(&session).await,
        }
        Ok::<_, RunError>(Some(Vec::new()))
    };
    let ((), older) = join(probe(&session), older).await;
    run.close_wires(|_| true).await;
    // Some servers run only once at a time, so a process that died beside the first gets a second chance.
    let mut checked = match older? {
        Some(checked) => checked,
        None => match initialize(run, Revision::NEWEST_HANDSHAKE).await? {
            tried if tried.reply.result().is_some() && only.is_none() => check_handshake_era(run, tried, None).await?,
            _ => Vec::new(),
        },
    };
    checked.push(STATELESS);
    Ok(checked)
}

async fn check_handshake_era(run: &Arc<Run>, first: Tried, only: Option<Revision>) -> Result<Vec<Revision>, RunError> {
    let asked = first.session.revision;
    let Some(session) = first.session.adopt(&first.reply).await else {
        let offered = offered(&first.reply).unwrap_or_default();
        run.fall_short(format!("the server offers revision {offered}, which mcp-lab does not know for a handshake"));
        return Ok(vec![asked]);
    };
    if only.is_some_and(|only| only != session.revision) {
        return Err(not_spoken(asked, &first.reply));
    }
    let mut checked = vec![session.revision];
    finish_and_probe(&session).await;
    // The rules of the old transport belong to the oldest revision.
    let is_wanted = |older: &Revision| match run.options.revisions {
        Revisions::All => true,
        Revisions::Newest => *older == OLDEST && session.transport() == TransportKind::Sse,
        Revisions::Only(_) => false,
    };
    for older in Revision::ALL.into_iter().rev().filter(|it| it.has_handshake() && *it != asked).filter(is_wanted) {
        run.close_wires(|wire| wire.revision().has_handshake()).await;
        if checked.contains(&older) || run.is_abandoned() {
            continue;
        }
        let Ok(tried) = initialize(run, older).await else { break };
        let session = tried.session.adopt(&tried.reply).await;
        if let Some(session) = session.filter(|session| tried.reply.result().is_some() && session.revision == older) {
            checked.push(older);
            finish_and_probe(&session).await;
        }
    }
    Ok(checked)
}

async fn finish_and_probe(session: &Session) {
    session.notification(method::INITIALIZED, Value::Null).send().await;
    probe(session).await;
}

async fn probe(session: &Session) {
    protocol::probe(session).await;
    let denied = lock(&session.run.denied).clone();
    if let Some(method) = &denied {
        session.run.fall_short(wants_credentials(&session.run, &format!(" for `{method}`")));
    }
    protocol::authorization(session, denied.as_deref()).await;
}

/// Both openings have failed. Returns a handshake that another way has opened, or else the
/// revisions to judge the failure by.
async fn try_other_ways(
    run: &Arc<Run>,
    tried: Tried,
    only: Option<Revision>,
) -> Result<Result<Tried, Vec<Revision>>, RunError> {
    let (asked, reply) = (tried.session.revision, &tried.reply);
    let is_wanted = |revision| only.is_none_or(|only| only == revision);
    end_if_abandoned(run)?;
    if let Some(failure) = &reply.failure {
        return Err(RunError::Unreachable(format!("it cannot be reached: {failure}")));
    }
    if matches!(reply.status, Some(401 | 403)) {
        run.fall_short(wants_credentials(run, ""));
        protocol::authorization(&tried.session, Some(method::INITIALIZE)).await;
        return Ok(Err(vec![only.unwrap_or(asked)]));
    }
    let wire = tried.session.current_wire().await;
    let ending = wire.ending();
    wire.close(run.options.timeout).await;
    // A server may word its "no such path" as an error with no id.
    let is_wrong_path =
        matches!(reply.status, Some(404 | 405)) && reply.response.as_ref().is_some_and(|it| it["id"].is_null());
    let is_answered = reply.response.is_some() && !is_wrong_path;
    if is_answered {
        if let Some(stateless) = stateless_without_discovery(run).await? {
            if !is_wanted(STATELESS) {
                return Err(RunError::NotSpoken { wanted: asked, offered: Some(STATELESS.to_string()) });
            }
            join(probe(&stateless), protocol::stateless_only(&stateless)).await;
            return Ok(Err(vec![STATELESS]));
        }
        if let Some(opened) = other_handshakes(run, asked, only).await? {
            return Ok(Ok(opened));
        }
    }
    if matches!(reply.status, Some(400 | 404 | 405)) {
        run.is_old_sse.store(true, Relaxed);
        match initialize(run, asked).await {
            Ok(opened) if opened.reply.result().is_some() => return Ok(Ok(opened)),
            Ok(refused) => return Ok(Err(broken(run, Some(OLDEST), &refused.reply))),
            Err(error) if has_opened_stream(run) => {
                run.fall_short(format!("the HTTP+SSE transport could not be opened: {error}"));
                return Ok(Err(vec![OLDEST]));
            }
            Err(_) => run.is_old_sse.store(false, Relaxed),
        }
    }
    match (ending, reply.status) {
        (Some(ending), _) if !has_said_anything(run) || ending.limit.is_some() => {
            Err(RunError::Unreachable(ending.to_string()))
        }
        (_, None) if !has_said_anything(run) => Err(silent(run, &wire)),
        (_, Some(status)) if !is_answered && !looks_like_mcp(reply) => Err(not_mcp(run, status, reply)),
        _ if only.is_some() && reply.error().is_some_and(|error| error["data"]["supported"].is_array()) => {
            Err(not_spoken(only.unwrap_or(asked), reply))
        }
        // Of responses that could not be read, only the transcript shows which era they belong to.
        (_, None) if !is_answered => Ok(Err(broken(run, only, reply))),
        _ => Ok(Err(broken(run, only.or(Some(asked)), reply))),
    }
}

async fn stateless_without_discovery(run: &Arc<Run>) -> Result<Option<Session>, RunError> {
    let session = Session::connect(run, STATELESS, features::client_capabilities(STATELESS)).await?;
    let wire = session.current_wire().await;
    let unknown_version = json!({"_meta": {meta::PROTOCOL_VERSION: protocol::INVENTED_VERSION}});
    for params in [Value::Null, unknown_version] {
        let mut listing = session.request(method::TOOLS_LIST, params).dispatch(&wire);
        listing.settle(session.patience(&wire)).await;
        if marks_era(&listing.reply) {
            return Ok(Some(session));
        }
    }
    wire.give_up();
    wire.close(run.options.timeout).await;
    Ok(None)
}

/// A server may refuse a revision instead of offering another, and a faulty one may refuse our id.
async fn other_handshakes(run: &Arc<Run>, asked: Revision, only: Option<Revision>) -> Result<Option<Tried>, RunError> {
    let older = Revision::ALL.into_iter().rev().filter(|older| *older < asked && only.is_none());
    for revision in older.chain([asked]) {
        let session = Session::connect(run, revision, features::client_capabilities(revision)).await?;
        let wire: Arc<Wire> = session.current_wire().await;
        let request = session.initialize(revision.as_str());
        let request = if revision == asked { request.with_id("open") } else { request };
        let reply = request.send_on(&wire).await;
        if reply.result().is_some() {
            return Ok(Some(Tried { session, reply }));
        }
        wire.close(run.options.timeout).await;
    }
    Ok(None)
}

/// A limit that is met this early leaves nothing to report on.
fn end_if_abandoned(run: &Run) -> Result<(), RunError> {
    run.incomplete().filter(|_| run.is_abandoned()).map_or(Ok(()), |limit| Err(RunError::Unreachable(limit)))
}

fn marks_era(reply: &Reply) -> bool {
    reply.response.as_deref().is_some_and(era::is_stateless_response)
}
