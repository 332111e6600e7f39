//! What a step demands of its answer, and what it takes from it.

use std::cmp::Ordering;

use regex::Regex;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::template::{TemplateError, Variables, quote_for_path};
use crate::jsonrpc::number;
use crate::sys::text::{closest, excerpt};
use crate::transcript::mask::{self, Difference, Mask, view};

const OPERATORS: [&str; 10] =
    ["equals", "not", "contains", "matches", "exists", "count", "length", "type", "at_least", "at_most"];
const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];

/// Both parts may hold variables.
#[derive(Clone, Debug)]
pub struct Expectation {
    pub path: String,
    /// A value to be equal to, or an object of operators.
    pub wanted: Value,
    pub line: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Capture {
    pub name: String,
    pub path: String,
    pub pattern: Option<String>,
    pub is_optional: bool,
    pub line: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error(transparent)]
    Template(#[from] TemplateError),
    #[error("{0}")]
    Syntax(String),
}

enum Test {
    Exists(bool),
    Count(u64),
    /// Must hold for each thing found, and something must be found.
    Each(String, Box<dyn Fn(&Value) -> bool>),
    Equals(Value),
}

impl Expectation {
    /// Finds what is wrong with the expectation itself.
    pub fn vet(&self, variables: &Variables) -> Result<(), Unusable> {
        parse_path(&self.path, variables).and(self.tests(variables)).map(drop)
    }

    /// `None` if it holds. Otherwise says what was wanted, beside what was found.
    pub fn check(&self, answer: &Value, variables: &Variables) -> Result<Option<(String, Vec<Difference>)>, Unusable> {
        let found = parse_path(&self.path, variables)?.query(answer).all();
        let shown = self.path.as_str();
        let unmet = |wanted: String, actual: Option<&Value>| {
            let difference = Difference { path: shown.to_owned(), expected: None, actual: actual.cloned() };
            Some((format!("{shown} should {wanted}"), actual.map(|_| difference).into_iter().collect()))
        };
        for test in self.tests(variables)? {
            let failure = match test {
                Test::Exists(false) => found.first().and_then(|one| unmet("not exist".into(), Some(one))),
                Test::Count(count) if found.len() as u64 == count => None,
                Test::Count(count) => unmet(format!("find {count}, and finds {}", found.len()), None),
                _ if found.is_empty() => Some((format!("{shown} finds nothing{}", hint(shown, answer)), Vec::new())),
                Test::Exists(true) => None,
                Test::Each(wanted, holds) => {
                    found.iter().find(|one| !holds(one)).and_then(|one| unmet(wanted, Some(one)))
                }
                Test::Equals(wanted) => found.iter().find(|one| !mask::is_match(&wanted, one)).map(|one| {
                    let mut differences = mask::differences(&wanted, one);
                    differences.iter_mut().for_each(|inner| inner.path.replace_range(..1, shown));
                    (format!("{shown} has another value"), differences)
                }),
            };
            if failure.is_some() {
                return Ok(failure);
            }
        }
        Ok(None)
    }

