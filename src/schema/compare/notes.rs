//! Compares the annotations of a place: its default, its header and its wording. No value can show these.

use std::collections::BTreeMap;

use itertools::{EitherOrBoth, Itertools};
use serde_json::Value;

use super::form::Forms;
use super::place::{NEW, OLD, Role, Step, Weight};
use super::sketch;
use super::visit::Visit;
use crate::schema::logic::{Node, Term, Terms, integer_range};
use crate::sys::text::excerpt;

/// For each keyword, its values by a text that is the same for every spelling.
type Notes = BTreeMap<String, BTreeMap<String, Value>>;

pub fn compare(visit: &mut Visit, sides: &[Forms; 2]) {
    let written = sides.each_ref().map(|side| side.forms.iter().flat_map(|form| &form.notes).unique().collect_vec());
    if written[OLD] == written[NEW] {
        return;
    }
    let name = if let Step::Member(name) = &visit.here().step { name.clone() } else { "".into() };
    let [was, is] = sides.each_ref().map(|side| notes(&visit.search.terms, side, &name));
    let none = BTreeMap::new();
    for keyword in was.keys().merge(is.keys()).dedup() {
        let [was, is] = [&was, &is].map(|notes| notes.get(keyword).unwrap_or(&none));
        let [gone, come] = [(was, is), (is, was)]
            .map(|(one, other)| one.iter().filter(move |(key, _)| !other.contains_key(*key)).map(|(_, value)| value));
        for pair in gone.zip_longest(come) {
            // The notes of a form come and go with that form.
            let is_change = pair.is_both() || keyword == "default" || was.is_empty() || is.is_empty();
            let Some(weight) = weight(keyword, pair, visit.walk.role).filter(|_| is_change) else { continue };
            let keyword = excerpt(keyword, 80);
            let words = match pair.map_any(sketch::value, sketch::value) {
                EitherOrBoth::Both(was, is) => format!("had {keyword} {was}, now has {is}"),
                EitherOrBoth::Left(was) => format!("no longer has {keyword} {was}"),
                EitherOrBoth::Right(is) => format!("now has {keyword} {is}"),
            };
            visit.report(weight, words, [Term::NOTHING; 2]);
        }
    }
}

/// `None` if it is no change.
fn weight(keyword: &str, pair: EitherOrBoth<&Value>, role: Role) -> Option<Weight> {
    let is_breaking = match keyword {
        "default" => role == Role::Input && pair.has_left(),
        "x-mcp-header" => role == Role::Input && pair.has_right(),
        // Few generators give the width of an integer, so it counts only where both schemas do.
        "format" => {
            let (was, is) = pair.both()?;
            let ranges = [integer_range(was.as_str()?)?, integer_range(is.as_str()?)?];
            let (relied_on, other) = (ranges[role.relied_on()], ranges[1 - role.relied_on()]);
            relied_on.0 < other.0 || relied_on.1 > other.1
        }
        _ => false,
    };
    Some(if is_breaking { Weight::Breaking } else { Weight::AtLeastAdditive })
}

fn notes(terms: &Terms, side: &Forms, name: &str) -> Notes {
    // What is written beside a reference overrides what the definition says.
    let outermost = side.forms.iter().flat_map(|form| {
        let own = form.notes.iter().filter_map(|&note| match terms.plain(note) {
            Some(Node::Note { keyword, value }) => Some((note, keyword, value)),
            _ => None,
        });
        own.unique_by(|(note, keyword, _)| (*keyword, (*keyword != "default").then_some(*note)))
    });
    let mut notes = Notes::new();
    for (_, keyword, value) in outermost.unique_by(|(note, ..)| *note) {
        let key = canonical(value);
        terms.spend(1 + key.len() / 16);
        let says_nothing = value.is_null() || (keyword == "title" && is_generated(value, name));
        if !says_nothing {
            notes.entry(keyword.clone()).or_default().insert(key, value.clone());
        }
    }
    notes
}

/// Generators make a title of a class's name, which has no space, or of the member's name.
fn is_generated(title: &Value, name: &str) -> bool {
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase();
    title.as_str().is_some_and(|title| !title.contains(' ') || letters(title) == letters(name))
}

fn canonical(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(canonical).join(",")),
        Value::Object(members) => {
            format!(
                "{{{}}}",
                members.iter().map(|(name, one)| format!("{name:?}:{}", canonical(one))).sorted().join(",")
            )
        }
        _ => Terms::key(value),
    }
}
