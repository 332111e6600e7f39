//! Calls whose `Mcp-Param-*` headers are wrong, missing, or right in an unusual form.

use serde_json::Value;

use super::calls::{CALL, params};
use super::send_all;
use crate::mcp::Tool;
use crate::mcp::headers::{ParamHeader, encode, encode_base64};
use crate::probe::request::Request;
use crate::probe::session::Session;
use crate::schema::generate::{Clues, Style};
use crate::transcript::TransportKind;

const MOST_PARAMETERS: usize = 10;

pub async fn probe(session: &Session, tools: &[&Tool], clues: &Clues) {
    if session.transport() != TransportKind::Http || session.revision.has_handshake() {
        return;
    }
    let session = session.probe("param-headers");
    let mirrored =
        tools.iter().flat_map(|tool| ParamHeader::find(tool.input_schema()).0.into_iter().map(move |one| (tool, one)));
    let each = mirrored
        .take(MOST_PARAMETERS)
        .filter_map(|(tool, one)| variants(&session, params(tool, Style::Full, clues), &one));
    send_all(each.flatten()).await;
}

fn variants(session: &Session, params: Value, mirrored: &ParamHeader) -> Option<Vec<Request>> {
    let (header, text) = (mirrored.header(), mirrored.text(&params["arguments"])?);
    let (name, parents) = mirrored.path.split_last()?;
    let with = |value: Option<Value>| {
        let mut params = params.clone();
        let parent =
            parents.iter().try_fold(&mut params["arguments"], |value, step| value.get_mut(step))?.as_object_mut()?;
        let old = parent.shift_remove(name)?;
        parent.extend(value.map(|value| (name.clone(), value)));
        Some((session.request(CALL, params), old))
    };
    let (absent, value) = with(None)?;
    let proper = || session.request(CALL, params.clone());
    let other = match value {
        Value::Bool(value) => (!value).to_string(),
        _ => format!("{text}7"),
    };
    let mut all = vec![
        proper().header(&header, encode(&other)),
        proper().header(&header, encode_base64(&other)),
        proper().without_header(&header),
        proper().header(&header, encode_base64(&text)),
        absent,
        with(Some(Value::Null))?.0,
    ];
    if value.is_string() {
        // The raw bytes agree with the body, so only a check of the characters refuses them.
        all.push(with(Some("año".into()))?.0.header(&header, "año"));
    } else if value.is_i64() {
        all.push(proper().header(&header, format!("{text}.0")));
    }
    Some(all)
}
