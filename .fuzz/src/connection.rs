//! The targets that read packets.
//!
//! For `tls`, `http1` and `http2` the input is one connection's writes, so that the fuzzer spends no
//! time on the layers below. Each begins with a newline, `@`, a direction (`>` or `<`), a fate and a wrapping:
//!
//! | Fate | | Wrapping | |
//! |---|---|---|---|
//! | `x` | not captured | `f` | an HTTP/2 frame: type, flags, stream and payload |
//! | `c` | cut by the snap length | `r` | a TLS record: type and body |
//! | `r` | sent twice | `h` | a TLS handshake record: message type and body |
//! | `l` | overtaken by the next | `s` | a TLS 1.3 record under [`SECRET`]: content and type |
//! | `e` | ends its side | | |
//! | other | arrives | other | none |

use std::io::Cursor;
use std::path::Path;

use aws_lc_rs::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::hkdf;
use etherparse::{PacketBuilder, TcpHeader};
use jiff::Timestamp;
use mcp_lab::fuzzing::{Capture, Dissector, Frame, Log, Source, correlate, export_transcript};
use memchr::memmem;

use crate::transcripts::read;

/// Both sides' traffic secret in a handshake whose client random is the same bytes.
const SECRET: [u8; 32] = [b'R'; 32];
const HEADERS_LENGTH: usize = 54;
const FIN: u8 = 1;
const SYN: u8 = 2;
const PSH_ACK: u8 = 24;
const ACK: u8 = 16;

/// A capture file, and after a line `@keys` its key log, and after a line `@log` its log.
pub fn capture(input: &[u8]) {
    let (input, log) = split_once(input, b"\n@log\n");
    let (file, keys) = split_once(input, b"\n@keys\n");
    let Ok(source) = Source::new(Box::new(Cursor::new(file.to_vec())), Path::new("fuzz")) else { return };
    let capture = source.dissect((!keys.is_empty()).then(|| String::from_utf8_lossy(keys)).as_deref());
    check(&capture);
    let log = Log::new(vec!["fuzz".into()], read(log).unwrap_or_default());
    let correlation = correlate(&capture, &log).with_survey(&capture, None, String::new());
    for entry in &correlation.entries {
        assert!(entry.frames().iter().all(|frame| (1..=capture.frames).contains(frame)));
    }
    read(&export_transcript(&capture, &correlation)).expect("an exported log can be read");
}

/// Segments with any flags and numbers. Each begins with a newline, `@`, a direction, the flags, and
/// two bytes each for how far its sequence and acknowledgment numbers are off: a signed step and its scale.
pub fn tcp(input: &[u8]) {
    let mut wire = Wire::default();
    for part in parts(input) {
        let &[sender, flags, step, scale, ack_step, ack_scale, ref payload @ ..] = part else { continue };
        let side = side_of(sender);
        for (number, step, scale) in [(side, step, scale), (1 - side, ack_step, ack_scale)] {
            wire.next[number] = wire.next[number].wrapping_add_signed(i32::from(step as i8) << (scale % 25));
        }
        let frame = wire.segment(side, flags, payload);
        wire.capture(&frame, if flags & 0x80 == 0 { usize::MAX } else { HEADERS_LENGTH + 8 });
    }
    check(&wire.dissector.finish());
}

/// The writes of one connection. Its handshake is captured unless the input begins with `m`.
pub fn writes(input: &[u8]) {
    let mut wire = Wire::default();
    let secret: String = SECRET.iter().map(|byte| format!("{byte:02x}")).collect();
    for label in ["CLIENT_TRAFFIC_SECRET_0", "SERVER_TRAFFIC_SECRET_0", "CLIENT_RANDOM"] {
        wire.dissector.keys().add(&format!("{label} {secret} {secret}"));
    }
    if !input.starts_with(b"m") {
        for (side, flags) in [(0, SYN), (1, SYN | ACK), (0, ACK)] {
            let frame = wire.segment(side, flags, b"");
            wire.capture(&frame, usize::MAX);
        }
    }
    let mut late = Vec::new();
    for part in parts(input) {
        let &[sender, fate, wrapping, ref content @ ..] = part else { continue };
        let side = side_of(sender);
        let payload = wire.wrap(side, wrapping, content);
        let frame = wire.segment(side, if fate == b'e' { PSH_ACK | FIN } else { PSH_ACK }, &payload);
        match fate {
            b'x' => {}
            b'c' => wire.capture(&frame, HEADERS_LENGTH + payload.len() / 2),
            b'r' => {
                wire.capture(&frame, usize::MAX);
                wire.capture(&frame, usize::MAX);
            }
            b'l' => late.push(frame),
            _ => {
                for frame in [frame].into_iter().chain(late.drain(..)) {
                    wire.capture(&frame, usize::MAX);
                }
            }
        }
    }
    check(&wire.dissector.finish());
}

