//! Awkward ids, unknown methods, bad input, notifications and batches.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::{Plain, send_all};
use crate::conformance::session::Session;
use crate::conformance::wire::Pending;
use crate::mcp::meta;
use crate::rules;
use crate::transcript::TransportKind;

/// How long the reply to unreadable input is watched for after a later request has been answered.
/// Many servers drop such input, and each run on one would otherwise last a whole timeout.
const UNREADABLE_WAIT: Duration = Duration::from_secs(2);

/// Inputs whose replies may still come.
pub struct Unanswered {
    unreadable: Vec<Pending>,
    batches: Vec<Pending>,
    sent: Instant,
    timeout: Duration,
}

pub async fn probe(session: &Session, plain: Plain) {
    let ids = session.probe("ids");
    // The greatest integer is the last that JavaScript holds exactly.
    let awkward = [json!(0), json!(-7), json!(9_007_199_254_740_991_i64), json!(""), json!("probe"), json!("007000")];
    let awkward = awkward.into_iter().chain([json!("ñ \"✓\"\\\n"), json!("x".repeat(200))]);
    let ids = awkward.map(|id| plain.request(&ids).edit(|message| message["id"] = id));

    let unknown = session.probe(rules::UNKNOWN_METHOD_PROBE);
    let unknown = [
        unknown.request("mcp-lab/no-such-method", Value::Null),
        unknown.request("tools/no-such-method", json!({})).edit(|message| message["id"] = "unknown-method".into()),
        // A table of handlers that is a plain object, or a lookup by attribute, finds these.
        unknown.request("constructor", Value::Null),
    ];

    let with_meta = session.probe("meta");
    let keys = json!({meta::PROGRESS_TOKEN: "meta-probe", "com.example/note": {"any": ["value"]}});
    let with_meta = [
        with_meta.request(plain.0, json!({"_meta": keys})),
        with_meta.request(plain.0, json!({"_meta": {}})),
        with_meta.request(plain.0, json!({})),
        with_meta.trivial().edit(|message| meta::add(&mut message["params"], meta::PROGRESS_TOKEN, 424_242.into())),
    ];

    let invalid = session.probe("invalid-params");
    let needs_params = [("resources", "resources/read", json!({"uri": 5})), ("prompts", "prompts/get", json!({}))];
    let invalid = needs_params
        .into_iter()
        .filter(|(feature, ..)| session.capabilities().get(feature).is_some())
        .map(|(_, method, params)| invalid.request(method, params));
    send_all(ids.chain(unknown).chain(with_meta).chain(invalid)).await;
}

/// Sends, one by one, what may draw no reply or end the process.
pub async fn fenced(session: &Session) -> Unanswered {
    let notes = session.probe("notifications");
    let mut notifications = vec![notes.notification("notifications/mcp-lab/unknown", json!({"note": "ignore this"}))];
    // Over HTTP, the stateless era cancels by hanging up.
    if session.revision.has_handshake() || session.transport() == TransportKind::Stdio {
        let answered = notes.trivial();
        let id = answered.message()["id"].clone();
        answered.send().await;
        let params = [json!({"requestId": id, "reason": "Too late"}), json!({"requestId": "never-sent"}), json!({})];
        notifications.extend(params.map(|params| notes.notification("notifications/cancelled", params)));
    }
    for notification in notifications {
        notification.send_fenced().await.into_iter().for_each(Pending::detach);
    }

    let (mut batches, mut unreadable) = (Vec::new(), Vec::new());
    if session.revision.has_batches() {
        let batch = session.probe("batch");
        let ping = || batch.trivial().message().clone();
        let note =
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "never-sent"}});
        for entries in [json!([note]), json!([ping(), note, ping()])] {
            batches.extend(batch.trivial().body(entries.to_string()).send_fenced().await);
        }
        unreadable.extend(batch.trivial().body("[]").send_fenced().await);
    }

    let bad = session.probe("bad-input");
    let inputs = [
        bad.trivial().body("this is not JSON"),
        bad.trivial().edit(|message| message["jsonrpc"] = "1.0".into()),
        bad.trivial().body(bad.trivial().edit(|message| message["method"] = 7.into()).message().to_string()),
    ];
    for input in inputs {
        unreadable.extend(input.send_fenced().await);
    }
    Unanswered { unreadable, batches, sent: Instant::now(), timeout: session.timeout() }
}

impl Unanswered {
    pub async fn watch(self) {
        let unreadable = self.unreadable.into_iter().map(|pending| (pending, UNREADABLE_WAIT.min(self.timeout)));
        let batches = self.batches.into_iter().map(|pending| (pending, self.timeout));
        join_all(unreadable.chain(batches).map(async |(mut pending, wait)| {
            if timeout_at(self.sent + wait, pending.settled()).await.is_err() {
                pending.time_out();
            }
        }))
        .await;
    }
}
