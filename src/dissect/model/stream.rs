//! One TCP connection, and the HTTP in it.

use std::net::SocketAddr;

use super::{EncryptedRecord, Frames, Moment, Tls};
use crate::mcp::Party;
use crate::transcript::Headers;

#[derive(Clone, Debug)]
pub struct Stream {
    /// Wireshark's `tcp.stream`.
    pub number: u32,
    /// With no handshake in the capture, the sides are told by what they say, or else by their ports.
    pub client: SocketAddr,
    pub server: SocketAddr,
    pub link: Link,
    pub first: Moment,
    /// The client's first SYN. `None` if the capture began inside the connection.
    pub syn: Option<Moment>,
    pub syn_ack: Option<Moment>,
    /// The client's ACK that ends the handshake.
    pub established: Option<Moment>,
    pub from_client: Flow,
    pub from_server: Flow,
    pub tls: Option<Box<Tls>>,
    /// `None` if no HTTP could be read.
    pub protocol: Option<Protocol>,
    /// In the order of their requests. Those that plainly are not MCP are left out.
    pub exchanges: Vec<Exchange>,
}

/// What one side of a connection sent.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    pub mac: Option<Mac>,
    /// The TTL or hop limit of its first packet.
    pub ttl: Option<u8>,
    /// The options and the window of its SYN.
    pub mss: Option<u16>,
    pub window: Option<u16>,
    pub window_scale: Option<u8>,
    pub sack: bool,
    pub packets: u32,
    /// TCP payload, each byte counted once.
    pub bytes: u64,
    pub largest_segment: u32,
    /// Frames whose bytes an earlier frame had brought.
    pub retransmissions: Frames,
    /// Frames that filled a hole: overtaken, or sent again after a loss before the capture point.
    pub late: Frames,
    pub close: Option<Close>,
    /// Its TLS records, in stream order, handshake included. Empty if the stream was decrypted.
    /// For cleartext that the snap length cut, its segments.
    pub records: Vec<EncryptedRecord>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Close {
    Fin(Moment),
    Reset(Moment),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Ethernet {
        vlan: Option<u16>,
    },
    /// Linux's stand-in header, version 1 or 2, as on the `any` interface.
    Cooked(u8),
    Loopback,
    RawIp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mac(pub [u8; 6]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protocol {
    Http10,
    Http11,
    Http2,
}

/// A request and its reply. A head is `None` if it is not in the capture.
#[derive(Clone, Debug, Default)]
pub struct Exchange {
    pub request: Option<Head>,
    pub response: Option<Head>,
    /// The frame that ended the reply.
    pub end: Option<Moment>,
}

#[derive(Clone, Debug, Default)]
pub struct Head {
    /// Empty in a reply.
    pub verb: Box<str>,
    /// The path and query. Empty in a reply.
    pub target: Box<str>,
    /// 0 in a request.
    pub status: u16,
    pub first: Moment,
    pub last: Moment,
    /// A `name:value` line for each header. One block weighs far less than a string for each.
    pub(in crate::dissect) fields: Box<[u8]>,
}

impl Stream {
    pub fn flow(&self, sender: Party) -> &Flow {
        match sender {
            Party::Client => &self.from_client,
            Party::Server => &self.from_server,
        }
    }

    pub(in crate::dissect) fn flow_mut(&mut self, sender: Party) -> &mut Flow {
        match sender {
            Party::Client => &mut self.from_client,
            Party::Server => &mut self.from_server,
        }
    }

    pub(in crate::dissect) fn party_at(&self, source: SocketAddr) -> Party {
        if source == self.client { Party::Client } else { Party::Server }
    }

    pub(in crate::dissect) fn swap_sides(&mut self) {
        std::mem::swap(&mut self.client, &mut self.server);
        std::mem::swap(&mut self.from_client, &mut self.from_server);
    }

    pub(in crate::dissect) fn forget_records(&mut self) {
        (self.from_client.records, self.from_server.records) = Default::default();
    }
}

impl Head {
    /// Not redacted. HTTP/2's `:authority` is given as `host`.
    pub fn headers(&self) -> Headers {
        let mut headers = Headers::default();
        for (name, value) in self.fields() {
            headers.append(&String::from_utf8_lossy(name), value);
        }
        headers
    }

    /// The first header with this name, in any case. Not redacted.
    pub fn header(&self, wanted: &str) -> Option<&str> {
        let value = self.lines().find_map(|line| {
            let (name, rest) = line.split_at_checked(wanted.len())?;
            rest.strip_prefix(b":").filter(|_| name.eq_ignore_ascii_case(wanted.as_bytes()))
        })?;
        std::str::from_utf8(value.trim_ascii()).ok()
    }

    pub(in crate::dissect) fn fields(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.lines().filter_map(|line| {
            let (name, value) = line.split_at(memchr::memchr(b':', line)?);
            Some((name, value[1..].trim_ascii()))
        })
    }

    fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        memchr::memchr_iter(b'\n', &self.fields).map(move |end| {
            let line = &self.fields[start..end];
            start = end + 1;
            line
        })
    }
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Http10 => "HTTP/1.0",
            Self::Http11 => "HTTP/1.1",
            Self::Http2 => "HTTP/2",
        }
    }
}

impl std::fmt::Display for Mac {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.map(|byte| format!("{byte:02x}")).join(":"))
    }
}
