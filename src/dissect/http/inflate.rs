//! Streaming decompression, which tells which piece of input gave each piece of output.

use std::cell::Cell;
use std::rc::Rc;

use brotli_decompressor::{BrotliDecompressStream, BrotliResult, BrotliState, StandardAlloc};
use flate2::{Decompress, FlushDecompress, Status};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::dissect::Span;
use crate::framing::MESSAGE_LIMIT;

/// All of a capture's bodies may inflate to this much, plus [`MOST_RATIO`] times their size.
const ALLOWANCE: u64 = 256 << 20;
const MOST_RATIO: u64 = 100;
const STEP: usize = 16 << 10;

/// Counts the bytes that a whole capture has had inflated, in and out, so that no bomb takes minutes.
#[derive(Clone, Default)]
pub struct Budget(Rc<Cell<(u64, u64)>>);

pub enum Decoder {
    Flate(Box<Decompress>),
    Brotli(Box<BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>>),
    Zstd(Box<Zstd>),
    /// What follows the end of the compressed stream is ignored.
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Damaged,
    TooLarge,
    /// The reader has seen enough.
    Unwanted,
}

/// Gets output with the frames that yielded it. Input that yields nothing is passed as empty output.
pub trait Sink: FnMut(&[u8], &Span) -> Result<(), Stop> {}
impl<F: FnMut(&[u8], &Span) -> Result<(), Stop>> Sink for F {}

impl Budget {
    fn charge(&self, input: usize, output: usize) -> Result<(), Stop> {
        let (before_in, before_out) = self.0.get();
        let (input, output) = (before_in + input as u64, before_out + output as u64);
        self.0.set((input, output));
        if output > ALLOWANCE + input * MOST_RATIO { Err(Stop::TooLarge) } else { Ok(()) }
    }
}

impl Decoder {
    /// `None` for a content encoding that is not known.
    pub fn new(encoding: &str) -> Option<Self> {
        Some(match encoding.to_ascii_lowercase().as_str() {
            "gzip" | "x-gzip" => Self::Flate(Box::new(Decompress::new_gzip(15))),
            "deflate" => Self::Flate(Box::new(Decompress::new(true))),
            "br" => {
                let heap = StandardAlloc::default;
                Self::Brotli(Box::new(BrotliState::new_strict(heap(), heap(), heap())))
            }
            "zstd" => Self::Zstd(Box::default()),
            _ => return None,
        })
    }

    pub fn push(&mut self, mut input: &[u8], span: &Span, budget: &Budget, sink: &mut impl Sink) -> Result<(), Stop> {
        budget.charge(input.len(), 0)?;
        let mut output = [0; STEP];
        let mut yielded = false;
        loop {
            let (read, written, ended) = match self {
                Self::Flate(state) => {
                    let before = (state.total_in(), state.total_out());
                    let status = state.decompress(input, &mut output, FlushDecompress::None).or(Err(Stop::Damaged))?;
                    let (read, written) = (state.total_in() - before.0, state.total_out() - before.1);
                    (read as usize, written as usize, status == Status::StreamEnd)
                }
                Self::Brotli(state) => {
                    let (mut left, mut read, mut room, mut written) = (input.len(), 0, STEP, 0);
                    match BrotliDecompressStream(
                        &mut left,
                        &mut read,
                        input,
                        &mut room,
                        &mut written,
                        &mut output,
                        &mut 0,
                        state,
                    ) {
                        BrotliResult::ResultFailure => return Err(Stop::Damaged),
                        result => (read, written, matches!(result, BrotliResult::ResultSuccess)),
                    }
                }
                Self::Zstd(state) => return state.push(input, span, budget, sink),
                Self::Ended => return Ok(()),
            };
            input = input.get(read..).unwrap_or_default();
            budget.charge(0, written)?;
            let is_drained = ended || (written < STEP && (input.is_empty() || read + written == 0));
            if written > 0 || (is_drained && !yielded) {
                sink(&output[..written], span)?;
                yielded = true;
            }
            if ended {
                *self = Self::Ended;
            }
            if is_drained {
                return Ok(());
            }
        }
    }

