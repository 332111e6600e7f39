//! A tool's input schema as a finite tree, with what each argument's name and description suggest.

use std::cell::OnceCell;
use std::ops::RangeInclusive;
use std::ptr;

use serde_json::Value;

use super::bounds::{self, NumberBounds, TextBounds};
use super::kind::{Kind, Role};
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

pub struct Form {
    pub tool: String,
    pub effect: Effect,
    pub(super) root: Slot,
    /// The words of the tool's name, without its verb.
    pub(super) subjects: Vec<String>,
    /// Of the files that its name and description speak of.
    pub(super) extensions: Vec<String>,
    /// The values that its description lists, for no argument in particular.
    pub(super) choices: Vec<String>,
}

/// What a tool does, by its annotations and its name. The order is that of a thing's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Creates,
    Reads,
    Changes,
    Deletes,
}

pub type SlotId = usize;

/// A place for one value.
pub struct Slot {
    pub id: SlotId,
    /// An array's items and a union's branches have the name of the whole.
    pub name: String,
    pub words: Vec<String>,
    /// What the tool's name and the names around this one are about.
    pub context: Vec<String>,
    pub description: String,
    pub kind: &'static Kind,
    /// The schema's `examples` and `default`.
    pub offered: Vec<Value>,
    pub is_optional: bool,
    pub is_nullable: bool,
    pub shape: Shape,
    /// The earlier member that this one must repeat, as `confirm_password` must.
    pub confirms: Option<SlotId>,
    hints: OnceCell<Vec<String>>,
    about: OnceCell<Vec<String>>,
}

pub enum Shape {
    /// An `enum`, a `const`, or the two booleans.
    Options(Vec<Value>),
    Text(TextBounds),
    /// The schema names no type, so text is only the first guess.
    Anything(TextBounds),
    Number(NumberBounds),
    Union(Vec<Slot>),
    Object(Vec<Slot>),
    /// With no `item` the list has only its tuple.
    List {
        tuple: Vec<Slot>,
        item: Option<Box<Slot>>,
        length: RangeInclusive<usize>,
    },
}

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
        Self::new(tool.name(), tool.description(), effect, tool.input_schema())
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
        let root = root.unwrap_or_else(|| reader.finish(&Merged::root(&document), place, Shape::Object(Vec::new())));
        Self {
            tool: tool.to_owned(),
            effect,
            root,
            extensions: hints::extensions_in(&summary),
            choices: hints::choices_in(description),
            subjects,
        }
    }

    /// Sorts tools so that each may find what it needs: those that need nothing, then in the order of a thing's life.
    pub fn turn(&self) -> impl Ord + use<> {
        let needs_arguments = self.root.inner().iter().any(|slot| !slot.is_optional);
        (self.effect == Effect::Deletes, needs_arguments, self.effect)
    }

    /// Every slot, each before those inside it.
    pub(super) fn slots(&self) -> Vec<&Slot> {
        let (mut found, mut waiting) = (Vec::new(), vec![&self.root]);
        while let Some(slot) = waiting.pop() {
            found.push(slot);
            waiting.extend(slot.inner().into_iter().rev());
        }
        found
    }

    /// Whether a careless value here could reach a host or a file that the run did not make, or blank out a report.
    pub(super) fn must_guard(&self, slot: &Slot) -> bool {
        matches!(slot.kind.role, Role::Address | Role::Secret) || (slot.kind.is_path() && self.effect != Effect::Reads)
    }
}

impl Slot {
    pub fn inner(&self) -> Vec<&Self> {
        match &self.shape {
            Shape::Union(slots) | Shape::Object(slots) => slots.iter().collect(),
            Shape::List { tuple, item, .. } => tuple.iter().chain(item.as_deref()).collect(),
            _ => Vec::new(),
        }
    }

    /// The values that its description spells out.
    pub fn hints(&self) -> &[String] {
        self.hints.get_or_init(|| hints::values_in(&self.description))
    }

    /// What the start of its description is about.
    pub fn about(&self) -> &[String] {
        self.about.get_or_init(|| words::subjects(&self.description).into_iter().take(12).collect())
    }

    pub fn text_bounds(&self) -> Option<&TextBounds> {
        match &self.shape {
            Shape::Text(bounds) | Shape::Anything(bounds) => Some(bounds),
            _ => None,
        }
    }

    /// Whether a value has the right type and keeps the slot's own bounds. What is inside it is barely looked at.
    pub fn allows(&self, value: &Value) -> bool {
        match (&self.shape, value) {
            (Shape::Options(options), _) if options.contains(value) => true,
            (_, Value::Null) => self.is_nullable,
            (Shape::Text(bounds), Value::String(text)) => bounds.allows(text),
            (Shape::Number(bounds), _) => value.as_f64().is_some_and(|number| bounds.allows(number)),
            (Shape::Union(branches), _) => branches.iter().any(|branch| branch.allows(value)),
            (Shape::Object(members), Value::Object(given)) => {
                members.iter().all(|member| match given.get(&member.name) {
                    Some(inner) => !matches!(member.shape, Shape::Options(_)) || member.allows(inner),
                    None => member.is_optional,
                })
            }
            (Shape::List { length, .. }, Value::Array(items)) => length.contains(&items.len()),
            (shape, _) => matches!(shape, Shape::Anything(_)),
        }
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
