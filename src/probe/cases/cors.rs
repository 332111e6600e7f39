//! Asks as a browser does for a page on this machine, such as an inspector. A server need not let pages in,
//! but one that does must let them use MCP's headers.

use http::Method;

use crate::probe::case::*;
use crate::transport::{HttpRequest, Target};

pub const CASE: Case = Case::new("cors", |session, _| Box::pin(send(session))).only_if(Session::is_http);

const LOCAL_PAGE: &str = "http://localhost:6274";

async fn send(session: &Session) {
    let Target::Http(endpoint) = &session.run.target else { return };
    let has_session = session.connection().await.has_session();
    let wanted = [
        ("content-type", true),
        (headers::METHOD, session.is_stateless()),
        (headers::NAME, session.is_stateless()),
        (headers::PROTOCOL_VERSION, session.revision.has_version_header()),
        (headers::SESSION_ID, has_session),
    ];
    let wanted: Vec<_> = wanted.into_iter().filter(|(_, is_needed)| *is_needed).map(|(name, _)| name).collect();
    let preflight = HttpRequest { verb: Method::OPTIONS, url: Some(endpoint.url.clone()), ..HttpRequest::default() }
        .header("origin", LOCAL_PAGE)
        .header("access-control-request-method", "POST")
        .header("access-control-request-headers", &wanted.join(","));
    let Some(mut preflight) = session.http(preflight).anonymous().start().await else { return };
    preflight.settle(HEAD_WAIT).await;
    let lets_pages_in = preflight.reply.headers.get("access-control-allow-origin").is_some();
    if lets_pages_in
        && has_session
        && let Some(page) = session.another_unopened(json!({})).await
    {
        let initialize = page.initialize(session.revision.as_str()).header("origin", LOCAL_PAGE);
        page.send_and_leave(initialize).await;
    }
}
