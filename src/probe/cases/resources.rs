//! Reads the listed resources, and one that does not exist, to see their contents and the error.

use std::cell::Cell;

use futures_util::{StreamExt, stream};
use url::Url;

use super::templates::is_remote;
use crate::probe::case::*;

pub const CASE: Case = Case::new("resources", |session, context| Box::pin(send(session, context)));

const MOST_RESOURCES: usize = 100;
/// A resource that says it is larger is left unread.
const LARGEST_RESOURCE: f64 = 5e6;
/// Once this much has come, the rest are left unread.
const MOST_BYTES_READ: usize = 20_000_000;

async fn send(session: &Session, context: &Context) {
    let offer = context.offer();
    let (resources, templates) = (offer.entries(List::RESOURCES), offer.entries(List::TEMPLATES));
    if !session.declares("resources") && resources.is_empty() && templates.is_empty() {
        return;
    }
    let listed = read_each(session, context, resources, "resources");
    join!(listed, session.ask(method::RESOURCES_READ, json!({"uri": absent_uri(resources, templates)})));
}

/// Within the limits on number and size. `what` names them in a note.
pub async fn read_each(session: &Session, context: &Context, resources: &[Value], what: &str) {
    let bytes_read = Cell::new(0);
    let chosen = sample(session, resources, MOST_RESOURCES, what).into_iter().enumerate();
    let reads = stream::iter(chosen).for_each_concurrent(4, async |(number, resource)| {
        if resource["size"].as_f64().is_some_and(|size| size > LARGEST_RESOURCE) || bytes_read.get() >= MOST_BYTES_READ
        {
            return session.run.gaps.note("some resources were not read, to keep within the limit on their size");
        }
        let params = json!({"uri": resource["uri"]});
        let params = if number % 2 == 0 { params } else { with_progress_and_logs(session, params, "debug") };
        let reply = context.converse(session, method::RESOURCES_READ, params).await;
        bytes_read.update(|bytes| bytes + reply.weight());
    });
    reads.await;
}

/// A server may check the scheme before it looks anything up, so one of its own is used.
fn absent_uri(resources: &[Value], templates: &[Value]) -> String {
    let uris = resources.iter().map(|entry| &entry["uri"]).chain(templates.iter().map(|entry| &entry["uriTemplate"]));
    let local = uris.filter_map(|uri| Url::parse(uri.as_str()?).ok()).find(|uri| !is_remote(uri.scheme()));
    match local.as_ref().map_or(ABSENT, Url::scheme) {
        "file" => format!("file:///{ABSENT}/resource"),
        scheme => format!("{scheme}://{ABSENT}/resource"),
    }
}
