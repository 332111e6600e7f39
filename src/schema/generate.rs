//! Makes up values for a schema: arguments for a tool, or the answer to a form.

use serde_json::{Map, Value, json};

pub use super::clues::Clues;
use super::clues::{ANY_TEXT, LONGEST_TEXT, is_issued, text_by_format};
use super::resolve::Document;
use super::walk::{list, required};

/// Text that breaks careless quoting, encoding and line framing.
pub const AWKWARD_TEXT: &str = "Año \"1\" 50% 日本 😀\u{2028}\nfin";

const DEEPEST: usize = 12;
const MOST_VALUES: usize = 500;
/// Compiling a pattern counts as making this many values.
const PATTERN_COST: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Every member, with the value most likely to be accepted.
    Full,
    /// Only what is required.
    Least,
    /// Every member, with accents, quotes, fractions and the last of each choice.
    Awkward,
    /// Every member, with empty text, zero, false, empty arrays and null where they are allowed.
    Empty,
    /// As `Full`, with this option of each choice, counted round from 0.
    Choice(usize),
}

/// An object that fits the schema, as far as its usual keywords say.
pub fn object(schema: &Value, style: Style, clues: &Clues) -> Value {
    let built = Builder { document: Document::new(schema), style, clues, left: MOST_VALUES }.value(schema, "", 0);
    if built.is_object() { built } else { json!({}) }
}

struct Builder<'a> {
    document: Document<'a>,
    style: Style,
    clues: &'a Clues,
    /// How many more values may be made.
    left: usize,
}

impl<'a> Builder<'a> {
    fn value(&mut self, schema: &'a Value, name: &str, depth: usize) -> Value {
        if depth > DEEPEST || self.left == 0 {
            return Value::Null;
        }
        self.left = self.left.saturating_sub(if schema.get("pattern").is_some() { PATTERN_COST } else { 1 });
        if let Some(fixed) = schema.get("const").or_else(|| self.choose(&schema["enum"], Value::is_null)) {
            return fixed.clone();
        }
        let mut parts = Vec::from_iter(self.document.referent(schema));
        for keyword in ["anyOf", "oneOf"] {
            parts.extend(self.choose(&schema[keyword], |option| option["type"] == "null"));
        }
        parts.extend(list(&schema["allOf"]).iter().take(self.left));

        let kind = self.choose(&schema["type"], |kind| kind == "null").unwrap_or(&schema["type"]).as_str();
        let mut built = match kind.or(schema.get("properties").map(|_| "object")) {
            Some("object") => self.members(schema, depth).into(),
            Some("array") => self.items(schema, name, depth).into(),
            Some("integer") => self.number(schema, name, true),
            Some("number") => self.number(schema, name, false),
            Some("boolean") => (self.style == Style::Awkward).into(),
            Some("null") => Value::Null,
            None if !parts.is_empty() => Value::Null,
            _ => self.text(schema, name).into(),
        };
        for part in parts {
            match (&mut built, self.value(part, name, depth + 1)) {
                (Value::Object(members), Value::Object(more)) => members.extend(more),
                (Value::Null, value) => built = value,
                (_, value) if part.get("const").is_some() => built = value,
                _ => {}
            }
        }
        built
    }

