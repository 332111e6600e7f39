//! Redacts and writes records on a thread of its own, so that traffic does not wait for the disk.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::transcript::Record;
use crate::transport::Tap;

/// The bytes that may wait to be written. Past this, traffic is slowed to the disk's pace.
const MOST_BACKLOG: usize = 32 << 20;
/// A disk that takes nothing for this long has lost the recording.
const STALL_TIME: Duration = Duration::from_secs(5);
/// Under load the thread wakes by itself at this pace, and no forwarder pays for waking it.
const BATCH_TIME: Duration = Duration::from_millis(2);

#[derive(Clone)]
pub struct RecordWriter {
    queue: mpsc::Sender<(Tap, Record)>,
    thread: Thread,
    shared: Arc<Shared>,
}

struct Shared {
    backlog: AtomicUsize,
    has_stalled: AtomicBool,
    on_stall: Box<dyn Fn() + Send + Sync>,
}

impl RecordWriter {
    /// `on_stall` is told if the recording is given up because writing has stopped.
    pub fn start(on_stall: impl Fn() + Send + Sync + 'static) -> Self {
        let (queue, waiting) = mpsc::channel::<(Tap, Record)>();
        let shared = Arc::new(Shared { backlog: 0.into(), has_stalled: false.into(), on_stall: Box::new(on_stall) });
        let theirs = shared.clone();
        let writer = thread::spawn(move || {
            while Arc::strong_count(&theirs) > 1 {
                for (tap, record) in waiting.try_iter() {
                    let weight = record.footprint();
                    tap.store(record);
                    theirs.backlog.fetch_sub(weight, SeqCst);
                }
                thread::sleep(BATCH_TIME);
                thread::park_timeout(STALL_TIME);
            }
        });
        Self { queue, thread: writer.thread().clone(), shared }
    }

    /// Queues a record. Call this before the bytes are passed on, so that no answer is queued ahead
    /// of its request, and [`Self::wake`] after.
    pub fn queue(&self, tap: &Tap, record: Record) {
        if self.wait_for_backlog(MOST_BACKLOG) {
            self.shared.backlog.fetch_add(record.footprint(), SeqCst);
            let _ = self.queue.send((tap.clone(), record));
        }
    }

    pub fn wake(&self) {
        self.thread.unpark();
    }

    pub fn write(&self, tap: &Tap, record: Record) {
        self.queue(tap, record);
        self.wake();
    }

    /// Waits until all that was queued has been written.
    pub fn flush(&self) {
        self.wait_for_backlog(0);
    }

    /// `false` once the recording has been given up.
    fn wait_for_backlog(&self, most: usize) -> bool {
        let mut last_change = None;
        while !self.shared.has_stalled.load(SeqCst) {
            let backlog = self.shared.backlog.load(SeqCst);
            if backlog <= most {
                return true;
            }
            // A large message takes a while to redact, and that is no stall.
            let allowed = STALL_TIME + Duration::from_micros(backlog as u64 / 8);
            match last_change {
                Some((seen, since)) if seen == backlog => {
                    if Instant::now() - since > allowed && !self.shared.has_stalled.swap(true, SeqCst) {
                        (self.shared.on_stall)();
                    }
                }
                _ => last_change = Some((backlog, Instant::now())),
            }
            self.wake();
            thread::sleep(BATCH_TIME / 4);
        }
        false
    }
}