fn check(capture: &Capture) {
    for message in &capture.messages {
        let (frames, stream) = (&message.span.frames, capture.stream(message.stream).expect("a message has a stream"));
        assert!(!frames.is_empty() && frames.iter().all(|frame| (1..=capture.frames).contains(frame)));
        assert!(message.exchange < stream.exchanges.len());
    }
}

/// The client is side 0, and the server side 1.
#[derive(Default)]
struct Wire {
    dissector: Dissector,
    frames: i64,
    next: [u32; 2],
    records_sent: [u64; 2],
}

impl Wire {
    fn segment(&mut self, side: usize, flags: u8, payload: &[u8]) -> Vec<u8> {
        let (ports, addresses) = ([50_000, 8000], [[192, 0, 2, 1], [192, 0, 2, 2]]);
        let payload = &payload[..payload.len().min(60_000)];
        let mut header = TcpHeader::new(ports[side], ports[1 - side], self.next[side], 64_240);
        [header.fin, header.syn, header.rst, header.psh, header.ack] = [0, 1, 2, 3, 4].map(|bit| flags >> bit & 1 == 1);
        header.acknowledgment_number = self.next[1 - side];
        self.next[side] = self.next[side].wrapping_add(payload.len() as u32 + u32::from(header.syn || header.fin));
        let packet = PacketBuilder::ethernet2([2; 6], [4; 6]).ipv4(addresses[side], addresses[1 - side], 64);
        let mut frame = Vec::new();
        packet.tcp_header(header).write(&mut frame, payload).expect("the payload fits");
        frame
    }

    fn capture(&mut self, frame: &[u8], snap_length: usize) {
        self.frames += 1;
        let at = Timestamp::from_millisecond(self.frames).expect("the time is near the epoch");
        let bytes = &frame[..frame.len().min(snap_length)];
        self.dissector.push(Frame { at, interface: 0, link_type: 1, bytes, length: frame.len() as u32 });
    }

    fn wrap(&mut self, side: usize, wrapping: u8, content: &[u8]) -> Vec<u8> {
        let length = |bytes: &[u8]| (bytes.len() as u32).to_be_bytes();
        let record = |kind: u8, body: &[u8]| [&[kind, 3, 3], &length(body)[2..], body].concat();
        match (wrapping, content) {
            (b'f', &[kind, flags, stream, ref payload @ ..]) => {
                [&length(payload)[1..], &[kind, flags, 0, 0, 0, stream], payload].concat()
            }
            (b'r', [kind, body @ ..]) => record(*kind, body),
            (b'h', [kind, body @ ..]) => record(22, &[&[*kind], &length(body)[1..], body].concat()),
            (b's', _) => record(23, &self.encrypt(side, content)),
            _ => content.to_vec(),
        }
    }

    fn encrypt(&mut self, side: usize, content: &[u8]) -> Vec<u8> {
        let key = LessSafeKey::new(UnboundKey::new(&AES_128_GCM, &derive::<16>("key")).expect("the key has 16 bytes"));
        let mut nonce = derive::<12>("iv");
        for (byte, count) in nonce[4..].iter_mut().zip(self.records_sent[side].to_be_bytes()) {
            *byte ^= count;
        }
        self.records_sent[side] += 1;
        let (mut body, [high, low]) =
            (content.to_vec(), ((content.len() + AES_128_GCM.tag_len()) as u16).to_be_bytes());
        key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from([23, 3, 3, high, low]), &mut body)
            .expect("the content is short");
        body
    }
}

/// HKDF-Expand-Label of [`SECRET`] (RFC 8446, 7.1). A shorter output is the start of a longer one.
fn derive<const LENGTH: usize>(label: &str) -> [u8; LENGTH] {
    let info: [&[u8]; 4] = [&[0, LENGTH as u8, 6 + label.len() as u8], b"tls13 ", label.as_bytes(), &[0]];
    let (secret, mut output) = (hkdf::Prk::new_less_safe(hkdf::HKDF_SHA256, &SECRET), [0; 32]);
    secret.expand(&info, hkdf::HKDF_SHA256).and_then(|key| key.fill(&mut output)).expect("one block is asked for");
    std::array::from_fn(|index| output[index])
}

fn side_of(sender: u8) -> usize {
    usize::from(sender & 2 == b'<' & 2)
}

/// What follows each newline and `@`.
fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = split_once(input, b"\n@").1;
    std::iter::from_fn(move || {
        let part;
        (part, rest) = split_once(Some(rest).filter(|rest| !rest.is_empty())?, b"\n@");
        Some(part)
    })
}

fn split_once<'a>(bytes: &'a [u8], mark: &[u8]) -> (&'a [u8], &'a [u8]) {
    memmem::find(bytes, mark).map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + mark.len()..]))
}
