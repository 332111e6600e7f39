//! Finds what each response answers, even when its id is wrong.
//!
//! `transcript::pair` does not serve here. It pairs within a connection, where rules go by the
//! session, and it treats all illegal ids as one. It also trusts an id over the POST that a reply
//! came on, which would hide a wrong id.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::index::{Ending, Index, MessageData};
use crate::jsonrpc::{Code, Id};
use crate::mcp::{Party, method};
use crate::transcript::TransportKind;

impl Index<'_> {
    pub(super) fn pair(&mut self) {
        let askers = self.askers_over_old_sse();
        for conversation in 0..self.conversations.len() {
            let messages = self.conversations[conversation].messages.clone();
            self.pair_by_id(&messages, |id| Some(id.to_string()));
            self.pair_by_id(&messages, loose_id);
            // A response to another client is astray, and no garbled answer to anything here.
            let is_astray = |number: &usize| {
                let message = self.message(*number);
                let asker = message.id().and_then(|id| askers.get(&(message.server_number(), id)));
                message.is_response() && message.partner.is_none() && asker.is_some_and(|asker| *asker != conversation)
            };
            let own: Vec<_> = messages.iter().copied().filter(|number| !is_astray(number)).collect();
            self.pair_by_order(&own);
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

    /// For each server and id, a conversation in which a client used it.
    fn askers_over_old_sse(&self) -> HashMap<(usize, Id), usize> {
        let streams = self.conversations.iter().filter(|other| other.transport == Some(TransportKind::Sse));
        let messages = streams.flat_map(|stream| self.handle(stream).messages());
        let requests = messages.filter(|message| message.from == Party::Client && message.is_request());
        requests.filter_map(|request| Some(((request.server_number(), request.id()?), request.conversation))).collect()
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
            if !message.is_response() {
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

    /// Pairs the responses that no id accounts for, in the way that accuses their sender least: with
    /// unreadable input, else with a request that never got another answer, else with a notification.
    fn pair_by_order(&mut self, messages: &[usize]) {
        #[derive(Default)]
        struct Waiting {
            unreadable: Vec<usize>,
            requests: Vec<usize>,
            notifications: Vec<usize>,
        }

        let mut sides: HashMap<Party, Waiting> = HashMap::new();
        let mut answered = HashSet::new();
        let (mut is_ambiguous, mut last_answered) = (false, 0);
        for &number in messages {
            let message = &self.messages[number];
            let id = Id::of(message.json).map(|id| (message.from, id));
            if message.partner.is_some() {
                last_answered = last_answered.max(message.partner.filter(|partner| *partner < number).unwrap_or(0));
                if message.is_response() {
                    answered.extend(id);
                }
            } else if !message.is_response() {
                let waiting = sides.entry(message.from).or_default();
                if !message.is_well_formed() || message.in_batch {
                    waiting.unreadable.push(number);
                } else if message.is_notification() {
                    waiting.notifications.push(number);
                } else if message.method != method::LISTEN {
                    waiting.requests.push(number);
                }
            } else if let Some(request) = self.carried_request(message) {
                self.join(request, number, false);
            } else if !self.is_reply_to_post(message) && id.as_ref().is_none_or(|id| !answered.contains(id)) {
                let waiting = sides.entry(message.from.other()).or_default();
                let is_cancelled =
                    |request: &mut usize| self.messages[*request].cancelled_at.is_some_and(|at| at < message.at);
                while waiting.requests.pop_if(is_cancelled).is_some() {}
                let is_error = !message.json["error"].is_null();
                // Once two requests were waiting, every match is a guess until none is left.
                is_ambiguous |= waiting.requests.len() > 1;
                let unreadable = if is_error { waiting.unreadable.pop() } else { None };
                let is_about_bytes = message.json["error"]["code"] == Code::PARSE_ERROR.0;
                // A made-up id is put down to a notification only if it follows at once.
                let may_be_meant = |note: &mut usize| !is_about_bytes && (id.is_none() || *note > last_answered);
                // A parse error comes as its line is read, so never after the answer to a later request.
                let may_be_unread = |request: &mut usize| !is_about_bytes || *request > last_answered;
                let request = unreadable
                    .or_else(|| waiting.requests.pop_if(may_be_unread))
                    .or_else(|| waiting.notifications.pop_if(may_be_meant));
                if let Some(request) = request.filter(|request| self.messages[*request].partner.is_none()) {
                    self.join(request, number, is_ambiguous);
                }
                is_ambiguous &= !waiting.requests.is_empty();
            }
        }
    }

    /// What the POST that this replies to carried, while that has no response.
    fn carried_request(&self, response: &MessageData<'_>) -> Option<usize> {
        let first = *self.exchanges[response.exchange?].messages.first()?;
        let posted = &self.messages[first];
        let is_open = posted.partner.is_none() && !posted.is_response();
        (response.from == Party::Server && posted.from == Party::Client && is_open).then_some(first)
    }

    /// The one response in the reply to a POST of one input is to that input, whatever id it bears.
    fn is_only_reply(&self, response: &MessageData<'_>) -> bool {
        let Some(exchange) = response.exchange.filter(|_| self.is_reply_to_post(response)) else { return false };
        let exchange = self.exchange(exchange);
        let mut responses = exchange.inputs(Party::Server).filter(|message| message.is_response());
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

/// Equal for the forms that a careless peer turns an id into: `7`, `"7"` and `7.0`.
pub fn loose_id(id: &Value) -> Option<String> {
    let number = id.as_f64().or_else(|| id.as_str()?.trim().parse().ok());
    number.map(|number| number.to_string())
}
