//! Reads every page of every list. It also asks for what the server did not declare, since it may have forgotten to.

use super::apps::first_page_for_a_host;
use crate::probe::case::*;
use crate::probe::driver::{Listed, Offer};

pub const CASE: Case = Case::new("listing", |session, context| Box::pin(send(session, context)));

async fn send(session: &Session, context: &Context) {
    let listed = join_all(List::ALL.map(|list| Listed::read(session, list))).await;
    // A later revision may list fewer tools, as when a tool of the first has taken some away.
    let has_tools = listed.iter().any(|listed| listed.list == List::TOOLS && listed.is_served);
    if has_tools && session.run.is_first_to("check the selection") && session.unmatched_pattern(&[]).is_some() {
        session.check_selection(&first_page_for_a_host(session).await);
    }
    context.offer.replace(Offer(listed).into());
}
