//! A stdio server's processes, which run side by side unless it turns out to run only once at a time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::connection::Connection;
use crate::rules::probes;
use crate::sys::lock;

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

    pub(super) fn add_spare(&self, spare: Arc<Connection>) {
        lock(&self.spares).push(spare);
    }

    /// Notes that a process is about to be used beside these, and gives a spare one if there is any.
    pub(super) fn next_beside(&self, others: &[Arc<Connection>]) -> Option<Arc<Connection>> {
        self.have_overlapped.fetch_or(others.iter().any(|other| !other.is_dead()), Relaxed);
        lock(&self.spares).pop()
    }

    /// To be called as replies come in.
    pub(super) fn watch(&self, all: &[Arc<Connection>]) {
        let serving = all.iter().filter(|process| process.has_served.load(Relaxed) && !process.is_dead());
        self.have_coexisted.fetch_or(serving.count() > 1, Relaxed);
    }

    pub(super) fn opening_label(&self) -> &'static str {
        if self.take_turns { probes::OPENING_ALONE } else { "opening" }
    }

    pub(super) fn take_spares(&self) -> Vec<Arc<Connection>> {
        std::mem::take(&mut lock(&self.spares))
    }
}
