//! Which of a server's tools and resources belong to an app.

use crate::mcp::apps;
use crate::rules::prelude::*;

/// A tool's definition that names a UI resource.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub listing: Msg<'a>,
    pub tool: &'a Value,
    pub uri: &'a str,
}

pub struct Offer<'a> {
    view: View<'a>,
    /// In the order of their listings.
    pub references: Vec<Reference<'a>>,
    /// Each as its server and its URI.
    resources: HashSet<(usize, &'a str)>,
}

impl<'a> Reference<'a> {
    /// The server, and the tool's name.
    pub fn subject(self) -> (usize, &'a Value) {
        (self.listing.server_number(), &self.tool["name"])
    }
}

impl<'a> Offer<'a> {
    pub fn of(view: View<'a>) -> Self {
        let reference = |(listing, tool)| Some(Reference { listing, tool, uri: apps::resource_uri(tool)? });
        let references = entries_of(view, List::TOOLS).filter_map(reference);
        let references: Vec<_> = references.filter(|reference| !reference.uri.contains(REDACTED)).collect();
        let marked = entries_of(view, List::RESOURCES).filter(|(_, resource)| apps::is_marked_resource(resource));
        let marked =
            marked.filter_map(|(listing, resource)| Some((listing.server_number(), resource["uri"].as_str()?)));
        let named = references.iter().map(|reference| (reference.listing.server_number(), reference.uri));
        Self { view, resources: named.chain(marked).collect(), references }
    }

    /// Each distinct entry for a UI resource, with the first call that listed it.
    pub fn listed(&self) -> impl Iterator<Item = (Msg<'a>, &'a Value)> {
        let ours = entries_of(self.view, List::RESOURCES).filter(|(call, entry)| self.has(*call, &entry["uri"]));
        ours.unique_by(|(_, entry)| *entry)
    }

    /// The reads of UI resources that got an array of contents.
    pub fn reads(&self) -> impl Iterator<Item = (Msg<'a>, &'a [Value])> {
        let results = self.view.final_results(method::RESOURCES_READ);
        let all = results.filter_map(|(read, result)| Some((read, result["contents"].as_array()?.as_slice())));
        all.filter(|(read, contents)| {
            // A template may serve any name, and a read of a folder may hold an app among its files.
            let uri = &read.params()["uri"];
            let is_marked = |entry: &Value| entry["uri"] == *uri && apps::is_marked_resource(entry);
            self.has(*read, uri) || (contents.iter().any(is_marked) && !is_made_up(uri))
        })
    }

    /// Of each such read, the entry that a host would show.
    pub fn pages(&self) -> impl Iterator<Item = (Msg<'a>, &'a Value)> {
        self.reads().filter_map(|(read, contents)| Some((read, page(read, contents)?)))
    }

    fn has(&self, call: Msg<'a>, uri: &'a Value) -> bool {
        uri.as_str().is_some_and(|uri| self.resources.contains(&(call.server_number(), uri)))
    }
}

/// Every entry of every page, repeats included, with the call that listed it.
pub fn entries_of(view: View<'_>, list: List) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    let pages = view.final_results(list.method);
    pages.flat_map(move |(call, page)| list.entries(page).iter().map(move |entry| (call, entry)))
}

/// The entry with the URI that was read, or else the first.
pub fn page<'a>(read: Msg<'a>, contents: &'a [Value]) -> Option<&'a Value> {
    contents.iter().find(|entry| entry["uri"] == read.params()["uri"]).or(contents.first())
}
