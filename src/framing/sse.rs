//! Server-sent events, as the HTML standard defines them.

use std::ops::Range;

use bytes::{Buf, Bytes, BytesMut};

use super::TooLong;

const BOM: &[u8] = b"\xef\xbb\xbf";

/// The fields that stood before one blank line. Comments are not kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SseEvent {
    pub name: Option<String>,
    pub id: Option<String>,
    pub retry_ms: Option<u64>,
    /// The data lines, joined by newlines. Empty in a priming event.
    pub data: Bytes,
    /// From the first to the last byte of the data, as offsets in the stream.
    pub data_span: Range<u64>,
}

impl SseEvent {
    /// Whether a client takes the data for a message.
    pub fn is_message(&self) -> bool {
        !self.data.is_empty() && matches!(self.name.as_deref(), None | Some("" | "message"))
    }
}

#[derive(Debug)]
pub struct SseDecoder {
    buffer: BytesMut,
    /// Where the buffer starts in the stream.
    offset: u64,
    /// How much of the buffer is known to hold no line end.
    scanned: usize,
    /// The last line ended in CR, so an LF that follows belongs to it.
    after_cr: bool,
    event: Option<SseEvent>,
    data: Option<BytesMut>,
    limit: usize,
}

impl SseDecoder {
    pub fn new(limit: usize) -> Self {
        Self { buffer: BytesMut::new(), offset: 0, scanned: 0, after_cr: false, event: None, data: None, limit }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// The next finished event. After an error the stream cannot be read further.
    pub fn pop(&mut self) -> Option<Result<SseEvent, TooLong>> {
        while self.held() <= self.limit
            && let Some((line, start)) = self.next_line()
        {
            if !line.is_empty() {
                self.read_field(line, start);
            } else if let Some(event) = self.take_event() {
                return Some(Ok(event));
            }
        }
        if self.held() + self.scanned <= self.limit {
            return None;
        }
        *self = Self { offset: self.offset + self.buffer.len() as u64, ..Self::new(self.limit) };
        Some(Err(TooLong { limit: self.limit }))
    }

    /// Takes the event that no blank line has ended, if it has data. Clients must discard it.
    pub fn finish(&mut self) -> Option<SseEvent> {
        let rest = self.buffer.split();
        self.scanned = 0;
        self.read_field(rest, self.offset);
        self.take_event().filter(|event| !event.data.is_empty())
    }

    /// The offset in the stream before which no later event has any data.
    pub fn start_of_pending(&self) -> u64 {
        self.event.as_ref().filter(|_| self.data.is_some()).map_or(self.offset, |event| event.data_span.start)
    }

    fn held(&self) -> usize {
        self.data.as_ref().map_or(0, BytesMut::len)
    }

    fn next_line(&mut self) -> Option<(BytesMut, u64)> {
        if !self.buffer.is_empty() && std::mem::take(&mut self.after_cr) && self.buffer[0] == b'\n' {
            self.buffer.advance(1);
            self.offset += 1;
        }
        let Some(found) = memchr::memchr2(b'\n', b'\r', &self.buffer[self.scanned..]) else {
            self.scanned = self.buffer.len();
            return None;
        };
        let mut line = self.buffer.split_to(std::mem::take(&mut self.scanned) + found);
        let mut start = self.offset;
        self.after_cr = self.buffer.get_u8() == b'\r';
        self.offset += line.len() as u64 + 1;
        if start == 0 && line.starts_with(BOM) {
            line.advance(BOM.len());
            start += BOM.len() as u64;
        }
        Some((line, start))
    }

    fn read_field(&mut self, mut line: BytesMut, start: u64) {
        let end = start + line.len() as u64;
        let name = line.split_to(memchr::memchr(b':', &line).unwrap_or(line.len()));
        line.advance(if line.starts_with(b": ") { 2 } else { line.len().min(1) });
        let text = |value: &[u8]| String::from_utf8_lossy(value).into_owned();
        match &name[..] {
            b"data" => {
                let span = &mut self.event.get_or_insert_default().data_span;
                span.end = end;
                if let Some(data) = &mut self.data {
                    data.extend_from_slice(b"\n");
                    data.extend_from_slice(&line);
                } else {
                    span.start = end - line.len() as u64;
                    self.data = Some(line);
                }
            }
            b"event" => self.event.get_or_insert_default().name = Some(text(&line)),
            b"id" if !line.contains(&0) => self.event.get_or_insert_default().id = Some(text(&line)),
            b"retry" if line.iter().all(u8::is_ascii_digit) => {
                self.event.get_or_insert_default().retry_ms = text(&line).parse().ok();
            }
            _ => {}
        }
    }

    fn take_event(&mut self) -> Option<SseEvent> {
        let data = self.data.take().unwrap_or_default().freeze();
        self.event.take().map(|event| SseEvent { data, ..event })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn decode(input: &str, chunk: usize) -> (Vec<SseEvent>, Option<SseEvent>) {
        let mut decoder = SseDecoder::new(1000);
        let mut events = Vec::new();
        for piece in input.as_bytes().chunks(chunk) {
            decoder.push(piece);
            events.extend(std::iter::from_fn(|| decoder.pop()).map(Result::unwrap));
        }
        (events, decoder.finish())
    }

    #[test]
    fn fields_comments_and_line_ends() {
        let input = "\u{feff}id: 1\r\nretry: 500\r\ndata:\r\n\r\n: idle\n\nevent: message\rdata: {\rdata:  }\r\r";
        let (events, rest) = decode(input, 1);
        let [priming, message] = &events[..] else { panic!("{events:?}") };
        assert_eq!((priming.id.as_deref(), priming.retry_ms), (Some("1"), Some(500)));
        assert!(!priming.is_message() && message.is_message());
        assert_eq!(message.data, "{\n }");
        let span = message.data_span.start as usize..message.data_span.end as usize;
        assert_eq!(&input[span], "{\rdata:  }");
        assert_eq!(rest, None);
    }

    #[test]
    fn an_event_with_no_blank_line_is_not_delivered() {
        for input in ["data: {}\n", "data: {}"] {
            let (events, rest) = decode(input, 4);
            assert_eq!((events, rest.unwrap().data), (vec![], "{}".into()));
        }
    }

    #[test]
    fn an_endless_event_meets_the_limit() {
        for endless in ["data: 0123456789012345678901234", &"data: 1\n".repeat(20)] {
            let mut decoder = SseDecoder::new(20);
            decoder.push(endless.as_bytes());
            assert_eq!(decoder.pop(), Some(Err(TooLong { limit: 20 })));
            assert_eq!(decoder.pop(), None);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn chunk_size_changes_nothing(input in "(data|id|event|retry|:| |1|é|\r|\n){0,40}", chunk in 1..9usize) {
            prop_assert_eq!(decode(&input, chunk), decode(&input, 999));
        }
    }
}
