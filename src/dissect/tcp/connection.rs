//! One TCP connection: its facts, and its bytes in order.

use etherparse::TcpOptionElement;

use super::assembler::{Arrival, Assembler, Stretch};
use crate::dissect::packet::{Datagram, Hop, Segment};
use crate::dissect::reader::{Outcome, Reader};
use crate::dissect::{Close, Flow, Link, Moment, Piece, Shared, Stream};
use crate::mcp::Party;

/// Past this much, a hole that the receiver has acknowledged is no longer waited for.
const PATIENCE: usize = 256 << 10;

pub struct Connection {
    stream: Stream,
    /// The side that sent the first packet, then the other. Which is the client may be learned later.
    sides: [Side; 2],
    opener: std::net::SocketAddr,
    reader: Reader,
    reset: bool,
}

#[derive(Default)]
struct Side {
    assembler: Assembler,
    hop: Option<Hop>,
    /// The peer's latest acknowledgement of this side's bytes.
    acknowledged: Option<u32>,
}

impl Connection {
    pub fn new(number: u32, link: Link, segment: &Segment<'_>, moment: Moment) -> Self {
        let from_client = if segment.syn {
            segment.acknowledged.is_none()
        } else {
            server_likeness(segment.source.port()) < server_likeness(segment.destination.port())
        };
        let (client, server) =
            if from_client { (segment.source, segment.destination) } else { (segment.destination, segment.source) };
        let stream = Stream {
            number,
            client,
            server,
            link,
            first: moment,
            last: moment,
            syn: None,
            syn_ack: None,
            established: None,
            from_client: Flow::default(),
            from_server: Flow::default(),
            tls: None,
            protocol: None,
            exchanges: Vec::new(),
        };
        Self {
            stream,
            sides: Default::default(),
            opener: segment.source,
            reader: Reader::new(segment.syn),
            reset: false,
        }
    }

    pub fn weight(&self) -> usize {
        self.sides.iter().map(|side| side.assembler.weight()).sum()
    }

    pub fn is_closed(&self) -> bool {
        self.reset || self.sides.iter().all(|side| side.assembler.has_ended())
    }

    pub fn push(
        &mut self,
        datagram: &Datagram<'_>,
        segment: &Segment<'_>,
        moment: Moment,
        parts: &[(usize, Moment)],
        shared: &mut Shared,
    ) {
        let side = usize::from(segment.source != self.opener);
        let is_copy = *self.sides[side].hop.get_or_insert(datagram.hop) != datagram.hop;
        self.note(datagram, segment, moment);
        if segment.reset {
            self.reset = true;
            return;
        }
        self.sides[1 - side].acknowledged = segment.acknowledged;
        // What the peer has answered will not be sent again, and must be read before the answer.
        let peer = &self.sides[1 - side].assembler;
        let is_due = segment.length > 0 || peer.lacks_start() || peer.weight() > PATIENCE;
        if segment.acknowledged.is_some() && peer.weight() > 0 && is_due {
            self.assemble(1 - side, shared, |assembler, mut sink| assembler.give_up(segment.acknowledged, &mut sink));
        }
        let sequence = segment.sequence.wrapping_add(segment.syn.into());
        if segment.syn {
            self.sides[side].assembler.start_at(sequence);
            if let Some(acknowledged) = segment.acknowledged {
                self.sides[1 - side].assembler.start_at(acknowledged);
            }
        }
        let mut start = segment.header_length;
        for (index, &(end, moment)) in parts.iter().enumerate().filter(|_| segment.length > 0) {
            let (offset, is_last) = ((start - segment.header_length) as u32, index + 1 == parts.len());
            let bytes = datagram.payload.get(start..end).unwrap_or_default();
            let length = if is_last { segment.length - offset } else { bytes.len() as u32 };
            start = start.max(end);
            if length == 0 {
                continue;
            }
            let stretch = Stretch { bytes, length, moment, pushed: segment.push && is_last };
            let arrival = self.assemble(side, shared, |assembler, mut sink| {
                assembler.push(sequence.wrapping_add(offset), &stretch, &mut sink)
            });
            let flow = self.stream.flow_mut(self.stream.direction_from(segment.source));
            match arrival {
                Arrival::Late => flow.late.insert(moment.frame),
                // A keep-alive repeats one byte on purpose.
                Arrival::Repeated if !is_copy && segment.length > 1 => flow.retransmissions.insert(moment.frame),
                _ => {}
            }
        }
        // A capture of one direction has no acknowledgement to wait for.
        if self.sides[side].assembler.lacks_start() && self.sides[side].assembler.weight() > PATIENCE {
            self.assemble(side, shared, |assembler, mut sink| assembler.give_up(None, &mut sink));
        }
        if segment.fin {
            let sequence = sequence.wrapping_add(segment.length);
            self.assemble(side, shared, |assembler, mut sink| assembler.fin(sequence, moment, &mut sink));
        }
    }

