//! `--usage`: the schema of a tool or a prompt, as a page of help.

use std::ptr;

use itertools::Itertools;
use serde_json::{Value, json};

use super::arguments::parse_for_schema;
use super::callable::Callable;
use crate::mcp::{List, Tool};
use crate::report::kit::style::{BOLD, DIM};
use crate::schema::generate::{Clues, Form, Style};
use crate::schema::{Document, Merged, list};
use crate::sys::process::quote;
use crate::sys::text::{excerpt, printable, text_of};

/// A few references can describe more members than anyone could read.
const MOST_MEMBERS: usize = 500;
const MOST_LEVELS: usize = 12;
const MOST_CHOICES: usize = 50;
const MOST_DESCRIPTION: usize = 4000;
const BOUNDS: [(&str, &str); 11] = [
    ("format", "format"),
    ("pattern", "pattern"),
    ("minimum", "at least"),
    ("exclusiveMinimum", "above"),
    ("maximum", "at most"),
    ("exclusiveMaximum", "below"),
    ("multipleOf", "a multiple of"),
    ("minLength", "length at least"),
    ("maxLength", "length at most"),
    ("minItems", "items at least"),
    ("maxItems", "items at most"),
];

/// `server` holds the quoted words that name the server.
pub fn page(kind: List, entry: &Callable, server: &[String]) -> String {
    let mark = if entry.is_read_only { format!("  {DIM}read-only{DIM:#}") } else { String::new() };
    let mut page = format!("{BOLD}{}{BOLD:#}{mark}\n", excerpt(&entry.name, 128));
    page += &paragraph(entry.definition["description"].as_str().unwrap_or_default(), 2);
    page += &match members(&entry.schema) {
        none if none.is_empty() => "\nIt declares no arguments.\n".to_owned(),
        members => format!("\nArguments:\n{members}"),
    };
    let returned = members(&entry.definition["outputSchema"]);
    if !returned.is_empty() {
        page += &format!("\nResult:\n{returned}");
    }
    page + &format!("\nExample:\n  {}\n", printable(&example(kind, entry, server)))
}

fn members(schema: &Value) -> String {
    let document = Document::new(schema);
    let mut writer = Writer::default();
    writer.add_members(&Merged::root(&document), 2);
    if writer.is_cut_short {
        writer.text += "  … and more, which --format json has\n";
    }
    writer.text
}

#[derive(Default)]
struct Writer<'a> {
    text: String,
    count: usize,
    is_cut_short: bool,
    /// The `properties` of each object that is being written.
    open: Vec<&'a Value>,
}

impl<'a> Writer<'a> {
    fn add_members(&mut self, object: &Merged<'a>, indent: usize) {
        let any_form = object.with_alternatives();
        let Some(properties) = any_form.values("properties").next() else { return };
        if self.open.iter().any(|outer| ptr::eq(*outer, properties)) {
            self.text += &format!("{:indent$}{DIM}(the same members again){DIM:#}\n", "");
            return;
        }
        // What only one of several forms requires is not always required.
        let is_one_form = any_form.values("properties").count() == 1 && any_form.values("required").count() == 1;
        let (required, at_times) = (if is_one_form { &any_form } else { object }.required(), any_form.required());
        self.open.push(properties);
        for name in any_form.property_names() {
            if self.count == MOST_MEMBERS || self.open.len() > MOST_LEVELS {
                self.is_cut_short = true;
                break;
            }
            let need = match (required.contains(name), at_times.contains(name)) {
                (true, _) => Some("required"),
                (false, true) => Some("required in some forms"),
                (false, false) => None,
            };
            // The same name in several forms has one schema for each, and those are alternatives.
            self.add_member(name, &any_form.property(name), need, indent);
        }
        self.open.pop();
    }

