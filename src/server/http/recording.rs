//! The transcript, as the server sees it.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Mutex;

use bytes::Bytes;
use http::request::Parts;
use http::{Response, header};
use jiff::Timestamp;

use crate::jsonrpc::Payload;
use crate::mcp::Party;
use crate::net::listener::Peer;
use crate::server::Recording;
use crate::sys::lock;
use crate::transcript::{Event, Http, Record, Sse, TransportKind};
use crate::transport::Tap;

const MOST_REMEMBERED_CLIENTS: usize = 4096;

/// With no sessions, only the socket tells one client from another.
pub struct Clients {
    recording: Recording,
    scheme: String,
    taps: Mutex<HashMap<SocketAddr, Tap>>,
}

/// Records one request and its reply.
#[derive(Clone)]
pub struct Exchange {
    tap: Tap,
    number: u64,
    /// What the two heads have in common.
    link: Http,
}

impl Clients {
    pub fn new(recording: Recording, url: &str) -> Self {
        Self { recording, scheme: url.split(':').next().unwrap_or_default().to_owned(), taps: Mutex::default() }
    }

    pub fn begin(&self, head: &Parts, peer: Peer, body: Option<&Bytes>) -> Exchange {
        let host = head.headers.get(header::HOST).and_then(|host| host.to_str().ok());
        let host = host.or(head.uri.authority().map(|authority| authority.as_str())).unwrap_or_default();
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        let url = format!("{}://{host}{path}", self.scheme);
        let tap = {
            let mut taps = lock(&self.taps);
            if taps.len() >= MOST_REMEMBERED_CLIENTS {
                taps.clear();
            }
            taps.entry(peer.client).or_insert_with(|| self.recording.open(TransportKind::Http, &url)).clone()
        };
        let link = Http {
            version: Some(format!("{:?}", head.version)),
            client_address: Some(peer.client),
            server_address: Some(peer.server),
            ..Http::default()
        };
        let (verb, headers) = (Some(head.method.to_string()), (&head.headers).into());
        let http = Http { verb, url: Some(url), headers, ..link.clone() };
        let exchange = Exchange { number: tap.next_exchange(), tap, link };
        exchange.store(Party::Client, event_of(body), Some(http), None);
        exchange
    }
}

impl Exchange {
    pub fn reply<B>(&self, response: &Response<B>, body: Option<&Bytes>) {
        let (status, headers) = (Some(response.status().as_u16()), response.headers().into());
        self.store(Party::Server, event_of(body), Some(Http { status, headers, ..self.link.clone() }), None);
    }

    pub fn stream_event(&self, data: Option<&Bytes>, sse: Sse) {
        self.store(Party::Server, event_of(data), None, Some(sse));
    }

    pub fn stream_closed(&self, by: Party) {
        self.store(by, Event::End { error: None }, None, None);
    }

    fn store(&self, sender: Party, event: Event, http: Option<Http>, sse: Option<Sse>) {
        self.tap.store(Record {
            exchange: Some(self.number),
            http: http.map(Box::new),
            sse: sse.map(Box::new),
            ..Record::new(Timestamp::now(), sender, event)
        });
    }
}

fn event_of(body: Option<&Bytes>) -> Event {
    Event::body(Payload::new(body.cloned().unwrap_or_default()))
}
