//! The secrets that a run has been given or has seen, and the search for them in other text.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::{Bound, Range};

use super::values::{is_common_word, is_plain};

/// A shorter secret is hidden only under its name.
const SHORTEST: usize = 4;
/// A longer one is not remembered.
const LONGEST: usize = 16 << 10;
/// The start of a secret is hidden too, if an excerpt shows this much of it.
const SHORTEST_CUT: usize = 8;
/// A secret may begin this far from the end of another. With no limit, a long run of one letter would take long.
const MOST_OVERLAP: usize = 256;
/// What the secrets seen in traffic may take, since a peer controls it. Past it the older half is forgotten.
const MOST_BYTES: usize = 8 << 20;
/// What a secret takes besides its bytes.
const OVERHEAD: usize = 128;
const FILTER_BITS: u32 = 19;

/// Where a secret is sought. The more it looks like an ordinary word, the more harm a search for it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nowhere,
    /// Where it stands as a word of its own, outside the protocol's names.
    Word,
    Anywhere,
}

#[derive(Clone, Default)]
pub struct Known {
    /// A URL may spell a space as `+`, so the keys and the text that is searched have spaces for both.
    secrets: BTreeMap<Box<[u8]>, Secret>,
    /// A filter with a bit for the hash of each secret's first bytes, so that most places in a text need no look-up.
    starts: Vec<u64>,
    seen_bytes: usize,
    clock: u64,
    numbers_given: u64,
}

#[derive(Clone)]
struct Secret {
    reach: Reach,
    /// The user gave it, so it is never forgotten.
    is_given: bool,
    last_seen: u64,
    number: Option<u64>,
}

/// Which secrets a search is for.
#[derive(Clone, Copy)]
pub struct Search {
    pub least_reach: Reach,
    pub only_given: bool,
}

impl Reach {
    pub fn of(secret: &[u8]) -> Self {
        let text = String::from_utf8_lossy(secret);
        match secret.len() {
            ..SHORTEST => Self::Nowhere,
            _ if is_common_word(&text) => Self::Nowhere,
            length if length < 8 || is_plain(&text) => Self::Word,
            _ => Self::Anywhere,
        }
    }
}

impl Known {
    /// Says whether it is now sought where it was not before.
    pub fn add(&mut self, secret: &[u8], reach: Reach, is_given: bool) -> bool {
        if secret.len() > LONGEST {
            return false;
        }
        if self.seen_bytes > MOST_BYTES {
            self.forget_older_half();
        }
        self.clock += 1;
        let key = with_spaces(secret);
        if reach > Reach::Nowhere {
            self.note_start(&key);
        }
        let known = self.secrets.entry(key.into()).or_insert_with(|| {
            self.seen_bytes += secret.len() + OVERHEAD;
            Secret { reach: Reach::Nowhere, is_given, last_seen: 0, number: None }
        });
        let is_wider = reach > known.reach;
        (known.reach, known.last_seen) = (known.reach.max(reach), self.clock);
        known.is_given |= is_given;
        is_wider
    }

    pub fn stop_seeking(&mut self, secret: &[u8]) {
        if let Some(known) = self.secrets.get_mut(&*with_spaces(secret)).filter(|known| !known.is_given) {
            known.reach = Reach::Nowhere;
        }
    }

    /// The same for the same secret, for as long as it is remembered.
    pub fn number_of(&mut self, secret: &[u8]) -> u64 {
        self.add(secret, Reach::Nowhere, false);
        let mut unremembered = None;
        let number = self.secrets.get_mut(&*with_spaces(secret)).map_or(&mut unremembered, |known| &mut known.number);
        *number.get_or_insert_with(|| {
            self.numbers_given += 1;
            self.numbers_given
        })
    }

    /// The number that this secret has been given, if any.
    pub fn known_number_of(&self, secret: &[u8]) -> Option<u64> {
        self.secrets.get(&*with_spaces(secret))?.number
    }

    /// The numbers of the secrets that `is_wanted` accepts.
    pub fn numbers(&self, is_wanted: impl Fn(&[u8]) -> bool) -> impl Iterator<Item = u64> {
        self.secrets.iter().filter(move |(secret, _)| is_wanted(secret)).filter_map(|(_, known)| known.number)
    }

