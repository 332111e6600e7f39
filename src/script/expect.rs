//! What a step demands of its answer, and what it takes from it.

use std::cmp::Ordering;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::template::{TemplateError, Variables, quote_for_path};
use crate::jsonrpc::number::compare;
use crate::schema::type_name;
use crate::sys::text::{closest, excerpt, text_of};
use crate::transcript::mask::{self, Difference, Mask};

const OPERATORS: [&str; 10] =
    ["equals", "not", "contains", "matches", "exists", "count", "length", "type", "at_least", "at_most"];
const TYPES: &str = "string, number, integer, boolean, array, object, null";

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

/// What is wrong with a template, a path, a pattern or an operator.
#[derive(Debug, thiserror::Error)]
pub enum ExpressionError {
    #[error(transparent)]
    Template(#[from] TemplateError),
    #[error(
        "this is not a JSONPath such as $.result.content[0].text; it begins with `$`, \
         and a name with a `-`, `/` or space goes in ['brackets']"
    )]
    Path,
    #[error("this is not a regular expression ({0})")]
    Pattern(String),
    #[error("`{operator}` takes {takes}")]
    Operand { operator: String, takes: &'static str },
    #[error("`{}` is not an operator; {}", excerpt(.0, 40), suggest_operator(.0))]
    Operator(String),
}

/// What was wanted, in words, and how what was found differs.
type Unmet = (String, Vec<Difference>);

enum Test {
    Exists(bool),
    Count(u64),
    Equals(Value),
    /// What is wanted in words, and the condition. It must hold for each thing found, and something must be found.
    Each(String, Box<dyn Fn(&Value) -> bool>),
}

impl Expectation {
    /// `None` if it holds.
    pub fn check(&self, answer: &Value, variables: &Variables) -> Result<Option<Unmet>, ExpressionError> {
        let found = parse_path(&self.path, variables)?.query(answer).all();
        let tests = match self.wanted.as_object().filter(|operators| !operators.is_empty()) {
            Some(operators) => {
                operators.iter().map(|(name, operand)| parse_test(name, operand, variables)).try_collect()?
            }
            None => vec![Test::Equals(variables.fill(&self.wanted)?)],
        };
        Ok(tests.iter().find_map(|test| self.apply(test, &found, answer)))
    }

    fn apply(&self, test: &Test, found: &[&Value], answer: &Value) -> Option<Unmet> {
        let path = &self.path;
        let shown =
            |actual: &Value| vec![Difference { path: path.clone(), expected: None, actual: Some(actual.clone()) }];
        Some(match test {
            Test::Exists(false) => (format!("{path} should not exist"), shown(found.first()?)),
            Test::Count(count) if found.len() as u64 == *count => return None,
            Test::Count(count) => (format!("{path} should find {count}, and finds {}", found.len()), Vec::new()),
            _ if found.is_empty() => (format!("{path} finds nothing{}", hint(path, answer)), Vec::new()),
            Test::Exists(true) => return None,
            Test::Each(wanted, holds) => {
                (format!("{path} should {wanted}"), shown(found.iter().find(|one| !holds(one))?))
            }
            Test::Equals(wanted) => {
                let mut differences =
                    found.iter().map(|one| mask::differences(wanted, one)).find(|all| !all.is_empty())?;
                for difference in &mut differences {
                    difference.path.replace_range(.."$".len(), path);
                }
                (format!("{path} has another value"), differences)
            }
        })
    }
}

impl Capture {
    /// The mask that finds the value, and hides it.
    pub fn mask(&self, variables: &Variables) -> Result<Mask, ExpressionError> {
        parse_mask(Some(&self.path), self.pattern.as_deref(), Some(&self.name), variables)
    }

    pub fn explain_absence(&self, answer: &Value) -> String {
        let more = if self.pattern.is_some() { " that fits the pattern".into() } else { hint(&self.path, answer) };
        format!("`{}` was not captured: {} finds nothing{more}", self.name, self.path)
    }
}

