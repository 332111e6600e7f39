//! Judges the schemas that a server publishes, and values against them.

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Draft, PatternOptions, ValidationError, ValidationOptions, Validator};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};

use super::cost;
use super::formats::OF_TEXT;
use super::resolve::{Document, Node, Target};
use crate::jsonrpc::number;
use crate::sys::text::excerpt;
use crate::transcript::marker::{REDACTED, holds_redaction};

const MOST_PATTERN_BYTES: usize = 1 << 20;
const MOST_PATTERNS: usize = 100;
const BOUNDS: [&str; 8] = ["format", "pattern", "minLength", "maxLength", "minimum", "maximum", "minItems", "maxItems"];
/// Under these keywords, letting more values through one subschema can make the whole refuse more.
const INVERTING: [&str; 6] = ["not", "oneOf", "if", "maxContains", "unevaluatedProperties", "unevaluatedItems"];
const ENCODED_IN_POINTER: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'$').remove(b'~');

const UNKNOWN_DIALECT: Verdict = Verdict::Unknown("the schema names a dialect that mcp-lab does not know");
const UNUSABLE: Verdict =
    Verdict::Unknown("the schema is invalid, or needs another document or a backtracking pattern");
const BEYOND_FLOATS: Verdict = Verdict::Unknown("a number is too large for the validator");
pub(super) const TOO_COSTLY: Verdict = Verdict::Unknown("the schema is past mcp-lab's limits on depth and work");

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Valid,
    Invalid(String),
    /// We cannot tell, for this reason.
    Unknown(&'static str),
}

/// Whether a schema passes its dialect's meta-schema, and its own references and patterns can be used.
pub fn soundness(schema: &Value) -> Verdict {
    let Some(draft) = dialect(schema) else { return UNKNOWN_DIALECT };
    let document = Document::new(schema);
    if document.is_too_large() {
        return TOO_COSTLY;
    }
    let verdict = against_meta_schema(schema, draft);
    if verdict != Verdict::Valid {
        return verdict;
    }
    for Node { schema, pointer, target, .. } in &document.nodes {
        if matches!(target, Some(Target::Dangling)) && !holds_redaction(&schema["$ref"]) {
            return Verdict::Invalid(format!("{pointer}/$ref: {} points at nothing", brief(&schema["$ref"])));
        }
        if let Some(pattern) = patterns(schema).find(|pattern| is_broken_pattern(pattern)) {
            return Verdict::Invalid(format!("{pointer}: {} is not a regular expression", brief(&pattern.into())));
        }
    }
    Verdict::Valid
}

/// Whether a schema passes the meta-schema of this draft, whichever it names itself.
pub(super) fn against_meta_schema(schema: &Value, draft: Draft) -> Verdict {
    let meta = match draft {
        Draft::Draft4 => jsonschema::draft4::meta::validator(),
        Draft::Draft6 => jsonschema::draft6::meta::validator(),
        Draft::Draft7 => jsonschema::draft7::meta::validator(),
        Draft::Draft201909 => jsonschema::draft201909::meta::validator(),
        _ => jsonschema::draft202012::meta::validator(),
    };
    if number::holds_one_beyond_floats(schema) {
        return BEYOND_FLOATS;
    }
    if meta.is_valid(schema) {
        return Verdict::Valid;
    }
    let Some(error) = meta.iter_errors(schema).find(|error| is_evidence(error, false)) else { return Verdict::Valid };
    Verdict::Invalid(match error.kind() {
        Kind::AnyOf { .. } => format!("{}: {} is not allowed here", place(&error), brief(error.instance())),
        _ => explain(&error),
    })
}

/// A schema made ready for judging values.
pub struct Compiled(Result<Usable, Verdict>);

struct Usable {
    schema: Value,
    /// One for each dialect that the schema may be written in. A value need only pass one.
    validators: Vec<Validator>,
}

impl Compiled {
    /// `has_default_dialect` is false for revisions that do not say what a schema without `$schema` is.
    pub fn new(schema: &Value, has_default_dialect: bool) -> Self {
        let mut drafts = Vec::from_iter(dialect(schema));
        if drafts.is_empty() {
            return Self(Err(UNKNOWN_DIALECT));
        }
        if !has_default_dialect && schema.get("$schema").is_none() {
            drafts.push(Draft::Draft7);
        }
        Self(loosened(schema).and_then(|schema| {
            let validators: Vec<_> = drafts.into_iter().filter_map(|draft| build(&schema, draft)).collect();
            if validators.is_empty() { Err(UNUSABLE) } else { Ok(Usable { schema, validators }) }
        }))
    }

