//! The list of all rules, and how a user names some of them.

use wildmatch::WildMatch;

use super::client;
use super::rule::Rule;
use super::server::{apps, auth, features, interop, protocol, strictness, tasks};

/// Every rule, area by area.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    let areas = [
        protocol::AREAS,
        auth::AREAS,
        features::AREAS,
        tasks::AREAS,
        apps::AREAS,
        interop::AREAS,
        strictness::AREAS,
        client::AREAS,
    ];
    areas.into_iter().flatten().copied().flatten()
}

pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id == id)
}

impl Rule {
    /// `*` stands for any text. A pattern without one names a rule, an area, or the start of an id.
    pub fn matches(&self, pattern: &str) -> bool {
        if pattern.contains('*') {
            return WildMatch::new(pattern).matches(self.id);
        }
        if find(pattern).is_some() { self.id == pattern } else { self.id.starts_with(pattern) }
    }
}
