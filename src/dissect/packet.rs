//! The link, IP, TCP and UDP headers of one frame.

use std::net::{IpAddr, SocketAddr};

use etherparse::{
    IpNumber, Ipv6ExtensionSlice, LaxIpPayloadSlice, LaxIpSlice, LenSource, TcpOptionElement, TcpOptionsIterator,
};
use jiff::Timestamp;

use super::cursor::Cursor;
use super::{Link, Mac};

const IPV4: u16 = 0x0800;
const IPV6: u16 = 0x86dd;
const BRIDGED_ETHERNET: u16 = 0x6558;
const VXLAN_PORT: u16 = 4789;
const MOST_TUNNELS: usize = 4;

/// One captured packet.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    pub at: Timestamp,
    pub interface: u32,
    /// A `LINKTYPE_` number.
    pub link_type: u32,
    pub bytes: &'a [u8],
    /// More than `bytes.len()` if the snap length cut it.
    pub length: u32,
}

/// An IP packet, or one fragment of it.
#[derive(Clone, Copy)]
pub struct Datagram<'a> {
    pub hop: Hop,
    pub source: IpAddr,
    pub destination: IpAddr,
    pub ttl: u8,
    pub protocol: IpNumber,
    pub fragment: Option<Fragment>,
    pub payload: &'a [u8],
    /// How much more payload there was before the snap length cut it.
    pub cut: u32,
}

/// Where a packet was seen. On Linux's `any`, one packet may be seen on several hops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Hop {
    pub link: Link,
    pub sender: Option<Mac>,
    /// The file's number for the interface, and what Linux's stand-in header says of the hop.
    place: (u32, u32),
}

#[derive(Clone, Copy)]
pub struct Fragment {
    pub id: u32,
    pub offset: usize,
    pub more: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unreadable {
    Wireless,
    Link(u32),
}

pub enum Transport<'a> {
    /// A TCP segment.
    Tcp(Segment<'a>),
    /// A UDP datagram, without its header.
    Udp { source: SocketAddr, destination: SocketAddr, payload: &'a [u8] },
    /// A TCP header inside an ICMP error. Wireshark gives that a stream number too.
    Quoted { source: SocketAddr, destination: SocketAddr },
}

pub struct Segment<'a> {
    pub datagram: &'a Datagram<'a>,
    pub source: SocketAddr,
    pub destination: SocketAddr,
    pub sequence: u32,
    pub acknowledged: Option<u32>,
    pub syn: bool,
    pub fin: bool,
    pub reset: bool,
    pub push: bool,
    pub window: u16,
    pub header_length: usize,
    /// Of the payload as it was sent.
    pub length: u32,
}

impl Segment<'_> {
    pub fn options(&self) -> impl Iterator<Item = TcpOptionElement> {
        let header = &self.datagram.payload[..self.header_length.min(self.datagram.payload.len())];
        TcpOptionsIterator::from_slice(header.get(20..).unwrap_or_default()).map_while(Result::ok)
    }
}

/// `Ok(None)` for a frame that holds no IP, such as ARP.
pub fn parse<'a>(frame: &Frame<'a>) -> Result<Option<Datagram<'a>>, Unreadable> {
    let mut hop = Hop { link: Link::RawIp, sender: None, place: (frame.interface, 0) };
    let bytes = Cursor(frame.bytes);
    let packet = match frame.link_type {
        1 => ethernet(bytes, &mut hop),
        113 => cooked(bytes, &mut hop),
        276 => cooked_v2(bytes, &mut hop),
        // The address family's number and byte order vary by system; IP states its own version.
        0 | 108 => {
            hop.link = Link::Loopback;
            frame.bytes.get(4..)
        }
        // Raw IP, under each number that it has had.
        12 | 14 | 101 | 228 | 229 => Some(frame.bytes),
        105 | 119 | 127 | 163 | 192 => return Err(Unreadable::Wireless),
        other => return Err(Unreadable::Link(other)),
    };
    let cut = frame.length.saturating_sub(frame.bytes.len() as u32);
    let outermost = packet.and_then(|packet| ip(packet, hop, cut));
    Ok(std::iter::successors(outermost, tunnelled).take(MOST_TUNNELS).last())
}

