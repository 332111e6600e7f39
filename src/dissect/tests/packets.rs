//! Link types, IP and TCP.

use std::io::Write;

use super::wire::{Tcp, Wire, dns, read, udp};
use super::{PING, PONG, assert_found, ok, post};
use crate::dissect::{Close, Link, Warning};
use crate::mcp::Party::{Client, Server};

/// The request is frame 4 and the response frame 5.
pub fn ping(tcp: Tcp) -> Wire {
    let mut wire = Wire::default();
    let mut tcp = wire.open(tcp);
    wire.send(&mut tcp, Client, post(PING));
    wire.send(&mut tcp, Server, ok(PONG));
    wire
}

fn rewritten(rewrite: impl Fn(&[u8]) -> Vec<u8>) -> Wire {
    let mut wire = ping(Tcp::new(50_000, 1));
    wire.frames = wire.frames.iter().map(|frame| rewrite(frame)).collect();
    wire
}

#[test]
fn every_link_type_gives_the_same_messages() {
    type Rewrite = fn(&[u8]) -> Vec<u8>;
    let links: [(u32, Link, Rewrite); 9] = [
        (1, Link::Ethernet { vlan: Some(20) }, |f| [&f[..12], &[0x88, 0xa8, 0, 9, 0x81, 0, 0, 20], &f[12..]].concat()),
        (1, Link::Ethernet { vlan: None }, |f| {
            [&f[..12], &[0x88, 0x64, 0x11, 0, 0, 1, 0, 0, 0, 0x21], &f[14..]].concat()
        }),
        (1, Link::Ethernet { vlan: None }, |f| [f, &[0xaa; 6]].concat()),
        (1, Link::Ethernet { vlan: None }, |f| udp(Client, 4789, &[&[8, 0, 0, 0, 0, 0, 1, 0], f].concat())),
        (113, Link::Cooked(1), |f| [&[0, 0, 0, 1, 0, 6], &f[6..12], &[0, 0], &f[12..]].concat()),
        (276, Link::Cooked(2), |f| [&[8, 0, 0, 0, 0, 0, 0, 2, 0, 1, 0, 6], &f[6..12], &[0, 0], &f[14..]].concat()),
        (0, Link::Loopback, |f| [&[2, 0, 0, 0], &f[14..]].concat()),
        (108, Link::Loopback, |f| [&[0, 0, 0, 2], &f[14..]].concat()),
        (101, Link::RawIp, |f| f[14..].to_vec()),
    ];
    for (link_type, link, rewrite) in links {
        let capture = read(rewritten(rewrite).pcap_as(link_type, 9000), None);
        assert_found(&capture, &[(PING, &[4]), (PONG, &[5])]);
        assert_eq!((capture.streams[0].link, &capture.warnings[..]), (link, &[][..]));
    }
}

#[test]
fn the_facts_of_a_connection() {
    let mut wire = Wire::default();
    wire.add(dns(Client));
    wire.add(dns(Server));
    let mut tcp = wire.connect(50_000);
    wire.send(&mut tcp, Client, post(PING));
    wire.add(tcp.segment(Server, "R", b""));
    let capture = wire.read();
    let ([lookup], [stream]) = (&capture.lookups[..], &capture.streams[..]) else { panic!("{capture:?}") };
    assert_eq!((&*lookup.name, &lookup.addresses[..]), ("mcp.test", &[stream.server.ip()][..]));
    let steps = [lookup.query, lookup.answer, stream.syn, stream.syn_ack, stream.established];
    assert_eq!(steps.map(|step| step.unwrap().frame), [1, 2, 3, 4, 5]);
    let server = &stream.from_server;
    assert_eq!((server.ttl, server.mss, server.window_scale), (Some(57), Some(1460), Some(7)));
    assert_eq!(server.mac.unwrap().to_string(), "02:00:00:00:00:01");
    assert!(matches!(server.close, Some(Close::Reset(moment)) if moment.frame == 7));
}

