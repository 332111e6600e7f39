//! A reply that is JSON if the handler sends nothing ahead of it, and an event stream otherwise.

use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;

use super::recording::Exchange;
use crate::mcp::{Party, Revision};
use crate::net::listener::Body;
use crate::server::Reply;
use crate::transcript::Sse;

/// A comment this often keeps proxies from closing a quiet stream, and finds a client that is gone.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

/// A handler at work on one request. Dropping this cancels it.
pub struct Work {
    handler: Option<BoxFuture<'static, Option<Reply>>>,
    ahead: mpsc::Receiver<Bytes>,
    first: Option<Bytes>,
    reply: Option<Reply>,
    revision: Option<Revision>,
    exchange: Option<Exchange>,
}

impl Work {
    pub fn new(
        ahead: mpsc::Receiver<Bytes>,
        revision: Option<Revision>,
        handler: impl Future<Output = Option<Reply>> + Send + 'static,
    ) -> Self {
        Self { handler: Some(Box::pin(handler)), ahead, first: None, reply: None, revision, exchange: None }
    }

    /// What the handler returned, unless it sent something first.
    pub async fn finish_quietly(&mut self) -> Option<Option<Reply>> {
        self.first = self.next_ahead().await;
        self.first.is_none().then(|| self.reply.take())
    }

    pub fn into_event_stream(mut self, exchange: Option<Exchange>) -> Body {
        // This revision alone asks for a priming event.
        let primed = self.revision == Some(Revision::V2025_11_25);
        let id = primed.then(|| format!("{:032x}", fastrand::u128(..)));
        let opening = id.as_ref().map_or(COMMENT, |id| format!("id: {id}\ndata:\n\n").into());
        if let Some(exchange) = exchange.as_ref().filter(|_| primed) {
            exchange.stream_event(None, Sse { id, ..Sse::default() });
        }
        self.exchange = exchange;
        let events = stream::unfold(self, |mut work| async {
            let Ok(message) = tokio::time::timeout(KEEP_ALIVE, work.next_message()).await else {
                return Some((COMMENT, work));
            };
            let message = message?;
            if let Some(exchange) = &work.exchange {
                exchange.stream_event(Some(&message), Sse { event: Some("message".into()), ..Sse::default() });
            }
            Some(([b"event: message\ndata: ", &message[..], b"\n\n"].concat().into(), work))
        });
        Body::stream(stream::iter([opening]).chain(events).map(Ok))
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

impl Drop for Work {
    fn drop(&mut self) {
        if let Some(exchange) = &self.exchange {
            let cut_short = self.handler.is_some();
            exchange.stream_closed(if cut_short { Party::Client } else { Party::Server });
        }
    }
}
