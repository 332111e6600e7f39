//! One requirement: who it binds and when, how it is checked, and how it is explained.

use std::fmt;

use super::audience::Audience;
use super::findings::Findings;
use super::view::View;
use crate::mcp::{Party, Revision};
use crate::transcript::TransportKind;

#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// `area/name`. Baselines hold these, so they never change.
    pub id: &'static str,
    pub party: Party,
    pub level: Level,
    pub since: Revision,
    /// The last revision that has it. `None` while it is current.
    pub until: Option<Revision>,
    /// `None` for every transport.
    pub transport: Option<TransportKind>,
    /// A path and heading in the specification or, for advice, the URL of a client's code or of a public report.
    pub page: &'static str,
    pub expected: &'static str,
    pub fix: &'static str,
    /// Why no transcript can settle it, if that is so.
    pub unjudgeable: Option<&'static str>,
    /// Transcripts that break it and that keep it, in the notation of `example.rs`.
    #[cfg_attr(not(test), allow(dead_code))]
    pub tripping: &'static [&'static str],
    #[cfg_attr(not(test), allow(dead_code))]
    pub passing: &'static [&'static str],
    pub(super) trigger: Option<&'static str>,
    pub(super) causes: &'static [&'static str],
    pub(super) leaders: &'static [&'static str],
    pub(super) is_about_form: bool,
    pub(super) spans_requests: bool,
    pub(super) check: fn(View<'_>, &mut Findings),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Must,
    Should,
    /// It breaks a real client, but no sentence of the specification.
    Advice,
    /// A limit of one host, which the user has asked for.
    Host,
}

impl Rule {
    pub const fn must(id: &'static str, audience: Audience, page: &'static str) -> Self {
        Self {
            id,
            party: audience.party,
            level: Level::Must,
            since: audience.since,
            until: audience.until,
            transport: audience.transport,
            page,
            expected: "",
            fix: "",
            unjudgeable: None,
            tripping: &[],
            passing: &[],
            trigger: None,
            causes: &[],
            leaders: &[],
            is_about_form: false,
            spans_requests: false,
            check: |_, _| {},
        }
    }

    pub const fn should(id: &'static str, audience: Audience, page: &'static str) -> Self {
        Self { level: Level::Should, ..Self::must(id, audience, page) }
    }

    pub const fn advice(id: &'static str, audience: Audience, source: &'static str) -> Self {
        Self { level: Level::Advice, ..Self::must(id, audience, source) }
    }

    /// What is expected, and how to get there, in one sentence each.
    pub const fn says(self, expected: &'static str, fix: &'static str) -> Self {
        Self { expected, fix, ..self }
    }

    /// What a transcript must hold for a verdict, such as "an error response". A skip names it.
    pub const fn needs(self, trigger: &'static str) -> Self {
        Self { trigger: Some(trigger), ..self }
    }

    /// Rules that name a deeper cause. A fault that shares a record with one of theirs is dropped.
    pub const fn yields_to(self, causes: &'static [&'static str]) -> Self {
        Self { causes, ..self }
    }

    /// Rules that cannot be broken without breaking this one elsewhere. While one is broken, this one is skipped.
    pub const fn follows(self, leaders: &'static [&'static str]) -> Self {
        Self { leaders, ..self }
    }

    /// Its faults are in how or when a reply is written, so they do not explain why a request failed.
    pub const fn about_form(self) -> Self {
        Self { is_about_form: true, ..self }
    }

    /// It holds a client to what that sent or got in another HTTP request. So it finds no fault where that
    /// request may have been another client's.
    pub const fn across_requests(self) -> Self {
        Self { spans_requests: true, ..self }
    }

    /// The check runs once for each revision, on that revision's traffic over the rule's transport.
    pub const fn check(self, check: fn(View<'_>, &mut Findings)) -> Self {
        Self { check, ..self }
    }

    pub const fn trips(self, tripping: &'static [&'static str]) -> Self {
        Self { tripping, ..self }
    }

    pub const fn passes(self, passing: &'static [&'static str]) -> Self {
        Self { passing, ..self }
    }

    /// In place of a check and examples.
    pub const fn unjudgeable(self, reason: &'static str) -> Self {
        Self { unjudgeable: Some(reason), ..self }
    }

    pub fn area(&self) -> &'static str {
        self.id.split('/').next().unwrap_or_default()
    }

    pub fn applies_to(&self, revision: Revision) -> bool {
        revision.is_within(self.since, self.until)
    }

    /// The last revision that has the rule, whose text [`Self::link`] leads to.
    pub fn newest_revision(&self) -> Revision {
        self.until.unwrap_or(Revision::NEWEST_STATELESS)
    }

    /// What [`Self::link`] leads to.
    pub fn link_name(&self) -> &'static str {
        if self.is_of_specification() { "spec" } else { "source" }
    }

    /// What [`Self::expected`] holds.
    pub fn expected_name(&self) -> &'static str {
        if self.level == Level::Host { "limit" } else { "expected" }
    }

    fn is_of_specification(&self) -> bool {
        matches!(self.level, Level::Must | Level::Should)
    }

    /// To its text in the newest revision that has it.
    pub fn link(&self) -> String {
        self.link_in(self.newest_revision())
    }

    pub fn link_in(&self, revision: Revision) -> String {
        if !self.is_of_specification() {
            return self.page.to_owned();
        }
        if let Some(page) = self.page.strip_prefix("ext-apps:") {
            let page = page.replacen('#', ".mdx#", 1);
            return format!("https://github.com/modelcontextprotocol/ext-apps/blob/main/{page}");
        }
        // The text is a draft, whose place and headings may change.
        if let Some(page) = self.page.strip_prefix("ext-tasks:") {
            let page = page.replacen('#', ".md#", 1);
            return format!("https://github.com/modelcontextprotocol/ext-tasks/blob/e4345978be1f/{page}");
        }
        if self.page.starts_with("seps/") {
            return format!("https://modelcontextprotocol.io/{}", self.page);
        }
        let page = self.page.replace("/index", "");
        // The first two revisions have no page for their schema.
        let lacks_page = page.starts_with("schema") && revision < Revision::V2025_06_18;
        let revision = if lacks_page { self.newest_revision() } else { revision };
        let page = if revision.is_stateless() { page } else { before_reordering(&page) };
        format!("https://modelcontextprotocol.io/specification/{revision}/{page}")
    }
}

/// Where a page's text stood until 2026-07-28 split and moved some pages.
fn before_reordering(page: &str) -> String {
    let (path, _) = page.split_once('#').unwrap_or((page, ""));
    if let Some(transport) = path.strip_prefix("basic/transports/") {
        format!("basic/transports#{transport}")
    } else if path.starts_with("basic/authorization/") {
        page.replacen(path, "basic/authorization", 1)
    } else {
        page.replacen("basic/patterns/", "basic/utilities/", 1)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Must => "MUST",
            Self::Should => "SHOULD",
            Self::Advice => "ADVICE",
            Self::Host => "HOST",
        })
    }
}