    /// The places of the secrets in a text, in order and apart. Those that overlap share one.
    pub fn find(&self, text: &[u8], search: Search) -> Vec<Range<usize>> {
        let mut places: Vec<Range<usize>> = Vec::new();
        if self.starts.is_empty() {
            return places;
        }
        let spaced = with_spaces(text);
        let mut at = 0;
        while let Some(start) = spaced[at..].first_chunk() {
            let (word, bit) = filter_bit(*start);
            let length = if self.starts[word] & bit == 0 { None } else { self.length_at(&spaced, at, search) };
            match (length, places.last_mut()) {
                (Some(length), Some(last)) if at < last.end => last.end = last.end.max(at + length),
                (Some(length), _) => places.push(at..at + length),
                (None, _) => {}
            }
            at += length.unwrap_or(0).saturating_sub(MOST_OVERLAP).max(1);
        }
        places
    }

    /// The length of the longest end of `text` that begins a secret which the user gave.
    pub fn unfinished_length(&self, text: &[u8]) -> usize {
        let text = with_spaces(text);
        let given = self.secrets.iter().filter(|(_, known)| known.is_given && known.reach > Reach::Nowhere);
        let starts = given.flat_map(|(secret, _)| (1..secret.len()).map(|length| &secret[..length]));
        starts.filter(|start| text.ends_with(start)).map(<[u8]>::len).max().unwrap_or(0)
    }

    /// The length of the longest secret that starts here. A secret that begins the text sorts shortly before
    /// the text, so the search goes backwards from there.
    fn length_at(&self, text: &[u8], at: usize, search: Search) -> Option<usize> {
        let is_sought = |known: &Secret| known.reach >= search.least_reach && (known.is_given || !search.only_given);
        let ahead = &text[at..text.len().min(at + LONGEST)];
        let mut most = ahead.len();
        while most >= SHORTEST {
            let up_to = (Bound::Unbounded, Bound::Included(&ahead[..most]));
            let Some((secret, known)) = self.secrets.range::<[u8], _>(up_to).next_back() else { break };
            let shared = shared_length(secret, ahead);
            let fits = known.reach == Reach::Anywhere || stands_alone(text, at..at + shared);
            if is_sought(known) && ((shared == secret.len() && fits) || is_cut_at(ahead, shared)) {
                return Some(shared);
            }
            most = if shared == secret.len() { shared.saturating_sub(1) } else { shared };
        }
        // One that is cut short may also sort after the text.
        let (secret, known) = self.secrets.range::<[u8], _>((Bound::Excluded(ahead), Bound::Unbounded)).next()?;
        Some(shared_length(secret, ahead)).filter(|shared| is_sought(known) && is_cut_at(ahead, *shared))
    }

    fn note_start(&mut self, secret: &[u8]) {
        if let Some(start) = secret.first_chunk() {
            self.starts.resize(1 << (FILTER_BITS - 6), 0);
            let (word, bit) = filter_bit(*start);
            self.starts[word] |= bit;
        }
    }

    fn forget_older_half(&mut self) {
        let mut times: Vec<_> = self.secrets.values().map(|known| known.last_seen).collect();
        times.sort_unstable();
        let middle = times[times.len() / 2];
        (self.starts, self.seen_bytes) = (Vec::new(), 0);
        for (secret, known) in std::mem::take(&mut self.secrets) {
            if known.is_given || known.last_seen > middle {
                self.note_start(&secret);
                self.seen_bytes += if known.is_given { 0 } else { secret.len() + OVERHEAD };
                self.secrets.insert(secret, known);
            }
        }
    }
}

fn with_spaces(text: &[u8]) -> Cow<'_, [u8]> {
    match memchr::memchr(b'+', text) {
        Some(_) => text.iter().map(|byte| if *byte == b'+' { b' ' } else { *byte }).collect(),
        None => text.into(),
    }
}

fn filter_bit(start: [u8; SHORTEST]) -> (usize, u64) {
    let hash = u32::from_le_bytes(start).wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS);
    (hash as usize / 64, 1 << (hash % 64))
}

fn shared_length(one: &[u8], other: &[u8]) -> usize {
    one.iter().zip(other).take_while(|(a, b)| a == b).count()
}

/// Whether an excerpt ends here, as ours do with `…` and other programs' with `...`.
fn is_cut_at(text: &[u8], length: usize) -> bool {
    length >= SHORTEST_CUT && (text[length..].starts_with("…".as_bytes()) || text[length..].starts_with(b"..."))
}

fn stands_alone(text: &[u8], span: Range<usize>) -> bool {
    let neighbours = [text[..span.start].last(), text.get(span.end)];
    !neighbours.into_iter().flatten().any(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}
