//! The tasks that send on a connection, read what comes back, and answer the server's requests.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::inbox::{Received, Update, Updates, responses_due};
use crate::jsonrpc::{Flaw, Id, Kind, Message, Outline, Payload};
use crate::mcp::method::TASKS_CANCEL;
use crate::mcp::{headers, meta, task};
use crate::rules::{Salvage, kind_of};
use crate::transcript::TransportKind;
use crate::transport::{Arrival, HttpReply, HttpRequest, Incoming, LinkError, Resumption};

/// How long a stream is watched for its end once its response is in. The rule blames half of it.
const LINGER: Duration = Duration::from_secs(2);
/// How long a notification may still take to be delivered when its connection closes.
const LAST_DELIVERY: Duration = Duration::from_millis(250);
/// Only the request's timeout ends the reconnecting, so that a slow server is not blamed for a lost response.
const RESUMPTION: Resumption = Resumption { delay: Duration::from_millis(100), most_idle: usize::MAX };

/// What is left of an exchange when its own reply has been read.
enum Remainder {
    Nothing,
    /// The responses are still to come, on the stream that all requests share.
    Responses,
    /// The stream that brought the last response, which should now end.
    Stream(Box<HttpReply>),
}

impl Connection {
    /// Sends at once, and tells `updates` what comes back. Cancelling `hang_up` drops a Streamable HTTP exchange.
    pub(super) fn send(
        self: &Arc<Self>,
        probe: &str,
        request: HttpRequest,
        updates: Updates,
        hang_up: CancellationToken,
    ) {
        let body = Payload::new(request.body.clone());
        let (due, has_own_stream) = (responses_due(&body), self.link.transport() == TransportKind::Http);
        if !has_own_stream {
            self.inbox.expect(&body, &updates);
        }
        let last_delivery = if request.body.is_empty() || due > 0 { Duration::ZERO } else { LAST_DELIVERY };
        let (connection, sent) = (self.clone(), self.link.for_probe(probe).send(request));
        self.tasks.spawn(async move {
            let read = async { connection.read_reply(sent.await?, due, &updates).await };
            let closed = async {
                connection.closing.cancelled().await;
                sleep(last_delivery).await;
            };
            let remainder = tokio::select! {
                biased;
                remainder = read => remainder,
                () = hang_up.cancelled(), if has_own_stream => Ok(Remainder::Nothing),
                () = closed => Ok(Remainder::Nothing),
            };
            connection.gaps.heed_failure(remainder.as_ref().err());
            match remainder {
                Ok(Remainder::Responses) => {}
                Ok(Remainder::Stream(stream)) => {
                    updates.send(Update::Over);
                    let _ = timeout(LINGER, connection.read_to_end(*stream)).await;
                }
                Err(LinkError::Http(error)) => updates.send(Update::Failed(error)),
                Ok(Remainder::Nothing) | Err(_) => updates.send(Update::Over),
            }
        });
    }

    /// Sends a notification or a response, whose fate only the transcript will show.
    pub(super) fn send_unawaited(self: &Arc<Self>, probe: &str, body: Bytes) {
        let (unheard, _) = Updates::channel();
        let post = self.spelling.apply(self.link.in_session(HttpRequest::post(body)));
        self.send(probe, post, unheard, CancellationToken::new());
    }

