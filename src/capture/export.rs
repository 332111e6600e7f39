//! The messages found in a capture, as a transcript.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use itertools::Itertools;

use super::summary::{holds, summaries};
use super::{Confidence, Correlation};
use crate::dissect::{Capture, Exchange, Head, Moment, Protocol, Stream, WireMessage};
use crate::jsonrpc::Kind;
use crate::mcp::Party::{self, Client, Server};
use crate::mcp::headers::{EVENT_STREAM, LAST_EVENT_ID, SESSION_ID, names_media_type};
use crate::mcp::method;
use crate::transcript::{Encoder, Event, Http, Record, Redactor, TransportKind};

const UNREAD_BODY: &str = "the body is not JSON-RPC, or the capture lacks it";

/// What was read, with its HTTP heads, and the logged messages that were placed without being
/// read. Times are the capture's, and credentials are redacted.
pub fn transcript(capture: &Capture, correlation: &Correlation) -> Vec<u8> {
    let mut records = read_records(capture);
    let mut written = HashSet::new();
    for entry in &correlation.entries {
        let Some(end) = entry.place.as_ref().and_then(|place| place.span.end()) else { continue };
        // The messages of a batch share their bytes.
        if entry.confidence != Confidence::Exact && written.insert(entry.payload.bytes().as_ptr()) {
            let record = Record::new(end.at, entry.sender, Event::Message(entry.payload.clone()));
            let logged_method = entry.method.as_deref().map(Arc::from);
            records.push((end.frame, Record { server: entry.server.as_str().into(), logged_method, ..record }));
        }
    }
    records.sort_by_key(|(frame, _)| *frame);

    let mut redactor = correlation.redactor_after(Some(usize::MAX));
    let (mut encoder, mut out) = (Encoder::default(), Vec::new());
    for (_, mut record) in records {
        redactor.record(&mut record);
        encoder.encode(&record, &mut out);
    }
    out
}

/// A redactor that knows the credentials in the headers of the capture and its log, in case a message repeats them.
pub(super) fn redactor(capture: &Capture, log: &[Record]) -> Redactor {
    let mut redactor = Redactor::default();
    // A connection's requests nearly always carry the same credentials.
    let first_request = |stream: &Stream| Some(stream.exchanges.iter().find_map(|one| one.request.as_ref())?.headers());
    for (name, value) in capture.streams.iter().filter_map(first_request).flat_map(|headers| headers.0) {
        redactor.learn(&name, &value);
    }
    // Our own lines hold none.
    let foreign = log.iter().filter(|record| record.run.is_none()).filter_map(|record| record.http.as_ref());
    for (name, value) in foreign.flat_map(|http| &http.headers.0) {
        redactor.learn(name, value);
    }
    for text in log.iter().filter(|record| record.run.is_none() && matches!(record.event, Event::Stderr(_))) {
        redactor.record(&mut text.clone());
    }
    redactor
}

/// A record for each of the capture's messages, with just enough to pair requests and responses.
pub(super) fn bare_messages(capture: &Capture) -> Vec<Record> {
    let calls = calls(capture);
    let carried = calls.iter().flat_map(|call| call.messages.iter().map(move |&index| (index, call)));
    let mut records = Vec::with_capacity(capture.messages.len());
    for (index, call) in carried.sorted_by_key(|(index, _)| *index) {
        let WireMessage { span, sender, payload, .. } = &capture.messages[index];
        records.push(call.record(span.end().unwrap_or_default(), *sender, Event::Message(payload.clone())));
    }
    records
}

/// One HTTP exchange, and the conversation that it belongs to.
struct HttpCall<'a> {
    stream: &'a Stream,
    exchange: &'a Exchange,
    /// Indexes among the capture's messages.
    messages: Vec<usize>,
    start: Moment,
    host: Arc<str>,
    connection: u64,
    number: u64,
}

