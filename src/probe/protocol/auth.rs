//! Requests with no token and with a bad one, and the metadata of a protected server.

use serde_json::Value;
use url::Url;

use crate::jsonrpc::Code;
use crate::mcp::method;
use crate::probe::request::Request;
use crate::probe::session::Session;
use crate::rules::{challenge, probes};
use crate::transcript::TransportKind;
use crate::transport::{HttpRequest, Target};

/// `denied` is a method that the server has refused for want of credentials.
pub async fn probe(session: &Session, denied: Option<&str>) {
    let Target::Http(endpoint) = &session.run.target else { return };
    if session.transport() != TransportKind::Http || (denied.is_none() && endpoint.headers.is_empty()) {
        return;
    }
    let request = |session: &Session| -> Request {
        match denied {
            Some(method::INITIALIZE) => session.initialize(session.revision.as_str()),
            _ => session
                .request(denied.filter(|method| method.ends_with("/list")).unwrap_or(method::TOOLS_LIST), Value::Null),
        }
        .anonymous()
    };
    let refusal = request(&session.probe(probes::NO_TOKEN)).send().await;
    if refusal.result().is_some() || refusal.code() == Some(Code::METHOD_NOT_FOUND) {
        return;
    }
    let bad_token = session.probe(probes::BAD_TOKEN);
    request(&bad_token).header("authorization", "Bearer mcp-lab-invalid-token").send().await;

    let session = session.probe("auth-metadata");
    let named = refusal.headers.get("www-authenticate").and_then(|it| challenge::parameter(it, "resource_metadata"));
    // A server must not be able to point us at a third party.
    let named = named.and_then(|url| Url::parse(&url).ok()).filter(|url| url.origin() == endpoint.url.origin());
    for url in named.map_or_else(|| challenge::well_known(&endpoint.url), |named| vec![named]) {
        let get = HttpRequest { url: Some(url), ..HttpRequest::default() }.header("accept", "application/json");
        if session.trivial().instead(get).anonymous().send().await.status == Some(200) {
            break;
        }
    }
}
