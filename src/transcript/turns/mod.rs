//! A transcript from the client's side: what it sent, and all that the server said in return.

mod fold;
mod followed;
mod turn;

use std::collections::{HashMap, HashSet};

use serde_json::Value;

pub use followed::{Followed, Question, Stage};
pub use turn::{Aside, Stream, Turn};

use super::pairing::pair_by;
use super::{Call, Event, Located, Record};
use crate::jsonrpc::Id;
use crate::mcp::{Party, meta, method};

/// The turns of one connection so far, as indexes.
#[derive(Default)]
struct Conversation {
    latest: Option<usize>,
    open: Vec<usize>,
    by_id: HashMap<Id, usize>,
    by_token: HashMap<Id, usize>,
    by_exchange: HashMap<u64, usize>,
}

/// In the order sent. Cancellations and the client's progress reports are no turns of their own, nor is a try that
/// HTTP turned away and that was made again, nor a request about a task whose creation is there.
///
/// On stdio nothing says which request a log message belongs to. It goes to the latest open
/// one, or else counts as following the latest turn.
pub fn turns(records: &[Record]) -> Vec<Turn<'_>> {
    let mut turns: Vec<Turn<'_>> = Vec::new();
    let mut conversations: HashMap<_, Conversation> = HashMap::new();
    for call in without_repeated_tries(pair_by(records, outlines)) {
        let Some(sent) = call.request else { continue };
        let conversation = conversations.entry(sent.record.conversation()).or_default();
        let is_over = |turn: &mut usize| turns[*turn].response.is_none_or(|response| response.index < sent.index);
        while conversation.open.pop_if(is_over).is_some() {}
        if sent.record.sender == Party::Server {
            if let Some((turn, stream)) = conversation.place(sent, &turns) {
                let answer = call.response.map(|response| response.message);
                turns[turn].asides.push(Aside { message: sent, answer, stream });
            }
            continue;
        }
        match call.method() {
            Some(method::CANCELLED) => abandon(&mut turns, conversation.find(&sent.message["params"]["requestId"])),
            Some(method::PROGRESS) | None => {}
            Some(_) => {
                let turn = Turn {
                    request: sent,
                    response: call.response,
                    asides: Vec::new(),
                    is_abandoned: false,
                    task: None,
                };
                conversation.begin(turns.len(), &turn);
                turns.push(turn);
            }
        }
    }
    for record in records.iter().filter(|record| record.sender == Party::Client) {
        let Some(conversation) = conversations.get(&record.conversation()) else { continue };
        let given_up = match (&record.event, record.exchange) {
            (Event::Timeout { id }, _) => conversation.find(id),
            (Event::End { .. }, Some(exchange)) => conversation.by_exchange.get(&exchange).copied(),
            _ => None,
        };
        abandon(&mut turns, given_up);
    }
    fold::fold(turns)
}

impl Conversation {
    fn begin(&mut self, index: usize, turn: &Turn<'_>) {
        self.latest = Some(index);
        if !turn.is_subscription() {
            self.open.push(index);
        }
        if let Some(id) = Id::of(turn.request.message) {
            self.by_id.insert(id, index);
        }
        if let Some(token) = Id::from_value(&turn.params()["_meta"][meta::PROGRESS_TOKEN]) {
            self.by_token.insert(token, index);
        }
        if let Some(exchange) = turn.request.record.exchange {
            self.by_exchange.insert(exchange, index);
        }
    }

    fn find(&self, id: &Value) -> Option<usize> {
        self.by_id.get(&Id::from_value(id)?).copied()
    }

