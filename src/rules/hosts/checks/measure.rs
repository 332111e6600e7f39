//! Counts something in a tool, and holds that to a limit.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use crate::rules::hosts::passage::Offer;
use crate::rules::view::{elements, entries};
use crate::schema::{Reader, required};
use crate::sys::text::text_of;

/// A usual figure for English and JSON. No tokenizer is at hand.
const CHARACTERS_PER_TOKEN: usize = 4;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    of: Measure,
    most: usize,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Measure {
    Tools,
    Tokens,
    OptionalProperties,
    Unions,
    Properties,
    EnumValues,
    /// Those of the names of properties and definitions, and of `enum` and `const` values.
    Characters,
    /// Those of each `enum` with more values than this.
    CharactersOfEnumsOver(usize),
    /// Objects within objects.
    Nesting,
}

impl Budget {
    /// What these tools have together, if that is too much.
    pub fn excess<'o>(&self, offers: impl Iterator<Item = &'o Offer>) -> Option<String> {
        let total: usize = offers.map(|offer| self.of.in_tool(offer)).sum();
        (total > self.most).then(|| format!("{total} {} are more than {}", self.of.noun(), self.most))
    }
}

impl Measure {
    fn in_tool(self, offer: &Offer) -> usize {
        let sum = |count: &dyn Fn(&Value) -> usize| {
            let mut total = 0;
            Reader::default().visit(&offer.schema, |node| total += count(node));
            total
        };
        match self {
            Self::Tools => 1,
            Self::Tokens => {
                (offer.name.len() + offer.description.len() + offer.schema.to_string().len()) / CHARACTERS_PER_TOKEN
            }
            Self::OptionalProperties => sum(&|node| {
                let needed: HashSet<_> = required(node).collect();
                entries(&node["properties"]).filter(|(name, _)| !needed.contains(name.as_str())).count()
            }),
            Self::Unions => sum(&|node| usize::from(node.get("anyOf").is_some() || node["type"].is_array())),
            Self::Properties => sum(&|node| entries(&node["properties"]).count()),
            Self::EnumValues => sum(&|node| elements(&node["enum"]).len()),
            Self::Characters => sum(&|node| {
                let named = entries(&node["properties"]).chain(entries(&node["$defs"]));
                let names: usize = named.map(|(name, _)| name.chars().count()).sum();
                names + characters(elements(&node["enum"]).iter().chain(node.get("const")))
            }),
            Self::CharactersOfEnumsOver(count) => {
                let mut most = 0;
                Reader::default().visit(&offer.schema, |node| {
                    if elements(&node["enum"]).len() > count {
                        most = most.max(characters(elements(&node["enum"])));
                    }
                });
                most
            }
            Self::Nesting => nesting(&offer.schema),
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Tokens => "tokens, by a rough estimate,",
            Self::OptionalProperties => "optional properties",
            Self::Unions => "unions",
            Self::Properties => "properties",
            Self::EnumValues => "enum values",
            Self::Characters => "characters of names and values",
            Self::CharactersOfEnumsOver(_) => "characters in one long enum",
            Self::Nesting => "levels of nesting",
        }
    }
}

fn characters<'v>(values: impl IntoIterator<Item = &'v Value>) -> usize {
    values.into_iter().map(|value| text_of(value).chars().count()).sum()
}

fn nesting(schema: &Value) -> usize {
    // For the subschema at each depth of the walk, how many objects lie around it and in it.
    let (mut levels, mut deepest) = (Vec::new(), 0);
    Reader::default().find(schema, |position, node| {
        levels.truncate(position.depth);
        let level = levels.last().unwrap_or(&0) + usize::from(node.get("properties").is_some());
        levels.push(level);
        deepest = deepest.max(level);
        false
    });
    deepest
}