    fn add_member(&mut self, name: &str, schema: &Merged<'a>, need: Option<&str>, indent: usize) {
        let (any_form, items) = (schema.with_alternatives(), schema.items());
        let mut facts = vec![type_of(schema)];
        facts.extend(need.map(str::to_owned));
        facts.extend(any_form.values("default").next().map(|value| format!("default {}", short(value))));
        for (keyword, words) in BOUNDS {
            let bound = any_form.values(keyword).find(|bound| !bound.is_boolean());
            facts.extend(bound.map(|bound| format!("{words} {}", excerpt(&text_of(bound), 120))));
        }
        facts.extend(any_form.values("deprecated").any(|is| is == true).then(|| "deprecated".to_owned()));
        self.count += 1;
        self.text += &format!("{:indent$}{BOLD}{}{BOLD:#}  {}\n", "", excerpt(name, 128), facts.join(", "));
        let description = any_form.values("description").chain(items.values("description")).find_map(Value::as_str);
        self.text += &paragraph(description.unwrap_or_default(), indent + 4);
        for (words, schema) in [("One of", &any_form), ("Each one of", &items.with_alternatives())] {
            if let Some(choices) = choices(schema) {
                self.text += &paragraph(&format!("{words}: {choices}"), indent + 4);
            }
        }
        self.add_members(schema, indent + 4);
        self.add_members(&items, indent + 4);
    }
}

fn type_of(schema: &Merged<'_>) -> String {
    let item_types = schema.item_types();
    let named = |name| match name {
        "array" if !item_types.is_empty() => format!("array of {}", item_types.join("|")),
        name => name.to_owned(),
    };
    match schema.types() {
        types if types.is_empty() => "any".to_owned(),
        types => excerpt(&types.into_iter().sorted_by_key(|name| *name == "null").map(named).join(" or "), 120),
    }
}

fn choices(schema: &Merged<'_>) -> Option<String> {
    let mut values = schema.values("enum").flat_map(list).chain(schema.values("const")).unique();
    let shown = values.by_ref().take(MOST_CHOICES).map(short).join(", ");
    (!shown.is_empty()).then(|| if values.next().is_some() { shown + ", …" } else { shown })
}

fn short(value: &Value) -> String {
    excerpt(&value.to_string(), 120)
}

/// Wrapped and indented, with its own line breaks kept.
fn paragraph(text: &str, indent: usize) -> String {
    let (margin, mut characters) = (" ".repeat(indent), text.trim().chars());
    let mut text: String = characters.by_ref().take(MOST_DESCRIPTION).collect();
    text.extend(characters.next().map(|_| '…'));
    if text.is_empty() {
        return text;
    }
    let options = textwrap::Options::new(indent.max(20) + 80).initial_indent(&margin).subsequent_indent(&margin);
    textwrap::fill(&printable(&text), options.break_words(false)) + "\n"
}

/// A command line with a likely value for each required argument.
fn example(kind: List, entry: &Callable, server: &[String]) -> String {
    let annotations = json!({"readOnlyHint": entry.is_read_only || kind == List::PROMPTS});
    let as_tool = Tool::new(json!({"name": entry.name, "inputSchema": entry.schema, "annotations": annotations}));
    let arguments = as_tool.map(|tool| Clues::default().styled(&Form::of_tool(&tool), Style::Least).arguments);
    let arguments = arguments.unwrap_or_default();
    let word = |(key, value): (&String, &Value)| {
        let plain = format!("{key}={}", text_of(value));
        let means_the_same =
            parse_for_schema(std::slice::from_ref(&plain), &entry.schema).is_ok_and(|read| read[key] == *value);
        let is_simple = means_the_same && !value.is_array() && !value.is_object() && !plain.contains(char::is_control);
        quote(&if is_simple { plain } else { format!("{key}:={value}") })
    };
    let (before, command) = server.split_at(server.iter().position(|word| word == "--").unwrap_or(server.len()));
    let mut words = vec!["mcp-lab call".to_owned()];
    words.extend_from_slice(before);
    // A server's word must not pass for one of our options.
    let is_option = |word: &str| word.trim_start_matches(['\'', '"']).starts_with('-');
    let typed: Vec<_> = arguments.as_object().into_iter().flatten().map(word).collect();
    match kind {
        List::PROMPTS if is_option(&entry.name) => words.push(quote(&format!("--prompt={}", entry.name))),
        List::PROMPTS => words.extend(["--prompt".to_owned(), quote(&entry.name)]),
        _ if is_option(&entry.name) => words.push("TOOL".to_owned()),
        _ => words.push(quote(&entry.name)),
    }
    if typed.iter().any(|word| is_option(word)) {
        words.extend(["--arguments".to_owned(), quote(&arguments.to_string())]);
    } else {
        words.extend(typed);
    }
    words.extend_from_slice(command);
    words.join(" ")
}