    pub fn judge(&self, value: &Value) -> Verdict {
        let Usable { schema, validators } = match &self.0 {
            Ok(usable) => usable,
            Err(verdict) => return verdict.clone(),
        };
        if number::holds_one_beyond_floats(value) {
            return BEYOND_FLOATS;
        }
        if !cost::can_validate(&Document::new(schema), value) {
            return TOO_COSTLY;
        }
        if validators.iter().any(|validator| validator.is_valid(value)) {
            return Verdict::Valid;
        }
        let redacted = holds_redaction(schema);
        let errors = validators.iter().map(|one| one.iter_errors(value).find(|error| is_evidence(error, redacted)));
        match errors.collect::<Option<Vec<_>>>().as_deref() {
            Some([error, ..]) => Verdict::Invalid(explain(error)),
            _ => Verdict::Unknown("the value was redacted, or the validator would round it"),
        }
    }
}

/// Holds a value to a schema's own format, pattern and bounds, and says which one it breaks.
///
/// The other keywords are left out, since references could make them take for ever. Bounds that do not
/// compile are the server's fault, so they refuse nothing.
pub fn check_bounds<'v>(schema: &Value, value: &'v Value) -> Result<(), ValidationError<'v>> {
    let mut bounds = schema.as_object().cloned().unwrap_or_default();
    bounds.retain(|keyword, _| BOUNDS.contains(&keyword.as_str()));
    let bounds = Value::from(bounds);
    if number::holds_one_beyond_floats(&bounds) || number::holds_one_beyond_floats(value) {
        return Ok(());
    }
    let validator = jsonschema::options().offline().should_validate_formats(true).build(&bounds);
    validator.map_or(Ok(()), |validator| validator.validate(value))
}

pub(super) fn dialect(schema: &Value) -> Option<Draft> {
    let Some(uri) = schema["$schema"].as_str() else { return Some(Draft::Draft202012) };
    match uri.trim_end_matches('#').split_once("://json-schema.org/")?.1 {
        "draft-04/schema" => Some(Draft::Draft4),
        "draft-06/schema" => Some(Draft::Draft6),
        "draft-07/schema" => Some(Draft::Draft7),
        "draft/2019-09/schema" => Some(Draft::Draft201909),
        "draft/2020-12/schema" => Some(Draft::Draft202012),
        _ => None,
    }
}

/// The schema without the references and patterns that we cannot follow, so that the rest is still judged.
///
/// The other references become plain pointers and the ids go, so the validator takes exactly the ways
/// whose cost was counted.
pub(super) fn loosened(schema: &Value) -> Result<Value, Verdict> {
    if number::holds_one_beyond_floats(schema) {
        return Err(BEYOND_FLOATS);
    }
    let document = Document::new(schema);
    let named_patterns = document.nodes.iter().filter_map(|node| node.schema["patternProperties"].as_object());
    if named_patterns.map(Map::len).sum::<usize>() > MOST_PATTERNS || !cost::can_compile(&document) {
        return Err(TOO_COSTLY);
    }
    let mut loose = schema.clone();
    let (mut patterns_seen, mut has_dropped) = (0, false);
    for node in &document.nodes {
        let Some(Value::Object(keywords)) = loose.pointer_mut(&node.pointer) else { continue };
        keywords.retain(|keyword, value| match keyword.as_str() {
            "$id" | "id" => !value.is_string(),
            "$schema" => !node.pointer.is_empty(),
            _ => true,
        });
        let mut dropped = vec!["$dynamicRef", "$recursiveRef"];
        // `~~` is no escape, and the validator would read it otherwise than we did.
        if let Some(pointer) = node.referent().map(|referent| document.pointer(referent))
            && !pointer.contains("~~")
        {
            keywords.insert("$ref".into(), format!("#{}", utf8_percent_encode(pointer, ENCODED_IN_POINTER)).into());
        } else if node.target.is_some() {
            dropped.push("$ref");
        }
        if let Some(pattern) = node.schema["pattern"].as_str() {
            patterns_seen += 1;
            if patterns_seen > MOST_PATTERNS || build(&json!({"pattern": pattern}), Draft::Draft7).is_none() {
                dropped.push("pattern");
            }
        }
        for keyword in dropped {
            has_dropped |= keywords.shift_remove(keyword).is_some();
        }
    }
    let inverts = |node: &Node| INVERTING.iter().any(|keyword| node.schema.get(keyword).is_some());
    if has_dropped && document.nodes.iter().any(inverts) { Err(UNUSABLE) } else { Ok(loose) }
}

