//! Asks for the lists whose capabilities the server did not declare, to see the error.

use crate::probe::case::*;

pub const CASE: Case = Case::new("undeclared", |session, _| Box::pin(send(session)))
    .only_if(|session| session.is_stateless() && session.capabilities().is_object());

async fn send(session: &Session) {
    let undeclared = List::OF_CAPABILITIES.into_iter().filter(|list| !session.declares(list.capability));
    send_all(undeclared.map(|list| session.request(list.method, Value::Null))).await;
}
