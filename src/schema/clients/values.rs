//! Holds a value to a schema as the TypeScript client does.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Draft, ValidationError, Validator};
use serde_json::{Map, Value};

use super::engine::Engine;
use crate::jsonrpc::number;
use crate::schema::resolve::Document;
use crate::schema::validate::{explain, is_evidence, loosened, options};
use crate::schema::{cost, formats};
use crate::transcript::marker::{REDACTED, holds_redaction};

const MOST_ERRORS: usize = 100;
/// What later dialects have added, and Ajv for draft 7 therefore ignores.
const AFTER_DRAFT_7: [&str; 6] = [
    "dependentRequired",
    "dependentSchemas",
    "maxContains",
    "minContains",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// Our validator, set up to refuse what Ajv refuses.
struct Ajv {
    schema: Value,
    validator: Validator,
    /// The validator's checks of formats set it.
    has_met_format: Arc<AtomicBool>,
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// Some part of the value was held to a format.
    pub has_met_format: bool,
    /// Each part that breaks its format, with the explanation.
    pub wrong_formats: Vec<(Value, String)>,
    /// The first fault of any other kind.
    pub mismatch: Option<String>,
}

/// Compiles each schema once.
#[derive(Default)]
pub struct Validators<'a>(HashMap<(&'a Value, Engine), Option<Ajv>>);

impl<'a> Validators<'a> {
    /// `None` if we cannot tell.
    pub fn judge(&mut self, schema: &'a Value, engine: Engine, value: &Value) -> Option<Outcome> {
        let validator = self.0.entry((schema, engine)).or_insert_with(|| Ajv::new(schema, engine));
        validator.as_ref()?.judge(value)
    }
}

impl Ajv {
    /// `None` if the schema is invalid, or past our limits.
    fn new(schema: &Value, engine: Engine) -> Option<Self> {
        let schema = loosened(&translated(schema, engine)?).ok()?;
        // Unlike draft 7, Ajv applies the keywords beside a reference. So does 2019-09.
        let draft = if engine == Engine::Draft2020 { Draft::Draft202012 } else { Draft::Draft201909 };
        let has_met_format = Arc::new(AtomicBool::new(false));
        let mut options = options(draft).should_validate_formats(true);
        for (name, has_format) in formats::OF_TEXT {
            let has_met_format = has_met_format.clone();
            options = options.with_format(name, move |text| {
                if text.contains(REDACTED) {
                    return true;
                }
                has_met_format.store(true, Relaxed);
                has_format(text)
            });
        }
        for (name, has_format) in formats::OF_NUMBERS {
            let has_met_format = has_met_format.clone();
            options = options.with_number_format(name, move |number| {
                has_met_format.store(true, Relaxed);
                has_format(number)
            });
        }
        let validator = options.build(&schema).ok()?;
        Some(Self { schema, validator, has_met_format })
    }

    /// `None` if we cannot tell.
    fn judge(&self, value: &Value) -> Option<Outcome> {
        let Self { schema, validator, has_met_format } = self;
        if number::holds_one_beyond_floats(value) || !cost::can_validate(&Document::new(schema), value) {
            return None;
        }
        has_met_format.store(false, Relaxed);
        let mut outcome = Outcome::default();
        if !validator.is_valid(value) {
            let is_redacted = holds_redaction(schema);
            for error in validator.iter_errors(value).take(MOST_ERRORS) {
                if let Some(cause) = format_behind(&error) {
                    outcome.wrong_formats.push((cause.instance().clone().into_owned(), explain(cause)));
                } else if outcome.mismatch.is_none() && is_evidence(&error, is_redacted) {
                    outcome.mismatch = Some(explain(&error));
                }
            }
        }
        outcome.has_met_format = has_met_format.load(Relaxed);
        Some(outcome)
    }
}

/// The schema that means to our validator what this one means to Ajv.
fn translated(schema: &Value, engine: Engine) -> Option<Value> {
    let document = Document::new(schema);
    if document.is_too_large() {
        return None;
    }
    let mut translated = schema.clone();
    for node in &document.nodes {
        if let Some(Value::Object(keywords)) = translated.pointer_mut(&node.pointer) {
            translate(keywords, engine);
        }
    }
    Some(translated)
}

fn translate(keywords: &mut Map<String, Value>, engine: Engine) {
    keywords.retain(|keyword, value| match keyword.as_str() {
        "$schema" => false,
        "format" => value.as_str().is_some_and(formats::is_known),
        keyword => engine != Engine::Draft7 || !AFTER_DRAFT_7.contains(&keyword),
    });
    // Ajv takes this keyword from OpenAPI.
    if keywords.get("nullable") == Some(&Value::Bool(true))
        && let Some(types) = keywords.get_mut("type")
    {
        let mut names = types.as_array().cloned().unwrap_or_else(|| vec![types.clone()]);
        names.retain(|name| name != "null");
        names.push("null".into());
        *types = names.into();
    }
}

/// The broken format that is the only reason for an error, such as that of an optional date.
fn format_behind<'e, 'v>(error: &'e ValidationError<'v>) -> Option<&'e ValidationError<'v>> {
    match error.kind() {
        Kind::Format { .. } => Some(error),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => context.iter().find_map(|branch| {
            let causes: Option<Vec<_>> = branch.iter().map(format_behind).collect();
            causes?.first().copied()
        }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::schema::tests::chain;

    fn judge(schema: Value, value: Value) -> Outcome {
        Ajv::new(&schema, Engine::Draft7).unwrap().judge(&value).unwrap()
    }

    #[test]
    fn a_format_is_found_behind_references_and_choices() {
        let schema = json!({
            "properties": {"at": {"anyOf": [{"$ref": "#/$defs/At"}, {"type": "null"}]}},
            "$defs": {"At": {"type": "string", "format": "date-time"}},
        });
        let outcome = judge(schema.clone(), json!({"at": "noon"}));
        assert_eq!(outcome.wrong_formats, [(json!("noon"), r#"/at: "noon" is not a "date-time""#.into())]);
        assert_eq!(outcome.mismatch, None);
        assert!(judge(schema.clone(), json!({"at": "2025-01-12T15:00:58Z"})).has_met_format);
        for unchecked in [json!({"at": null}), json!({}), json!({"at": REDACTED})] {
            let outcome = judge(schema.clone(), unchecked);
            assert!(!outcome.has_met_format && outcome.wrong_formats.is_empty());
        }
    }

    #[test]
    fn what_ajv_takes_is_no_mismatch() {
        for (schema, value) in [
            (json!({"type": "string", "nullable": true}), json!(null)),
            (json!({"format": "ipv4"}), json!("a format that we leave alone")),
            (json!({"unevaluatedProperties": false}), json!({"a": 1})),
            (json!({"prefixItems": [{"type": "string"}]}), json!([1])),
            (
                json!({"oneOf": [{"$ref": "#/$defs/A", "const": 1}, {"$ref": "#/$defs/A", "const": 2}], "$defs": {"A": {}}}),
                json!(1),
            ),
        ] {
            let outcome = judge(schema.clone(), value);
            assert!(outcome.mismatch.is_none() && outcome.wrong_formats.is_empty(), "{schema}: {outcome:?}");
        }
    }

    #[test]
    fn a_schema_that_explodes_gets_no_verdict() {
        let doubling = chain(28, |next| json!({"anyOf": [next, next]}));
        assert!(Ajv::new(&doubling, Engine::Draft7).is_none());
    }
}
