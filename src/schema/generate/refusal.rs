//! What a refusal says about the call that drew it.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use super::draft::Draft;
use super::form::{Form, Slot, SlotId};
use super::recipe::Source;
use super::{hints, words};
use crate::mcp::unhandled;
use crate::sys::text::text_of;

const MOST_READ: usize = 2000;

static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("(?i){}|unknown|no .{{0,30}}found", unhandled::MISSING)).expect("a valid pattern")
});

pub struct Refusal {
    /// The slots that were sent, and whose value or name it has, or else a word of whose name.
    pub blamed: Vec<SlotId>,
    /// The slots that were left out, and that it names.
    pub asked_for: Vec<SlotId>,
    /// It says that a thing does not exist.
    pub misses_something: bool,
    /// The values that it spells out, and that were not sent.
    pub values: Vec<String>,
    pub extensions: Vec<String>,
}

impl Refusal {
    pub fn read(form: &Form, draft: &Draft, text: &str) -> Self {
        let text = as_prose(text);
        let text = text[..text.floor_char_boundary(MOST_READ)].replace(&form.tool, " ");
        let (slots, sent) = (form.slots(), draft.arguments.to_string());
        let mut values = hints::values_in(&text);
        values.retain(|value| !sent.contains(value.as_str()) && slots.iter().all(|slot| slot.name != *value));

        // The words of a value that is repeated, such as a path, are not the server's own.
        let quoted = Vec::from_iter(draft.picks.iter().filter(|pick| quotes(&text, &pick.value)));
        let own = quoted.iter().fold(text.clone(), |text, pick| text.replace(&*text_of(&pick.value), " "));
        let said = words::split(&own);
        let is_named =
            |slot: &Slot| !slot.words.is_empty() && said.windows(slot.words.len()).any(|run| run == slot.words);
        let is_hinted = |slot: &Slot| slot.words.iter().any(|word| word.len() > 2 && said.contains(word));
        let select = |is_left_out: bool, is_meant: &dyn Fn(&Slot) -> bool| {
            let is_chosen =
                |slot: &Slot| draft.recipe.get(slot).is_some_and(|source| (*source == Source::LeftOut) == is_left_out);
            Vec::from_iter(slots.iter().filter(|slot| is_chosen(slot) && is_meant(slot)).map(|slot| slot.id))
        };
        let is_quoted = |slot: &Slot| quoted.iter().any(|pick| pick.slot == slot.id);
        let suspicions: [&dyn Fn(&Slot) -> bool; 4] =
            [&|slot| is_quoted(slot) && is_hinted(slot), &is_quoted, &is_named, &is_hinted];
        let mut suspects = suspicions.into_iter().map(|is_meant| select(false, is_meant));
        Self {
            blamed: suspects.find(|blamed| !blamed.is_empty()).unwrap_or_default(),
            asked_for: select(true, &is_named),
            misses_something: MISSING.is_match(&own),
            extensions: hints::extensions_in(&own),
            values,
        }
    }

    pub fn blames(&self, slot: SlotId) -> bool {
        self.blamed.contains(&slot)
    }
}

/// Many refusals are JSON objects, whose quotes mark no example.
fn as_prose(text: &str) -> String {
    let Ok(Value::Object(members)) = serde_json::from_str(text) else { return text.to_owned() };
    let line = |(name, value): (&String, &Value)| match value {
        Value::String(words) => Some(words.clone()),
        Value::Array(_) => Some(format!("{}: {value}", name.replace('_', " "))),
        _ => None,
    };
    members.iter().filter_map(line).join("\n")
}

/// A short value could be there by chance, unless it stands in quotes.
fn quotes(refusal: &str, value: &Value) -> bool {
    let text = text_of(value);
    if text.len() > 3 {
        return refusal.contains(&*text);
    }
    !text.is_empty() && ['\'', '"', '`'].iter().any(|mark| refusal.contains(&format!("{mark}{text}{mark}")))
}
