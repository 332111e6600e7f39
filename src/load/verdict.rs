//! Whether a run passes.

use std::time::Duration;

use super::figures::Figures;
use super::meter::Cut;

#[derive(Clone, Copy, Debug, Default)]
pub struct Thresholds {
    pub p99: Option<Duration>,
    pub error_percent: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Passed,
    Failed(Vec<Fault>),
    /// There is nothing to judge: the latency of errors says little.
    NothingSucceeded,
}

/// A threshold comes with its limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    ServerGone,
    Misdirected,
    P99(Duration),
    Errors(f64),
    /// A server that turns clients away does not keep a limit on errors by serving the rest well.
    Openings(f64),
}

impl Thresholds {
    pub fn judge(&self, figures: &Figures) -> Verdict {
        // This is a finding even if it is all that the server ever did.
        let is_misdirected = !figures.misdirected.is_empty();
        if figures.succeeded() == 0 && !is_misdirected {
            return Verdict::NothingSucceeded;
        }
        let openings = &figures.openings;
        let unopened_percent = 100.0 * openings.failed as f64 / (openings.opened + openings.failed).max(1) as f64;
        let faults = [
            matches!(figures.cut, Some(Cut::ServerGone(_))).then_some(Fault::ServerGone),
            is_misdirected.then_some(Fault::Misdirected),
            self.p99.filter(|limit| figures.latency.p99 > *limit).map(Fault::P99),
            self.error_percent.filter(|limit| figures.error_percent() > *limit).map(Fault::Errors),
            self.error_percent.filter(|limit| unopened_percent > *limit).map(Fault::Openings),
        ];
        let faults: Vec<_> = faults.into_iter().flatten().collect();
        if faults.is_empty() { Verdict::Passed } else { Verdict::Failed(faults) }
    }
}
