//! Finds the response to each request.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use foldhash::fast::RandomState;
use serde_json::Value;

use super::Record;
use crate::jsonrpc::{Code, Id, Kind};
use crate::mcp::Party;
use crate::mcp::outcome::is_turned_away;

/// A message and the record that holds it.
#[derive(Clone, Copy, Debug)]
pub struct Located<'a> {
    /// The record's place in the slice that was paired.
    pub index: usize,
    pub record: &'a Record,
    pub message: &'a Value,
}

/// A request with its response, a notification, or a response to nothing that we saw.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The request or notification.
    pub request: Option<Located<'a>>,
    pub response: Option<Located<'a>>,
    /// The HTTP status with which the server turned the client's message away, and did not act on it.
    pub refusal: Option<u16>,
}

impl<'a> Call<'a> {
    pub fn method(&self) -> Option<&'a str> {
        match self.request {
            Some(request) => request.message["method"].as_str(),
            None => self.response?.record.logged_method.as_deref(),
        }
    }
}

/// Every message once, in the order in which the calls began.
pub fn pair(records: &[Record]) -> Vec<Call<'_>> {
    pair_by(records, Record::messages)
}

pub(super) fn pair_by(records: &[Record], messages: fn(&Record) -> &[Value]) -> Vec<Call<'_>> {
    let mut calls: Vec<Call<'_>> = Vec::new();
    let mut open = OpenRequests::default();
    let refusals = refusals(records);
    for (index, record) in records.iter().enumerate() {
        let posted_in = record.exchange.filter(|_| record.sender == Party::Client);
        let refusal = posted_in.and_then(|exchange| refusals.get(&(record.conversation(), exchange)).copied());
        for message in messages(record) {
            let here = Some(Located { index, record, message });
            let id = Id::of(message);
            match Kind::of(message) {
                Some(Kind::Request) => {
                    open.ask(record, id, calls.len());
                    calls.push(Call { request: here, response: None, refusal });
                }
                Some(Kind::Notification) => calls.push(Call { request: here, response: None, refusal }),
                // The server's request stays open for the client's next try.
                Some(Kind::Response) if refusal.is_some() => {
                    calls.push(Call { request: None, response: here, refusal })
                }
                Some(Kind::Response) => match open.answer(record, id) {
                    Some(call) => calls[call].response = here,
                    None => calls.push(Call { request: None, response: here, refusal }),
                },
                None => {}
            }
        }
    }
    calls
}

/// [`Record::conversation`] and the number of an exchange in it.
type ExchangeKey<'a> = ((Option<&'a str>, &'a str, Option<u64>), u64);

/// The status of each exchange that the server turned away.
fn refusals(records: &[Record]) -> HashMap<ExchangeKey<'_>, u16, RandomState> {
    let refusal = |record| {
        let (key, status) = ((Record::conversation(record), record.exchange?), record.http.as_ref()?.status?);
        let code = || record.messages().first()?["error"]["code"].as_i64().map(Code);
        (status >= 300 && is_turned_away(status, code())).then_some((key, status))
    };
    records.iter().filter_map(refusal).collect()
}

/// The requests that have no response yet, each with a label of the caller's, such as its index.
///
/// A response belongs to the request that its HTTP exchange carried if the ids agree or it has
/// none. Otherwise it belongs to the latest open request with its id, since ids repeat between
/// the runs in another program's log.
#[derive(Debug, Default)]
pub struct OpenRequests<Label = usize> {
    by_id: HashMap<(Asker, Option<Id>), BySerial<Label>, RandomState>,
    /// The id and the serial number of each exchange's request.
    by_exchange: HashMap<(Asker, u64), (Option<Id>, u64), RandomState>,
    asked: u64,
    answered: u64,
}

/// One side of one conversation: [`Record::conversation`] and the party.
type Asker = (Option<Arc<str>>, Arc<str>, Option<u64>, Party);

/// The requests that share an id, in the order in which they were asked.
type BySerial<Label> = BTreeMap<u64, Open<Label>>;

