//! The operators of a condition, such as `contains` and `at_least`.

use std::cmp::Ordering;

use regex::Regex;
use serde_json::Value;

use super::template::{TemplateError, Variables};
use crate::jsonrpc::number::compare;
use crate::schema::type_name;
use crate::sys::text::{closest, excerpt, text_of};
use crate::transcript::mask;
use crate::transcript::mask::PathError;

const OPERATORS: [&str; 10] =
    ["equals", "not", "contains", "matches", "exists", "count", "length", "type", "at_least", "at_most"];
const TYPES: &str = "string, number, integer, boolean, array, object, null";

/// An operator with its operand, whose variables are filled in.
pub struct Test {
    pub operator: Operator,
    pub name: String,
    pub operand: Value,
}

pub enum Operator {
    Equals,
    Not,
    Contains,
    Matches(Regex),
    Exists(bool),
    Count(u64),
    Length(u64),
    Type,
    AtLeast,
    AtMost,
}

/// What is wrong with a template, a path, a pattern or an operator.
#[derive(Debug, thiserror::Error)]
pub enum ExpressionError {
    #[error(transparent)]
    Template(#[from] TemplateError),
    #[error(transparent)]
    Path(#[from] PathError),
    #[error("this is not a regular expression ({0})")]
    Pattern(String),
    #[error("`{operator}` takes {takes}")]
    Operand { operator: String, takes: &'static str },
    #[error("`{}` is not an operator; {}", excerpt(.0, 40), suggest_operator(.0))]
    Operator(String),
}

impl Test {
    pub fn parse(name: &str, template: &Value, variables: &Variables) -> Result<Self, ExpressionError> {
        let takes = |takes| ExpressionError::Operand { operator: name.to_owned(), takes };
        let operand = variables.fill(template)?;
        let operator = match name {
            "equals" => Operator::Equals,
            "not" => Operator::Not,
            "contains" => Operator::Contains,
            "matches" => {
                Operator::Matches(parse_pattern(template.as_str().ok_or(takes("a regular expression"))?, variables)?)
            }
            "exists" => Operator::Exists(operand.as_bool().ok_or(takes("true or false"))?),
            "count" => Operator::Count(operand.as_u64().ok_or(takes("a whole number"))?),
            "length" => Operator::Length(operand.as_u64().ok_or(takes("a whole number"))?),
            "type" if !TYPES.split(", ").any(|name| name == text_of(&operand)) => return Err(takes(TYPES)),
            "type" => Operator::Type,
            "at_least" | "at_most" if !operand.is_number() => return Err(takes("a number")),
            "at_least" => Operator::AtLeast,
            "at_most" => Operator::AtMost,
            _ => return Err(ExpressionError::Operator(name.to_owned())),
        };
        Ok(Self { operator, name: name.to_owned(), operand })
    }

    /// For all that a path has found.
    pub fn holds(&self, found: &[&Value]) -> bool {
        match self.operator {
            Operator::Exists(false) => found.is_empty(),
            Operator::Count(count) => found.len() as u64 == count,
            _ => !found.is_empty() && found.iter().all(|value| self.accepts(value)),
        }
    }

    /// For one of the values that a path has found.
    pub fn accepts(&self, value: &Value) -> bool {
        let operand = &self.operand;
        match &self.operator {
            Operator::Equals => mask::is_match(operand, value),
            Operator::Not => !mask::is_match(operand, value),
            Operator::Contains => contains(value, operand),
            Operator::Matches(pattern) => pattern.is_match(&text_of(value)),
            Operator::Exists(exists) => *exists,
            Operator::Count(_) => true,
            Operator::Length(wanted) => length(value).is_some_and(|length| length as u64 == *wanted),
            Operator::Type => type_name(value) == text_of(operand) || (operand == "number" && value.is_number()),
            Operator::AtLeast => compare(value, operand).is_some_and(Ordering::is_ge),
            Operator::AtMost => compare(value, operand).is_some_and(Ordering::is_le),
        }
    }
}

pub fn parse_pattern(template: &str, variables: &Variables) -> Result<Regex, ExpressionError> {
    Regex::new(&variables.fill_text(template, regex::escape)?).map_err(|error| {
        let drawing = error.to_string();
        ExpressionError::Pattern(drawing.lines().next_back().unwrap_or_default().trim_start_matches("error: ").into())
    })
}

fn suggest_operator(unknown: &str) -> String {
    match closest(unknown, OPERATORS) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("to compare with an object write `equals: {{…}}`, or use one of {}", OPERATORS.join(", ")),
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

pub fn length(value: &Value) -> Option<usize> {
    match value {
        Value::Array(items) => Some(items.len()),
        Value::Object(members) => Some(members.len()),
        Value::String(text) => Some(text.chars().count()),
        _ => None,
    }
}
