//! A reply that is JSON if the handler sends nothing ahead of it, and an event stream otherwise.

use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use http::Response;
use http::header::{self, HeaderValue};
use tokio::sync::mpsc;

use crate::mcp::Revision;
use crate::mcp::headers::EVENT_STREAM;
use crate::net::listener::Body;
use crate::server::Reply;

/// A comment this often keeps proxies from closing a quiet stream, and finds a client that is gone.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// A handler at work on one request. Dropping this cancels it.
pub struct Work {
    handler: Option<BoxFuture<'static, Option<Reply>>>,
    ahead: mpsc::Receiver<Bytes>,
    first: Option<Bytes>,
    reply: Option<Reply>,
}

impl Work {
    pub fn new(ahead: mpsc::Receiver<Bytes>, handler: impl Future<Output = Option<Reply>> + Send + 'static) -> Self {
        Self { handler: Some(Box::pin(handler)), ahead, first: None, reply: None }
    }

    /// What the handler returned, unless it sent something first.
    pub async fn finish_quietly(&mut self) -> Option<Option<Reply>> {
        self.first = self.next_ahead().await;
        self.first.is_none().then(|| self.reply.take())
    }

    pub fn into_event_stream(self, revision: Option<Revision>) -> Response<Body> {
        let opening = if revision == Some(Revision::V2025_11_25) {
            // This revision alone asks for a priming event.
            format!("id: {:032x}\ndata:\n\n", fastrand::u128(..))
        } else {
            ":\n\n".to_owned()
        };
        let events = stream::unfold(self, |mut work| async {
            let event = match tokio::time::timeout(KEEP_ALIVE, work.next_message()).await {
                Ok(message) => [b"event: message\ndata: ", &message?[..], b"\n\n"].concat().into(),
                Err(_) => Bytes::from_static(b":\n\n"),
            };
            Some((event, work))
        });
        let mut response = Response::new(Body::stream(stream::iter([opening.into()]).chain(events).map(Ok)));
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM));
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
        response
    }

    async fn next_message(&mut self) -> Option<Bytes> {
        if self.first.is_some() {
            return self.first.take();
        }
        self.next_ahead().await.or_else(|| self.reply.take().map(|reply| reply.json))
    }

    /// `None` once the handler has returned and all that it sent has been taken.
    async fn next_ahead(&mut self) -> Option<Bytes> {
        if let Some(handler) = &mut self.handler {
            tokio::select! {
                biased;
                reply = handler => (self.handler, self.reply) = (None, reply),
                Some(message) = self.ahead.recv() => return Some(message),
            }
        }
        self.ahead.try_recv().ok()
    }
}
