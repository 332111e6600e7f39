//! Finds what each response answers, even when its id is wrong.

use std::collections::HashMap;

use serde_json::Value;

use super::{Ending, Index, MessageData};
use crate::jsonrpc::{Code, Id, Kind};
use crate::mcp::{Party, method};
use crate::transcript::TransportKind;

impl Index<'_> {
    pub(super) fn pair(&mut self) {
        for conversation in 0..self.conversations.len() {
            let messages = self.conversations[conversation].messages.clone();
            self.pair_by_id(&messages, |id| Some(id.to_string()));
            self.pair_by_id(&messages, loose_id);
            self.pair_by_order(&messages);
            self.find_endings(conversation);
            let accepted = |number: &&usize| {
                let call = self.message(**number);
                call.from == Party::Client && call.method == method::INITIALIZE && call.result().is_some()
            };
            if let Some(initialize) = messages.iter().find(accepted).copied() {
                self.conversations[conversation].initialize = Some(initialize);
            }
        }
    }

    fn pair_by_id(&mut self, messages: &[usize], key: fn(&Value) -> Option<String>) {
        let mut open: HashMap<(Party, String), Vec<usize>> = HashMap::new();
        for &number in messages {
            let message = &self.messages[number];
            if message.method == method::CANCELLED {
                let named = key(&message.json["params"]["requestId"]).map(|id| (message.from, id));
                if let Some(request) = named.and_then(|named| open.get(&named)?.last().copied()) {
                    let at = message.at;
                    self.messages[request].cancelled_at.get_or_insert(at);
                }
                continue;
            }
            let id = message.json.get("id").filter(|id| !id.is_null()).and_then(key);
            let Some(id) = id.filter(|_| message.partner.is_none()) else { continue };
            if message.kind != Some(Kind::Response) {
                open.entry((message.from, id)).or_default().push(number);
                continue;
            }
            let same_id = |request: &usize| self.messages[*request].json.get("id") == message.json.get("id");
            let request = self.carried_request(message).filter(same_id).or_else(|| {
                if self.is_only_reply(message) {
                    return None;
                }
                let waiting = open.get_mut(&(message.from.other(), id))?;
                std::iter::from_fn(|| waiting.pop()).find(|request| self.messages[*request].partner.is_none())
            });
            if let Some(request) = request {
                self.join(request, number, false);
            }
        }
    }

    /// For the responses that no id accounts for. Blame goes where it weighs least: to
    /// unreadable input first, then to a request that never got another answer.
    fn pair_by_order(&mut self, messages: &[usize]) {
        #[derive(Default)]
        struct Waiting {
            unreadable: Vec<usize>,
            requests: Vec<usize>,
            notifications: Vec<usize>,
        }

        let mut sides: HashMap<Party, Waiting> = HashMap::new();
        let mut answered = std::collections::HashSet::new();
        let (mut crowded, mut last_answered) = (false, 0);
        for &number in messages {
            let message = &self.messages[number];
            let id = Id::of(message.json).map(|id| (message.from, id));
            if message.partner.is_some() {
                last_answered = last_answered.max(message.partner.filter(|partner| *partner < number).unwrap_or(0));
                answered.extend(id.filter(|_| message.kind == Some(Kind::Response)));
            } else if message.kind != Some(Kind::Response) {
                let waiting = sides.entry(message.from).or_default();
                match message.kind {
                    _ if !message.is_well_formed() || message.in_batch => waiting.unreadable.push(number),
                    Some(Kind::Notification) => waiting.notifications.push(number),
                    _ if message.cancelled_at.is_some() || message.method == method::LISTEN => {}
                    _ => waiting.requests.push(number),
                }
            } else if let Some(request) = self.carried_request(message) {
                self.join(request, number, false);
            } else if !self.is_reply_to_post(message) && id.as_ref().is_none_or(|id| !answered.contains(id)) {
                let waiting = sides.entry(message.from.other()).or_default();
                let is_error = !message.json["error"].is_null();
                // Once two were waiting, the last one left is no surer than the first.
                crowded |= waiting.requests.len() > 1;
                let unreadable = if is_error { waiting.unreadable.pop() } else { None };
                let is_about_bytes = message.json["error"]["code"] == Code::PARSE_ERROR.0;
                // A made-up id is put down to a notification only if it follows at once.
                let notification = |it: &mut usize| !is_about_bytes && (id.is_none() || *it > last_answered);
                let request = unreadable
                    .or_else(|| waiting.requests.pop())
                    .or_else(|| waiting.notifications.pop_if(notification));
                if let Some(request) = request.filter(|request| self.messages[*request].partner.is_none()) {
                    self.join(request, number, crowded);
                }
                crowded &= !waiting.requests.is_empty();
            }
        }
    }

    /// What the POST that this replies to carried, while that has no response.
    fn carried_request(&self, response: &MessageData<'_>) -> Option<usize> {
        let first = *self.exchanges[response.exchange?].messages.first()?;
        let posted = &self.messages[first];
        let is_open = posted.partner.is_none() && posted.kind != Some(Kind::Response);
        (response.from == Party::Server && posted.from == Party::Client && is_open).then_some(first)
    }

    /// The one response in the reply to a POST of one input is to that input, whatever id it bears.
    fn is_only_reply(&self, response: &MessageData<'_>) -> bool {
        let Some(exchange) = response.exchange.filter(|_| self.is_reply_to_post(response)) else { return false };
        let exchange = self.handle(&self.exchanges[exchange]);
        let mut responses = exchange.inputs(Party::Server).filter(|message| message.kind == Some(Kind::Response));
        self.carried_request(response).is_some_and(|input| !self.messages[input].in_batch) && responses.nth(1).is_none()
    }

    fn is_reply_to_post(&self, response: &MessageData<'_>) -> bool {
        let transport = self.conversations[response.conversation].transport;
        response.from == Party::Server && response.exchange.is_some() && transport == Some(TransportKind::Http)
    }

    fn join(&mut self, request: usize, response: usize, is_guess: bool) {
        let (method, at) = (self.messages[request].method, self.messages[response].at);
        let asked = &mut self.messages[request];
        (asked.partner, asked.ending, asked.is_guess) = (Some(response), Ending::Answered(at), is_guess);
        (self.messages[response].partner, self.messages[response].method) = (Some(request), method);
    }
}

impl MessageData<'_> {
    /// A request or notification with nothing wrong in its JSON-RPC envelope.
    pub fn is_well_formed(&self) -> bool {
        self.json["jsonrpc"] == "2.0"
            && self.json["method"].is_string()
            && self.json.get("params").is_none_or(Value::is_object)
            && self.json.get("id").is_none_or(|id| Id::from_value(id).is_some())
    }
}

/// Equal for the forms that a careless peer turns an id into: `7`, `"7"` and `7.0`.
pub fn loose_id(id: &Value) -> Option<String> {
    let number = id.as_f64().or_else(|| id.as_str()?.trim().parse().ok());
    number.map(|number| number.to_string())
}
