//! How an answer falls short of a step: at which path, what was expected and what came.

use serde_json::Value;
use serde_json_path::{JsonPath, NormalizedPath, PathElement};

use super::operators::{Operator, Test, length};
use super::template::{Variables, quote_for_path};
use crate::schema::type_name;
use crate::sys::text::{counted, short_list};
use crate::transcript::is_suspect_name;
use crate::transcript::mask::{self, Difference, walk};

/// How many values one operator reports. Each operator has its own share, so that none crowds out another.
const MOST_SHOWN: usize = 10;

/// Nothing in it is redacted or cut short yet.
#[derive(Debug, Default)]
pub struct Unmet {
    pub shortfalls: Vec<Shortfall>,
    /// What the values alone do not say.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct Shortfall {
    /// What the expected value is the operand of. `None` if the two should be equal.
    pub operator: Option<String>,
    pub difference: Difference,
}

/// A path, as the script writes it and with its variables filled in.
pub struct Place<'a> {
    pub written: &'a str,
    pub path: &'a JsonPath,
    pub variables: &'a Variables,
}

impl Shortfall {
    /// With the expected side as a script writes it, such as `{"at_least": 4}`. `redact` sees the bare operand.
    pub fn into_difference(self, redact: impl FnOnce(&mut Difference)) -> Difference {
        let Self { operator, mut difference } = self;
        // These give nothing away, even of a password.
        let is_about_shape = matches!(operator.as_deref(), Some("exists" | "count" | "length" | "type"));
        let harmless = difference.expected.take_if(|_| is_about_shape);
        redact(&mut difference);
        if let Some(operator) = operator {
            difference.expected =
                harmless.or(difference.expected).map(|operand| Value::from_iter([(operator, operand)]));
        }
        difference
    }
}

impl Unmet {
    pub fn add(&mut self, path: &str, operator: Option<&str>, expected: Option<&Value>, actual: Option<&Value>) {
        let difference = Difference { path: path.to_owned(), expected: expected.cloned(), actual: actual.cloned() };
        self.shortfalls.push(Shortfall { operator: operator.map(str::to_owned), difference });
    }

    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// For a test that does not hold.
    pub fn explain(&mut self, test: &Test, place: &Place<'_>, answer: &Value) {
        let found = place.path.query_located(answer);
        let operator = (!matches!(test.operator, Operator::Equals)).then_some(test.name.as_str());
        if found.is_empty() {
            self.add(place.written, operator, Some(&test.operand), None);
            return self.note(nearest(place, answer));
        }
        if let Operator::Count(_) = test.operator {
            let first = Value::from_iter(found.nodes().take(MOST_SHOWN).cloned());
            self.add(place.written, operator, Some(&test.operand), Some(&first));
            return self.note(format!("{} finds {}", place.written, counted(found.len(), "value")));
        }
        let limit = self.shortfalls.len() + MOST_SHOWN;
        let mut left_out = 0;
        for one in found.iter().filter(|one| !test.accepts(one.node())) {
            if self.shortfalls.len() >= limit {
                left_out += 1;
                continue;
            }
            let path = concrete(one.location());
            if operator.is_none() {
                for mut difference in mask::differences(&test.operand, one.node()) {
                    difference.path.replace_range(.."$".len(), &path);
                    self.shortfalls.push(Shortfall { operator: None, difference });
                }
                continue;
            }
            self.add(&path, operator, Some(&test.operand), Some(one.node()));
            match (&test.operator, length(one.node())) {
                (Operator::Length(_), Some(length)) => self.note(format!("{path} has the length {length}")),
                (Operator::AtLeast | Operator::AtMost, _) if !one.node().is_number() => {
                    self.note(format!("{path} is no number"));
                }
                _ => {}
            }
        }
        left_out += self.shortfalls.len().saturating_sub(limit);
        self.shortfalls.truncate(limit);
        if left_out > 0 {
            self.note(format!("{} falls short in {left_out} more", place.written));
        }
    }
}

/// Such as `$.rooms[2].id`, where the script says `$.rooms[*].id`.
fn concrete(location: &NormalizedPath<'_>) -> String {
    location.iter().fold("$".to_owned(), |path, element| match element {
        PathElement::Name(name) => walk::member_path(&path, name),
        PathElement::Index(index) => format!("{path}[{index}]"),
    })
}

/// Says what there is at the deepest point that a path still reaches.
fn nearest(place: &Place<'_>, answer: &Value) -> String {
    let reach = |start: &str| {
        JsonPath::parse(&place.variables.fill_text(start, quote_for_path).ok()?).ok()?.query(answer).first()
    };
    let mut starts = place.written.rmatch_indices(['.', '[']).map(|(at, _)| &place.written[..at]);
    match starts.find_map(|start| Some((start, reach(start)?))).unwrap_or(("$", answer)) {
        (start, Value::Object(members)) if !members.is_empty() => {
            format!("{start} has: {}", short_list(members.keys()))
        }
        (start, Value::Array(items)) => format!("{start} has {}", counted(items.len(), "item")),
        (start, value) if is_suspect_name(walk::last_name(start)) => {
            format!("{start} is of the type {}", type_name(value))
        }
        (start, value) => format!("{start} is {value}"),
    }
}
