//! Puts one direction of a TCP connection in order.

use std::collections::BTreeMap;

use crate::dissect::piece::Piece;
use crate::dissect::{Moment, Span};

/// What is charged for each waiting segment besides its bytes, so that tiny ones are capped too.
const BOOKKEEPING: usize = 96;
/// How far before the first segment seen an overtaken one may lie.
const LOOK_BACK: u32 = 16 << 20;

pub type Sink<'a> = &'a mut dyn FnMut(Piece<'_>);

/// Each byte belongs to the first frame that has it. Bytes behind a hole wait until the hole is
/// filled or the caller gives it up.
#[derive(Default)]
pub struct Assembler {
    /// The sequence number of the next byte to deliver, once known.
    expected: Option<u32>,
    /// Its offset in the stream. Unlike sequence numbers, offsets do not wrap.
    delivered: u64,
    /// By offset. None overlaps another.
    waiting: BTreeMap<u64, Stretch<Vec<u8>>>,
    weight: usize,
    fin: Option<(u64, Moment)>,
    ended: bool,
    /// There was no SYN, and the first segment seen may have overtaken others. So the stream is
    /// taken to begin with a hole, which is no loss when it is given up.
    lacks_start: bool,
}

/// Consecutive bytes of one frame. `length` exceeds those at hand if the snap length cut it.
pub struct Stretch<Bytes> {
    pub bytes: Bytes,
    pub length: u32,
    pub moment: Moment,
    pub pushed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    Fresh,
    /// It fills a hole.
    Late,
    Repeated,
}

impl Assembler {
    pub fn start_at(&mut self, sequence: u32) {
        self.expected.get_or_insert(sequence);
    }

    /// The memory taken by bytes that wait.
    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn lacks_start(&self) -> bool {
        self.lacks_start
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    pub fn push(&mut self, sequence: u32, stretch: &Stretch<&[u8]>, sink: Sink<'_>) -> Arrival {
        self.lacks_start |= self.expected.is_none();
        self.start_at(sequence.wrapping_sub(LOOK_BACK));
        let start = self.offset_of(sequence);
        let end = start + i64::from(stretch.length);
        if end <= self.delivered as i64 || self.ended {
            return Arrival::Repeated;
        }
        let (mut from, end) = (start.max(self.delivered as i64) as u64, end as u64);
        let part = |from: u64, to: u64| stretch.part((from as i64 - start) as usize, (to - from) as u32);
        if from == self.delivered && self.waiting.is_empty() {
            self.deliver(&part(from, end), sink);
            self.drain(sink);
            return Arrival::Fresh;
        }
        // Each part that no earlier frame has brought waits for its turn.
        let overtaken = self.waiting.last_key_value().is_some_and(|(&last, _)| last > from);
        let mut arrival = Arrival::Repeated;
        while from < end {
            let before = self.waiting.range(..=from).next_back();
            let covered = before.map_or(0, |(offset, held)| offset + u64::from(held.length));
            if covered > from {
                from = covered;
                continue;
            }
            let to = self.waiting.range(from..end).next().map_or(end, |(&offset, _)| offset);
            let Stretch { bytes, length, moment, pushed } = part(from, to);
            self.weight += bytes.len() + BOOKKEEPING;
            self.waiting.insert(from, Stretch { bytes: bytes.to_vec(), length, moment, pushed });
            arrival = if overtaken { Arrival::Late } else { Arrival::Fresh };
            from = to;
        }
        self.drain(sink);
        arrival
    }

    /// `sequence` is the FIN's own.
    pub fn fin(&mut self, sequence: u32, moment: Moment, sink: Sink<'_>) {
        self.start_at(sequence);
        self.fin.get_or_insert((self.offset_of(sequence).max(0) as u64, moment));
        self.drain(sink);
    }

    /// Gives up the holes that end at or before a sequence number, or else all that have bytes
    /// behind them. What was neither acknowledged nor followed by data never reached the receiver.
    pub fn give_up(&mut self, until: Option<u32>, sink: Sink<'_>) {
        let fin = self.fin.filter(|_| until.is_some());
        let until = until.map_or(i64::MAX, |sequence| self.offset_of(sequence));
        while !self.ended {
            let first_waiting = self.waiting.first_key_value().map(|(&offset, held)| (offset, held.moment));
            let Some((offset, before)) = first_waiting.or(fin).filter(|&(offset, _)| offset as i64 <= until) else {
                break;
            };
            let length = offset - self.delivered;
            if !std::mem::take(&mut self.lacks_start) {
                sink(Piece::Gap { length: Some(length), before });
            }
            self.advance(length);
            self.drain(sink);
        }
    }

    /// Negative for bytes from before the capture.
    fn offset_of(&self, sequence: u32) -> i64 {
        self.delivered as i64 + i64::from(sequence.wrapping_sub(self.expected.unwrap_or(sequence)) as i32)
    }

    fn drain(&mut self, sink: Sink<'_>) {
        while let Some(first) = self.waiting.first_entry().filter(|first| *first.key() == self.delivered) {
            let held = first.remove();
            self.weight -= held.bytes.len() + BOOKKEEPING;
            self.deliver(&held, sink);
        }
        if let Some((_, moment)) = self.fin.take_if(|(offset, _)| *offset <= self.delivered)
            && !self.ended
        {
            *self = Self { expected: self.expected, delivered: self.delivered, ended: true, ..Self::default() };
            sink(Piece::End(moment));
        }
    }

    fn deliver(&mut self, stretch: &Stretch<impl AsRef<[u8]>>, sink: Sink<'_>) {
        let bytes = stretch.bytes.as_ref();
        let cut = stretch.length - bytes.len() as u32;
        if !bytes.is_empty() {
            sink(Piece::Data { bytes, span: &Span::from(stretch.moment), pushed: stretch.pushed && cut == 0 });
        }
        if cut > 0 {
            sink(Piece::Cut { length: cut, at: stretch.moment, pushed: stretch.pushed });
        }
        self.advance(stretch.length.into());
    }

    fn advance(&mut self, length: u64) {
        self.delivered += length;
        self.expected = self.expected.map(|sequence| sequence.wrapping_add(length as u32));
    }
}

impl<'a> Stretch<&'a [u8]> {
    fn part(&self, skip: usize, length: u32) -> Self {
        let bytes: &'a [u8] = self.bytes.get(skip..).unwrap_or_default();
        let pushed = self.pushed && skip + length as usize == self.length as usize;
        Self { bytes: &bytes[..bytes.len().min(length as usize)], length, moment: self.moment, pushed }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_byte_comes_once_from_its_first_frame(
            segments in prop::collection::vec((0..60u8, 1..20u8), 1..30),
            base in (u32::MAX - 80)..=u32::MAX,
        ) {
            let mut expected = Vec::new();
            let mut got = Vec::new();
            let mut sink = |piece: Piece<'_>| match piece {
                Piece::Data { bytes, span, .. } => got.extend(bytes.iter().map(|&byte| Some((byte, span.frames[0])))),
                Piece::Gap { length, .. } => got.extend((0..length.unwrap()).map(|_| None)),
                other => panic!("{other:?}"),
            };
            let mut assembler = Assembler::default();
            assembler.start_at(base);
            for (frame, &(start, length)) in (1..).zip(&segments) {
                let bytes: Vec<u8> = (start..start + length).collect();
                expected.resize(expected.len().max((start + length).into()), None);
                for &byte in &bytes {
                    expected[usize::from(byte)].get_or_insert((byte, frame));
                }
                let moment = Moment { frame, ..Moment::default() };
                let stretch = Stretch { bytes: &bytes[..], length: length.into(), moment, pushed: false };
                assembler.push(base.wrapping_add(start.into()), &stretch, &mut sink);
            }
            assembler.give_up(None, &mut sink);
            prop_assert_eq!(got, expected);
            prop_assert_eq!(assembler.weight(), 0);
        }
    }
}