    pub fn give_up_holes(&mut self, shared: &mut Shared) {
        let client = usize::from(self.stream.client != self.opener);
        for side in [client, 1 - client] {
            for until in [self.sides[side].acknowledged, None] {
                self.assemble(side, shared, |assembler, mut sink| assembler.give_up(until, &mut sink));
            }
        }
    }

    /// Forgets the sequence numbers.
    pub fn restart(&mut self, shared: &mut Shared) {
        self.give_up_holes(shared);
        (self.sides, self.reset) = Default::default();
    }

    pub fn finish(mut self, shared: &mut Shared) -> Outcome {
        self.give_up_holes(shared);
        self.reader.finish(self.stream)
    }

    /// Runs a step of one side's assembler, and passes on what that yields.
    fn assemble<T>(
        &mut self,
        side: usize,
        shared: &mut Shared,
        step: impl FnOnce(&mut Assembler, &mut dyn FnMut(Piece<'_>)) -> T,
    ) -> T {
        step(&mut self.sides[side].assembler, &mut |piece| {
            let from_client = (self.stream.client == self.opener) == (side == 0);
            let sender = if from_client { Party::Client } else { Party::Server };
            let flow = self.stream.flow_mut(sender);
            match piece {
                Piece::Data { bytes, .. } => flow.bytes += bytes.len() as u64,
                Piece::Cut { length, .. } => flow.bytes += u64::from(length),
                Piece::Gap { length, .. } => flow.missing += length.unwrap_or_default(),
                Piece::End(_) => {}
            }
            self.reader.push(sender, piece, &mut self.stream, shared);
        })
    }

    fn note(&mut self, datagram: &Datagram<'_>, segment: &Segment<'_>, moment: Moment) {
        let stream = &mut self.stream;
        let sender = stream.direction_from(segment.source);
        stream.last = moment;
        let step = match (segment.syn, segment.acknowledged, sender) {
            (true, None, _) => Some(&mut stream.syn),
            (true, Some(_), _) => Some(&mut stream.syn_ack),
            (false, Some(_), Party::Client) if stream.syn_ack.is_some() && !segment.reset => {
                Some(&mut stream.established)
            }
            _ => None,
        };
        step.map(|step| step.get_or_insert(moment));
        let flow = stream.flow_mut(sender);
        flow.packets += 1;
        flow.mac = flow.mac.or(datagram.hop.sender);
        flow.ttl.get_or_insert(datagram.ttl);
        flow.largest_segment = flow.largest_segment.max(segment.length);
        if segment.fin || segment.reset {
            flow.close.get_or_insert(if segment.reset { Close::Reset(moment) } else { Close::Fin(moment) });
        }
        if segment.syn {
            flow.window = Some(segment.window);
            for option in segment.options() {
                match option {
                    TcpOptionElement::MaximumSegmentSize(size) => flow.mss = Some(size),
                    TcpOptionElement::WindowScale(shift) => flow.window_scale = Some(shift),
                    TcpOptionElement::SelectiveAcknowledgementPermitted => flow.sack = true,
                    _ => {}
                }
            }
        }
    }
}

/// Clients get their ports from the top of the range.
fn server_likeness(port: u16) -> u16 {
    u16::MAX - port
}
