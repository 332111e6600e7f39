//! How hard mcp-lab itself works during a run.

use std::time::Duration;

use tokio::runtime::Handle;
use tokio::time::Instant;

/// Measures the time in which the runtime's threads have something to do. A thread that waits for a core counts as
/// busy too, since calls wait with it.
pub struct Strain {
    began: Instant,
    busy_before: Duration,
}

impl Strain {
    pub fn begin() -> Self {
        Self { began: Instant::now(), busy_before: busy_for_each_thread() }
    }

    /// From 0 to 1.
    pub fn busy_share(&self) -> f64 {
        let busy = busy_for_each_thread().saturating_sub(self.busy_before);
        busy.div_duration_f64(self.began.elapsed().max(Duration::from_millis(1))).min(1.0)
    }
}

fn busy_for_each_thread() -> Duration {
    let metrics = Handle::current().metrics();
    let total: Duration = (0..metrics.num_workers()).map(|worker| metrics.worker_total_busy_duration(worker)).sum();
    total / metrics.num_workers() as u32
}
