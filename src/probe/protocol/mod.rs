//! Probes for JSON-RPC, the lifecycles and the transports.

mod auth;
mod handshake;
mod headers;
mod jsonrpc;
mod named;
mod stateless;
mod streams;

use futures_util::join;
use serde_json::Value;

pub use self::auth::probe as authorization;
pub use self::stateless::without_handshake as stateless_only;
use super::features;
use super::request::Request;
use super::session::Session;
use crate::mcp::{List, method};
use crate::transcript::TransportKind;

/// Well formed, and older than MCP, so that no server can have it.
pub const INVENTED_VERSION: &str = "1999-01-01";
const FUTURE_VERSION: &str = "2999-01-01";
/// The `.invalid` domain is reserved, so no server can have listed it.
const FOREIGN_ORIGIN: &str = "http://rebound.invalid";

/// The plain request goes out some fifty times.
const HEAVIEST_PLAIN_RESULT: usize = 256 << 10;

/// Areas whose rules only the probes of one side provoke.
const OWN_AREAS: [&str; 6] = ["auth", "batch", "discover", method::PING, "sse", "version"];
const FEATURE_AREAS: [&str; 8] =
    ["tools", "resources", "prompts", "content", "completion", "pagination", "mrtr", "sampling"];

/// Runs every probe that bears on the session's revision, those of the features included.
pub async fn probe(session: &Session) {
    let features = async {
        if session.run.wants_more_than(&OWN_AREAS) {
            features::probe(session).await;
            // Only now is every page of tools known, and with it which are safe to call.
            named::probe(session).await;
        }
    };
    if !session.run.wants_more_than(&FEATURE_AREAS) {
        return features.await;
    }
    let listening = streams::listen(session).await;
    jsonrpc::back_to_back(session).await;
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
    jsonrpc::large_request(session).await;
}

/// A request with no params that this server is known to serve, so that a variant of it has one fault only.
#[derive(Clone, Copy)]
struct Plain(&'static str);

impl Plain {
    async fn find(session: &Session) -> Self {
        let session = session.probe("plain-request");
        let declared = session.capabilities();
        let lists = List::OF_CAPABILITIES.into_iter();
        let mut served = None;
        // A list is preferred, since servers often treat the trivial request apart from the rest.
        for list in lists.filter(|list| declared.is_null() || declared.get(list.capability).is_some()) {
            let reply = session.ask(list.method, Value::Null).await;
            if reply.result().is_some() && reply.weight() <= HEAVIEST_PLAIN_RESULT {
                served = Some(list.method);
                break;
            }
        }
        session.trivial().send().await;
        Self(served.unwrap_or(session.trivial_method()))
    }

    fn request(self, session: &Session) -> Request {
        session.request(self.0, Value::Null)
    }
}
