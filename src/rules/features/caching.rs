//! The hints that tell a client how long it may keep a result.

use super::listing::Listing;
use super::shapes::{self, finished, subject};
use crate::rules::prelude::*;
use crate::rules::shape::Part;

pub const RULES: &[Rule] = &[
    Rule::must("caching/hints-present", "server/utilities/caching#cacheable-results")
        .since(V2026_07_28)
        .says(
            "The results of server/discover, the four lists and resources/read have ttlMs and cacheScope.",
            "Add both; \"ttlMs\": 0 with \"cacheScope\": \"private\" promises nothing.",
        )
        .needs("a cacheable result")
        .check(|view, found| {
            for (call, result) in cacheable(view) {
                let missing: Vec<_> = ["ttlMs", "cacheScope"].into_iter().filter(|hint| result.get(hint).is_none()).collect();
                found.require(missing.is_empty(), call, || format!("the result of {} lacks {}", call.name(), missing.join(" and ")));
            }
        })
        .trips(&["> 1 resources/read {uri:'a:b'} ; < 1 {contents:[],ttlMs:0}"])
        .passes(&["> 1 resources/read {uri:'a:b'} ; < 1 {resultType:'input_required'} ; > 2 prompts/get ; < 2 {}"]),
    Rule::must("caching/ttl-non-negative", "server/utilities/caching#time-to-live-ttl-field")
        .since(V2026_07_28)
        .says("ttlMs is an integer from 0 up.", "Send whole milliseconds, and 0 for a result that is stale at once.")
        .needs("a result with ttlMs")
        .check(|view, found| hint(view, found, "ttlMs", Part::Ttl))
        .trips(&["> 1 tools/list ; < 1 {ttlMs:-1}", "> 1 tools/list ; < 1 {ttlMs:0.5}", "> 1 tools/list ; < 1 {ttlMs:'60'}"])
        .passes(&["> 1 tools/list ; < 1 {ttlMs:60000.0}"]),
    Rule::must("caching/scope-value", "schema#cacheableresult")
        .since(V2026_07_28)
        .says("cacheScope is \"public\" or \"private\".", "Use \"private\" unless every user gets the same result.")
        .needs("a result with cacheScope")
        .check(|view, found| hint(view, found, "cacheScope", Part::CacheScope))
        .trips(&["> 1 tools/list ; < 1 {cacheScope:'shared'}"])
        .passes(&["> 1 tools/list ; < 1 {cacheScope:'private'}"]),
    Rule::must("caching/scope-same-on-all-pages", "server/utilities/caching#interaction-with-pagination")
        .since(V2026_07_28)
        .says("All pages of one listing have the same cacheScope.", "Choose the scope for the whole list.")
        .needs("a list of several pages")
        .yields_to(&["caching/scope-value"])
        .check(|view, found| {
            for listing in List::ALL.into_iter().flat_map(|list| Listing::all(view, list)) {
                let mut scopes = listing.pages.iter().filter_map(|(call, page)| Some((*call, page.get("cacheScope")?)));
                let Some((first, expected)) = scopes.next() else { continue };
                for (call, scope) in scopes {
                    found.require(scope == expected, (first, call), || {
                        format!("one page of {} is {} and another {}", call.name(), show(expected), show(scope))
                    });
                }
            }
        })
        .trips(&["> 1 tools/list ; < 1 {cacheScope:'private',nextCursor:'c'} ; > 2 tools/list {cursor:'c'} ; < 2 {cacheScope:'public'}"])
        .passes(&["> 1 tools/list ; < 1 {cacheScope:'private',nextCursor:'c'} ; > 2 tools/list {cursor:'c'} ; < 2 {cacheScope:'private'}
                   > 3 tools/list ; < 3 {cacheScope:'public'}"]),
];

fn cacheable(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    let methods = List::ALL.map(|list| list.method).into_iter().chain([method::DISCOVER, method::RESOURCES_READ]);
    methods.flat_map(move |method| finished(view, method))
}

fn hint(view: View<'_>, found: &mut Findings, member: &str, part: Part) {
    for (call, _) in cacheable(view).filter(|(_, result)| result.get(member).is_some()) {
        shapes::report(found, call, &subject(call), shapes::of_result(view, call), &[part]);
    }
}
