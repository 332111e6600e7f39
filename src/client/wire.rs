//! Starts, feeds and closes a connection on each transport.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::timeout;

use super::connection::{Connection, Outgoing};
use super::{Delegate, Error, streamable};
use crate::jsonrpc::Response;
use crate::sys::process::ProcessSpec;
use crate::transport::{
    Endpoint, FromChild, HttpError, HttpLink, HttpRequest, OldSseError, OldSseLink, Recorder, StdioLink, Tap,
};

/// How long a server gets to leave after its stdin closes, or to take a last HTTP request.
const CLOSING_GRACE: Duration = Duration::from_secs(2);

pub enum Wire {
    Stdio(StdioLink),
    Streamable(HttpLink),
    OldSse(OldSseLink),
}

impl Wire {
    pub fn tap(&self) -> &Tap {
        match self {
            Self::Stdio(link) => link.tap(),
            Self::Streamable(link) => link.tap(),
            Self::OldSse(link) => link.tap(),
        }
    }
}

/// Ends the connection when dropped. Its own tasks hold it too, so counting references would not.
pub struct Owned(pub Arc<Connection>);

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.end(&Error::Closed);
    }
}

pub fn start_process(
    spec: &ProcessSpec,
    recorder: &Recorder,
    name: &str,
    delegate: Arc<dyn Delegate>,
) -> Result<Owned, Error> {
    let (link, mut output) =
        StdioLink::spawn(spec, recorder, name).map_err(|error| Error::CannotStart(error.to_string()))?;
    let connection = Connection::new(Wire::Stdio(link), delegate);
    let reader = connection.clone();
    connection.spawn(async move {
        while let Some(item) = output.recv().await {
            match item {
                FromChild::Line(line) => drop(reader.receive(&line, |_| false)),
                FromChild::Ended(ending) => reader.end(&Error::Ended(ending)),
            }
        }
    });
    Ok(Owned(connection))
}

pub async fn open_old_sse(
    endpoint: &Endpoint,
    recorder: &Recorder,
    name: &str,
    delegate: Arc<dyn Delegate>,
) -> Result<Owned, OldSseError> {
    let (link, mut stream) = OldSseLink::open(endpoint, recorder, name, HttpRequest::get_stream()).await?;
    let connection = Connection::new(Wire::OldSse(link), delegate);
    let reader = connection.clone();
    connection.spawn(async move {
        let cause = loop {
            match stream.next().await {
                Ok(Some(event)) => drop(reader.receive_event(event, |_| false)),
                Ok(None) => break HttpError::Broken("the server closed its event stream".into()),
                Err(error) => break error,
            }
        };
        reader.end(&cause.into());
    });
    Ok(Owned(connection))
}

impl Connection {
    /// Sends a request. Only Streamable HTTP brings the response back the same way.
    pub async fn deliver(self: &Arc<Self>, request: &Outgoing) -> Result<Option<Response>, Error> {
        match &self.wire {
            Wire::Streamable(link) => streamable::round_trip(self, link, request).await.map(Some),
            _ => self.deliver_one_way(&request.method, request.bytes.clone()).await.map(|()| None),
        }
    }

    pub async fn deliver_one_way(self: &Arc<Self>, method: &str, bytes: Bytes) -> Result<(), Error> {
        let reply = match &self.wire {
            Wire::Stdio(link) => return if link.send(bytes) { Ok(()) } else { Err(Error::Closed) },
            Wire::Streamable(link) => streamable::post_one_way(self, link, method, bytes).await?,
            Wire::OldSse(link) => link.post(bytes).await?,
        };
        streamable::acknowledged(reply).await
    }

    pub async fn close(&self) {
        self.farewells.close();
        let _ = timeout(CLOSING_GRACE, self.farewells.wait()).await;
        match &self.wire {
            Wire::Stdio(link) => drop(link.shut_down(CLOSING_GRACE).await),
            Wire::Streamable(link) => {
                self.end(&Error::Closed);
                let _ = timeout(CLOSING_GRACE, streamable::end_session(self, link)).await;
            }
            Wire::OldSse(_) => {}
        }
        self.end(&Error::Closed);
    }
}
