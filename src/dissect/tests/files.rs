//! The file formats, and the annotated copy.

use std::io::Write;

use super::encrypted::TlsPair;
use super::packets::ping;
use super::wire::{Tcp, open, read};
use super::{PING, PONG, assert_found};
use crate::capture::annotate::{self, Keys};
use crate::capture::file::Block;
use crate::dissect::Warning;

/// A section with one interface, whose name is Latin-1 and whose clock ticks 1024 times a second.
pub fn section(big_endian: bool, frames: &[Vec<u8>]) -> Vec<u8> {
    let like = Block { kind: 0, body: &[], big_endian };
    let block = |kind, parts: &[&[u8]]| Block { kind, body: &parts.concat(), big_endian }.to_bytes();
    let one_then_zero = if big_endian { [0, 1, 0, 0] } else { [1, 0, 0, 0] };
    let mut file = block(Block::SECTION, &[&like.word(0x1a2b_3c4d), &one_then_zero, &[0xff; 8]]);
    let options = [like.option(2, b"Conexi\xf3n"), like.option(9, &[0x8a])].concat();
    file.extend(block(Block::INTERFACE, &[&one_then_zero, &[0; 4], &options, &[0; 4]]));
    for frame in frames {
        let fields = [0, 0, 1536, frame.len() as u32, frame.len() as u32].map(|field| like.word(field));
        file.extend(block(Block::PACKET, &[fields.as_flattened(), frame]));
    }
    file.extend(block(0xbad, &[&[0; 4]]));
    file
}

fn annotated(source: &[u8], comments: &[(u32, &str)], keys: Option<Keys<'_>>) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (from, to) = (folder.path().join("in"), folder.path().join("new/out.pcapng"));
    std::fs::write(&from, source).unwrap();
    let comments = comments.iter().map(|&(frame, text)| (frame, text.to_owned())).collect();
    annotate::write(&from, &to, &comments, keys).unwrap();
    std::fs::read(to).unwrap()
}

#[test]
fn sections_of_either_byte_order_are_read_gzipped_or_not() {
    let frames = ping(Tcp::new(50_000, 1)).frames;
    let file = [section(true, &frames[..4]), section(false, &frames[4..])].concat();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&file).unwrap();
    for file in [annotated(&file, &[(4, "a"), (6, "b")], None), gzip.finish().unwrap(), file] {
        let capture = read(file, None);
        assert_found(&capture, &[(PING, &[4]), (PONG, &[6])]);
        assert_eq!((capture.frames, capture.period.unwrap().0.as_millisecond()), (7, 1500));
        assert_eq!((capture.file.interfaces, capture.warnings), (vec!["Conexi\u{fffd}n".to_owned()], vec![]));
    }
}

#[test]
fn a_cut_off_file_gives_what_came_before() {
    let wire = ping(Tcp::new(50_000, 1));
    for mut file in [wire.pcap(), section(false, &wire.frames)] {
        file.truncate(file.len() - 40);
        let capture = read(file, None);
        assert_found(&capture, &[(PING, &[4])]);
        assert_eq!(capture.warnings, [Warning::CutOff { after_frame: 4 }]);
    }
}

#[test]
fn a_file_that_is_no_capture_is_named_for_what_it_is() {
    let files: [(&[u8], _); 7] = [
        (b"", "it is empty"),
        (b"{\"timestamp\":", "after --log"),
        (b"CLIENT_RANDOM 00", "after --keylog"),
        (b"\xff\xfe\xd4\0\xc3\0", "PowerShell"),
        (b"No.     Time", "Save As"),
        (b"PK\x03\x04", "unpack"),
        (b"\xd4\xc3\xb2\xa1\x02", "inside its header"),
    ];
    for (file, advice) in files {
        let error = open(file.to_vec()).err().unwrap().to_string();
        assert!(error.contains(advice), "{error}");
    }
}

#[test]
fn the_copy_has_only_the_keys_that_were_asked_for() {
    let (mut pair, mut link) = TlsPair::connected();
    let [request, response] = pair.ping(&mut link);
    let browsing = format!("CLIENT_RANDOM {:064} {:096}\n", 0, 0);
    let mut key_log = tempfile::NamedTempFile::new().unwrap();
    write!(key_log, "{browsing}{}", pair.keys()).unwrap();
    let capture = read(pair.wire.pcap(), Some(&pair.keys()));
    let holds = |file: &[u8], text: &str| memchr::memmem::find(file, text.as_bytes()).is_some();

    let keys = Keys { capture: &capture, key_log: Some(key_log.path()) };
    let with_keys = annotated(&pair.wire.pcap(), &[(request, "a \x1b ping")], Some(keys));
    assert!(holds(&with_keys, "a \\u001b ping") && !holds(&with_keys, &browsing));
    for file in [annotated(&with_keys, &[], Some(Keys { key_log: None, ..keys })), with_keys.clone()] {
        let copy = read(file, None);
        assert_found(&copy, &[(PING, &[request]), (PONG, &[response])]);
        assert_eq!((copy.period, copy.file.embedded_keys), (capture.period, true));
    }
    assert!(!holds(&annotated(&with_keys, &[], None), "SECRET"));
}