#[derive(Debug)]
struct Open<Label> {
    label: Label,
    exchange: Option<u64>,
}

impl<Label> OpenRequests<Label> {
    pub fn ask(&mut self, record: &Record, id: Option<Id>, label: Label) {
        self.asked += 1;
        let (asker, exchange) = (asker(record, record.sender), record.exchange);
        if let Some(exchange) = exchange {
            self.by_exchange.insert((asker.clone(), exchange), (id.clone(), self.asked));
        }
        self.by_id.entry((asker, id)).or_default().insert(self.asked, Open { label, exchange });
    }

    /// Closes the request that a response in this record belongs to.
    pub fn answer(&mut self, record: &Record, id: Option<Id>) -> Option<Label> {
        let asker = asker(record, record.sender.other());
        let (id, serial) = match record.exchange.and_then(|exchange| self.by_exchange.get(&(asker.clone(), exchange))) {
            Some((asked, serial)) if *asked == id => (id, Some(*serial)),
            Some((asked, serial)) if id.is_none() => (asked.clone(), Some(*serial)),
            _ => (id, None),
        };
        let Entry::Occupied(mut with_id) = self.by_id.entry((asker.clone(), id)) else { return None };
        let serial = serial.or(with_id.get().keys().next_back().copied())?;
        let Open { label, exchange } = with_id.get_mut().remove(&serial)?;
        if with_id.get().is_empty() {
            with_id.remove();
        }
        if let Some(exchange) = exchange
            && let Entry::Occupied(carried) = self.by_exchange.entry((asker, exchange))
            && carried.get().1 == serial
        {
            carried.remove();
        }
        self.answered += 1;
        Some(label)
    }

    pub fn count(&self) -> u64 {
        self.asked - self.answered
    }
}

fn asker(record: &Record, party: Party) -> Asker {
    (record.run.clone(), record.server.clone(), record.connection, party)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::jsonrpc::Payload;
    use crate::mcp::Party::{Client, Server};
    use crate::transcript::Event;

    fn paired(lines: &[(Party, Option<u64>, &'static str)]) -> Vec<(Option<usize>, Option<usize>)> {
        let record = |sender, json| Record::new(Timestamp::UNIX_EPOCH, sender, Event::Message(Payload::new(json)));
        let records: Vec<_> =
            lines.iter().map(|&(from, exchange, json)| Record { exchange, ..record(from, json) }).collect();
        let index = |message: Option<Located<'_>>| Some(message?.index);
        pair(&records).iter().map(|call| (index(call.request), index(call.response))).collect()
    }

    #[test]
    fn each_party_has_its_own_ids_and_types_matter() {
        let calls = paired(&[
            (Client, None, r#"[{"id":1,"method":"a"},{"method":"n"}]"#),
            (Server, None, r#"{"id":1,"method":"roots/list"}"#),
            (Server, None, r#"{"id":"1","result":{}}"#),
            (Server, None, r#"{"id":1,"result":{}}"#),
            (Client, None, r#"{"id":1,"result":{}}"#),
        ]);
        assert_eq!(calls, [(Some(0), Some(3)), (Some(0), None), (Some(1), Some(4)), (None, Some(2))]);
    }

    #[test]
    fn an_exchange_settles_repeated_and_missing_ids() {
        let calls = paired(&[
            (Client, Some(1), r#"{"id":1,"method":"a"}"#),
            (Client, Some(2), r#"{"id":1,"method":"b"}"#),
            (Server, Some(1), r#"{"id":1,"result":{}}"#),
            (Server, Some(2), r#"{"id":null,"error":{}}"#),
        ]);
        assert_eq!(calls, [(Some(0), Some(2)), (Some(1), Some(3))]);
    }

    #[test]
    fn an_earlier_runs_unanswered_request_takes_nothing() {
        let request = (Client, None, r#"{"id":1,"method":"a"}"#);
        assert_eq!(
            paired(&[request, request, (Server, None, r#"{"id":1,"result":{}}"#)]),
            [(Some(0), None), (Some(1), Some(2))]
        );
    }
}
