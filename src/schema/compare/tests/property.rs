//! Holds the comparison to the validator, on random schemas. Each case is made from its number alone.

use std::ops::Range;

use fastrand::Rng;
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Draft, ValidationError, Validator};
use serde_json::Value;

use super::random::Random;
use super::respell::respell;
use super::{Change, Role, changes, shown};
use crate::schema::compare::changes_within;
use crate::schema::validate::{options, with_formats};
use crate::schema::walk::Applies;
use crate::schema::{Document, cost, generate};

const VALUES_PER_CASE: usize = 60;

#[derive(Debug, Default)]
struct Tally {
    comparisons: usize,
    /// Those in which a generated value told the schemas apart.
    shown_by_a_value: usize,
    breaking: usize,
    /// Breaking, with no example, and with no member removed.
    unshown: usize,
    /// Single changes of which it could not tell.
    undecided: usize,
}

/// `SCHEMA_CASES=30000 cargo test --lib compare::tests::property` runs more.
fn seeds() -> Range<u64> {
    0..option_env!("SCHEMA_CASES").map_or(600, |count| count.parse().unwrap())
}

/// `None` for a schema that has become its own option.
fn validator(schema: &Value) -> Option<Validator> {
    let document = Document::new(schema);
    let is_circular = |node: &Value| {
        let mut reached = vec![node];
        for _ in 0..document.nodes.len() {
            let same_value = reached.iter().filter_map(|schema| document.node(schema)).flat_map(|node| {
                let inner = node.applied.iter().filter(|inner| inner.applies == Applies::Itself);
                inner.map(|inner| inner.schema).chain(node.referent())
            });
            reached = same_value.take(100).collect();
        }
        !reached.is_empty()
    };
    let is_usable = !document.nodes.iter().any(|node| is_circular(node.schema)) && cost::can_compile(&document);
    is_usable.then(|| with_formats(options(Draft::Draft202012)).build(schema).unwrap())
}

/// Whether the value has a member that is reported as added. No caller sent that before it existed.
fn has_added_member(value: &Value, found: &[Change]) -> bool {
    let is_added = |name: &str| {
        found
            .iter()
            .any(|change| ['`', '.'].iter().any(|start| change.words.contains(&format!("{start}{name}` was added"))))
    };
    match value {
        Value::Object(members) => members.iter().any(|(name, one)| is_added(name) || has_added_member(one, found)),
        Value::Array(items) => items.iter().any(|item| has_added_member(item, found)),
        _ => false,
    }
}

/// Whether it only objects to members that the schema does not know, which a client ignores in a result.
fn is_about_unknown_members(error: &ValidationError) -> bool {
    match error.kind() {
        Kind::AdditionalProperties { .. } | Kind::UnevaluatedProperties { .. } => true,
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            context.iter().any(|option| option.iter().all(is_about_unknown_members))
        }
        Kind::FalseSchema | Kind::Not { .. } => error.evaluation_path().as_str().contains("/additionalProperties"),
        _ => false,
    }
}

#[test]
fn whatever_refuses_a_value_is_breaking_and_every_example_is_real() {
    let mut tally = Tally::default();
    for seed in seeds() {
        let mut random = Random(Rng::with_seed(seed));
        let old = random.document();
        let mut new = old.clone();
        for _ in 0..random.0.u8(1..=2) {
            random.mutate(&mut new);
        }
        if random.0.bool() {
            respell(&mut random, &mut new);
        }
        let Some((before, after)) = validator(&old).zip(validator(&new)) else { continue };
        for (role, source, kept, other) in [(Role::Input, &old, &before, &after), (Role::Output, &new, &after, &before)]
        {
            let found = changes(&old, &new, role);
            let case = || format!("seed {seed}, {role:?}\n{old}\n{new}\n{:#?}", shown(&found));
            for example in found.iter().filter_map(|change| change.example.as_ref()) {
                assert!(kept.is_valid(example) && !other.is_valid(example), "{example} shows nothing: {}", case());
            }
            let mut values = vec![generate::object(source), random.value(2)];
            values.extend((0..VALUES_PER_CASE).map(|_| random.value_for(source, source, 3)));
            let proof =
                values.iter().filter(|value| kept.is_valid(value) && !other.is_valid(value)).find(|value| match role {
                    Role::Input => value.is_object() && !has_added_member(value, &found),
                    Role::Output => !other.iter_errors(value).all(|error| is_about_unknown_members(&error)),
                });
            let breaking: Vec<_> = found.iter().filter(|change| change.is_breaking).collect();
            assert!(proof.is_none() || !breaking.is_empty(), "{} is missed: {}", proof.unwrap(), case());
            let is_shown =
                breaking.iter().any(|change| change.example.is_some() || change.words.contains("was removed"));
            tally.comparisons += 1;
            tally.undecided += breaking.iter().filter(|change| change.words.contains("could not tell")).count();
            tally.shown_by_a_value += usize::from(proof.is_some());
            tally.breaking += usize::from(!breaking.is_empty());
            tally.unshown += usize::from(!breaking.is_empty() && !is_shown);
        }
    }
    println!("{tally:?}");
    assert!(tally.shown_by_a_value * 10 > tally.comparisons, "the values test too little: {tally:?}");
    assert!(
        (tally.unshown + tally.undecided) * 100 <= tally.breaking,
        "too much is called breaking with nothing to show: {tally:?}"
    );
}

#[test]
fn a_keyword_that_holds_nonsense_causes_no_panic() {
    let odd = r##"[null, -1, 0, 1e-300, 1e400, -1e40, 18446744073709551615, "", "(", "#", [], [[]], {}, {"": 0}]"##;
    let odd: Vec<Value> = serde_json::from_str(odd).unwrap();
    for seed in seeds().step_by(4) {
        let mut random = Random(Rng::with_seed(seed));
        let old = random.document();
        let mut new = old.clone();
        let keywords = new.pointer_mut(&random.pointer(&old)).and_then(Value::as_object_mut);
        for value in keywords.into_iter().flat_map(|keywords| keywords.values_mut()) {
            if random.0.bool() {
                *value = random.pick(&odd);
            }
        }
        for role in [Role::Input, Role::Output] {
            let found = changes_within(&old, &new, role, 50_000);
            assert!(found.iter().all(|change| change.is_breaking || change.example.is_none()), "seed {seed}");
        }
    }
}

#[test]
fn a_respelling_is_no_change() {
    for seed in seeds() {
        let mut random = Random(Rng::with_seed(seed));
        let old = random.document();
        let mut new = old.clone();
        for _ in 0..6 {
            respell(&mut random, &mut new);
        }
        for (old, new, role) in [(&old, &new, Role::Input), (&new, &old, Role::Output)] {
            let found = changes(old, new, role);
            assert!(found.is_empty(), "seed {seed}, {role:?}\n{old}\n{new}\n{:#?}", shown(&found));
        }
    }
}
