//! The HTTP+SSE transport of 2024-11-05: one GET stream down, and POSTs to the URL that it names.

use bytes::Bytes;
use url::Url;

use super::{Endpoint, HttpError, HttpLink, HttpReply, HttpRequest, Recorder, Tap};
use crate::sys::text;
use crate::transcript::TransportKind;

#[derive(Clone)]
pub struct OldSseLink {
    link: HttpLink,
    post_url: Url,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OldSseError {
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error("a GET of the URL gave no stream with an `endpoint` event")]
    NoEndpoint,
    #[error("the server wants messages sent to `{0}`, which is not on its own origin")]
    ForeignEndpoint(String),
}

impl OldSseLink {
    /// Sends `get` and waits, with no time limit, for the `endpoint` event. The server's
    /// messages then arrive on the returned stream.
    pub async fn open(
        endpoint: &Endpoint,
        recorder: &Recorder,
        server: &str,
        get: HttpRequest,
    ) -> Result<(Self, HttpReply), OldSseError> {
        let link = HttpLink::of_kind(TransportKind::Sse, endpoint, recorder, server);
        let mut stream = link.send(get).await?;
        while let Some(event) = stream.next().await? {
            if event.name.as_deref() == Some("endpoint") {
                let named = String::from_utf8_lossy(&event.data);
                let post_url = endpoint.url.join(named.trim()).ok().filter(|url| url.origin() == endpoint.url.origin());
                let post_url = post_url.ok_or_else(|| OldSseError::ForeignEndpoint(text::excerpt(&named, 200)))?;
                return Ok((Self { link, post_url }, stream));
            }
        }
        Err(OldSseError::NoEndpoint)
    }

    pub fn tap(&self) -> &Tap {
        self.link.tap()
    }

    /// The same connection, with its POSTs marked as this probe's.
    pub fn for_probe(&self, probe: &str) -> Self {
        Self { link: self.link.for_probe(probe), post_url: self.post_url.clone() }
    }

    /// The reply only says whether the message was taken.
    pub async fn post(&self, body: Bytes) -> Result<HttpReply, HttpError> {
        self.link.send(HttpRequest { url: Some(self.post_url.clone()), ..HttpRequest::post(body) }).await
    }
}
