//! From the bytes of a line or body to its reply, the same way on both transports.

use bytes::Bytes;
use http::StatusCode;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Context, Handler, Received, Reply};
use crate::jsonrpc::{Code, ErrorObject, Flaw, Outline, Payload, number};
use crate::mcp::Revision;

const BATCH_LIMIT: usize = 100;

pub enum Input {
    Single(Received),
    Batch(Vec<Received>),
    Unusable { id: Option<String>, error: ErrorObject },
}

impl Input {
    pub fn parse(text: Bytes) -> Self {
        // Windows PowerShell puts a BOM before what it pipes.
        let text = if text.starts_with(b"\xef\xbb\xbf") { text.slice(3..) } else { text };
        match serde_json::from_slice(&text) {
            Ok(Value::Array(entries)) if entries.is_empty() => Self::invalid("A batch must not be empty"),
            Ok(Value::Array(entries)) if entries.len() > BATCH_LIMIT => {
                Self::invalid(format!("A batch may hold at most {BATCH_LIMIT} messages"))
            }
            Ok(Value::Array(entries)) => {
                let texts: Vec<&RawValue> = serde_json::from_slice(&text).unwrap_or_default();
                let texts = texts.iter().map(|entry| text.slice_ref(entry.get().as_bytes()));
                Self::Batch(
                    entries.into_iter().zip(texts).map(|(json, text)| Received { json, text, batched: true }).collect(),
                )
            }
            Ok(json) => Self::Single(Received { json, text, batched: false }),
            Err(_) if Payload::new(text.clone()).flaw() == Some(Flaw::BeyondLimits) => Self::Unusable {
                id: id_as_sent(&text).map(str::to_owned),
                error: ErrorObject::new(
                    Code::INVALID_REQUEST,
                    "The JSON is nested 128 deep or more, or holds a lone surrogate or a number out of range",
                ),
            },
            Err(error) => Self::Unusable {
                id: None,
                error: ErrorObject::new(Code::PARSE_ERROR, "Parse error").with_data(error.to_string().into()),
            },
        }
    }

    pub fn invalid(reason: impl Into<String>) -> Self {
        Self::Unusable { id: None, error: ErrorObject::new(Code::INVALID_REQUEST, reason) }
    }

    pub fn single(&self) -> Option<&Value> {
        match self {
            Self::Single(message) => Some(&message.json),
            _ => None,
        }
    }

    pub async fn answer(self, handler: &impl Handler, context: &Context) -> Option<Reply> {
        let refuse = |id: Option<&str>, error| {
            Some(error_reply(id, &error, handler.revision(context)).with_status(StatusCode::BAD_REQUEST))
        };
        match self {
            Self::Single(message) => handler.handle(message, context).await,
            Self::Unusable { id, error } => refuse(id.as_deref(), error),
            Self::Batch(messages) => match handler.revision(context) {
                Some(revision) if !revision.has_batches() => {
                    refuse(None, ErrorObject::new(Code::INVALID_REQUEST, format!("MCP {revision} has no batches")))
                }
                _ => Box::pin(answer_batch(messages, handler, context)).await,
            },
        }
    }
}

async fn answer_batch(messages: Vec<Received>, handler: &impl Handler, context: &Context) -> Option<Reply> {
    let mut replies = Vec::new();
    for message in messages {
        if let Some(reply) = handler.handle(message, context).await {
            replies.push(reply.json);
        }
    }
    (!replies.is_empty()).then(|| Reply::new([b"[", &replies.join(&b',')[..], b"]"].concat()))
}

/// An error response. `id` is JSON text; without one the revision decides between null and none.
pub fn error_reply(id: Option<&str>, error: &ErrorObject, revision: Option<Revision>) -> Reply {
    let error = serde_json::json!(error);
    let null = revision.is_some_and(|revision| !revision.has_optional_error_id()).then_some("null");
    Reply::new(match id.or(null) {
        Some(id) => format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#),
        None => format!(r#"{{"jsonrpc":"2.0","error":{error}}}"#),
    })
}

/// The text of a message's id, if that is a string or an integer of any size or spelling.
/// A [`Value`] would respell `1E2`, and the client might not know the reply for its own.
pub fn id_as_sent(message: &[u8]) -> Option<&str> {
    let outline: Outline<'_> = Outline::read(str::from_utf8(message).ok()?)?;
    let text = outline.id?.get();
    let id: Value = serde_json::from_str(text).ok()?;
    (id.is_string() || number::is_whole(&id)).then_some(text)
}
