//! The hints that tell a client how long it may keep a result.

use super::listing::Listing;
use super::shapes;
use crate::mcp::method::CACHEABLE;
use crate::rules::prelude::*;

const INTERACTION_WITH_PAGINATION: &str = "server/utilities/caching#interaction-with-pagination";

pub const RULES: &[Rule] = &[
    Rule::must("caching/hints-present", STATELESS_SERVER, "server/utilities/caching#cacheable-results")
        .says(
            "The results of server/discover, the four lists and resources/read have ttlMs and cacheScope.",
            "Add both; \"ttlMs\": 0 with \"cacheScope\": \"private\" promises nothing.",
        )
        .needs("a cacheable result")
        .check(hints_present)
        .trips(&["> 1 resources/read {uri:'a:b'} ; < 1 {contents:[],ttlMs:0}"])
        .passes(&["> 1 resources/read {uri:'a:b'} ; < 1 {resultType:'input_required'} ; > 2 prompts/get ; < 2 {}"]),
    Rule::must("caching/ttl-non-negative", STATELESS_SERVER, "server/utilities/caching#time-to-live-ttl-field")
        .says("ttlMs is an integer from 0 up.", "Send whole milliseconds, and 0 for a result that is stale at once.")
        .needs("a result with ttlMs")
        .check(|view, found| shapes::member(view, found, &CACHEABLE, "ttlMs", Part::Ttl))
        .trips(&["> 1 tools/list ; < 1 {ttlMs:-1}", "> 1 tools/list ; < 1 {ttlMs:0.5}", "> 1 tools/list ; < 1 {ttlMs:'60'}"])
        .passes(&["> 1 tools/list ; < 1 {ttlMs:60000.0}"]),
    Rule::must("caching/scope-value", STATELESS_SERVER, "schema#cacheableresult")
        .says("cacheScope is \"public\" or \"private\".", "Use \"private\" unless every user gets the same result.")
        .needs("a result with cacheScope")
        .check(|view, found| shapes::member(view, found, &CACHEABLE, "cacheScope", Part::CacheScope))
        .trips(&["> 1 tools/list ; < 1 {cacheScope:'shared'}"])
        .passes(&["> 1 tools/list ; < 1 {cacheScope:'private'}"]),
    Rule::must("caching/scope-same-on-all-pages", STATELESS_SERVER, INTERACTION_WITH_PAGINATION)
        .says("All pages of one listing have the same cacheScope.", "Choose the scope for the whole list.")
        .needs("a list of several pages")
        .yields_to(&["caching/scope-value"])
        .check(scope_same_on_all_pages)
        .trips(&["> 1 tools/list ; < 1 {cacheScope:'private',nextCursor:'c'} ; > 2 tools/list {cursor:'c'} ; < 2 {cacheScope:'public'}"])
        .passes(&["> 1 tools/list ; < 1 {cacheScope:'private',nextCursor:'c'} ; > 2 tools/list {cursor:'c'} ; < 2 {cacheScope:'private'}
                   > 3 tools/list ; < 3 {cacheScope:'public'}"]),
];

fn hints_present(view: View<'_>, found: &mut Findings) {
    for (call, result) in CACHEABLE.into_iter().flat_map(|method| view.final_results(method)) {
        let missing = ["ttlMs", "cacheScope"].into_iter().filter(|hint| result.get(hint).is_none()).join(" and ");
        found.require(missing.is_empty(), call, || format!("the result of {call} lacks {missing}"));
    }
}

fn scope_same_on_all_pages(view: View<'_>, found: &mut Findings) {
    for listing in List::ALL.into_iter().flat_map(|list| Listing::all(view, list)) {
        let mut scopes = listing.pages.iter().filter_map(|(call, page)| Some((*call, page.get("cacheScope")?)));
        let Some((first, expected)) = scopes.next() else { continue };
        for (call, scope) in scopes {
            let problem = || format!("one page of {call} is {} and another {}", show(expected), show(scope));
            found.require(scope == expected, (first, call), problem);
        }
    }
}
