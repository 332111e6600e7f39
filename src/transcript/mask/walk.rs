//! Walks over a JSON value, and the paths of its parts.

use serde_json::Value;
use serde_json_path::JsonPath;

/// The way from the root of a value to one of its parts.
#[derive(Clone, Default)]
pub struct Place<'a>(Vec<Step<'a>>);

#[derive(Clone, Copy)]
enum Step<'a> {
    Index(usize),
    Member(&'a str),
}

impl Step<'_> {
    fn follow<'v>(value: &'v Value, step: &Self) -> Option<&'v Value> {
        match *step {
            Step::Index(index) => value.get(index),
            Step::Member(name) => value.get(name),
        }
    }
}

impl<'a> Place<'a> {
    /// The name of the nearest member above it, or an empty text.
    pub fn name(&self) -> &'a str {
        self.names().next().unwrap_or_default()
    }

    /// The name of the member above that one.
    pub fn parent_name(&self) -> &'a str {
        self.names().nth(1).unwrap_or_default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn enter_member(&mut self, name: &'a str) {
        self.0.push(Step::Member(name));
    }

    pub fn enter_item(&mut self, index: usize) {
        self.0.push(Step::Index(index));
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    /// Whether the way begins with these members.
    pub fn is_under(&self, names: &[&str]) -> bool {
        self.0.len() >= names.len()
            && self.0.iter().zip(names).all(|(step, name)| matches!(step, Step::Member(member) if member == name))
    }

    /// The part of another value that is at this place.
    pub fn find_in<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        self.0.iter().try_fold(value, Step::follow)
    }

    /// The object that has the nearest member above this place, or with 2 `levels` the member above that.
    pub fn holder_in<'v>(&self, root: &'v Value, levels: usize) -> Option<&'v Value> {
        let mut members = self.0.iter().enumerate().rev().filter(|(_, step)| matches!(step, Step::Member(_)));
        self.0[..members.nth(levels - 1)?.0].iter().try_fold(root, Step::follow)
    }

    fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().rev().filter_map(|step| if let Step::Member(name) = step { Some(*name) } else { None })
    }

    /// As a JSONPath that begins with `root`.
    pub fn path(&self, root: &str) -> String {
        self.0.iter().fold(root.to_owned(), |path, step| match step {
            Step::Index(index) => format!("{path}[{index}]"),
            Step::Member(name) => member_path(&path, name),
        })
    }

    pub fn pointer(&self) -> String {
        let steps = self.0.iter().map(|step| match step {
            Step::Index(index) => format!("/{index}"),
            Step::Member(name) => member_pointer("", name),
        });
        steps.collect()
    }
}

/// Visits each string and number.
pub fn each_scalar<'a>(value: &'a Value, mut visit: impl FnMut(&Place<'a>, &'a Value)) {
    fn walk<'a>(place: &mut Place<'a>, value: &'a Value, visit: &mut impl FnMut(&Place<'a>, &'a Value)) {
        if value.is_string() || value.is_number() {
            return visit(place, value);
        }
        let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (Step::Index(index), item));
        let members = value.as_object().into_iter().flatten().map(|(name, member)| (Step::Member(name), member));
        for (step, part) in items.chain(members) {
            place.0.push(step);
            walk(place, part, visit);
            place.0.pop();
        }
    }
    walk(&mut Place(Vec::new()), value, &mut visit);
}

/// Visits every part, and a container after its contents, with the name of the nearest member above it.
pub fn each_mut(value: &mut Value, mut visit: impl FnMut(&str, &mut Value)) {
    fn walk(name: &str, value: &mut Value, visit: &mut impl FnMut(&str, &mut Value)) {
        for item in value.as_array_mut().into_iter().flatten() {
            walk(name, item, visit);
        }
        for (name, member) in value.as_object_mut().into_iter().flatten() {
            walk(name, member, visit);
        }
        visit(name, value);
    }
    walk("", value, &mut visit);
}

/// The JSON pointer of each part that the path finds. Unlike a JSONPath, a pointer can be used to change the part.
pub fn pointers(path: &JsonPath, value: &Value) -> Vec<String> {
    path.query_located(value).locations().map(|location| location.to_json_pointer()).collect()
}

/// The JSON pointer of a member, from that of its object.
pub fn member_pointer(pointer: &str, name: &str) -> String {
    format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"))
}

/// The JSONPath of a member of the object at `path`.
pub fn member_path(path: &str, name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain { format!("{path}.{name}") } else { format!("{path}[{}]", Value::from(name)) }
}

/// The name of the last member in a JSONPath.
pub fn last_name(path: &str) -> &str {
    let mut steps = path.rsplit(['.', '[']).map(|step| step.trim_matches(['"', '\'', ']']));
    steps.find(|step| step.contains(char::is_alphabetic)).unwrap_or_default()
}
