//! Calls tools with `Mcp-Param-*` headers that are wrong, missing, or right in an unusual form.

use crate::mcp::headers::{ParamHeader, encode, encode_base64};
use crate::probe::case::*;
use crate::schema::generate::Style;

pub const CASE: Case = Case::new("param-headers", |session, context| Box::pin(send(session, context)))
    .only_if(|session| session.is_http() && session.is_stateless());

const MOST_PARAMETERS: usize = 10;

async fn send(session: &Session, context: &Context) {
    let (tools, mut mirrored) = (context.tools(), Vec::new());
    for tool in &tools.quick {
        mirrored.extend(ParamHeader::find(tool.input_schema()).0.into_iter().map(|header| (tool, header)));
    }
    let mut all = Vec::new();
    for (tool, header) in mirrored.iter().take(MOST_PARAMETERS) {
        // This style has every member, also those that the tool has worked without.
        all.extend(variants(session, &call_params(tool, Style::Choice(0), &tools.clues), header).unwrap_or_default());
    }
    send_all(all).await;
}

/// `None` if the params lack the mirrored argument.
fn variants(session: &Session, params: &Value, mirrored: &ParamHeader) -> Option<Vec<Request>> {
    let (header, text) = (mirrored.header(), mirrored.text(&params["arguments"])?);
    let call = |params| session.request(method::TOOLS_CALL, params);
    let proper = || call(params.clone());
    let value = mirrored.path.iter().fold(&params["arguments"], |value, name| &value[name]);
    let other = value.as_bool().map_or_else(|| format!("{text}7"), |value| (!value).to_string());
    let mut all = vec![
        proper().header(&header, encode(&other)),
        proper().header(&header, encode_base64(&other)),
        proper().without_header(&header),
        proper().header(&header, encode_base64(&text)),
        call(with_argument(params, mirrored, None)?),
        call(with_argument(params, mirrored, Some(Value::Null))?),
    ];
    if value.is_string() {
        // The raw bytes agree with the body, so only a check of the characters refuses them.
        all.push(call(with_argument(params, mirrored, Some("año".into()))?).header(&header, "año"));
    } else if value.is_i64() {
        all.push(proper().header(&header, format!("{text}.0")));
    }
    Some(all)
}

/// The params with the mirrored argument replaced, or left out.
fn with_argument(params: &Value, mirrored: &ParamHeader, value: Option<Value>) -> Option<Value> {
    let (mut params, (name, parents)) = (params.clone(), mirrored.path.split_last()?);
    let parent = parents.iter().try_fold(&mut params["arguments"], |value, step| value.get_mut(step))?;
    parent.as_object_mut()?.shift_remove(name);
    if let Some(value) = value {
        parent[name] = value;
    }
    Some(params)
}
