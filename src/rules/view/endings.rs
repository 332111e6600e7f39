//! What became of the inputs that got no response.

use std::collections::{HashMap, HashSet};

use super::index::{Conversation, Ending, Index, Msg};
use crate::jsonrpc::Flaw;
use crate::mcp::{Party, method};
use crate::rules::probes;
use crate::transcript::{Event, TransportKind};

/// What a conversation's records say apart from its messages.
#[derive(Default)]
struct Events {
    /// By who waited, and for which id.
    timeouts: HashMap<(Party, String), usize>,
    exit: Option<usize>,
    /// We failed to read something, which may have been the response.
    has_gap: bool,
}

impl Index<'_> {
    pub(super) fn find_endings(&mut self, number: usize) {
        let conversation = self.conversation(number);
        let events = Events::of(conversation);
        let inputs = conversation.messages().filter(|message| !message.is_response());
        let endings: Vec<_> = inputs.map(|input| (input.number, events.ending(input))).collect();
        // The POST of a response is waited for too.
        let timeouts: Vec<_> = conversation.messages().map(|sent| (sent.number, events.timeout(sent))).collect();
        for (input, ending) in endings {
            self.messages[input].ending = ending;
        }
        for (sent, timeout) in timeouts {
            self.messages[sent].timed_out_at = timeout;
        }
        if let Some(exit) = events.exit {
            for input in causes_of_exit(self.conversation(number), exit) {
                self.messages[input].ending = Ending::Exited(exit);
            }
        }
    }
}

impl Events {
    fn of(conversation: Conversation<'_>) -> Self {
        let mut events = Self::default();
        for (at, record) in conversation.records() {
            let is_open = conversation.closed_at.is_none_or(|closed| at < closed);
            match &record.event {
                Event::Timeout { .. } if matches!(record.probe.as_deref(), Some(probes::HUNG | probes::GONE)) => {}
                Event::Timeout { id } => {
                    events.timeouts.insert((record.sender, id.to_string()), at);
                }
                Event::Exit(exit) if !exit.killed && is_open => events.exit = Some(at),
                Event::Limit(_) => events.has_gap = true,
                Event::Message(payload) => events.has_gap |= payload.flaw() == Some(Flaw::BeyondLimits),
                _ => {}
            }
        }
        events
    }

    fn timeout(&self, input: Msg<'_>) -> Option<usize> {
        let was_wanted = |at: &usize| *at > input.at && input.cancelled_at.is_none_or(|cancelled| cancelled > *at);
        self.timeouts.get(&(input.from, input.json["id"].to_string())).copied().filter(was_wanted)
    }

    fn ending(&self, input: Msg<'_>) -> Ending {
        let conversation = input.conversation();
        let timeout = self.timeout(input).filter(|_| !input.is_notification());
        if let Ending::Answered(at) = input.ending {
            // Output that is flushed only as the process ends reaches no client.
            let is_too_late = conversation.closed_at.is_some_and(|closed| closed < at);
            return timeout.filter(|_| is_too_late).map_or(input.ending, Ending::TimedOut);
        }
        let exchange = input.exchange().filter(|_| input.from == Party::Client);
        let head = exchange.and_then(|exchange| Some((exchange, exchange.status()?, *exchange.replies.first()?)));
        match head {
            Some((_, status, at)) if !(200..300).contains(&status) => return Ending::Refused(at),
            _ if self.has_gap => return Ending::Unknown,
            Some((exchange, _, at)) if conversation.transport == Some(TransportKind::Http) => {
                let is_whole = exchange.replies.len() == 1 && exchange.abandoned_at.is_none();
                let end = if exchange.is_stream() { exchange.ended_at() } else { is_whole.then_some(at) };
                if let Some(end) = end.filter(|_| input.cancelled_at.is_none()) {
                    return Ending::Dropped(end);
                }
            }
            _ => {}
        }
        // A client that stops waiting only after a break has made sure that the break was no accident.
        let broke = exchange
            .filter(|exchange| exchange.status().is_none())
            .and_then(|exchange| exchange.head_at(Party::Server));
        match (broke, timeout) {
            (Some(broke), Some(timeout)) if broke < timeout => Ending::Dropped(broke),
            _ => timeout.map(Ending::TimedOut).unwrap_or_default(),
        }
    }
}

/// The inputs that an exit is put down to. With two requests open it is unclear which of them
/// ended the process, and neither is blamed.
fn causes_of_exit(conversation: Conversation<'_>, exit: usize) -> Vec<usize> {
    let inputs = || {
        conversation.messages().filter(|input| input.from == Party::Client && !input.is_response() && input.at < exit)
    };
    let last_answered = inputs().rfind(|input| matches!(input.ending, Ending::Answered(_))).map(|input| input.at);
    if conversation.may_be_one_too_many() {
        return Vec::new();
    }
    let is_request = |input: &Msg<'_>| input.is_request() && input.is_well_formed();
    let is_due = |input: &Msg<'_>| is_request(input) && input.cancelled_at.is_none() && input.method != method::LISTEN;
    let open: Vec<_> = inputs()
        .filter(|input| input.ending == Ending::Unknown && (is_due(input) || Some(input.at) > last_answered))
        .collect();
    // A batch does not count, since the request that follows it is there to show what the batch did.
    let requests = open.iter().filter(|input| is_request(input) && !input.in_batch);
    let records: HashSet<_> = requests.map(|request| request.at).collect();
    if records.len() > 1 { Vec::new() } else { open.iter().map(|input| input.number).collect() }
}

impl Conversation<'_> {
    /// Some servers allow only one process at a time, so a second one exits whatever it is sent.
    pub fn may_be_one_too_many(self) -> bool {
        let has_responded = self.messages().any(|message| message.from == Party::Server && message.is_response());
        self.is_extra_process && !has_responded && !runs_twice(self)
    }
}

/// Whether the server has responded from a process that started beside another.
fn runs_twice(conversation: Conversation<'_>) -> bool {
    let index = conversation.index;
    let others = index.conversations.iter().filter(|other| other.server_number == conversation.server_number);
    let mut said = others.filter(|other| other.is_extra_process).flat_map(|other| index.handle(other).messages());
    said.any(|message| message.from == Party::Server && message.is_response())
}
