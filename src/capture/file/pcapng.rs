//! The blocks of a pcapng file.
//!
//! pcap-file checks each block and keeps the sections' state, but refuses a whole file for one
//! interface name that is not UTF-8. So it is shown those blocks without their text.

use std::io::{BufRead, BufReader, Read};

use jiff::Timestamp;
use pcap_file::pcapng::PcapNgParser;

use super::{CutOff, Item};
use crate::dissect::Frame;

const NAME: u16 = 2;
const DESCRIPTION: u16 = 3;
const TIME_RESOLUTION: u16 = 9;
const TIME_OFFSET: u16 = 14;
const MOST_NAMES: usize = 64;
const LARGEST_BLOCK: usize = 16 << 20;

pub struct Reader {
    pub names: Vec<String>,
    input: BufReader<Box<dyn Read>>,
    parser: PcapNgParser,
    /// The block that was read last.
    buffer: Vec<u8>,
    big_endian: bool,
    /// A simple packet block has no time, and is given that of the packet before it.
    latest: Timestamp,
}

/// A block without its two lengths.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub kind: u32,
    pub body: &'a [u8],
    pub big_endian: bool,
}

impl Reader {
    pub fn new(mut input: BufReader<Box<dyn Read>>) -> Option<Self> {
        let (mut buffer, mut big_endian) = (Vec::new(), false);
        let bare = read_block(&mut input, &mut buffer, &mut big_endian)?.without_text()?;
        let (_, parser) = PcapNgParser::new(&bare).ok()?;
        Some(Self { names: Vec::new(), input, parser, buffer, big_endian, latest: Timestamp::UNIX_EPOCH })
    }

    pub fn for_each(&mut self, mut visit: impl FnMut(Item<'_>, Option<Block<'_>>)) -> Result<(), CutOff> {
        loop {
            let (item, block) = self.item().ok_or(CutOff)?;
            visit(item, Some(block));
            if self.input.fill_buf().or(Err(CutOff))?.is_empty() {
                return Ok(());
            }
            read_block(&mut self.input, &mut self.buffer, &mut self.big_endian).ok_or(CutOff)?;
        }
    }

    fn item(&mut self) -> Option<(Item<'_>, Block<'_>)> {
        let block = Block::within(&self.buffer, self.big_endian)?;
        if !matches!(block.kind, Block::SECTION | Block::INTERFACE) {
            self.parser.next_raw_block(&self.buffer).ok()?;
        }
        let item = match block.kind {
            Block::SECTION | Block::INTERFACE => {
                self.parser.next_raw_block(&block.without_text()?).ok()?;
                let takes_name = block.kind == Block::INTERFACE && self.names.len() < MOST_NAMES;
                if takes_name && let Some(name) = block.interface_name().filter(|name| !self.names.contains(name)) {
                    self.names.push(name);
                }
                Item::Other
            }
            Block::PACKET | Block::OLD_PACKET => {
                let interface = if block.kind == Block::PACKET { block.u32(0)? } else { block.u16(0)?.into() };
                let link_type = self.parser.interfaces().get(interface as usize)?.linktype.into();
                if let Ok(time) = self.parser.state().decode_timestamp(interface, block.u32(4)?, block.u32(8)?)
                    && let Ok(seconds) = time.as_secs().try_into()
                {
                    self.latest = Timestamp::new(seconds, time.subsec_nanos() as i32).unwrap_or(self.latest);
                }
                let bytes = block.body.get(20..)?.get(..block.u32(12)? as usize)?;
                Item::Packet(Frame { at: self.latest, interface, link_type, bytes, length: block.u32(16)? })
            }
            Block::SIMPLE_PACKET => {
                let interface = self.parser.interfaces().first()?;
                let (link_type, length, bytes) = (interface.linktype.into(), block.u32(0)?, block.body.get(4..)?);
                let stored = if interface.snaplen == 0 { length } else { length.min(interface.snaplen) };
                let bytes = bytes.get(..stored as usize).unwrap_or(bytes);
                Item::Packet(Frame { at: self.latest, interface: 0, link_type, bytes, length })
            }
            Block::SECRETS if block.u32(0)? == Block::TLS_KEY_LOG => {
                Item::Secrets(block.body.get(8..)?.get(..block.u32(4)? as usize)?)
            }
            // Journal entries, system calls and custom blocks.
            9 | 0x204 | 0x216 | 0x221 | 0xbad | 0x4000_0bad => Item::Numbered,
            _ => Item::Other,
        };
        Some((item, block))
    }
}

