//! How much of a server's stderr goes into the transcript.

use bytes::Bytes;

use crate::framing::{LineDecoder, TooLong};

const LINE_LIMIT: usize = 64 << 10;
/// A chatty server must not fill the disk through our log.
const MOST_RECORDED: usize = 4 << 20;
/// About what the log spends on an empty line.
const LINE_OVERHEAD: usize = 150;

pub struct StderrLines {
    lines: LineDecoder,
    recorded: usize,
}

impl Default for StderrLines {
    fn default() -> Self {
        Self { lines: LineDecoder::new(LINE_LIMIT), recorded: 0 }
    }
}

impl StderrLines {
    /// Calls `each` with every finished line, and with what to record for it. No bytes mean the end.
    pub fn push(&mut self, bytes: &[u8], mut each: impl FnMut(&str, Option<String>)) {
        self.lines.push(bytes);
        while let Some(line) = self.next_line(bytes.is_empty()) {
            let line = String::from_utf8_lossy(line.as_deref().unwrap_or(b"(a line too long to keep)"));
            let had_room = self.recorded <= MOST_RECORDED;
            self.recorded = self.recorded.saturating_add(line.len() + LINE_OVERHEAD);
            let kept = if self.recorded > MOST_RECORDED { "(the rest of stderr is not recorded)" } else { &line };
            each(&line, had_room.then(|| kept.to_owned()));
        }
    }

    fn next_line(&mut self, has_ended: bool) -> Option<Result<Bytes, TooLong>> {
        match self.lines.pop() {
            None if has_ended => self.lines.finish().map(Ok),
            line => line,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_recorded_up_to_the_limit_and_heard_to_its_end() {
        let (mut stderr, mut recorded, mut last) = (StderrLines::default(), Vec::new(), String::new());
        for bytes in [&b"\n".repeat(30_000)[..], b"bye", b""] {
            stderr.push(bytes, |line, kept| {
                recorded.extend(kept);
                line.clone_into(&mut last);
            });
        }
        assert_eq!((recorded.len(), &*last), (MOST_RECORDED / LINE_OVERHEAD + 1, "bye"));
        assert!(recorded.last().unwrap().contains("not recorded"));
    }
}
