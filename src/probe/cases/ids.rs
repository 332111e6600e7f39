//! Sends legal ids that servers tend to drop or change: falsy, negative, huge, numeric text and escapes.

use super::unknown_method;
use crate::probe::case::*;

pub const CASE: Case = Case::new("ids", |session, _| Box::pin(send(session)));

async fn send(session: &Session) {
    // The greatest integer is the last that JavaScript holds exactly.
    let numbers = [0, -7, 9_007_199_254_740_991_i64].map(Value::from);
    let texts = ["", "probe", "007000", "ñ \"✓\"\\\n", &"x".repeat(200)].map(Value::from);
    send_all(numbers.into_iter().chain(texts).map(|id| session.plain().with("id", id))).await;
    // Only the stateless era lets an id be used again. With a handshake, `negotiation` sends this.
    if session.is_stateless() {
        unknown_method::with_id_zero(session).send().await;
    }
}
