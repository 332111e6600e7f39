//! Where the records of one exchange go.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once};

use memchr::memmem;
use url::Url;

use super::client::Client;
use super::clients::Clients;
use super::sender::{Sender, first_message};
use crate::jsonrpc::{Id, Kind};
use crate::proxy::RecordWriter;
use crate::sys::lock;
use crate::transcript::{Record, TransportKind};

/// What all exchanges share.
pub struct Journal {
    pub clients: Mutex<Clients>,
    pub warn: Box<dyn Fn(&str) + Send + Sync>,
    writer: RecordWriter,
    exchanges: AtomicU64,
    other_origin_warning: Once,
}

pub struct Destination {
    journal: Arc<Journal>,
    pub sender: Sender,
    url: Url,
    state: Mutex<State>,
}

enum State {
    /// A GET with no session id may open HTTP+SSE, or be a further stream of a client that we know, or have nothing
    /// to do with MCP. Only its reply tells.
    Undecided(Vec<Record>),
    Client(Client),
}

impl Journal {
    pub fn new(clients: Clients, writer: RecordWriter, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            clients: clients.into(),
            warn: Box::new(warn),
            writer,
            exchanges: 1.into(),
            other_origin_warning: Once::new(),
        }
    }

    pub fn warn_of_other_origin(&self, origin: &str, server: &Url) {
        self.other_origin_warning.call_once(|| {
            (self.warn)(&format!(
                "the server's `endpoint` event names another origin, {origin}; nothing is sent there, and the \
                 client's messages go to the same path at {}",
                server.origin().ascii_serialization()
            ));
        });
    }

    pub fn next_exchange(&self) -> u64 {
        self.exchanges.fetch_add(1, Relaxed)
    }
}

impl Destination {
    /// `url` is the proxy's. The records are held until one of the methods that give a client is called.
    pub fn new(journal: Arc<Journal>, sender: Sender, url: Url) -> Self {
        Self { journal, sender, url, state: State::Undecided(Vec::new()).into() }
    }

    /// `None` while that is undecided.
    pub fn client(&self) -> Option<Client> {
        match &*lock(&self.state) {
            State::Undecided(_) => None,
            State::Client(client) => Some(client.clone()),
        }
    }

    pub fn give_to_likeliest(&self) -> Client {
        self.decide(|clients| clients.find(&self.sender, &self.url))
    }

    pub fn give_to_new_sse_client(&self) -> Client {
        self.decide(|clients| clients.open(TransportKind::Sse))
    }

    pub fn store(&self, record: Record) {
        match &mut *lock(&self.state) {
            State::Undecided(held) => held.push(record),
            State::Client(client) => self.write(client, record),
        }
    }

    /// The first decision stands.
    fn decide(&self, choose: impl FnOnce(&mut Clients) -> Client) -> Client {
        let state = &mut *lock(&self.state);
        let held = match state {
            State::Undecided(held) => std::mem::take(held),
            State::Client(client) => return client.clone(),
        };
        let client = choose(&mut lock(&self.journal.clients));
        for record in held {
            self.write(&client, record);
        }
        *state = State::Client(client.clone());
        client
    }

    fn write(&self, client: &Client, record: Record) {
        if let Some(id) = question_in(&record) {
            client.note_question(id);
        }
        self.journal.writer.write(&client.tap, record);
    }
}

/// The id of the server's request, if the record is an event that holds one.
fn question_in(record: &Record) -> Option<Id> {
    let data = record.payload().filter(|_| record.sse.is_some())?.bytes();
    // The search spares most results from being read.
    memmem::find(data, b"\"method\"")?;
    first_message(data).filter(|message| message.kind() == Some(Kind::Request))?.usable_id()
}