pub fn transport<'a>(datagram: &'a Datagram<'a>) -> Option<Transport<'a>> {
    let mut header = Cursor(datagram.payload);
    match (datagram.protocol, datagram.payload.first()?) {
        (IpNumber::TCP, _) => tcp(datagram).map(Transport::Tcp),
        (IpNumber::UDP, _) => {
            let (source, destination) = sockets(datagram, &mut header)?;
            header.take(4)?;
            Some(Transport::Udp { source, destination, payload: header.0 })
        }
        (IpNumber::ICMP, 3..=5 | 11 | 12) | (IpNumber::IPV6_ICMP, 1..=4) => {
            let quoted = ip(datagram.payload.get(8..)?, datagram.hop, u32::MAX)?;
            let segment = tcp(&quoted).filter(|_| quoted.protocol == IpNumber::TCP && quoted.fragment.is_none())?;
            Some(Transport::Quoted { source: segment.source, destination: segment.destination })
        }
        _ => None,
    }
}

/// Any UDP on HTTPS's port, or a long header of QUIC version 1 or 2 on another.
pub fn is_quic(source: u16, destination: u16, payload: &[u8]) -> bool {
    source == 443
        || destination == 443
        || matches!(payload, [0xc0..=0xff, 0, 0, 0, 1, ..] | [0xc0..=0xff, 0x6b, 0x33, 0x43, 0xcf, ..])
}

fn ethernet<'a>(mut bytes: Cursor<'a>, hop: &mut Hop) -> Option<&'a [u8]> {
    bytes.take(6)?;
    (hop.link, hop.sender) = (Link::Ethernet { vlan: None }, Some(Mac(bytes.array()?)));
    by_ether_type(bytes.u16()?, bytes, hop)
}

fn cooked<'a>(mut bytes: Cursor<'a>, hop: &mut Hop) -> Option<&'a [u8]> {
    (hop.link, hop.place.1) = (Link::Cooked(1), bytes.u32()?);
    hop.sender = cooked_address(bytes.u16()?, bytes.array()?);
    by_ether_type(bytes.u16()?, bytes, hop)
}

fn cooked_v2<'a>(mut bytes: Cursor<'a>, hop: &mut Hop) -> Option<&'a [u8]> {
    let ether_type = bytes.u16()?;
    bytes.take(2)?;
    (hop.link, hop.place.1) = (Link::Cooked(2), bytes.u32()?);
    bytes.take(3)?;
    hop.sender = cooked_address(bytes.u8()?.into(), bytes.array()?);
    by_ether_type(ether_type, bytes, hop)
}

fn cooked_address(length: u16, [address @ .., _, _]: [u8; 8]) -> Option<Mac> {
    (length == 6).then_some(Mac(address))
}

fn by_ether_type<'a>(mut ether_type: u16, mut bytes: Cursor<'a>, hop: &mut Hop) -> Option<&'a [u8]> {
    loop {
        match ether_type {
            IPV4 | IPV6 => return Some(bytes.0),
            // VLAN tags, which may be stacked.
            0x8100 | 0x88a8 | 0x9100 => {
                let tag = bytes.u16()?;
                if let Link::Ethernet { vlan } = &mut hop.link {
                    *vlan = Some(tag & 0xfff);
                }
                ether_type = bytes.u16()?;
            }
            // PPPoE, with PPP's numbers for the two versions of IP.
            0x8864 => return matches!(bytes.take(8)?, [.., 0, 0x21 | 0x57]).then_some(bytes.0),
            // MPLS labels, down to the one marked as the last.
            0x8847 if bytes.u32()? & 0x100 != 0 => return Some(bytes.0),
            0x8847 => {}
            _ => return None,
        }
    }
}

