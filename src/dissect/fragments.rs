//! Joins IP fragments.

use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;

use super::Moment;
use super::packet::Datagram;

/// Fragments of one packet arrive together, so the oldest of this many is never going to be whole.
const MOST_UNFINISHED: usize = 64;
/// Enough for 64 KB at the smallest MTU in use.
const MOST_FRAGMENTS: usize = 128;

#[derive(Default)]
pub struct Fragments(VecDeque<Unfinished>);

pub struct Whole {
    pub bytes: Vec<u8>,
    /// Where each fragment ends, and its frame.
    pub parts: Vec<(usize, Moment)>,
}

struct Unfinished {
    key: (IpAddr, IpAddr, u32),
    by_offset: BTreeMap<usize, (Vec<u8>, Moment)>,
    length: Option<usize>,
}

impl Fragments {
    pub fn push(&mut self, datagram: &Datagram<'_>, moment: Moment) -> Option<Whole> {
        let fragment = datagram.fragment.filter(|_| datagram.cut == 0)?;
        let key = (datagram.source, datagram.destination, fragment.id);
        let known = self.0.iter().position(|packet| packet.key == key).and_then(|place| self.0.remove(place));
        let mut packet = known.unwrap_or(Unfinished { key, by_offset: BTreeMap::new(), length: None });
        packet.by_offset.entry(fragment.offset).or_insert_with(|| (datagram.payload.to_vec(), moment));
        if !fragment.more {
            packet.length = Some(fragment.offset + datagram.payload.len());
        }
        let whole = packet.join();
        if whole.is_none() && packet.by_offset.len() < MOST_FRAGMENTS {
            self.0.push_front(packet);
            self.0.truncate(MOST_UNFINISHED);
        }
        whole
    }
}

impl Unfinished {
    fn join(&self) -> Option<Whole> {
        let length = self.length?;
        let mut whole = Whole { bytes: Vec::new(), parts: Vec::new() };
        for (&offset, (bytes, moment)) in &self.by_offset {
            let overlap = whole.bytes.len().checked_sub(offset)?;
            whole.bytes.extend_from_slice(bytes.get(overlap..).unwrap_or_default());
            whole.parts.push((whole.bytes.len(), *moment));
        }
        (whole.bytes.len() >= length).then_some(whole)
    }
}
