//! The messages found in a capture, as a transcript.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::outline::outlines;
use super::{Confidence, Correlation};
use crate::dissect::{Capture, Exchange, Head, Moment, Stream, WireMessage};
use crate::jsonrpc::Kind;
use crate::mcp::Party::{self, Client, Server};
use crate::mcp::headers::{EVENT_STREAM, SESSION_ID, names_media_type};
use crate::mcp::method;
use crate::transcript::{Encoder, Event, Http, Record, Redactor, TransportKind};

/// What was read, with its HTTP heads, and the logged messages that were placed without being
/// read. Times are the capture's, and credentials are redacted.
pub fn transcript(capture: &Capture, correlation: &Correlation) -> Vec<u8> {
    let mut records = read_records(capture);
    let mut lines = HashSet::new();
    for entry in &correlation.entries {
        let Some(end) = entry.place.as_ref().and_then(|place| place.span.end()) else { continue };
        // The messages of a batch share a line.
        if entry.confidence != Confidence::Exact && lines.insert((entry.line, entry.logged_at)) {
            let record = Record::new(end.at, entry.sender, Event::Message(entry.payload.clone()));
            let logged_method = entry.method.as_deref().map(Arc::from);
            records.push((end.frame, Record { server: entry.server.as_str().into(), logged_method, ..record }));
        }
    }
    records.sort_by_key(|(frame, _)| *frame);

    let (mut redactor, mut encoder, mut out) =
        (correlation.redactor_after(Some(usize::MAX)), Encoder::default(), Vec::new());
    for (_, mut record) in records {
        redactor.record(&mut record);
        encoder.encode(&record, &mut out);
    }
    out
}

/// One that knows the credentials in the headers of the capture and of its log, in case a message repeats them.
pub(super) fn redactor(capture: &Capture, log: &[Record]) -> Redactor {
    let mut redactor = Redactor::default();
    // A connection's requests nearly always carry the same credentials.
    let first = capture.streams.iter().filter_map(|stream| stream.exchanges.iter().find_map(|it| it.request.as_ref()));
    for (name, value) in first.flat_map(|head| head.headers().0) {
        redactor.learn(&name, &value);
    }
    // Our own lines hold none.
    for http in log.iter().filter(|record| record.run.is_none()).filter_map(|record| record.http.as_ref()) {
        http.headers.0.iter().for_each(|(name, value)| redactor.learn(name, value));
    }
    redactor
}

/// A record for each of the capture's messages, with just enough to pair requests and responses.
pub(super) fn bare_messages(capture: &Capture) -> Vec<Record> {
    let calls = calls(capture);
    let mut records: Vec<_> = calls.iter().flat_map(|call| call.messages.iter().map(move |&at| (at, call))).collect();
    records.sort_by_key(|(index, _)| *index);
    let record = |(index, call): (usize, &HttpCall<'_>)| {
        let message = &capture.messages[index];
        call.record(message.span.end().unwrap_or_default(), message.sender, Event::Message(message.payload.clone()))
    };
    records.into_iter().map(record).collect()
}

/// One HTTP exchange, and the conversation that it belongs to.
struct HttpCall<'a> {
    stream: Option<&'a Stream>,
    exchange: Option<&'a Exchange>,
    /// Indexes among the capture's messages.
    messages: Vec<usize>,
    start: Moment,
    host: Arc<str>,
    connection: u64,
    number: u64,
}

/// Every exchange that has to do with MCP, in order. Each message of the capture is in one.
fn calls(capture: &Capture) -> Vec<HttpCall<'_>> {
    let mut carried: HashMap<(u32, usize), Vec<usize>> = HashMap::new();
    for (index, message) in capture.messages.iter().enumerate() {
        carried.entry((message.stream, message.exchange)).or_default().push(index);
    }
    let speaking: HashSet<_> =
        capture.messages.iter().filter_map(|it| Some(capture.stream(it.stream)?.server)).collect();
    for stream in capture.streams.iter().filter(|stream| speaking.contains(&stream.server)) {
        for exchange in 0..stream.exchanges.len() {
            carried.entry((stream.number, exchange)).or_default();
        }
    }
    let mut carried: Vec<_> = carried.into_iter().collect();
    carried.sort_unstable_by_key(|(key, _)| *key);
    let mut calls: Vec<_> = carried.into_iter().map(|(key, messages)| HttpCall::new(capture, key, messages)).collect();
    calls.sort_by_key(|call| call.start.frame);

    // A conversation is a session, or else what one client says to one host from an `initialize` on.
    let mut sessions: HashMap<&str, u64> = HashMap::new();
    let mut latest: HashMap<_, (u64, Arc<str>)> = HashMap::new();
    let mut count = 0;
    for (number, call) in (1..).zip(&mut calls) {
        let ends = call.stream.map(|stream| (stream.client.ip(), stream.server.ip(), stream.server.port()));
        let session = call.head(Client).and_then(|head| head.header(SESSION_ID));
        let first = call.messages.first().map(|&index| outlines(&capture.messages[index].payload)).unwrap_or_default();
        let opens = first.iter().any(|message| message.method.as_deref() == Some(method::INITIALIZE));
        let known = session.and_then(|id| sessions.get(id).copied());
        call.connection = match (known, latest.get(&ends)) {
            (Some(connection), _) => connection,
            (None, Some((connection, _))) if !opens => *connection,
            _ => {
                count += 1;
                count
            }
        };
        call.number = number;
        if let Some((_, host)) = latest.get(&ends).filter(|(connection, _)| *connection == call.connection) {
            call.host = host.clone();
        }
        latest.insert(ends, (call.connection, call.host.clone()));
        let given = call.head(Server).and_then(|head| head.header(SESSION_ID));
        sessions.extend(given.or(session).map(|id| (id, call.connection)));
    }
    calls
}

