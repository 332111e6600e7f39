//! Starts a stdio server's processes side by side, and notices a server that can run only once at a time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::Run;
use super::connection::Connection;
use crate::probe::error::RunError;
use crate::rules::probes;
use crate::sys::lock;
use crate::transcript::TransportKind;

#[derive(Default)]
pub struct Processes {
    /// Each is closed before the next one starts.
    pub take_turns: bool,
    /// Started before anyone needs them, since a start takes longer than all the cases together.
    spares: Mutex<Vec<Arc<Connection>>>,
    have_overlapped: AtomicBool,
    /// Two that had both given a result were alive at once.
    have_coexisted: AtomicBool,
}

impl Processes {
    pub fn taking_turns() -> Self {
        Self { take_turns: true, ..Self::default() }
    }

    /// Several were started and no two have worked side by side: one leaves, waits for the other or ends it.
    /// What they did then says nothing of how the server treats its one client.
    pub fn get_in_each_others_way(&self) -> bool {
        self.have_overlapped.load(Relaxed) && !self.have_coexisted.load(Relaxed)
    }

    pub(super) fn take_spares(&self) -> Vec<Arc<Connection>> {
        std::mem::take(&mut lock(&self.spares))
    }
}

impl Run {
    pub async fn start_spare_processes(&self, count: usize) {
        if self.transport() == TransportKind::Stdio && !self.processes.take_turns {
            for _ in 0..count {
                let spare = self.open().await;
                lock(&self.processes.spares).extend(spare.ok());
            }
        }
    }

    pub(super) async fn next_process(&self) -> Result<Arc<Connection>, RunError> {
        let running: Vec<_> = lock(&self.connections).iter().filter(|other| !other.is_dead()).cloned().collect();
        if self.processes.take_turns {
            for other in running {
                other.has_made_way.store(true, Relaxed);
            }
            self.close_connections(|_| true).await;
        } else if !running.is_empty() {
            self.processes.have_overlapped.store(true, Relaxed);
        }
        let spare = lock(&self.processes.spares).pop();
        match spare {
            Some(spare) => Ok(spare),
            None => self.open().await,
        }
    }

    /// To be called as replies come in.
    pub(super) fn watch_processes(&self) {
        let is_serving = |other: &&Arc<Connection>| other.has_served.load(Relaxed) && !other.is_dead();
        if lock(&self.connections).iter().filter(is_serving).count() > 1 {
            self.processes.have_coexisted.store(true, Relaxed);
        }
    }

    pub(super) fn opening_label(&self) -> &'static str {
        if self.processes.take_turns { probes::OPENING_ALONE } else { "opening" }
    }
}
