//! Awkward ids, unknown methods, bad input, notifications and batches.

use std::time::Duration;

use futures_util::future::join_all;
use futures_util::join;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::Plain;
use crate::mcp::{meta, method};
use crate::probe::request::{Request, send_all};
use crate::probe::session::Session;
use crate::probe::wire::Pending;
use crate::rules::probes;
use crate::transcript::TransportKind;

/// How long the reply to unreadable input is watched for after a later request has been answered.
/// Many servers drop such input, and each run on one would otherwise last a whole timeout.
const UNREADABLE_WAIT: Duration = Duration::from_secs(2);

const NO_SUCH_METHOD: &str = "mcp-lab/no-such-method";

/// More than a pipe holds, and than Go's scanner takes for a line unless it is told to.
const LARGE_REQUEST_BYTES: usize = 100_000;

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
    let ids = awkward.map(|id| plain.request(&ids).with_id(id));

    let unknown = session.probe(probes::UNKNOWN_METHOD);
    let unknown = [
        unknown.request(NO_SUCH_METHOD, Value::Null),
        unknown.request("tools/no-such-method", json!({})).with_id("unknown-method"),
        // A table of handlers that is a plain object, or a lookup by attribute, finds these.
        unknown.request("constructor", Value::Null),
    ];

    let with_meta = session.probe("meta");
    let keys = json!({meta::PROGRESS_TOKEN: "meta-probe", "com.example/note": {"any": ["value"]}});
    let with_meta = [
        with_meta.request(plain.0, json!({"_meta": keys})),
        with_meta.request(plain.0, json!({"_meta": {}})),
        with_meta.request(plain.0, json!({})),
        with_meta.trivial().with_meta(meta::PROGRESS_TOKEN, 424_242),
    ];

    let invalid = session.probe("invalid-params");
    let needs_params =
        [("resources", method::RESOURCES_READ, json!({"uri": 5})), ("prompts", method::PROMPTS_GET, json!({}))];
    let invalid = needs_params
        .into_iter()
        .filter(|(feature, ..)| session.capabilities().get(feature).is_some())
        .map(|(_, method, params)| invalid.request(method, params));
    join!(send_all(ids.chain(unknown).chain(with_meta).chain(invalid)), shared_id(session, plain));
    if session.revision.is_stateless() {
        unknown_with_id_zero(session).send().await;
    }
}

/// Two clients may use one id at once, and a stateless client may use an id again once it is answered.
async fn shared_id(session: &Session, plain: Plain) {
    let session = session.probe("shared-id");
    let send = |session: &Session| plain.request(session).with_id("shared").send();
    if session.transport() != TransportKind::Stdio
        && let Some(second) = session.second().await
    {
        join!(send(&session), send(&second));
    } else if session.revision.is_stateless() {
        send(&session).await;
    }
    if session.revision.is_stateless() {
        send(&session).await;
    }
}

/// Lines that arrive in one read, which a server that parses each read as one message loses.
pub async fn back_to_back(session: &Session) -> Option<()> {
    if session.transport() != TransportKind::Stdio || session.run.is_in_lockstep() {
        return None;
    }
    let (session, wire) = (session.probe(probes::BACK_TO_BACK), session.live_wire().await?);
    let lines = [(); 2].map(|()| session.trivial().message().to_string().into());
    // Each gets its own time, since the server may take them one after the other.
    for mut pending in wire.send_together(probes::BACK_TO_BACK, &lines) {
        if !pending.settle(session.patience(&wire)).await {
            pending.time_out();
            session.run.go_in_lockstep();
            break;
        }
    }
    Some(())
}

/// An error whose id is falsy. The connection must have no other use for the id 0.
pub fn unknown_with_id_zero(session: &Session) -> Request {
    session.probe(probes::UNKNOWN_METHOD).request(NO_SUCH_METHOD, Value::Null).with_id(0)
}

/// A line that arrives in several reads. It goes last, since it may leave a careless reader in any state.
pub async fn large_request(session: &Session) {
    if session.transport() == TransportKind::Stdio {
        let request = session.probe(probes::LARGE_REQUEST).trivial();
        request.with_meta("com.example/padding", "x".repeat(LARGE_REQUEST_BYTES)).send_alone().await;
    }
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
        notifications.extend(params.map(|params| notes.notification(method::CANCELLED, params)));
    }
    for notification in notifications {
        notification.send_fenced().await.into_iter().for_each(Pending::detach);
    }

    // Whether it takes or refuses a response that it did not ask for, the status must say so.
    if session.revision.has_handshake() && session.transport() == TransportKind::Http {
        let response = json!({"jsonrpc": "2.0", "id": "never-sent", "result": {}});
        session.probe("response").trivial().body(response.to_string()).send_fenced().await;
    }

    let (mut batches, mut unreadable) = (Vec::new(), Vec::new());
    if session.revision.has_batches() {
        let batch = session.probe("batch");
        let ping = || batch.trivial().message().clone();
        let note = json!({"jsonrpc": "2.0", "method": method::CANCELLED, "params": {"requestId": "never-sent"}});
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
