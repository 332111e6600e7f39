//! Spoils the stateless envelope and headers of calls, gets and reads, which servers often route apart from lists.

use crate::mcp::headers::{METHOD, NAME};
use crate::probe::case::*;

pub const CASE: Case =
    Case::new("named-requests", |session, context| Box::pin(send(session, context))).only_if(Session::is_stateless);

async fn send(session: &Session, context: &Context) {
    let declared = List::OF_CAPABILITIES.into_iter().filter(|list| session.declares(list.capability));
    join_all(declared.map(|list| send_variants(session, context, list))).await;
}

async fn send_variants(session: &Session, context: &Context, list: List) {
    let name = harmless_name(session, context, list).await.unwrap_or_else(|| format!("{ABSENT}:name"));
    let request = || session.request(list.used_by, json!({list.key: name}));
    let proper = request().send().await;
    // What is slow or bulky once is not worth asking for ten times more.
    if proper.response.is_none() || proper.is_bulky() {
        return;
    }
    let mut all = Vec::new();
    if proper.result().is_some() {
        all.push(request().without_meta(meta::CLIENT_CAPABILITIES));
        all.push(request().with_meta(meta::PROTOCOL_VERSION, INVENTED_VERSION));
    }
    if session.is_http() {
        let (other, accented) = (format!("{ABSENT}:other"), format!("{ABSENT}:é"));
        let with_accent = || session.request(list.used_by, json!({list.key: accented}));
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
async fn harmless_name(session: &Session, context: &Context, list: List) -> Option<String> {
    if list == List::TOOLS {
        return Some(
            context.tools().quick.iter().find(|tool| tool.required_arguments().next().is_none())?.name().to_owned(),
        );
    }
    let needs_nothing = |entry: &&Value| {
        entry["arguments"].as_array().into_iter().flatten().all(|argument| argument["required"] != true)
    };
    let listing = session.ask(list.method, Value::Null).await;
    Some(list.entries(listing.result()?).iter().find(needs_nothing)?[list.key].as_str()?.to_owned())
}
