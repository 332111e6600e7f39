//! Ends the subscriptions and calls the tools again. Whatever drew a notification before must draw none now.

use std::collections::HashSet;
use std::time::Duration;

use crate::probe::case::*;
use crate::rules::probes::NOTICE_DELAY;
use crate::schema::generate::Style;

pub const CASE: Case = Case::new("subscriptions", |session, context| Box::pin(send(session, context)));

async fn send(session: &Session, context: &Context) {
    let Subscriptions { listens, resource, mut start } = context.subscriptions.take();
    let mut heard = HashSet::new();
    while let Some(start) = &mut start
        && let Some(note) = start.notification(Duration::ZERO, |note| !heard.contains(&note["method"])).await
    {
        heard.insert(note["method"].clone());
    }
    let was_heard = |method: &str| heard.contains(&Value::from(method));
    if context.changed_lists.take().iter().any(|list| session.announces_changes(*list) && !was_heard(list.changed)) {
        // No request can flush out a notification that the server is holding back on a timer.
        tokio::time::sleep(NOTICE_DELAY).await;
        session.trivial().send().await;
    }
    if let Some(params) = resource {
        session.ask(method::UNSUBSCRIBE, params).await;
    }
    for mut listen in listens {
        if !listen.settle(Duration::ZERO).await {
            listen.cancel();
            session.run.pace.leave_space().await;
        }
    }
    // With a handshake, changes to lists need no subscription.
    let has_heard_of_lists = session.is_stateless() && List::ALL.iter().any(|list| was_heard(list.changed));
    if has_heard_of_lists || was_heard(method::RESOURCE_UPDATED) {
        let (session, tools) = (session.labelled("not-listening"), context.tools());
        let call = |tool| session.request(method::TOOLS_CALL, call_params(tool, Style::Full, &tools.clues));
        send_all(tools.quick.iter().map(call)).await;
    }
}
