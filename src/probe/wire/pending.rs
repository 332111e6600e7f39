//! Something that was sent, and what has come back for it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::inbox::{Heard, Received};
use super::{Link, Wire};
use crate::jsonrpc::{Code, ErrorObject, Kind, Message, Payload};
use crate::mcp::method;
use crate::mcp::outcome::is_rate_limit;
use crate::rules::kind_of;
use crate::transcript::Headers;
use crate::transport::HttpError;

/// Dropping it before the response hangs up an HTTP exchange, and sends nothing over stdio.
pub struct Pending {
    /// That of the first request in it, or null.
    pub id: Value,
    /// What has come so far.
    pub reply: Reply,
    pub(super) hang_up: CancellationToken,
    /// How many responses are due. Anything that is no notification or response is due one.
    pub(super) due: usize,
    /// Those of the other requests in a batch.
    other_ids: Vec<Value>,
    guard: DropGuard,
    wire: Arc<Wire>,
    probe: String,
    heard: mpsc::UnboundedReceiver<Heard>,
    next_notification: usize,
    is_over: bool,
}

/// All of it is empty when nothing came, or nothing was sent.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub response: Option<Received>,
    pub status: Option<u16>,
    pub headers: Headers,
    /// The response came, and is more than we can hold.
    pub is_beyond_limits: bool,
    /// The first id on its stream.
    pub event_id: Option<String>,
    /// How long the server wants us to wait.
    pub rest: Option<Duration>,
    pub failure: Option<HttpError>,
}

impl Pending {
    pub(super) fn new(wire: Arc<Wire>, probe: &str, body: &Payload, heard: mpsc::UnboundedReceiver<Heard>) -> Self {
        let draws_reply = |message: &&Value| match kind_of(message) {
            Some(Kind::Notification) => !message["method"].is_string(),
            kind => kind != Some(Kind::Response),
        };
        let is_unreadable = body.messages().is_empty() && !body.bytes().is_empty();
        let hang_up = CancellationToken::new();
        let next_notification = wire.inbox.notifications.borrow().len();
        Self {
            id: body.messages().iter().find_map(|message| message.get("id")).cloned().unwrap_or_default(),
            other_ids: body.messages().iter().filter_map(|message| message.get("id")).skip(1).cloned().collect(),
            reply: Reply::default(),
            due: body.messages().iter().filter(draws_reply).count() + usize::from(is_unreadable),
            guard: hang_up.clone().drop_guard(),
            hang_up,
            is_over: false,
            wire,
            probe: probe.to_owned(),
            heard,
            next_notification,
        }
    }

    /// Whether all that is due came within the time, or it became clear that it never will.
    pub async fn settle(&mut self, within: Duration) -> bool {
        timeout(within, self.settled()).await.is_ok()
    }

    /// Waits with no limit. Safe to cancel.
    pub async fn settled(&mut self) {
        let awaits_nothing = self.due == 0 && matches!(self.wire.link, Link::Stdio(_));
        while !self.is_over && !awaits_nothing {
            self.hear().await;
        }
    }

    /// The status, once the head of an HTTP reply has come.
    pub async fn head(&mut self, within: Duration) -> Option<u16> {
        let head = async {
            while self.reply.status.is_none() && !self.is_over {
                self.hear().await;
            }
        };
        let _ = timeout(within, head).await;
        self.reply.status
    }

    /// The next notification on the connection that is `wanted`, of those since this was sent.
    /// `None` if the response comes first, or the time runs out.
    pub async fn notification(&mut self, within: Duration, wanted: impl Fn(&Value) -> bool) -> Option<Received> {
        let mut notifications = self.wire.inbox.notifications.subscribe();
        let search = async {
            loop {
                for notification in notifications.borrow_and_update().iter().skip(self.next_notification) {
                    self.next_notification += 1;
                    if wanted(notification) {
                        return Some(notification.clone());
                    }
                }
                if self.is_over {
                    return None;
                }
                tokio::select! {
                    _ = notifications.changed() => {}
                    () = self.hear() => {}
                }
            }
        };
        timeout(within, search).await.ok().flatten()
    }

    /// Cancels the request as its revision and transport prescribe, and keeps watching if it can.
    pub fn cancel(&self) {
        if self.wire.revision().is_stateless() && matches!(self.wire.link, Link::Http(_)) {
            return self.hang_up.cancel();
        }
        let params = json!({"requestId": self.id, "reason": "The check is done"});
        self.wire.send_unawaited(&self.probe, Message::notification(method::CANCELLED, params).to_bytes());
    }

    /// Notes in the transcript that the reply was waited for in vain.
    pub fn time_out(&self) {
        self.wire.record_timeout(&self.probe, &self.id);
        self.other_ids.iter().for_each(|id| self.wire.record_timeout(&self.probe, id));
    }

    /// Lets the exchange go on until the connection is closed.
    pub fn detach(self) {
        self.guard.disarm();
    }

    async fn hear(&mut self) {
        match self.heard.recv().await.unwrap_or(Heard::Over) {
            Heard::Head(status, headers) => (self.reply.status, self.reply.headers) = (Some(status), headers),
            Heard::Wait(rest) => self.reply.rest = Some(rest),
            Heard::EventId(id) => _ = self.reply.event_id.get_or_insert(id),
            Heard::BeyondLimits => (self.reply.is_beyond_limits, self.is_over) = (true, true),
            Heard::Failed(error) => (self.reply.failure, self.is_over) = (Some(error), true),
            Heard::Over => self.is_over = true,
            Heard::Response(response) => {
                self.reply.response = Some(response);
                self.due = self.due.saturating_sub(1);
                self.is_over = self.due == 0;
            }
        }
    }
}

impl Reply {
    pub const BEYOND_LIMITS: &str =
        "is past mcp-lab's limits on JSON, such as 128 levels of nesting, so it was not judged";

    pub fn result(&self) -> Option<&Value> {
        self.response.as_ref()?.get("result").filter(|_| self.error().is_none())
    }

    pub fn error(&self) -> Option<&Value> {
        self.response.as_ref()?.get("error").filter(|error| !error.is_null())
    }

    pub fn code(&self) -> Option<Code> {
        self.error().map(|error| ErrorObject::lenient(error).code)
    }

    pub fn is_rate_limited(&self) -> bool {
        self.status == Some(429) || self.error().is_some_and(is_rate_limit)
    }

    /// The connection broke before any of a reply had come.
    pub fn broke_unanswered(&self) -> bool {
        self.status.is_none() && matches!(self.failure, Some(HttpError::Broken(_)))
    }

    /// It is too large to be asked for again and again.
    pub fn is_bulky(&self) -> bool {
        self.weight() > 1 << 20
    }

    /// About how many bytes of memory the response takes.
    pub fn weight(&self) -> usize {
        self.response.as_ref().map_or(0, Received::weight)
    }
}