    /// So that no task of ours goes on after the run, whatever request has drawn it.
    pub(super) async fn cancel_leftovers(self: &Arc<Self>) {
        let mut replies = Vec::new();
        for (number, id) in self.leftovers.take().into_iter().filter(|_| !self.is_dead()).enumerate() {
            let mut params = json!({"taskId": id});
            let revision = self.link.revision().filter(|revision| revision.is_stateless());
            if let Some(revision) = revision {
                meta::add_envelope(&mut params, revision.as_str(), &json!({"extensions": {task::EXTENSION: {}}}));
            }
            let message =
                json!({"jsonrpc": "2.0", "id": format!("leftover-{number}"), "method": TASKS_CANCEL, "params": params});
            let mut post = self.link.in_session(HttpRequest::post(message.to_string()));
            post.headers.extend(
                revision.map(|_| headers::for_stateless_request(TASKS_CANCEL, &params, &[])).unwrap_or_default(),
            );
            let (updates, news) = Updates::channel();
            self.send("close", self.spelling.apply(post), updates, CancellationToken::new());
            replies.push(news);
        }
        let all_are_answered = async {
            for news in &mut replies {
                while let Some(Update::Head { .. } | Update::EventId(_)) = news.recv().await {}
            }
        };
        let _ = timeout(LINGER, all_are_answered).await;
    }

    /// Starts to read the stream that all requests share.
    pub(super) fn read(self: &Arc<Self>, incoming: Incoming) {
        // The task must not keep the process alive, so it holds the connection weakly.
        let reading = read_shared_stream(Arc::downgrade(self), incoming);
        self.tasks.spawn(self.closing.clone().run_until_cancelled_owned(reading));
    }

    async fn read_reply(
        self: &Arc<Self>,
        reply: Option<HttpReply>,
        due: usize,
        updates: &Updates,
    ) -> Result<Remainder, LinkError> {
        let mut is_accepted = true;
        if let Some(mut reply) = reply {
            let (status, headers, asked_wait) = (reply.status.as_u16(), reply.headers.clone(), reply.asks_to_wait());
            updates.send(Update::Head { status, headers, asked_wait });
            if self.link.transport() == TransportKind::Http {
                return self.read_responses(reply, due, updates).await;
            }
            while reply.next().await?.is_some() {}
            is_accepted = reply.status.is_success();
        }
        Ok(if is_accepted && due > 0 { Remainder::Responses } else { Remainder::Nothing })
    }

    async fn read_responses(
        self: &Arc<Self>,
        mut reply: HttpReply,
        mut due: usize,
        updates: &Updates,
    ) -> Result<Remainder, LinkError> {
        loop {
            let next = if due > 0 { reply.next_resuming(RESUMPTION).await? } else { reply.next().await? };
            let Some(arrival) = next.filter(|_| self.gaps.count_arrival()) else { return Ok(Remainder::Nothing) };
            if let Some(id) = &reply.position.last_event_id {
                updates.send(Update::EventId(id.clone()));
            }
            let Arrival::Message(payload) = arrival else { continue };
            if id_if_beyond_limits(&payload).is_some() {
                updates.send(Update::BeyondLimits);
                break;
            }
            if payload.flaw() == Some(Flaw::NotJson) && id_if_garbled(&payload).is_some() {
                updates.send(Update::Garbled);
                break;
            }
            let mut responses = self.receive(&payload);
            responses.retain(|response| reply.status.is_success() || response["error"].is_object());
            let is_complete = due > 0 && responses.len() >= due;
            due = due.saturating_sub(responses.len());
            for response in responses {
                updates.send(Update::Response(response));
            }
            if is_complete {
                break;
            }
        }
        // A GET that resumed the stream may stay open.
        Ok(if reply.position.was_resumed { Remainder::Nothing } else { Remainder::Stream(Box::new(reply)) })
    }

    async fn read_to_end(self: &Arc<Self>, mut stream: HttpReply) {
        while let Ok(Some(arrival)) = stream.next().await
            && self.gaps.count_arrival()
        {
            self.receive(&arrival.into_payload());
        }
    }

    /// Hands out what came on the stream that all requests share.
    fn route(self: &Arc<Self>, payload: &Payload) {
        if let Some(id) = id_if_beyond_limits(payload) {
            return self.inbox.deliver_unread(&id, || Update::BeyondLimits);
        }
        for response in self.receive(payload) {
            self.has_served.fetch_or(response.get("result").is_some(), Relaxed);
            // Over HTTP+SSE, a faulty server may send each response to every client.
            if self.link.process().is_some() || !self.inbox.is_for_another(&response) {
                self.inbox.deliver(response);
            }
        }
    }