#[test]
fn sequence_numbers_wrap_inside_a_reordered_message() {
    let mut wire = Wire::default();
    let request = post(PING);
    let mut tcp = wire.open(Tcp::new(50_000, 20u32.wrapping_sub(request.len() as u32)));
    let (first, second) = request.split_at(request.len() - 10);
    let (first, second) = (tcp.data(Client, first), tcp.data(Client, second));
    for frame in [second, first.clone(), first] {
        wire.add(frame);
    }
    let capture = wire.read();
    assert_found(&capture, &[(PING, &[4, 5])]);
    let flow = &capture.streams[0].from_client;
    assert_eq!((&*flow.late, &*flow.retransmissions), (&[5][..], &[6][..]));
}

#[test]
fn a_capture_may_begin_with_a_segment_that_overtook_others() {
    let (mut wire, mut tcp) = (Wire::default(), Tcp::new(50_000, 7));
    let reply = ok(PONG);
    let (most, rest) = reply.split_at(reply.len() - 9);
    let early = tcp.data(Server, most);
    wire.add(tcp.data(Server, rest));
    wire.add(early);
    wire.add(tcp.segment(Client, "A", b""));
    wire.send(&mut tcp, Client, post(PING));
    let capture = wire.read();
    assert_found(&capture, &[(PONG, &[1, 2]), (PING, &[4])]);
    assert_eq!(capture.warnings, []);
}

#[test]
fn offloaded_segments_have_no_ip_length() {
    let capture = rewritten(|frame| [&frame[..16], &[0, 0], &frame[18..]].concat()).read();
    assert_found(&capture, &[(PING, &[4]), (PONG, &[5])]);
}

#[test]
fn ip_fragments_keep_their_own_frames() {
    for tcp in [Tcp::new(50_000, 1), Tcp::between("[2001:db8::7]:50000", "[2001:db8::9]:80", 1)] {
        let mut wire = Wire::default();
        let whole = wire.open(tcp).data(Client, post(PING));
        let is_v6 = whole[12] == 0x86;
        let (headers, payload) = whole.split_at(if is_v6 { 54 } else { 34 });
        // The JSON lies in the last two, and the last arrives first.
        for (start, end) in [(120, payload.len()), (0, 64), (64, 120)] {
            let (mut frame, more) = (headers.to_vec(), u16::from(end < payload.len()));
            if is_v6 {
                frame.splice(18..21, [0, (end - start + 8) as u8, 44]);
                frame.extend([[6, 0], (start as u16 | more).to_be_bytes(), [0, 0], [0, 9]].concat());
            } else {
                let offset_and_flag = (start as u16 / 8) | (more << 13);
                frame.splice(16..22, [[0, (end - start + 20) as u8], [0, 9], offset_and_flag.to_be_bytes()].concat());
            }
            wire.add([&frame, &payload[start..end]].concat());
        }
        assert_found(&wire.read(), &[(PING, &[4, 6])]);
    }
}

#[test]
fn a_packet_seen_on_two_interfaces_is_no_retransmission() {
    let mut wire = Wire::default();
    for frame in ping(Tcp::new(50_000, 1)).frames {
        for interface in [2, 3] {
            wire.add([&[8, 0, 0, 0, 0, 0, 0, interface, 0, 1, 0, 6], &frame[6..12], &[0, 0], &frame[14..]].concat());
        }
    }
    let capture = read(wire.pcap_as(276, 9000), None);
    assert_found(&capture, &[(PING, &[7]), (PONG, &[9])]);
    assert_eq!((capture.tcp_streams, capture.streams[0].from_client.retransmissions.len()), (1, 0));
}

/// Each way in which the same addresses and ports may or may not be a new stream.
fn reused_ports() -> Wire {
    let mut wire = Wire::default();
    let talk = |wire: &mut Wire, mut tcp: Tcp| {
        wire.send(&mut tcp, Client, post(PING));
        wire.add(tcp.segment(Client, "FA", b""));
        wire.add(tcp.segment(Server, "FA", b""));
    };
    for sequence in [1, 70_000] {
        wire.add(Tcp::new(50_000, sequence).segment(Client, "S", b""));
        let tcp = wire.open(Tcp::new(50_000, sequence));
        talk(&mut wire, tcp);
    }
    talk(&mut wire, Tcp::new(50_001, 5));
    let tcp = wire.open(Tcp::new(50_001, 90_000));
    talk(&mut wire, tcp);
    let quoted = Tcp::new(50_002, 1).segment(Client, "S", b"");
    let mut icmp = Vec::new();
    let unreachable = etherparse::PacketBuilder::ethernet2([2; 6], [4; 6]).ipv4([10, 0, 0, 1], [192, 168, 1, 7], 64);
    unreachable.icmpv4_raw(3, 1, [0; 4]).write(&mut icmp, &quoted[14..]).unwrap();
    wire.add(icmp);
    let tcp = wire.connect(50_003);
    talk(&mut wire, tcp);
    // The SYN of the second connection from this port is missing.
    let mut tcp = Tcp::new(50_003, 80_000);
    tcp.segment(Client, "S", b"");
    wire.add(tcp.segment(Server, "SA", b""));
    talk(&mut wire, tcp);
    wire
}