pub fn parse_mask(
    path: Option<&str>,
    pattern: Option<&str>,
    name: Option<&str>,
    variables: &Variables,
) -> Result<Mask, ExpressionError> {
    let path = path.map(|path| parse_path(path, variables)).transpose()?;
    let pattern = pattern.map(|pattern| parse_pattern(pattern, variables)).transpose()?;
    Ok(Mask { path, pattern, name: name.map(str::to_owned) })
}

fn parse_path(template: &str, variables: &Variables) -> Result<JsonPath, ExpressionError> {
    JsonPath::parse(&variables.fill_text(template, quote_for_path)?).or(Err(ExpressionError::Path))
}

fn parse_pattern(template: &str, variables: &Variables) -> Result<Regex, ExpressionError> {
    Regex::new(&variables.fill_text(template, regex::escape)?).map_err(|error| {
        let drawing = error.to_string();
        ExpressionError::Pattern(drawing.lines().next_back().unwrap_or_default().trim_start_matches("error: ").into())
    })
}

fn parse_test(operator: &str, template: &Value, variables: &Variables) -> Result<Test, ExpressionError> {
    let takes = |takes| ExpressionError::Operand { operator: operator.to_owned(), takes };
    let operand = variables.fill(template)?;
    let shown = excerpt(&operand.to_string(), 200);
    let each = |wanted: &str, holds: Box<dyn Fn(&Value) -> bool>| Test::Each(format!("{wanted} {shown}"), holds);
    Ok(match operator {
        "equals" => Test::Equals(operand),
        "not" => each("not be", Box::new(move |value| !mask::is_match(&operand, value))),
        "contains" => each("contain", Box::new(move |value| contains(value, &operand))),
        "matches" => {
            let pattern = parse_pattern(template.as_str().ok_or(takes("a regular expression"))?, variables)?;
            each("match", Box::new(move |value| pattern.is_match(&text_of(value))))
        }
        "exists" => Test::Exists(operand.as_bool().ok_or(takes("true or false"))?),
        "count" => Test::Count(operand.as_u64().ok_or(takes("a whole number"))?),
        "length" => {
            let wanted = operand.as_u64().ok_or(takes("a whole number"))?;
            each("have the length", Box::new(move |value| length(value).is_some_and(|length| length as u64 == wanted)))
        }
        "type" => {
            let name = TYPES.split(", ").find(|name| *name == text_of(&operand)).ok_or(takes(TYPES))?;
            each("be of the type", Box::new(move |value| has_type(value, name)))
        }
        "at_least" | "at_most" if !operand.is_number() => return Err(takes("a number")),
        "at_least" => each("be at least", Box::new(move |value| compare(value, &operand).is_some_and(Ordering::is_ge))),
        "at_most" => each("be at most", Box::new(move |value| compare(value, &operand).is_some_and(Ordering::is_le))),
        _ => return Err(ExpressionError::Operator(operator.to_owned())),
    })
}

fn suggest_operator(unknown: &str) -> String {
    match closest(unknown, OPERATORS) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("to compare with an object write `equals: {{…}}`, or use one of {}", OPERATORS.join(", ")),
    }
}

/// Names the members at the deepest point that a path still reaches.
fn hint(path: &str, answer: &Value) -> String {
    let mut starts = path.rmatch_indices(['.', '[']).map(|(at, _)| &path[..at]);
    match starts.find_map(|start| Some((start, JsonPath::parse(start).ok()?.query(answer).first()?))) {
        Some((start, Value::Object(members))) => format!("; {start} has: {}", excerpt(&members.keys().join(", "), 200)),
        _ => String::new(),
    }
}

fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Array(items), _) => {
            items.iter().any(|item| mask::is_match(part, item) || (part.is_object() && contains(item, part)))
        }
        (Value::Object(members), Value::Object(wanted)) => {
            wanted.iter().all(|(key, value)| members.get(key).is_some_and(|member| mask::is_match(value, member)))
        }
        _ => text_of(whole).contains(&*text_of(part)),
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
    type_name(value) == name || (name == "number" && value.is_number())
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
