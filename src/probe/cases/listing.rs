//! Reads every page of every list. It also asks for what the server did not declare, since it may have forgotten to.

use crate::probe::case::*;
use crate::probe::driver::{Listed, Offer};

pub const CASE: Case = Case::new("listing", |session, context| Box::pin(send(session, context)));

async fn send(session: &Session, context: &Context) {
    let listed = join_all(List::ALL.map(|list| Listed::read(session, list))).await;
    context.offer.replace(Offer(listed).into());
}
