//! A reply that is JSON if the handler sends nothing ahead of it, and an event stream otherwise.

use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;

use crate::mcp::Revision;
use crate::net::listener::Body;
use crate::server::Reply;
use crate::transport::Exchange;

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

    /// Runs the handler until it returns, or sends a message ahead of its reply.
    pub async fn sends_ahead(&mut self) -> bool {
        self.first = self.next_ahead().await;
        self.first.is_some()
    }

    pub fn take_reply(&mut self) -> Option<Reply> {
        self.reply.take()
    }

    pub fn into_event_stream(mut self, exchange: Option<Exchange>) -> Body {
        // This revision alone asks for a priming event.
        let is_primed = self.revision == Some(Revision::V2025_11_25);
        let opening = if is_primed { format!("id: {:032x}\ndata:\n\n", fastrand::u128(..)).into() } else { COMMENT };
        self.exchange = exchange;
        self.record(&opening);
        let events = stream::unfold(self, |mut work| async {
            let Ok(message) = tokio::time::timeout(KEEP_ALIVE, work.next_message()).await else {
                return Some((COMMENT, work));
            };
            let event = [b"event: message\ndata: ", &message?[..], b"\n\n"].concat();
            work.record(&event);
            Some((event.into(), work))
        });
        Body::stream(stream::iter([opening]).chain(events).map(Ok))
    }

    fn record(&mut self, chunk: &[u8]) {
        if let Some(exchange) = &mut self.exchange {
            exchange.pass(chunk);
        }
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
        // If the handler is still at work, the exchange records by itself that the client hung up.
        if let (Some(exchange), None) = (&mut self.exchange, &self.handler) {
            exchange.complete();
        }
    }
}
