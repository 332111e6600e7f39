//! Reads a tool's definition into a [`Form`].

use std::cell::OnceCell;
use std::ptr;

use serde_json::Value;

use super::bounds::{self, NumberBounds, TextBounds};
use super::form::{Effect, Form, Shape, Slot, SlotId};
use super::kind::Kind;
use super::pattern::Pattern;
use super::{hints, words};
use crate::mcp::Tool;
use crate::schema::{Document, Merged, list};

const DEEPEST: usize = 24;
/// Past this many slots only what is required is read, and past four times as many, nothing.
const MOST_SLOTS: usize = 500;
/// Compiling a pattern counts as reading this many slots.
const PATTERN_COST: usize = 10;
const MOST_OPTIONS: usize = 200;
const MOST_DESCRIPTION: usize = 2000;

/// What a slot takes from the one around it.
#[derive(Clone, Copy)]
struct Place<'p> {
    name: &'p str,
    description: &'p str,
    context: &'p [String],
}

struct Reader<'a> {
    docstring: &'a str,
    tool_words: Vec<String>,
    /// The schemas that are being read, from the root down.
    open: Vec<&'a Value>,
    /// The unions among them of which one branch is being read.
    decided: Vec<&'a Value>,
    work: usize,
    made: usize,
}

impl Form {
    pub fn of_tool(tool: &Tool) -> Self {
        let name = words::split(tool.name());
        let verbs: Vec<_> = words::split(tool.description()).into_iter().take(1).collect();
        let effect = if tool.is_read_only() {
            Effect::Reads
        } else if words::speaks_of_deleting(&name) {
            Effect::Deletes
        } else if words::speaks_of_creating(&name) || words::speaks_of_creating(&verbs) {
            Effect::Creates
        } else if words::speaks_of_deleting(&verbs) {
            Effect::Deletes
        } else {
            Effect::Changes
        };
        let is_marked_destructive = tool.definition()["annotations"]["destructiveHint"] == true;
        Self { is_marked_destructive, ..Self::new(tool.name(), tool.description(), effect, tool.input_schema()) }
    }

    pub(super) fn new(tool: &str, description: &str, effect: Effect, schema: &Value) -> Self {
        let document = Document::new(schema);
        let summary = format!("{tool} {}", &description[..description.floor_char_boundary(MOST_DESCRIPTION)]);
        let subjects = words::subjects(tool);
        let tool_words = words::split(&summary);
        let mut reader =
            Reader { docstring: description, tool_words, open: Vec::new(), decided: Vec::new(), work: 0, made: 0 };
        let place = Place { name: "", description: "", context: &subjects };
        let root = reader.slot(&Merged::root(&document), place);
        let is_unreadable = root.is_none();
        let root = root.unwrap_or_else(|| reader.finish(&Merged::root(&document), place, Shape::Object(Vec::new())));
        let mut form = Self {
            tool: tool.to_owned(),
            may_delete: false,
            effect,
            is_marked_destructive: false,
            root,
            is_unreadable,
            extensions: hints::extensions_in(&summary),
            choices: hints::choices_in(description),
            subjects,
        };
        let options = form.slots().into_iter().flat_map(|slot| match &slot.shape {
            Shape::Options(options) => options.iter().filter_map(Value::as_str).flat_map(words::split).collect(),
            _ => words::split(&slot.description),
        });
        form.may_delete = words::speaks_of_deleting(&Vec::from_iter(options.chain(reader.tool_words)));
        form
    }
}

impl<'a> Reader<'a> {
    /// `None` if no value of a bounded size fits.
    fn slot(&mut self, schema: &Merged<'a>, place: Place<'_>) -> Option<Slot> {
        self.work += 1;
        let times_open = |part: &&Value| self.open.iter().filter(|open| ptr::eq(**open, *part)).count();
        // A schema may hold itself once, so that recursion is tried and still ends.
        let is_endless = schema.parts.first().is_some_and(|part| times_open(part) > 1);
        let is_forbidden = schema.parts.iter().any(|part| *part == false);
        if is_endless || is_forbidden || self.open.len() > DEEPEST || self.work > 4 * MOST_SLOTS {
            return None;
        }
        let own = schema.values("description").find_map(Value::as_str);
        let place = Place { description: own.unwrap_or(place.description), ..place };
        let depth = self.open.len();
        self.open.push(schema.parts.first().copied().unwrap_or(&Value::Null));
        let slot = match self.open_union(schema) {
            Some(union) => self.union(schema, union, place),
            None => self.typed(schema, place),
        };
        self.open.truncate(depth);
        slot
    }

