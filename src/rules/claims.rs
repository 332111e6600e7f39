//! Decides which of the faults that were found as a last resort are left for their rules to report.

use std::collections::HashMap;

use super::findings::Findings;
use super::rule::Rule;

/// Makes a fault of each fallback whose record no rule has blamed. Of two fallbacks, the earlier rule's counts.
pub fn settle(found: &mut [(&'static Rule, Findings)]) {
    let mut claimants = HashMap::new();
    for (rule, findings) in found.iter().filter(|(rule, _)| !rule.is_about_form) {
        let blamed = findings.faults.iter().flat_map(|fault| &fault.evidence);
        claimants.extend(blamed.map(|at| ((rule.party, *at), rule.id)));
    }
    for (rule, findings) in found {
        for (at, fault) in std::mem::take(&mut findings.fallbacks) {
            match claimants.get(&(rule.party, at)) {
                Some(claimant) if *claimant == rule.id => {}
                Some(claimant) => findings.claimant = Some(claimant),
                None => {
                    claimants.extend(fault.evidence.iter().map(|at| ((rule.party, *at), rule.id)));
                    findings.faults.push(fault);
                }
            }
        }
    }
}
