//! The one place where traffic is timed, redacted and stored.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde_json::Value;

use super::LogFile;
use crate::jsonrpc::{MOST_WEIGHT, has_room, weight};
use crate::mcp::Party;
use crate::sys::lock;
use crate::sys::process::{ProcessSpec, command_line};
use crate::transcript::{Event, Record, Redactor, TransportKind};

/// What a run may keep in memory, counted as parsed. It holds several 20 MB results, and ends an endless stream.
const MEMORY_LIMIT: usize = MOST_WEIGHT;
/// How much is kept between two checks that the system has room for it.
const CHECKED_STEP: usize = 8 << 20;

/// The transcript of one run. It stores nothing until it is given somewhere to.
#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

struct Shared {
    run: Arc<str>,
    connections: AtomicU64,
    exchanges: AtomicU64,
    redactor: Arc<Mutex<Redactor>>,
    store: Mutex<Store>,
    /// Whether the store has memory or a sink. It is read for every record, by threads that should not queue for it.
    is_kept: AtomicBool,
}

type Sink = Box<dyn FnMut(&Record) + Send>;

struct Store {
    memory: Option<Memory>,
    sinks: Vec<Sink>,
}

#[derive(Default)]
struct Memory {
    records: Vec<Record>,
    /// What the records take now, and what parsing them will add.
    held: usize,
    parsed: usize,
    is_full: bool,
}

/// Records one connection.
#[derive(Clone)]
pub struct Tap {
    recorder: Recorder,
    server: Arc<str>,
    connection: u64,
    transport: TransportKind,
    probe: Option<Arc<str>>,
}

impl Recorder {
    /// The redactor is shared, so that what the traffic teaches it is hidden in errors too.
    pub fn new(redactor: Arc<Mutex<Redactor>>) -> Self {
        Self(Arc::new(Shared {
            run: format!("{:012x}", fastrand::u64(..1 << 48)).into(),
            connections: AtomicU64::new(1),
            exchanges: AtomicU64::new(1),
            redactor,
            store: Mutex::new(Store { memory: None, sinks: Vec::new() }),
            is_kept: AtomicBool::new(false),
        }))
    }

    /// Keeps records for [`Self::records`].
    pub fn keep_in_memory(&self) {
        lock(&self.0.store).memory.get_or_insert_default();
        self.0.is_kept.store(true, Ordering::Release);
    }

    /// Hands each redacted record to `sink`, in order. The sink must not record.
    pub fn add_sink(&self, sink: impl FnMut(&Record) + Send + 'static) {
        lock(&self.0.store).sinks.push(Box::new(sink));
        self.0.is_kept.store(true, Ordering::Release);
    }

    /// A failed write ends the logging, never the traffic; `on_failure` hears of it.
    pub fn write_to(&self, file: LogFile, on_failure: impl FnOnce(io::Error) + Send + 'static) {
        let mut open = Some((file, on_failure));
        self.add_sink(move |record| {
            if let Some((file, _)) = &mut open
                && let Err(error) = file.write(record)
                && let Some((_, on_failure)) = open.take()
            {
                on_failure(error);
            }
        });
    }

    /// What has been kept so far. If the memory limit was met, an [`Event::Limit`] ends it.
    pub fn records(&self) -> Vec<Record> {
        lock(&self.0.store).memory.as_ref().map(|memory| memory.records.clone()).unwrap_or_default()
    }

    /// Whether records are being left out of memory.
    pub fn is_full(&self) -> bool {
        lock(&self.0.store).memory.as_ref().is_some_and(|memory| memory.is_full)
    }

    /// Text that is about to be shown, without the credentials that this run knows of.
    pub fn redact(&self, text: &str) -> String {
        lock(&self.0.redactor).text(text)
    }

    /// Has the credentials in these params hidden from now on, though they are in no record.
    pub fn learn_from(&self, params: &Value) {
        lock(&self.0.redactor).learn_from_arguments(params);
    }

    /// A part of a message that is about to be stored, as the transcript has it.
    pub fn redact_value(&self, value: &mut Value) {
        lock(&self.0.redactor).value(value);
    }

    /// Begins the connection to a child process.
    pub fn open_process(&self, server: &str, process: &ProcessSpec) -> Tap {
        let words = lock(&self.0.redactor).command(&process.words());
        self.open(server, TransportKind::Stdio, &command_line(&words))
    }

