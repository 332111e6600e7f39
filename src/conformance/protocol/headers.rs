//! Requests over HTTP with one header wrong or missing.

use futures_util::future::join_all;
use futures_util::join;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{FOREIGN_ORIGIN, INVENTED_VERSION, Plain, send_all};
use crate::conformance::session::Session;
use crate::mcp::Revision;
use crate::mcp::headers::{self, METHOD, NAME, PROTOCOL_VERSION, SESSION_ID};
use crate::transcript::TransportKind;
use crate::transport::{HttpRequest, OldSseLink, Target};

pub async fn probe(session: &Session, plain: Plain) {
    match session.transport() {
        TransportKind::Sse => old_origin(session).await,
        _ if session.revision.is_stateless() => _ = join!(origin(session, plain), mirrored(session, plain)),
        _ => _ = join!(origin(session, plain), version(session, plain), sessions(session, plain)),
    }
}

async fn origin(session: &Session, plain: Plain) {
    let session = session.probe("origin");
    // The last two fool a check that looks only at how an origin begins.
    let origins = [FOREIGN_ORIGIN, "http://localhost.rebound.invalid", "http://127.0.0.1.rebound.invalid"];
    let posts = send_all(origins.map(|origin| plain.request(&session).header("origin", origin)));
    let others = async {
        let other = session.another(json!({})).await.filter(|_| session.revision.has_handshake())?;
        let get = other.trivial().instead(HttpRequest::get_stream()).header("origin", FOREIGN_ORIGIN);
        get.start().await?.head(super::streams::HEAD_WAIT).await;
        let fresh = Session::connect(&session.run, session.revision, json!({})).await.ok()?.probe("origin");
        let initialize = fresh.initialize(session.revision.as_str()).header("origin", FOREIGN_ORIGIN);
        fresh.adopt(&initialize.send().await).await
    };
    join!(posts, others);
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
        let wrong = [INVENTED_VERSION, "2999-01-01", "banana"];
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
        get.dispatch(&wire).head(super::streams::HEAD_WAIT).await;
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
            .edit(|message| message["params"]["_meta"][crate::mcp::meta::PROTOCOL_VERSION] = INVENTED_VERSION.into())
            .header(PROTOCOL_VERSION, session.revision.as_str()),
        request().without_header(METHOD),
        request().header(METHOD, "resources/templates/list"),
        request().header(METHOD, plain.0.to_uppercase()),
        request().capitalized(),
    ])
    .await;
}

/// Each kind of request that `Mcp-Name` mirrors, for something that exists if it is harmless to use.
pub async fn names(session: &Session) {
    if session.transport() != TransportKind::Http || session.revision.has_handshake() {
        return;
    }
    let session = session.probe("name-header");
    let kinds = [("tools", "tools/call"), ("prompts", "prompts/get"), ("resources", "resources/read")];
    let declared = kinds.into_iter().filter(|(feature, _)| session.capabilities().get(feature).is_some());
    join_all(declared.map(async |(feature, method)| {
        let listing = session.ask(&format!("{feature}/list"), Value::Null).await;
        let listed = listing.result().and_then(|result| result[feature].as_array()).map_or(&[][..], Vec::as_slice);
        let params = harmless_params(&session, feature, listed);
        let name = headers::named_member(method).and_then(|member| params[member].as_str()).unwrap_or_default();
        let request = || session.request(method, params.clone());
        // A call that takes its time would do so five times more.
        if request().send().await.response.is_none() {
            return;
        }
        send_all([
            request().without_header(NAME),
            request().header(NAME, "mcp-lab-another-name"),
            request().header(NAME, headers::encode_base64("mcp-lab-another-name")),
            request().header(NAME, headers::encode_base64(name)),
            request().header(NAME, [headers::encode(name).as_bytes(), b"\xe9"].concat()),
        ])
        .await;
        // Here the raw bytes agree with the body, so that only a check of the characters refuses them.
        let accented = format!("mcp-lab-no-such-{}", 'é');
        let member = headers::named_member(method).unwrap_or_default();
        let raw = session.request(method, json!({member: accented}));
        send_all([raw.clone().header(NAME, &accented), session.request(method, json!({member: accented}))]).await;
    }))
    .await;
}

fn harmless_params(session: &Session, feature: &str, listed: &[Value]) -> Value {
    let needs_nothing = |prompt: &&Value| {
        prompt["arguments"].as_array().into_iter().flatten().all(|argument| argument["required"] != true)
    };
    let params = match feature {
        "tools" => {
            let tool = session.safe_tools().into_iter().find(|tool| tool.required_arguments().next().is_none());
            tool.map(|tool| json!({"name": tool.name(), "arguments": {}}))
        }
        "prompts" => listed.iter().find(needs_nothing).map(|prompt| json!({"name": prompt["name"]})),
        _ => listed.first().map(|resource| json!({"uri": resource["uri"]})),
    };
    params.unwrap_or_else(|| json!({if feature == "resources" { "uri" } else { "name" }: "mcp-lab:no-such-thing"}))
}
