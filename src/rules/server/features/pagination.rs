//! Cursors.

use super::errors::require_code;
use super::listing::{Listing, successive};
use crate::rules::prelude::*;

pub const RULES: &[Rule] = &[
    Rule::should("pagination/invalid-cursor", SERVER, "server/utilities/pagination#error-handling")
        .says(
            "A list request with an invalid cursor gets error -32602.",
            "Refuse a cursor that the server did not issue, also if it never issues any.",
        )
        .needs("a list request with a made-up cursor")
        .check(invalid_cursor)
        .trips(&["> 1 tools/list {cursor:'mcp-lab-absent'} ; < 1 {tools:[]}", "> 1 prompts/list {cursor:'mcp-lab-absent'} ; < 1 error -32603"])
        .passes(&["> 1 tools/list {cursor:'mcp-lab-absent'} ; < 1 error -32602 ; > 2 tools/list {cursor:'from-before'} ; < 2 {tools:[]}"]),
    Rule::should("pagination/stable-cursor", SERVER, "server/utilities/pagination#implementation-guidelines")
        .says(
            "While a list is unchanged, a cursor keeps leading to the same page.",
            "Put the position in the cursor, so that using it changes nothing on the server.",
        )
        .needs("a cursor used again while its list stays the same")
        .check(stable_cursor)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[],nextCursor:'c'} ; > 2 tools/list {cursor:'c'} ; < 2 {tools:[{name:'a'}]}
             > 3 tools/list {cursor:'c'} ; < 3 {tools:[]}
             > 4 tools/list ; < 4 {tools:[],nextCursor:'d'} ; > 5 tools/list {cursor:'d'} ; < 5 {tools:[{name:'a'}]}",
            "> 1 tools/list ; < 1 {tools:[],nextCursor:'c'} ; > 2 tools/list {cursor:'c'} ; < 2 error -32602
             > 3 tools/list ; < 3 {tools:[],nextCursor:'c'} ; > 4 tools/list {cursor:'c'} ; < 4 error -32602",
        ])
        .passes(&["> 1 tools/list ; < 1 {tools:[],nextCursor:'c'} ; > 2 tools/list {cursor:'c'} ; < 2 {tools:[{name:'a'}]}
                   > 3 tools/list {cursor:'c'} ; < 3 {tools:[{name:'a'}]}
                   > 4 tools/list ; < 4 {tools:[],nextCursor:'d'} ; > 5 tools/list {cursor:'d'} ; < 5 {tools:[{name:'a'}]}"]),
    Rule::should("pagination/ends", SERVER, "server/utilities/pagination#implementation-guidelines")
        .says("Following nextCursor reaches a page without one.", "Leave nextCursor out of the last page.")
        .needs("a list followed to its end")
        .check(listing_ends)
        .trips(&["> 1 tools/list ; < 1 {tools:[],nextCursor:'c'} ; > 2 tools/list {cursor:'c'} ; < 2 {tools:[],nextCursor:'c'}
                  > 3 tools/list {cursor:'c'} ; < 3 {tools:[],nextCursor:'c'}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[],nextCursor:''} ; > 2 tools/list {cursor:''} ; < 2 {tools:[{name:'a'}],nextCursor:''}
                   > 3 tools/list {cursor:''} ; < 3 {tools:[]}"]),
];

fn invalid_cursor(view: View<'_>, found: &mut Findings) {
    for list in List::ALL {
        let offered = view.calls(list.method).filter(|call| call.server_declares(list.capability) != Some(false));
        for call in offered.filter(|call| is_made_up(&call.params()["cursor"])) {
            require_code(found, call, Code::INVALID_PARAMS, format!("{call} with a made-up cursor"));
        }
    }
}

/// A list is known to be unchanged between two listings that came out the same.
fn stable_cursor(view: View<'_>, found: &mut Findings) {
    for list in List::ALL {
        let calls = view.calls(list.method).filter(|call| call.is_answered());
        let uses = calls.into_group_map_by(|call| (call.conversation().number, &call.params()["cursor"]));
        let listings = Listing::all(view, list);
        let pairs = successive(&listings, |listing| (listing.conversation().number, listing.first.probe()));
        for (before, after) in pairs.filter(|(before, after)| before.names() == after.names()) {
            for (number, (issuer, page)) in before.pages.iter().enumerate() {
                let cursor = &page["nextCursor"];
                let Some(uses) = uses.get(&(before.conversation().number, cursor)) else { continue };
                if cursor.is_string() && !holds_redaction(cursor) {
                    let later = &uses[uses.partition_point(|call| call.at < issuer.at)..];
                    for call in later.iter().take_while(|call| call.at < after.first.at) {
                        require_same_page(found, *call, before, number);
                    }
                }
            }
        }
    }
}

fn listing_ends(view: View<'_>, found: &mut Findings) {
    for listing in List::ALL.into_iter().flat_map(|list| Listing::all(view, list)) {
        if listing.is_complete() {
            found.pass();
        } else if let Some(problem) = why_endless(&listing) {
            found.fault(listing.last, format!("{} never ends: {problem}", listing.last));
        }
    }
}

fn why_endless(listing: &Listing<'_>) -> Option<String> {
    let (mut pages, mut names, mut idle) = (HashSet::new(), HashSet::new(), 0);
    for (_, page) in listing.pages.iter().filter(|(_, page)| !holds_redaction(&page["nextCursor"])) {
        if !pages.insert((&page["nextCursor"], listing.list.names(page).collect::<Vec<_>>())) {
            return Some(format!("the cursor {} came back with the same entries", show(&page["nextCursor"])));
        }
        let known = names.len();
        names.extend(listing.list.names(page));
        idle = if names.len() > known { 0 } else { idle + 1 };
    }
    (idle >= probes::MOST_IDLE_PAGES).then(|| format!("{idle} pages in a row had a cursor and no new entry"))
}

/// Judges a call with the cursor that the page with this number gave.
fn require_same_page(found: &mut Findings, call: Msg<'_>, listing: &Listing<'_>, number: usize) {
    let subject = format!("{call} with the server's own cursor {}", show(&call.params()["cursor"]));
    match (call.result(), listing.pages.get(number + 1)) {
        (None, _) => found.fault((listing.pages[number].0, call), format!("{subject} got {}", call.got())),
        (Some(again), Some((first, page))) if *first != call && listing.is_complete() => {
            let is_same = listing.list.names(page).eq(listing.list.names(again));
            found.require(is_same, (*first, call), || format!("{subject} led to another page the second time"));
        }
        _ => {}
    }
}
