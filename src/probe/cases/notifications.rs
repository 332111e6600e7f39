//! Sends an unknown notification, and cancellations that come too late or name nothing. None may draw a reply.

use crate::probe::case::*;

pub const CASE: Case = Case::new("notifications", |session, _| Box::pin(send(session)));

async fn send(session: &Session) {
    let mut all = vec![session.notification("notifications/mcp-lab/unknown", json!({"note": "ignore this"}))];
    // Over HTTP, the stateless era cancels by hanging up.
    if session.has_handshake() || session.is_stdio() {
        let answered = session.trivial();
        let id = answered.message["id"].clone();
        answered.send().await;
        for params in [json!({"requestId": id, "reason": "Too late"}), json!({"requestId": "never-sent"}), json!({})] {
            all.push(session.notification(method::CANCELLED, params));
        }
    }
    for notification in all {
        if let Some(pending) = notification.send_fenced().await {
            pending.detach();
        }
    }
}