fn build(schema: &Value, draft: Draft) -> Option<Validator> {
    options(draft).build(schema).ok()
}

/// `format` and the content keywords are annotations, and patterns run in linear time.
pub(super) fn options(draft: Draft) -> ValidationOptions<'static> {
    let options = jsonschema::options().offline().with_draft(draft).should_validate_formats(false);
    let options =
        options.without_content_encoding_support("base64").without_content_media_type_support("application/json");
    options.with_pattern_options(PatternOptions::regex().size_limit(MOST_PATTERN_BYTES))
}

/// Makes `format` a check, as the TypeScript client has it.
pub(super) fn with_formats(options: ValidationOptions<'static>) -> ValidationOptions<'static> {
    let options = options.should_validate_formats(true);
    OF_TEXT.into_iter().fold(options, |options, (name, has_format)| options.with_format(name, has_format))
}

/// Whether an error shows a fault of the peer, and is not an effect of redaction or of rounding.
pub(super) fn is_evidence(error: &ValidationError, schema_is_redacted: bool) -> bool {
    match error.kind() {
        _ if is_about_format(error) => false,
        Kind::Type { .. } => true,
        Kind::Required { .. } | Kind::AdditionalProperties { .. } => {
            let mut names = error.instance().as_object().into_iter().flat_map(|members| members.keys());
            !names.any(|name| name.contains(REDACTED)) && !error.to_string().contains(REDACTED)
        }
        Kind::UniqueItems | Kind::MultipleOf { .. } | Kind::ExclusiveMinimum { .. } | Kind::ExclusiveMaximum { .. }
            if number::holds_wide_integer(error.instance()) =>
        {
            false
        }
        _ => !schema_is_redacted && !holds_redaction(error.instance()),
    }
}

/// The older meta-schemas assert `format`, which their own dialects make optional.
fn is_about_format(error: &ValidationError) -> bool {
    match error.kind() {
        Kind::AnyOf { context } => context.iter().any(|branch| branch.iter().all(is_about_format)),
        Kind::PropertyNames { error } => is_about_format(error),
        kind => matches!(kind, Kind::Format { .. }),
    }
}

pub(super) fn explain(error: &ValidationError) -> String {
    format!("{}: {}", place(error), excerpt(&error.masked_with(brief(error.instance())).to_string(), 200))
}

pub(super) fn place(error: &ValidationError) -> String {
    let pointer = error.instance_path().to_string();
    if pointer.is_empty() { "at the top".into() } else { excerpt(&pointer, 120) }
}

pub(super) fn brief(value: &Value) -> String {
    excerpt(&value.to_string(), 60)
}

fn patterns(node: &Value) -> impl Iterator<Item = &str> {
    let names = node["patternProperties"].as_object().into_iter().flat_map(|members| members.keys());
    node["pattern"].as_str().into_iter().chain(names.map(String::as_str))
}

/// Only what no dialect of regular expressions accepts, since engines differ on the rest.
fn is_broken_pattern(pattern: &str) -> bool {
    // A `]` that opens a class, and a quoted stretch, mean different things to different engines.
    if ["[]", "[^]", "\\Q", "(?x", "(?#", REDACTED].iter().any(|doubtful| pattern.contains(doubtful)) {
        return false;
    }
    let (mut groups, mut in_class) = (0_usize, false);
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' if characters.next().is_none() => return true,
            '[' | ']' => in_class = character == '[',
            '(' if !in_class => groups += 1,
            ')' if !in_class && groups == 0 => return true,
            ')' if !in_class => groups -= 1,
            _ => {}
        }
    }
    in_class || groups > 0 || pattern.starts_with(['*', '+', '?'])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::tests::chain;

    fn judge(schema: Value, value: Value) -> Verdict {
        Compiled::new(&schema, true).judge(&value)
    }

    #[test]
    fn the_usual_mistakes_in_a_schema_are_found() {
        for (schema, told) in [
            (json!({"properties": {"a": {"type": "str"}}}), r#"/properties/a/type: "str" is not allowed here"#),
            (json!({"properties": {"a": {"required": true}}}), "/properties/a/required: true is not of type"),
            (json!({"items": [{}]}), "/items: [{}] is not of type"),
            (json!({"items": {"$ref": "#/$defs/Gone"}}), r##"/items/$ref: "#/$defs/Gone" points at nothing"##),
            (json!({"items": {"$ref": "#gone"}}), "points at nothing"),
            (json!({"properties": {"a": {"pattern": "([a-z]"}}}), "not a regular expression"),
            (json!({"patternProperties": {"*.txt": {}}}), "not a regular expression"),
        ] {
            let verdict = soundness(&schema);
            assert!(matches!(&verdict, Verdict::Invalid(why) if why.contains(told)), "{verdict:?}");
        }
    }

    #[test]
    fn odd_schemas_are_not_accused() {
        let seven = "https://json-schema.org/draft-07/schema";
        for schema in [
            json!({"$schema": seven, "items": [{"$ref": "#/definitions/A<B>"}], "definitions": {"A<B>": true}}),
            json!({"$schema": seven, "items": {"$ref": "#a"}, "definitions": {"a": {"$id": "#a", "pattern": "(?<=a)\\-"}}}),
            json!({"items": {"$ref": "#/$defs/a%20~1b"}, "$defs": {"a /b": {"$ref": "#"}}}),
            json!({"items": {"$ref": "https://schemas.invalid/a.json#/gone"}}),
            json!({"items": {"$id": "urn:inner", "$ref": "#/$defs/a", "$defs": {"a": {}}}}),
            json!({"properties": {"$ref": {"default": {"$ref": "#/gone"}}, "pattern": {"pattern": "[(][^]\\)"}}}),
        ] {
            assert_eq!(soundness(&schema), Verdict::Valid, "{schema}");
        }
        assert_eq!(soundness(&json!({"$schema": "urn:mine", "type": 5})), UNKNOWN_DIALECT);
    }

    #[test]
    fn what_cannot_be_followed_is_left_out_and_the_rest_is_judged() {
        let schema = json!({"properties": {
            "far": {"$ref": "http://schemas.invalid/a.json"}, "mail": {"pattern": "^(?!x)", "format": "email"}, "n": {"type": "integer"},
        }});
        assert_eq!(judge(schema.clone(), json!({"far": 1, "mail": "x", "n": 1.0})), Verdict::Valid);
        assert_eq!(judge(schema, json!({"n": "3"})), Verdict::Invalid(r#"/n: "3" is not of type "integer""#.into()));
        assert_eq!(judge(json!({"not": {"$ref": "file:///a.json"}}), json!(1)), UNUSABLE);
    }

    #[test]
    fn a_redacted_value_is_not_evidence() {
        let schema = json!({"properties": {"token": {"pattern": "^[a-f]+$"}, "n": {"minimum": 1}}});
        assert!(matches!(judge(schema.clone(), json!({"token": REDACTED})), Verdict::Unknown(_)));
        assert!(matches!(judge(schema, json!({"token": REDACTED, "n": 0})), Verdict::Invalid(_)));
    }

    #[test]
    fn with_no_default_dialect_either_reading_will_do() {
        let pair = Compiled::new(&json!({"items": [{"type": "string"}]}), false);
        assert_eq!(pair.judge(&json!(["a", 1])), Verdict::Valid);
        assert!(matches!(pair.judge(&json!([1])), Verdict::Invalid(_)));
    }

    #[test]
    fn a_schema_that_explodes_meets_a_limit() {
        assert_eq!(judge(chain(10_000, |next| next), json!(1)), TOO_COSTLY);
        assert_eq!(judge(chain(28, |next| json!({"anyOf": [next, next]})), json!(1)), TOO_COSTLY);
        assert!(matches!(judge(chain(cost::DEEPEST_SCHEMA - 2, |next| next), json!(1)), Verdict::Invalid(_)));
        assert_eq!(judge(json!({"allOf": [{"$ref": "#"}]}), json!(1)), TOO_COSTLY);

        let nested = (0..60).fold(json!(1), |inner, _| json!([inner]));
        let twice = json!({"type": "array", "anyOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]});
        assert_eq!(judge(twice, nested.clone()), TOO_COSTLY);
        assert_eq!(judge(json!({"items": {"$ref": "#"}}), nested), Verdict::Valid);

        let many: Value = (0..2000).map(|number| (number.to_string(), json!({}))).collect();
        let long_named = json!({"properties": {"a".repeat(100_000): {"properties": many}}});
        assert_eq!((soundness(&long_named), judge(long_named, json!(1))), (TOO_COSTLY, TOO_COSTLY));
        assert_eq!(judge(json!({"patternProperties": many}), json!(1)), TOO_COSTLY);

        let hard = Value::from("a".repeat(10_000) + "!");
        assert!(matches!(judge(json!({"pattern": "^(a+)+$"}), hard), Verdict::Invalid(_)));
    }
}