#[test]
fn a_reused_port_is_a_new_stream() {
    let capture = reused_ports().read();
    assert_eq!(capture.messages.iter().map(|message| message.stream).collect::<Vec<_>>(), [0, 1, 2, 3, 5, 5]);
}

#[test]
#[ignore = "needs tshark"]
fn streams_are_numbered_as_tshark_numbers_them() {
    let wire = reused_ports();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&wire.pcap()).unwrap();
    let arguments = ["-n", "-Y", "tcp.len > 0", "-T", "fields", "-e", "frame.number", "-e", "tcp.stream", "-r"];
    let theirs = std::process::Command::new("tshark").args(arguments).arg(file.path()).output().unwrap().stdout;
    let messages = wire.read().messages;
    let ours: String = messages.iter().map(|found| format!("{}\t{}\n", found.span.frames[0], found.stream)).collect();
    assert_eq!(ours, String::from_utf8(theirs).unwrap().replace('\r', ""));
}

#[test]
fn a_server_on_a_high_port_is_told_by_what_it_says() {
    let mut wire = Wire::default();
    let mut tcp = Tcp::between("10.0.0.1:1500", "10.0.0.2:60000", 1);
    wire.send(&mut tcp, Server, ok(PONG));
    wire.send(&mut tcp, Client, post(PING));
    let capture = wire.read();
    assert_eq!(capture.streams[0].server.port(), 60_000);
    assert_eq!(capture.messages.iter().map(|message| message.sender).collect::<Vec<_>>(), [Server, Client]);
}

#[test]
fn a_short_snap_length_leaves_the_sizes_of_cleartext() {
    let capture = read(ping(Tcp::new(50_000, 1)).pcap_as(1, 96), None);
    assert_eq!(capture.warnings, [Warning::SnapLength { bytes: 96, frames: 2 }]);
    for (sender, sent) in [(Client, post(PING)), (Server, ok(PONG))] {
        assert!(matches!(&capture.streams[0].flow(sender).records[..], [only] if only.length as usize == sent.len()));
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    let mut wire = Wire::default();
    wire.add(udp(Client, 443, &[0xc3, 0, 0, 0, 1, 8]));
    assert_eq!(wire.read().warnings, [Warning::Quic { frames: 1 }, Warning::NoCandidates]);
    assert_eq!(read(wire.pcap_as(127, 9000), None).warnings[0], Warning::MonitorMode { frames: 1 });
    assert_eq!(read(wire.pcap_as(220, 9000), None).warnings[0], Warning::UnknownLink { link_type: 220, frames: 1 });
}

#[test]
fn unrelated_traffic_is_counted_and_not_kept() {
    let mut wire = Wire::default();
    for port in 40_000..41_000 {
        let mut tcp = wire.connect(port);
        wire.send(&mut tcp, Client, if port == 40_001 { post(PING) } else { post(r#"{"id":1,"method":"card"}"#) });
        wire.add(tcp.segment(Server, "FA", ok(r#"{"items":[{"jsonrpc":"2.0"}]}"#).as_bytes()));
        wire.add(tcp.segment(Client, "FA", b""));
    }
    let mut ssh = wire.connect(39_000);
    wire.send(&mut ssh, Client, "SSH-2.0-OpenSSH_9.2\r\n");
    let capture = wire.read();
    assert_found(&capture, &[(PING, &[10])]);
    assert_eq!((capture.tcp_streams, capture.streams.len()), (1001, 1));
}
