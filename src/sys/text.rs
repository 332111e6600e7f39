//! Text from outside: decoding it as people save it, and showing it safely.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not UTF-8 or UTF-16 text; save the file as UTF-8")]
pub struct NotText {
    pub line: usize,
}

/// Decodes UTF-8 or UTF-16 and drops a BOM. Windows PowerShell's `>` writes UTF-16.
pub fn decode(mut bytes: Vec<u8>) -> Result<String, NotText> {
    match bytes[..] {
        [0xff, 0xfe, ..] => return decode_utf16(&bytes[2..], u16::from_le_bytes),
        [0xfe, 0xff, ..] => return decode_utf16(&bytes[2..], u16::from_be_bytes),
        [1..=0x7f, 0, ..] => return decode_utf16(&bytes, u16::from_le_bytes),
        [0, 1..=0x7f, ..] => return decode_utf16(&bytes, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, ..] => drop(bytes.drain(..3)),
        _ => {}
    }
    String::from_utf8(bytes).map_err(|error| fault_after(&error.as_bytes()[..error.utf8_error().valid_up_to()]))
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, NotText> {
    let mut text = String::with_capacity(bytes.len() / 2);
    for character in char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)) {
        text.push(character.map_err(|_| fault_after(text.as_bytes()))?);
    }
    Ok(text)
}

fn fault_after(good: &[u8]) -> NotText {
    NotText { line: memchr::memchr_iter(b'\n', good).count() + 1 }
}

/// Spells out whatever could steer a terminal or reorder a line, as `\u001b`. Newlines and
/// tabs stay. JSON stays valid and means the same.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.replace("\r\n", "\n").chars() {
        if steers(c) {
            safe.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            safe.push(c);
        }
    }
    Cow::Owned(safe)
}

/// One printable line of at most `most` characters from the text, ending in `…` if cut.
pub fn excerpt(text: &str, most: usize) -> String {
    let mut characters = text.trim().chars().map(|c| if matches!(c, '\n' | '\r' | '\t') { ' ' } else { c });
    let mut line: String = characters.by_ref().take(most).collect();
    if characters.next().is_some() {
        line.pop();
        line.push('…');
    }
    printable(&line).into_owned()
}

/// The candidate that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro(&word, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        for text in ["sala=Atitlán 🏢\r\n", "\u{feff}sala=Atitlán 🏢\r\n"] {
            let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.into(), little, big] {
                assert_eq!(decode(bytes).unwrap(), "sala=Atitlán 🏢\r\n");
            }
        }
    }

    #[test]
    fn a_legacy_code_page_is_refused_with_its_line() {
        assert_eq!(decode(b"a\nAtitl\xe1n".to_vec()), Err(NotText { line: 2 }));
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\r\n\tb\r\u{9b}\u{202e}"), "a\\u001b[2J\n\tb\\u000d\\u009b\\u202e");
        assert_eq!(excerpt(" añ\no largo", 5), "añ o…");
        assert_eq!(excerpt("corto", 5), "corto");
    }

    #[test]
    fn a_misspelling_finds_its_word() {
        assert_eq!(closest("list_room", ["list_reservations", "list_rooms"]), Some("list_rooms"));
        assert_eq!(closest("zzz", ["list_rooms"]), None);
    }
}