impl<'a> Block<'a> {
    pub const SECTION: u32 = 0x0a0d_0d0a;
    pub const INTERFACE: u32 = 1;
    pub const OLD_PACKET: u32 = 2;
    pub const SIMPLE_PACKET: u32 = 3;
    pub const PACKET: u32 = 6;
    pub const SECRETS: u32 = 10;
    /// The kind of secrets that TLS uses.
    pub const TLS_KEY_LOG: u32 = 0x544c_534b;

    /// The block as it stands in a file.
    pub fn to_bytes(self) -> Vec<u8> {
        let length = self.word(self.body.len().next_multiple_of(4) as u32 + 12);
        [&self.word(self.kind), &length, self.body, padding(self.body), &length].concat()
    }

    pub fn word(self, value: u32) -> [u8; 4] {
        if self.big_endian { value.to_be_bytes() } else { value.to_le_bytes() }
    }

    /// An option as it stands in this block.
    pub fn option(self, code: u16, value: &[u8]) -> Vec<u8> {
        let half = |value: u16| if self.big_endian { value.to_be_bytes() } else { value.to_le_bytes() };
        [&half(code), &half(value.len() as u16), value, padding(value)].concat()
    }

    fn within(bytes: &'a [u8], big_endian: bool) -> Option<Self> {
        let kind = Self { kind: 0, body: bytes, big_endian }.u32(0)?;
        Some(Self { kind, body: bytes.get(8..bytes.len().checked_sub(4)?)?, big_endian })
    }

    fn u32(self, at: usize) -> Option<u32> {
        let bytes = *self.body.get(at..)?.first_chunk()?;
        Some(if self.big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
    }

    fn u16(self, at: usize) -> Option<u16> {
        let bytes = *self.body.get(at..)?.first_chunk()?;
        Some(if self.big_endian { u16::from_be_bytes(bytes) } else { u16::from_le_bytes(bytes) })
    }

    fn options(self, mut at: usize) -> impl Iterator<Item = (u16, &'a [u8])> {
        std::iter::from_fn(move || {
            let (code, length) = (self.u16(at).filter(|&code| code != 0)?, usize::from(self.u16(at + 2)?));
            let value = self.body.get(at + 4..at + 4 + length)?;
            at += 4 + length.next_multiple_of(4);
            Some((code, value))
        })
    }

    /// Windows names an interface by a GUID, and describes it as people know it.
    fn interface_name(self) -> Option<String> {
        let text = |wanted| self.options(8).find(|(code, _)| *code == wanted).map(|(_, value)| value);
        let name = text(NAME).filter(|name| !name.starts_with(b"\\Device")).or_else(|| text(DESCRIPTION))?;
        Some(String::from_utf8_lossy(name).trim_end_matches('\0').to_owned())
    }

    /// A section or interface block with only the options that bear on time.
    fn without_text(self) -> Option<Vec<u8>> {
        let mut body = self.body.get(..if self.kind == Self::SECTION { 16 } else { 8 })?.to_vec();
        if self.kind == Self::INTERFACE {
            body[2..4].fill(0);
            let timing = self.options(8).filter(|(code, _)| matches!(*code, TIME_RESOLUTION | TIME_OFFSET));
            body.extend(timing.flat_map(|(code, value)| self.option(code, value)));
            body.extend([0; 4]);
        }
        Some(Block { body: &body, ..self }.to_bytes())
    }
}

fn read_block<'a>(input: &mut impl Read, buffer: &'a mut Vec<u8>, big_endian: &mut bool) -> Option<Block<'a>> {
    let mut start = [0; 12];
    input.read_exact(&mut start).ok()?;
    if start.starts_with(&Block::SECTION.to_be_bytes()) {
        *big_endian = start[8] == 0x1a;
    }
    let length = Block { kind: 0, body: &start, big_endian: *big_endian }.u32(4)? as usize;
    if !(start.len()..=LARGEST_BLOCK).contains(&length) {
        return None;
    }
    buffer.resize(length, 0);
    let (head, rest) = buffer.split_at_mut(start.len());
    head.copy_from_slice(&start);
    input.read_exact(rest).ok()?;
    Block::within(buffer, *big_endian)
}

fn padding(bytes: &[u8]) -> &'static [u8] {
    &[0; 3][..bytes.len().next_multiple_of(4) - bytes.len()]
}