/// Every exchange that has to do with MCP, in order. Each message of the capture is in one.
fn calls(capture: &Capture) -> Vec<HttpCall<'_>> {
    let places = capture.messages.iter().map(|message| (message.stream, message.exchange));
    let mut carried = places.zip(0..).into_group_map();
    let streams = capture.messages.iter().filter_map(|message| capture.stream(message.stream));
    let mcp_servers: HashSet<_> = streams.map(|stream| stream.server).collect();
    let mut calls = Vec::new();
    for stream in capture.streams.iter().filter(|stream| mcp_servers.contains(&stream.server)) {
        for (index, exchange) in stream.exchanges.iter().enumerate() {
            let messages = carried.remove(&(stream.number, index)).unwrap_or_default();
            calls.push(HttpCall::new(capture, stream, exchange, messages));
        }
    }
    calls.sort_by_key(|call| call.start.frame);
    number_calls(&mut calls, capture);
    calls
}

/// Numbers the calls and their conversations. A conversation is a session, or else what one client
/// says to one host from an `initialize` on. With HTTP+SSE it begins earlier, at the GET whose stream
/// brings the responses. With no HTTP, it is a TCP connection.
fn number_calls(calls: &mut [HttpCall<'_>], capture: &Capture) {
    let mut sessions: HashMap<&str, u64> = HashMap::new();
    let mut latest: HashMap<_, (u64, Arc<str>)> = HashMap::new();
    let mut bare: HashMap<u32, u64> = HashMap::new();
    let mut streams_without_posts: HashMap<_, VecDeque<u64>> = HashMap::new();
    let mut endpoints: HashMap<&str, u64> = HashMap::new();
    let mut count = 0;
    for (number, call) in (1..).zip(calls) {
        call.number = number;
        if call.stream.framing().is_some() {
            call.connection = *bare.entry(call.stream.number).or_insert(count + 1);
            count = count.max(call.connection);
            continue;
        }
        let ends = (call.stream.client.ip(), call.stream.server.ip(), call.stream.server.port());
        let session = call.head(Client).and_then(|head| head.header(SESSION_ID));
        let first = call.messages.first().map(|&index| summaries(&capture.messages[index].payload)).unwrap_or_default();
        let opens = first.iter().any(|message| message.method.as_deref() == Some(method::INITIALIZE));
        let opens_stream = call.is_old_stream(capture);
        let mut known = session.and_then(|id| sessions.get(id).copied());
        if let Some(endpoint) = call.old_endpoint() {
            let waiting = || streams_without_posts.get_mut(&ends)?.pop_front();
            known = endpoints.get(endpoint).copied().or_else(waiting).or(known);
            endpoints.extend(known.map(|connection| (endpoint, connection)));
        }
        call.connection = match (known, latest.get(&ends)) {
            (Some(connection), _) => connection,
            (None, Some((connection, _))) if !opens && !opens_stream => *connection,
            _ => {
                count += 1;
                count
            }
        };
        if opens_stream {
            streams_without_posts.entry(ends).or_default().push_back(call.connection);
        }
        if let Some((_, host)) = latest.get(&ends).filter(|(connection, _)| *connection == call.connection) {
            call.host = host.clone();
        }
        latest.insert(ends, (call.connection, call.host.clone()));
        let given = call.head(Server).and_then(|head| head.header(SESSION_ID));
        if let Some(id) = given.or(session) {
            sessions.insert(id, call.connection);
        }
    }
}

/// Each with the frame that completes it.
fn read_records(capture: &Capture) -> Vec<(u32, Record)> {
    let calls = calls(capture);
    let old: HashSet<u64> = calls.iter().filter(|call| call.is_old_sse(capture)).map(|call| call.connection).collect();

    let mut records = Vec::new();
    let mut opened = HashSet::new();
    for call in &calls {
        let mut add = |moment: Moment, record| records.push((moment.frame, record));
        if call.stream.framing().is_none() && opened.insert(call.connection) {
            let transport = if old.contains(&call.connection) { TransportKind::Sse } else { TransportKind::Http };
            let open = call.record(call.start, Client, Event::Open { transport, target: call.url() });
            add(call.start, Record { exchange: None, ..open });
        }
        for sender in [Client, Server] {
            let messages = call.messages.iter().map(|&index| &capture.messages[index]);
            call.side(sender, messages.filter(|message| message.sender == sender).collect(), &mut add);
        }
    }
    records
}

impl<'a> HttpCall<'a> {
    fn new(capture: &Capture, stream: &'a Stream, exchange: &'a Exchange, messages: Vec<usize>) -> Self {
        let request = exchange.request.as_ref();
        let head = request.or(exchange.response.as_ref());
        let start = head.map(|head| head.first).or(messages.first().and_then(|&at| capture.messages[at].span.start()));
        let host = request.and_then(|head| head.header("host"));
        let host = host.map_or_else(|| stream.server.to_string().into(), Arc::from);
        Self { stream, exchange, messages, start: start.unwrap_or_default(), host, connection: 0, number: 0 }
    }

    /// With the HTTP+SSE transport a request is only accepted, and its response comes down a stream that a GET opened.
    fn is_old_sse(&self, capture: &Capture) -> bool {
        self.old_endpoint().is_some() && self.carries(Kind::Request, capture)
    }

    /// Where a message was posted, if that looks like the address which the old transport gives a session.
    fn old_endpoint(&self) -> Option<&'a str> {
        let posted = self.head(Client).filter(|head| &*head.verb == "POST" && head.target.contains('?'))?;
        self.head(Server).is_some_and(|head| head.status == 202).then_some(&posted.target)
    }

    /// Streamable HTTP has responses on such a stream only when it is resumed.
    fn is_old_stream(&self, capture: &Capture) -> bool {
        let is_new = |head: &Head| head.header(SESSION_ID).or(head.header(LAST_EVENT_ID)).is_none();
        self.head(Client).is_some_and(|head| &*head.verb == "GET" && is_new(head))
            && self.carries(Kind::Response, capture)
    }

    fn carries(&self, kind: Kind, capture: &Capture) -> bool {
        self.messages.iter().any(|&index| holds(&capture.messages[index].payload, kind))
    }

    /// The records of the request, or of the reply.
    fn side(&self, sender: Party, messages: Vec<&WireMessage>, add: &mut impl FnMut(Moment, Record)) {
        let head = self.head(sender);
        let mut http = head.map(|head| Box::new(self.http(head, sender)));
        let content_type = head.and_then(|head| head.header("content-type"));
        let is_stream = content_type.is_some_and(|value| names_media_type(value, EVENT_STREAM));
        if let Some(head) = head.filter(|_| is_stream || messages.is_empty()) {
            let length = head.header("content-length");
            let is_bare =
                matches!(&*head.verb, "GET" | "DELETE" | "OPTIONS" | "HEAD") || matches!(head.status, 202 | 204);
            let has_body = !is_stream && length.map_or(!is_bare, |length| length != "0");
            let event = if has_body { Event::Limit(UNREAD_BODY.into()) } else { Event::NoBody };
            add(head.last, Record { http: http.take(), ..self.record(head.last, sender, event) });
        }
        let mut latest = head.map(|head| head.last).unwrap_or_default();
        for message in messages {
            latest = latest.max(message.span.end().unwrap_or_default());
            let record = self.record(latest, sender, Event::Message(message.payload.clone()));
            add(latest, Record { http: http.take(), sse: message.sse.clone(), ..record });
        }
        if let Some(end) = self.exchange.end.filter(|_| is_stream) {
            add(end.max(latest), self.record(end.max(latest), sender, Event::End { error: None }));
        }
    }

    fn record(&self, moment: Moment, sender: Party, event: Event) -> Record {
        let record = Record::new(moment.at, sender, event);
        let exchange = self.stream.framing().is_none().then_some(self.number);
        Record { server: self.host.clone(), connection: Some(self.connection), exchange, ..record }
    }

    fn http(&self, head: &Head, sender: Party) -> Http {
        let headers = head.headers();
        match sender {
            Client => Http { verb: Some(head.verb.to_string()), url: Some(self.url()), headers, ..Http::default() },
            Server => Http {
                status: Some(head.status),
                version: self.stream.protocol.and_then(Protocol::http_version).map(str::to_owned),
                client_address: Some(self.stream.client),
                server_address: Some(self.stream.server),
                headers,
                ..Http::default()
            },
        }
    }

    fn url(&self) -> String {
        let scheme = if self.stream.tls.is_some() { "https" } else { "http" };
        match self.head(Client).map_or("/", |head| &head.target) {
            path if path.starts_with('/') => format!("{scheme}://{}{path}", self.host),
            whole => whole.to_owned(),
        }
    }

    fn head(&self, sender: Party) -> Option<&'a Head> {
        match sender {
            Client => self.exchange.request.as_ref(),
            Server => self.exchange.response.as_ref(),
        }
    }
}
