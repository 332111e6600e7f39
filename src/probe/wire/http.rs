//! The tasks that read HTTP replies, and pick up a stream that the server has dropped.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{sleep, timeout};

use super::inbox::{Heard, Tell};
use super::{Pending, Wire, id_if_beyond_limits};
use crate::jsonrpc::Payload;
use crate::mcp::headers;
use crate::transport::{HttpError, HttpLink, HttpReply, HttpRequest, OldSseLink};

/// How long a stream is watched for its end once its response is in. The rule blames half of it.
const LINGER: Duration = Duration::from_secs(2);
/// How long an exchange that nobody waits for may still take when its connection closes.
const LAST_CALL: Duration = Duration::from_millis(250);
const DEFAULT_RETRY: Duration = Duration::from_millis(100);

/// How far the reading of one request's reply has come.
struct Reading {
    tell: Tell,
    due: usize,
    last_event_id: Option<String>,
    retry: Duration,
}

impl Wire {
    pub(super) fn exchange(self: &Arc<Self>, link: HttpLink, request: HttpRequest, tell: Tell, pending: &Pending) {
        let (wire, hang_up) = (self.clone(), pending.hang_up.clone());
        let mut reading = Reading { tell, due: pending.due, last_event_id: None, retry: DEFAULT_RETRY };
        let last_call = if request.body.is_empty() || reading.due > 0 { Duration::ZERO } else { LAST_CALL };
        self.tasks.spawn(async move {
            let closed = async {
                wire.closing.cancelled().await;
                sleep(last_call).await;
            };
            let read = tokio::select! {
                biased;
                read = wire.read_reply(&link, request, &mut reading) => read,
                () = hang_up.cancelled() => Ok(None),
                () = closed => Ok(None),
            };
            let _ = reading.tell.send(read.as_ref().err().cloned().map_or(Heard::Over, Heard::Failed));
            if let Ok(Some(mut stream)) = read {
                let _ = timeout(LINGER, async {
                    while let Ok(Some(event)) = stream.next().await
                        && wire.has_room()
                    {
                        wire.receive(&Payload::new(event.data));
                    }
                })
                .await;
            }
        });
    }

    /// Returns the stream that delivered the response, if it is the POST's own and has yet to end.
    async fn read_reply(
        self: &Arc<Self>,
        link: &HttpLink,
        request: HttpRequest,
        reading: &mut Reading,
    ) -> Result<Option<HttpReply>, HttpError> {
        let mut reply = link.send(request).await?;
        let _ = reading.tell.send(Heard::Head(reply.status.as_u16(), reply.headers.clone()));
        reply.asks_to_wait().into_iter().for_each(|rest| _ = reading.tell.send(Heard::Wait(rest)));
        let session = reply.headers.get(headers::SESSION_ID).map(str::to_owned);
        let mut outcome = self.read_events(&mut reply, reading).await;
        if outcome == Ok(true) {
            return Ok(Some(reply));
        }
        while reading.due > 0 && outcome != Ok(true) && self.revision().has_handshake() {
            let Some(last) = reading.last_event_id.clone() else { break };
            sleep(reading.retry).await;
            let get = self.with_session(HttpRequest::get_stream()).header(headers::LAST_EVENT_ID, &last);
            let mut resumed =
                link.send(session.iter().fold(get, |get, id| get.header(headers::SESSION_ID, id))).await?;
            if !resumed.is_stream() {
                return resumed.next().await.map(|_| None);
            }
            outcome = self.read_events(&mut resumed, reading).await;
        }
        outcome.map(|_| None)
    }

    /// Whether it stopped because the last response due has come.
    async fn read_events(self: &Arc<Self>, reply: &mut HttpReply, reading: &mut Reading) -> Result<bool, HttpError> {
        while let Some(event) = reply.next().await? {
            if !self.has_room() {
                reading.due = 0;
                break;
            }
            reading.retry = event.retry_ms.map_or(reading.retry, |ms| Duration::from_millis(ms).max(DEFAULT_RETRY));
            if let Some(id) = event.id.clone().filter(|id| !id.is_empty()) {
                let _ = reading.tell.send(Heard::EventId(id.clone()));
                reading.last_event_id = Some(id);
            }
            if !event.is_message() {
                continue;
            }
            let payload = Payload::new(event.data);
            if id_if_beyond_limits(&payload).is_some() {
                let _ = reading.tell.send(Heard::BeyondLimits);
                return Ok(true);
            }
            let mut responses = self.receive(&payload);
            responses.retain(|response| reply.status.is_success() || response["error"].is_object());
            let completes = reading.due > 0 && responses.len() >= reading.due;
            reading.due = reading.due.saturating_sub(responses.len());
            responses.into_iter().for_each(|response| _ = reading.tell.send(Heard::Response(response)));
            if completes {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn post_old(self: &Arc<Self>, link: OldSseLink, body: Bytes, tell: Tell, pending: &Pending) {
        let (wire, awaits_response) = (self.clone(), pending.due > 0);
        let post = async move {
            let posted = async {
                let mut reply = link.post(body).await?;
                let _ = tell.send(Heard::Head(reply.status.as_u16(), reply.headers.clone()));
                while reply.next().await?.is_some() {}
                Ok(reply.status.is_success())
            };
            match posted.await {
                Ok(true) if awaits_response => {}
                Ok(_) => _ = tell.send(Heard::Over),
                Err(error) => _ = tell.send(Heard::Failed(error)),
            }
        };
        self.tasks.spawn(async move { wire.closing.run_until_cancelled(post).await });
    }

    pub(super) async fn read_old_stream(self: Arc<Self>, mut stream: HttpReply) {
        while let Some(Ok(Some(event))) = self.closing.run_until_cancelled(stream.next()).await
            && self.has_room()
        {
            // A message under another event name is a fault that need not stop the other probes.
            self.route(&Payload::new(event.data));
        }
        self.give_up();
        self.inbox.close();
    }
}
