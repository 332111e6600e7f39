//! The times at which a probed server exited, hung or went away, and what it was doing.

use super::calls::request_key;
use crate::rules::prelude::*;

/// How many of the open requests a finding shows.
const MOST_SHOWN: usize = 3;

pub struct Breakdown<'a> {
    /// The record that shows it.
    pub at: usize,
    /// The requests that never got their response.
    pub open: Vec<Msg<'a>>,
    last_input: Option<Msg<'a>>,
    what: String,
}

impl<'a> Breakdown<'a> {
    /// A probe repeats each open request by itself. If one fails again, that shows the cause, and this is left out.
    pub fn unexplained(view: View<'a>) -> Vec<Self> {
        let silent = view.every_revision().requests(Client).filter(|call| call.ending.is_silence());
        let silent = silent.into_group_map_by(|call| request_key(*call));
        let fails_again = |call: &Msg<'a>| {
            silent.get(&request_key(*call)).is_some_and(|others| others.iter().any(|other| other.at > call.at))
        };
        let probed = view.conversations().filter(|probed| probed.is_probed && !probed.may_be_one_too_many());
        let all = probed.filter_map(|conversation| Self::of(view, conversation));
        all.filter(|breakdown| !breakdown.open.iter().any(fails_again)).collect()
    }

    fn of(view: View<'a>, conversation: Conversation<'a>) -> Option<Self> {
        let mut while_open = conversation.records().take_while(|(at, _)| Some(*at) != conversation.closed_at);
        let (at, what) = while_open.find_map(|(at, record)| Some((at, describe(record)?)))?;
        // A process has one client, and a server on HTTP has them all.
        let inputs: Vec<_> = match conversation.transport {
            Some(Stdio) => conversation.messages().filter(|input| input.from == Client).collect(),
            _ => view.every_revision().inputs(Client).collect(),
        };
        let last_sent =
            inputs.iter().filter_map(|input| input.exchange()?.broke_at()).filter(|_| is_gone(view.record(at)));
        let last_sent = last_sent.min().unwrap_or(at);
        let inputs = || inputs.iter().copied().filter(|input| input.at < last_sent && !input.is_response());
        Some(Self {
            at,
            open: inputs().filter(|input| is_open(*input, at)).collect(),
            last_input: inputs().next_back(),
            what,
        })
    }

    pub fn evidence(&self) -> Vec<usize> {
        let shown = self.open.iter().take(MOST_SHOWN).chain(self.last_input.as_ref().filter(|_| self.open.is_empty()));
        shown.map(|input| input.at).collect()
    }

    pub fn message(&self) -> String {
        let what = &self.what;
        match (&self.open[..], self.last_input) {
            ([], None) => format!("{what} before it was sent anything"),
            ([], Some(last)) => format!("{what} after {last}, with no request open"),
            ([only], _) => format!("{}{} got no reply: {what}", only.manner(), only.subject()),
            (several, _) => {
                let methods = several.iter().map(Msg::to_string).unique().take(MOST_SHOWN).join(", ");
                format!("{what} while {} requests were open at once, among them {methods}", several.len())
            }
        }
    }
}

/// Then every exchange that broke has that one cause.
pub fn has_gone(view: View<'_>) -> bool {
    view.every_revision().conversations().flat_map(Conversation::records).any(|(_, record)| is_gone(record))
}

fn is_gone(record: &Record) -> bool {
    record.probe.as_deref() == Some(probes::GONE)
}

fn describe(record: &Record) -> Option<String> {
    match (&record.event, record.probe.as_deref()) {
        (Event::Exit(exit), _) if !exit.killed => Some(format!("the process {exit}")),
        (Event::Timeout { .. }, Some(probes::HUNG)) => Some("the server stopped answering".into()),
        (Event::Timeout { .. }, Some(probes::GONE)) => Some("the server went away".into()),
        _ => None,
    }
}

fn is_open(input: Msg<'_>, at: usize) -> bool {
    let withdrawn_at = input.cancelled_at.or(input.exchange().and_then(|exchange| exchange.abandoned_at));
    let is_due = input.is_request() && input.is_well_formed() && !input.in_batch && input.method != method::LISTEN;
    is_due
        && withdrawn_at.is_none_or(|withdrawn| withdrawn > at)
        && matches!(input.ending, Ending::Unknown | Ending::Exited(_))
}
