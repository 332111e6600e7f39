//! `state.json`: what the array of reservations cannot hold.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::document::{Damage, Document, Style};
use super::ledger::Ledger;
use crate::reservations::domain::Reservation;
use crate::reservations::store::Kept;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct State {
    version: u32,
    highest_id: u64,
    /// Key to reservation id. An entry whose reservation does not exist means nothing.
    #[serde(default)]
    idempotency_keys: BTreeMap<String, String>,
    #[serde(flatten)]
    extra: Map<String, Value>,
}

impl State {
    pub fn highest(&self) -> u64 {
        self.highest_id
    }

    /// The ledger may be ahead, after an edit by hand.
    pub fn highest_with(&self, ledger: &Ledger) -> u64 {
        self.highest_id.max(ledger.highest())
    }

    pub fn made_with(&self, key: &str, ledger: &Ledger) -> Option<Reservation> {
        ledger.get(self.idempotency_keys.get(key)?).cloned()
    }

    /// Pairs of reservation id and key.
    pub fn keys(&self) -> impl Iterator<Item = (&str, &str)> {
        self.idempotency_keys.iter().map(|(key, id)| (id.as_str(), key.as_str()))
    }

    /// Marks a number as given, with its key and id if it has a key, and forgets dead keys.
    pub fn give(&mut self, number: u64, keyed: Option<(String, &str)>, ledger: &Ledger) {
        self.highest_id = number;
        self.idempotency_keys.retain(|_, id| ledger.get(id).is_some());
        self.idempotency_keys.extend(keyed.map(|(key, id)| (key, id.to_owned())));
    }

    pub fn start_over(&mut self, highest: u64, reservations: &[Kept]) {
        let keyed = |kept: &Kept| Some((kept.key.clone()?, kept.reservation.reservation_id.clone()));
        self.highest_id = highest;
        self.idempotency_keys = reservations.iter().filter_map(keyed).collect();
    }
}

impl Document for State {
    fn parse(text: &str) -> Result<Self, Damage> {
        let way_out = |damage: Damage| Damage {
            reason: format!("{} (if deleted, it is rebuilt from the reservations)", damage.reason),
            ..damage
        };
        let state: Self = serde_json::from_str(text).map_err(|error| way_out(error.into()))?;
        if state.version > VERSION {
            return Err(Damage { line: 1, reason: format!("version {} needs a newer mcp-lab", state.version) });
        }
        if i64::try_from(state.highest_id).is_err() {
            return Err(way_out(Damage { line: 1, reason: "highest_id is too large".into() }));
        }
        Ok(state)
    }

    fn render(&self, style: Style) -> String {
        style.with_line_ends(serde_json::to_string_pretty(self).expect("the state has string keys only") + "\n")
    }

    fn when_missing() -> Option<Self> {
        Some(Self { version: VERSION, highest_id: 0, idempotency_keys: BTreeMap::new(), extra: Map::new() })
    }
}
