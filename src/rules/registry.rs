//! The list of all rules, and how a user names some of them.

use super::client;
use super::rule::Rule;
use super::server::{features, protocol};

/// Every rule, area by area.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    [protocol::AREAS, features::AREAS, client::AREAS].into_iter().flatten().copied().flatten()
}

pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id == id)
}

impl Rule {
    /// `*` stands for any text. A pattern without one names a rule, an area, or the start of an id.
    pub fn matches(&self, pattern: &str) -> bool {
        let Some((head, tail)) = pattern.split_once('*') else {
            return if find(pattern).is_some() { self.id == pattern } else { self.id.starts_with(pattern) };
        };
        let (middle, end) = tail.rsplit_once('*').unwrap_or(("", tail));
        let rest = self.id.strip_prefix(head).and_then(|rest| rest.strip_suffix(end));
        rest.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
    }
}
