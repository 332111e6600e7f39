//! The body of a reply.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::stream::{Stream, TryStreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Either, Full, StreamBody};
use hyper::body::{Frame, SizeHint};

use super::activity::OpenRequest;

pub struct Body {
    content: Either<Full<Bytes>, UnsyncBoxBody<Bytes, io::Error>>,
    /// Keeps the connection from counting as idle until the body is out.
    pub(super) request: Option<OpenRequest>,
}

impl Body {
    pub fn full(bytes: impl Into<Bytes>) -> Self {
        Self { content: Either::Left(Full::new(bytes.into())), request: None }
    }

    /// Each item is sent as it comes. An error breaks the reply off, and the stream is dropped
    /// when the client goes away.
    pub fn stream(stream: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Self {
        Self { content: Either::Right(StreamBody::new(stream.map_ok(Frame::data)).boxed_unsync()), request: None }
    }
}

impl Default for Body {
    fn default() -> Self {
        Self::full(Bytes::new())
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Box<dyn std::error::Error + Send + Sync>;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        Pin::new(&mut self.content).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.content.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.content.size_hint()
    }
}
