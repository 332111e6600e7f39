//! The newest MCP traffic of this chat, for `/log`. The log file has all of it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::sys::lock;
use crate::transcript::Record;
use crate::transport::Recorder;

const MOST_RECORDS: usize = 5_000;
const MOST_BYTES: usize = 64 << 20;

#[derive(Clone, Default)]
pub struct Recent(Arc<Mutex<Ring>>);

#[derive(Default)]
struct Ring {
    records: VecDeque<Record>,
    bytes: usize,
}

impl Recent {
    pub fn of(recorder: &Recorder) -> Self {
        let recent = Self::default();
        let ring = recent.0.clone();
        recorder.add_sink(move |record| lock(&ring).push(record.clone()));
        recent
    }

    pub fn records(&self) -> Vec<Record> {
        lock(&self.0).records.iter().cloned().collect()
    }
}

impl Ring {
    fn push(&mut self, record: Record) {
        self.bytes += record.footprint();
        self.records.push_back(record);
        while (self.records.len() > MOST_RECORDS || self.bytes > MOST_BYTES)
            && let Some(oldest) = self.records.pop_front()
        {
            self.bytes -= oldest.footprint();
        }
    }
}