/// Each with the frame that completes it.
fn read_records(capture: &Capture) -> Vec<(u32, Record)> {
    let calls = calls(capture);
    // With the old transport, the responses come down a stream that a GET opened.
    let is_old = |call: &&HttpCall<'_>| {
        call.head(Client).is_some_and(|head| &*head.verb == "POST" && head.target.contains('?'))
            && call.head(Server).is_some_and(|head| head.status == 202)
            && call
                .messages
                .iter()
                .any(|&at| outlines(&capture.messages[at].payload).iter().any(|it| it.kind == Kind::Request))
    };
    let old: HashSet<u64> = calls.iter().filter(is_old).map(|call| call.connection).collect();

    let mut records = Vec::new();
    let mut opened = HashSet::new();
    for call in &calls {
        let mut add = |moment: Moment, record| records.push((moment.frame, record));
        if opened.insert(call.connection) {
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
    fn new(capture: &'a Capture, (stream, exchange): (u32, usize), messages: Vec<usize>) -> Self {
        let stream = capture.stream(stream);
        let exchange = stream.and_then(|stream| stream.exchanges.get(exchange));
        let request = exchange.and_then(|exchange| exchange.request.as_ref());
        let head = request.or(exchange.and_then(|exchange| exchange.response.as_ref()));
        let start = head.map(|head| head.first).or(messages.first().and_then(|&at| capture.messages[at].span.start()));
        let host = match (request.and_then(|head| head.header("host")), stream) {
            (Some(host), _) => host.into(),
            (None, Some(stream)) => stream.server.to_string().into(),
            (None, None) => Arc::default(),
        };
        Self { stream, exchange, messages, start: start.unwrap_or_default(), host, connection: 0, number: 0 }
    }

    /// The records of the request, or of the reply.
    fn side(&self, sender: Party, messages: Vec<&WireMessage>, add: &mut impl FnMut(Moment, Record)) {
        let head = self.head(sender);
        let mut http = head.map(|head| Box::new(self.http(head, sender)));
        let is_stream =
            head.and_then(|head| head.header("content-type")).is_some_and(|it| names_media_type(it, EVENT_STREAM));
        if let Some(head) = head.filter(|_| is_stream || messages.is_empty()) {
            let length = head.header("content-length");
            let is_bare =
                matches!(&*head.verb, "GET" | "DELETE" | "OPTIONS" | "HEAD") || matches!(head.status, 202 | 204);
            let event = match is_stream || length.map_or(is_bare, |length| length == "0") {
                true => Event::NoBody,
                false => Event::Limit("the body is not JSON-RPC, or the capture lacks it".into()),
            };
            add(head.last, Record { http: http.take(), ..self.record(head.last, sender, event) });
        }
        let mut latest = head.map(|head| head.last).unwrap_or_default();
        for message in messages {
            latest = latest.max(message.span.end().unwrap_or_default());
            let record = self.record(latest, sender, Event::Message(message.payload.clone()));
            add(latest, Record { http: http.take(), sse: message.sse.clone(), ..record });
        }
        if let Some(end) = self.exchange.and_then(|exchange| exchange.end).filter(|_| is_stream) {
            add(end.max(latest), self.record(end.max(latest), sender, Event::End { error: None }));
        }
    }

    fn record(&self, moment: Moment, sender: Party, event: Event) -> Record {
        Record {
            server: self.host.clone(),
            connection: Some(self.connection),
            exchange: Some(self.number),
            ..Record::new(moment.at, sender, event)
        }
    }

    fn http(&self, head: &Head, sender: Party) -> Http {
        let headers = head.headers();
        match sender {
            Client => Http { verb: Some(head.verb.to_string()), url: Some(self.url()), headers, ..Http::default() },
            Server => Http {
                status: Some(head.status),
                version: self.stream.and_then(|stream| stream.protocol).map(|protocol| protocol.name().to_owned()),
                client_address: self.stream.map(|stream| stream.client),
                server_address: self.stream.map(|stream| stream.server),
                headers,
                ..Http::default()
            },
        }
    }

    fn url(&self) -> String {
        let scheme = if self.stream.is_some_and(|stream| stream.tls.is_some()) { "https" } else { "http" };
        match self.head(Client).map_or("/", |head| &head.target) {
            path if path.starts_with('/') => format!("{scheme}://{}{path}", self.host),
            whole => whole.to_owned(),
        }
    }

    fn head(&self, sender: Party) -> Option<&'a Head> {
        match sender {
            Client => self.exchange?.request.as_ref(),
            Server => self.exchange?.response.as_ref(),
        }
    }
}
