//! Reads a resource and gets a prompt with params of the wrong shape, to see the error code.

use crate::probe::case::*;

pub const CASE: Case = Case::new("invalid-params", |session, _| Box::pin(send(session)));

async fn send(session: &Session) {
    let wrong = [(List::RESOURCES, json!({"uri": 5})), (List::PROMPTS, json!({}))];
    let declared = wrong.into_iter().filter(|(list, _)| session.declares(list.capability));
    send_all(declared.map(|(list, params)| session.request(list.used_by, params))).await;
}
