//! Has the validator confirm an example, since the search is our own reading of the schemas.

use std::cell::OnceCell;

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Draft, ValidationError, Validator};
use serde_json::Value;

use super::place::Step;
use crate::schema::cost;
use crate::schema::resolve::Document;
use crate::schema::validate::{dialect, loosened, options, with_formats};

/// The validators of the old and the new schema, which are made when the first example needs them.
pub struct Judges<'a> {
    schemas: [&'a Value; 2],
    judges: OnceCell<Option<[Judge; 2]>>,
}

struct Judge {
    schema: Value,
    validator: Validator,
}

impl<'a> Judges<'a> {
    pub fn new(schemas: [&'a Value; 2]) -> Self {
        Self { schemas, judges: OnceCell::new() }
    }

    /// If the schema of this side surely accepts the value and the other refuses it, the path at which it does.
    pub fn confirm(&self, value: &Value, side: usize) -> Option<String> {
        let judges = self.judges.get_or_init(|| Some([Judge::new(self.schemas[0])?, Judge::new(self.schemas[1])?]));
        let judges = judges.as_ref()?;
        let is_affordable = judges.iter().all(|judge| cost::can_validate(&Document::new(&judge.schema), value));
        (is_affordable && judges[side].validator.is_valid(value)).then(|| judges[1 - side].refusal(value))?
    }
}

impl Judge {
    /// `None` if the schema is invalid, or past the limits.
    fn new(schema: &Value) -> Option<Self> {
        // Generators leave `$schema` out whichever dialect they write.
        let (drafts, schema) = ([dialect(schema)?, Draft::Draft201909, Draft::Draft4], loosened(schema).ok()?);
        let validator = drafts.into_iter().find_map(|draft| with_formats(options(draft)).build(&schema).ok())?;
        Some(Self { schema, validator })
    }

    fn refusal(&self, value: &Value) -> Option<String> {
        let error = self.validator.validate(value).err()?;
        let (mut path, mut part) = (String::new(), value);
        for name in deepest(&error) {
            let (step, inner) = match name.parse() {
                Ok(position) if part.is_array() => (Step::Item(position), &part[position]),
                _ => (Step::Member(name.as_str().into()), &part[&name]),
            };
            step.extend(&mut path);
            part = inner;
        }
        Some(path)
    }
}

/// In a union, the option that the value followed furthest is likeliest to be the one that was meant.
fn deepest(error: &ValidationError) -> Vec<String> {
    let pointer = error.instance_path().to_string();
    let own = pointer.split('/').skip(1).map(|name| name.replace("~1", "/").replace("~0", "~"));
    match error.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } if !context.is_empty() => {
            context.iter().flatten().map(deepest).rev().max_by_key(Vec::len).unwrap_or_default()
        }
        Kind::Required { property } => own.chain(property.as_str().map(str::to_owned)).collect(),
        _ => own.collect(),
    }
}
