//! Looks at the server as a host that shows MCP Apps does, since such a host may be offered more than the first client.
//! It lists, reads the UI resources, and calls the selected tools that have a UI.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use itertools::Itertools;

use super::{resources, tool_calls};
use crate::mcp::apps;
use crate::probe::case::*;
use crate::probe::driver::Listed;

pub const CASE: Case = Case::new(probes::APPS, |session, context| Box::pin(send(session, context)))
    .only_if(|session| session.run.judges("apps/"));

async fn send(session: &Session, context: &Context) {
    if !may_have_apps(session, context).await {
        return;
    }
    let offer = context.offer();
    let Some(host) = open_host(session).await else { return };
    let read = async |list: List| {
        let is_offered = session.declares(list.capability) || !offer.entries(list).is_empty();
        if is_offered { Listed::read(&host, list).await.entries } else { Vec::new() }
    };
    let (tools, listed) = join!(read(List::TOOLS), read(List::RESOURCES));
    resources::read_each(&host, context, &ui_resources(&tools, &listed), "UI resources").await;
    tool_calls::try_once(&host, context, &to_call(&host, context, &tools)).await;
    if host.has_handshake() {
        host.end_session().await;
    }
}

/// A further client costs a process, so most servers are spared it. In the handshake era, the client of `openings` has
/// declared the extension already, unless `--only` has left that case out.
async fn may_have_apps(session: &Session, context: &Context) -> bool {
    let offer = context.offer();
    let is_marked = offer.entries(List::TOOLS).iter().any(apps::is_marked_tool)
        || offer.entries(List::RESOURCES).iter().any(apps::is_marked_resource);
    if is_marked || session.run.has_shown_apps.load(Relaxed) {
        return true;
    }
    let Some(tools) = offer.get(List::TOOLS).filter(|tools| tools.is_served) else { return false };
    // Some SDKs declare the extension for every server, so that counts only where one page does not show all the tools.
    let is_long =
        !tools.cursors.is_empty() || (session.has_handshake() && session.plain_method() != method::TOOLS_LIST);
    if is_long && apps::settings(session.capabilities()).is_some() {
        return true;
    }
    if session.has_handshake() {
        return context.is_about_features;
    }
    first_page_for_a_host(session).await.iter().any(|tool| apps::is_marked_tool(tool.definition()))
}

/// The first tools that a host with apps is offered. No later case learns of them.
pub async fn first_page_for_a_host(session: &Session) -> Vec<Tool> {
    let Some(host) = open_host(&session.labelled(probes::APPS)).await else { return Vec::new() };
    let reply = host.request(method::TOOLS_LIST, Value::Null).send_once().await;
    if host.has_handshake() {
        host.end_session().await;
    }
    List::TOOLS.entries(reply.result().unwrap_or(&Value::Null)).iter().cloned().filter_map(Tool::new).collect()
}

async fn open_host(session: &Session) -> Option<Session> {
    let mut capabilities = session.own_capabilities().clone();
    capabilities["extensions"] = apps::host_extensions();
    if session.is_stateless() {
        return session.declaring(capabilities).await;
    }
    let host = session.another(capabilities).await?;
    // A server may register its apps only once the handshake is over.
    host.trivial().send().await;
    Some(host)
}

/// Only `ui://` is read, since a server may fetch any other URI from elsewhere. An entry of the list has the size.
fn ui_resources(tools: &[Value], listed: &[Value]) -> Vec<Value> {
    let named = tools.iter().filter_map(apps::resource_uri).map(|uri| json!({"uri": uri}));
    let all = listed.iter().filter(|resource| apps::is_marked_resource(resource)).cloned().chain(named);
    let local = all.filter(|resource| resource["uri"].as_str().is_some_and(|uri| uri.starts_with(apps::SCHEME)));
    local.unique_by(|resource| resource["uri"].clone()).collect()
}

/// The selected tools that the first client was not offered, and those with a UI that may be called again.
fn to_call(host: &Session, context: &Context, offered: &[Value]) -> Vec<Tool> {
    let (offer, called) = (context.offer(), context.tools());
    let seen_before = offer.get(List::TOOLS).map(Listed::names).unwrap_or_default();
    let is_wanted = |tool: &Tool| {
        let may_be_repeated = || called.quick.iter().any(|quick| quick.name() == tool.name());
        !seen_before.contains(tool.name()) || (apps::resource_uri(tool.definition()).is_some() && may_be_repeated())
    };
    let selected: HashSet<_> = host.tools_to_call().iter().map(|tool| tool.name().to_owned()).collect();
    let tools = offered.iter().cloned().filter_map(Tool::new);
    tools.filter(|tool| selected.contains(tool.name()) && is_wanted(tool)).collect()
}
