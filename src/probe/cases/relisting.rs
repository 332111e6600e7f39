//! Lists again after the features have been used. A change must be announced.

use crate::probe::case::*;
use crate::probe::driver::{Listed, Offer};

pub const CASE: Case = Case::new("listing", |session, context| Box::pin(send(session, context)));

async fn send(session: &Session, context: &Context) {
    let offer = context.offer();
    let listed = join_all(offer.0.iter().map(|before| compare(session, context, before))).await;
    context.offer.replace(Offer(listed).into());
}

/// Gives the list as it is now.
async fn compare(session: &Session, context: &Context, before: &Listed) -> Listed {
    let is_of_use = session.is_stateless() || session.announces_changes(before.list);
    let after = if is_of_use { before.read_again(session).await } else { None };
    let after = after.unwrap_or_else(|| before.clone());
    if after.names() != before.names() {
        context.changed_lists.borrow_mut().push(before.list);
    }
    after
}
