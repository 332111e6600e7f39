//! Requests over HTTP with one header wrong or missing.

use futures_util::join;
use serde_json::json;
use tokio::time::timeout;

use super::streams::HEAD_WAIT;
use super::{FOREIGN_ORIGIN, FUTURE_VERSION, INVENTED_VERSION, Plain};
use crate::mcp::headers::{METHOD, PROTOCOL_VERSION, SESSION_ID};
use crate::mcp::{Revision, meta, method};
use crate::probe::request::send_all;
use crate::probe::session::Session;
use crate::transcript::TransportKind;
use crate::transport::{HttpRequest, OldSseLink, Target};

pub async fn probe(session: &Session, plain: Plain) {
    match session.transport() {
        TransportKind::Sse => old_origin(session).await,
        _ if session.revision.is_stateless() => _ = join!(origin(session, plain), mirrored(session, plain)),
        _ => _ = join!(origin(session, plain), version(session, plain), sessions(session, plain), other_verbs(session)),
    }
}

async fn origin(session: &Session, plain: Plain) {
    let session = session.probe("origin");
    // The last two fool a check that looks only at how an origin begins.
    let origins = [FOREIGN_ORIGIN, "http://localhost.rebound.invalid", "http://127.0.0.1.rebound.invalid"];
    let posts = send_all(origins.map(|origin| plain.request(&session).header("origin", origin)));
    let opening = async {
        session.revision.has_handshake().then_some(())?;
        let fresh = Session::connect(&session.run, session.revision, json!({})).await.ok()?.probe("origin");
        let initialize = fresh.initialize(session.revision.as_str()).header("origin", FOREIGN_ORIGIN);
        fresh.adopt(&initialize.send().await).await
    };
    join!(posts, opening);
}

/// A server may check its headers on POST alone. The session is one that nothing else needs.
async fn other_verbs(session: &Session) -> Option<()> {
    let session = session.probe("other-verbs").another(json!({})).await?;
    let get = || session.trivial().instead(HttpRequest::get_stream());
    get().header("origin", FOREIGN_ORIGIN).start().await?.head(HEAD_WAIT).await;
    if session.revision.has_version_header() {
        get().header(PROTOCOL_VERSION, INVENTED_VERSION).start().await?.head(HEAD_WAIT).await;
    }
    if session.current_wire().await.has_session() {
        session.trivial().instead(HttpRequest::delete()).header("origin", FOREIGN_ORIGIN).send().await;
    }
    Some(())
}

async fn old_origin(session: &Session) {
    let run = &session.run;
    if let Target::Http(endpoint) = &run.target {
        let get = HttpRequest::get_stream().header("origin", FOREIGN_ORIGIN);
        if let Ok(Ok((link, _))) =
            timeout(session.timeout(), OldSseLink::open(endpoint, &run.recorder, &run.name, get)).await
        {
            drop(link);
        }
    }
}

async fn version(session: &Session, plain: Plain) {
    if session.revision.has_version_header() {
        let session = session.probe("version-header");
        let wrong = [INVENTED_VERSION, FUTURE_VERSION, "banana"];
        let wrong = wrong.map(|version| plain.request(&session).header(PROTOCOL_VERSION, version));
        send_all(wrong.into_iter().chain([plain.request(&session).without_header(PROTOCOL_VERSION)])).await;
    }
}

async fn sessions(session: &Session, plain: Plain) -> Option<()> {
    let session = session.probe("sessions");
    session.current_wire().await.has_session().then_some(())?;
    plain.request(&session).without_header(SESSION_ID).send().await;
    let doomed = session.another(json!({})).await?;
    let wire = doomed.current_wire().await;
    let deleted = doomed.trivial().instead(HttpRequest::delete()).send().await;
    if matches!(deleted.status, Some(200..300)) {
        plain.request(&doomed).dispatch(&wire).settle(session.timeout()).await;
        let get = doomed.trivial().instead(HttpRequest::get_stream());
        get.dispatch(&wire).head(HEAD_WAIT).await;
        wire.give_up();
    }
    Some(())
}

async fn mirrored(session: &Session, plain: Plain) {
    let session = session.probe("mirrored-headers");
    let request = || plain.request(&session);
    send_all([
        request().without_header(PROTOCOL_VERSION),
        request().header(PROTOCOL_VERSION, Revision::NEWEST_HANDSHAKE.as_str()),
        request()
            .with_meta(meta::PROTOCOL_VERSION, INVENTED_VERSION)
            .header(PROTOCOL_VERSION, session.revision.as_str()),
        request().without_header(METHOD),
        request().header(METHOD, method::TEMPLATES_LIST),
        request().header(METHOD, plain.0.to_uppercase()),
        request().respelled(),
    ])
    .await;
}
