//! Applies the rules to a transcript.

use std::collections::{HashMap, HashSet};

use super::view::{Index, salvage};
use super::{Fault, Findings, Level, Rule};
use crate::mcp::{Party, Revision};
use crate::transcript::Record;

/// A check keeps this many faults, each with a different message.
const MOST_FAULTS: usize = 5;

/// What to judge. An empty list means no restriction.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub revisions: Vec<Revision>,
    /// Patterns for [`Rule::matches`].
    pub only: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub rule: &'static Rule,
    pub revision: Revision,
    pub status: Status,
    /// The first fault, the reason for a skip, or nothing for a pass.
    pub message: String,
    pub faults: Vec<Fault>,
    /// How often the rule was broken or, for a pass, kept.
    pub count: usize,
    /// Something that the rule covers and we were unable to judge, with the reason.
    pub left_out: Option<String>,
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
}

/// By revision, newest first, and then in the registry's order. Rules for a transport that was not
/// used are left out, and so are the client's when all the traffic is that of probes.
pub fn judge(records: &[Record], scope: &Scope) -> Vec<Check> {
    let salvaged = salvage(records);
    let assumed = scope.revisions.iter().copied().find(|revision| revision.has_handshake());
    let index = Index::new(records, &salvaged, assumed.unwrap_or(Revision::NEWEST_HANDSHAKE));
    let mut revisions = if scope.revisions.is_empty() { index.revisions() } else { scope.revisions.clone() };
    revisions.sort_unstable_by(|a, b| b.cmp(a));
    revisions.dedup();
    let checks = revisions.iter().flat_map(|revision| judge_revision(&index, *revision));
    checks.filter(|check| scope.includes(check.rule)).collect()
}

fn judge_revision(index: &Index<'_>, revision: Revision) -> Vec<Check> {
    let found: Vec<_> = super::all()
        .filter(|rule| rule.applies_to(revision) && index.bears_on(rule))
        .map(|rule| {
            let mut findings = Findings::default();
            (rule.check)(index.view(rule, revision), &mut findings);
            (rule, findings)
        })
        .collect();
    let blamed: HashMap<&str, HashSet<usize>> = found
        .iter()
        .map(|(rule, findings)| (rule.id, findings.faults.iter().flat_map(|fault| &fault.evidence).copied().collect()))
        .collect();
    found.into_iter().map(|(rule, findings)| conclude(rule, revision, findings, &blamed)).collect()
}

fn conclude(
    rule: &'static Rule,
    revision: Revision,
    Findings { passes, mut faults, skipped, left_out }: Findings,
    blamed: &HashMap<&str, HashSet<usize>>,
) -> Check {
    let leader = rule.leaders.iter().find(|leader| blamed.get(**leader).is_some_and(|records| !records.is_empty()));
    let mut blocker = None;
    faults.retain(|fault| {
        let shares = |records: &HashSet<usize>| fault.evidence.iter().any(|at| records.contains(at));
        let cause = rule.causes.iter().find(|cause| blamed.get(**cause).is_some_and(shares));
        let cause = cause.or(leader);
        blocker = blocker.or(cause);
        cause.is_none()
    });
    let count = if faults.is_empty() { passes } else { faults.len() };
    let mut messages = HashSet::new();
    faults.retain(|fault| messages.len() < MOST_FAULTS && messages.insert(fault.message.clone()));
    let (status, message) = match (faults.first(), blocker) {
        (Some(fault), _) if rule.level == Level::Must => (Status::Fail, fault.message.clone()),
        (Some(fault), _) => (Status::Warn, fault.message.clone()),
        (None, Some(cause)) => (Status::Skip, format!("blocked by {cause}")),
        (None, None) if passes > 0 => (Status::Pass, String::new()),
        (None, None) => (Status::Skip, skipped.unwrap_or_else(|| unseen(rule))),
    };
    Check { rule, revision, status, message, faults, count, left_out }
}

fn unseen(rule: &Rule) -> String {
    match (rule.unjudgeable, rule.trigger, rule.party) {
        (Some(reason), ..) => format!("cannot be judged from outside: {reason}"),
        (_, Some(trigger), _) => format!("not seen: {trigger}"),
        (.., Party::Server) => "the server sent nothing that this rule covers".into(),
        (.., Party::Client) => "the client sent nothing that this rule covers".into(),
    }
}
