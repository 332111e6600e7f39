//! Uses cursors that are made up, and real ones a second time. It also reads each list again with the
//! subscriptions open, so that any later change has to be announced.

use crate::probe::case::*;
use crate::probe::driver::{Listed, Offer};

pub const CASE: Case = Case::new("cursors", |session, context| Box::pin(send(session, context)));

const MOST_REUSED: usize = 3;

async fn send(session: &Session, context: &Context) {
    let offer = context.offer();
    let listed = join_all(offer.0.iter().map(|listed| try_cursors(session, listed))).await;
    context.offer.replace(Offer(listed).into());
}

/// Gives the list as it is afterwards.
async fn try_cursors(session: &Session, listed: &Listed) -> Listed {
    let method = listed.list.method;
    if listed.is_served {
        session.ask(method, json!({"cursor": ABSENT})).await;
    }
    if listed.is_too_heavy() {
        return listed.clone();
    }
    for cursor in listed.cursors.iter().rev().step_by(listed.cursors.len().div_ceil(MOST_REUSED).max(1)) {
        session.ask(method, json!({"cursor": cursor})).await;
    }
    listed.read_again(&session.labelled("listing")).await.unwrap_or_else(|| listed.clone())
}
