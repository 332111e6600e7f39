//! Probes for JSON-RPC, the lifecycles and the transports.

mod auth;
mod handshake;
mod headers;
mod jsonrpc;
mod stateless;
mod streams;

use futures_util::join;
use serde_json::Value;

pub use self::auth::probe as authorization;
pub use self::stateless::without_handshake as stateless_only;
use super::features;
use super::request::Request;
use super::session::Session;
use crate::transcript::TransportKind;

/// Well formed, and older than MCP, so that no server can have it.
pub const INVENTED_VERSION: &str = "1999-01-01";
/// The `.invalid` domain is reserved, so no server can have listed it.
const FOREIGN_ORIGIN: &str = "http://rebound.invalid";

/// Areas whose rules only the probes of one side provoke.
const OWN_AREAS: [&str; 6] = ["auth", "batch", "discover", "ping", "sse", "version"];
const FEATURE_AREAS: [&str; 8] =
    ["tools", "resources", "prompts", "content", "completion", "pagination", "mrtr", "sampling"];

/// Runs every probe that bears on the session's revision, those of the features included.
pub async fn probe(session: &Session) {
    let features = async {
        if session.run.wants_more_than(&OWN_AREAS) {
            features::probe(session).await;
            // Only now is every page of tools known, and with it which are safe to call.
            headers::names(session).await;
        }
    };
    if !session.run.wants_more_than(&FEATURE_AREAS) {
        return features.await;
    }
    let listening = streams::listen(session).await;
    let plain = Plain::find(session).await;
    // These must go out with nothing else under way; their replies are watched for meanwhile.
    let unanswered = jsonrpc::fenced(session).await;
    let era = async {
        match session.revision.is_stateless() {
            true => stateless::probe(session, plain).await,
            false => handshake::probe(session).await,
        }
    };
    let transport = async {
        if session.transport() != TransportKind::Stdio {
            headers::probe(session, plain).await;
        }
    };
    join!(features, era, transport, jsonrpc::probe(session, plain), unanswered.watch(), listening.watch(session));
}

/// A request with no params that this server is known to serve, so that a variant of it has one fault only.
#[derive(Clone, Copy)]
struct Plain(&'static str);

impl Plain {
    async fn find(session: &Session) -> Self {
        let session = session.probe("plain-request");
        let trivial = if session.revision.is_stateless() { "server/discover" } else { "ping" };
        let lists = [("tools", "tools/list"), ("prompts", "prompts/list"), ("resources", "resources/list")];
        let declared =
            |feature: &str| session.capabilities().is_null() || session.capabilities().get(feature).is_some();
        let mut served = None;
        // A list is preferred, since servers often treat the trivial request apart from the rest.
        for method in lists.into_iter().filter(|(feature, _)| declared(feature)).map(|(_, method)| method) {
            if served.is_none() && session.ask(method, Value::Null).await.result().is_some() {
                served = Some(method);
            }
        }
        session.trivial().send().await;
        Self(served.unwrap_or(trivial))
    }

    fn request(self, session: &Session) -> Request {
        session.request(self.0, Value::Null)
    }
}

async fn send_all(requests: impl IntoIterator<Item = Request>) {
    futures_util::future::join_all(requests.into_iter().map(Request::send)).await;
}