    fn choose(&self, choices: &'a Value, is_null: impl Fn(&Value) -> bool) -> Option<&'a Value> {
        let choices = choices.as_array()?;
        let mut real = choices.iter().filter(|choice| !is_null(choice));
        match self.style {
            Style::Empty => choices.iter().find(|choice| is_null(choice)).or_else(|| real.take(2).last()),
            Style::Awkward => real.next_back(),
            Style::Full | Style::Least => real.next(),
            Style::Choice(number) => real.cycle().nth(number),
        }
        .or(choices.first())
    }

    fn members(&mut self, schema: &'a Value, depth: usize) -> Map<String, Value> {
        let mut names: Vec<_> = required(schema).take(MOST_VALUES).collect();
        // Optional members stop early, so that a recursive schema ends in a valid value.
        if self.style != Style::Least && depth < DEEPEST / 3 {
            let declared = schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
            names.extend(declared.filter(|name| !is_issued(name)).take(MOST_VALUES - names.len()));
        }
        let mut members = Map::new();
        for name in names {
            let member = &schema["properties"][name];
            if !members.contains_key(name) && self.left > 0 && member != false {
                members.insert(name.to_owned(), self.value(member, name, depth + 1));
            }
        }
        members
    }

    fn items(&mut self, schema: &'a Value, name: &str, depth: usize) -> Vec<Value> {
        let tuple = schema["prefixItems"].as_array().or(schema["items"].as_array()).map_or(&[][..], Vec::as_slice);
        let wanted = usize::from(self.style != Style::Empty && depth < DEEPEST / 2).max(tuple.len());
        let length = wanted.min(limit(schema, "maxItems", usize::MAX)).max(limit(schema, "minItems", 0)).min(self.left);
        (0..length).map(|n| self.value(tuple.get(n).unwrap_or(&schema["items"]), name, depth + 1)).collect()
    }

    /// Always small, since a number is often a count or a duration.
    fn number(&self, schema: &Value, name: &str, whole: bool) -> Value {
        let wanted = match self.style {
            Style::Empty => 0.0,
            Style::Awkward if whole => 2.0,
            Style::Awkward => 0.5,
            _ => self.clues.get(name).and_then(Value::as_f64).unwrap_or(1.0),
        };
        let step = schema["multipleOf"].as_f64().filter(|step| *step > 0.0).or(whole.then_some(1.0));
        let margin = step.unwrap_or(0.25);
        let low = schema["exclusiveMinimum"].as_f64().map(|low| low + margin).or(schema["minimum"].as_f64());
        let high = schema["exclusiveMaximum"].as_f64().map(|high| high - margin).or(schema["maximum"].as_f64());
        let number = wanted.min(high.unwrap_or(f64::MAX)).max(low.unwrap_or(f64::MIN));
        let number = step.map_or(number, |step| (number / step).ceil() * step);
        if number.fract() == 0.0 && number.abs() < 9e15 { (number as i64).into() } else { number.into() }
    }

    fn text(&self, schema: &Value, name: &str) -> String {
        let offered = [&schema["examples"][0], &schema["default"]].into_iter().find_map(Value::as_str);
        let formatted = schema["format"].as_str().and_then(text_by_format);
        let is_free = formatted.is_none() && schema.get("pattern").is_none();
        let mut text = match self.style {
            // Text that has a likelier value keeps it, or the call would end at "not found".
            Style::Awkward if is_free && offered.is_none() && self.clues.text_for(name) == ANY_TEXT => {
                AWKWARD_TEXT.to_owned()
            }
            Style::Empty if is_free => String::new(),
            _ => offered.or(formatted).map_or_else(|| self.clues.text_for(name), str::to_owned),
        };
        if let Some(pattern) = schema["pattern"].as_str().and_then(linear_pattern)
            && !pattern.is_match(&text)
        {
            let common = ["a", "A", "1", "abc123", "2099-01-15", "10:00"];
            let description = schema["description"].as_str().unwrap_or_default();
            let words = description.split([' ', ',', '\'', '"', '`', '(', ')']).take(100);
            text = common.into_iter().chain(words).find(|other| pattern.is_match(other)).map_or(text, str::to_owned);
        }
        let length = text.chars().count().max(limit(schema, "minLength", 0).min(LONGEST_TEXT));
        text.chars().chain(std::iter::repeat('a')).take(length.min(limit(schema, "maxLength", usize::MAX))).collect()
    }
}

fn limit(schema: &Value, keyword: &str, otherwise: usize) -> usize {
    schema[keyword].as_u64().and_then(|limit| limit.try_into().ok()).unwrap_or(otherwise)
}

fn linear_pattern(pattern: &str) -> Option<regex::Regex> {
    regex::RegexBuilder::new(pattern).size_limit(1 << 20).build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const STYLES: [Style; 5] = [Style::Full, Style::Least, Style::Awkward, Style::Empty, Style::Choice(3)];

    #[test]
    fn every_style_fits_the_schema() {
        let schema = json!({
            "type": "object",
            "required": ["node", "code", "pair", "both"],
            "additionalProperties": false,
            "properties": {
                "node": {"$ref": "#/$defs/Node"},
                "code": {"type": "string", "pattern": "^RES-[0-9]{4}$", "description": "An id such as `RES-0001`."},
                "pair": {"type": "array", "prefixItems": [{"type": "boolean"}, {"const": 7}], "minItems": 2},
                "both": {"allOf": [{"properties": {"a": {"type": "integer"}}, "required": ["a"]}, {"type": "object", "required": ["b"]}]},
                "maybe": {"anyOf": [{"type": "null"}, {"type": "string", "minLength": 6, "maxLength": 8}]},
                "size": {"type": ["integer", "null"], "exclusiveMinimum": 10, "multipleOf": 4},
                "share": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
                "colour": {"type": "string", "oneOf": [{"const": "red", "title": "Red"}, {"const": "blue", "title": "Blue"}]},
                "day": {"type": "string", "format": "date"},
                "never": false,
            },
            "$defs": {"Node": {"type": "object", "required": ["children"], "properties": {
                "next": {"$ref": "#/$defs/Node"}, "children": {"type": "array", "items": {"$ref": "#/$defs/Node"}},
            }}},
        });
        let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
        let built = STYLES.map(|style| object(&schema, style, &Clues::default()));
        for value in &built {
            validator.validate(value).unwrap_or_else(|error| panic!("{error} in {value}"));
        }
        assert_eq!(
            built.each_ref().map(|value| value["share"].as_f64()),
            [Some(0.75), None, Some(0.5), Some(0.25), Some(0.75)]
        );
        assert_eq!((&built[3]["maybe"], &built[4]["colour"]), (&Value::Null, &json!("blue")));
    }

    #[test]
    fn an_endless_schema_gives_a_small_value() {
        let wide = json!({"type": "array", "minItems": u64::MAX, "items": {"$ref": "#"}});
        let schema = json!({"required": ["a", "b"], "properties": {"a": wide, "b": {"minLength": u64::MAX}}});
        assert!(STYLES.iter().all(|style| object(&schema, *style, &Clues::default()).to_string().len() < 100_000));
    }

    #[test]
    fn ids_in_results_become_arguments() {
        let mut clues = Clues::default();
        clues.gather(&json!({"rooms": [{"id": "room-001", "seats": 400}]}));
        let schema = json!({"properties": {"roomId": {"type": "string"}, "seats": {"type": "integer"}}});
        assert_eq!(object(&schema, Style::Full, &clues), json!({"roomId": "room-001", "seats": 1}));
    }
}
