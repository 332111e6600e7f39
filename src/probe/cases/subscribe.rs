//! Subscribes to changes, and stays subscribed while the features are used, so that their notifications are seen.

use std::time::Duration;

use crate::jsonrpc::Code;
use crate::probe::case::*;

pub const CASE: Case = Case::new("subscriptions", |session, context| Box::pin(send(session, context)));

/// A server that declares no change notifications owes no answer, so little time is spent on it.
const UNDECLARED_WAIT: Duration = Duration::from_millis(250);

async fn send(session: &Session, context: &Context) {
    let mut subscriptions = Subscriptions { start: session.trivial().start().await, ..Subscriptions::default() };
    if let Some(start) = &mut subscriptions.start {
        start.settle_or_time_out(session.timeout()).await;
    }
    let offer = context.offer();
    let uris: Vec<_> = offer.entries(List::RESOURCES).iter().take(3).map(|entry| entry["uri"].clone()).collect();
    let can_subscribe = session.capabilities()["resources"]["subscribe"] == true;
    if session.is_stateless() {
        let is_declared = can_subscribe || List::ALL.into_iter().any(|list| session.announces_changes(list));
        subscriptions.listens = listen(session, &uris, is_declared).await;
    } else if can_subscribe {
        let params = json!({"uri": uris.first().cloned().unwrap_or_else(|| format!("{ABSENT}:resource").into())});
        if session.ask(method::SUBSCRIBE, params.clone()).await.result().is_some() {
            subscriptions.resource = Some(params);
        }
    }
    context.subscriptions.replace(subscriptions);
}

/// One at a time, so that an acknowledgment with no tag still shows whose it is.
async fn listen(session: &Session, uris: &[Value], is_declared: bool) -> Vec<Pending> {
    let asking_for = |filter: Value| session.request(method::LISTEN, json!({"notifications": filter}));
    let all = json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true, "resourceSubscriptions": uris});
    let some = json!({"toolsListChanged": false, "promptsListChanged": true});
    let text_id = format!("listen-{}", session.run.next_id());
    let mut listens = Vec::new();
    for request in [asking_for(all), asking_for(some).with("id", text_id), asking_for(json!({}))] {
        let Some(mut listen) = request.start().await else { break };
        // A server may refuse a filter that asks for more than it has, and take the next.
        let goes_on = is_acknowledged(session, &mut listen, is_declared).await
            || listen.reply.code() == Some(Code::INVALID_PARAMS);
        listens.push(listen);
        if !goes_on {
            break;
        }
    }
    listens
}

async fn is_acknowledged(session: &Session, listen: &mut Pending, is_declared: bool) -> bool {
    let is_acknowledgment = |note: &Value| note["method"] == method::LISTEN_ACKNOWLEDGED;
    let wait = if is_declared { session.timeout() } else { UNDECLARED_WAIT };
    if listen.notification(wait, is_acknowledgment).await.is_some() {
        return true;
    }
    // It may have been queued behind other requests, so silence counts only once a later one is answered.
    if !is_declared || listen.settle(Duration::ZERO).await || session.trivial().send().await.response.is_none() {
        return false;
    }
    let has_come_late = listen.notification(UNDECLARED_WAIT, is_acknowledgment).await.is_some();
    if !has_come_late {
        listen.time_out();
    }
    has_come_late
}