    fn open_union(&self, schema: &Merged<'a>) -> Option<&'a Value> {
        let mut unions = schema.values("anyOf").chain(schema.values("oneOf"));
        unions.find(|union| !list(union).is_empty() && !self.decided.iter().any(|done| ptr::eq(*done, *union)))
    }

    /// Each branch is read together with the keywords beside the union.
    fn union(&mut self, schema: &Merged<'a>, union: &'a Value, place: Place<'_>) -> Option<Slot> {
        self.decided.push(union);
        let mut branches = Vec::new();
        for branch in list(union).iter().take(MOST_OPTIONS) {
            let together = schema.merge([branch].into_iter().chain(schema.parts.iter().copied()));
            branches.extend(self.slot(&together, place));
        }
        self.decided.pop();
        self.one_of(schema, place, branches)
    }

    fn typed(&mut self, schema: &Merged<'a>, place: Place<'_>) -> Option<Slot> {
        let listed = schema.values("const").next().map(std::slice::from_ref).or(schema.values("enum").next().map(list));
        if let Some(listed) = listed {
            let options = listed.iter().take(MOST_OPTIONS).cloned();
            let branches = options.map(|option| self.finish(schema, place, Shape::Options(vec![option]))).collect();
            return self.one_of(schema, place, branches);
        }
        let declared = schema.values("type").next();
        let mut types =
            Vec::from_iter(declared.into_iter().chain(declared.map_or(&[][..], list)).filter_map(Value::as_str));
        if types.is_empty() {
            let is_object = schema.has("properties") || schema.has("required") || self.open.len() == 1;
            types.push(if is_object {
                "object"
            } else if schema.has("items") {
                "array"
            } else {
                ""
            });
        }
        let mut branches = Vec::new();
        for name in types.into_iter().take(8) {
            if let Some(shape) = self.shape(schema, name, place) {
                branches.push(self.finish(schema, place, shape));
            }
        }
        self.one_of(schema, place, branches)
    }

    fn shape(&mut self, schema: &Merged<'a>, type_name: &str, place: Place<'_>) -> Option<Shape> {
        // A union that was decided for this value is open again for the values inside it.
        let decided = std::mem::take(&mut self.decided);
        let shape = match type_name {
            "object" => self.members(schema, place).map(Shape::Object),
            "array" => self.items(schema, place),
            "integer" | "number" => Some(Shape::Number(NumberBounds::read(schema, type_name == "integer"))),
            "boolean" => Some(Shape::Options(vec![false.into(), true.into()])),
            "null" => Some(Shape::Options(vec![Value::Null])),
            "string" => Some(Shape::Text(self.text_bounds(schema))),
            _ => Some(Shape::Anything(self.text_bounds(schema))),
        };
        self.decided = decided;
        shape
    }

    fn text_bounds(&mut self, schema: &Merged<'a>) -> TextBounds {
        let source = schema.values("pattern").find_map(Value::as_str);
        if source.is_some() {
            self.work += PATTERN_COST;
        }
        TextBounds::read(schema, source.and_then(Pattern::new))
    }

    fn members(&mut self, schema: &Merged<'a>, place: Place<'_>) -> Option<Vec<Slot>> {
        let (declared, required) = (schema.property_names(), schema.required());
        let undeclared = required.iter().copied().filter(|name| schema.property(name).is_absent());
        let mut names: Vec<_> = declared.into_iter().chain(undeclared).enumerate().collect();
        // The required ones are read first, so that they are not the ones that a limit cuts off.
        names.sort_by_key(|(_, name)| !required.contains(name));
        let context = [place.context, &words::subjects(place.name)].concat();
        let mut members = Vec::new();
        for (position, name) in names {
            let is_optional = !required.contains(name);
            if is_optional && self.work > MOST_SLOTS {
                break;
            }
            let description = hints::line_about(name, self.docstring).unwrap_or_default();
            match self.slot(&schema.property(name), Place { name, description, context: &context }) {
                Some(member) => members.push((position, Slot { is_optional, ..member })),
                None if is_optional => {}
                None => return None,
            }
        }
        members.sort_by_key(|(position, _)| *position);
        let mut members: Vec<_> = members.into_iter().map(|(_, member)| member).collect();
        for index in 0..members.len() {
            members[index].confirms = confirmed_by(&members[index], &members[..index]);
        }
        let of_map = schema.merge(schema.values("additionalProperties"));
        // A map declares no member, so it gets one to hold a value.
        if members.is_empty() && !place.name.is_empty() && !schema.has("propertyNames") {
            let entry = self.slot(&of_map, Place { name: "name", description: "", context: &context });
            members.extend(entry.map(|entry| Slot { is_optional: !schema.has("minProperties"), ..entry }));
        }
        Some(members)
    }

    fn items(&mut self, schema: &Merged<'a>, place: Place<'_>) -> Option<Shape> {
        let length = bounds::length(schema, "minItems", "maxItems");
        let listed = schema.values("prefixItems").chain(schema.values("items")).find_map(Value::as_array);
        let mut tuple = Vec::new();
        for entry in listed.into_iter().flatten().take(*length.end()) {
            tuple.push(self.slot(&schema.merge([entry]), place)?);
        }
        let rest = schema.merge(schema.values("items").filter(|items| !items.is_array()));
        let needs_more = *length.start() > tuple.len();
        let item = if tuple.is_empty() || needs_more { self.slot(&rest, place).map(Box::new) } else { None };
        (item.is_some() || !needs_more).then_some(Shape::List { tuple, item, length })
    }

    /// Null becomes a flag, and the branches that are single values become one list of options.
    fn one_of(&mut self, schema: &Merged<'a>, place: Place<'_>, all: Vec<Slot>) -> Option<Slot> {
        let (mut options, mut branches, mut is_nullable) = (Vec::new(), Vec::new(), false);
        for branch in all {
            is_nullable |= branch.is_nullable;
            match branch.shape {
                Shape::Options(values) => options.extend(values),
                _ => branches.push(branch),
            }
        }
        is_nullable |= options.contains(&Value::Null);
        options.retain(|option| !option.is_null());
        if options.is_empty() && branches.is_empty() && is_nullable {
            options.push(Value::Null);
        }
        if !options.is_empty() {
            branches.insert(0, self.finish(schema, place, Shape::Options(options)));
        }
        let slot =
            if branches.len() > 1 { self.finish(schema, place, Shape::Union(branches)) } else { branches.pop()? };
        Some(Slot { is_nullable, ..slot })
    }

    fn finish(&mut self, schema: &Merged<'a>, place: Place<'_>, shape: Shape) -> Slot {
        self.made += 1;
        let description = &place.description[..place.description.floor_char_boundary(MOST_DESCRIPTION)];
        let words = words::split(place.name);
        let format = schema.values("format").find_map(Value::as_str);
        let examples = schema.values("examples").flat_map(list).chain(schema.values("example"));
        Slot {
            id: self.made,
            name: place.name.to_owned(),
            kind: Kind::of(format, &words, description, &self.tool_words),
            words,
            context: place.context.to_vec(),
            description: description.to_owned(),
            offered: examples
                .chain(schema.values("default"))
                .filter(|value| !value.is_null())
                .take(8)
                .cloned()
                .collect(),
            is_optional: false,
            is_nullable: false,
            shape,
            confirms: None,
            hints: OnceCell::new(),
            about: OnceCell::new(),
        }
    }
}

fn confirmed_by(slot: &Slot, earlier: &[Slot]) -> Option<SlotId> {
    let rest = Vec::from_iter(slot.words.iter().filter(|word| !word.starts_with("confirm")));
    let is_repeated = |other: &&Slot| other.text_bounds().is_some() && other.words.iter().eq(rest.iter().copied());
    let may_confirm = rest.len() < slot.words.len() && slot.text_bounds().is_some();
    earlier.iter().filter(|_| may_confirm).find(is_repeated).map(|other| other.id)
}
