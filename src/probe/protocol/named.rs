//! The stateless envelope and headers on calls, gets and reads, which servers often route apart from lists.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::INVENTED_VERSION;
use crate::mcp::headers::{self, METHOD, NAME};
use crate::mcp::{List, meta, method};
use crate::probe::request::send_all;
use crate::probe::session::Session;
use crate::rules::features::ABSENT;
use crate::transcript::TransportKind;

pub async fn probe(session: &Session) {
    if session.revision.has_handshake() {
        return;
    }
    let session = session.probe("named-requests");
    let kinds = [
        (List::TOOLS, method::TOOLS_CALL),
        (List::PROMPTS, method::PROMPTS_GET),
        (List::RESOURCES, method::RESOURCES_READ),
    ];
    let declared = kinds.into_iter().filter(|(list, _)| session.capabilities().get(list.capability).is_some());
    join_all(declared.map(|(list, method)| variants(&session, list, method))).await;
}

async fn variants(session: &Session, list: List, method: &str) {
    let name = harmless(session, list).await.unwrap_or_else(|| format!("{ABSENT}:name"));
    let request = || session.request(method, json!({list.key: name}));
    let proper = request().send().await;
    // What is slow or bulky would be so many times more.
    if proper.response.is_none() || proper.is_bulky() {
        return;
    }
    let mut all = Vec::new();
    if proper.result().is_some() {
        all.push(request().without_meta(meta::CLIENT_CAPABILITIES));
        all.push(request().with_meta(meta::PROTOCOL_VERSION, INVENTED_VERSION));
    }
    if session.transport() == TransportKind::Http {
        let (other, accented) = (format!("{ABSENT}:other"), format!("{ABSENT}:é"));
        let with_accent = || session.request(method, json!({list.key: accented}));
        all.extend([
            request().without_header(METHOD),
            request().header(METHOD, list.method),
            request().without_header(NAME),
            request().header(NAME, &other),
            request().header(NAME, headers::encode_base64(&other)),
            request().header(NAME, headers::encode_base64(&name)),
            request().header(NAME, [headers::encode(&name).as_bytes(), b"\xe9"].concat()),
            // Here the raw bytes agree with the body, so that only a check of the characters refuses them.
            with_accent().header(NAME, &accented),
            with_accent(),
        ]);
    }
    send_all(all).await;
}

/// The name of something that exists, needs no argument, and may be used.
async fn harmless(session: &Session, list: List) -> Option<String> {
    if list == List::TOOLS {
        return session.quick_tool();
    }
    let needs_nothing = |entry: &&Value| {
        entry["arguments"].as_array().into_iter().flatten().all(|argument| argument["required"] != true)
    };
    let listing = session.ask(list.method, Value::Null).await;
    Some(list.entries(listing.result()?).iter().find(needs_nothing)?[list.key].as_str()?.to_owned())
}