fn ip(bytes: &[u8], hop: Hop, frame_cut: u32) -> Option<Datagram<'_>> {
    let (packet, _) = LaxIpSlice::from_slice(bytes).ok()?;
    let (ttl, declared, fragment) = match &packet {
        LaxIpSlice::Ipv4(packet) => {
            let header = packet.header();
            let fragment = header.is_fragmenting_payload().then(|| Fragment {
                id: header.identification().into(),
                offset: usize::from(header.fragments_offset().value()) * 8,
                more: header.more_fragments(),
            });
            (header.ttl(), u32::from(header.total_len()), fragment)
        }
        LaxIpSlice::Ipv6(packet) => {
            let fragment = packet.extensions().clone().into_iter().find_map(|extension| match extension {
                Ipv6ExtensionSlice::Fragment(header) if header.is_fragmenting_payload() => Some(Fragment {
                    id: header.identification(),
                    offset: usize::from(header.fragment_offset().value()) * 8,
                    more: header.more_fragments(),
                }),
                _ => None,
            });
            (packet.header().hop_limit(), u32::from(packet.header().payload_length()) + 40, fragment)
        }
    };
    let &LaxIpPayloadSlice { ip_number: protocol, payload, incomplete, len_source, .. } = packet.payload();
    let cut = match len_source {
        _ if incomplete => declared.saturating_sub(bytes.len() as u32),
        // With segmentation offload the header's length is 0, and only the frame's tells the size.
        LenSource::Slice => frame_cut.min(1 << 20),
        _ => 0,
    };
    let (source, destination) = (packet.source_addr(), packet.destination_addr());
    Some(Datagram { hop, source, destination, ttl, protocol, fragment, payload, cut })
}

/// What IP-in-IP, GRE or VXLAN carries.
fn tunnelled<'a>(outer: &Datagram<'a>) -> Option<Datagram<'a>> {
    let (mut bytes, mut hop) = (Cursor(outer.payload), outer.hop);
    let inner = match outer.protocol {
        _ if outer.fragment.is_some() => return None,
        IpNumber::IPV4 | IpNumber::IPV6 => outer.payload,
        IpNumber::GRE => {
            let (flags, ether_type) = (bytes.u16()?, bytes.u16()?);
            // A checksum, a key and a sequence number, each if its flag is set.
            bytes.take(4 * (flags & 0xb000).count_ones() as usize)?;
            match ether_type {
                BRIDGED_ETHERNET => ethernet(bytes, &mut hop)?,
                _ => by_ether_type(ether_type, bytes, &mut hop)?,
            }
        }
        IpNumber::UDP if bytes.take(16)?[2..4] == VXLAN_PORT.to_be_bytes() => ethernet(bytes, &mut hop)?,
        _ => return None,
    };
    ip(inner, hop, outer.cut)
}

/// Read by hand, since a short snap length may cut the options, and etherparse then gives nothing.
fn tcp<'a>(datagram: &'a Datagram<'a>) -> Option<Segment<'a>> {
    let mut header = Cursor(datagram.payload);
    let (source, destination) = sockets(datagram, &mut header)?;
    let (sequence, acknowledged) = (header.u32()?, header.u32()?);
    let (header_length, flags) = (usize::from(header.u8()? >> 4) * 4, header.u8()?);
    let sent = (datagram.payload.len() as u32).saturating_add(datagram.cut);
    (header_length >= 20).then_some(Segment {
        datagram,
        source,
        destination,
        sequence,
        acknowledged: (flags & 0x10 != 0).then_some(acknowledged),
        fin: flags & 1 != 0,
        syn: flags & 2 != 0,
        reset: flags & 4 != 0,
        push: flags & 8 != 0,
        window: header.u16()?,
        header_length,
        length: sent.saturating_sub(header_length as u32),
    })
}

fn sockets(datagram: &Datagram<'_>, header: &mut Cursor<'_>) -> Option<(SocketAddr, SocketAddr)> {
    Some(((datagram.source, header.u16()?).into(), (datagram.destination, header.u16()?).into()))
}