    /// Begins a connection. `target` is its URL or command line.
    pub fn open(&self, server: &str, transport: TransportKind, target: &str) -> Tap {
        let connection = self.0.connections.fetch_add(1, Ordering::Relaxed);
        let tap = Tap { recorder: self.clone(), server: server.into(), connection, transport, probe: None };
        tap.record(Party::Client, Event::Open { transport, target: target.to_owned() });
        tap
    }
}

impl Tap {
    /// The same connection, with each record marked as caused by this probe.
    pub fn for_probe(&self, probe: &str) -> Self {
        Self { probe: Some(probe.into()), ..self.clone() }
    }

    pub fn transport(&self) -> TransportKind {
        self.transport
    }

    /// Whether records go anywhere. If not, there is no need to make them.
    pub fn is_kept(&self) -> bool {
        self.recorder.0.is_kept.load(Ordering::Acquire)
    }

    pub fn next_exchange(&self) -> u64 {
        self.recorder.0.exchanges.fetch_add(1, Ordering::Relaxed)
    }

    /// Has the credentials in a header hidden from now on, whether or not it is recorded.
    pub fn remember_header(&self, name: &str, value: &str) {
        lock(&self.recorder.0.redactor).remember_header(name, value);
    }

    pub fn record(&self, sender: Party, event: Event) {
        self.store(Record::new(Timestamp::now(), sender, event));
    }

    /// Stores a record that the caller has timed, under this tap's run, server and connection.
    pub fn store(&self, record: Record) {
        if !self.is_kept() {
            return;
        }
        let shared = &self.recorder.0;
        let store = &mut *lock(&shared.store);
        let mut record = Record {
            server: self.server.clone(),
            run: Some(shared.run.clone()),
            connection: Some(self.connection),
            probe: self.probe.clone(),
            ..record
        };
        lock(&shared.redactor).record(&mut record);
        // The size on the wire gives away the length of a secret. Only `correlate` needs it, and only over HTTP.
        if self.transport == TransportKind::Stdio {
            record.size = None;
        }
        for sink in &mut store.sinks {
            sink(&record);
        }
        if let Some(memory) = &mut store.memory {
            memory.keep(record);
        }
    }
}

impl Memory {
    fn keep(&mut self, mut record: Record) {
        if self.is_full {
            return;
        }
        let before = self.held + self.parsed;
        self.held += record.footprint();
        self.parsed += record.payload().map_or(0, |payload| weight(payload.bytes()));
        let total = self.held + self.parsed;
        let is_due = before / CHECKED_STEP < total / CHECKED_STEP;
        if total > MEMORY_LIMIT {
            let limit = format!("the run's traffic passed the limit of {} MiB in memory", MEMORY_LIMIT >> 20);
            (record.event, self.is_full) = (Event::Limit(limit), true);
        } else if is_due && !has_room(self.parsed + self.held / 2 + 4 * CHECKED_STEP) {
            let limit = "the run's traffic passed the limit of the memory that the system allows".into();
            (record.event, self.is_full) = (Event::Limit(limit), true);
        }
        self.records.push(record);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jsonrpc::Payload;

    #[test]
    fn no_store_sees_a_secret() {
        let mut redactor = Redactor::default();
        redactor.add_secret("hunter2-hunter2");
        let recorder = Recorder::new(Arc::new(redactor.into()));
        let (sender, sunk) = std::sync::mpsc::channel();
        recorder.keep_in_memory();
        recorder.add_sink(move |record| sender.send(record.clone()).unwrap());

        let tap = recorder.open("rooms", TransportKind::Stdio, "server hunter2-hunter2");
        tap.record(Party::Server, Event::Message(Payload::new("\"hunter2-hunter2\"")));

        let records = recorder.records();
        assert_eq!(records, sunk.try_iter().collect::<Vec<_>>());
        assert!(!format!("{records:?}").contains("hunter2"));
        assert_eq!(records[1].size, None);
    }

    #[test]
    fn an_endless_stream_ends_at_the_memory_limit() {
        let mut memory = Memory::default();
        let event = Event::Message(Payload::new(vec![b'['; 14_500]));
        for _ in 0..1000 {
            memory.keep(Record::new(Timestamp::UNIX_EPOCH, Party::Server, event.clone()));
        }
        assert_eq!(memory.records.len(), 128);
        assert!(matches!(memory.records[127].event, Event::Limit(_)));
    }
}
