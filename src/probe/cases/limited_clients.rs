//! Repeats the calls that drew a question, with fewer capabilities. The server may ask only for what the client has.

use super::input_requests::chosen_askers;
use crate::probe::case::*;
use crate::probe::driver::Asker;

pub const CASE: Case =
    Case::new(probes::INPUT_REQUESTS, |session, context| Box::pin(send(session, context))).with_own_client();

async fn send(session: &Session, context: &Context) {
    let askers = chosen_askers(context);
    let bare = json!({"roots": {}, "sampling": {}, "elicitation": {}});
    if session.is_stateless() {
        for capabilities in [json!({}), bare] {
            for asker in &askers {
                let mut params = asker.params.clone();
                meta::add(&mut params, meta::CLIENT_CAPABILITIES, capabilities.clone());
                session.ask(asker.method, params).await;
            }
        }
    } else if !askers.is_empty() {
        let has_used_options = session.connection().await.stand_in.has_used_options();
        ask_each(session.second().await, &askers).await;
        if has_used_options {
            ask_each(session.another(bare).await, &askers).await;
        }
    }
}

async fn ask_each(client: Option<Session>, askers: &[Asker]) {
    let Some(client) = client else { return };
    for asker in askers {
        client.ask(asker.method, asker.params.clone()).await;
    }
}
