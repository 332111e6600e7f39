//! Lists again after the features have been used, here and on a connection that has done nothing.
//! A change must be announced, and in the stateless era no list may depend on its connection.

use crate::probe::case::*;
use crate::probe::driver::Listed;

pub const CASE: Case = Case::new("listing", |session, context| Box::pin(send(session, context)));

async fn send(session: &Session, context: &Context) {
    let offer = context.offer();
    join_all(offer.0.iter().map(|before| compare(session, context, before))).await;
}

async fn compare(session: &Session, context: &Context, before: &Listed) {
    let list = before.list;
    let must_not_vary = session.is_stateless() && list != List::TEMPLATES;
    if !must_not_vary && !session.announces_changes(list) {
        return;
    }
    let Some(after) = before.read_again(session).await else { return };
    if must_not_vary
        && let Some(second) = session.second().await
        && Listed::read(&second, list).await.names() != after.names()
    {
        // If each connection keeps its own version, it was not time that changed the list.
        Listed::read(session, list).await;
        Listed::read(&second, list).await;
    }
    if after.names() != before.names() {
        context.changed_lists.borrow_mut().push(list);
    }
}