    /// Deals with the requests and notifications in a payload, and returns its responses.
    fn receive(self: &Arc<Self>, payload: &Payload) -> Vec<Received> {
        let mut responses = Vec::new();
        for message in Received::all_of(payload) {
            let method = message["method"].as_str().unwrap_or_default();
            match kind_of(&message) {
                Some(Kind::Response) => {
                    self.leftovers.heed(&message["result"]);
                    responses.push(message);
                }
                Some(Kind::Request) if !method.starts_with("notifications/") => self.answer(&message),
                Some(Kind::Request | Kind::Notification) => self.inbox.notify(message),
                None => {}
            }
        }
        responses
    }

    pub fn answer_held_questions(self: &Arc<Self>) {
        for request in self.stand_in.release_questions() {
            self.answer(&request);
        }
    }

    fn answer(self: &Arc<Self>, request: &Value) {
        if !self.link.is_stateless()
            && let Some(id) = Id::of(request)
            && !self.stand_in.holds(request)
            && let Some(outcome) =
                self.stand_in.answer(request["method"].as_str().unwrap_or_default(), &request["params"])
        {
            self.send_unawaited("answer", Message::response(Some(id), outcome).to_bytes());
        }
    }
}

async fn read_shared_stream(connection: Weak<Connection>, mut incoming: Incoming) {
    let mut salvage = Salvage::default();
    loop {
        let next = incoming.next().await;
        let Some(connection) = connection.upgrade() else { return };
        connection.gaps.heed_failure(next.as_ref().err());
        let process = connection.link.process();
        // A message under another event name, or one spread over lines, is a fault that need not stop the other cases.
        if let Ok(arrival) = next {
            let payload = arrival.into_payload();
            if process.is_none() || payload.flaw() == Some(Flaw::BeyondLimits) || salvage.takes_whole(&payload) {
                connection.route(&payload);
            } else {
                connection.has_sent_broken_message.fetch_or(resembles_message(&payload), Relaxed);
                let salvaged = salvage.push(&payload);
                if let Some(id) = id_if_garbled(&payload).filter(|_| salvaged.is_empty()) {
                    connection.inbox.deliver_unread(&id, || Update::Garbled);
                }
                for message in salvaged {
                    connection.route(&message);
                }
            }
            if connection.gaps.count_arrival() {
                continue;
            }
        }
        connection.give_up();
        connection.inbox.close();
        let Some(process) = process else { return };
        process.stop();
        break;
    }
    // With no listener, a flood would be read at full speed, and leave no time to stop the process.
    while incoming.next().await.is_ok() {}
}

/// Also in UTF-16, or with Python's quotes.
pub fn resembles_message(line: &Payload) -> bool {
    let text = line.text().replace('\0', "");
    text.contains("\"jsonrpc\"") || text.contains("'jsonrpc'")
}

/// The id of a whole response that is not JSON, such as one with a bare `NaN`. No other will come.
fn id_if_garbled(line: &Payload) -> Option<Value> {
    let text = line.text();
    let is_response = resembles_message(line) && text.contains("\"result\"");
    if !is_response || !text.starts_with('{') || !text.trim_end().ends_with('}') {
        return None;
    }
    let (_, from_id) = text.split_once("\"id\":")?;
    from_id.split([',', '}']).next()?.parse().ok()
}

/// The id of a response that is legal JSON, but more than we can hold.
fn id_if_beyond_limits(payload: &Payload) -> Option<Value> {
    if payload.flaw() != Some(Flaw::BeyondLimits) {
        return None;
    }
    let text = payload.text();
    let outline: Outline<'_> = Outline::read(&text)?;
    outline.id.filter(|_| outline.method.is_none())?.get().parse().ok()
}
