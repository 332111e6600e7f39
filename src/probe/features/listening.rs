//! Subscriptions, which stay open while the other probes run.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::lists::Offer;
use crate::jsonrpc::Code;
use crate::mcp::{List, method};
use crate::probe::session::Session;
use crate::probe::wire::Pending;
use crate::rules::features::{ABSENT, NOTICE_DELAY};

/// A server that declares no change notifications owes no answer, so little time is spent on it.
const UNDECLARED_WAIT: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Listening {
    listens: Vec<Pending>,
    /// The resource that `resources/subscribe` named.
    subscribed: Option<Value>,
    /// A request sent at the start, through which the notifications since then are seen.
    mark: Option<Pending>,
}

impl Listening {
    pub async fn start(session: &Session, offer: &Offer) -> Self {
        let session = session.probe("subscriptions");
        let mut listening = Self { mark: session.trivial().start().await, ..Self::default() };
        if let Some(mark) = &mut listening.mark {
            mark.settle(session.timeout()).await;
        }
        let uris: Vec<_> = offer.entries(List::RESOURCES).iter().take(3).map(|resource| &resource["uri"]).collect();
        let can_subscribe = session.capabilities()["resources"]["subscribe"] == true;
        if session.revision.is_stateless() {
            let is_declared = can_subscribe || List::ALL.into_iter().any(|list| announces(&session, list));
            listening.listen(&session, &uris, is_declared).await;
        } else if can_subscribe {
            let params = json!({"uri": uris.first().map_or(json!(format!("{ABSENT}:resource")), |uri| (*uri).clone())});
            listening.subscribed = session.ask(method::SUBSCRIBE, params.clone()).await.result().map(|_| params);
        }
        listening
    }

    /// `changed` holds the lists that are no longer as they were. True if something came that needs a subscription.
    pub async fn stop(mut self, session: &Session, changed: &[List]) -> bool {
        let session = session.probe("subscriptions");
        let mut heard = HashSet::new();
        while let Some(mark) = &mut self.mark
            && let Some(note) = mark.notification(Duration::ZERO, |note| !heard.contains(&note["method"])).await
        {
            heard.insert(note["method"].clone());
        }
        let was_heard = |list: &List| heard.contains(&list.changed.into());
        if changed.iter().any(|list| announces(&session, *list) && !was_heard(list)) {
            // No request can flush out a notification that the server is holding back on a timer.
            tokio::time::sleep(NOTICE_DELAY).await;
            session.trivial().send().await;
        }
        if let Some(params) = self.subscribed {
            session.ask(method::UNSUBSCRIBE, params).await;
        }
        for mut listen in self.listens {
            if !listen.settle(Duration::ZERO).await {
                listen.cancel();
                session.run.leave_space().await;
            }
        }
        heard.contains(&method::RESOURCE_UPDATED.into())
            || (session.revision.is_stateless() && List::ALL.iter().any(was_heard))
    }

    /// One at a time, so that an acknowledgment with no tag still shows whose it is.
    async fn listen(&mut self, session: &Session, uris: &[&Value], is_declared: bool) {
        let filters = [
            json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true, "resourceSubscriptions": uris}),
            json!({"toolsListChanged": false, "promptsListChanged": true}),
            json!({}),
        ];
        let is_acknowledgment = |note: &Value| note["method"] == method::LISTEN_ACKNOWLEDGED;
        for (number, filter) in filters.into_iter().enumerate() {
            let mut request = session.request(method::LISTEN, json!({"notifications": filter}));
            if number == 1 {
                request = request.with_id(format!("listen-{}", session.run.next_id()));
            }
            let Some(mut listen) = request.start().await else { return };
            let mut heard = listen
                .notification(if is_declared { session.timeout() } else { UNDECLARED_WAIT }, is_acknowledgment)
                .await;
            // It may have been queued behind other requests, so silence counts only once a later one is answered.
            if heard.is_none()
                && is_declared
                && !listen.settle(Duration::ZERO).await
                && session.trivial().send().await.response.is_some()
            {
                heard = listen.notification(UNDECLARED_WAIT, is_acknowledgment).await;
                if heard.is_none() {
                    listen.time_out();
                }
            }
            // A server may refuse a filter that asks for more than it has, and take the next.
            let goes_on = heard.is_some() || listen.reply.code() == Some(Code::INVALID_PARAMS);
            self.listens.push(listen);
            if !goes_on {
                return;
            }
        }
    }
}

pub fn announces(session: &Session, list: List) -> bool {
    session.capabilities()[list.capability]["listChanged"] == true
}
