//! Applies the rules to a transcript.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::findings::{Fault, Findings};
use super::rule::{Level, Rule};
use super::view::{Index, View};
use super::{claims, registry};
use crate::mcp::{Party, Revision};

/// What `--only` calls the predictions for hosts.
pub const HOSTS: &str = "hosts";

/// What to judge. An empty list means no restriction.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub revisions: Vec<Revision>,
    /// Patterns for [`Rule::matches`], and [`HOSTS`].
    pub only: Vec<String>,
    /// Whether to fill [`Check::judged`], which takes memory on a long log.
    pub lists_judged: bool,
    /// The name from which hosts make their prefixes. With none, it is the server's own.
    pub server: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub rule: &'static Rule,
    pub revision: Revision,
    pub status: Status,
    /// The first fault, the reason for a skip, or nothing for a pass.
    pub message: String,
    /// All of them, since two with one message may still differ in whose they are.
    pub faults: Vec<Fault>,
    /// How often the rule was broken or, for a pass, kept.
    pub count: usize,
    /// Something that the rule covers and we were unable to judge, with the reason.
    pub left_out: Option<String>,
    /// The records that the rule names as the grounds of its verdict, as rising indexes.
    pub judged: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    Fail,
    Warn,
    Pass,
    Skip,
}

impl Scope {
    pub fn includes(&self, rule: &Rule) -> bool {
        self.only.is_empty() || self.only.iter().any(|pattern| rule.matches(pattern))
    }

    pub fn includes_rules(&self) -> bool {
        registry::all().any(|rule| self.includes(rule))
    }

    pub fn includes_hosts(&self) -> bool {
        self.only.is_empty() || self.only.iter().any(|pattern| pattern == HOSTS)
    }
}

pub(super) fn judge_index(index: &Index<'_>, scope: &Scope) -> Vec<Check> {
    let revisions = if scope.revisions.is_empty() { index.revisions() } else { scope.revisions.clone() };
    let checks =
        revisions.into_iter().sorted().rev().dedup().flat_map(|revision| judge_revision(index, revision, scope));
    checks.filter(|check| scope.includes(check.rule)).collect()
}

fn judge_revision(index: &Index<'_>, revision: Revision, scope: &Scope) -> Vec<Check> {
    let mut found = Vec::new();
    for rule in registry::all().filter(|rule| rule.applies_to(revision)) {
        let Some(view) = View::new(index, revision, rule.party, rule.transport) else { continue };
        let mut findings = Findings { kept_in: scope.lists_judged.then(Vec::new), ..Findings::default() };
        (rule.check)(view, &mut findings);
        if rule.spans_requests {
            drop_unproven(index, &mut findings);
        }
        found.push((rule, findings));
    }
    claims::settle(&mut found);
    let records_of = |findings: &Findings| findings.faults.iter().flat_map(|fault| &fault.evidence).copied().collect();
    let blamed = found.iter().map(|(rule, findings)| (rule.id, records_of(findings))).collect();
    found.into_iter().map(|(rule, findings)| conclude(rule, revision, findings, &blamed)).collect()
}

fn drop_unproven(index: &Index<'_>, findings: &mut Findings) {
    let count = findings.faults.len();
    findings.faults.retain(|fault| !fault.evidence.iter().any(|at| index.may_be_misplaced(*at)));
    if findings.faults.len() < count {
        findings.skip("several clients look alike, and no session says which of them sent what");
    }
}

/// `blamed` holds the records that each rule found a fault in.
fn conclude(rule: &'static Rule, revision: Revision, found: Findings, blamed: &HashMap<&str, HashSet<usize>>) -> Check {
    let leader = rule.leaders.iter().find(|leader| blamed.get(**leader).is_some_and(|records| !records.is_empty()));
    let (mut faults, mut blocker) = (Vec::new(), found.claimant.as_ref());
    for fault in found.faults {
        let shares = |records: &HashSet<usize>| fault.evidence.iter().any(|at| records.contains(at));
        match rule.causes.iter().find(|cause| blamed.get(**cause).is_some_and(shares)).or(leader) {
            Some(cause) => blocker = blocker.or(Some(cause)),
            None => faults.push(fault),
        }
    }
    let count = if faults.is_empty() { found.passes } else { faults.len() };
    let (status, message) = match (faults.first(), blocker) {
        (Some(fault), _) if rule.level == Level::Must => (Status::Fail, fault.message.clone()),
        (Some(fault), _) => (Status::Warn, fault.message.clone()),
        (None, Some(cause)) => (Status::Skip, format!("blocked by {cause}")),
        (None, None) if found.passes > 0 => (Status::Pass, String::new()),
        (None, None) => (Status::Skip, found.skipped.unwrap_or_else(|| why_skipped(rule))),
    };
    let blamed = faults.iter().flat_map(|fault| fault.evidence.iter().copied());
    let judged = found.kept_in.map(|kept_in| if faults.is_empty() { kept_in } else { blamed.collect() });
    let judged = judged.into_iter().flatten().sorted_unstable().dedup().collect();
    Check { rule, revision, status, message, faults, count, left_out: found.left_out, judged }
}

fn why_skipped(rule: &Rule) -> String {
    match (rule.unjudgeable, rule.trigger, rule.party) {
        (Some(reason), ..) => format!("cannot be judged from outside: {reason}"),
        (_, Some(trigger), _) => format!("not seen: {trigger}"),
        (.., Party::Server) => "the server sent nothing that this rule covers".into(),
        (.., Party::Client) => "the client sent nothing that this rule covers".into(),
    }
}
