//! One of the two versions that are compared.

use super::change::Part;
use super::contract::Contract;
use super::resent::Resent;
use crate::mcp::{List, method};
use crate::script::{Action, Draft, Recording};
use crate::transcript::Record;
use crate::transcript::mask::Mask;
use crate::transcript::turns::turns;

/// One version of the server, as its traffic shows it.
pub struct Side<'a> {
    pub(super) records: &'a [Record],
    pub(super) contract: Contract,
    pub(super) recording: Recording,
    /// How many tool calls the probes of `conform` made. They have made-up arguments, and are not compared.
    pub probe_calls: usize,
    /// For a live server: what became of the other side's calls.
    pub(super) resent: Option<Resent>,
}

impl<'a> Side<'a> {
    pub fn new(records: &'a [Record], masks: &[&Mask], resent: Option<Resent>) -> Self {
        let turns = turns(records);
        let by_probes = turns.iter().filter(|turn| turn.request.record.probe.is_some());
        let probe_calls = by_probes.filter(|turn| turn.method() == method::TOOLS_CALL).count();
        Self { records, probe_calls, contract: Contract::new(&turns, masks), recording: Recording::new(&turns), resent }
    }

    /// How many things of each part it shows.
    pub fn extent(&self) -> Vec<(Part, usize)> {
        self.contract.extent()
    }

    /// Why a list that it declares could not be read, if one could not.
    pub fn failed_listing(&self) -> Option<&str> {
        let declared = List::OF_CAPABILITIES.into_iter().filter(|list| self.contract.declares(*list) == Some(true));
        let listings = declared.filter_map(|list| self.contract.best_listing(list));
        let mut unread = listings.filter(|(_, listing)| listing.readings == 0);
        let of_live = self.resent.as_ref().and_then(|resent| resent.failed_listing.as_deref());
        unread.find_map(|(_, listing)| listing.failure.as_deref().or(of_live))
    }

    /// How many of its requests cannot be sent again.
    pub fn requests_left_out(&self) -> usize {
        self.recording.left_out
    }

    /// How many calls it has, other than listings.
    pub fn call_count(&self) -> usize {
        calls(&self.recording).count()
    }
}

/// The calls whose answers are compared, with their indexes. A list is compared as part of the contract instead.
pub fn calls(recording: &Recording) -> impl Iterator<Item = (usize, &Draft)> {
    let mut has_called = false;
    recording.calls.iter().enumerate().filter(move |(_, draft)| {
        has_called |= draft.action.tool().is_some();
        let Action::Request { method, .. } = &draft.action else { return false };
        List::of(method).is_none_or(|list| has_called && list == List::RESOURCES)
    })
}

/// Whether a call only reads, and asks what the one before it did.
pub fn is_repeat(recording: &Recording, index: usize) -> bool {
    let Some([earlier, draft]) = recording.calls.get(index.saturating_sub(1)..=index) else { return false };
    !draft.asks().is_empty() && draft.asks() == earlier.asks() && !recording.call(draft).effect.can_mint()
}
