//! Gives the placeholders of new answers the numbers that the rest of their snapshot has for the same values.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::transcript::mask::{Comparison, Masker, placeholder, walk, words};

pub struct Renumbering<'a> {
    /// The values of the new answers' placeholders, by their identities.
    values: HashMap<&'a str, &'a str>,
    /// The identities that the snapshot has for each value.
    paired: HashMap<&'a str, Vec<&'a str>>,
    /// By kind.
    highest: HashMap<String, u64>,
    renamed: HashMap<String, String>,
}

impl<'a> Renumbering<'a> {
    /// `kept` are the answers that stay as they are.
    pub fn new(kept: &Map<String, Value>, masker: &'a Masker, comparison: &'a Comparison) -> Self {
        let mut in_use = std::collections::HashSet::new();
        let mut highest: HashMap<String, u64> = HashMap::new();
        for answer in kept.values() {
            for (_, found) in placeholder::find(&answer.to_string()) {
                let Some(identity) = found.identity else { continue };
                let number = identity[found.kind.len() + 1..].parse().unwrap_or(0);
                let most = highest.entry(found.kind.to_owned()).or_default();
                *most = number.max(*most);
                in_use.insert(identity.to_owned());
            }
        }
        let mut paired: HashMap<_, Vec<_>> = HashMap::new();
        for (identity, value) in comparison.pairs_from(0).filter(|(identity, _)| in_use.contains(*identity)) {
            paired.entry(value).or_default().push(identity);
        }
        Self { values: masker.values().collect(), paired, highest, renamed: HashMap::new() }
    }

    pub fn apply(&mut self, answer: &mut Value) {
        walk::each_mut(answer, |_, part| match part {
            Value::String(text) => *text = self.in_text(text),
            Value::Object(members) => {
                *members =
                    std::mem::take(members).into_iter().map(|(key, member)| (self.in_text(&key), member)).collect();
            }
            _ => {}
        });
    }

    fn in_text(&mut self, text: &str) -> String {
        placeholder::rename(text, |kind, identity| self.identity(kind, identity)).into_owned()
    }

    fn identity(&mut self, kind: &str, identity: &str) -> String {
        // Any other is the server's own text.
        let Some(value) = self.values.get(identity) else { return identity.to_owned() };
        let candidates = self.paired.get(value).map_or(&[][..], Vec::as_slice);
        let same_kind = candidates.iter().rfind(|other| other.split(':').next() == Some(kind));
        let paired = same_kind.or(candidates.first().filter(|_| !words::is_short(value)));
        let fresh = || {
            let number = self.highest.entry(kind.to_owned()).or_default();
            *number = number.saturating_add(1);
            format!("{kind}:{number}")
        };
        self.renamed
            .entry(identity.to_owned())
            .or_insert_with(|| paired.map_or_else(fresh, ToString::to_string))
            .clone()
    }
}
