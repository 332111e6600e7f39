//! The cases, one to a file, and the order in which they run.

mod apps;
mod authorization;
mod back_to_back;
mod bad_input;
mod batch;
mod cancellation;
mod completion;
mod cors;
mod cursors;
mod envelope;
mod first_message;
mod get_stream;
mod habits;
mod hang_up;
mod ids;
mod input_requests;
mod invalid_params;
mod issuer;
mod large_request;
mod lasting_call;
mod limited_clients;
mod listing;
mod log_levels;
mod meta_keys;
mod mirrored_headers;
mod named_requests;
mod negotiation;
mod notifications;
mod older_clients;
mod openings;
mod origin;
mod other_connection;
mod other_verbs;
mod overlapping_calls;
mod param_headers;
mod plain_request;
mod prompts;
mod relisting;
mod reopening;
mod resources;
mod resumption;
mod sessions;
mod shared_id;
mod stray_response;
mod subscribe;
mod tasks;
mod templates;
mod tool_calls;
mod tool_names;
mod undeclared;
mod unknown_method;
mod unsubscribe;
mod version_header;
mod versions;

use std::cell::RefCell;

use futures_util::future::{join_all, join3};

pub use self::issuer::survey as survey_issuer;
use super::case::{Case, Context};
use super::driver::Session;
use crate::mcp::method;
use crate::rules;
use crate::transport::Target;

/// These run first, one at a time: each may draw no reply, end the process, or teach the rest something.
const ALONE: &[Case] = &[
    get_stream::CASE,
    back_to_back::CASE,
    plain_request::CASE,
    notifications::CASE,
    stray_response::CASE,
    batch::CASE,
    bad_input::CASE,
];

/// Then these run side by side.
const PROTOCOL: &[Case] = &[
    negotiation::CASE,
    openings::CASE,
    versions::CASE,
    envelope::CASE,
    first_message::CASE,
    undeclared::CASE,
    origin::CASE,
    version_header::CASE,
    sessions::CASE,
    other_verbs::CASE,
    mirrored_headers::CASE,
    ids::CASE,
    unknown_method::CASE,
    meta_keys::CASE,
    invalid_params::CASE,
    shared_id::CASE,
    resumption::CASE,
    reopening::CASE,
    cors::CASE,
];

/// Beside them run these steps. Each uses what the earlier ones have learned.
const FEATURES: &[&[Case]] = &[
    &[listing::CASE],
    &[subscribe::CASE, log_levels::CASE],
    &[cursors::CASE],
    &[resources::CASE, templates::CASE, prompts::CASE, completion::CASE, tool_calls::CASE],
    &[tool_names::CASE, param_headers::CASE],
    &[lasting_call::CASE],
    &[overlapping_calls::CASE],
    &[cancellation::CASE],
    &[hang_up::CASE],
    &[input_requests::CASE],
    &[limited_clients::CASE],
    &[tasks::CORE, tasks::EXTENSION, tasks::IN_OLDER_REVISION],
    &[relisting::CASE],
    &[other_connection::CASE],
    &[unsubscribe::CASE],
    &[named_requests::CASE],
];

/// All that the predictions for hosts need, and the trial of an expired token.
const FOR_HOSTS: &[Case] = &[listing::CASE, tool_calls::CASE];

/// These come last and one at a time, since each may leave a careless reader in any state.
const LAST: &[Case] = &[habits::CASE, large_request::CASE];

/// Once a stateless server has answered: a second client of that era, and three clients with a handshake.
const FURTHER_PROCESSES: usize = 4;

/// The areas of the rules that only the protocol's cases provoke, and those that only the features' do.
const PROTOCOL_AREAS: &[&str] = &["auth", "authserver", "batch", "discover", method::PING, "sse", "version"];
const FEATURE_AREAS: &[&str] = &[
    "tools",
    "resources",
    "prompts",
    "content",
    "completion",
    "pagination",
    "mrtr",
    "sampling",
    "tasks",
    "ext-tasks",
    "apps",
];

/// Runs the cases that apply to the session, as far as they bear on the rules that will be judged.
pub async fn run(session: &Session) {
    let context = &Context::new(!judges_more_than(session, FEATURE_AREAS));
    // A server that runs only once at a time gets its further clients when the first is done.
    let put_off = RefCell::new(Vec::new());
    let side_by_side = |cases: &'static [Case]| {
        let must_wait = |case: &&Case| case.has_own_client && session.run.processes.take_turns;
        let (later, now): (Vec<_>, Vec<_>) = cases.iter().partition(must_wait);
        put_off.borrow_mut().extend(later);
        join_all(now.into_iter().map(|case| case.run(session, context)))
    };
    let features = async {
        if judges_more_than(session, PROTOCOL_AREAS) {
            for step in FEATURES {
                // A tool that writes could remove a resource between its listing and its reading.
                let width = if session.run.options.selection.may_write() { 1 } else { step.len() };
                for cases in step.chunks(width) {
                    side_by_side(cases).await;
                }
            }
        } else if session.run.scope().includes_hosts() || tries_expired_token(session) {
            one_at_a_time(FOR_HOSTS, session, context).await;
        }
    };
    if context.is_about_features {
        features.await;
    } else {
        one_at_a_time(ALONE, session, context).await;
        join3(features, side_by_side(PROTOCOL), join_all(context.follow_ups.take())).await;
        one_at_a_time(LAST, session, context).await;
    }
    one_at_a_time(put_off.take(), session, context).await;
    // It learns of tools that the first client cannot call, so no case about features may follow.
    apps::CASE.run(session, context).await;
    authorization::CASE.run(session, context).await;
}

/// How many more processes a stateless server is likely to be started for, if both eras are to be probed.
pub fn further_processes(session: &Session) -> usize {
    if judges_more_than(session, FEATURE_AREAS) { FURTHER_PROCESSES } else { 0 }
}

/// For a stateless server that has refused a handshake.
pub async fn run_for_older_clients(session: &Session) {
    older_clients::CASE.run(session, &Context::default()).await;
}

/// For a server that could not be opened for want of credentials.
pub async fn run_for_authorization(session: &Session) {
    authorization::CASE.run(session, &Context::default()).await;
}

async fn one_at_a_time(cases: impl IntoIterator<Item = &'static Case>, session: &Session, context: &Context) {
    for case in cases {
        case.run(session, context).await;
    }
}

fn judges_more_than(session: &Session, areas: &[&str]) -> bool {
    let scope = session.run.scope();
    rules::all().any(|rule| scope.includes(rule) && !areas.contains(&rule.area()))
}

fn tries_expired_token(session: &Session) -> bool {
    matches!(&session.run.target, Target::Http(endpoint) if endpoint.login.is_some())
        && session.run.judges("auth/expired-token-401")
}
