//! Probes for tools, resources, prompts and the utilities around them.

mod calls;
mod completion;
mod listening;
mod lists;
mod param_headers;
mod reads;
mod respondent;
mod rounds;

use futures_util::join;
use serde_json::{Value, json};

use self::listening::Listening;
use self::lists::Offer;
pub use self::respondent::{Respondent, client_capabilities};
use super::request::send_all;
use super::session::Session;
use crate::mcp::{meta, method};
use crate::rules::features::ABSENT;

/// How many of the required arguments of a tool or prompt are left out, one at a time.
const MOST_LEFT_OUT: usize = 4;

/// Runs once for each revision, beside the protocol's probes.
pub async fn probe(session: &Session) {
    let offer = Offer::list(session).await;
    let (listening, ()) = join!(Listening::start(session, &offer), log_levels(session));
    // Listed again with the subscriptions open, so that a later change has to be announced.
    let offer = offer.check_cursors(session).await;
    let (resources, prompts, tools) =
        join!(reads::resources(session, &offer), reads::prompts(session, &offer), calls::probe(session, &offer));
    rounds::probe(session, &[tools.askers, prompts, resources].concat()).await;
    let changed = offer.compare(session).await;
    if listening.stop(session, &changed).await {
        // Whatever drew those notifications must draw none now.
        let session = session.probe("not-listening");
        send_all(tools.repeatable.into_iter().map(|params| session.request(calls::CALL, params))).await;
    }
}

/// Leaves the level at `debug`, so that whatever the server would log is seen.
async fn log_levels(session: &Session) {
    let session = session.probe("log-levels");
    if session.revision.is_stateless() {
        let method = if declares(&session, "tools") { method::TOOLS_LIST } else { session.trivial_method() };
        session.ask(method, json!({"_meta": {meta::LOG_LEVEL: ABSENT}})).await;
    }
    // Upper case is how most logging libraries spell a level.
    for level in [ABSENT, "DEBUG", "notice", "debug"] {
        set_log_level(&session, level).await;
    }
}

async fn set_log_level(session: &Session, level: &str) {
    if session.revision.has_handshake() && declares(session, "logging") {
        session.ask(method::SET_LOG_LEVEL, json!({"level": level})).await;
    }
}

fn declares(session: &Session, capability: &str) -> bool {
    session.capabilities().get(capability).is_some()
}

/// Asks for progress under a token of its own, and where that goes with the request, for logs.
fn observed(session: &Session, mut params: Value, log_level: &str) -> Value {
    // Never a request's id, so that a server which reports under that is noticed.
    let number = session.run.next_id().as_i64().unwrap_or_default() + 1_000_000;
    let token = if log_level == "debug" { json!(format!("señal {number}")) } else { json!(number) };
    meta::add(&mut params, meta::PROGRESS_TOKEN, token);
    if session.revision.is_stateless() {
        meta::add(&mut params, meta::LOG_LEVEL, log_level.into());
    }
    params
}

/// As [`spread`], and tells the user when that leaves some out.
fn sample<'a, T>(session: &Session, entries: &'a [T], most: usize, what: &str) -> Vec<&'a T> {
    if entries.len() > most {
        session.run.note(format!("of {} {what}, the limit of {most} were tried", entries.len()));
    }
    spread(entries, most).collect()
}

/// At most this many, from the whole length of the list.
fn spread<T>(entries: &[T], most: usize) -> impl Iterator<Item = &T> {
    let count = entries.len().min(most);
    (0..count).filter_map(move |number| entries.get(number * (entries.len() - 1) / (count - 1).max(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_sampled_from_end_to_end() {
        let entries: Vec<Value> = (0..10).map(Value::from).collect();
        let taken =
            |length: usize, most| spread(&entries[..length], most).filter_map(Value::as_u64).collect::<Vec<_>>();
        assert_eq!(
            (taken(10, 4), taken(3, 4), taken(1, 4), taken(0, 4)),
            (vec![0, 3, 6, 9], vec![0, 1, 2], vec![0], vec![])
        );
    }
}
