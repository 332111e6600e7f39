//! All that can be said of a transcript: the rules' verdicts, and what each host will do.

use super::hosts::{self, Forecast};
use super::judge::{Check, Scope, judge_index};
use super::view::{Index, salvage};
use crate::mcp::Revision;
use crate::transcript::Record;

pub struct Assessment {
    /// By revision, newest first, and then in the registry's order. Rules for a transport that was not
    /// used are left out, and so are the client's when all the traffic is that of probes.
    pub checks: Vec<Check>,
    /// One for each server, if the scope includes the hosts.
    pub forecasts: Vec<Forecast>,
}

pub fn assess(records: &[Record], scope: &Scope) -> Assessment {
    let salvaged = salvage(records);
    let assumed = scope.revisions.iter().copied().find(|revision| revision.has_handshake());
    let index = Index::new(records, &salvaged, assumed.unwrap_or(Revision::NEWEST_HANDSHAKE));
    let mut assessment = Assessment { checks: Vec::new(), forecasts: Vec::new() };
    if scope.includes_rules() {
        assessment.checks = judge_index(&index, scope);
    }
    if scope.includes_hosts() {
        assessment.forecasts = hosts::forecasts(&index, scope.server.as_deref());
    }
    assessment
}
