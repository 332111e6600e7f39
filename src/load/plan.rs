//! What is sent, by how many clients and for how long.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::script::{Action, Scenario};

/// Enough to show a race, and few enough for a server on a laptop.
const USUAL_CLIENTS: usize = 8;
/// At a fixed rate a slow answer must not hold back the next call, so there is room for many in flight.
const USUAL_LANES_AT_A_RATE: usize = 256;

pub enum Work {
    Call {
        tool: String,
        arguments: Value,
    },
    Script {
        scenario: Arc<Scenario>,
        /// The tools that may be called. `None` if any may.
        admitted: Option<HashSet<String>>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The most calls in flight.
    pub lanes: usize,
    /// Those that are opened before the load begins.
    pub sessions: usize,
    /// The script begins with `connect`.
    pub connects_in_each_turn: bool,
    pub duration: Duration,
    /// Turns a second, whatever the server does. With `None`, each lane sends when its last answer has come.
    pub rate: Option<f64>,
}

impl Plan {
    pub fn new(work: &Work, is_stdio: bool, concurrency: Option<usize>, rate: Option<f64>, duration: Duration) -> Self {
        let can_share = work.can_share_a_session();
        let clients = concurrency.unwrap_or(USUAL_CLIENTS);
        let lanes = if concurrency.is_none() && rate.is_some() && can_share { USUAL_LANES_AT_A_RATE } else { clients };
        let connects_in_each_turn = work.opens_its_own_sessions();
        // Many processes would each be tested alone, and not one of them under load.
        let sessions = if (is_stdio && can_share) || connects_in_each_turn { 1 } else { clients };
        Self { lanes, sessions, connects_in_each_turn, duration, rate }
    }
}

impl Work {
    pub fn can_share_a_session(&self) -> bool {
        match self {
            Self::Call { .. } => true,
            Self::Script { scenario, .. } => scenario.script.can_share_a_client(),
        }
    }

    fn opens_its_own_sessions(&self) -> bool {
        let Self::Script { scenario, .. } = self else { return false };
        scenario.script.steps.first().is_some_and(|step| matches!(step.action, Action::Connect { .. }))
    }

    /// A name for each kind of call that a turn makes.
    pub fn step_names(&self) -> Vec<String> {
        match self {
            Self::Call { tool, .. } => vec![tool.clone()],
            Self::Script { scenario, .. } => scenario.script.all_steps().map(|step| step.name.clone()).collect(),
        }
    }
}
