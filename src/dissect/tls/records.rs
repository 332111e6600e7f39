//! Cuts one direction of a connection into TLS records, and finds the next header after a hole.

use crate::dissect::cursor::take_up_to;
use crate::dissect::piece::Piece;
use crate::dissect::{EncryptedRecord, Moment, RecordKind, Span};

const HEADER: usize = 5;
const LONGEST: u32 = (1 << 14) + 2048;

/// Gets each record with as much of its body as there is.
type Sink<'a> = &'a mut dyn FnMut(EncryptedRecord, &[u8]);

#[derive(Default)]
pub struct Records {
    header: [u8; HEADER],
    header_length: usize,
    /// The record being read, and how much of it is to come.
    current: Option<(EncryptedRecord, u32)>,
    span: Span,
    /// The start of its body, up to the first byte that is missing.
    body: Vec<u8>,
    /// The place of the next header is known.
    in_step: bool,
    /// Bytes of the current segment that belong to no known record.
    unframed: u32,
}

impl Records {
    /// The bodies of application data are gathered only if `keep_data`.
    pub fn push(&mut self, piece: Piece<'_>, keep_data: bool, sink: Sink<'_>) {
        match piece {
            Piece::Data { bytes, span, pushed } => self.data(bytes, span, pushed, keep_data, sink),
            Piece::Cut { length, at, pushed } => {
                if self.span.end() != Some(at) && self.unframed > 0 {
                    self.flush(false, sink);
                }
                self.span.add(at);
                let rest = self.skip(length.into(), pushed, sink) as u32;
                if rest > 0 {
                    self.span.add(at);
                    self.lose_step(rest);
                    self.flush(pushed, sink);
                }
            }
            Piece::Gap { length, before } => self.gap(length.unwrap_or_default(), before, sink),
            Piece::End(_) => self.flush(false, sink),
        }
    }

    /// For a connection seen from its first byte, which starts a record.
    pub fn from_start() -> Self {
        Self { in_step: true, ..Self::default() }
    }

    fn data(&mut self, mut bytes: &[u8], span: &Span, pushed: bool, keep_data: bool, sink: Sink<'_>) {
        self.flush(false, sink);
        while !bytes.is_empty() {
            if !self.in_step {
                let skipped = find_header(bytes).unwrap_or(bytes.len());
                bytes = &bytes[skipped..];
                if skipped > 0 {
                    self.span.merge(span);
                    self.unframed += skipped as u32;
                }
                self.in_step = !bytes.is_empty();
                // The rest of the segment may follow as a cut piece.
                if self.in_step || pushed {
                    self.flush(pushed && !self.in_step, sink);
                }
                continue;
            }
            self.span.merge(span);
            let Some((record, remaining)) = &mut self.current else {
                let part = take_up_to(&mut bytes, (HEADER - self.header_length) as u64);
                self.header[self.header_length..][..part.len()].copy_from_slice(part);
                self.header_length += part.len();
                if self.header_length == HEADER {
                    self.begin_record();
                }
                continue;
            };
            let part = take_up_to(&mut bytes, (*remaining).into());
            let is_unbroken = self.body.len() as u32 == record.length - *remaining;
            *remaining -= part.len() as u32;
            let is_all = part.len() as u32 == record.length;
            if !is_all && is_unbroken && (keep_data || record.kind != RecordKind::ApplicationData) {
                self.body.extend_from_slice(part);
            }
            if *remaining == 0 {
                self.end_record(is_all.then_some(part), pushed && bytes.is_empty(), sink);
            }
        }
    }

    fn gap(&mut self, length: u64, before: Moment, sink: Sink<'_>) {
        let rest = self.skip(length, false, sink);
        if rest > 0 {
            self.lose_step(0);
            self.flush(false, sink);
            let span = Span { first: before.at, last: before.at, ..Span::default() };
            let length = rest.try_into().unwrap_or(u32::MAX);
            sink(EncryptedRecord { kind: RecordKind::Gap, length, span, pushed: false }, &[]);
        }
    }

    /// Passes over unseen bytes, and gives the number of those that lie beyond the current record.
    fn skip(&mut self, length: u64, pushed: bool, sink: Sink<'_>) -> u64 {
        let Some((_, remaining)) = &mut self.current else { return length };
        let skipped = length.min((*remaining).into());
        *remaining -= skipped as u32;
        if *remaining == 0 {
            self.end_record(None, pushed && skipped == length, sink);
        }
        length - skipped
    }

    fn begin_record(&mut self) {
        let Some((kind, length)) = parse_header(&self.header) else { return self.lose_step(0) };
        self.header_length = 0;
        self.current = Some((EncryptedRecord { kind, length, span: Span::default(), pushed: false }, length));
    }

    fn end_record(&mut self, body: Option<&[u8]>, pushed: bool, sink: Sink<'_>) {
        if let Some((record, _)) = self.current.take() {
            sink(
                EncryptedRecord { span: std::mem::take(&mut self.span), pushed, ..record },
                body.unwrap_or(&self.body),
            );
        }
        self.body.clear();
    }

    fn lose_step(&mut self, unseen: u32) {
        self.in_step = false;
        self.unframed += std::mem::take(&mut self.header_length) as u32 + unseen;
    }

    /// Gives out the bytes in which no record was found.
    fn flush(&mut self, pushed: bool, sink: Sink<'_>) {
        if self.unframed > 0 {
            let (length, span) = (std::mem::take(&mut self.unframed), std::mem::take(&mut self.span));
            sink(EncryptedRecord { kind: RecordKind::Unframed, length, span, pushed }, &[]);
        }
    }
}

fn parse_header(bytes: &[u8]) -> Option<(RecordKind, u32)> {
    let &[kind, 3, 0..=3, high, low, ..] = bytes else { return None };
    let kind = match kind {
        20 => RecordKind::ChangeCipherSpec,
        21 => RecordKind::Alert,
        22 => RecordKind::Handshake,
        23 => RecordKind::ApplicationData,
        _ => return None,
    };
    let length = u32::from(u16::from_be_bytes([high, low]));
    (1..=LONGEST).contains(&length).then_some((kind, length))
}

/// A write begins a segment, so a header at the start is believed. Further in, ciphertext looks like
/// a header about once in 40,000 segments, so the next header must be valid too if it is in the segment.
fn find_header(bytes: &[u8]) -> Option<usize> {
    if parse_header(bytes).is_some() {
        return Some(0);
    }
    memchr::memmem::find_iter(bytes, &[23, 3, 3]).find(|&start| {
        parse_header(&bytes[start..]).is_some_and(|(_, length)| {
            let next = bytes.get(start + HEADER + length as usize..).unwrap_or_default();
            next.len() < HEADER || parse_header(next).is_some()
        })
    })
}
