//! How a host rewrites the names of tools, and what happens when two become one.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Deserialize;

use crate::rules::hosts::passage::{Passage, Trip};
use crate::rules::view::show_text;

/// Stands for the digits of a hash, which we do not work out.
const HASH: &str = "_############";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rename {
    /// The characters that stay, besides ASCII letters and digits. Each other one becomes `_`.
    keeps: String,
    /// A character outside the Basic Multilingual Plane counts as two, as it does in JavaScript.
    #[serde(default)]
    in_utf16: bool,
    cut: Option<Cut>,
}

/// Each holds the length of the longest name that stays whole.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Cut {
    End(usize),
    /// Three dots stand for the middle.
    Middle(usize),
    /// A hash takes the place of the end. It also tells apart the names that have become equal.
    Hash(usize),
}

/// Which of several tools with one name stays.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keeps {
    First,
    Last,
}

impl Rename {
    /// A change to the prefix alone is no finding.
    pub fn apply<'a>(&self, passage: &mut Passage<'a>) -> Vec<Trip<'a>> {
        let prefix = self.cleaned(&passage.prefix);
        let uses = passage.remaining().map(|(_, tool)| self.cleaned(&tool.offer.name)).counts();
        let mut trips = Vec::new();
        for (index, tool) in passage.tools.iter_mut().enumerate().filter(|(_, tool)| !tool.is_dropped) {
            let cleaned = self.cleaned(&tool.offer.name);
            let is_shared = uses[&cleaned] > 1;
            tool.offer.name = self.cut.map_or(cleaned.clone(), |cut| cut.apply(&cleaned, is_shared));
            if tool.offer.name.strip_prefix(&prefix) != Some(tool.listed_name()) {
                let cause = format!("the model knows it as `{}`", tool.offer.name);
                trips.push(Trip { tool: Some(index), cause, evidence: tool.listed_in });
            }
        }
        trips
    }

    fn cleaned(&self, name: &str) -> String {
        let mut cleaned = String::new();
        for character in name.chars() {
            if character.is_ascii_alphanumeric() || self.keeps.contains(character) {
                cleaned.push(character);
            } else {
                cleaned += &"_".repeat(if self.in_utf16 { character.len_utf16() } else { 1 });
            }
        }
        cleaned
    }
}

impl Cut {
    /// The name is ASCII.
    fn apply(self, name: &str, is_shared: bool) -> String {
        match self {
            Self::End(longest) if name.len() > longest => name[..longest].to_owned(),
            Self::Middle(longest) if name.len() > longest => {
                let half = (longest - 3) / 2;
                format!("{}...{}", &name[..half], &name[name.len() - half..])
            }
            Self::Hash(longest) if name.len() > longest || is_shared => {
                format!("{}{HASH}", &name[..name.len().min(longest - HASH.len())])
            }
            _ => name.to_owned(),
        }
    }
}

impl Keeps {
    /// The tools that lose their name to another, which is as it is sent or as it is listed.
    pub fn losers<'a>(self, passage: &Passage<'a>) -> Vec<Trip<'a>> {
        let mut remaining: Vec<_> = passage.remaining().collect();
        if matches!(self, Self::Last) {
            remaining.reverse();
        }
        let mut winners = HashMap::new();
        let mut trips = Vec::new();
        for (index, tool) in remaining {
            let (winner, name) = *winners.entry(&tool.offer.name).or_insert((index, tool.listed_name()));
            if winner != index {
                trips.push(passage.trip(index, format!("{} gets the same name, and stays", show_text(name))));
            }
        }
        trips
    }
}
