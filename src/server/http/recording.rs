//! The transcript, as the server sees it.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Mutex;

use bytes::Bytes;
use http::request::Parts;
use http::{Response, header};

use crate::jsonrpc::Payload;
use crate::net::listener::Peer;
use crate::server::Recording;
use crate::sys::lock;
use crate::transcript::{Event, Http, TransportKind};
use crate::transport::{Exchange, Tap};

const MOST_REMEMBERED_CLIENTS: usize = 4096;

/// With no sessions, only the socket tells one client from another.
pub struct Clients {
    recording: Recording,
    scheme: String,
    taps: Mutex<HashMap<SocketAddr, Tap>>,
}

/// A request that has been recorded, and whose reply has not.
pub struct RecordedRequest {
    exchange: Exchange,
    /// What the two heads have in common.
    sockets: Http,
}

impl Clients {
    pub fn new(recording: Recording, url: &str) -> Self {
        Self { recording, scheme: url.split(':').next().unwrap_or_default().to_owned(), taps: Mutex::default() }
    }

    pub fn begin(&self, head: &Parts, peer: Peer, body: Bytes) -> Box<RecordedRequest> {
        let host = head.headers.get(header::HOST).and_then(|host| host.to_str().ok());
        let host = host.or(head.uri.authority().map(|authority| authority.as_str())).unwrap_or_default();
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        let url = format!("{}://{host}{path}", self.scheme);
        let tap = self.tap_for(peer.client, &url);
        let sockets = Http {
            version: Some(format!("{:?}", head.version)),
            client_address: Some(peer.client),
            server_address: Some(peer.server),
            ..Http::default()
        };
        let (verb, headers) = (Some(head.method.to_string()), (&head.headers).into());
        let (head, body) = (Http { verb, url: Some(url), headers, ..sockets.clone() }, Event::body(Payload::new(body)));
        let exchange = Exchange::begin(tap.next_exchange(), head, body, move |record| tap.store(record));
        Box::new(RecordedRequest { exchange, sockets })
    }

    fn tap_for(&self, client: SocketAddr, url: &str) -> Tap {
        let mut taps = lock(&self.taps);
        if taps.len() >= MOST_REMEMBERED_CLIENTS {
            taps.clear();
        }
        taps.entry(client).or_insert_with(|| self.recording.open(TransportKind::Http, url)).clone()
    }
}

impl RecordedRequest {
    /// Takes the reply's head, and gives the exchange that its body is to be passed to.
    pub fn reply<B>(mut self, response: &Response<B>) -> Exchange {
        let (status, headers) = (Some(response.status().as_u16()), response.headers().into());
        self.exchange.reply(Http { status, headers, ..self.sockets });
        self.exchange
    }
}
