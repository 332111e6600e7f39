//! Finds the response to each request.

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;
use serde_json::Value;

use super::Record;
use crate::jsonrpc::{Id, Kind};
use crate::mcp::Party;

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
///
/// A response belongs to the request that its HTTP exchange carried if the ids agree or it has
/// none. Otherwise it belongs to the latest open request with its id, since ids repeat between
/// the runs in another program's log.
pub fn pair(records: &[Record]) -> Vec<Call<'_>> {
    pair_by(records, Record::messages)
}

pub(super) fn pair_by(records: &[Record], messages: fn(&Record) -> &[Value]) -> Vec<Call<'_>> {
    let mut calls: Vec<Call<'_>> = Vec::new();
    let mut open = OpenRequests::default();
    for (index, record) in records.iter().enumerate() {
        for message in messages(record) {
            let here = Some(Located { index, record, message });
            let id = Id::of(message);
            match Kind::of(message) {
                Some(Kind::Request) => {
                    open.ask(record, id, calls.len());
                    calls.push(Call { request: here, response: None });
                }
                Some(Kind::Notification) => calls.push(Call { request: here, response: None }),
                Some(Kind::Response) => match open.answer(record, id) {
                    Some(call) => calls[call].response = here,
                    None => calls.push(Call { request: None, response: here }),
                },
                None => {}
            }
        }
    }
    calls
}

/// The requests that [`pair`] has yet to find a response to, each known by a number of the caller's.
#[derive(Default)]
pub struct OpenRequests<'a> {
    by_id: HashMap<(Asker<'a>, Option<Id>), Vec<usize>, RandomState>,
    by_exchange: HashMap<(Asker<'a>, u64), (Option<Id>, usize), RandomState>,
    open: HashSet<usize, RandomState>,
}

/// One side of one conversation.
type Asker<'a> = ((Option<&'a str>, &'a str, Option<u64>), Party);

impl<'a> OpenRequests<'a> {
    pub fn ask(&mut self, record: &'a Record, id: Option<Id>, number: usize) {
        let side = (record.conversation(), record.sender);
        if let Some(exchange) = record.exchange {
            self.by_exchange.insert((side, exchange), (id.clone(), number));
        }
        self.by_id.entry((side, id)).or_default().push(number);
        self.open.insert(number);
    }

    /// Closes the request that a response in this record belongs to.
    pub fn answer(&mut self, record: &'a Record, id: Option<Id>) -> Option<usize> {
        let side = (record.conversation(), record.sender.other());
        let carried = record.exchange.and_then(|exchange| self.by_exchange.get(&(side, exchange)));
        let carried = carried.filter(|(asked, _)| id.is_none() || *asked == id).map(|(_, number)| *number);
        carried.filter(|number| self.open.remove(number)).or_else(|| {
            let waiting = self.by_id.get_mut(&(side, id))?;
            std::iter::from_fn(|| waiting.pop()).find(|number| self.open.remove(number))
        })
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::jsonrpc::Payload;
    use crate::mcp::Party::{self, Client as Up, Server as Down};
    use crate::transcript::Event;

    fn paired(lines: &[(Party, Option<u64>, &'static str)]) -> Vec<(Option<usize>, Option<usize>)> {
        let records: Vec<_> = lines
            .iter()
            .map(|&(sender, exchange, json)| Record {
                exchange,
                ..Record::new(Timestamp::UNIX_EPOCH, sender, Event::Message(Payload::new(json)))
            })
            .collect();
        pair(&records).iter().map(|call| (call.request.map(|m| m.index), call.response.map(|m| m.index))).collect()
    }

    #[test]
    fn each_direction_has_its_own_ids_and_types_matter() {
        let calls = paired(&[
            (Up, None, r#"[{"id":1,"method":"a"},{"method":"n"}]"#),
            (Down, None, r#"{"id":1,"method":"roots/list"}"#),
            (Down, None, r#"{"id":"1","result":{}}"#),
            (Down, None, r#"{"id":1,"result":{}}"#),
            (Up, None, r#"{"id":1,"result":{}}"#),
        ]);
        assert_eq!(calls, [(Some(0), Some(3)), (Some(0), None), (Some(1), Some(4)), (None, Some(2))]);
    }

    #[test]
    fn an_exchange_settles_repeated_and_missing_ids() {
        let calls = paired(&[
            (Up, Some(1), r#"{"id":1,"method":"a"}"#),
            (Up, Some(2), r#"{"id":1,"method":"b"}"#),
            (Down, Some(1), r#"{"id":1,"result":{}}"#),
            (Down, Some(2), r#"{"id":null,"error":{}}"#),
        ]);
        assert_eq!(calls, [(Some(0), Some(2)), (Some(1), Some(3))]);
    }

    #[test]
    fn an_earlier_runs_unanswered_request_takes_nothing() {
        let request = (Up, None, r#"{"id":1,"method":"a"}"#);
        assert_eq!(
            paired(&[request, request, (Down, None, r#"{"id":1,"result":{}}"#)]),
            [(Some(0), None), (Some(1), Some(2))]
        );
    }
}
