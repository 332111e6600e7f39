//! Changes the address in the `endpoint` event of HTTP+SSE, and no other byte of its stream.

use bytes::{Buf, Bytes, BytesMut};

use crate::framing::{MESSAGE_LIMIT, SseDecoder};

pub struct EndpointRewriter {
    decoder: SseDecoder,
    /// What may still turn out to be an address, and all after it.
    held: BytesMut,
    /// Where `held` starts in the stream.
    offset: u64,
    has_seen_message: bool,
}

impl EndpointRewriter {
    pub fn new() -> Self {
        Self { decoder: SseDecoder::new(MESSAGE_LIMIT), held: BytesMut::new(), offset: 0, has_seen_message: false }
    }

    /// Takes the next bytes, and gives those that can go on. Every finished event is among them.
    /// `rewrite` is given each address, and may name another.
    pub fn pass(&mut self, chunk: &[u8], mut rewrite: impl FnMut(&str) -> Option<String>) -> Bytes {
        self.decoder.push(chunk);
        self.held.extend_from_slice(chunk);
        let mut output = BytesMut::new();
        while let Some(Ok(event)) = self.decoder.pop() {
            self.has_seen_message |= event.is_message();
            if event.name.as_deref() == Some("endpoint")
                && !event.data.is_empty()
                && let Some(address) = rewrite(String::from_utf8_lossy(&event.data).trim())
            {
                output.extend_from_slice(&self.take_until(event.data_span.start));
                output.extend_from_slice(address.as_bytes());
                self.take_until(event.data_span.end);
            }
        }
        output.extend_from_slice(&self.take_until(self.decoder.start_of_pending()));
        output.freeze()
    }

    pub fn has_seen_message(&self) -> bool {
        self.has_seen_message
    }

    pub fn bytes_passed(&self) -> u64 {
        self.offset
    }

    /// What is left when the stream has ended.
    pub fn finish(self) -> Bytes {
        self.held.freeze()
    }

    fn take_until(&mut self, end: u64) -> Bytes {
        let length = (end - self.offset) as usize;
        self.offset = end;
        self.held.copy_to_bytes(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What has been passed on before the stream ends.
    fn rewritten(stream: &str, chunk: usize) -> String {
        let mut rewriter = EndpointRewriter::new();
        let pieces = stream.as_bytes().chunks(chunk).map(|piece| rewriter.pass(piece, |old| Some(format!("<{old}>"))));
        String::from_utf8(pieces.flatten().collect()).unwrap()
    }

    #[test]
    fn only_the_address_changes_however_the_stream_is_cut() {
        for stream in [
            "event: endpoint\ndata: @\n\ndata: {}\n\n",
            "\u{feff}: hello\r\n\r\nevent: ping\r\ndata: endpoint\r\n\r\nevent:endpoint\r\ndata:@\r\nid: 1\r\n\r\n",
            "data: @\revent: endpoint\r\r: idle\r",
            "event: endpoint\ndata: @\n\ndata: a\ndata: b\n\nevent: endpoint\ndata: @\n\n",
        ] {
            for chunk in [1, 2, 3, 7, 999] {
                let output = rewritten(&stream.replace('@', "http://a/b?c=é"), chunk);
                assert_eq!(output, stream.replace('@', "<http://a/b?c=é>"), "in pieces of {chunk}");
            }
        }
    }

    #[test]
    fn an_unfinished_event_comes_out_at_the_end() {
        let mut rewriter = EndpointRewriter::new();
        let passed = rewriter.pass(b"event: endpoint\ndata: /a\n", |_| None);
        assert_eq!((&passed[..], &rewriter.finish()[..]), (&b"event: endpoint\ndata: "[..], &b"/a\n"[..]));
    }
}