    /// The turn that caused a message of the server's, and the stream that it belongs on.
    fn place(&self, sent: Located<'_>, turns: &[Turn<'_>]) -> Option<(usize, Stream)> {
        let params = &sent.message["params"];
        let cause = self.open.last().copied().or(self.latest)?;
        if let Some(listen) = self.find(&params["_meta"][meta::SUBSCRIPTION_ID]) {
            let is_first = sent.message["method"] == method::LISTEN_ACKNOWLEDGED;
            return Some(if is_first { (listen, Stream::Reply) } else { (cause, Stream::Subscription(listen)) });
        }
        let by_token = || self.by_token.get(&Id::from_value(&params[meta::PROGRESS_TOKEN])?);
        let exchange = sent.record.exchange;
        if let Some(owner) = exchange.and_then(|exchange| self.by_exchange.get(&exchange)).or_else(by_token) {
            return Some((*owner, Stream::Reply));
        }
        let turn = &turns[cause];
        let is_in_reply = match turn.response {
            // An event stream ahead of the answer to `initialize` would leave no room for a session id.
            Some(response) => {
                response.index >= sent.index && response.record.exchange == exchange && !turn.is_opening()
            }
            None => turn.is_request() && exchange.is_none(),
        };
        Some((cause, if is_in_reply { Stream::Reply } else { Stream::Standalone }))
    }
}

/// The next try may have a new id, or come in a new session.
fn without_repeated_tries(calls: Vec<Call<'_>>) -> Vec<Call<'_>> {
    let refused: HashSet<_> = calls.iter().filter(|call| call.refusal.is_some()).filter_map(Call::method).collect();
    if refused.is_empty() {
        return calls;
    }
    let mut later = HashSet::new();
    let is_last_try = |call: &Call<'_>| {
        let Some(sent) = call.request.filter(|_| call.method().is_some_and(|method| refused.contains(method))) else {
            return true;
        };
        let mut params = sent.message["params"].as_object().cloned().unwrap_or_default();
        params.shift_remove("_meta");
        let asked = (sent.record.run.clone(), sent.record.server.clone(), sent.message["method"].clone(), params);
        later.insert(asked) || call.refusal.is_none()
    };
    let mut kept: Vec<_> = calls.into_iter().rev().filter(is_last_try).collect();
    kept.reverse();
    kept
}

fn outlines(record: &Record) -> &[Value] {
    match record.payload() {
        Some(payload) if record.sender == Party::Server => payload.outlines(),
        _ => record.messages(),
    }
}

fn abandon(turns: &mut [Turn<'_>], index: Option<usize>) {
    if let Some(index) = index {
        turns[index].is_abandoned = turns[index].response.is_none();
    }
}

/// A transcript from lines that begin with `>` for the client or `<` for the server.
#[cfg(test)]
pub fn sketch(lines: &str) -> Vec<Record> {
    let lines = lines.lines().map(str::trim).filter(|line| !line.is_empty()).enumerate();
    let record = |(index, line): (usize, &str)| {
        let sender = if line.starts_with('>') { Party::Client } else { Party::Server };
        let message: Value = serde_json::from_str(&line[1..]).unwrap();
        let at = jiff::Timestamp::from_second(index as i64).unwrap();
        Record { line: Some(index + 1), ..Record::new(at, sender, Event::Message((&message).into())) }
    };
    lines.map(record).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_message_of_the_servers_goes_to_its_cause() {
        let records = sketch(
            r#"
            > {"id":0,"method":"subscriptions/listen"}
            > {"id":1,"method":"a","params":{"_meta":{"progressToken":"t"}}}
            > {"id":2,"method":"b"}
            < {"method":"notifications/subscriptions/acknowledged","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":0}}}
            < {"method":"notifications/progress","params":{"progressToken":"t"}}
            < {"method":"notifications/message"}
            < {"id":2,"result":{}}
            > {"method":"notifications/cancelled","params":{"requestId":1}}
            < {"method":"changed"}
            < {"method":"changed","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":0}}}
            "#,
        );
        let turns = turns(&records);
        let asides = |turn: &Turn<'_>| turn.asides.iter().map(|aside| (aside.message.index, aside.stream)).collect();
        assert_eq!(
            turns.iter().map(asides).collect::<Vec<Vec<_>>>(),
            [
                vec![(3, Stream::Reply)],
                vec![(4, Stream::Reply)],
                vec![(5, Stream::Reply), (8, Stream::Standalone), (9, Stream::Subscription(0))]
            ]
        );
        assert_eq!(turns.iter().map(|turn| turn.is_abandoned).collect::<Vec<_>>(), [false, true, false]);
    }
}
