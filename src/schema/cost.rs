//! Counts the most work that a schema could cause, before the validator is given it.
//!
//! References can make a short schema take exponential time or overflow the stack, and the
//! validator cannot be interrupted. Counting stops at the limit, so a refusal is quick.

use serde_json::Value;

use super::resolve::Document;
use super::walk::Applies;

/// Subschemas inside one another, references followed.
pub const DEEPEST_SCHEMA: usize = 64;
/// The same while following a value, where a recursive schema comes round again.
const DEEPEST_VALIDATION: usize = 256;
const MOST_STEPS: usize = 100_000;
/// A large value earns more steps, since judging it is linear work.
const STEPS_PER_VALUE: usize = 50;

pub fn can_compile(document: &Document) -> bool {
    !document.is_too_large() && Budget { document, steps: MOST_STEPS }.compile(document.root, &mut Vec::new()).is_some()
}

pub fn can_validate(document: &Document, value: &Value) -> bool {
    let steps = size(value).saturating_mul(STEPS_PER_VALUE).saturating_add(MOST_STEPS);
    !document.is_too_large() && Budget { document, steps }.validate(document.root, value, 0).is_some()
}

/// Its methods give `None` once a limit is met.
struct Budget<'a> {
    document: &'a Document<'a>,
    steps: usize,
}

impl<'a> Budget<'a> {
    /// `open` holds the schemas around this one. A validator compiles a recursive schema once.
    fn compile(&mut self, schema: &'a Value, open: &mut Vec<&'a Value>) -> Option<()> {
        self.steps = self.steps.checked_sub(1).filter(|_| open.len() < DEEPEST_SCHEMA)?;
        if open.iter().any(|outer| std::ptr::eq(*outer, schema)) {
            return Some(());
        }
        let node = self.document.node(schema)?;
        open.push(schema);
        for _ in 0..passes(schema) {
            for inner in node.applied.iter().map(|inner| inner.schema).chain(node.referent()) {
                self.compile(inner, open)?;
            }
        }
        open.pop();
        Some(())
    }

    /// Takes every branch, as a validator may have to.
    fn validate(&mut self, schema: &'a Value, value: &Value, depth: usize) -> Option<()> {
        self.steps = self.steps.checked_sub(1).filter(|_| depth < DEEPEST_VALIDATION)?;
        let node = self.document.node(schema)?;
        for _ in 0..passes(schema) {
            if let Some(referent) = node.referent() {
                self.validate(referent, value, depth + 1)?;
            }
            for inner in &node.applied {
                self.steps = self.steps.checked_sub(1)?;
                let mut apply = |value| self.validate(inner.schema, value, depth + 1);
                match (inner.applies, value) {
                    (Applies::Itself, _) => apply(value)?,
                    (Applies::NamedMember, _) => inner.name.and_then(|name| value.get(name)).map_or(Some(()), apply)?,
                    (Applies::Members, Value::Object(members)) => members.values().try_for_each(apply)?,
                    (Applies::Items, Value::Array(items)) => items.iter().try_for_each(apply)?,
                    _ => {}
                }
            }
        }
        Some(())
    }
}

/// To learn what is left unevaluated, a validator goes through the other keywords again.
fn passes(schema: &Value) -> usize {
    1 + usize::from(schema.get("unevaluatedProperties").is_some() || schema.get("unevaluatedItems").is_some())
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(members) => members.values().map(size).sum(),
        _ => 0,
    }
}
