//! Lists on a connection that has used no feature, and goes on there from the first one's cursor. In the stateless
//! era, neither may depend on its connection.

use crate::probe::case::*;
use crate::probe::driver::{Listed, as_main_client};

pub const CASE: Case = Case::new("listing", |session, context| Box::pin(send(session, context)))
    .only_if(Session::is_stateless)
    .with_own_client();

/// The two clients take turns, since the server may have only one process at a time.
async fn send(session: &Session, context: &Context) {
    let offer = context.offer();
    for listed in offer.0.iter().filter(|listed| listed.is_served) {
        let Some(second) = session.second().await else { return };
        compare(session, &second, listed).await;
        if !listed.cursors.is_empty() && !listed.is_too_heavy() {
            hand_over_cursor(&session.labelled("cursors"), &second.labelled("cursors"), listed.list).await;
        }
    }
}

async fn compare(first: &Session, second: &Session, listed: &Listed) {
    if listed.list != List::TEMPLATES
        && let Some(theirs) = listed.read_again(second).await
        && theirs.names() != listed.names()
    {
        // If each connection keeps its own version, it was not time that changed the list.
        Listed::read(first, listed.list).await;
        Listed::read(second, listed.list).await;
    }
}

async fn hand_over_cursor(first: &Session, second: &Session, list: List) {
    if let Some(page) = first.ask(list.method, Value::Null).await.result()
        && page["nextCursor"].is_string()
    {
        second.ask(list.method, as_main_client(second, json!({"cursor": page["nextCursor"]}))).await;
    }
}
