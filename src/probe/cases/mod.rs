//! The cases, one to a file, and the order in which they run.

mod authorization;
mod back_to_back;
mod bad_input;
mod batch;
mod cancellation;
mod completion;
mod cursors;
mod envelope;
mod first_message;
mod get_stream;
mod ids;
mod input_requests;
mod invalid_params;
mod large_request;
mod listing;
mod log_levels;
mod meta_keys;
mod mirrored_headers;
mod named_requests;
mod negotiation;
mod notifications;
mod older_clients;
mod origin;
mod other_verbs;
mod param_headers;
mod plain_request;
mod prompts;
mod relisting;
mod resources;
mod resumption;
mod sessions;
mod shared_id;
mod stray_response;
mod subscribe;
mod templates;
mod tool_calls;
mod tool_names;
mod undeclared;
mod unknown_method;
mod unsubscribe;
mod version_header;
mod versions;

use futures_util::future::{join_all, join3};

use super::case::{Case, Context};
use super::driver::Session;
use crate::mcp::method;
use crate::rules::{self, Scope};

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
];

/// Beside them run these steps. Each uses what the earlier ones have learned.
const FEATURES: &[&[Case]] = &[
    &[listing::CASE],
    &[subscribe::CASE, log_levels::CASE],
    &[cursors::CASE],
    &[resources::CASE, templates::CASE, prompts::CASE, completion::CASE, tool_calls::CASE],
    &[tool_names::CASE, param_headers::CASE],
    &[cancellation::CASE],
    &[input_requests::CASE],
    &[relisting::CASE],
    &[unsubscribe::CASE],
    &[named_requests::CASE],
];

const LAST: &[Case] = &[large_request::CASE];

/// The areas of the rules that only the protocol's cases provoke, and those that only the features' do.
const PROTOCOL_AREAS: &[&str] = &["auth", "batch", "discover", method::PING, "sse", "version"];
const FEATURE_AREAS: &[&str] =
    &["tools", "resources", "prompts", "content", "completion", "pagination", "mrtr", "sampling"];

/// Runs the cases that apply to the session, as far as they bear on the rules that will be judged.
pub async fn run(session: &Session) {
    let context = &Context::default();
    let side_by_side = |cases: &'static [Case]| join_all(cases.iter().map(|case| case.run(session, context)));
    let features = async {
        if judges_more_than(session, PROTOCOL_AREAS) {
            for step in FEATURES {
                side_by_side(step).await;
            }
        }
    };
    if !judges_more_than(session, FEATURE_AREAS) {
        return features.await;
    }
    for case in ALONE {
        case.run(session, context).await;
    }
    join3(features, side_by_side(PROTOCOL), join_all(context.follow_ups.take())).await;
    side_by_side(LAST).await;
}

/// For a stateless server that has refused a handshake.
pub async fn run_for_older_clients(session: &Session) {
    older_clients::CASE.run(session, &Context::default()).await;
}

/// It also runs on a server that could not be opened for want of credentials.
pub async fn run_for_authorization(session: &Session) {
    authorization::CASE.run(session, &Context::default()).await;
}

fn judges_more_than(session: &Session, areas: &[&str]) -> bool {
    let scope = Scope { only: session.run.options.only.clone(), ..Scope::default() };
    rules::all().any(|rule| scope.includes(rule) && !areas.contains(&rule.area()))
}
