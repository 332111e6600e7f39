//! What JSON costs once it is parsed. `[{"a":0},…]` grows seventyfold, so its length says little.

/// The most memory that one parsed message may take. 20 MB of short rows take about 400 MB.
pub const MOST_WEIGHT: usize = 512 << 20;

/// About how many bytes the parsed form of this text takes.
pub fn weight(json: &[u8]) -> usize {
    let (mut total, mut bytes) = (json.len(), json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'[' | b'{' => total += 288,
            b',' => total += 96,
            b':' => total += 64,
            b'"' => {
                // The marks inside a string cost nothing more.
                bytes.nth(string_end(bytes.as_slice(), 0));
            }
            _ => {}
        }
    }
    total
}

/// Whether this much more memory is to be had. Under `ulimit -v` it may not be, and a failed
/// allocation aborts the process. The pages are never touched, so asking costs nothing.
pub fn has_room(bytes: usize) -> bool {
    std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes).is_ok()
}

/// The place of the closing quote of a string whose content begins at `at`, or the end of a text that has none.
pub fn string_end(text: &[u8], mut at: usize) -> usize {
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if text[at + found] == b'"' {
            return at + found;
        }
        at += found + 2;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_inside_strings_weigh_nothing() {
        assert_eq!(weight(br#""\"[,:{\\""#), 10);
        assert_eq!(weight(br#"["\\",0]"#), 8 + 288 + 96);
    }

    #[test]
    fn there_is_no_room_for_more_than_a_machine_has() {
        assert!(has_room(1 << 20) && !has_room(usize::MAX / 4));
    }
}
