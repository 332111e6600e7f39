//! The newest MCP traffic of this chat, for `/log`. The log file has all of it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::sys::lang::tell;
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
    has_dropped: bool,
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

    /// A line to show after what was made of the records, or nothing if they are all of the chat's.
    pub fn caveat(&self) -> String {
        if lock(&self.0).has_dropped {
            tell!("Older traffic is not counted here.\n", "El tráfico más antiguo no se cuenta aquí.\n")
        } else {
            String::new()
        }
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
            self.has_dropped = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mcp::Party;
    use crate::transcript::Event;

    #[test]
    fn the_caveat_comes_with_the_first_record_that_is_dropped() {
        let recent = Recent::default();
        let push = || lock(&recent.0).push(Record::new(jiff::Timestamp::UNIX_EPOCH, Party::Client, Event::NoBody));
        (0..MOST_RECORDS).for_each(|_| push());
        assert_eq!(recent.caveat(), "");
        push();
        assert!(!recent.caveat().is_empty() && recent.records().len() == MOST_RECORDS);
    }
}