    fn tests(&self, variables: &Variables) -> Result<Vec<Test>, Unusable> {
        match self.wanted.as_object().filter(|operators| !operators.is_empty()) {
            Some(operators) => operators.iter().map(|(name, operand)| test(name, operand, variables)).collect(),
            None => Ok(vec![Test::Equals(variables.fill(&self.wanted)?)]),
        }
    }
}

impl Capture {
    /// The mask that hides what this captures.
    pub fn mask(&self, variables: &Variables) -> Result<Mask, Unusable> {
        let pattern = self.pattern.as_deref().map(|pattern| parse_pattern(pattern, variables)).transpose()?;
        Ok(Mask { path: Some(parse_path(&self.path, variables)?), pattern, name: Some(self.name.clone()) })
    }
}

/// The first value that a capture's mask finds.
pub fn find(mask: &Mask, answer: &Value) -> Option<Value> {
    mask.path.as_ref()?.query(answer).into_iter().find_map(|value| match &mask.pattern {
        Some(pattern) => {
            let found = pattern.captures(value.as_str()?)?;
            Some(found.get(1).or(found.get(0))?.as_str().into())
        }
        None => Some(value.clone()).filter(|value| !value.is_null()),
    })
}

pub fn parse_path(template: &str, variables: &Variables) -> Result<JsonPath, Unusable> {
    JsonPath::parse(&variables.fill_text(template, quote_for_path)?).map_err(|_| {
        let rule = "it begins with `$`, and a name with a `-`, `/` or space goes in ['brackets']";
        Unusable::Syntax(format!("this is not a JSONPath such as $.result.content[0].text; {rule}"))
    })
}

pub fn parse_pattern(template: &str, variables: &Variables) -> Result<Regex, Unusable> {
    Regex::new(&variables.fill_text(template, regex::escape)?).map_err(|error| {
        let cause = error.to_string();
        let cause = cause.lines().next_back().unwrap_or_default().trim_start_matches("error: ");
        Unusable::Syntax(format!("this is not a regular expression ({cause})"))
    })
}

/// Names the members at the deepest point that a path still reaches.
pub fn hint(path: &str, answer: &Value) -> String {
    let reached = path.rmatch_indices(['.', '[']).find_map(|(at, _)| {
        let start = path.get(..at)?;
        Some((start, JsonPath::parse(start).ok()?.query(answer).first()?))
    });
    match reached {
        Some((start, Value::Object(members))) => {
            format!(
                "; {start} has: {}",
                excerpt(&members.keys().map(String::as_str).collect::<Vec<_>>().join(", "), 200)
            )
        }
        _ => String::new(),
    }
}

fn test(operator: &str, template: &Value, variables: &Variables) -> Result<Test, Unusable> {
    let takes = |what: &str| Unusable::Syntax(format!("`{operator}` takes {what}"));
    let operand = variables.fill(template)?;
    let shown = excerpt(&operand.to_string(), 200);
    let each = |wanted: &str, holds: Box<dyn Fn(&Value) -> bool>| Test::Each(format!("{wanted} {shown}"), holds);
    Ok(match operator {
        "equals" => Test::Equals(operand),
        "not" => each("not be", Box::new(move |value| !mask::is_match(&operand, value))),
        "contains" => each("contain", Box::new(move |value| contains(value, &operand))),
        "matches" => {
            let pattern = parse_pattern(template.as_str().ok_or_else(|| takes("a regular expression"))?, variables)?;
            each("match", Box::new(move |value| pattern.is_match(&view::text_of(value))))
        }
        "exists" => Test::Exists(operand.as_bool().ok_or_else(|| takes("true or false"))?),
        "count" => Test::Count(operand.as_u64().ok_or_else(|| takes("a whole number"))?),
        "length" => {
            let wanted = operand.as_u64().ok_or_else(|| takes("a whole number"))?;
            each("have the length", Box::new(move |value| length(value).is_some_and(|length| length as u64 == wanted)))
        }
        "type" => {
            let name = view::text_of(&operand);
            let name = TYPES.into_iter().find(|known| *known == name).ok_or_else(|| takes(&TYPES.join(", ")))?;
            each("be of the type", Box::new(move |value| has_type(value, name)))
        }
        "at_least" | "at_most" => {
            operand.as_number().ok_or_else(|| takes("a number"))?;
            let (wanted, beyond) = match operator {
                "at_least" => ("be at least", Ordering::Less),
                _ => ("be at most", Ordering::Greater),
            };
            each(wanted, Box::new(move |value| number::compare(value, &operand).is_some_and(|order| order != beyond)))
        }
        _ => {
            let way_out = closest(operator, OPERATORS).map_or_else(
                || format!("to compare with an object write `equals: {{…}}`, or use one of {}", OPERATORS.join(", ")),
                |meant| format!("did you mean `{meant}`?"),
            );
            return Err(Unusable::Syntax(format!("`{}` is not an operator; {way_out}", excerpt(operator, 40))));
        }
    })
}

fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Array(items), _) => {
            items.iter().any(|item| mask::is_match(part, item) || (part.is_object() && contains(item, part)))
        }
        (Value::Object(members), Value::Object(wanted)) => {
            wanted.iter().all(|(key, value)| members.get(key).is_some_and(|member| mask::is_match(value, member)))
        }
        _ => view::text_of(whole).contains(&*view::text_of(part)),
    }
}

fn length(value: &Value) -> Option<usize> {
    match value {
        Value::Array(items) => Some(items.len()),
        Value::Object(members) => Some(members.len()),
        Value::String(text) => Some(text.chars().count()),
        _ => None,
    }
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::String(_) => name == "string",
        Value::Number(number) => name == "number" || (name == "integer" && number::is_integer(number)),
        Value::Bool(_) => name == "boolean",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
        Value::Null => name == "null",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(path: &str, wanted: Value) -> Option<String> {
        let answer =
            json!({"result": {"n": 2, "text": "año 9", "rooms": [{"id": "a", "seats": 4}, {"id": "b", "seats": 9}]}});
        let expectation = Expectation { path: format!("$.result.{path}"), wanted, line: None };
        expectation.check(&answer, &Variables::default()).unwrap().map(|(message, _)| message)
    }

    #[test]
    fn each_operator_can_hold_and_can_fail() {
        for (path, holds, fails) in [
            ("n", json!(2.0), json!("2")),
            ("rooms[0]", json!({"equals": {"id": "a", "seats": 4}}), json!({"equals": {"id": "a"}})),
            ("n", json!({"not": 3}), json!({"not": 2})),
            ("text", json!({"contains": "ño"}), json!({"contains": "no"})),
            ("rooms", json!({"contains": {"id": "b"}}), json!({"contains": {"id": "c"}})),
            ("text", json!({"matches": r"\d$"}), json!({"matches": r"^\d"})),
            ("gone", json!({"exists": false}), json!({"exists": true})),
            ("n", json!({"exists": true}), json!({"exists": false})),
            ("rooms[?@.seats > 5]", json!({"count": 1}), json!({"count": 2})),
            ("text", json!({"length": 5}), json!({"length": 6})),
            ("n", json!({"type": "integer"}), json!({"type": "string"})),
            ("rooms[*].seats", json!({"at_least": 4, "at_most": 9}), json!({"at_least": 4, "at_most": 8})),
        ] {
            assert_eq!(check(path, holds), None);
            assert!(check(path, fails.clone()).is_some(), "{path} {fails}");
        }
    }

    #[test]
    fn a_path_that_finds_nothing_fails_and_shows_what_is_there() {
        let message = check("room[*].id", json!({"not": "c"})).unwrap();
        assert_eq!(message, "$.result.room[*].id finds nothing; $.result has: n, text, rooms");
    }
}
