//! Sends headers that are missing or disagree with the body, which must be refused, and right ones in another spelling.

use crate::mcp::Revision;
use crate::mcp::headers::{METHOD, PROTOCOL_VERSION};
use crate::probe::case::*;

pub const CASE: Case = Case::new("mirrored-headers", |session, _| Box::pin(send(session)))
    .only_if(|session| session.is_http() && session.is_stateless());

async fn send(session: &Session) {
    send_all([
        session.plain().without_header(PROTOCOL_VERSION),
        session.plain().header(PROTOCOL_VERSION, Revision::NEWEST_HANDSHAKE.as_str()),
        session
            .plain()
            .with_meta(meta::PROTOCOL_VERSION, INVENTED_VERSION)
            .header(PROTOCOL_VERSION, session.revision.as_str()),
        session.plain().without_header(METHOD),
        session.plain().header(METHOD, method::TEMPLATES_LIST),
        session.plain().header(METHOD, session.plain_method().to_uppercase()),
        session.plain().respelled(),
    ])
    .await;
}
