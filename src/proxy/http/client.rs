//! One client of the proxy, and how well a request fits what it has done so far.

use std::collections::{HashSet, VecDeque};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use http::StatusCode;

use super::sender::{Act, Sender};
use crate::jsonrpc::Id;
use crate::mcp::outcome::is_turned_away;
use crate::sys::lock;
use crate::transport::Tap;

/// Clients that clash count side by side, so only their latest ids matter.
const MOST_IDS: usize = 1024;
const MOST_SOCKETS: usize = 32;

#[derive(Clone)]
pub struct Client {
    pub tap: Tap,
    history: Arc<Mutex<History>>,
}

#[derive(Default)]
struct History {
    handshake: Handshake,
    has_session: bool,
    has_posted: bool,
    /// It has a GET stream open, or has been told that there is none.
    has_listened: bool,
    used: HashSet<Id>,
    in_flight: HashSet<Id>,
    /// The ids of the server's requests that it has yet to answer.
    owed: HashSet<Id>,
    sockets: VecDeque<SocketAddr>,
    credentials: u64,
    version: Option<String>,
    info: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Handshake {
    /// It is stateless, or it began before the recording.
    #[default]
    Unseen,
    Asked,
    Refused,
    Accepted,
    Done,
}

/// The signs that a request is some client's. They are compared in this order, so the strongest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    has_posted: bool,
    /// The request has a session id if the client has one, and otherwise none.
    agrees_on_session: bool,
    /// The client could do this now without breaking a rule.
    pub is_in_turn: bool,
    is_ready: bool,
    has_same_version: bool,
    has_same_credentials: bool,
    /// A pool may give a socket to several clients, so this proves nothing.
    pub has_used_socket: bool,
}

impl Client {
    pub fn new(tap: Tap) -> Self {
        Self { tap, history: Arc::default() }
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.history, &other.history)
    }

    pub fn has_handshake(&self) -> bool {
        lock(&self.history).handshake != Handshake::Unseen
    }

    /// `None` if the request cannot be this client's.
    pub fn fit(&self, sender: &Sender) -> Option<Fit> {
        let history = lock(&self.history);
        let is_other_program = sender.info.is_some() && history.info.is_some() && sender.info != history.info;
        // Nothing names a stateless client, so two open requests with one id are taken for two clients.
        let is_busy = sender.is_stateless && sender.act.request_id().is_some_and(|id| history.in_flight.contains(id));
        if is_other_program || is_busy || history.handshake == Handshake::Refused {
            return None;
        }
        let is_ready = matches!(history.handshake, Handshake::Unseen | Handshake::Done);
        Some(Fit {
            has_posted: history.has_posted,
            agrees_on_session: history.has_session == sender.session.is_some(),
            is_in_turn: match &sender.act {
                Act::Initialize(id) | Act::Discover(id) | Act::Ask(id) => !history.used.contains(id),
                Act::Initialized => history.handshake == Handshake::Accepted,
                Act::Cancel(id) => history.in_flight.contains(id),
                Act::Answer(id) => history.owed.contains(id),
                Act::Listen => history.has_posted && !history.has_listened,
                Act::Tell | Act::Visit => true,
            },
            is_ready,
            has_same_version: history.version == sender.version,
            has_same_credentials: history.credentials == sender.credentials,
            has_used_socket: history.sockets.contains(&sender.socket),
        })
    }

    pub fn note_request(&self, sender: &Sender) {
        let history = &mut *lock(&self.history);
        match &sender.act {
            Act::Initialize(_) => history.handshake = Handshake::Asked,
            Act::Initialized if history.handshake != Handshake::Unseen => history.handshake = Handshake::Done,
            Act::Listen => history.has_listened = true,
            _ => {}
        }
        if let Some(id) = sender.act.request_id() {
            remember(&mut history.used, id.clone());
            history.in_flight.insert(id.clone());
        }
        if !history.sockets.contains(&sender.socket) {
            history.sockets.truncate(MOST_SOCKETS - 1);
            history.sockets.push_front(sender.socket);
        }
        history.has_posted |= !matches!(sender.act, Act::Listen | Act::Visit);
        history.has_session |= sender.session.is_some();
        history.credentials = sender.credentials;
        history.version.clone_from(&sender.version);
        history.info = history.info.take().or_else(|| sender.info.clone());
    }

    /// `status` is `None` if the server could not be reached.
    pub fn note_reply(&self, act: &Act, status: Option<StatusCode>, gives_session: bool) {
        let history = &mut *lock(&self.history);
        let is_accepted = status.is_some_and(|status| status.is_success());
        let may_come_again = status.is_none_or(|status| is_turned_away(status.as_u16(), None));
        history.has_session |= gives_session;
        match act {
            Act::Initialize(_) if !is_accepted => history.handshake = Handshake::Refused,
            Act::Initialize(_) if history.handshake == Handshake::Asked => history.handshake = Handshake::Accepted,
            Act::Initialized if may_come_again && history.handshake == Handshake::Done => {
                history.handshake = Handshake::Accepted;
            }
            Act::Ask(id) if may_come_again => {
                history.used.remove(id);
                history.in_flight.remove(id);
            }
            Act::Answer(id) if !may_come_again => drop(history.owed.remove(id)),
            Act::Listen if may_come_again => history.has_listened = false,
            _ => {}
        }
    }

    /// The server has sent it a request.
    pub fn note_question(&self, id: Id) {
        remember(&mut lock(&self.history).owed, id);
    }

    pub fn note_end(&self, act: &Act, was_stream: bool) {
        let history = &mut *lock(&self.history);
        if let Some(id) = act.request_id() {
            history.in_flight.remove(id);
        }
        history.has_listened &= !(*act == Act::Listen && was_stream);
    }
}

fn remember(ids: &mut HashSet<Id>, id: Id) {
    if ids.len() >= MOST_IDS {
        ids.clear();
    }
    ids.insert(id);
}
