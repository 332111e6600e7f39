//! Newline-delimited framing, as on stdio.

use bytes::{Bytes, BytesMut};

use super::TooLong;

#[derive(Debug)]
pub struct LineDecoder {
    buffer: BytesMut,
    /// How much of the buffer is known to hold no newline, so that a long line is scanned once.
    scanned: usize,
    limit: usize,
    /// The rest of a line that is over the limit is being dropped.
    skipping: bool,
}

impl LineDecoder {
    pub fn new(limit: usize) -> Self {
        Self { buffer: BytesMut::new(), scanned: 0, limit, skipping: false }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// The next line without its LF or CRLF. A line over the limit gives one error and is
    /// dropped as it arrives; decoding goes on with the line after it.
    pub fn pop(&mut self) -> Option<Result<Bytes, TooLong>> {
        let too_long = Some(Err(TooLong { limit: self.limit }));
        while let Some(found) = memchr::memchr(b'\n', &self.buffer[self.scanned..]) {
            let end = std::mem::take(&mut self.scanned) + found;
            let mut line = self.buffer.split_to(end + 1);
            if std::mem::take(&mut self.skipping) {
                continue;
            }
            line.truncate(end - usize::from(line.ends_with(b"\r\n")));
            return if line.len() > self.limit { too_long } else { Some(Ok(line.freeze())) };
        }
        self.scanned = self.buffer.len();
        // One byte more than the limit may be the CR of a line that fits.
        if self.skipping || self.buffer.len() > self.limit.saturating_add(1) {
            self.buffer = BytesMut::new();
            self.scanned = 0;
            if !self.skipping {
                self.skipping = true;
                return too_long;
            }
        }
        None
    }

    /// Takes the bytes that no newline has ended yet.
    pub fn finish(&mut self) -> Option<Bytes> {
        self.scanned = 0;
        Some(self.buffer.split().freeze()).filter(|rest| !rest.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn decode(input: &[u8], chunk: usize, limit: usize) -> Vec<Result<Bytes, TooLong>> {
        let mut decoder = LineDecoder::new(limit);
        let mut lines = Vec::new();
        for piece in input.chunks(chunk) {
            decoder.push(piece);
            lines.extend(std::iter::from_fn(|| decoder.pop()));
        }
        lines
    }

    #[test]
    fn line_ends_are_removed() {
        assert_eq!(decode(b"a\r\n\nb\rc\nrest", 3, 9), [Ok("a".into()), Ok("".into()), Ok("b\rc".into())]);
    }

    #[test]
    fn a_long_line_is_one_error_and_holds_no_memory() {
        let mut decoder = LineDecoder::new(4);
        decoder.push(b"0123456789");
        assert_eq!(decoder.pop(), Some(Err(TooLong { limit: 4 })));
        decoder.push(b"0123456789");
        assert_eq!((decoder.pop(), decoder.buffer.len()), (None, 0));
        decoder.push(b"9\nok\ncut");
        assert_eq!((decoder.pop(), decoder.pop()), (Some(Ok("ok".into())), None));
        assert_eq!(decoder.finish(), Some("cut".into()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn chunk_size_changes_nothing(input in "[a\r\n]{0,60}\n", chunk in 1..9usize) {
            prop_assert_eq!(decode(input.as_bytes(), chunk, 3), decode(input.as_bytes(), 99, 3));
        }
    }
}
