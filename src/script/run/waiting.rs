//! The steps that send nothing: they wait for a time, or for a notification.

use std::sync::Mutex;
use std::time::Duration;

use itertools::Itertools;
use serde_json::Value;
use tokio::time::sleep;

use super::result::{Detail, Stop};
use crate::client::{self, Client};
use crate::mcp::method;
use crate::script::expect::Expectation;
use crate::script::mailbox::{Mailbox, Queue};
use crate::script::template::Variables;
use crate::script::time;
use crate::sys::lock;
use crate::sys::text::short_list;
use crate::transcript::TransportKind;
use crate::transport::HttpError;

/// Of the notifications that `where` has passed over, a timeout shows the latest so many.
const MOST_SHOWN: usize = 3;

pub async fn wait(client: &Client, time: Duration) -> Result<(), Stop> {
    tokio::select! {
        biased;
        cause = client.closed() => Err(Stop::gone("during the wait", cause)),
        () = sleep(time) => Ok(()),
    }
}

/// Streamable HTTP has no connection whose end would show that the server has gone, so it is asked.
pub async fn check_presence(client: &Client) -> Result<(), Stop> {
    if client.transport() != TransportKind::Http {
        return Ok(());
    }
    let harmless = if client.server().revision.has_handshake() { method::PING } else { method::DISCOVER };
    let is_gone = |error: &client::Error| match error {
        client::Error::Http(HttpError::Unreachable(_) | HttpError::Broken(_)) => true,
        client::Error::Status { status, .. } => matches!(status.as_u16(), 502..=504),
        _ => false,
    };
    match client.request(harmless, Value::Null).await {
        Err(cause) if is_gone(&cause) => Err(Stop::gone("the server went away during the wait", cause)),
        _ => Ok(()),
    }
}

/// A `notification` step.
pub struct Awaited<'a> {
    pub method: &'a str,
    pub conditions: &'a [Expectation],
    pub timeout: Duration,
    pub variables: &'a Variables,
}

impl Awaited<'_> {
    pub async fn take_from(&self, mailbox: &Mutex<Mailbox>, client: &Client) -> Result<Value, Stop> {
        let conditions = self.conditions.iter().map(|one| one.condition(self.variables)).try_collect()?;
        let taken = lock(mailbox).take(self.method, conditions);
        tokio::select! {
            biased;
            Ok(notification) = taken => Ok(notification),
            cause = client.closed() => Err(Stop::gone(&format!("before {} came", self.method), cause)),
            () = sleep(self.timeout) => Err(self.explain_timeout(&lock(mailbox))?),
        }
    }

    fn explain_timeout(&self, mailbox: &Mailbox) -> Result<Stop, Stop> {
        let fitting = if self.conditions.is_empty() { "" } else { " that fits `where`" };
        let mut detail =
            Detail::new(format!("no {}{fitting} came within {}", self.method, time::written(self.timeout)));
        let count = |queue: &Queue| queue.kept().len() + queue.taken + queue.dropped;
        let awaited = mailbox.queues.iter().map(|(method, queue)| (method, count(queue)));
        let all = awaited.chain(mailbox.others.iter().map(|(method, count)| (method, *count)));
        let came =
            all.filter(|(_, count)| *count > 0).map(|(method, count)| format!("{method} ({count})")).collect_vec();
        detail.unmet.note(match came.is_empty() {
            true => "no notification came at all".into(),
            false => format!("these came: {}", short_list(came.iter())),
        });
        let Some(queue) = mailbox.queues.get(self.method) else { return Ok(Stop::Failed(detail)) };
        if queue.taken > 0 {
            detail.unmet.note(format!("earlier steps took {}", queue.taken));
        }
        if queue.dropped > 0 {
            detail.unmet.note(format!("the oldest {} were dropped, as there were too many to keep", queue.dropped));
        }
        for passed_over in queue.kept().rev().take(MOST_SHOWN).rev() {
            for condition in self.conditions {
                condition.check(passed_over, self.variables, &mut detail.unmet)?;
            }
        }
        let advice = advice(self.method).filter(|_| count(queue) == 0).map(str::to_owned);
        detail.unmet.notes.extend(mailbox.obstacle.clone().or(advice));
        Ok(Stop::Failed(detail))
    }
}

fn advice(method: &str) -> Option<&'static str> {
    match method {
        method::PROGRESS => Some("a server sends it only for a step with `progress: true`"),
        method::RESOURCE_UPDATED => Some("a server sends it only after a `subscribe` step"),
        _ if !method.starts_with("notifications/") => Some("the name of a notification begins with `notifications/`"),
        _ => None,
    }
}