    /// Gives up what is still held, when the body ends before the compressed stream does.
    pub fn finish(&mut self, sink: &mut impl Sink) -> Result<(), Stop> {
        match self {
            Self::Zstd(state) => state.release(sink),
            _ => Ok(()),
        }
    }
}

/// ruzstd shows no output until a frame ends, and an event stream is one long frame. So each block
/// is presented to it as the last, which reveals how much that block gave. The output is taken at
/// the frame's true end, since later blocks refer back to it.
#[derive(Default)]
pub struct Zstd {
    decoder: FrameDecoder,
    input: Vec<u8>,
    /// While inside a frame, the length of the checksum that follows it.
    frame: Option<usize>,
    to_skip: usize,
    /// For each piece of input, where its output ends.
    pieces: Vec<(usize, Span)>,
}

impl Zstd {
    const HAS_CHECKSUM: u8 = 4;
    const IS_LAST_BLOCK: u8 = 1;

    fn push(&mut self, input: &[u8], span: &Span, budget: &Budget, sink: &mut impl Sink) -> Result<(), Stop> {
        let mut buffer = std::mem::take(&mut self.input);
        buffer.extend_from_slice(input);
        let mut read = 0;
        self.pieces.push((self.pieces.last().map_or(0, |(end, _)| *end), span.clone()));
        while let length @ 1.. = self.step(&mut buffer[read..], span, budget, sink)? {
            read += length;
        }
        buffer.drain(..read);
        self.input = buffer;
        Ok(())
    }

    /// Reads one header, block or checksum (RFC 8878, 3.1.1), and gives its length, or 0 if it is not all there.
    fn step(&mut self, input: &mut [u8], span: &Span, budget: &Budget, sink: &mut impl Sink) -> Result<usize, Stop> {
        if self.to_skip > 0 {
            let skipped = self.to_skip.min(input.len());
            self.to_skip -= skipped;
            self.pieces.clear();
            return Ok(skipped);
        }
        let Some(checksum) = self.frame else { return self.frame_header(input) };
        let &mut [low, middle, high, ..] = input else { return Ok(0) };
        let is_run = low & 6 == 2;
        let length = if is_run { 1 } else { u32::from_le_bytes([low, middle, high, 0]) as usize >> 3 };
        let Some(block) = input.get_mut(..3 + length) else { return Ok(0) };
        block[0] |= Self::IS_LAST_BLOCK;
        self.decoder.decode_blocks(&*block, BlockDecodingStrategy::All).or(Err(Stop::Damaged))?;
        let (before, held) = (self.pieces.last().map_or(0, |(end, _)| *end), self.decoder.can_collect());
        budget.charge(0, held.saturating_sub(before))?;
        if held > MESSAGE_LIMIT {
            return Err(Stop::TooLarge);
        }
        match self.pieces.last_mut() {
            Some((end, _)) => *end = held,
            None => self.pieces.push((held, span.clone())),
        }
        if low & Self::IS_LAST_BLOCK != 0 {
            (self.frame, self.to_skip) = (None, checksum);
            self.release(sink)?;
        }
        Ok(block.len())
    }

    fn frame_header(&mut self, input: &mut [u8]) -> Result<usize, Stop> {
        let Some(&flags) = input.get(4) else { return Ok(0) };
        let single_segment = usize::from(flags & 0x20 != 0);
        let sizes = [0, 1, 2, 4][usize::from(flags & 3)] + [single_segment, 2, 4, 8][usize::from(flags >> 6)];
        let Some(header) = input.get_mut(..6 - single_segment + sizes) else { return Ok(0) };
        // The decoder would look for the checksum after each block.
        header[4] &= !Self::HAS_CHECKSUM;
        self.decoder.reset(&*header).or(Err(Stop::Damaged))?;
        self.frame = Some(if flags & Self::HAS_CHECKSUM == 0 { 0 } else { 4 });
        Ok(header.len())
    }

    fn release(&mut self, sink: &mut impl Sink) -> Result<(), Stop> {
        let output = self.decoder.collect().unwrap_or_default();
        let mut start = 0;
        for (end, span) in self.pieces.drain(..) {
            sink(output.get(start..end).unwrap_or_default(), &span)?;
            start = end;
        }
        Ok(())
    }
}
