//! Makes text that a regular expression matches.

use fastrand::Rng;
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind};

const MOST_COMPILED_BYTES: usize = 1 << 20;
/// In steps, each of which adds at most one literal.
const MOST_WORK: usize = 2000;
/// Tried in this order, so that the text reads plainly.
const PLAIN_CHARACTERS: &str = "a1A_-. ";

pub struct Pattern {
    regex: Regex,
    tree: Hir,
}

/// How much of what a pattern leaves open is filled.
#[derive(Clone, Copy)]
pub enum Filling {
    /// Plain characters, and this many repeats where their number is free.
    Plain(u32),
    /// The first character of each class, and the fewest repeats.
    Lowest,
    /// The last printable ASCII character of each class, and many repeats.
    Highest,
    Random(u64),
}

struct Writer {
    filling: Filling,
    rng: Rng,
    text: String,
    work: usize,
}

impl Pattern {
    /// `None` for one that needs backtracking, or is too large.
    pub fn new(pattern: &str) -> Option<Self> {
        // In JSON Schema these classes are ASCII, which also keeps them small.
        let pattern = pattern.replace(r"\\", r"\x5c").replace(r"\d", "[0-9]").replace(r"\w", "[A-Za-z0-9_]");
        let regex = RegexBuilder::new(&pattern).size_limit(MOST_COMPILED_BYTES).build().ok()?;
        Some(Self { regex, tree: regex_syntax::parse(&pattern).ok()? })
    }

    pub fn matches(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    pub fn sample(&self, filling: Filling) -> String {
        let seed = if let Filling::Random(seed) = filling { seed } else { 0 };
        let mut writer = Writer { filling, rng: Rng::with_seed(seed), text: String::new(), work: 0 };
        writer.write(&self.tree);
        writer.text
    }
}

impl Writer {
    fn write(&mut self, tree: &Hir) {
        self.work += 1;
        if self.work > MOST_WORK {
            return;
        }
        match tree.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text += &String::from_utf8_lossy(&literal.0),
            HirKind::Class(class) => {
                let character = self.character_of(class);
                self.text.extend(character);
            }
            HirKind::Capture(group) => self.write(&group.sub),
            HirKind::Concat(parts) => {
                for part in parts {
                    self.write(part);
                }
            }
            HirKind::Alternation(branches) => {
                let index = match self.filling {
                    Filling::Plain(_) | Filling::Lowest => 0,
                    Filling::Highest => branches.len() - 1,
                    Filling::Random(_) => self.rng.usize(..branches.len()),
                };
                self.write(&branches[index]);
            }
            HirKind::Repetition(repetition) => {
                let wanted = match self.filling {
                    Filling::Plain(count) if repetition.max != Some(1) => count,
                    Filling::Plain(_) | Filling::Lowest => 0,
                    Filling::Highest => 12,
                    Filling::Random(_) => self.rng.u32(3..9),
                };
                let count = wanted.min(repetition.max.unwrap_or(u32::MAX)).max(repetition.min);
                for _ in 0..count {
                    if self.work > MOST_WORK {
                        break;
                    }
                    self.write(&repetition.sub);
                }
            }
        }
    }

    fn character_of(&mut self, class: &Class) -> Option<char> {
        let ranges: Vec<(char, char)> = match class {
            Class::Unicode(class) => class.iter().map(|range| (range.start(), range.end())).collect(),
            Class::Bytes(class) => class.iter().map(|range| (range.start().into(), range.end().into())).collect(),
        };
        let is_inside = |character: &char| ranges.iter().any(|(first, last)| (first..=last).contains(&character));
        let mut printable = (' '..='~').filter(is_inside);
        let chosen = match self.filling {
            Filling::Plain(_) => PLAIN_CHARACTERS.chars().find(is_inside).or_else(|| printable.next()),
            Filling::Lowest => printable.next(),
            Filling::Highest => printable.next_back(),
            Filling::Random(_) => self.rng.choice(Vec::from_iter(printable.filter(char::is_ascii_alphanumeric))),
        };
        chosen.or(ranges.first().map(|(first, _)| *first))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_filling_matches() {
        for source in [r"^97[89]\d{10}$", r"^[A-Z]{3}-\d+(\.\w+)?$", "^(red|green)$", r"^[^\s@]+@x\\d$", "[ñ-ü]{2}"] {
            let pattern = Pattern::new(source).unwrap();
            for filling in [Filling::Plain(3), Filling::Lowest, Filling::Highest, Filling::Random(7)] {
                let text = pattern.sample(filling);
                assert!(Regex::new(source).unwrap().is_match(&text), "{source}: {text}");
            }
        }
    }

    #[test]
    fn a_long_pattern_gives_short_text() {
        assert!(Pattern::new("(a{100}){100}").unwrap().sample(Filling::Lowest).len() <= MOST_WORK);
    }
}
