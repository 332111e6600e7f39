//! What a step demands of its answer, and what it takes from it.

use itertools::Itertools;
use serde_json::{Value, json};
use serde_json_path::JsonPath;

use super::operators::{ExpressionError, Test, parse_pattern};
use super::shortfall::{Place, Unmet};
use super::template::{Variables, quote_for_path};
use crate::transcript::mask::{self, Mask};

/// Both parts may hold variables.
#[derive(Clone, Debug, PartialEq)]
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

/// An expectation with its variables filled in.
pub struct Condition {
    path: JsonPath,
    tests: Vec<Test>,
}

impl Expectation {
    pub fn condition(&self, variables: &Variables) -> Result<Condition, ExpressionError> {
        let path = parse_path(&self.path, variables)?;
        let tests = match self.wanted.as_object().filter(|operators| !operators.is_empty()) {
            Some(operators) => {
                operators.iter().map(|(name, operand)| Test::parse(name, operand, variables)).try_collect()?
            }
            None => vec![Test::parse("equals", &self.wanted, variables)?],
        };
        Ok(Condition { path, tests })
    }

    /// Whether it holds. `unmet` is told of each operator that does not.
    pub fn check(&self, answer: &Value, variables: &Variables, unmet: &mut Unmet) -> Result<bool, ExpressionError> {
        let Condition { path, tests } = self.condition(variables)?;
        let found = path.query(answer).all();
        let failed = tests.iter().filter(|test| !test.holds(&found)).collect_vec();
        for test in &failed {
            unmet.explain(test, &Place { written: &self.path, path: &path, variables }, answer);
        }
        Ok(failed.is_empty())
    }
}

impl Condition {
    pub fn holds(&self, answer: &Value) -> bool {
        let found = self.path.query(answer).all();
        self.tests.iter().all(|test| test.holds(&found))
    }
}

impl Capture {
    /// The mask that finds the value, and hides it.
    pub fn mask(&self, variables: &Variables) -> Result<Mask, ExpressionError> {
        parse_mask(Some(&self.path), self.pattern.as_deref(), Some(&self.name), variables)
    }

    /// Says it as the expectation that would have failed in its place.
    pub fn explain_absence(
        &self,
        answer: &Value,
        variables: &Variables,
        unmet: &mut Unmet,
    ) -> Result<(), ExpressionError> {
        unmet.note(format!("`{}` was not captured", self.name));
        let found = parse_path(&self.path, variables)?.query(answer).first();
        let wanted = match (found, &self.pattern) {
            (None, _) => json!({"exists": true}),
            (Some(_), None) => json!({"not": null}),
            (Some(Value::String(_)), Some(pattern)) => json!({"matches": pattern}),
            (Some(_), Some(_)) => json!({"type": "string"}),
        };
        Expectation { path: self.path.clone(), wanted, line: self.line }.check(answer, variables, unmet)?;
        Ok(())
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
    Ok(mask::parse_path(&variables.fill_text(template, quote_for_path)?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A line for each shortfall, and then the notes.
    fn check(path: &str, wanted: Value) -> Option<String> {
        let rooms = json!([{"id": "a", "seats": 4}, {"id": "b", "seats": 9}]);
        let answer = json!({"result": {"n": 2, "text": "año 9", "rooms": rooms, "many": vec![0; 25]}});
        let (expectation, mut unmet) =
            (Expectation { path: format!("$.result.{path}"), wanted, line: None }, Unmet::default());
        let holds = expectation.check(&answer, &Variables::default(), &mut unmet).unwrap();
        assert_eq!(holds, expectation.condition(&Variables::default()).unwrap().holds(&answer));
        let lines = unmet.shortfalls.into_iter().map(|shortfall| shortfall.into_difference(|_| ()).to_string());
        (!holds).then(|| lines.chain(unmet.notes).join("\n"))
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
    fn each_failure_says_the_path_what_was_expected_and_what_came() {
        let failures = [
            ("n", json!("2")),
            ("rooms[*]", json!({"equals": {"id": "a", "seats": 4}})),
            ("n", json!({"not": 2, "type": "string", "at_least": 1, "exists": false})),
            ("text", json!({"contains": "no", "matches": "^9", "length": 6, "at_most": 3})),
            (".seats", json!({"at_least": 5})),
            ("rooms[*].id", json!({"count": 3})),
            ("room[*].id", json!({"not": "c"})),
            ("rooms[?@.id == 'c'].seats", json!(4)),
            ("text.id", json!({"exists": true})),
        ];
        insta::assert_snapshot!(failures.map(|(path, wanted)| check(path, wanted).unwrap()).join("\n"), @r#"
        $.result.n: expected "2", got 2
        $.result.rooms[1].id: expected "a", got "b"
        $.result.rooms[1].seats: expected 4, got 9
        $.result.n: expected {"not":2}, got 2
        $.result.n: expected {"type":"string"}, got 2
        $.result.n: expected {"exists":false}, got 2
        $.result.text: expected {"contains":"no"}, got "año 9"
        $.result.text: expected {"matches":"^9"}, got "año 9"
        $.result.text: expected {"length":6}, got "año 9"
        $.result.text: expected {"at_most":3}, got "año 9"
        $.result.text has the length 5
        $.result.text is no number
        $.result.rooms[0].seats: expected {"at_least":5}, got 4
        $.result.rooms[*].id: expected {"count":3}, got ["a","b"]
        $.result.rooms[*].id finds 2 values
        $.result.room[*].id: expected {"not":"c"}, got nothing
        $.result has: n, text, rooms, many
        $.result.rooms[?@.id == 'c'].seats: expected 4, got nothing
        $.result.rooms has 2 items
        $.result.text.id: expected {"exists":true}, got nothing
        $.result.text is "año 9"
        "#);
    }

    #[test]
    fn a_wildcard_shows_its_first_values_and_counts_the_rest() {
        let told = check("many[*]", json!(1)).unwrap();
        assert!(told.ends_with("many[9]: expected 1, got 0\n$.result.many[*] falls short in 15 more"), "{told}");
    }
}
